"""Check reported tests, such as "t(28) = 2.2, p = .036", and their confidence intervals.

A printed number stands for all that round to it. A test is consistent if some such values of the
statistic and the degrees of freedom give such a p value. `check_test` is the entry point. To add a
kind of test, give its tail area in `_tail_area`.
"""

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
from sharpen_sym.results.report import Cause, Finding
from sharpen_sym.results.verdict import Repair, Status, Verdict, Witness
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Approx, Rounded

_LEVEL = sp.Rational(1, 20)
_SQUARES = ("F", "chi2", "Q")  # statistics that are never negative
_HALF = sp.S.Half
_NAMES = {"chi2": "χ²", "r": "correlation"}
_TAILS = {
    "both": "two-sided",
    "upper": "upper tail",
    "lower": "lower tail",
    "nearer": "one-sided",
    "farther": "one-sided, with the effect against the hypothesis",
}
_PRECISIONS = (128, 512, 2048)  # in bits
_NEGLIGIBLE = "1e-99999"  # Exponents far beyond this cannot be printed.


def _judge_relation(head: type[sp.Basic], left: sp.Expr, right: sp.Expr) -> Verdict:
    """Judge one relation between two numbers."""
    return judge(Claim(written.build(head, [left, right])))


def _as_float(expr: sp.Expr) -> sp.Float:
    for precision in _PRECISIONS:
        with ctx.workprec(precision):
            value = ball(evaluate(expr, Point({})))
            if abs(value) < arb(_NEGLIGIBLE):
                return sp.Float(0)
            if value.rel_accuracy_bits() > 60:
                return sp.Float(value.mid().str(30, radius=False), 30)
    raise Unsettled("too few of its digits are certain")


def _check_interval(test: ReportedTest, interval: ConfidenceInterval) -> Verdict:
    """Check that the interval is centred on the estimate, and as wide as t and the level say."""
    low, high = map(Rounded, interval.ends)
    first, *second = map(Rounded, interval.means)
    estimate = written.subtract(first, *second) if second else first
    centre = written.multiply(sp.S.Half, written.add(low, high))
    verdict = _judge_relation(Approx, centre, estimate)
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
    verdict = _judge_relation(Approx, written.subtract(high, low), width)
    if verdict.status is Status.REFUTED:
        return replace(verdict, reason="the width of the interval does not fit t and the estimate")
    if verdict.status.holds:
        return replace(verdict, reason="the interval fits t and the estimate")
    return verdict


def _ends(text: str) -> tuple[sp.Rational, sp.Rational]:
    """Return the least and the greatest number that round to the text."""
    number = Rounded(text)
    return number.centre - number.radius, number.centre + number.radius


def _beta(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    return written.build(sp.betainc_regularized, [a, b, sp.S.Zero, x])


def _tail_area(kind: str, x: sp.Rational, degrees: list[sp.Rational]) -> sp.Expr:
    """Return the probability of a statistic further from zero than x, with no subtraction."""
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
    if tail == "both":
        return area
    if tail in ("upper", "lower"):
        is_outward = (tail == "upper") == bool(x > 0)
    else:
        is_outward = tail == "nearer"
    return half if is_outward else written.subtract(sp.S.One, half)


def _impossible(test: ReportedTest) -> Verdict | None:
    """Return a refutation if one of the numbers lies outside its range."""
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
            return replace(
                _judge_relation(head, sp.S(value), sp.S(bound)), reason=f"impossible: {reason}"
            )
    return None


def _statistics(test: ReportedTest) -> list[sp.Rational]:
    """Return the ends of the range of the statistic, and zero if that lies within."""
    low, high = _ends(test.statistic)
    if test.statistic_sign != "=":
        # F < 1 says how small it is, and t > 3 or t < -3 how large.
        centre = Rounded(test.statistic).centre
        small = (test.statistic_sign in "<≤") == bool(centre > 0)
        low, high = sorted([centre, sp.S.Zero if small else 1_000 * centre])
    limit = 1 if test.kind == "r" else sp.oo
    floor = 0 if test.kind in _SQUARES else -limit
    points = [low, high, 0] if low < 0 < high else [low, high]
    return [sp.S(min(max(x, floor), limit)) for x in points]


def _p_range(test: ReportedTest, tail: str) -> tuple[sp.Expr, sp.Expr]:
    """Return the least and the greatest p value that the printed numbers allow."""
    degrees = [(sp.Integer(df),) if df.isdigit() else _ends(df) for df in test.degrees]
    values = [
        _p_value(test.kind, tail, x, list(dfs))
        for x in _statistics(test)
        for dfs in product(*degrees)
    ]
    return min(values, key=_as_float), max(values, key=_as_float)


def _changes_decision(test: ReportedTest, least: sp.Expr, most: sp.Expr) -> bool:
    """Whether the printed p value and all the possible ones lie on opposite sides of 0.05."""
    p = Rounded(test.p).centre
    if (test.sign in "<≤" and p > _LEVEL) or (test.sign in ">≥" and p < _LEVEL):
        return False  # The printed bound decides nothing.
    if p <= _LEVEL and test.sign not in ">≥":
        return bool(_as_float(least) > _LEVEL)
    return bool(_as_float(most) < _LEVEL)


def _check_p(test: ReportedTest, tail: str) -> Verdict:
    """Check the printed p value against the statistic, for one choice of tail."""
    if verdict := _impossible(test):
        return verdict
    least, most = _p_range(test, tail)
    low, high = _ends(test.p) if test.sign == "=" else [Rounded(test.p).centre] * 2
    checks = []
    if test.sign in "=<≤":
        checks.append(_judge_relation(sp.Le, least, high))
    if test.sign in "=>≥":
        checks.append(_judge_relation(sp.Ge, most, low))
    verdict = next((check for check in checks if not check.status.holds), checks[0])
    found = f"{_as_float(least):.3g} to {_as_float(most):.3g}"
    claim = _as_claim(test)
    verdict = replace(verdict, claim=claim, value=None)
    if verdict.status.holds:
        return replace(verdict, reason=f"consistent: p lies in {found}")
    if verdict.status is not Status.REFUTED:
        return verdict
    printed = test.p if test.sign == "=" else f"{test.sign} {test.p}"
    reason = f"p lies in {found}, not {printed}"
    if _changes_decision(test, least, most):
        reason += "; the decision at 0.05 changes"
    repairs = [Repair(claim, f"p is from {found}")]
    if tail == "both" and test.kind != "F" and _check_p(test, "nearer").status.holds:
        repairs.insert(0, Repair(claim, "the test is one-sided"))
    witness = Witness({}, found, test.p)
    return replace(verdict, reason=reason, witness=witness, repairs=tuple(repairs))


def _as_claim(test: ReportedTest) -> sp.Basic:
    """Return the claim that a report shows, such as p_t(2.2, 28) ≈ 0.036."""
    p_value = sp.Function(f"p_{test.kind}")(*map(Rounded, (test.statistic, *test.degrees)))
    head = {"=": Approx, "<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}[test.sign]
    return written.build(head, [p_value, Rounded(test.p)])


def check_test(test: ReportedTest) -> Iterator[Finding]:
    """Yield a finding for the p value, and one for the confidence interval if there is one."""
    readings = [test, *(replace(test, degrees=degrees) for degrees in test.other_degrees)]
    try:
        verdicts = [(_check_p(each, tail), tail) for each in readings for tail in test.tails]
    except NoValue as failure:
        reason = f"its p value could not be computed: {failure}"
        verdicts = [(undecided(reason, _as_claim(test)), test.tails[0])]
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
        verdict = _check_interval(test, interval)
        what = "confidence interval"
        yield Finding(interval.place, interval.typed, verdict, what, cause=_cause(verdict))


def _cause(verdict: Verdict) -> Cause | None:
    return Cause.EFFORT if verdict.status is Status.UNDECIDED else None
