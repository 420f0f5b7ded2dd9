"""Settle by algebra what no ball can: that sin(π/2) is 1, or that ln(27)/ln(3) is an integer."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from sharpen_sym.checking.comparison import Comparison, Outcome, compare, side_value
from sharpen_sym.checking.proof.known_bounds import Facts
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.symbolic import CALCULUS
from sharpen_sym.numerics.evaluate import HOLDS_FOR, holds
from sharpen_sym.numerics.external import consult
from sharpen_sym.numerics.values import NoValue, Point, Undefined, to_sympy
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Approx, Root


def is_closed_form(relation: sp.Basic) -> bool:
    return not relation.has(*CALCULUS, sp.Indexed, Approx, Root)


def compare_exactly(
    relation: sp.Basic, domain: Domain, values: dict[str, sp.Expr], ladder: tuple[int, ...]
) -> Comparison | None:
    """None if the point may lie outside the domain."""
    parts = [relation, *domain.conditions]
    if not all(map(is_closed_form, parts)):
        return None
    numbers = {x: values[x.name] for part in parts for x in part.atoms(sp.Symbol)}
    whole = written.substitute(sp.Tuple(sp.Tuple(*relation.args), *parts), numbers)
    if (settled := consult(written.transform, whole, _settled)) is None:
        return None
    sides, stated, *conditions = settled
    if not all(holds(condition, Point({})) for condition in conditions):
        return None
    found = compare(written.build(relation.func, sides), Point({}), ladder, domain.where_defined)
    valued = not any(isinstance(side, NoValue) for side in (found.left, found.right))
    if valued and stated.args == (0, 0):
        met = 0 in HOLDS_FOR[relation.func]
        found = replace(found, outcome=Outcome.CERTAIN if met else Outcome.DIFFER, bits=None)
    return replace(found, point=Point(values))


def _settled(node: sp.Basic) -> sp.Basic:
    """A rational number if the node is one, NaN if it has no value, and else the node itself."""
    if node.is_Relational:
        equal = _settled(written.subtract(*node.args)) == 0
        return written.build(node.func, [sp.S.Zero] * 2) if equal else node
    if not isinstance(node, sp.Expr) or not node.args or node.has(sp.oo, -sp.oo):
        return node
    if isinstance(value := side_value(node, Point({})), Undefined):
        return sp.nan
    # Only this node may be in doubt, for SymPy would cancel a part that has no value.
    parts = (side_value(arg, Point({})) for arg in node.args if isinstance(arg, sp.Expr))
    if node.has(sp.Piecewise) or any(isinstance(part, NoValue) for part in parts):
        return node
    if (known := written.evaluated(node)) in (sp.zoo, sp.nan, sp.oo, -sp.oo):
        return sp.nan
    if known.is_Rational:
        return known
    with suppress(TooHard):
        form = Facts(Domain(), {}).form
        if not isinstance(value, NoValue) and (x := form.merged(form(node)).constant) is not None:
            return to_sympy(x)
    return node
