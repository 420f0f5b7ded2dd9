"""The SymPy expression of each kind of node."""

from collections.abc import Callable
from itertools import pairwise

import sympy as sp

from sharpen_sym.model import syntax, written
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import MOST_DIGITS, RELATIONS, Rounded
from sharpen_sym.model.syntax import Applied, Bracket, Empty, Node, Postfix, Sign, Sub, Sup
from sharpen_sym.reading.formulas.scalars import binders, calling, piecewise
from sharpen_sym.reading.formulas.scalars.ellipses import DOTS, fill_dots
from sharpen_sym.reading.formulas.scalars.naming import is_name, spelled
from sharpen_sym.reading.formulas.scalars.setting import MATRIX_ALGEBRA, Setting

_ENCLOSING = {"||": sp.Abs, "⌊⌋": sp.floor, "⌈⌉": sp.ceiling}
_FACTORIALS = {"!": sp.factorial, "!!": sp.factorial2}
_MATRIX_SIGNS = frozenset(["⊤", "†", "⊗", "⊙", "‖‖"])


class Translation(Setting):
    """Decimals come out as `Rounded`, so that the caller can choose which are exact."""

    def statement(self, node: Node) -> sp.Basic:
        if not isinstance(node, syntax.Chain):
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
        if isinstance(node, syntax.Juxtaposed) or _is_product(node):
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
    return isinstance(node, syntax.Infix) and node.text in ("·", "×")


def _refuse(node: Node, setting: Setting) -> sp.Expr:
    if isinstance(node, syntax.Grid) or node.text in _MATRIX_SIGNS:
        setting.fail(MATRIX_ALGEBRA, node)
    between = isinstance(node, syntax.Infix | syntax.Listed | syntax.Given | syntax.Chain)
    return setting.unexpected(node, node.args[0].span[1] if between else None)


def _or_dots(node: Node, setting: Setting) -> sp.Expr:
    dots = node.args[0] if isinstance(node, syntax.Signed) else node
    return DOTS if dots == Sign(text="…") else setting.value(node)


def _terms(node: Node, setting: Setting) -> sp.Expr:
    terms = [_or_dots(term, setting) for term in node.args]
    return written.add(*fill_dots(terms, sp.Sum, node, setting))


def _product(node: Node, setting: Translation) -> sp.Expr:
    if isinstance(node, syntax.Infix) and not _is_product(node):
        return _refuse(node, setting)
    factors = [_or_dots(factor, setting) for factor in setting.factors(node)]
    return written.multiply(*fill_dots(factors, sp.Product, node, setting))


def _signed(node: Node, setting: Setting) -> sp.Expr:
    if node.text != "-":
        setting.unexpected(node)
    return written.negate(setting.value(node.args[0]))


def _number(node: Node, setting: Setting) -> sp.Expr:
    try:
        number = Rounded(node.text)
    except InputError:
        setting.fail(f"a number has at most {MOST_DIGITS} digits", node)
    return number.centre if node.text.isdecimal() else number


def _sign(node: Node, setting: Setting) -> sp.Expr:
    return sp.oo if node.text == "∞" else _refuse(node, setting)


def _fraction(node: Node, setting: Setting) -> sp.Expr:
    return written.divide(*map(setting.value, node.args))


def _root(node: Node, setting: Setting) -> sp.Expr:
    radicand, degree, *_ = [*map(setting.value, node.args), sp.Integer(2)]
    return written.power(radicand, written.divide(sp.S.One, degree))


def _binomial(node: Node, setting: Setting) -> sp.Expr:
    return written.build(sp.binomial, map(setting.value, node.args))


def _bracket(node: Node, setting: Setting) -> sp.Expr:
    if node.text in _MATRIX_SIGNS:
        return _refuse(node, setting)
    inner = setting.value(node.args[0])
    if node.text == "⟨⟩":
        return sp.Function("E")(inner)
    return written.build(_ENCLOSING[node.text], [inner]) if node.text in _ENCLOSING else inner


def _subscripted(node: Node, setting: Setting, above: Node | None = None) -> sp.Expr:
    """A mean ⟨x⟩ under some law, or a bracket that is evaluated."""
    base, below = node.args
    if isinstance(base, Bracket) and base.text in ("[]", "()", "{}"):
        ends = below, above or Empty()
        return binders.evaluation(syntax.Evaluated(*base.args, *ends, span=node.span), setting)
    if not isinstance(base, Bracket) or base.text != "⟨⟩":
        return _refuse(base, setting) if base.text in _MATRIX_SIGNS else setting.unexpected(below)
    mean = sp.Function("E_" + spelled(below, setting))(setting.value(base.args[0]))
    return written.power(mean, setting.value(above)) if above else mean


def _power(node: Node, setting: Setting) -> sp.Expr:
    base, above = node.args
    if isinstance(base, Sub) and isinstance(base.args[0], Bracket):
        return _subscripted(base, setting, above)
    if above == Sign(text="′"):
        setting.fail("a prime is read only on a name", above)
    exponent = setting.value(above)
    if _is_logarithm(base) and not (exponent.is_Integer and exponent > 0):
        return _inside_logarithm(node, setting)
    return calling.raised(setting.value(base), exponent)


def _postfix(node: Node, setting: Setting) -> sp.Expr:
    if _is_logarithm(node.args[0]):
        return _inside_logarithm(node, setting)
    operand = setting.value(node.args[0])
    if node.text in _FACTORIALS:
        return written.build(_FACTORIALS[node.text], [operand])
    return written.multiply(operand, sp.Rational(1, 100))


def _is_logarithm(node: Node) -> bool:
    name = node.args[0] if isinstance(node, Applied) else node
    name = name.args[0] if isinstance(name, Sub) else name
    return isinstance(node, Applied) and name.text in ("ln", "log")


def _inside_logarithm(node: Node, setting: Setting) -> sp.Expr:
    r"""`\ln(x)^{-n}` and `\ln(n)!` are the logarithms of a power and of a factorial."""
    name, bracket = node.args[0].args
    return calling.call(name, [setting.value(node.having(bracket, *node.args[1:]))], setting)


def _applied(node: Node, setting: Setting) -> sp.Expr:
    name, bracket = node.args
    return calling.call(name, calling.arguments(bracket.args[0], setting), setting)


def _operation(node: Node, setting: Setting) -> sp.Expr:
    name, operand = node.args
    return calling.call(name, [setting.value(operand)], setting)


_RULES: dict[type[Node], Callable[[Node, Translation], sp.Expr]] = {
    syntax.Number: _number,
    Sign: _sign,
    Sub: _subscripted,
    Sup: _power,
    syntax.Terms: _terms,
    syntax.Signed: _signed,
    syntax.Juxtaposed: _product,
    syntax.Infix: _product,
    Postfix: _postfix,
    syntax.Fraction: _fraction,
    syntax.Root: _root,
    syntax.Binomial: _binomial,
    Bracket: _bracket,
    Applied: _applied,
    syntax.Operation: _operation,
    syntax.Big: binders.big,
    syntax.Integral: binders.integral,
    syntax.Derivative: binders.derivative,
    syntax.Evaluated: binders.evaluation,
    syntax.Cases: piecewise.cases,
}
