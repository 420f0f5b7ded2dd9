"""What a name is: a symbol, a constant, a known function or an arbitrary one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.functions import BY_NAME
from sharpen_sym.reading.latex.cursor import MATRIX_ALGEBRA
from sharpen_sym.reading.latex.names import Name, read_name, starts_name
from sharpen_sym.reading.latex.tokens import Kind
from sharpen_sym.reading.latex.vocabulary import BRACKETS, OPERATOR_NAMES, RELATION_SIGNS

if TYPE_CHECKING:
    from sharpen_sym.reading.latex.parser import Parser

# `p(x | a, b)` and `p(x; a, b)` are read as `p(x, given(a, b))`.
given = sp.Function("given")

_TWO = sp.Integer(2)
_CONSTANTS = {"e": sp.E, "pi": sp.pi}
_USUAL_FUNCTIONS = frozenset(["f", "g", "h", "F", "G", "Gamma", "Phi", "psi", "varphi"])
_TAKES_ANY_BRACKET = frozenset(["E", "Pr", "P", "V", "Gamma", "Phi"])
_MATRIX_FUNCTIONS = frozenset(["tr", "Tr", "trace", "det", "diag", "vec", "rank", "rk"])
_SEPARATORS = {",", ";", "∣", "‖", "∈", *RELATION_SIGNS}
_INVERSES = {"erf": "erfinv", "erfc": "erfcinv"} | {
    name: "a" + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}


def _node(head: type[sp.Basic]) -> Callable[..., sp.Expr]:
    return lambda *args: written.build(head, args)


def _root(x: sp.Expr) -> sp.Expr:
    return written.power(x, sp.S.Half)


def _normal_cdf(x: sp.Expr) -> sp.Expr:
    return written.divide(_node(sp.erfc)(written.divide(written.negate(x), _root(_TWO))), _TWO)


def _normal_density(x: sp.Expr) -> sp.Expr:
    height = _node(sp.exp)(written.negate(written.divide(written.power(x, _TWO), _TWO)))
    return written.divide(height, _root(written.multiply(_TWO, sp.pi)))


def _normal_quantile(p: sp.Expr) -> sp.Expr:
    inverse = _node(sp.erfcinv)(written.multiply(_TWO, p))
    return written.negate(written.multiply(_root(_TWO), inverse))


# What a letter means by custom, with so many arguments.
_CUSTOMARY: dict[tuple[str, int], Callable[..., sp.Expr]] = {
    ("Gamma", 1): _node(sp.gamma),
    ("Gamma", 2): _node(sp.uppergamma),
    ("gamma", 2): _node(sp.lowergamma),
    ("B", 2): _node(sp.beta),
    ("psi", 1): _node(sp.digamma),
    ("psi_1", 1): _node(sp.trigamma),
    ("zeta", 1): _node(sp.zeta),
    ("Phi", 1): _normal_cdf,
    ("Phi^-1", 1): _normal_quantile,
    ("phi", 1): _normal_density,
    ("varphi", 1): _normal_density,
    ("sqrt", 1): _root,
    ("logit", 1): lambda p: _node(sp.log)(written.divide(p, written.subtract(sp.S.One, p))),
}


def read_named(p: Parser) -> sp.Expr:
    name = read_name(p)
    if name.token.kind is Kind.WORD and name.stem in _MATRIX_FUNCTIONS:
        p.fail(MATRIX_ALGEBRA, name.token)
    if name.token.kind is Kind.WORD and name.stem in OPERATOR_NAMES:
        return _operator(p, name)
    if name.text == "d" and name.token.note == "upright" and name.exponent is None:
        p.fail("a differential is read only as the dx of an integral or a derivative", name.token)
    before_name = p.notation.loose and starts_name(p) and not p.next.spaced
    if name.text == "Delta" and before_name and p.choose("difference", True, name.token):
        name = read_name(p)
        name.stem = "Delta" + name.stem
    if p.at("{", "(") and p.partner() == p.partner(1) + 1:
        p.drop_braces()
    if _is_called(p, name):
        return _apply(p, name, arguments(p))
    if name.token.kind is Kind.WORD and name.stem in BY_NAME and len(name.stem) > 2:
        p.fail(f"{name.stem} needs its argument in brackets", name.token)
    value = _value(p, name)
    return value if name.exponent is None else raised(value, name.exponent)


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return written.build(sp.exp, [exponent]) if base is sp.E else written.power(base, exponent)


def _value(p: Parser, name: Name) -> sp.Expr:
    if name.stem == "delta" and len(name.indices) == 2:
        return written.build(sp.KroneckerDelta, name.indices)
    symbol = name.symbol(p.indices)
    if symbol.is_Symbol and symbol.name in _CONSTANTS and symbol.name not in p.bound:
        usual = name.token.note == "upright" or symbol.name not in p.notation.variables
        if p.choose(symbol.name, usual, name.token):
            return _CONSTANTS[symbol.name]
    return symbol


def _is_called(p: Parser, name: Name) -> bool:
    """Tell `f(x)` from `p(1 - p)`."""
    if p.next.text not in ("(", "[", r"\{"):
        return False
    inside = list(p.outermost())
    is_word = name.token.kind is Kind.WORD
    upright = is_word or (name.token.note == "upright" and name.text != "e")
    if any(token.text in _SEPARATORS for token in inside) or (is_word and name.stem in BY_NAME):
        return True
    elsewhere = name.text in p.notation.variables and name.stem not in _USUAL_FUNCTIONS
    alone = elsewhere or name.text in p.uncalled or name.text in p.bound
    if name.stem in _TAKES_ANY_BRACKET and (upright or not alone) and not p.next.spaced:
        return True
    if p.next.spaced or not (upright or p.at("(")):
        return False
    # Nobody brackets a lone symbol in order to multiply by it.
    operands = [
        t for before, t in zip([p.next, *inside], inside, strict=False) if before.text not in "_^"
    ]
    lone = sum(t.kind is not Kind.SIGN or t.text in ("+", "-", r"\frac") for t in operands) <= 1
    lone = lone and not any(token.text in ("^", r"\frac") for token in inside)
    if upright or name.text in p.notation.functions or name.stem in _USUAL_FUNCTIONS:
        # Only a name that is used both ways leaves a doubt.
        return not alone or p.choose("call", lone or name.primes > 0, p.next)
    if (name.text, 1) in _CUSTOMARY and not alone and name.exponent is None:
        return True
    plain = name.exponent in (None, -1) and name.text not in p.uncalled
    return lone and plain and (not alone or p.choose("call", True, p.next))


def arguments(p: Parser) -> list[sp.Basic]:
    closer = BRACKETS[p.take().text]
    with p.deeper():
        found = p.separated(p.statement)
        conditions = []
        while p.accept("∣", ";", "‖"):
            p.accept("∣")
            conditions += p.separated(p.statement)
    p.expect(closer)
    return [*found, given(*conditions)] if conditions else found


def _apply(p: Parser, name: Name, args: list[sp.Basic]) -> sp.Expr:
    label, exponent = name.text, name.exponent
    if name.indices and label != "log":
        label += "_" + "_".join(str(index).replace(" ", "") for index in name.indices)
    if exponent == -1:
        label, exponent = _INVERSES.get(label, label + "^-1"), None
    function = _known(p, name, label, args) or sp.Function(label)
    if any(index in name.subscript for index in p.indices) and isinstance(function, type):
        # Each term of a sum over `f_i(x)` has a function of its own.
        element = name.symbol(p.indices)
        if element.is_Indexed:
            function, args = sp.Function(element.base.name + "_"), [*element.indices, *args]
    order = name.order if name.order is not None else sp.Integer(name.primes)
    if order == 0 and name.order is None:
        value = function(*args)
    elif len(args) != 1 or not isinstance(args[0], sp.Expr):
        p.fail("a prime is read only on a function of one variable", name.token)
    elif label == "psi":
        value = written.build(sp.polygamma, [order, args[0]])
    else:
        # In a document, f may turn out to have this very symbol as a parameter.
        direct = args[0].is_Symbol and not p.notation.loose
        variable = args[0] if direct else sp.Symbol("ξ")
        value = sp.Derivative(function(variable), (variable, order), evaluate=False)
        value = value if direct else sp.Subs(value, variable, args[0])
    return value if exponent is None else written.power(value, exponent)


def _known(
    p: Parser, name: Name, label: str, args: list[sp.Basic]
) -> Callable[..., sp.Expr] | None:
    if not all(isinstance(arg, sp.Expr) and arg.func != given for arg in args):
        return None
    if label in ("log", "ln", "lg"):
        base = name.indices or ([sp.Integer(10)] if label == "lg" else [])
        if len(args) == 1 or (len(args) == 2 and not base):
            return lambda *x: written.build(sp.log, [*x, *base])
    if name.token.kind is Kind.WORD and label in BY_NAME:
        head = BY_NAME[label].head
        if head in (sp.Max, sp.Min) and len(args) == 1:
            return None  # the largest element of some data
        try:
            written.build(head, args)
        except (TypeError, ValueError):
            if not p.notation.loose:
                p.fail(f"{label} does not take these arguments", name.token)
            return None
        return _node(head)
    return None if name.text in p.notation.functions else _CUSTOMARY.get((label, len(args)))


def _operator(p: Parser, name: Name) -> sp.Expr:
    r"""A function such as `\ln`, whose argument may have no brackets."""
    if name.subscript:
        p.fail(f"{name.stem} takes no subscript", name.token)
    if p.at("{", "(") and p.partner() == p.partner(1) + 1:
        p.drop_braces()
    if p.next.text in ("(", "[", r"\{"):
        args = arguments(p)
        if len(args) == 1 and p.next.text in ("^", "!") and isinstance(args[0], sp.Expr):
            start, after = p.position, p.next
            whole = p.postfixed(args[0])
            squared = whole.is_Pow and whole.exp.is_Integer and whole.exp > 0
            inside = name.stem in ("ln", "log") and not squared
            if p.choose("power of a function", inside, after):
                args = [whole]
            else:
                p.position = start
        return _apply(p, name, args)
    with p.deeper():
        braced = p.at("{")
        factors = [p.postfixed(p.argument()) if braced else p.signed_factor()]
        while not braced and p.starts_factor():
            plain = p.next.kind is Kind.LETTER and not p.next.spaced and p.next.text != "e"
            if p.at_differential() or (p.next.kind is Kind.WORD and p.next.text in OPERATOR_NAMES):
                break
            usual = plain and _is_simple(factors[-1]) and not _call_follows(p)
            if not p.choose("reach of a function", usual, p.next):
                break
            factors.append(p.factor())
        argument = written.multiply(*factors)
        if p.at("/") and not braced and p.choose("reach of a function", False, p.next):
            p.take()
            argument = written.divide(argument, p.factor())
    return _apply(p, name, [argument])


def _is_simple(factor: sp.Expr) -> bool:
    return bool(factor.is_Integer or factor.is_Symbol or factor is sp.pi)


def _call_follows(p: Parser) -> bool:
    return starts_name(p) and p.peek(1).text in ("(", "[")
