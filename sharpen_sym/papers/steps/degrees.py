"""Whether a step needs only means and covariances, so that "uncorrelated" is as good as more."""

import math

from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term


def _degree(term: Term, setting: Setting) -> float:
    """As a polynomial in the random variables."""
    if setting.reach(term).isdisjoint(setting.random):
        return 0
    parts = [fact.right for fact in setting.about(term) if not fact.right.has(t.Pdf)] or term.args
    degrees = [_degree(part, setting) for part in parts]
    match term:
        case t.Sym():
            return max([1, *degrees])
        case t.Times() | t.Builtin(name="inner"):
            return sum(degrees)
        case t.Power((_, t.TWO)):
            return 2 * degrees[0]
        case t.Quotient() if not degrees[1]:
            return degrees[0]
    is_linear = isinstance(term, t.Plus | t.Customary | t.Matrix)
    return max(degrees) if is_linear or term.name in ("∑", "transpose", "trace") else math.inf


def is_of_second_order(setting: Setting) -> bool:
    moments = (part for part in setting.parts if isinstance(part, t.Mean | t.Covariance))
    return not setting.has_densities and all(
        not any(_degree(each, setting) for each in moment.args[:1])
        and sum(_degree(body, setting) for body in moment.args[1:]) <= 2
        for moment in moments
    )
