"""The small slips that people make in formulas, as edits that would undo them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedCall
from sharpen_sym.symbolic.moments import is_chance
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.symbolic.sample import listed
from sharpen_sym.symbolic.written import add, multiply, negate, power

ONE, TWO, HALF = sp.S.One, sp.Integer(2), sp.S.Half
_WORK_PER_EDIT = 10
_ROLES = {sp.Add: "term", sp.Mul: "factor"}
_CONFUSED = [
    (sp.sin, sp.cos),
    (sp.erf, sp.erfc),
    (sp.gamma, sp.factorial),
    (sp.Max, sp.Min),
    (sp.floor, sp.ceiling),
    (sp.lowergamma, sp.uppergamma),
    (sp.sinh, sp.cosh),
    (sp.erfinv, sp.erfcinv),
]


@dataclass(frozen=True)
class Site:
    """One node of a side, and the way to put another in its place."""

    node: sp.Expr
    parent: sp.Basic | None
    role: str  # "term", "factor", "exponent", "base", "argument" or "side"
    symbols: Sequence[sp.Expr]  # that could stand here
    put: Callable[[sp.Expr], sp.Expr]


@dataclass(frozen=True)
class Edit:
    cost: int  # lower for likelier slips
    site: Site
    new: sp.Expr

    def describe(self, side: str) -> str:
        site, old, new = self.site, as_text(self.site.node), as_text(self.new)
        if site.role == "side":
            return f"the {side} side is {new}"
        if (site.role, self.new) in (("term", 0), ("factor", 1)):
            return f"the {site.role} {old} on the {side} is dropped"
        context = as_text(site.parent)
        # A reciprocal is how a quotient is stored, and not what the author wrote.
        is_divisor = site.role == "base" and site.parent and site.parent.exp == -1
        within = " in the denominator" if is_divisor else f" in {context}" * (len(context) <= 40)
        role = f"the {site.role} " if site.role in ("term", "exponent", "factor") else ""
        return f"{role}{old}{within} on the {side} is {new}"


def _sites(
    node: sp.Basic,
    parent: sp.Basic | None,
    role: str,
    symbols: Sequence[sp.Expr],
    put: Callable[[sp.Expr], sp.Expr],
) -> Iterator[Site]:
    is_known_data = isinstance(node, sp.Tuple) and isinstance(parent, FoldedCall | listed)
    if is_known_data or isinstance(node, sp.IndexedBase):
        return
    if isinstance(node, sp.Expr):
        yield Site(node, parent, role, symbols, put)
    if isinstance(node, sp.Indexed | sp.Order) or is_chance(node):
        return
    binds = written.bound_variables(node)
    for index, arg in enumerate(node.args):
        if _is_structure(node, index, parent, role):
            continue

        def put_arg(new: sp.Expr, index: int = index) -> sp.Expr:
            return put(_replacing(node, index, new))

        inner = ("base", "exponent")[index] if node.is_Pow else _ROLES.get(node.func, "argument")
        bound = [*binds, *arg.atoms(sp.Indexed)] if binds and not index else []
        yield from _sites(arg, node, inner, list(dict.fromkeys([*symbols, *bound])), put_arg)


def _is_structure(node: sp.Basic, index: int, parent: sp.Basic | None, role: str) -> bool:
    """Whether this argument is a bound variable, or the -1 that spells a minus or a quotient."""
    if isinstance(node, sp.Derivative | sp.Limit | sp.Subs):
        return index == 1 or (index > 1 and not isinstance(node, sp.Subs))
    if isinstance(parent, ExprWithLimits) and isinstance(node, sp.Tuple):
        return index == 0
    return bool(
        node.args[index] == -1 and (node.is_Mul or (node.is_Pow and index and role == "factor"))
    )


def _replacing(node: sp.Basic, index: int, new: sp.Expr) -> sp.Basic:
    args = [*node.args[:index], new, *node.args[index + 1 :]]
    if node.is_Add or node.is_Mul:
        args[index : index + 1] = [] if new is node.identity else node.func.make_args(new)
    return node.base if node.is_Pow and index and new is ONE else written.build(node.func, args)


def _opposite(node: sp.Expr) -> sp.Expr:
    first, *rest = sp.Mul.make_args(node)
    if first.is_Rational:
        return multiply(*rest) if first == -1 and rest else multiply(-first, *rest)
    return negate(node)


def _alternatives(site: Site) -> Iterator[tuple[int, sp.Expr]]:
    node, role = site.node, site.role
    whole = role in ("term", "side", "exponent", "argument")
    if whole:
        yield 1 + (role == "argument"), _opposite(node)
    if node.is_Rational:
        near = [node + 1, node - 1, 2 * node, node / 2]
        near += [sp.Rational(node.p, q) for q in (node.q + 1, node.q - 1) if q > 1 and node.q > 1]
        yield from ((2, number) for number in near)
        yield from ((5, number) for number in (node + 2, node - 2, 1 / node) if number.is_finite)
        return
    if node.is_Symbol or isinstance(node, sp.Indexed):
        yield from ((2, symbol) for symbol in site.symbols if symbol != node)
    if role in ("term", "factor"):
        yield 4, ONE if role == "factor" else sp.S.Zero
    if node.is_Pow and node.exp == -1:
        yield 4, node.base
        return
    if not node.is_Pow and node is not sp.oo:
        yield 3 + bool(node.args and not node.is_Add), power(node, TWO)
        yield 4 + bool(node.args), power(node, HALF)
        yield 6, power(node, -ONE)
        yield 6, power(node, sp.Integer(3))
    if whole or (role == "base" and site.parent and site.parent.exp == -1):
        yield from ((4, multiply(factor, *sp.Mul.make_args(node))) for factor in (TWO, HALF))
        yield from (
            (7, multiply(*sp.Mul.make_args(node), f))
            for s in site.symbols
            for f in (s, power(s, -ONE))
        )
    if role != "term" and (whole or node.is_Add or node.is_Symbol):
        yield from (
            (3 + (role == "side" or not (whole or node.is_Add)), add(*sp.Add.make_args(node), k))
            for k in (ONE, -ONE)
        )
        terms = sp.Add.make_args(node)
        extra = (t for s in site.symbols for t in (s, negate(s)) if _opposite(t) not in terms)
        yield from ((6, add(*terms, t)) for t in extra)
    if node.is_Function and len(node.args) == 1:
        yield 4, node.args[0]
    for pair in _CONFUSED:
        yield from (
            (4, written.build(other, node.args))
            for other in pair
            if node.func in pair and other != node.func
        )
    if node.is_Symbol or node.is_Add:
        yield 7, written.build(sp.Abs, [node])


def sites(side: sp.Expr, symbols: Sequence[sp.Expr]) -> Iterator[Site]:
    return _sites(side, None, "side", symbols, lambda new: new)


def edits(side: sp.Expr, symbols: Sequence[sp.Expr]) -> Iterator[Edit]:
    for site in sites(side, symbols):
        if not isinstance(site.node, Rounded):
            for cost, new in _alternatives(site):
                spend(_WORK_PER_EDIT + len(new.args))
                yield Edit(cost, site, new)
