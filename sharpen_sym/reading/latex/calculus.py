"""Integrals, limits, derivatives, and the evaluation `[F]_a^b` between two ends."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.reading.latex.names import exponent, read_name
from sharpen_sym.reading.latex.series import with_later_terms
from sharpen_sym.reading.latex.tokens import Kind, Token
from sharpen_sym.reading.latex.vocabulary import ACCENTS

if TYPE_CHECKING:
    from sharpen_sym.reading.latex.parser import Parser

_USUAL_VARIABLES = ("x", "t", "u", "z", "y", "s", "w", "v", "r", "theta")
_REGIONS = {"R_bb": (-sp.oo, sp.oo), "R_bb_plus": (sp.S.Zero, sp.oo)}


def _is_d(token: Token, after: Token) -> bool:
    named = after.kind is Kind.LETTER or after.text in ACCENTS
    return token.text == "d" and token.kind is Kind.LETTER and named and after.text != "d"


def integration_variables(tokens: list[Token]) -> tuple[str, ...]:
    return tuple(after.text for token, after in pairwise(tokens) if _is_d(token, after))


def at_differential(p: Parser) -> bool:
    return _is_d(p.next, p.peek(1 + (p.peek(1).text == "{")))


def is_differential(expr: sp.Basic) -> bool:
    """While an integrand is being read, its `dx` is a factor: a Dummy named x."""
    return bool(expr.is_Dummy)


def read_differential(p: Parser) -> sp.Expr:
    p.take()
    if p.at("{"):
        p.drop_braces()
    variable = read_name(p, powers=False).symbol([])
    measure = p.at("(") and not p.next.spaced and p.partner() == 2
    if not variable.is_Symbol or p.at("^") or measure:
        p.fail("an integral is read only with respect to a plain variable")
    return sp.Dummy(variable.name)


def read_integral(p: Parser) -> sp.Expr:
    sign = p.take()
    ends = _integral_ends(p)
    if sign.text == r"\iint":
        if ends:
            p.fail("a double integral needs limits on each of its signs", sign)
        p.tokens.insert(p.position, sign._replace(text=r"\int"))
    p.open_integrals += 1
    terms = [p.term()]
    while not terms[-1].has(sp.Dummy) and p.next.text in ("+", "-"):
        terms.append(p.term())
    p.open_integrals -= 1
    found: list[sp.Symbol] = []
    terms[-1] = _without_differential(terms[-1], found)
    if not found or (terms[-1].atoms(sp.Dummy) and not p.open_integrals):
        p.fail("the integral needs one differential, such as dx", sign)
    return written.build(sp.Integral, [written.add(*terms), (found[0], *ends)])


def _integral_ends(p: Parser) -> tuple[sp.Expr, ...]:
    ends = _ends(p)[1]
    if set(ends) == {"_", "^"}:
        return ends["_"], ends["^"]
    if not ends:
        return ()
    region = ends.get("_", sp.S.Zero)
    if region.is_Symbol and (region.name in _REGIONS or p.notation.loose):
        return _REGIONS.get(region.name, ())
    return p.fail("an integral needs both of its limits", p.peek(-1))


def _without_differential(expr: sp.Expr, found: list[sp.Symbol]) -> sp.Expr:
    if is_differential(expr) and not found:
        found.append(sp.Symbol(expr.name))
        return sp.S.One
    if not (expr.is_Mul and expr.has(sp.Dummy)):
        return expr
    factors = [_without_differential(factor, found) for factor in expr.args]
    return written.multiply(*(factor for factor in factors if factor is not sp.S.One))


def _ends(p: Parser) -> tuple[str | None, dict[str, sp.Expr]]:
    """The scripts of `_{x = a}^{b}`: the variable, if it is named, and the ends by their sign."""
    variable, ends = None, {}
    while p.next.text in ("_", "^") and p.next.text not in ends:
        script = p.take().text
        if p.at("{") and any(token.text in ("=", "→") for token in p.outermost()):
            p.take()
            variable = read_name(p, powers=False).text
            p.accept("=", "→")
            ends[script] = p.expression()
            p.expect("}")
        else:
            ends[script] = p.argument()
    return variable, ends


def at_ends(p: Parser) -> bool:
    """Whether a subscript follows, at once or after a superscript."""
    return p.at("_") or (p.at("^") and p.peek(p.partner(1) + 1).text == "_")


def evaluate_between(p: Parser, body: sp.Expr) -> sp.Expr:
    return _evaluated(body, *_evaluation(p, body))


def evaluate_last_terms(p: Parser, terms: list[sp.Expr]) -> None:
    """A bar covers the term before it, and the earlier ones that hold its variable."""
    bar = p.take()
    variable, ends = _evaluation(p, terms[-1])
    first = len(terms) - 1
    while first and variable.name in written.names(terms[first - 1]):
        if not p.choose("reach of a bar", True, bar):
            break
        first -= 1
    terms[first:] = [_evaluated(written.add(*terms[first:]), variable, ends)]


def _evaluation(p: Parser, body: sp.Expr) -> tuple[sp.Symbol, dict[str, sp.Expr]]:
    start = p.next
    variable, ends = _ends(p)
    if "_" not in ends or ("^" not in ends and variable is None):
        p.fail("an evaluation needs two ends, or a variable and its value", start)
    if variable is None:
        present = written.names(body)
        free = present.difference(*map(written.names, ends.values()))
        nearby = (*integration_variables(p.tokens), *p.notation.integrated)
        likely = [name for name in nearby if name in present]
        likely += [name for name in _USUAL_VARIABLES if name in free]
        if not likely and len(free) != 1:
            p.fail("name the variable, as in [F]_{x=a}^{b}", start)
        variable, *others = dict.fromkeys(likely or free)
        if others and p.choose("variable", False, start):
            variable = others[0]
    return sp.Symbol(variable), ends


def _evaluated(body: sp.Expr, variable: sp.Symbol, ends: dict[str, sp.Expr]) -> sp.Expr:
    def at(end: sp.Expr) -> sp.Expr:
        infinite = end in (sp.oo, -sp.oo)
        return sp.Limit(body, variable, end) if infinite else sp.Subs(body, variable, end)

    return written.subtract(at(ends["^"]), at(ends["_"])) if "^" in ends else at(ends["_"])


def read_limit(p: Parser) -> sp.Expr:
    sign = p.take()
    p.expect("_")
    p.expect("{")
    variable = read_name(p, powers=False).symbol([])
    direction = {"→": "+-", "↓": "+", "↑": "-"}.get(p.next.text) or p.unexpected()
    p.take()
    end = p.position
    while p.tokens[end].text != "}":
        end = p.position + p.partner(end - p.position) + 1
    for side in ("+", "-"):
        for mark in (["^", "{", side, "}"], ["^", side], [side]):
            if [token.text for token in p.tokens[end - len(mark) : end]] == mark:
                del p.tokens[end - len(mark) : end]
                direction = side
                break
    point = p.expression()
    p.expect("}")
    if not variable.is_Symbol or point.has(variable):
        p.fail("cannot read what this limit tends to", sign)
    p.bound.append(variable.name)
    body = with_later_terms(p, p.term(), variable.name)
    p.bound.pop()
    return sp.Limit(body, variable, point, dir=direction)


def read_derivative(p: Parser) -> sp.Expr | None:
    r"""What follows `\frac`, if that is a derivative."""
    below = p.partner() + 1
    mark = p.peek(p.at("{"))
    if mark.text not in ("d", "∂") or p.peek(below).text != "{":
        return None
    first, second = p.peek(below + 1), p.peek(below + 2)
    if first.text != mark.text or not (mark.text == "∂" or _is_d(first, second)):
        return None
    if p.peek(2).text in ("_", "+", "-") or any(t.text in ("+", "-") for t in p.outermost(below)):
        return None
    braced = p.accept("{")
    p.take()
    order = exponent(p) if p.at("^") else sp.S.One
    open_integrals, p.open_integrals = p.open_integrals, 0
    body = p.expression() if braced and not p.at("}") else None
    if braced:
        p.expect("}")
    p.expect("{")
    variables = []
    while p.accept(mark.text):
        variable = read_name(p, powers=False).symbol([])
        variables.append((variable, exponent(p) if p.at("^") else sp.S.One))
    p.expect("}")
    p.open_integrals = open_integrals
    outside: list[sp.Expr] = []
    if body is None:
        factors = p.factors()
        if factors[1:] and is_differential(factors[-1].value):
            outside = [factors.pop().value]
        body = p.product(factors)
    if not all(variable.is_Symbol for variable, _ in variables):
        p.fail("a derivative is read only with respect to a plain variable", first)
    if body.is_Symbol and body not in dict(variables):
        body = sp.Function(body.name)(*dict(variables))  # the y of dy/dx depends on x
    if order == 1 and len(variables) == 1 and variables[0][1] == 2:
        variable = variables[0][0]  # with respect to a square, such as a variance
        slope = sp.Derivative(body, variable, evaluate=False)
        return written.multiply(written.divide(slope, 2 * variable), *outside)
    if sum(count for _, count in variables) != order or not all(
        count.is_Symbol or (count.is_Integer and 0 < count < 100) for _, count in variables
    ):
        p.fail("the orders of this derivative do not agree", mark)
    return written.multiply(sp.Derivative(body, *variables, evaluate=False), *outside)
