"""Turn a form into a program."""

import math
import operator
from functools import lru_cache, reduce

import sympy as sp
from flint import arb, ctx

from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.compensated import inexact, with_error
from sharpen_sym.export.ir.exact import Exact, split
from sharpen_sym.export.ir.graph import (
    ONE,
    ZERO,
    Op,
    argument,
    call,
    number,
    polynomial,
    walk,
    where,
)
from sharpen_sym.export.ir.instructions import CONDITIONS
from sharpen_sym.symbolic import written

_CLOSE = 2.0**-66  # as far as the error of a logarithm is known


def rounded(name: str, x: Op) -> Op:
    """`name` is "floor" or "ceil"."""
    high, low = with_error(x, set(inexact(x)))
    if low is ZERO:
        return call(name, x)
    nearest = call("rint", high)
    rest = call("finite", (high - nearest) + call("finite", low))
    if any(op.name in ("log", "power") for op in walk(x)):  # as in log(1000)/log(10)
        rest = where(abs(rest) < abs(high) * _CLOSE, 0.0, rest)
    return nearest + call(name, rest)


_MOST_MULTIPLIED = 16  # a higher power calls `power`
_NOT_FINITE = {sp.oo: math.inf, -sp.oo: -math.inf}


@lru_cache(maxsize=20_000)
def lower(form: sp.Expr, literal: bool = False) -> Op:
    """Constants are computed exactly. Unless `literal`, log(1 + x) becomes log1p(x)."""
    name = forms.name_of(form)
    if form.is_Symbol:
        return argument(form.name)
    if not written.names(form) and name not in CONDITIONS and (value := _constant(form)):
        return value
    if not form.args:
        return number(_NOT_FINITE.get(form, math.nan))
    if form.is_Add:
        return _sum(form, literal)
    if form.is_Mul or form.is_Pow:
        return _product(form, literal)
    first = form.args[0]
    if name == "hold":
        return lower(first, literal)
    if name == "polynomial":
        return polynomial(lower(first, literal), tuple(map(float, form.args[1:])))
    if name == "log" and first.is_Add and first.args[0] is sp.S.One and not literal:
        return call("log1p", lower(first - 1))
    if name == "erfcx" and forms.name_of(first) == "abs":
        return call("erfcx_abs", lower(first.args[0], literal))
    if name in ("floor", "ceil") and not literal:
        top, bottom = first.as_numer_denom()  # whole numbers are exact, where 7/100 is not
        exact, plain = rounded(name, lower(top) / lower(bottom)), lower(first)
        # Large floats are whole already, and there the numerator could overflow.
        return exact if bottom == 1 else where(abs(plain) < 2.0**53, exact, plain)
    if not name:  # SymPy's algebra can bring in a function of its own
        return abs(lower(first, literal)) if form.func is sp.Abs else number(math.nan)
    return call(name, *(lower(arg, literal) for arg in form.args))


def _constant(form: sp.Expr) -> Op | None:
    value = Exact(forms.to_expression(form)).value({}, (200, 1250))
    if value is None:
        return None
    mantissa, power = value.mid().man_exp()
    power += mantissa.bit_length()
    with ctx.workprec(200):
        if abs(power) < 1020 or abs(power) > 2**52:
            return number(*split(value))
        return call("scale", number(*split(value * arb(2) ** -power)), float(power))


def _sum(form: sp.Expr, literal: bool) -> Op:
    constant = [term for term in form.args if not written.names(term)]
    terms = [term for term in form.args if written.names(term)]
    if terms and constant and not literal:
        terms.insert(1, sp.Add(*constant))
    else:
        terms = list(form.args)
    return reduce(plus, (lower(term, literal) for term in terms))


def plus(total: Op, term: Op) -> Op:
    """The sum, as a difference where that spares a sign."""
    if term.name == "negative":
        return total - term.args[0]
    if term.name == "number" and term.data[0] < 0:
        return total - number(-term.data[0], -term.data[1])
    return term - total.args[0] if total.name == "negative" else total + term


def _product(form: sp.Expr, literal: bool) -> Op:
    factors = sp.Mul.make_args(form)
    varying = [factor for factor in factors if written.names(factor)] or factors
    constant = written.multiply(*(factor for factor in factors if factor not in varying))
    coefficient = lower(constant)
    negative = coefficient.name == "number" and coefficient.data[0] < 0
    above = [number(-coefficient.data[0], -coefficient.data[1]) if negative else coefficient]
    below = []
    for factor in varying:
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        if exponent.is_Rational and exponent.p < 0:
            below.append(_power(lower(base, literal), -exponent, literal))
        else:
            above.append(_power(lower(base, literal), exponent, literal))
    value: Op = reduce(operator.mul, above) / reduce(operator.mul, below, ONE)
    return -value if negative else value


def _power(base: Op, exponent: sp.Expr, literal: bool) -> Op:
    if not (exponent.is_Rational and exponent.q <= 2 and 0 < exponent <= _MOST_MULTIPLIED):
        return call("power", base, lower(exponent, literal))
    whole = ONE
    for bit in f"{exponent.p // exponent.q:b}":
        whole = whole * whole * (base if bit == "1" else ONE)
    return whole * call("sqrt", base) if exponent.q == 2 else whole
