"""Expand the logarithms of a form into smooth, stable functions, and differentiate it.

`log_sum`, `expit` and `hazard` have no code of their own: `to_computable` replaces them last, since
their float forms have kinks that would spoil a derivative. To give a function a stable derivative,
add it to `_PARTIALS`.

A *form* is a SymPy expression whose functions SymPy cannot simplify (ir/forms.py). `f.exp(x)`
builds a call, and `sign(form)` is 1 or -1 if sample points show that sign, else 0. For example,
`expand_logs` turns log(exp(a) + exp(b)) into log_sum(a, b), whose `derivative` by a is
expit(a - b). `to_computable` then writes that with exp(-|a - b|), which cannot overflow.
"""

from collections.abc import Callable
from functools import cache, reduce

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import name_of
from sharpen_sym.export.ir.graph import HEADS, LOGARITHMS
from sharpen_sym.export.models.parts import partial_derivative
from sharpen_sym.export.rewrite.rules import f
from sharpen_sym.symbolic import written

_ZERO, _ONE, _ROOT_TWO = sp.S.Zero, sp.S.One, sp.sqrt(2)


_SMOOTH = {"", "hold", "exp", "expm1", "log", "log1p", "lgamma", "stirling_error", "sin", "cos"}


def _log_sum(*terms: sp.Expr) -> sp.Expr:
    return f.log_sum(*sorted(terms, key=sp.default_sort_key))


def _exp_minus_abs(x: sp.Expr) -> sp.Expr:
    """exp(-|x|), the same for x and -x."""
    return f.exp(-f.abs(-x if x.could_extract_minus_sign() else x))


def _hazard(x: sp.Expr) -> sp.Expr:
    ratio, bell = f.erfcx(f.abs(x / _ROOT_TWO)), f.exp(-(x**2) / 2)
    below = f.less(x, _ZERO)
    return (
        f.where(below, _ONE, bell)
        / f.where(below, ratio, 2 - ratio * bell)
        * _ROOT_TWO
        / sp.sqrt(sp.pi)
    )


_COMPUTABLE: dict[str, Callable[..., sp.Expr]] = {
    "log_sum": lambda a, b: (
        f.maximum(a, b) + f.log1p(_exp_minus_abs(a - b))
    ),  # log(exp(a) + exp(b))
    "expit": lambda x: f.where(f.less(x, _ZERO), _exp_minus_abs(x), _ONE) / (1 + _exp_minus_abs(x)),
    "hazard": _hazard,  # the derivative of log_ndtr
}
# Each function as a term plus another function. A sum takes that form if the term cancels.
_COMPLEMENTS: dict[str, Callable[..., list[sp.Expr]]] = {
    "exp": lambda x: [1 + f.expm1(x)],
    "log_sum": lambda a, b: [a + _log_sum(_ZERO, b - a), b + _log_sum(_ZERO, a - b)],
    "erfc": lambda x: [2 - f.erfc(-x), 1 - f.erf(x)],
    "erf": lambda x: [1 - f.erfc(x), f.erfc(-x) - 1],
    "gammainc": lambda a, x: [1 - f.gammaincc(a, x)],
    "gammaincc": lambda a, x: [1 - f.gammainc(a, x)],
    "beta_tail": lambda a, b, x, y: [1 - f.beta_tail(b, a, y, x)],
}


def _partials_of_maximum(a: sp.Expr, b: sp.Expr) -> list[sp.Expr]:
    return [
        f.where(f.less(y, x), _ONE, f.where(f.less(x, y), _ZERO, sp.S.Half))
        for x, y in ((a, b), (b, a))
    ]


# The derivatives by each argument, where SymPy's are missing or unstable. None leaves it to SymPy.
_PARTIALS: dict[str, Callable[..., list[sp.Expr | None]]] = {
    "log_sum": lambda a, b: [f.expit(a - b), f.expit(b - a)],
    "expit": lambda x: [f.expit(x) * f.expit(-x)],
    "log_ndtr": lambda x: [f.hazard(x)],
    "hazard": lambda x: [-f.hazard(x) * (x + f.hazard(x))],
    "hold": lambda x: [_ONE],
    "expm1": lambda x: [f.expm1(x) + 1],
    "abs": lambda x: [f.sign(x)],
    **dict.fromkeys(["sign", "floor", "ceil"], lambda x: [_ZERO]),
    "maximum": _partials_of_maximum,
    "minimum": lambda a, b: _partials_of_maximum(b, a),
    "stirling_error": lambda x: [1 / (2 * x) - f.digamma_gap(x)],
    "digamma_gap": lambda x: [1 / x - f.hurwitz(sp.Integer(2), x)],
    "digamma": lambda x: [f.hurwitz(sp.Integer(2), x)],
    "hurwitz": lambda s, x: [None, -s * f.hurwitz(s + 1, x)],
    "ive": lambda v, x: [None, f.ive(v + 1, x) + (v / x - f.sign(x)) * f.ive(v, x)],
    "log_ive": lambda v, x: [None, f.ive(v + 1, x) / f.ive(v, x) + v / x - f.sign(x)],
}


def to_computable(form: sp.Basic) -> sp.Basic:
    """Rewrite the form in functions that have code."""

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        args, name = [visit(arg) for arg in node.args], name_of(node)
        if name == "sign" and args[0].is_positive:
            return _ONE
        return _COMPUTABLE[name](*args) if name in _COMPUTABLE else forms.rebuild(node, args)

    return visit(form)


def expand_logs(form: sp.Basic, sign: Sign) -> sp.Basic:
    """Expand each logarithm in the form by `logarithm`, and use complements in its sums."""
    new = forms.rebuild(form, [expand_logs(arg, sign) for arg in form.args])
    if name_of(new) == "log" and new.free_symbols:
        (inner,) = new.args
        return logarithm(inner, sign)
    return _use_complement(new)


def _use_complement(total: sp.Expr) -> sp.Expr:
    """Rewrite 1 - erf(x) as erfc(x), a - log(exp(a) + 1) as -log(1 + exp(-a)), and the like."""
    if not total.is_Add:
        return total
    for term in total.args:
        weight, call = term.as_coeff_Mul()
        if name_of(call) not in _COMPLEMENTS:
            continue
        for other in _COMPLEMENTS[name_of(call)](*call.args):
            new = total - term + weight * other
            if len(sp.Add.make_args(new)) < len(total.args):
                return new
    return total


def logarithm(form: sp.Expr, sign: Sign) -> sp.Expr:
    """log|form|, by parts that neither overflow nor underflow."""
    if name_of(form) == "erfc":
        (x,) = form.args
        return f.log_ndtr(-_ROOT_TWO * x) + f.log(sp.Integer(2))
    if name_of(form) == "where":
        test, *cases = form.args
        return f.where(test, *(logarithm(case, sign) for case in cases))
    if form.is_Pow:
        return form.exp * logarithm(form.base, sign)
    if form.is_Mul:
        return _use_complement(sp.Add(*(logarithm(factor, sign) for factor in form.args)))
    if form.is_Add and any(map(_grows, forms.parts(form))):
        if any(map(_grows, form.args)) and all(sign(term) > 0 for term in form.args):
            return reduce(_log_sum, (logarithm(term, sign) for term in form.args))
        if (quotient := algebra.simple(form)).is_Mul and quotient.as_numer_denom()[1].free_symbols:
            return logarithm(quotient, sign)
    return algebra.logs(form, sign)


def _grows(form: sp.Expr) -> bool:
    """Whether it has a factor that soon leaves the range of floats."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(form) if factor.free_symbols)
    return any(
        name_of(base) in {"exp", "erfc", *LOGARITHMS} or k.free_symbols for base, k in powers
    )


def is_smooth(form: sp.Expr) -> bool:
    return set(map(name_of, forms.parts(form))) <= _SMOOTH


def derivative(form: sp.Expr, name: str) -> sp.Expr:
    """The derivative of a form by the named symbol."""

    @cache
    def diff(node: sp.Expr) -> sp.Expr:
        if name not in written.names(node):
            return _ZERO
        if node.is_Symbol:
            return _ONE
        if node.is_Add:
            return sp.Add(*map(diff, node.args))
        if node.is_Mul:
            return sp.Add(*(node / factor * diff(factor) for factor in node.args))
        if node.is_Pow:
            base, power = node.args
            return power * base ** (power - 1) * diff(base) + node * f.log(base) * diff(power)
        if name_of(node) == "where":
            test, *cases = node.args
            return f.where(test, *map(diff, cases))
        varying = node.args[:3]  # a fourth, as of beta_tail, only repeats the third
        return sp.Add(*(_partial(node, k) * diff(x) for k, x in enumerate(varying) if diff(x) != 0))

    return diff(form)


def _partial(call: sp.Expr, place: int) -> sp.Expr:
    """The derivative of a call by its argument at this place, counted from 0."""
    name = name_of(call)
    if name in _PARTIALS and (known := _PARTIALS[name](*call.args)[place]) is not None:
        return known
    slots = [x if x.is_Rational else sp.Symbol(f"slot {k}") for k, x in enumerate(call.args)]
    try:
        found = forms.from_expression(
            partial_derivative(written.build(HEADS[name], slots), str(slots[place]))
        )
    except InputError:
        raise InputError(
            f"there is no code for the derivative of {name} by its argument {place + 1}"
        ) from None
    return forms.substitute(found, dict(zip(slots, call.args, strict=True)))
