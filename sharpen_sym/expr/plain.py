"""Read formulas as people type them, such as `2x^2 ≤ ln(σ)`. No text is ever run as code."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple, NoReturn

import sympy as sp

from sharpen_sym.errors import FormulaError, InputError
from sharpen_sym.expr.plain_names import CONSTANTS, GREEK, NUMBERS, builder, function_names
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import RELATIONS, Approx, Rounded, exact_decimal

LONGEST = 20_000
DEEPEST = 60
LARGEST_POWER_DIGITS = 10**6

_SPELLINGS = {
    "**": "^", "==": "=", "<=": "≤", ">=": "≥", "!=": "≠", "~=": "≈", "⩽": "≤", "⩾": "≥",
    "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/", "&": "and", "∞": "oo",
    "propto": "∝", "approx": "≈",
}  # fmt: skip
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<superscript>[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)
      | (?P<name>(?:[A-Za-z][A-Za-z0-9]*|[Α-Ωα-ωµϕϵϑ])[\u0302\u0304]?
                 (?:_[A-Za-z0-9Α-Ωα-ω]+|[₀-₉ᵢⱼ]+)*)
      | (?P<sign>\*\*|[=<>!~]=|\S)""",
    re.VERBOSE,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ACCENTS = {"\u0302": "_hat", "\u0304": "_bar"}
_KEYWORDS = {"and", "or", "∝", "≈"}


class PlainToken(NamedTuple):
    kind: str
    text: str
    offset: int


def _tokens(text: str) -> Iterator[PlainToken]:
    for match in _TOKEN.finditer(text):
        kind, word = str(match.lastgroup), _SPELLINGS.get(match[0], match[0])
        if kind == "name":
            word = unicodedata.normalize("NFKD", re.sub("[₀-₉ᵢⱼ]+", r"_\g<0>", word))
            word = "".join(GREEK.get(c) or _ACCENTS.get(c, c) for c in word)
        kind = "sign" if word in _KEYWORDS else "name" if word == "oo" else kind
        yield PlainToken(kind, word, match.start())
    yield PlainToken("end", "", len(text))


class _Parser:
    def __init__(
        self, text: str, variables: Collection[str], defined: Mapping[str, Definition] = {}
    ) -> None:
        if len(text) > LONGEST:
            raise InputError(f"a formula may have {LONGEST} characters; this has {len(text)}")
        self.text, self.tokens, self.index = text, list(_tokens(text)), 0
        self.depth = self.open_bars = 0
        self.rounding = False
        self.constants = {name: c for name, c in CONSTANTS.items() if name not in variables}
        self.defined = defined

    @property
    def next(self) -> PlainToken:
        return self.tokens[self.index]

    def fail(self, problem: str, token: PlainToken | None = None) -> NoReturn:
        raise FormulaError(problem, self.text, (token or self.next).offset)

    def take(self, *words: str) -> str | None:
        if self.next.kind != "sign" or self.next.text not in words:
            return None
        self.index += 1
        return self.tokens[self.index - 1].text

    def expect(self, word: str) -> None:
        if not self.take(word):
            self.fail(
                f"expected {word!r}" + (f", not {self.next.text!r}" if self.next.text else "")
            )

    def whole(self) -> sp.Basic:
        # In an assumption, x!=0 can mean only one thing; in a claim, n!=n(n-1)! is as likely.
        for token in self.tokens:
            if re.fullmatch(r"[\w)\]]!=", self.text[max(token.offset - 1, 0) : token.offset + 2]):
                self.fail("ambiguous: write n! = m, or n != m", token)
        found = self.condition()
        if self.next.kind != "end":
            self.fail(f"unexpected {self.next.text!r}")
        return found

    def condition(self, joiners: tuple[str, ...] = ("or", "and")) -> sp.Basic:
        if not joiners:
            return self.comparison()
        start, parts = self.next, [self.condition(joiners[1:])]
        while self.take(joiners[0]):
            parts.append(self.condition(joiners[1:]))
        if len(parts) == 1:
            return parts[0]
        if not all(map(written.is_condition, parts)):
            self.fail(f"{joiners[0]!r} joins conditions, such as x > 0", start)
        return {"or": sp.Or, "and": sp.And}[joiners[0]](*parts, evaluate=False)

    def comparison(self) -> sp.Basic:
        start, sides, signs = self.next, [self.sum()], []
        while sign := self.take(*RELATIONS):
            self.rounding = RELATIONS[sign] is Approx
            signs.append(RELATIONS[sign])
            sides.append(self.numeric(self.next, self.sum()))
            if self.rounding and sides[-1].is_Integer:
                sides[-1] = Rounded(str(sides[-1]))
        if not signs:
            return sides[0]
        self.numeric(start, sides[0])
        links = [
            written.build(head, pair) for head, pair in zip(signs, pairwise(sides), strict=True)
        ]
        return links[0] if len(links) == 1 else sp.And(*links, evaluate=False)

    def numeric(self, start: PlainToken, expr: sp.Basic) -> sp.Expr:
        if not isinstance(expr, sp.Expr):
            self.fail("expected a number, not a list or a condition", start)
        return expr

    def sum(self) -> sp.Basic:
        start, terms = self.next, [self.product()]
        while sign := self.take("+", "-"):
            self.numeric(start, terms[0])
            term = self.numeric(self.next, self.product())
            terms.append(term if sign == "+" else written.negate(term))
        return written.add(*terms) if len(terms) > 1 else terms[0]

    def product(self) -> sp.Basic:
        start, factors, divided = self.next, [self.signed()], False
        while (sign := self.take("*", "/")) or self.starts_factor():
            if not sign and divided:
                self.fail("ambiguous: write a/(b*c) or (a/b)*c")
            if not sign and self.next.kind == "number":
                self.fail("expected an operator before this number")
            self.numeric(start, factors[0])
            factor, divided = self.numeric(self.next, self.signed()), sign == "/"
            if divided and len(factors) == 1:
                factors = list(sp.Mul.make_args(written.divide(factors[0], factor)))
            else:
                factors.append(written.power(factor, sp.S.NegativeOne) if divided else factor)
        return written.multiply(*factors) if len(factors) > 1 else factors[0]

    def starts_factor(self) -> bool:
        kind, text, _ = self.next
        return (
            kind in ("name", "number")
            or text in (*_CLOSING, "√")
            or (text == "|" and not self.open_bars)
        )

    def signed(self) -> sp.Basic:
        self.depth += 1
        if self.depth > DEEPEST:
            self.fail(f"a formula may be nested {DEEPEST} deep; this one is deeper")
        sign = self.take("+", "-", "√")
        found = self.numeric(self.next, self.signed()) if sign else self.power()
        self.depth -= 1
        return (
            written.negate(found)
            if sign == "-"
            else written.power(found, sp.S.Half)
            if sign == "√"
            else found
        )

    def power(self) -> sp.Basic:
        start, base = self.next, self.atom()
        if self.take("!"):
            base = written.build(
                sp.factorial2 if self.take("!") else sp.factorial, [self.numeric(start, base)]
            )
        if self.next.kind == "superscript":
            exponent = sp.Integer(
                int(unicodedata.normalize("NFKC", self.next.text[:99]).replace("−", "-"))
            )
            self.index += 1
        elif self.take("^"):
            rounding, self.rounding = self.rounding, False
            exponent, self.rounding = self.numeric(self.next, self.signed()), rounding
        else:
            return base
        found = written.power(self.numeric(start, base), exponent)
        if _digits(found) > LARGEST_POWER_DIGITS:
            self.fail(f"this power has more than {LARGEST_POWER_DIGITS:,} digits", start)
        return written.build(sp.exp, [exponent]) if base is sp.E else found

    def atom(self) -> sp.Basic:
        token = self.next
        if opening := self.take(*_CLOSING):
            items, listed = self.items(_CLOSING[opening])
            return sp.Tuple(*items) if listed else items[0]
        if self.take("|"):
            self.open_bars += 1
            inner = self.numeric(self.next, self.sum())
            self.expect("|")
            self.open_bars -= 1
            return written.build(sp.Abs, [inner])
        if token.kind not in ("name", "number"):
            hint = "; is this LaTeX?" if token.text == "\\" else ""
            self.fail(
                f"unexpected {token.text!r}{hint}" if token.text else "the formula ends early"
            )
        self.index += 1
        if token.kind == "name":
            return self.named(token)
        if self.rounding and not token.text.isdigit():
            return Rounded(token.text)
        return sp.Rational(*exact_decimal(token.text).as_integer_ratio())

    def items(self, closing: str) -> tuple[list[sp.Basic], bool]:
        """What stands up to the closing bracket, and whether it is a list."""
        outer, self.open_bars = self.open_bars, 0
        items, listed = [], self.next.text == closing
        while self.next.text != closing:
            items.append(self.condition())
            if not self.take(","):
                break
            listed = True
        self.expect(closing)
        self.open_bars = outer
        return items, listed

    def named(self, token: PlainToken) -> sp.Basic:
        name = token.text
        touching = not self.text[: self.next.offset][-1:].isspace()
        is_greek = name in GREEK.values()
        if name in self.defined:
            return self.use_of(self.defined[name], token)
        if name == "E" and name in self.constants and touching and self.next.text in ("(", "["):
            self.fail("a mean cannot stand here; for Euler's number, write e*(...)", token)
        build = builder(name)
        if build and (touching or not is_greek) and self.take("("):
            args, _ = self.items(")")
            try:
                return build(*args)
            except (TypeError, ValueError, NotImplementedError) as failure:
                reason = "wrong number of arguments" if "positional" in str(failure) else failure
                self.fail(f"cannot call {name}: {reason}", token)
        if touching and self.next.text == "(" and name not in self.constants:
            self.refuse_unknown_call(token)
        if build and not is_greek and len(name) > 1 and self.starts_factor():
            self.fail(f"write {name}(...), with brackets", token)
        if touching and name not in self.constants and self.take("["):
            indices = [self.numeric(token, index) for index in self.items("]")[0]]
            return (
                sp.IndexedBase(name)[tuple(indices)] if indices else self.fail("expected an index")
            )
        return self.constants.get(name, sp.Symbol(name))

    def use_of(self, definition: Definition, token: PlainToken) -> sp.Expr:
        if not (definition.shown and self.take("(")):
            return definition()
        args, _ = self.items(")")
        if len(args) > definition.shown:
            self.fail(f"cannot call {token.text}: too many arguments", token)
        return definition(*(self.numeric(token, arg) for arg in args))

    def refuse_unknown_call(self, token: PlainToken) -> None:
        """`n(n + 1)` is a product, but `f(x)` and `sqr(x + 1)` were meant as calls."""
        stem = token.text.split("_")[0]
        is_letter = (
            len(stem.rstrip("0123456789")) == 1 and stem not in "fgFG"
        ) or stem in GREEK.values()
        if is_letter and self.tokens[min(self.index + 2, len(self.tokens) - 1)].text != ")":
            return
        close = difflib.get_close_matches(token.text, function_names(), n=1, cutoff=0.7)
        advice = f"did you mean {close[0]}?" if close else f"write {token.text}*(...) for a product"
        self.fail(f"unknown function {token.text} ({advice})", token)


def _digits(expr: sp.Expr) -> float:
    """About how many digits a tower of numbers has; 0 for anything else."""
    if expr.is_Rational:
        return math.log10(max(abs(expr.p), expr.q))
    if expr.is_Pow:
        return _digits(expr.base) * 10 ** min(_digits(expr.exp), 20)
    return sum(map(_digits, expr.args)) if expr.is_Mul else 0


def read_formula(
    text: str, variables: Collection[str] = (), defined: Mapping[str, Definition] = {}
) -> sp.Basic:
    """An expression, a relation, or the `And` of the links of a chain such as `a < b < c`.

    A name such as `pi` is a constant unless it is among the `variables`.
    """
    return _Parser(text, variables, defined).whole()


_KIND = re.compile(
    r"(.+?)\s+(?:is |are |an? |in )*(integers?|real|positive|negative|nonnegative|nonzero)"
)
_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonzero": sp.Ne}
_INTERVAL = re.compile(r"(.+?)\s*(?:\sin\s|∈)\s*([(\[])(.+),(.+)([)\]])")


def read_domain(
    assumptions: Iterable[str | sp.Basic] | str | sp.Basic, variables: Collection[str] = ()
) -> Domain:
    """Read conditions such as "0 <= x <= n", "n integer", "a, b > 0" or "p in (0, 1]".

    One that is about no other variable, such as "0 < pi < 1", makes `pi` or `e` a variable.
    """
    given = [assumptions] if isinstance(assumptions, str | sp.Basic) else list(assumptions)
    subjects = (_read_conditions([each], NUMBERS).names for each in given)
    declared = (names for names in subjects if names <= NUMBERS)
    return _read_conditions(given, frozenset(variables).union(*declared))


def _read_conditions(given: Iterable[str | sp.Basic], variables: Collection[str]) -> Domain:
    domain = Domain()
    for each in given:
        if isinstance(each, str):
            domain &= _read_assumption(each.strip(), variables)
        elif isinstance(each, sp.Contains) and each.args[1] is sp.S.Integers:
            domain &= Domain(integers=written.names(each.args[0]))
        elif written.is_condition(each):
            domain = domain.given(sp.sympify(each, strict=True))
        else:
            raise InputError(f"the assumption {each} is not a condition, such as x > 0")
    return domain


def _read_assumption(text: str, variables: Collection[str]) -> Domain:
    if match := _INTERVAL.fullmatch(text[: LONGEST // 50]):
        subject, opening, low, high, closing = match.groups()
        below, above = "<=" if opening == "[" else "<", "<=" if closing == "]" else "<"
        chains = (f"{low} {below} {name} {above} {high}" for name in subject.split(","))
        return _read_conditions(chains, variables)
    if match := _KIND.fullmatch(text[: LONGEST // 50]):
        subject, kind = match.groups()
        if inner := _KIND.fullmatch(subject):  # as in "n, m positive integer"
            return _read_conditions([subject, f"{inner[1]} {kind}"], variables)
        symbols = list(read_formula(f"({subject},)", variables))
        if kind in _SIGNS:
            return Domain(tuple(_SIGNS[kind](symbol, 0, evaluate=False) for symbol in symbols))
        if not all(symbol.is_Symbol for symbol in symbols):
            raise InputError(f"in the assumption {text!r}, {subject} is not a symbol")
        names = frozenset(symbol.name for symbol in symbols)
        return Domain(reals=names) if kind == "real" else Domain(integers=names)
    parser = _Parser(text, variables)
    parts = [parser.condition()]
    while parser.take(","):
        parts.append(parser.condition())
    if parser.next.kind != "end":
        parser.fail(f"unexpected {parser.next.text!r}")
    conditions: list[sp.Basic] = []
    for part in reversed(parts):
        if part.is_Symbol and conditions and conditions[0].is_Relational:  # as in "a, b > 0"
            part = written.build(conditions[0].func, [part, conditions[0].rhs])
        if not written.is_condition(part):
            raise InputError(f'the assumption {text!r} is not a condition, such as "x > 0"')
        conditions.insert(0, part)
    return Domain().given(*conditions)
