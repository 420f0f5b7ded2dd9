"""Reported tests: do the statistic and the p value agree, for some values that round to them?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.distributions import families
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.verdicts import undecided
from sharpen_sym.documents.reported_tests import ConfidenceInterval, ReportedTest
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.values import NoValue, Point, Unsettled, ball
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.findings import Cause, Finding
from sharpen_sym.results.verdict import Repair, Status, Verdict, Witness
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Rounded

_PRECISIONS = (128, 512, 2048)
_NEGLIGIBLE = "1e-99999"  # Exponents far beyond this cannot be printed.


def settle(head: type[sp.Basic], left: sp.Expr, right: sp.Expr) -> Verdict:
    return judge(Claim(written.build(head, [left, right])))


def estimate(expr: sp.Expr) -> sp.Float:
    for precision in _PRECISIONS:
        with ctx.workprec(precision):
            value = ball(evaluate(expr, Point({})))
            if abs(value) < arb(_NEGLIGIBLE):
                return sp.Float(0)
            if value.rel_accuracy_bits() > 60:
                return sp.Float(value.mid().str(30, radius=False), 30)
    raise Unsettled("too few of its digits are certain")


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


LEVEL = sp.Rational(1, 20)
_SQUARES = ("F", "chi2", "Q")  # statistics that are never negative
_HALF = sp.S.Half


def _ends(text: str) -> tuple[sp.Rational, sp.Rational]:
    number = Rounded(text)
    return number.centre - number.radius, number.centre + number.radius


def _beta(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    return written.build(sp.betainc_regularized, [a, b, sp.S.Zero, x])


def _tail_area(kind: str, x: sp.Rational, degrees: list[sp.Rational]) -> sp.Expr:
    """The chance of a statistic further from zero than x. No tail is found by subtraction."""
    if kind == "z":
        return written.build(sp.erfc, [written.divide(abs(x), sp.sqrt(2))])
    df = degrees[0]
    if kind in ("chi2", "Q"):
        upper = written.build(sp.uppergamma, [df / 2, x / 2])
        return written.divide(upper, written.build(sp.gamma, [df / 2])) if x else sp.S.One
    if kind == "F":
        return _beta(degrees[1] / 2, df / 2, degrees[1] / (degrees[1] + df * x))
    return _beta(df / 2, _HALF, df / (df + x**2) if kind == "t" else 1 - x**2)


def _p_value(kind: str, tail: str, x: sp.Rational, degrees: list[sp.Rational]) -> sp.Expr:
    area = _tail_area(kind, x, degrees)
    if kind in _SQUARES and tail not in ("nearer", "farther"):
        other = written.subtract(sp.S.One, area)
        twice = written.multiply(sp.Integer(2), written.build(sp.Min, [area, other]))
        return {"upper": area, "lower": other, "both": twice}[tail]
    half = written.multiply(_HALF, area)
    outward = tail == "nearer" or (tail != "farther" and (tail == "upper") == bool(x > 0))
    return area if tail == "both" else half if outward else written.subtract(sp.S.One, half)


def _impossible(test: ReportedTest) -> Verdict | None:
    low, high = _ends(test.statistic)
    p = Rounded(test.p).centre
    checks = [
        (sp.Gt if test.sign == "<" else sp.Ge, p, 0, "a p value is never negative"),
        (sp.Le, p, 1, "a p value is at most 1"),
        (sp.Ge, high if test.kind in _SQUARES else 0, 0, f"{test.kind} is never negative"),
        (sp.Le, min(abs(low), abs(high)) if test.kind == "r" else 0, 1, "|r| is at most 1"),
        *((sp.Gt, Rounded(df).centre, 0, "degrees of freedom are positive") for df in test.degrees),
    ]
    for head, value, bound, reason in checks:
        if not head(value, bound):
            return replace(settle(head, sp.S(value), sp.S(bound)), reason=f"impossible: {reason}")
    return None


def _statistics(test: ReportedTest) -> list[sp.Rational]:
    """The ends of the range of the statistic, and zero if that lies within."""
    low, high = _ends(test.statistic)
    if test.statistic_sign != "=":
        # F < 1 says how small it is, and t > 3 or t < -3 how large.
        centre = Rounded(test.statistic).centre
        small = (test.statistic_sign in "<≤") == bool(centre > 0)
        low, high = sorted([centre, sp.S.Zero if small else 1_000 * centre])
    limit = 1 if test.kind == "r" else sp.oo
    floor = 0 if test.kind in _SQUARES else -limit
    return [sp.S(min(max(x, floor), limit)) for x in (low, high, *[0] * bool(low < 0 < high))]


def check_p(test: ReportedTest, tail: str) -> Verdict:
    if verdict := _impossible(test):
        return verdict
    degrees = [(sp.Integer(df),) if df.isdigit() else _ends(df) for df in test.degrees]
    values = [
        _p_value(test.kind, tail, x, list(dfs))
        for x in _statistics(test)
        for dfs in product(*degrees)
    ]
    least, most = min(values, key=estimate), max(values, key=estimate)
    low, high = _ends(test.p) if test.sign == "=" else [Rounded(test.p).centre] * 2
    checks = [settle(sp.Le, least, high)] if test.sign in "=<≤" else []
    checks += [settle(sp.Ge, most, low)] if test.sign in "=>≥" else []
    verdict = next((check for check in checks if not check.status.holds), checks[0])
    found = f"{estimate(least):.3g} to {estimate(most):.3g}"
    lies = f"p lies in {found}"
    claim = as_read(test)
    if verdict.status is not Status.REFUTED:
        reason = f"consistent: {lies}" if verdict.status.holds else verdict.reason
        return replace(verdict, reason=reason, claim=claim, value=None)
    p = Rounded(test.p).centre
    said = (
        None
        if (test.sign in "<≤" and p > LEVEL) or (test.sign in ">≥" and p < LEVEL)
        else bool(p <= LEVEL and test.sign not in ">≥")
    )
    changes = (said is True and estimate(least) > LEVEL) or (
        said is False and estimate(most) < LEVEL
    )
    reason = f"{lies}, not {test.sign.strip('=')}{' ' * (test.sign != '=')}{test.p}"
    reason += "; the decision at 0.05 changes" if changes else ""
    repairs: tuple[Repair, ...] = ()
    if tail == "both" and test.kind != "F" and check_p(test, "nearer").status.holds:
        repairs = (Repair(claim, "the test is one-sided"),)
    repairs += (Repair(claim, f"p is from {found}"),)
    witness = Witness({}, found, test.p)
    return replace(
        verdict, reason=reason, witness=witness, repairs=repairs, claim=claim, value=None
    )


def as_read(test: ReportedTest) -> sp.Basic:
    p_value = sp.Function(f"p_{test.kind}")(*map(Rounded, (test.statistic, *test.degrees)))
    head = {"=": Approx, "<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}[test.sign]
    return written.build(head, [p_value, Rounded(test.p)])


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
