r"""Sums and products, with `\sum` and `\prod` or with dots, and how far they reach."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.reading.latex.data import INDEX_LETTERS, as_element
from sharpen_sym.reading.latex.names import read_name, spell
from sharpen_sym.reading.latex.tokens import Kind

if TYPE_CHECKING:
    from sharpen_sym.reading.latex.parser import Factor, Parser

BIG_OPERATORS = {r"\sum": sp.Sum, r"\prod": sp.Product}
DOTS = sp.Symbol("…")
UNSAID = "#"  # starts the name of a number of terms that the formula leaves unsaid


def read_series(p: Parser) -> tuple[sp.Expr, list[Factor]]:
    """A sum or product, and the factors after it that it does not cover."""
    operator = p.take()
    index, low, high = _range(p)
    p.indices.append(index.name)
    p.bound.append(index.name)
    minus = p.accept("-")
    factors = p.factors()
    count = _reach(p, factors, index.name, is_sum=operator.text == r"\sum")
    body = p.product(factors[:count])
    body = written.negate(body) if minus else body
    if count == len(factors) and operator.text == r"\sum":
        body = with_later_terms(p, body, index.name)
    p.indices.pop()
    p.bound.pop()
    return written.build(BIG_OPERATORS[operator.text], [body, (index, low, high)]), factors[count:]


def _range(p: Parser) -> tuple[sp.Symbol, sp.Expr, sp.Expr]:
    index = low = high = None
    start, over = p.next, ""
    while p.next.text in ("_", "^"):
        if p.take().text == "^":
            high = p.argument()
        elif not p.accept("{"):
            index = sp.Symbol(spell(p, p.take_group()))
        else:
            index = read_name(p, powers=False).symbol([])
            if p.accept("=", "≥"):
                high = sp.oo if p.peek(-1).text == "≥" else high
                low = p.expression()
            elif p.accept("∈"):
                over = read_name(p).text
            p.expect("}")
    if index is not None and index.is_Symbol and low is not None and high is not None:
        return index, low, high
    if not p.notation.loose or (index is not None and not index.is_Symbol):
        p.fail("a sum or product needs its index and both of its bounds", start)
    index = _implied_index(p) if index is None else index
    high = sp.Symbol(UNSAID + (over or index.name)) if high is None else high
    return index, sp.S.One if low is None else low, high


def _implied_index(p: Parser) -> sp.Symbol:
    for ahead in range(40):
        below = p.peek(ahead + 1 + (p.peek(ahead + 1).text == "{"))
        if p.peek(ahead).text == "_" and below.text in INDEX_LETTERS - set(p.indices):
            return sp.Symbol(below.text)
    return p.fail("the sum names no index")


def _reach(p: Parser, factors: list[Factor], index: str, *, is_sum: bool) -> int:
    """How many factors are covered: to the last with the index, and those joined on to it."""
    uses = [k for k, factor in enumerate(factors) if index in written.names(factor.value)]
    for k in range(uses[-1] + 1 if uses else 1, len(factors)):
        value, token, _ = factors[k]
        if isinstance(value, sp.Sum | sp.Product) or value.is_Dummy:
            return k
        apart = bool(uses) and token.text == "*"
        if apart if is_sum else p.choose("reach of a product", apart, token):
            return k
    return len(factors)


def with_later_terms(p: Parser, body: sp.Expr, variable: str) -> sp.Expr:
    r"""In `\sum_i x_i + y_i`, the second term is meaningless outside the sum."""
    terms = [body]
    while p.next.text in ("+", "-") and _next_term_mentions(p, variable):
        start, sign = p.position, p.next
        term = p.term()
        if variable not in written.names(term) or not p.choose("reach of a sum", True, sign):
            p.position = start
            break
        terms.append(term)
    return written.add(*terms)


def _next_term_mentions(p: Parser, variable: str) -> bool:
    """A look ahead that spares reading a term twice: is the letter there before any new binder?"""
    ahead = 1
    while p.peek(ahead).text not in ("", "+", "-", "=", ")", "]", "}", r"\lim", *BIG_OPERATORS):
        inside = [p.peek(k) for k in range(ahead, p.partner(ahead) + 1)]
        for token in inside:
            if token.text in (r"\lim", *BIG_OPERATORS):
                return False
            if token.kind is Kind.LETTER and token.text == variable:
                return True
        ahead += len(inside)
    return False


def fill_dots(p: Parser, items: list[sp.Expr], head: type[sp.Basic]) -> list[sp.Expr]:
    r"""Read `x_1 + x_2 + \dots + x_n` as a sum, if one formula gives the terms that are shown."""
    if DOTS not in items:
        return items
    if items.count(DOTS) > 10:
        p.fail("there are too many dots", p.peek(-1))
    gap = items.index(DOTS)
    index = sp.Symbol(
        next(c for c in "kjlirsuvw" if c not in {t.text for t in p.tokens} or c == "w")
    )
    for shown in (3, 2, 1):
        if shown > gap or gap + 1 == len(items) or items[gap + 1] is DOTS:
            continue
        first, last = items[gap - shown], items[gap + 1]
        ends: set[tuple[sp.Expr, sp.Expr]] = set()
        body = _general_term(first, last, index, ends)
        if len(ends) != 1:
            continue
        ((low, high),) = ends
        if not low.is_Integer or (high.is_Integer and high < low + shown):
            continue
        steps = [_general_term(items[gap - shown + k], last, index, ends) for k in range(shown)]
        follows = ends == {(low + k, high) for k in range(shown)} and set(steps) == {body}
        # One term alone does not show the step of 1 + 3 + ... + n.
        if follows and (shown > 1 or body.has(sp.Indexed) or gap == 1):
            filled = written.build(head, [body, (index, low, high)])
            return fill_dots(p, [*items[: gap - shown], filled, *items[gap + 2 :]], head)
    return p.fail("cannot tell what the dots stand for", p.peek(-1))


def _general_term(
    first: sp.Basic, last: sp.Basic, index: sp.Symbol, ends: set[tuple[sp.Expr, sp.Expr]]
) -> sp.Basic:
    """What two terms share, with the index where they differ. The differences go into `ends`."""
    if first == last:
        return first
    if first.is_Symbol and last.is_Symbol:
        (stem, _, low), (other, _, high) = first.name.rpartition("_"), last.name.rpartition("_")
        if stem and stem == other and low.isdecimal():
            ends.add((sp.Integer(low), sp.Integer(high) if high.isdecimal() else sp.Symbol(high)))
            return as_element(sp.Symbol(f"{stem}_{index}"), [index.name])
    if first.args and first.func == last.func and len(first.args) == len(last.args):
        pairs = zip(first.args, last.args, strict=True)
        return written.build(first.func, [_general_term(a, b, index, ends) for a, b in pairs])
    ends.add((first, last))
    return index
