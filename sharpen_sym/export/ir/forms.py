"""Forms: expressions as the search holds them.

SymPy does their sums, products and powers. Every function is inert, since SymPy would undo the
search's work: it turns erfc(-x) into 2 - erfc(x).
"""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache, reduce

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.errors import InputError
from sharpen_sym.export.ir.instructions import HEADS
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Rounded

_NAMES = {head: name for name, head in HEADS.items()}
_CONNECTIVES = {sp.And: "both", sp.Or: "either"}
_RELATIONS = {sp.Lt: "less", sp.Le: "at_most", sp.Eq: "equal", sp.Ne: "unequal"}
_POSITIVE = {"exp", "erfc", "erfcx", "cosh", "kve", "stirling_factor"}
_INVERSES = {"exp": "log", "log": "exp", "expm1": "log1p", "log1p": "expm1"}
_MOST_EXACT = 200
_AT_ZERO = {"exp": sp.S.One, "expm1": sp.S.Zero, "log1p": sp.S.Zero}


@cache
def _head(name: str) -> type[sp.Function]:
    head: type[sp.Function] = sp.Function(name, **({"positive": True} if name in _POSITIVE else {}))
    return head


def name_of(form: sp.Basic) -> str:
    """The name of the form's outermost function, or "" if it is not a call."""
    return str(form.name) if isinstance(form, AppliedUndef) else ""


def apply(name: str, *args: sp.Basic) -> sp.Expr:
    first = args[0]
    if name_of(first) == _INVERSES.get(name):
        return first.args[0]
    if first is sp.S.Zero and name in _AT_ZERO:
        return _AT_ZERO[name]
    if (name, name_of(first)) == ("expm1", "log"):
        return hold(first.args[0] - 1)
    if name == "abs" and first.is_nonnegative:
        return first
    if first is sp.S.One and name == "log":
        return sp.S.Zero
    return first if name == "hold" and (not first.args or name_of(first)) else _head(name)(*args)


def hold(form: sp.Expr) -> sp.Expr:
    """The form, kept in one piece as if by brackets."""
    return apply("hold", form)


def rebuild(form: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    if all(new is old for new, old in zip(args, form.args, strict=True)):
        return form
    return apply(name, *args) if (name := name_of(form)) else _combined(form.func, args)


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return _combined(sp.Pow, [base, exponent])


def _combined(head: type[sp.Basic], args: list[sp.Basic]) -> sp.Basic:
    if head is sp.Pow and args[1].is_Rational and max(abs(args[1].p), args[1].q) > _MOST_EXACT:
        return sp.Pow(args[0], _head("hold")(args[1]))  # or SymPy would work out 4**(10**15)
    return head(*args)


def substitute(form: sp.Basic, changes: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    done = dict(changes)

    def visit(node: sp.Basic) -> sp.Basic:
        if node not in done:
            done[node] = rebuild(node, [visit(arg) for arg in node.args])
        return done[node]

    return visit(form)


def parts(form: sp.Basic) -> Iterator[sp.Basic]:
    """Each distinct node that is not a leaf, parents first."""
    return (node for node in dict.fromkeys(written.nodes(form)) if node.args)


def has_series(form: sp.Basic) -> bool:
    return any(name_of(part) == "polynomial" for part in parts(form))


def size(form: sp.Basic) -> int:
    return sum(1 for _ in written.nodes(form))


def from_expression(
    expr: sp.Basic,
    symbols: Mapping[str, sp.Symbol] = {},
    *,
    as_written: bool = False,
    decide: Callable[[sp.Basic], bool | None] = lambda condition: None,
) -> sp.Expr:
    """The form of an expression or condition.

    `symbols` may say which are positive, and `decide` which conditions of cases hold or fail.
    """
    combine = written.build if as_written else _combined

    @cache
    def convert(node: sp.Basic) -> sp.Expr:
        if node.is_Symbol:
            return symbols.get(node.name, sp.Symbol(node.name))
        if node is sp.E:
            return apply("exp", sp.S.One)
        if node.is_Rational or node.is_NumberSymbol or node in (sp.oo, -sp.oo):
            return node
        if node in (sp.nan, sp.zoo):
            return sp.nan
        if node.is_Float:
            return sp.Rational(Fraction(repr(float(node)) if node._prec == 53 else str(node)))
        if isinstance(node, Rounded):
            return node.centre
        if node.is_Pow and node.base is sp.E:
            return apply("exp", convert(node.exp))
        if node.is_Add or node.is_Mul or node.is_Pow:
            return combine(node.func, [convert(arg) for arg in node.args])
        if written.is_condition(node) or isinstance(node, sp.ITE):
            return condition(node)
        if isinstance(node, sp.Piecewise):
            value = sp.nan
            for branch, test in reversed(node.args):
                if test is sp.true or (known := decide(test)):
                    value = convert(branch)
                elif known is None:
                    value = apply("where", convert(test), convert(branch), value)
            return value
        return function(node)

    def condition(node: sp.Basic) -> sp.Expr:
        if isinstance(node, sp.Not | sp.ITE | sp.Xor | sp.Implies):
            return convert(node.to_nnf(simplify=False))
        if node in (sp.true, sp.false):
            return apply("less", sp.S.Zero, sp.Integer(bool(node)))
        args = [convert(arg) for arg in node.args]
        if node.func in _CONNECTIVES:
            # A part that is settled no longer matters, or the whole would be settled too.
            if decide(node) is None:
                args = [convert(arg) for arg in node.args if decide(arg) is None]
            return reduce(lambda a, b: apply(_CONNECTIVES[node.func], a, b), args)
        if node.func in (sp.Gt, sp.Ge):
            return apply("less" if node.func is sp.Gt else "at_most", *reversed(args))
        return apply(_RELATIONS[node.func], *args)

    def function(node: sp.Basic) -> sp.Expr:
        if node.func in ROWS and (expansion := ROWS[node.func].expansion(*node.args)) is not None:
            return convert(expansion)
        if node.func not in _NAMES:
            advice = ": export its closed form" * isinstance(node, ExprWithLimits | sp.Limit)
            raise InputError(f"there is no float64 code for {node}{advice}")
        name, args = _NAMES[node.func], [convert(arg) for arg in node.args]
        if name in ("maximum", "minimum"):
            return reduce(lambda a, b: apply(name, a, b), args)
        if name == "log" and len(args) == 2:
            return apply("log", args[0]) / apply("log", args[1])
        return apply(name, *(args[:1] if name == "lambert" else args))

    return convert(expr)


def with_gaps(form: sp.Basic) -> sp.Basic:
    """Each comparison with a sum as the sign of a difference, which the search can rewrite."""
    args = [with_gaps(arg) for arg in form.args]
    if name_of(form) in ("less", "at_most") and any(arg.is_Add for arg in args):
        args = [sp.S.Zero, args[1] - args[0]]
    return rebuild(form, args)


def to_expression(form: sp.Basic) -> sp.Basic:
    """The expression that a form stands for. Cases and polynomials stay inert."""

    def restored(node: sp.Basic) -> sp.Basic:
        if (name := name_of(node)) == "hold":
            return node.args[0]
        return written.build(HEADS[name], node.args) if name in HEADS else node

    return written.transform(form, restored)


def meaning(form: sp.Basic) -> sp.Basic:
    """The expression that a form without polynomials stands for, with its cases."""
    heads = {name: head for head, name in (_CONNECTIVES | _RELATIONS).items()}

    def restored(node: sp.Basic) -> sp.Basic:
        if (name := name_of(node)) == "where":
            test, chosen, other = node.args
            return sp.Piecewise((chosen, test), (other, True), evaluate=False)
        return written.build(heads[name], node.args) if name in heads else node

    return written.transform(to_expression(form), restored)
