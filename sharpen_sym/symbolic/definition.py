"""An author's definitions, such as `q = 1 - p`, and their uses in expressions.

A use is folded: it is one node that shows the name, so that typeset steps have the author's
symbols. To unfold or open it is to put the body in its place. `FoldedCall` is the use of a scalar
definition, and `FoldedMatrix` that of a matrix.
"""

import copyreg
import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.evalf import _create_evalf_table, evalf, evalf_sum
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.core.symbol import Str

from sharpen_sym.errors import InputError
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.moments import random_variables
from sharpen_sym.symbolic.nodes import erfcinv, expression, with_own_erfcinv

# Let `subs` and `evalf` reach our data and definitions inside SymPy's sums.
#
# A sum never asks its terms, so there is no method of ours to override. Two hooks are set when the
# first such term is made, and pass every other sum on to SymPy unchanged.


class Element:
    """Marks an element of data, which `subs` can change throughout a sum."""

    __slots__ = ()


class OwnTerm:
    """Marks data or a definition. A sum that holds one is computed by ball arithmetic."""

    __slots__ = ()


class ByBalls(sp.Expr):  # type: ignore[misc]
    """Marks a part that SymPy must not compute. `numerics.for_sympy` gives it a value and code."""

    is_commutative = True


@cache
def hook_into_sums() -> None:
    sp.Sum._eval_subs = sp.Product._eval_subs = _subs_in_range
    _create_evalf_table()
    sys.modules[evalf.__module__].evalf_table[sp.Sum] = _evalf_of_sum


def _nodes_of_type(expr: sp.Basic, kind: type) -> list[Any]:
    return [node for node in sp.preorder_traversal(expr) if isinstance(node, kind)]


def _subs_in_range(node: sp.Sum | sp.Product, old: sp.Basic, new: sp.Basic) -> sp.Expr:
    """`subs` for sums. SymPy's own silently skips an element whose index the sum binds."""
    elements = _nodes_of_type(node.function, Element) if isinstance(old, Element) else []
    if elements:
        data, *_ = old.args
        summed = [each for each in elements if each.base == data and each.has(*node.variables)]
        if others := sorted(map(str, {*summed} - {old})):
            raise InputError(
                f"a sum runs over {others[0]}, which replacing {old} would miss; "
                f"use one index for {data} throughout, or give {data} a tuple of values"
            )
        if summed:
            return node.func(node.function.subs(old, new), *node.limits)
    return ExprWithLimits._eval_subs(node, old, new)


def _evalf_of_sum(total: sp.Sum, prec: int, options: dict[str, Any]) -> Any:
    """`evalf` for sums. SymPy's own stops at the first tiny term, even of a finite sum."""
    given = total.subs(options.get("subs", {})) if _nodes_of_type(total, OwnTerm) else total
    if not _nodes_of_type(given, OwnTerm) or given.has(sp.Indexed):
        return evalf_sum(total, prec, options)
    value = ByBalls(given)._eval_evalf(prec)
    if value is None:
        value = given.doit()  # It may be complex, or show that the data is too short.
    if value.has(sp.Sum):
        raise NotImplementedError  # which tells SymPy to leave the sum as it is
    return evalf(value, prec, options)


# An author's definitions, such as `q = 1 - p`, and their uses in expressions.


@dataclass(frozen=True)
class Definition:
    """`name(parameters) = body`. Each use is a call that carries its definition with it."""

    name: str
    parameters: tuple[sp.Symbol, ...]  # every free symbol of the body, and its data
    body: sp.Expr
    shown: int  # how many of the parameters, from the first, are typeset as arguments
    latex: str | None = None  # "#1" places the first argument, as in r"\widehat{B}_{#2}(#1)"
    # The author's LaTeX for the symbols, for when it is displayed by itself.
    notation: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @staticmethod
    def of(name: str, shown: Sequence[sp.Symbol], body: sp.Expr, latex: str | None) -> "Definition":
        """Define a function of the `shown` symbols.

        The body's other symbols, and its data, become hidden parameters, so that `subs` reaches
        them.
        """
        # `Expectation` drops what shows no random symbol.
        random = {each.name: each for each in random_variables(body)}
        names = sorted(written.names(body) - {each.name for each in shown})
        hidden = (random.get(each, sp.Symbol(each)) for each in names)
        data = sorted(body.atoms(sp.IndexedBase), key=str)
        return Definition(name, (*shown, *hidden, *data), body, len(shown), latex)

    def __call__(self, *args: sp.Expr | float | str) -> sp.Expr:
        """The folded call. Parameters that are left out stand for themselves."""
        if len(args) > len(self.parameters):
            raise TypeError(f"{self.name} takes {len(self.parameters)} arguments, not {len(args)}")
        return _head(self)(*map(expression, args), *self.parameters[len(args) :])

    @property
    def kind_of_call(self) -> type["FoldedCall"]:
        """The class of its uses, which a subclass may change."""
        return FoldedCall

    def opened(self, args: Sequence[sp.Basic]) -> sp.Basic:
        """The body at these arguments, as written."""
        pairs = zip(self.parameters, args, strict=True)
        return written.substitute(unfold(self.body), {p: a for p, a in pairs if p != a})


class FoldedCall(AppliedUndef, OwnTerm):  # type: ignore[misc]
    """A use of a definition. It opens when SymPy wants a number or code."""

    definition: Definition

    @property
    def value(self) -> sp.Expr:
        return with_own_erfcinv(written.evaluated(unfold(self)))

    def doit(self, **hints: Any) -> sp.Expr:
        has_known_data = any(isinstance(arg, sp.Tuple | sp.NDimArray) for arg in self.args)
        return self.value.doit(**hints) if has_known_data else super().doit(**hints)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr | None:
        """The elements of data are no arguments, so the call opens to let `subs` reach them."""
        if not (isinstance(old, sp.Indexed) and old.base in self.args):
            return None
        return None if (changed := self.value.subs(old, new)) == self.value else changed

    def _eval_expand_func(self, **hints: Any) -> sp.Expr:
        return self.value

    def _code(self, printer: Any) -> str:
        return f"({printer._print(self.value)})"

    _jaxcode = _ccode = _rcode = _code  # `numerics.for_sympy` adds evalf, and Python's code


class _Head(UndefinedFunction):  # type: ignore[misc]
    """The function class of a `FoldedCall`. SymPy's own lose their base class in a pickle."""


def _head(definition: Definition) -> _Head:
    hook_into_sums()
    return _Head(definition.name, (definition.kind_of_call,), definition=definition)


copyreg.pickle(_Head, lambda head: (_head, (head.definition,)))


def definition_of(node: sp.Basic) -> Definition | None:
    return node.definition if isinstance(node, FoldedCall) else None


def unfold(expr: sp.Basic) -> sp.Basic:
    """Replace each use of a definition by its body, as written."""
    if isinstance(expr, FoldedCall):
        return _unfold_call(expr)
    args = [unfold(arg) for arg in expr.args]
    if isinstance(expr, erfcinv):
        return written.build(sp.erfcinv, args)
    return expr if all(map(operator.is_, args, expr.args)) else written.build(expr.func, args)


@lru_cache(maxsize=2_000)
def _unfold_call(call: FoldedCall) -> sp.Basic:
    return call.definition.opened([unfold(arg) for arg in call.args])


class FoldedMatrix(sp.MatrixSymbol):  # type: ignore[misc]
    """A named matrix, which prints as its name and computes as its body."""

    def __new__(cls, name: Str, rows: sp.Expr, columns: sp.Expr, body: sp.Expr) -> "FoldedMatrix":
        folded: FoldedMatrix = sp.Basic.__new__(cls, name, rows, columns, body)
        return folded

    @property
    def body(self) -> sp.Expr:
        return self.args[3]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        """`Expectation` keeps only what has a random symbol."""
        return set(self.body.free_symbols)

    def doit(self, **hints: Any) -> "FoldedMatrix":
        return self

    def _eval_derivative(self, x: sp.Basic) -> sp.Expr:
        return self.body.diff(x)

    def _eval_derivative_matrix_lines(self, x: sp.Basic) -> Any:
        return self.body._eval_derivative_matrix_lines(x)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr:
        """At other values it is no longer what the name stands for."""
        return self.body.subs(old, new) if self.body.has(old) else self

    def _code(self, printer: Any) -> str:
        return f"({printer._print(self.body)})"

    _pythoncode = _lambdacode = _numpycode = _scipycode = _jaxcode = _code


@dataclass(frozen=True)
class MatrixDefinition(Definition):
    def __call__(self, *args: Any) -> sp.Expr:
        rows, columns = sp.Tuple(*self.body.shape)
        return FoldedMatrix(Str(self.name), rows, columns, self.body)


def opened_matrices(expr: sp.Basic) -> sp.Basic:
    """Replace each `FoldedMatrix` by its body."""
    while named := expr.atoms(FoldedMatrix):
        expr = expr.xreplace({each: each.body for each in named})
    return expr
