"""Turn a form into a program: fix the order of sums and products, and round the constants."""

import math
import operator
from functools import lru_cache, reduce

import sympy as sp
from flint import arb, ctx

from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.compensated import inexact, with_error
from sharpen_sym.export.ir.exact import Exact, split
from sharpen_sym.export.ir.graph import (
    CONDITIONS,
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
from sharpen_sym.symbolic import written

_LOG_ACCURACY = 2.0**-66  # the relative accuracy of a compensated logarithm
_MAX_MULTIPLIED = 16  # a higher power calls `power`
_NOT_FINITE = {sp.oo: math.inf, -sp.oo: -math.inf}


@lru_cache(maxsize=20_000)
def lower(form: sp.Expr, literal: bool = False) -> Op:
    """Return the program for a form. Its constant parts are computed exactly, then rounded.

    If `literal`, nothing is done for accuracy: log(1 + x) does not become log1p(x), for example.
    """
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
    return _call(form, literal)


def _call(form: sp.Expr, literal: bool) -> Op:
    name = forms.name_of(form)
    first, *others = form.args
    if name == "hold":
        return lower(first, literal)
    if name == "polynomial":
        return polynomial(lower(first, literal), tuple(map(float, others)))
    if name == "log" and is_one_plus(first) and not literal:
        return call("log1p", lower(first - 1))
    if name == "erfcx" and forms.name_of(first) == "abs":
        return call("erfcx_abs", lower(forms.operand(first), literal))
    if name in ("floor", "ceil") and not literal:
        top, bottom = first.as_numer_denom()  # whole numbers are exact, where 7/100 is not
        exact, plain = _floor_or_ceil(name, lower(top) / lower(bottom)), lower(first)
        # Large floats are whole already, and there the numerator could overflow.
        return exact if bottom == 1 else where(abs(plain) < 2.0**53, exact, plain)
    if not name:  # SymPy's algebra can bring in a function of its own
        return abs(lower(first, literal)) if form.func is sp.Abs else number(math.nan)
    return call(name, *(lower(arg, literal) for arg in form.args))


def is_one_plus(form: sp.Expr) -> bool:
    """Whether the form is a sum 1 + x."""
    if not form.is_Add:
        return False
    first, *_ = form.args  # SymPy puts the number first
    return first is sp.S.One


def _floor_or_ceil(name: str, x: Op) -> Op:
    """Round x to a whole number, allowing for the rounding errors made in computing x."""
    high, low = with_error(x, set(inexact(x)))
    if low is ZERO:
        return call(name, x)
    nearest = call("rint", high)
    rest = call("finite", (high - nearest) + call("finite", low))
    if any(op.name in ("log", "power") for op in walk(x)):  # as in log(1000)/log(10)
        rest = where(abs(rest) < abs(high) * _LOG_ACCURACY, 0.0, rest)
    return nearest + call(name, rest)


def _constant(form: sp.Expr) -> Op | None:
    """Return the value, as m 2^e if it is beyond the range of floats. None if it has none."""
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
    """Add two programs, as a difference where that saves a minus sign."""
    if term.name == "negative":
        return total - term.operand
    if term.name == "number" and term.data[0] < 0:
        return total - number(-term.data[0], -term.data[1])
    return term - total.operand if total.name == "negative" else total + term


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
    if not (exponent.is_Rational and exponent.q <= 2 and 0 < exponent <= _MAX_MULTIPLIED):
        return call("power", base, lower(exponent, literal))
    whole = ONE
    for bit in f"{exponent.p // exponent.q:b}":  # square and multiply
        whole = whole * whole * (base if bit == "1" else ONE)
    return whole * call("sqrt", base) if exponent.q == 2 else whole
