"""The confidence interval that R prints below a t test."""

from dataclasses import replace

import sympy as sp

from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.relations import Approx, Rounded
from sharpen_sym.model.laws.distributions import families
from sharpen_sym.model.verdict import Status, Verdict
from sharpen_sym.reading.files.results import ConfidenceInterval, ReportedTest
from sharpen_sym.refereeing.reported.closed import settle


def check_interval(test: ReportedTest, interval: ConfidenceInterval) -> Verdict:
    """It is centred on the estimate, and as wide as the statistic and the level say."""
    low, high = map(Rounded, interval.ends)
    first, *second = map(Rounded, interval.means)
    estimate = written.subtract(first, *second) if second else first
    centre = written.multiply(sp.S.Half, written.add(low, high))
    verdict = settle(Approx, centre, estimate)
    if verdict.status is Status.REFUTED:
        return replace(verdict, reason="the interval is not centred on the estimate")
    if not Rounded(test.statistic).centre or not 0 < Rounded(interval.level).centre < 100:
        return verdict
    df = sp.Integer(test.degrees[0]) if test.degrees[0].isdigit() else Rounded(test.degrees[0])
    level = (1 + Rounded(interval.level).centre / 100) / 2
    critical = written.substitute(
        families()["t"].quantile(level, sp.Symbol("df")), {sp.Symbol("df"): df}
    )
    effect = written.subtract(estimate, Rounded(interval.null).centre)
    width = written.multiply(
        sp.Integer(2), critical, written.divide(effect, Rounded(test.statistic))
    )
    wide = settle(Approx, written.subtract(high, low), width)
    reasons = {Status.REFUTED: "the width of the interval does not fit t and the estimate"}
    usual = "the interval fits t and the estimate" if wide.status.holds else wide.reason
    return replace(wide, reason=reasons.get(wide.status, usual))
