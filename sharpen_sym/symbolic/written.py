"""Build and edit expressions without letting SymPy simplify them.

A claim is judged as written: SymPy would turn x/x into 1 and lose the fault at x = 0. Do not ask
such an expression `is_infinite` or the like: SymPy's deductions about it can fail at random.
"""

import io
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

_TAKES_EVALUATE = (sp.Pow, sp.Function, Relational, BooleanFunction)


class At(sp.Subs):  # type: ignore[misc]
    """An expression at a point, like `Subs`.

    SymPy's own `Subs` finds ∂f/∂x and ∂f/∂y equal, at any point where x = y. This class does not.
    """

    def _hashable_content(self) -> tuple[sp.Basic, ...]:
        return tuple(self.args)


def is_confusable(node: sp.Basic) -> bool:
    """Whether this is a `Subs` with equal coordinates, which SymPy may take for another."""
    return type(node) is sp.Subs and len(set(node.point)) < len(node.point)


def build(head: type[sp.Basic], args: Iterable[sp.Basic]) -> sp.Basic:
    """The node `head(*args)`, unevaluated."""
    args = tuple(args)
    if head in (sp.Add, sp.Mul):
        return head._from_args(args, is_commutative=True)
    if issubclass(head, ExprWithLimits):
        # The constructor would flatten nested sums and fold cases out of the body.
        body, *limits = args
        node = sp.Expr.__new__(head, body, *(sp.Tuple(*limit) for limit in limits))
        node.is_commutative = True
        return node
    if head in (sp.Max, sp.Min):
        # The constructor refuses numbers that SymPy cannot compare.
        node = sp.Expr.__new__(head, *args)
        node._argset = frozenset(args)
        return node
    if issubclass(head, _TAKES_EVALUATE) and head is not sp.betainc_regularized:
        return head(*args, evaluate=False)
    return head(*args)


def add(*terms: sp.Expr) -> sp.Expr:
    return build(sp.Add, terms)


def multiply(*factors: sp.Expr) -> sp.Expr:
    return build(sp.Mul, factors)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return sp.Pow(base, exponent, evaluate=False)


def negate(expr: sp.Expr) -> sp.Expr:
    """`-expr`: a negative number, or a product whose first factor is -1."""
    if (expr.is_Rational and expr.p > 0) or expr is sp.oo:
        return -expr
    return multiply(sp.S.NegativeOne, *sp.Mul.make_args(expr))


def subtract(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    return add(left, negate(right))


def divide(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """`top/bottom`: a Rational if that is how it is written, else `top * bottom**-1`."""
    if top.is_Integer and bottom.is_Integer and bottom.p > 1 and sp.igcd(top.p, bottom.p) == 1:
        return sp.Rational(top.p, bottom.p)
    reciprocal = power(bottom, sp.S.NegativeOne)
    return reciprocal if top is sp.S.One else multiply(top, reciprocal)


def transform(expr: sp.Basic, change: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Apply `change` to every node, leaves first."""
    args = [transform(arg, change) for arg in expr.args]
    changed = any(new is not old for new, old in zip(args, expr.args, strict=True))
    return change(build(expr.func, args) if changed else expr)


def substitute(expr: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Replace whole nodes, but not the variables that a sum, integral or limit binds."""
    if expr in values:
        return values[expr]
    if not expr.args or isinstance(expr, sp.IndexedBase):
        return expr
    if isinstance(expr, sp.Derivative) and (at := [v for v in values if v in expr.variables]):
        # The derivative is taken first, and the value of its variable is put in afterwards.
        inner = substitute(expr, {old: new for old, new in values.items() if old not in at})
        return At(inner, at, [values[variable] for variable in at])
    bound = set(bound_variables(expr))
    in_body = {old: new for old, new in values.items() if not old.free_symbols & bound}
    body, *rest = expr.args
    if isinstance(expr, ExprWithLimits):
        if captured := _captured_names(body, bound, in_body):
            return substitute(_rename_bound_variable(expr, min(captured)), values)
        rest = [sp.Tuple(v, *(substitute(end, values) for end in ends)) for v, *ends in rest]
    elif bound:  # a Limit or a Subs
        variable, point, *direction = rest
        rest = [variable, substitute(point, values), *direction]
    else:
        rest = [substitute(arg, values) for arg in rest]
    args = [substitute(body, in_body), *rest]
    return expr if all(map(sp.Basic.__eq__, args, expr.args)) else build(expr.func, args)


def _captured_names(
    body: sp.Basic, bound: set[sp.Symbol], values: Mapping[sp.Basic, sp.Basic]
) -> set[str]:
    """Return the bound names that also occur in a value that is put into the body."""
    inserted = (names(new) for old, new in values.items() if body.has(old))
    return {str(variable) for variable in bound}.intersection(frozenset().union(*inserted))


def _rename_bound_variable(node: sp.Basic, name: str) -> sp.Basic:
    """Return the same sum or integral, over a variable of another name."""
    taken, new = {symbol.name for symbol in node.atoms(sp.Symbol)}, f"{name}_"
    while new in taken:
        new += "_"
    body, *limits = node.args
    position = [str(limit[0]) for limit in limits].index(name)
    old, *ends = limits[position]
    renaming = {old: sp.Symbol(new)}
    limits[:position] = [substitute(limit, renaming) for limit in limits[:position]]
    limits[position] = (renaming[old], *ends)
    return build(node.func, [substitute(body, renaming), *limits])


def evaluated(expr: sp.Basic) -> sp.Basic:
    """Return the expression as SymPy would have built it, with its automatic simplification."""
    return expr.func(*map(evaluated, expr.args)) if expr.args else expr


def bound_variables(node: sp.Basic) -> tuple[sp.Symbol, ...]:
    """The variables that this node binds in its first argument."""
    if isinstance(node, ExprWithLimits):
        return tuple(limit[0] for limit in node.limits if len(limit) == 3)
    if isinstance(node, sp.Limit):
        _, variable, _, _ = node.args
        return (variable,)
    return tuple(node.variables) if isinstance(node, sp.Subs) else ()


def nodes(expr: sp.Basic) -> Iterator[sp.Basic]:
    """Every node, parents first."""
    stack = [expr]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.args))


@lru_cache(maxsize=50_000)
def names(expr: sp.Basic) -> frozenset[str]:
    """The names of the free scalar symbols. Indexed data counts only by its indices."""
    if expr.is_Symbol:
        return frozenset([expr.name])
    if isinstance(expr, sp.IndexedBase):
        return frozenset()
    if not (bound := {variable.name for variable in bound_variables(expr)}):
        return frozenset().union(*map(names, expr.args))
    body, *rest = expr.args
    found = names(body)
    if not isinstance(expr, ExprWithLimits):  # a Limit or a Subs
        _, point, *_ = rest
        return (found - bound) | names(point)
    for variable, *ends in expr.limits:
        found = (found - {variable.name}).union(*map(names, ends or [variable]))
    return found


def real(expr: sp.Basic) -> sp.Basic:
    """The expression evaluated by SymPy, with every symbol known to be real."""
    if isinstance(expr, sp.Indexed):
        return expr.base.func(expr.base.name, real=True)[tuple(map(real, expr.indices))]
    if isinstance(expr, sp.Limit):
        body, variable, target, direction = expr.args
        return sp.Limit(real(body), real(variable), real(target), direction)
    if expr.is_Symbol:
        return sp.Symbol(expr.name, real=True)
    return expr.func(*map(real, expr.args)) if expr.args else expr


class AsWritten(pickle.Pickler):
    """A pickler that has each expression rebuilt by `build`."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, sp.Basic) and obj.args and not isinstance(obj, sp.IndexedBase):
            return build, (obj.func, obj.args)
        return NotImplemented


def dumps(value: object) -> bytes:
    """A pickle whose expressions load as written. SymPy's own simplify as they load."""
    buffer = io.BytesIO()
    AsWritten(buffer).dump(value)
    return buffer.getvalue()


def is_condition(expr: sp.Basic) -> bool:
    return isinstance(expr, Relational | BooleanFunction) or expr in (sp.true, sp.false)
