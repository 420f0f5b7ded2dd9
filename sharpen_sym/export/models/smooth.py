"""Open the logarithms of a form into smooth, stable functions, and differentiate it.

Three names live only here, until `spelt` replaces them. Their float forms have kinks, which would
spoil a derivative.
"""

from collections.abc import Callable
from functools import cache, reduce

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import name_of
from sharpen_sym.export.ir.instructions import HEADS, LOGARITHMS
from sharpen_sym.export.models.parts import partial_slope
from sharpen_sym.export.rewrite.rules import f
from sharpen_sym.symbolic import written

_ZERO, _ONE, _ROOT = sp.S.Zero, sp.S.One, sp.sqrt(2)


_SMOOTH = {"", "hold", "exp", "expm1", "log", "log1p", "lgamma", "stirling_error", "sin", "cos"}


def _log_sum(*terms: sp.Expr) -> sp.Expr:
    return f.log_sum(*sorted(terms, key=sp.default_sort_key))


def _fall(x: sp.Expr) -> sp.Expr:
    """exp(-|x|), the same for x and -x."""
    return f.exp(-f.abs(-x if x.could_extract_minus_sign() else x))


def _hazard(x: sp.Expr) -> sp.Expr:
    ratio, bell = f.erfcx(f.abs(x / _ROOT)), f.exp(-(x**2) / 2)
    below = f.less(x, _ZERO)
    return (
        f.where(below, _ONE, bell)
        / f.where(below, ratio, 2 - ratio * bell)
        * _ROOT
        / sp.sqrt(sp.pi)
    )


_SPELLINGS: dict[str, Callable[..., sp.Expr]] = {
    "log_sum": lambda a, b: f.maximum(a, b) + f.log1p(_fall(a - b)),  # log(exp(a) + exp(b))
    "expit": lambda x: f.where(f.less(x, _ZERO), _fall(x), _ONE) / (1 + _fall(x)),
    "hazard": _hazard,  # the slope of log_ndtr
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


def _larger_first(a: sp.Expr, b: sp.Expr) -> list[sp.Expr]:
    return [
        f.where(f.less(y, x), _ONE, f.where(f.less(x, y), _ZERO, sp.S.Half))
        for x, y in ((a, b), (b, a))
    ]


# The slopes by each argument, where SymPy's are missing or unstable. It is asked for any None.
_PARTIALS: dict[str, Callable[..., list[sp.Expr | None]]] = {
    "log_sum": lambda a, b: [f.expit(a - b), f.expit(b - a)],
    "expit": lambda x: [f.expit(x) * f.expit(-x)],
    "log_ndtr": lambda x: [f.hazard(x)],
    "hazard": lambda x: [-f.hazard(x) * (x + f.hazard(x))],
    "hold": lambda x: [_ONE],
    "expm1": lambda x: [f.expm1(x) + 1],
    "abs": lambda x: [f.sign(x)],
    **dict.fromkeys(["sign", "floor", "ceil"], lambda x: [_ZERO]),
    "maximum": _larger_first,
    "minimum": lambda a, b: _larger_first(b, a),
    "stirling_error": lambda x: [1 / (2 * x) - f.digamma_gap(x)],
    "digamma_gap": lambda x: [1 / x - f.hurwitz(sp.Integer(2), x)],
    "digamma": lambda x: [f.hurwitz(sp.Integer(2), x)],
    "hurwitz": lambda s, x: [None, -s * f.hurwitz(s + 1, x)],
    "ive": lambda v, x: [None, f.ive(v + 1, x) + (v / x - f.sign(x)) * f.ive(v, x)],
    "log_ive": lambda v, x: [None, f.ive(v + 1, x) / f.ive(v, x) + v / x - f.sign(x)],
}


def spelt(form: sp.Basic) -> sp.Basic:
    """The form in functions that have code."""

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        args, name = [visit(arg) for arg in node.args], name_of(node)
        if name == "sign" and args[0].is_positive:
            return _ONE
        return _SPELLINGS[name](*args) if name in _SPELLINGS else forms.rebuild(node, args)

    return visit(form)


def opened(form: sp.Basic, sign: Sign) -> sp.Basic:
    new = forms.rebuild(form, [opened(arg, sign) for arg in form.args])
    if name_of(new) == "log" and new.free_symbols:
        return logarithm(new.args[0], sign)
    return _complemented(new)


def _complemented(total: sp.Expr) -> sp.Expr:
    """Such as 1 - erf(x) as erfc(x), and a - log(exp(a) + 1) as -log(1 + exp(-a))."""
    for term in total.args if total.is_Add else ():
        weight, call = term.as_coeff_Mul()
        others = _COMPLEMENTS[name](*call.args) if (name := name_of(call)) in _COMPLEMENTS else []
        for other in others:
            if len(sp.Add.make_args(new := total - term + weight * other)) < len(total.args):
                return new
    return total


def logarithm(form: sp.Expr, sign: Sign) -> sp.Expr:
    """log|form|, by parts that neither overflow nor underflow."""
    if name_of(form) == "erfc":
        return f.log_ndtr(-_ROOT * form.args[0]) + f.log(sp.Integer(2))
    if name_of(form) == "where":
        return f.where(form.args[0], *(logarithm(case, sign) for case in form.args[1:]))
    if form.is_Pow:
        return form.exp * logarithm(form.base, sign)
    if form.is_Mul:
        return _complemented(sp.Add(*(logarithm(factor, sign) for factor in form.args)))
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
    @cache
    def slope(node: sp.Expr) -> sp.Expr:
        if name not in written.names(node) or node.is_Symbol:
            return sp.Integer(name in written.names(node))
        if node.is_Add:
            return sp.Add(*map(slope, node.args))
        if node.is_Mul:
            return sp.Add(*(node / factor * slope(factor) for factor in node.args))
        if node.is_Pow:
            base, power = node.args
            return power * base ** (power - 1) * slope(base) + node * f.log(base) * slope(power)
        if name_of(node) == "where":
            return f.where(node.args[0], *map(slope, node.args[1:]))
        moving = node.args[:3]  # a fourth, as of beta_tail, only repeats the third
        return sp.Add(
            *(_partial(node, k) * slope(x) for k, x in enumerate(moving) if slope(x) != 0)
        )

    return slope(form)


def _partial(call: sp.Expr, place: int) -> sp.Expr:
    name = name_of(call)
    if name in _PARTIALS and (known := _PARTIALS[name](*call.args)[place]) is not None:
        return known
    slots = [x if x.is_Rational else sp.Symbol(f"slot {k}") for k, x in enumerate(call.args)]
    try:
        slope = forms.from_expression(
            partial_slope(written.build(HEADS[name], slots), str(slots[place]))
        )
    except InputError:
        raise InputError(
            f"there is no code for the derivative of {name} by its argument {place + 1}"
        ) from None
    return forms.substitute(slope, dict(zip(slots, call.args, strict=True)))
