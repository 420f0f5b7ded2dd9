r"""Names with their accents and scripts: `\hat{\beta}_0` is `beta_hat_0`."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

import sympy as sp

from sharpen_sym.reading.latex.cursor import MATRIX_ALGEBRA
from sharpen_sym.reading.latex.data import as_element
from sharpen_sym.reading.latex.tokens import Kind, Token
from sharpen_sym.reading.latex.vocabulary import ACCENTS

if TYPE_CHECKING:
    from sharpen_sym.reading.latex.parser import Parser

_MARKS = {"*": "star", r"\star": "star", "'": "prime", "+": "plus", "-": "minus"}
_IN_SUBSCRIPTS = {**_MARKS, r"\bullet": "dot", ".": "dot", "*": "dot", "∞": "infty", "∣": "given"}
_PLAIN_BLACKBOARD = {"E": "E", "P": "Pr", "V": "Var"}


@dataclass
class Name:
    token: Token
    stem: str
    marks: list[str] = field(default_factory=list)  # accents, and labels written above
    subscript: str = ""
    indices: list[sp.Expr] = field(default_factory=list)  # a subscript with arithmetic in it
    exponent: sp.Expr | None = None
    primes: int = 0
    order: sp.Expr | None = None  # the n of `f^{(n)}`

    @property
    def text(self) -> str:
        """Without primes and order, which on a function mean derivatives."""
        return "_".join(filter(None, [self.stem, *self.marks, self.subscript]))

    def symbol(self, bound: list[str]) -> sp.Expr:
        labels = ["prime"] * self.primes + ([] if self.order is None else ["up", str(self.order)])
        name = "_".join(filter(None, [self.stem, *self.marks, *labels, self.subscript]))
        if self.indices:
            return sp.IndexedBase(name)[tuple(self.indices)]
        return as_element(sp.Symbol(name), bound) if bound and "_" in name else sp.Symbol(name)


def starts_name(p: Parser) -> bool:
    return p.next.kind in (Kind.LETTER, Kind.WORD) or p.next.text in ACCENTS


def read_name(p: Parser, *, powers: bool = True) -> Name:
    name = _stem(p)
    while True:
        if p.accept("'"):
            name.primes += 1
        elif p.at("_") and not (name.subscript or name.indices):
            p.take()
            _subscript(p, name)
        elif p.at("^") and _label_above(p, name):
            continue
        elif p.at("^") and powers and name.exponent is None:
            name.exponent = exponent(p)
        else:
            return name


def exponent(p: Parser) -> sp.Expr:
    p.expect("^")
    mark = p.peek(1) if p.at("{") and p.peek(2).text == "}" else p.next
    if mark.text == r"\top" or (mark.text in ("T", "t") and mark.note == "upright"):
        p.fail(MATRIX_ALGEBRA, mark)
    value = p.argument()
    return p.fail("a double superscript is not read") if p.at("^") else value


def _stem(p: Parser) -> Name:
    if not starts_name(p):
        p.unexpected()
    token = p.take()
    if token.text not in ACCENTS:
        return Name(token, token.text)
    if token.text == r"\bold" and not p.notation.loose:
        p.fail(MATRIX_ALGEBRA, token)
    with p.deeper():
        braces = 0
        while p.accept("{"):
            braces += 1
        name = read_name(p, powers=False) if braces else _stem(p)
    while braces and p.next.kind is Kind.LETTER:
        name.stem += p.take().text
    for _ in range(braces):
        if not p.accept("}"):
            p.fail("an accent is read only over a name", token)
    if token.text == r"\bb" and name.text in _PLAIN_BLACKBOARD:
        return Name(token._replace(note="upright"), _PLAIN_BLACKBOARD[name.text])
    name.marks.append(token.text[1:])
    return name


def _subscript(p: Parser, name: Name) -> None:
    if name.stem == "log":
        name.indices = [p.argument()]
        return
    inside = [token.text for token in p.outermost()] if p.at("{") else []
    if {"+", "-", "/"} & set(inside[1:-1]) or (name.stem == "delta" and _has_two_indices(inside)):
        p.take()
        name.indices = p.separated(p.expression)
        p.expect("}")
    elif p.next.text in ACCENTS:
        name.subscript = _stem(p).text
    else:
        name.subscript = spell(p, p.take_group())


def _has_two_indices(inside: list[str]) -> bool:
    return inside.count(",") == 1 and not all(text.isdigit() for text in inside if text != ",")


def spell(p: Parser, tokens: list[Token]) -> str:
    """A subscript as part of a name: single characters run together, and words stand apart."""
    parts: list[str] = []
    for token in tokens:
        if token.kind is Kind.PROSE:
            parts.append("".join(filter(str.isalnum, token.text)))
        elif token.kind is not Kind.SIGN:
            parts.append(token.text)
        elif token.text in _IN_SUBSCRIPTS or token.text in ACCENTS:
            parts.append(_IN_SUBSCRIPTS.get(token.text, token.text[1:]))
        elif token.text == "(":
            parts.append("order")
        elif token.text not in ("{", "}", ",", ")", "_") and not p.notation.loose:
            p.fail("cannot read this subscript", token)
        elif token.text not in ("{", "}", ",", ")", "_"):
            parts.append(token.text.lstrip("\\"))
    if not any(parts):
        p.fail("the subscript is empty")
    runs = groupby(filter(None, parts), key=lambda part: len(part) == 1)
    return "_".join(("" if short else "_").join(run) for short, run in runs)


def _label_above(p: Parser, name: Name) -> bool:
    """Take a superscript that is no power, as in `x^*`, `x^{(i)}` or `x^\\text{new}`."""
    start = p.position
    p.take()
    above = p.take_group()
    texts = [token.text for token in above]
    if texts and set(texts) == {"'"}:
        name.primes += len(texts)
    elif texts and all(text in _MARKS for text in texts):
        name.marks += [_MARKS[text] for text in texts]
    elif len(above) == 1 and (above[0].kind is Kind.PROSE or above[0].kind is Kind.WORD):
        name.marks.append(spell(p, above))
    elif texts[::2] == ["(", ")"] and len(texts) == 3 and name.text != "e":
        inner = texts[1]
        name.order = sp.Integer(inner) if inner.isdecimal() else sp.Symbol(inner)
    elif texts[:1] == ["("] and texts[-1] == ")" and name.text == "psi":
        p.position = start + 1
        name.order = p.argument()
    else:
        p.position = start
        return False
    return True
