"""Reported tests: do the statistic and the p value agree, for some values that round to them?"""

from collections.abc import Iterator
from dataclasses import replace

from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model.expressions.relations import Rounded
from sharpen_sym.model.findings import Cause, Finding
from sharpen_sym.model.verdict import Status, Verdict
from sharpen_sym.precise.values import NoValue
from sharpen_sym.reading.files import ReportedTest
from sharpen_sym.refereeing.reported.confidence import check_interval
from sharpen_sym.refereeing.reported.p_values import as_read, check_p

__all__ = ["check_test"]

_NAMES = {"chi2": "χ²", "r": "correlation"}
_TAILS = {"both": "two-sided", "upper": "upper tail", "lower": "lower tail"}
_TAILS |= {"nearer": "one-sided", "farther": "one-sided, with the effect against the hypothesis"}


def check_test(test: ReportedTest) -> Iterator[Finding]:
    readings = [test, *(replace(test, degrees=degrees) for degrees in test.other_degrees)]
    try:
        verdicts = [(check_p(each, tail), tail) for each in readings for tail in test.tails]
    except NoValue as failure:
        reason = f"its p value could not be computed: {failure}"
        verdicts = [(undecided(reason, as_read(test)), test.tails[0])]
    verdict, tail = next((each for each in verdicts if each[0].status.holds), verdicts[0])
    cause = _cause(verdict)
    if test.adjusted and verdict.status is Status.REFUTED and 0 <= Rounded(test.p).centre <= 1:
        verdict = undecided(f"{verdict.reason}; the text speaks of a correction", verdict.claim)
        cause = Cause.WORDS
    yield Finding(
        test.place,
        test.typed,
        verdict,
        f"reported {_NAMES.get(test.kind, test.kind)} test",
        (_TAILS[tail],),
        cause=cause,
    )
    if interval := test.interval:
        verdict = check_interval(test, interval)
        what = "confidence interval"
        yield Finding(interval.place, interval.typed, verdict, what, cause=_cause(verdict))


def _cause(verdict: Verdict) -> Cause | None:
    return Cause.EFFORT if verdict.status is Status.UNDECIDED else None
