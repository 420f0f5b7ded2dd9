"""The SymPy expression of each kind of node."""

from collections.abc import Callable
from itertools import pairwise

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.expr import calling, piecewise, ranged
from sharpen_sym.expr.ellipses import DOTS, fill_dots
from sharpen_sym.expr.labelling import is_name, spelled
from sharpen_sym.expr.surroundings import MATRIX_ALGEBRA, Surroundings
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import MOST_DIGITS, RELATIONS, Rounded
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.tree import Applied, Bracket, Empty, Node, Postfix, Sign, Sub, Sup

_ENCLOSING = {"||": sp.Abs, "⌊⌋": sp.floor, "⌈⌉": sp.ceiling}
_FACTORIALS = {"!": sp.factorial, "!!": sp.factorial2}
_MATRIX_SIGNS = frozenset(["⊤", "†", "⊗", "⊙", "‖‖"])


class Translation(Surroundings):
    """Decimals come out as `Rounded`, so that the caller can choose which are exact."""

    def statement(self, node: Node) -> sp.Basic:
        if not isinstance(node, tree.RelationChain):
            return self.value(node)
        for sign in node.args[1::2]:
            if sign.text not in RELATIONS:
                self.unexpected(sign)
        pairs = pairwise(map(self.value, node.sides))
        return piecewise.all_of(
            [written.build(RELATIONS[s], pair) for s, pair in zip(node.signs, pairs, strict=True)]
        )

    def value(self, node: Node) -> sp.Expr:
        if is_name(node):
            return calling.named_value(node, self)
        if self._split(node):
            return _product(node, self)
        return _RULES.get(type(node), _refuse)(node, self)

    def factors(self, node: Node) -> list[Node]:
        if isinstance(node, tree.Juxtaposed) or _is_product(node):
            return [factor for part in node.args for factor in self.factors(part)]
        return self._split(node) or [node]

    def _split(self, node: Node) -> list[Node]:
        """The two factors of `p(1-p)^2`, if it is no call."""
        if isinstance(node, Applied):
            return [] if calling.is_call(node, self) else [*node.args]
        if isinstance(node, Sub | Sup | Postfix) and (inner := self._split(node.args[0])):
            return [inner[0], node.having(inner[1], *node.args[1:])]
        return []


def _is_product(node: Node) -> bool:
    return isinstance(node, tree.Infix) and node.text in ("·", "×")


def _refuse(node: Node, around: Surroundings) -> sp.Expr:
    if isinstance(node, tree.Grid) or node.text in _MATRIX_SIGNS:
        around.fail(MATRIX_ALGEBRA, node)
    between = isinstance(node, tree.Infix | tree.Listed | tree.Given | tree.RelationChain)
    return around.unexpected(node, node.args[0].span[1] if between else None)


def _or_dots(node: Node, around: Surroundings) -> sp.Expr:
    dots = node.args[0] if isinstance(node, tree.Signed) else node
    return DOTS if dots == Sign(text="…") else around.value(node)


def _terms(node: Node, around: Surroundings) -> sp.Expr:
    terms = [_or_dots(term, around) for term in node.args]
    return written.add(*fill_dots(terms, sp.Sum, node, around))


def _product(node: Node, around: Translation) -> sp.Expr:
    if isinstance(node, tree.Infix) and not _is_product(node):
        return _refuse(node, around)
    factors = [_or_dots(factor, around) for factor in around.factors(node)]
    return written.multiply(*fill_dots(factors, sp.Product, node, around))


def _signed(node: Node, around: Surroundings) -> sp.Expr:
    if node.text != "-":
        around.unexpected(node)
    return written.negate(around.value(node.args[0]))


def _number(node: Node, around: Surroundings) -> sp.Expr:
    try:
        number = Rounded(node.text)
    except InputError:
        around.fail(f"a number has at most {MOST_DIGITS} digits", node)
    return number.centre if node.text.isdecimal() else number


def _sign(node: Node, around: Surroundings) -> sp.Expr:
    return sp.oo if node.text == "∞" else _refuse(node, around)


def _fraction(node: Node, around: Surroundings) -> sp.Expr:
    return written.divide(*map(around.value, node.args))


def _root(node: Node, around: Surroundings) -> sp.Expr:
    radicand, degree, *_ = [*map(around.value, node.args), sp.Integer(2)]
    return written.power(radicand, written.divide(sp.S.One, degree))


def _binomial(node: Node, around: Surroundings) -> sp.Expr:
    return written.build(sp.binomial, map(around.value, node.args))


def _bracket(node: Node, around: Surroundings) -> sp.Expr:
    if node.text in _MATRIX_SIGNS:
        return _refuse(node, around)
    inner = around.value(node.args[0])
    if node.text == "⟨⟩":
        return sp.Function("E")(inner)
    return written.build(_ENCLOSING[node.text], [inner]) if node.text in _ENCLOSING else inner


def _subscripted(node: Node, around: Surroundings, above: Node | None = None) -> sp.Expr:
    """A mean ⟨x⟩ under some law, or a bracket that is evaluated."""
    base, below = node.args
    if isinstance(base, Bracket) and base.text in ("[]", "()", "{}"):
        ends = below, above or Empty()
        return ranged.evaluation(tree.Evaluated(*base.args, *ends, span=node.span), around)
    if not isinstance(base, Bracket) or base.text != "⟨⟩":
        return _refuse(base, around) if base.text in _MATRIX_SIGNS else around.unexpected(below)
    mean = sp.Function("E_" + spelled(below, around))(around.value(base.args[0]))
    return written.power(mean, around.value(above)) if above else mean


def _power(node: Node, around: Surroundings) -> sp.Expr:
    base, above = node.args
    if isinstance(base, Sub) and isinstance(base.args[0], Bracket):
        return _subscripted(base, around, above)
    if above == Sign(text="′"):
        around.fail("a prime is read only on a name", above)
    exponent = around.value(above)
    if _is_logarithm(base) and not (exponent.is_Integer and exponent > 0):
        return _inside_logarithm(node, around)
    return calling.raised(around.value(base), exponent)


def _postfix(node: Node, around: Surroundings) -> sp.Expr:
    if _is_logarithm(node.args[0]):
        return _inside_logarithm(node, around)
    operand = around.value(node.args[0])
    if node.text in _FACTORIALS:
        return written.build(_FACTORIALS[node.text], [operand])
    return written.multiply(operand, sp.Rational(1, 100))


def _is_logarithm(node: Node) -> bool:
    name = node.args[0] if isinstance(node, Applied) else node
    name = name.args[0] if isinstance(name, Sub) else name
    return isinstance(node, Applied) and name.text in ("ln", "log")


def _inside_logarithm(node: Node, around: Surroundings) -> sp.Expr:
    r"""`\ln(x)^{-n}` and `\ln(n)!` are the logarithms of a power and of a factorial."""
    name, bracket = node.args[0].args
    return calling.call(name, [around.value(node.having(bracket, *node.args[1:]))], around)


def _applied(node: Node, around: Surroundings) -> sp.Expr:
    name, bracket = node.args
    return calling.call(name, calling.arguments(bracket.args[0], around), around)


def _operation(node: Node, around: Surroundings) -> sp.Expr:
    name, operand = node.args
    return calling.call(name, [around.value(operand)], around)


_RULES: dict[type[Node], Callable[[Node, Translation], sp.Expr]] = {
    tree.Number: _number,
    Sign: _sign,
    Sub: _subscripted,
    Sup: _power,
    tree.Terms: _terms,
    tree.Signed: _signed,
    tree.Juxtaposed: _product,
    tree.Infix: _product,
    Postfix: _postfix,
    tree.Fraction: _fraction,
    tree.Radical: _root,
    tree.Binomial: _binomial,
    Bracket: _bracket,
    Applied: _applied,
    tree.Operation: _operation,
    tree.Big: ranged.big,
    tree.Integral: ranged.integral,
    tree.Derivative: ranged.derivative,
    tree.Evaluated: ranged.evaluation,
    tree.Cases: piecewise.cases,
}
