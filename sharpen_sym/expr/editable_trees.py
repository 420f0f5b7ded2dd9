"""A SymPy expression as a syntax tree, so that it can be edited as a formula in a paper is.

Arithmetic and the catalogue's functions become their usual nodes. Anything else becomes a name, or
a call of a name on its parts. `EditableTrees.expr` turns an edited tree back into the same objects.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.expr.parsing import Parsed
from sharpen_sym.expr.scalar_resolver import ScalarResolver
from sharpen_sym.expr.to_sympy import Lowering
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, FoldedCall
from sharpen_sym.symbolic.moments import is_moment_or_probability
from sharpen_sym.symbolic.printing import split_fraction, split_sign
from sharpen_sym.symbolic.sample import listed
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

Path = tuple[int, ...]  # positions among the args, from a node down to one of its parts


@dataclass(frozen=True, kw_only=True)
class _Template(Definition):
    """A node of SymPy's, whose parts at the `paths` are the arguments of a call."""

    paths: tuple[Path, ...]

    def __call__(self, *args: Any) -> sp.Expr:
        node = self.body
        for path, arg in zip(self.paths, args, strict=False):
            node = _with_part(node, path, arg)
        return node


class EditableTrees:
    """The trees of some expressions, in `trees`, and one resolver for them all."""

    def __init__(self, *exprs: sp.Expr) -> None:
        self._templates: dict[str, Definition] = {}
        self._names: dict[sp.Basic, str] = {}
        self.trees = [self._tree(expr) for expr in exprs]
        whole = Parsed("", None, s.Listed(*self.trees, text=","))
        self.resolver = ScalarResolver(whole, (), self._templates)

    def expr(self, node: Node) -> sp.Expr:
        """Raises `Unreadable` if an edit has made the tree meaningless."""
        return Lowering(self.resolver).expr(self.resolver.term(node))

    def _tree(self, expr: sp.Expr) -> Node:
        is_negative, size = split_sign(expr)
        if is_negative:
            return s.Signed(self._closed(size, s.Terms | s.Signed), text="-")
        if expr.is_Integer:
            return s.Number(text=str(expr))
        if expr.is_Add:
            return s.Terms(*(self._closed(term, s.Terms) for term in expr.args))
        if expr.is_Mul or expr.is_Rational or (expr.is_Pow and expr.exp == -1):
            above, below = split_fraction(expr)
            top = self._product(above)
            return s.Fraction(top, self._product(below)) if below else top
        if expr.is_Pow and expr.exp is sp.S.Half:
            return s.Radical(self._tree(expr.base))
        if expr.is_Pow:
            is_open = s.Terms | s.Signed | s.Infix | s.Fraction | s.Sup
            return s.Sup(self._closed(expr.base, is_open), self._tree(expr.exp))
        if expr.func in ROWS and not expr.has(sp.Tuple):
            return self._call(ROWS[expr.func].name, [*expr.args])
        return self._from_template(expr)

    def _closed(self, expr: sp.Expr, kinds: Any) -> Node:
        """The tree, in brackets if it is of one of these kinds."""
        tree = self._tree(expr)
        return s.Bracket(tree, text="()") if isinstance(tree, kinds) else tree

    def _product(self, factors: list[sp.Expr]) -> Node:
        if len(factors) < 2:
            return self._tree(factors[0] if factors else sp.S.One)
        return s.Infix(*(self._closed(each, s.Terms | s.Signed) for each in factors), text="·")

    def _call(self, name: str, args: list[sp.Expr]) -> Node:
        items = [*map(self._tree, args)]
        inner = s.Listed(*items, text=",") if items[1:] else items[0]
        return s.Applied(s.Name(text=name), s.Bracket(inner, text="()"))

    def _from_template(self, expr: sp.Expr) -> Node:
        name = self._names.setdefault(expr, f"part{len(self._names)}")
        parts = dict(_editable_parts(expr, ()))
        self._templates[name] = _Template(name, (), expr, len(parts), paths=tuple(parts))
        return self._call(name, [*parts.values()]) if parts else s.Name(text=name)


def _editable_parts(node: sp.Basic, path: Path) -> Iterator[tuple[Path, sp.Expr]]:
    """Yield the outermost expressions inside a node, but for the variables that it binds."""
    if isinstance(node, sp.Indexed | sp.IndexedBase | sp.Order) or is_moment_or_probability(node):
        return
    for position, arg in enumerate(node.args):
        is_known_data = isinstance(arg, sp.Tuple) and isinstance(node, FoldedCall | listed)
        is_variable = isinstance(node, sp.Derivative | sp.Limit | sp.Subs) and position in (1, 3)
        if is_known_data or is_variable or isinstance(arg, sp.IndexedBase):
            continue
        if isinstance(arg, sp.Expr):
            yield (*path, position), arg
            continue
        parts = [*_editable_parts(arg, (*path, position))]
        is_range = isinstance(node, ExprWithLimits | sp.Derivative)
        yield from parts[1:] if is_range else parts


def _with_part(node: sp.Basic, path: Path, new: sp.Expr) -> sp.Basic:
    if not path:
        return new
    position, *rest = path
    args = [*node.args]
    args[position] = _with_part(args[position], tuple(rest), new)
    return node if args[position] == node.args[position] else written.build(node.func, args)
