"""Reported tests: do the statistic and the p value agree, for some values that round to them?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import sympy as sp
from flint import ctx

from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.distributions import families
from sharpen_sym.model.relations import Approx, Rounded
from sharpen_sym.model.report import Finding
from sharpen_sym.model.verdict import Repair, Status, Verdict, Witness
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.values import NoValue, Point, ball
from sharpen_sym.reading.documents.reported import Interval, ReportedTest

LEVEL = sp.Rational(1, 20)
_NAMES = {"chi2": "χ²", "r": "correlation"}
_TAILS = {"both": "two-sided", "nearer": "one-sided", "upper": "upper tail", "lower": "lower tail"}
_HALF = sp.S.Half


def check_test(test: ReportedTest) -> Iterator[Finding]:
    what = f"reported {_NAMES.get(test.kind, test.kind)} test"
    try:
        verdicts = [(_check_p(test, tail), tail) for tail in test.tails]
    except NoValue as failure:
        verdicts = [(undecided(f"its p value could not be computed: {failure}"), test.tails[0])]
    verdict, tail = next((each for each in verdicts if each[0].status.holds), verdicts[0])
    if test.adjusted and verdict.status is Status.REFUTED and 0 <= Rounded(test.p).centre <= 1:
        verdict = undecided(f"{verdict.reason}; the text speaks of a correction", verdict.claim)
    yield Finding(test.place, test.typed, verdict, what, (_TAILS[tail],))
    if test.interval:
        place, typed = test.interval.place, test.interval.typed
        yield Finding(place, typed, _check_interval(test, test.interval), "confidence interval")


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
    if kind == "chi2":
        upper = written.build(sp.uppergamma, [df / 2, x / 2])
        return written.divide(upper, written.build(sp.gamma, [df / 2])) if x else sp.S.One
    if kind == "F":
        return _beta(degrees[1] / 2, df / 2, degrees[1] / (degrees[1] + df * x))
    return _beta(df / 2, _HALF, df / (df + x**2) if kind == "t" else 1 - x**2)


def _p_value(kind: str, tail: str, x: sp.Rational, degrees: list[sp.Rational]) -> sp.Expr:
    area = _tail_area(kind, x, degrees)
    if kind in ("F", "chi2"):
        other = written.subtract(sp.S.One, area)
        twice = written.multiply(sp.Integer(2), written.build(sp.Min, [area, other]))
        return {"upper": area, "lower": other, "both": twice}[tail]
    half = written.multiply(_HALF, area)
    outward = tail == "nearer" or (tail == "upper") == bool(x > 0)
    return area if tail == "both" else half if outward else written.subtract(sp.S.One, half)


def _number(expr: sp.Expr) -> sp.Float:
    with ctx.workprec(128):
        return sp.Float(ball(evaluate(expr, Point({}))).mid().str(30, radius=False), 30)


def _compare(head: type[sp.Basic], left: sp.Expr, right: sp.Expr) -> Verdict:
    return judge(Claim(written.build(head, [left, right])), seconds=10)


def _impossible(test: ReportedTest) -> Verdict | None:
    low, high = _ends(test.statistic)
    p = Rounded(test.p).centre
    checks = [
        (sp.Gt if test.sign == "<" else sp.Ge, p, 0, "a p value is never negative"),
        (sp.Le, p, 1, "a p value is at most 1"),
        (sp.Ge, high if test.kind in ("F", "chi2") else 0, 0, f"{test.kind} is never negative"),
        (sp.Le, min(abs(low), abs(high)) if test.kind == "r" else 0, 1, "|r| is at most 1"),
        *((sp.Gt, Rounded(df).centre, 0, "degrees of freedom are positive") for df in test.degrees),
    ]
    for head, value, bound, reason in checks:
        if not head(value, bound):
            return replace(_compare(head, sp.S(value), sp.S(bound)), reason=f"impossible: {reason}")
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
    floor = 0 if test.kind in ("F", "chi2") else -limit
    return [sp.S(min(max(x, floor), limit)) for x in (low, high, *[0] * bool(low < 0 < high))]


def _check_p(test: ReportedTest, tail: str) -> Verdict:
    if verdict := _impossible(test):
        return verdict
    degrees = [_ends(df) if "." in df else (sp.Integer(df),) for df in test.degrees]
    values = [
        _p_value(test.kind, tail, x, list(dfs))
        for x in _statistics(test)
        for dfs in product(*degrees)
    ]
    least, most = min(values, key=_number), max(values, key=_number)
    low, high = _ends(test.p) if test.sign == "=" else [Rounded(test.p).centre] * 2
    checks = [_compare(sp.Le, least, high)] if test.sign in "=<≤" else []
    checks += [_compare(sp.Ge, most, low)] if test.sign in "=>≥" else []
    verdict = next((check for check in checks if not check.status.holds), checks[0])
    found = f"{_number(least):.3g} to {_number(most):.3g}"
    lies = f"p lies in {found}"
    claim = _as_read(test)
    if verdict.status is not Status.REFUTED:
        reason = f"consistent: {lies}" if verdict.status.holds else verdict.reason
        return replace(verdict, reason=reason, claim=claim, value=None)
    p = Rounded(test.p).centre
    said = (
        None
        if (test.sign in "<≤" and p > LEVEL) or (test.sign in ">≥" and p < LEVEL)
        else bool(p <= LEVEL and test.sign not in ">≥")
    )
    changes = (said is True and _number(least) > LEVEL) or (said is False and _number(most) < LEVEL)
    reason = f"{lies}, not {test.sign.strip('=')}{' ' * (test.sign != '=')}{test.p}"
    reason += "; the decision at 0.05 changes" if changes else ""
    repairs: tuple[Repair, ...] = ()
    if tail == "both" and test.kind != "F" and _check_p(test, "nearer").status.holds:
        repairs = (Repair(claim, "the test is one-sided"),)
    repairs += (Repair(claim, f"p is from {found}"),)
    witness = Witness({}, found, test.p)
    return replace(
        verdict, reason=reason, witness=witness, repairs=repairs, claim=claim, value=None
    )


def _as_read(test: ReportedTest) -> sp.Basic:
    p_value = sp.Function(f"p_{test.kind}")(*map(Rounded, (test.statistic, *test.degrees)))
    head = {"=": Approx, "<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}[test.sign]
    return written.build(head, [p_value, Rounded(test.p)])


def _check_interval(test: ReportedTest, interval: Interval) -> Verdict:
    """It is centred on the estimate, and as wide as the statistic and the level say."""
    low, high = map(Rounded, interval.ends)
    first, *second = map(Rounded, interval.means)
    estimate = written.subtract(first, *second) if second else first
    centre = written.multiply(_HALF, written.add(low, high))
    verdict = judge(Claim(Approx(centre, estimate)), seconds=10)
    if verdict.status is Status.REFUTED:
        return replace(verdict, reason="the interval is not centred on the estimate")
    if not Rounded(test.statistic).centre or not 0 < Rounded(interval.level).centre < 100:
        return verdict
    df = Rounded(test.degrees[0]) if "." in test.degrees[0] else sp.Integer(test.degrees[0])
    level = (1 + Rounded(interval.level).centre / 100) / 2
    critical = written.substitute(
        families()["t"].quantile(level, sp.Symbol("df")), {sp.Symbol("df"): df}
    )
    effect = written.subtract(estimate, Rounded(interval.null).centre)
    width = written.multiply(
        sp.Integer(2), critical, written.divide(effect, Rounded(test.statistic))
    )
    wide = judge(Claim(Approx(written.subtract(high, low), width)), seconds=10)
    reasons = {Status.REFUTED: "the width of the interval does not fit t and the estimate"}
    usual = "the interval fits t and the estimate" if wide.status.holds else wide.reason
    return replace(wide, reason=reasons.get(wide.status, usual))
