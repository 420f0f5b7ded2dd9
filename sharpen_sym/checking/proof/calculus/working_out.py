"""Replace the integrals, sums and limits that a rule covers by their values."""

from contextlib import suppress

import sympy as sp

from sharpen_sym.checking.proof.calculus.derivatives import slope
from sharpen_sym.checking.proof.calculus.standard_integrals import standard_integral
from sharpen_sym.checking.proof.calculus.standard_series import standard_series
from sharpen_sym.checking.proof.known_bounds import follows, has_value, inside
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.functions import ROWS
from sharpen_sym.model.functions.conditions import above, equal, nonzero

_OVER_A_RANGE = {sp.Integral: standard_integral, sp.Sum: standard_series}
_HIGHEST_ORDER = 4


def worked_out(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """The same value, wherever the result has one. What no rule covers is left."""
    if not expr.has(*_OVER_A_RANGE, sp.Limit):
        return expr
    if expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Relational or expr.func in ROWS:
        return written.build(expr.func, [worked_out(arg, domain) for arg in expr.args])
    with suppress(TooHard):
        if isinstance(expr, sp.Limit):
            return _limit(expr, domain)
        if expr.func in _OVER_A_RANGE and len(expr.args[-1]) == 3:
            return _over_a_range(expr, domain)
    return expr


def _over_a_range(node: sp.Expr, domain: Domain) -> sp.Expr:
    body, *inner, outer = node.args
    body = written.build(node.func, [body, *inner]) if inner else body
    within = inside(written.build(node.func, [body, outer]), domain)
    body = worked_out(body, within)
    value = _OVER_A_RANGE[node.func](body, outer, domain)
    ends = (end for end in outer[1:] if end not in (sp.oo, -sp.oo))
    if not (has_value(body, within) and all(has_value(end, domain) for end in ends)):
        raise TooHard
    return value


def _limit(node: sp.Limit, domain: Domain) -> sp.Expr:
    """By l'Hôpital's rule, for a ratio of functions that are smooth around a finite target."""
    body, x, target, _ = node.args

    def there(expr: sp.Expr) -> sp.Expr:
        if not has_value(value := written.substitute(expr, {x: target}), domain):
            raise TooHard
        return written.evaluated(value)

    if body.has(*_OVER_A_RANGE, sp.Limit, sp.Indexed) or not has_value(target, domain):
        raise TooHard
    # Such a power may have values on one side only.
    roots = (p for p in body.atoms(sp.Pow) if x.name in written.names(p) and not p.exp.is_Integer)
    if not all(follows(above(there(root.base)), domain) for root in roots):
        raise TooHard
    factors = _factors(body)
    below = [f for f in factors if f.is_Pow and f.exp.is_Integer and f.exp.p < 0]
    top = written.multiply(*(f for f in factors if f not in below))
    bottom = written.multiply(*(written.power(f.base, -f.exp) for f in below))
    for order in range(_HIGHEST_ORDER + 1):
        values = there(top), there(bottom)
        if follows(nonzero(values[1]), domain):
            if not order:  # What has a slope is continuous.
                there(slope(body, x))
            return written.divide(*values)
        if not all(follows(equal(value, 0), domain) for value in values):
            break
        top, bottom = slope(top, x), slope(bottom, x)
    raise TooHard


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    return [factor for arg in expr.args for factor in _factors(arg)] if expr.is_Mul else [expr]
