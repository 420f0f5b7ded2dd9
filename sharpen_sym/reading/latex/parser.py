"""The grammar of formulas, by recursive descent: relations, terms, factors and primaries."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import MOST_DIGITS, RELATIONS, Rounded
from sharpen_sym.reading.latex import calculus, calls, conditions, names, series
from sharpen_sym.reading.latex.brackets import DEEPEST, EVALUATED_AT
from sharpen_sym.reading.latex.cursor import MATRIX_ALGEBRA, Cursor, Doubt, Notation
from sharpen_sym.reading.latex.tokens import Kind, Token
from sharpen_sym.reading.latex.vocabulary import BRACKETS, RELATION_SIGNS

T = TypeVar("T")

_NUMBER = re.compile(
    r"""(?:[1-9]\d{0,2}(?:(?:\{,\}|\\,)\d{3}(?!\d))+ | \d*) (?:(?:\.|\{,\})\d+)?
    (?:[eE](?![-+]1\b)[-+]?\d+(?![\^_]))?  # 2e-1 is twice e, less one""",
    re.VERBOSE | re.ASCII,
)
_THOUSANDS = re.compile(r"(?<!^0)(?:\{,\}|\\,)(?=\d{3}(?!\d))")
_ENCLOSING = {r"\lvert": sp.Abs, "⌊": sp.floor, "⌈": sp.ceiling}


class Factor(NamedTuple):
    value: sp.Expr
    token: Token  # its first, or the sign before it
    divides: bool = False


class Parser(Cursor):
    """Decimals come out as `Rounded`, so that the caller can choose which are exact."""

    def __init__(self, text: str, notation: Notation, otherwise: frozenset[Doubt]) -> None:
        super().__init__(text, notation, otherwise)
        self.indices: list[str] = []  # of the sums and products being read
        self.bound: list[str] = []  # those, and the variables of limits
        self.open_integrals = 0
        self.depth = 0

    @cached_property
    def uncalled(self) -> frozenset[str]:
        """The letters that stand somewhere with no bracket after them."""
        triples = zip([self.tokens[-1], *self.tokens], self.tokens, self.tokens[1:], strict=False)
        return frozenset(
            token.text
            for before, token, after in triples
            if token.kind is Kind.LETTER
            and before.text not in ("_", "d", "∂")
            and after.text not in ("(", "[", r"\{", "{", "}", "_", "'", "^")
        )

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > DEEPEST:
            self.fail(f"the formula nests more than {DEEPEST} deep")
        yield
        self.depth -= 1

    def whole(self, rule: Callable[["Parser"], T]) -> T:
        """Apply a rule to all of the text, but for the punctuation that ends a sentence."""
        found = rule(self)
        self.accept(".", ",", ";")
        if self.next.text:
            self.unexpected()
        return found

    def separated(self, rule: Callable[[], T]) -> list[T]:
        found = [rule()]
        while self.accept(","):
            found.append(rule())
        return found

    def statement(self) -> sp.Basic:
        """An expression, a relation, or a chain of relations."""
        sides, signs = [self.expression()], []
        while self.next.text in RELATION_SIGNS:
            signs.append(self.take().text)
            sides.append(self.expression())
        links = [
            written.build(RELATIONS[sign], pair)
            for sign, pair in zip(signs, pairwise(sides), strict=True)
        ]
        return conditions.all_of(links) if links else sides[0]

    def expression(self) -> sp.Expr:
        terms = [self.term()]
        while True:
            if self.at(EVALUATED_AT):
                calculus.evaluate_last_terms(self, terms)
            elif self.next.text in ("+", "-"):
                terms.append(self.term())
            else:
                return written.add(*series.fill_dots(self, terms, sp.Sum))

    def term(self) -> sp.Expr:
        minus = self.at("-")
        self.accept("+", "-")
        if self.accept("…"):
            return series.DOTS
        product = self.product(self.factors())
        return written.negate(product) if minus else product

    def factors(self) -> list[Factor]:
        """The factors up to the end of the term. A sum or integral may leave some outside it."""
        found: list[Factor] = []
        with self.deeper():
            while True:
                token = self.next
                explicit = bool(found) and self.accept("*", "/", "÷")
                self._open_plain_braces()
                if found and not explicit:
                    if not (self.starts_factor() or self.at("…")):
                        return found
                    if self.next.kind is Kind.DIGIT and self.peek(-1).kind is Kind.DIGIT:
                        self._refuse_adjacent_numbers(found[-1])
                if found and self.accept("…"):
                    found.append(Factor(series.DOTS, token))
                elif self.next.text in series.BIG_OPERATORS:
                    value, outside = series.read_series(self)
                    found += [Factor(value, token, token.text in ("/", "÷")), *outside]
                else:
                    found.append(Factor(self.signed_factor(), token, token.text in ("/", "÷")))
                if found[1:] and calculus.is_differential(found[-1].value):
                    return found

    def _refuse_adjacent_numbers(self, last: Factor) -> None:
        if last.value.is_Atom and not last.value.is_Symbol and self.peek(-2).text != "}":
            self.fail("two numbers stand side by side")

    def _open_plain_braces(self) -> None:
        """Braces are not printed, so `2{a + b}` is `2a + b`."""
        while self.at("{"):
            inside = {token.text for token in self.outermost()}
            scripted = self.peek(self.partner() + 1).text in ("^", "!")
            if inside & {r"\choose", r"\over"} or (scripted and "^" in inside):
                return
            if scripted and self.partner() > 2 and self.choose("braces", False, self.next):
                return
            self.drop_braces()

    def product(self, factors: list[Factor]) -> sp.Expr:
        values: list[sp.Expr] = []
        position = 0
        while position < len(factors):
            value, token, divides = factors[position]
            position += 1
            if not divides:
                values.append(value)
                continue
            below = [value]
            for following in factors[position:]:
                if following.divides or not self._divides_too(following, token):
                    break
                below.append(following.value)
            position += len(below) - 1
            if len(values) == 1:
                values = [written.divide(values[0], written.multiply(*below))]
            else:
                values.append(written.divide(sp.S.One, written.multiply(*below)))
        return written.multiply(*series.fill_dots(self, values, sp.Product))

    def _divides_too(self, factor: Factor, slash: Token) -> bool:
        """`1/2\\pi` is 1/(2π), but `1/2 \\, x` and `1/2 \\ln x` are halves."""
        if calculus.is_differential(factor.value) or factor.value is series.DOTS:
            return False
        close = factor.token.kind is Kind.LETTER or factor.token.text in (r"\sqrt", r"\hat")
        usual = close and not factor.token.spaced and not isinstance(factor.value, sp.exp)
        return self.choose("reach of a slash", usual or slash.note == r"\middle", factor.token)

    def starts_factor(self) -> bool:
        token = self.next
        return (
            token.kind is Kind.DIGIT
            or names.starts_name(self)
            or token.text in _PRIMARIES
            or token.text in series.BIG_OPERATORS
        )

    def at_differential(self) -> bool:
        return bool(self.open_integrals) and calculus.at_differential(self)

    def signed_factor(self) -> sp.Expr:
        return written.negate(self.factor()) if self.accept("-") else self.factor()

    def factor(self) -> sp.Expr:
        if self.at_differential():
            return calculus.read_differential(self)
        return self.postfixed(self.primary())

    def postfixed(self, value: sp.Expr) -> sp.Expr:
        for _ in range(3):
            if self.at("^"):
                value = calls.raised(value, names.exponent(self))
            elif self.accept("!"):
                value = written.build(sp.factorial2 if self.accept("!") else sp.factorial, [value])
            elif self.accept("%"):
                value = written.multiply(value, sp.Rational(1, 100))
            elif self.at("'"):
                self.fail("a prime is read only on a name")
        return value

    def primary(self) -> sp.Expr:
        if self.next.kind is Kind.DIGIT or (self.at(".") and self.peek(1).kind is Kind.DIGIT):
            return self._number()
        if names.starts_name(self):
            return calls.read_named(self)
        if self.next.text in series.BIG_OPERATORS:
            return self.product(self.factors())
        if self.next.text not in _PRIMARIES:
            self.unexpected()
        return _PRIMARIES[self.next.text](self)

    def argument(self) -> sp.Expr:
        """What a command or a script takes: a group, or else one token."""
        with self.deeper():
            if self.at("{"):
                return self._group()
            if self.next.kind is Kind.DIGIT:
                return sp.Integer(self.take().text)
            if self.next.kind is Kind.LETTER:
                self.tokens[self.position : self.position + 1] = [
                    self.next._replace(kind=Kind.SIGN, text="{"),
                    self.next,
                    self.next._replace(kind=Kind.SIGN, text="}"),
                ]
                return self._group()
            if self.next.text in BRACKETS:
                self.fail("this needs braces around it")
            return self.primary()

    def _number(self) -> sp.Expr:
        first = self.next
        match = _NUMBER.match(self.text, first.start)
        if not match or not match[0]:  # a digit that was not typed as one, as in x²³
            digits = ""
            while self.next.kind is Kind.DIGIT and self.next.start == first.start:
                digits += self.take().text
            return sp.Integer(digits or self.unexpected())
        spelled = match[0]
        while self.next.text and self.next.start < first.start + len(spelled):
            self.take()
        spelled = _THOUSANDS.sub("", spelled).replace("{,}", ".")
        try:
            number = Rounded(spelled)
        except InputError:
            self.fail(f"a number has at most {MOST_DIGITS} digits", first)
        if not spelled.isdecimal():
            return number
        fraction = [self.peek(k) for k in range(1, 7) if self.peek(k).text not in ("{", "}")][:2]
        mixed = self.at(r"\frac") and all(token.kind is Kind.DIGIT for token in fraction)
        if mixed and self.choose("mixed number", False, first):
            return written.add(number.centre, self.primary())
        return number.centre

    def _group(self) -> sp.Expr:
        opener = self.take()
        value = self.expression()
        if opener.text == "{" and self.accept(r"\choose"):
            value = written.build(sp.binomial, [value, self.expression()])
        elif opener.text == "{" and self.accept(r"\over"):
            value = written.divide(value, self.expression())
        if opener.text == r"\left." and self.accept(r"\rvert"):
            return calculus.evaluate_between(self, value)
        self.expect(BRACKETS[opener.text])
        if opener.text in _ENCLOSING:
            return written.build(_ENCLOSING[opener.text], [value])
        if opener.text in ("[", "(") and calculus.at_ends(self):
            return calculus.evaluate_between(self, value)
        return value

    def _brace(self) -> sp.Expr:
        if self.peek(1).text != r"\begin":
            return self._group()
        self.take()
        cases = conditions.read_cases(self)
        self.expect(r"\right.")
        return cases

    def _environment(self) -> sp.Expr:
        if "cases" not in self.next.note:
            self.fail(MATRIX_ALGEBRA)
        return conditions.read_cases(self)

    def _fraction(self) -> sp.Expr:
        self.take()
        if (derivative := calculus.read_derivative(self)) is not None:
            return derivative
        return written.divide(self.argument(), self.argument())

    def _binomial(self) -> sp.Expr:
        self.take()
        return written.build(sp.binomial, [self.argument(), self.argument()])

    def _root(self) -> sp.Expr:
        self.take()
        degree = self._group() if self.at("[") else sp.Integer(2)
        return written.power(self.argument(), written.divide(sp.S.One, degree))

    def _infinity(self) -> sp.Expr:
        self.take()
        return sp.oo

    def _remarked(self) -> sp.Expr:
        self.take()
        value = self.argument()
        if self.accept("_", "^"):
            self.take_group()
        return value

    def _mean(self) -> sp.Expr:
        value = self._group()
        subscript = "_" + names.spell(self, self.take_group()) if self.accept("_") else ""
        return sp.Function("E" + subscript)(value)


_PRIMARIES: dict[str, Callable[[Parser], sp.Expr]] = {
    **dict.fromkeys(["(", "[", "{", r"\left.", *_ENCLOSING], Parser._group),
    r"\{": Parser._brace,
    "⟨": Parser._mean,
    r"\begin": Parser._environment,
    r"\frac": Parser._fraction,
    r"\binom": Parser._binomial,
    r"\sqrt": Parser._root,
    "∞": Parser._infinity,
    r"\underbrace": Parser._remarked,
    r"\overbrace": Parser._remarked,
    r"\int": calculus.read_integral,
    r"\iint": calculus.read_integral,
    r"\lim": calculus.read_limit,
}
