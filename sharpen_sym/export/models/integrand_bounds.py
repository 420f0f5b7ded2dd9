"""Bound an integrand between the nodes of its quadrature, so that no peak is missed.

`log_of_unseen_mass` builds the program for that bound, from the ranges that `Cell` finds with
`interval_arithmetic`. `has_curvature` shows when there is only one peak, and no bound is needed. To
bound a new function, give it a row in `_SHAPES` or in `_REWRITTEN`.

A *panel* is an interval to which the quadrature applies its rule once, and a *cell* is a part of
one. *Unseen* mass is what could lie on a cell without showing at the nodes. A *form* is a SymPy
expression (ir/forms.py), and a *program* is a graph of float operations.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.forms import name_of
from sharpen_sym.export.ir.graph import ONE, ZERO, Op, argument, call, number, replace, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import interval_arithmetic, smooth
from sharpen_sym.export.models.interval_arithmetic import STEEP, Range, at_most, larger, smaller
from sharpen_sym.export.models.stages import CELL, VARIABLE
from sharpen_sym.export.rewrite.rules import f

_MOST_MULTIPLIED = 8  # a higher power is bounded as a function
_NEAR_A_POLE = 1 / 30  # of a range's width
_TINY = 1e-300


class Shape(NamedTuple):
    """The shape of a function that is monotone, or turns at known values of its last argument."""

    least: float = -math.inf  # it has no real value for a last argument outside these two
    most: float = math.inf
    pole: float | None = None  # of a logarithm, which grows too slowly to look steep
    turns: Callable[..., list[Op]] = lambda *others: []  # from the other arguments
    falling: tuple[int, ...] = ()  # see `interval_arithmetic.monotone`
    moving: int = 1  # how many of the last arguments may vary


_SHAPES = {
    name: shape
    for names, shape in {
        "exp expm1 exp_rest atan sinh tanh asinh erf erfc erfcx log_ndtr expit hazard": Shape(),
        "sign floor ceil lambert lambert_gap": Shape(),
        "log": Shape(0, pole=0),
        "log1p log_rest": Shape(-1, pole=-1),
        "asin acos atanh erfinv": Shape(-1, 1),
        "acosh": Shape(1),
        "erfcinv": Shape(0, 2),
        "cosh": Shape(turns=lambda: [ZERO]),
        "gamma lgamma": Shape(pole=0, turns=lambda: [number(1.4616321449683623)]),
        "digamma hurwitz": Shape(pole=0),
        "digamma_gap stirling_error kve log_kve": Shape(0, pole=0),
        "ive log_ive": Shape(turns=lambda order: [-order * order, ZERO, order * order]),
        "gammainc gammaincc log_gammainc log_gammaincc": Shape(0, falling=(0,), moving=2),
        "gammaincinv": Shape(0, 1, moving=2),
        "gammainccinv": Shape(0, 1, falling=(0,), moving=2),
        "beta_tail log_beta_tail": Shape(0, 1, falling=(0, 3), moving=4),
    }.items()
    for name in names.split()
}
_JUMPING = {"sign", "floor", "ceil"}
_POLES_BELOW_ZERO = {"gamma", "lgamma", "digamma", "hurwitz"}
_REWRITTEN: dict[str, Callable[..., sp.Expr]] = {
    "hold": lambda x: x,
    "maximum": lambda a, b: f.where(f.less(a, b), b, a),
    "minimum": lambda a, b: f.where(f.less(a, b), a, b),
    "tan": lambda x: f.sin(x) / f.cos(x),
    "mod": lambda a, b: a - b * f.floor(a / b),
    "atan2": lambda y, x: f.sign(y) * sp.pi / 2 - f.atan(x / y),
    "noncentral_density": lambda *args: f.exp(f.log_noncentral_density(*args)),
    "log_noncentral_density": lambda k, x, lam: (
        (k - 2) / 4 * (f.log(x) - f.log(lam))
        - (sp.sqrt(x) - sp.sqrt(lam)) ** 2 / 2
        + f.log_ive(k / 2 - 1, sp.sqrt(x * lam))
        - f.log(sp.Integer(2))
    ),
}


class Cell:
    """Finds the `Range` of any form, while the variable runs from `first` to `last`."""

    def __init__(self, variable: sp.Symbol, first: Op, last: Op) -> None:
        self._variable = variable
        self._known = {variable: interval_arithmetic.variable(first, last)}

    def range_of(self, form: sp.Expr) -> Range:
        if form not in self._known:
            self._known[form] = self._range(form)
        return self._known[form]

    def _range(self, form: sp.Expr) -> Range:
        if not form.has(self._variable):
            return interval_arithmetic.constant(lower(smooth.to_computable(form)))
        if form.is_Add:
            return self._sum(form)
        if form.is_Mul:
            return self._product(form)
        if form.is_Pow:
            return self._power(form.base, form.exp)
        name = name_of(form)
        first, *others = form.args
        if name in _REWRITTEN:
            return self.range_of(_REWRITTEN[name](*form.args))
        if name == "log" and first.is_Add and sp.Add.make_args(first)[0] is sp.S.One:
            return self.range_of(f.log1p(first - 1))
        if name == "abs":
            size = self.range_of(f.where(f.less(first, sp.S.Zero), -first, first))
            return size._replace(low=larger(size.low, 0.0))
        if name == "where":
            surely, never = self._test_outcomes(first)
            return interval_arithmetic.choose(surely, never, *map(self.range_of, others))
        args = [self.range_of(arg) for arg in form.args]
        if name == "log_sum":
            (second,) = others
            gap = self.range_of(first - second)
            return interval_arithmetic.log_sum(args[0], args[1], gap, partial(_call_program, name))
        if name in ("sin", "cos"):
            return interval_arithmetic.wave(name, args[0])
        return _range_of_call(name, args)

    def _sum(self, form: sp.Expr) -> Range:
        fixed, moving = form.as_independent(self._variable, as_Add=True)
        return interval_arithmetic.add(
            [self.range_of(term) for term in (fixed, *sp.Add.make_args(moving))]
        )

    def _product(self, form: sp.Expr) -> Range:
        fixed, moving = form.as_independent(self._variable, as_Add=False)
        factors = sp.Mul.make_args(moving)
        # x/(1 + x) has a wide range by parts, and 1/(1/x + 1) a sharp one.
        for top in (top for top in factors if name_of(top) == "exp"):
            for bottom in (x for x in factors if x.is_Pow and x.exp == -1 and x.base.is_Add):
                if (linear := _as_line(bottom.base, top, self._variable)) is not None:
                    slope, intercept = linear
                    return self.range_of(form / top / bottom / (slope + intercept / top))
        return reduce(
            interval_arithmetic.multiply, map(self.range_of, factors), self.range_of(fixed)
        )

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Range:
        if exponent.has(self._variable):
            return self.range_of(f.exp(exponent * f.log(base)))
        if name_of(base) == "exp":
            (inner,) = base.args
            return self.range_of(f.exp(exponent * inner))
        if exponent.is_Integer and 1 < exponent <= _MOST_MULTIPLIED:
            if exponent.is_even:
                return interval_arithmetic.square(self.range_of(base ** (exponent // 2)))
            return interval_arithmetic.multiply(
                self.range_of(base), self.range_of(base ** (exponent - 1))
            )
        a, power = self.range_of(base), self.range_of(exponent).low
        if exponent.is_Integer:
            turns = [number(-_TINY), number(_TINY)]
        else:  # only a whole power has a value below 0
            least = where(call("equal", power, call("floor", power)), -math.inf, 0.0)
            a = a._replace(low=larger(a.low, least))
            turns = [number(-_TINY), ZERO]

        def raised(x: Op) -> Op:
            if not exponent.is_Rational:
                return call("power", x, power)
            return replace(lower(sp.Symbol("slot") ** exponent), {argument("slot"): x})

        return interval_arithmetic.monotone(raised, [a], turns, _is_clear_of(a, 0))

    def _test_outcomes(self, test: sp.Expr) -> tuple[Op, Op]:
        """Whether the test surely holds on the cell, and whether it never does, but for points."""
        name = name_of(test)
        left, right = test.args
        if name in ("both", "either"):
            surely, never = self._test_outcomes(left)
            surely_too, never_too = self._test_outcomes(right)
            if name == "both":
                return surely & surely_too, never | never_too
            return surely | surely_too, never & never_too
        gap = self.range_of(left - right)
        if name == "less":
            return (gap.low < 0) & (gap.high <= 0), gap.low >= 0
        if name == "at_most":
            return gap.high <= 0, (gap.low >= 0) & (gap.high > 0)
        equal, apart = gap.size <= 0, gap.size > 0
        if not smooth.is_smooth(left - right):  # it may be 0 on a part of the cell
            apart = interval_arithmetic.distance_from(gap, 0.0) > 0
        return (equal, apart) if name == "equal" else (apart, equal)


def _range_of_call(name: str, args: list[Range]) -> Range:
    shape = _SHAPES.get(name)
    if shape is None or not all(a.is_constant for a in args[: -shape.moving]):
        raise InputError(
            f"there is no bound for {name} in this integrand, "
            "so a narrow peak could not be ruled out"
        )
    *others, last = args
    last, gentle = _clip(last, shape), None
    if name in _POLES_BELOW_ZERO:
        last = last._replace(low=where(last.low >= 0, last.low, math.nan))
    if name in _JUMPING:
        gentle = last.width <= 0
    elif shape.pole is not None:
        gentle = _is_clear_of(last, shape.pole)
    turns = shape.turns(*(a.low for a in others))
    return interval_arithmetic.monotone(
        partial(_call_program, name), [*others, last], turns, gentle, shape.falling
    )


def _clip(a: Range, shape: Shape) -> Range:
    """Cut the range down to where the function has a value, since bounds may overestimate it."""
    if a.is_constant:
        return a
    low = a.low if shape.least == -math.inf else larger(a.low, shape.least)
    high = a.high if shape.most == math.inf else smaller(a.high, shape.most)
    return a._replace(low=low, high=high)


def _is_clear_of(a: Range, pole: float) -> Op:
    return interval_arithmetic.distance_from(a, pole) >= _NEAR_A_POLE * a.width


def _call_program(name: str, *args: Op) -> Op:
    """The program that applies the named function of forms to these programs."""
    slots = {f"slot {k}": arg for k, arg in enumerate(args)}
    program = lower(smooth.to_computable(forms.apply(name, *map(sp.Symbol, slots))))
    return replace(program, {argument(slot): arg for slot, arg in slots.items()})


def _as_line(form: sp.Expr, part: sp.Expr, variable: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and the intercept, if the form is linear in `part`, and has no other variable."""
    slot = sp.Symbol("slot")
    line = forms.substitute(form, {part: slot})
    if line.has(variable) or not line.is_polynomial(slot):
        return None
    slope = smooth.derivative(line, slot.name)
    return None if slope.has(slot) else (slope, forms.substitute(line, {slot: sp.S.Zero}))


IsNonnegative = Callable[[sp.Expr], bool]  # surely, on the whole domain

CONVEX, CONCAVE = 1, -1
# Each function's curvature, and whether it rises, so that its argument may curve the same way.
_CURVATURES = {
    "exp": (CONVEX, True),
    "expm1": (CONVEX, True),
    "log_sum": (CONVEX, True),
    "maximum": (CONVEX, True),
    "abs": (CONVEX, False),
    "cosh": (CONVEX, False),
    "log": (CONCAVE, True),
    "log1p": (CONCAVE, True),
    "log_ndtr": (CONCAVE, True),
    "minimum": (CONCAVE, True),
}


def is_linear(form: sp.Expr, x: sp.Symbol) -> bool:
    return bool(form.is_polynomial(x)) and not smooth.derivative(form, x.name).has(x)


def has_curvature(form: sp.Expr, x: sp.Symbol, way: int, is_nonnegative: IsNonnegative) -> bool:
    """Whether the rules of convex programming show that the form is CONVEX, or CONCAVE, in x."""
    if not form.has(x) or is_linear(form, x):
        return True
    if form.is_Add:
        return all(has_curvature(term, x, way, is_nonnegative) for term in form.args)
    if form.is_Mul:
        weight, rest = form.as_independent(x, as_Add=False)
        return not rest.is_Mul and any(
            has_curvature(rest, x, sign * way, is_nonnegative) and is_nonnegative(sign * weight)
            for sign in (1, -1)
        )
    if form.is_Pow:
        is_even = form.exp.is_Integer and form.exp.is_even and form.exp > 0
        return bool(is_even) and way == CONVEX and is_linear(form.base, x)
    curvature, rises = _CURVATURES.get(name_of(form), (0, False))
    return curvature == way and all(
        has_curvature(arg, x, way, is_nonnegative) if rises else is_linear(arg, x)
        for arg in form.args
    )


_HUGE = number(1e290)  # what a factor that overflows counts as
_NEAR = 0.01  # to 0: see `_overflows`
_HORIZON = 1e307  # where the cells of an infinite panel end
_FAR = 1e30  # beyond it, an overflow of the bounds is no sign of a peak


def log_of_unseen_mass(log: sp.Expr, factor: sp.Expr, *, in_logs: bool) -> Op:
    """The logarithm of the mass of exp(log) factor that the nodes could miss on a cell.

    The cells of an infinite panel reach to the end of the floats. `in_logs` says that the variable
    is the logarithm of a distance.
    """
    far, horizon = (math.log(x) if in_logs else x for x in (_FAR, _HORIZON))
    start, end, left, right = map(argument, CELL)
    first, last = (_position(start, end, share, horizon) for share in (left, right))
    cell = Cell(sp.Symbol(VARIABLE), first, last)
    logs, factors = cell.range_of(log), cell.range_of(factor)
    share = where(logs.width < 2 * STEEP, at_most(ONE, logs.unseen), ONE)
    height = share * factors.size
    if factors.unseen is not ZERO:
        height += at_most(factors.width, factors.unseen)
    bound = logs.high + call("log", at_most(_HUGE, height)) + call("log", abs(last - first))
    is_far = (abs(end) >= math.inf) & (abs(last) > far)
    is_out_of_reach = is_far | _overflows(logs, first, last)
    return where(bound < math.inf, bound, where(is_out_of_reach, -math.inf, math.inf))


def _overflows(logs: Range, first: Op, last: Op) -> Op:
    """Whether the integrand overflows at both ends of a cell, or at one end of a short cell.

    The cells near 0 never count, so an overflow on the whole line leaves no value.
    """
    count = sum((where(x < math.inf, ZERO, ONE) for x in (logs.first, logs.last)), ZERO)
    length, distance = abs(last - first), smaller(abs(first), abs(last))
    return ((count > 1) & (distance > _NEAR)) | ((count > 0) & (length < distance / 16))


def _position(start: Op, end: Op, share: Op, horizon: float) -> Op:
    """The point at this share of a panel.

    Towards infinity, the number of digits grows by the same factor from cell to cell.
    """
    near = abs(start) + 2
    digits = call("log", near)
    growth = call("log", call("log", larger(4 * near, horizon)) / digits)
    distance = near * call("expm1", digits * call("expm1", share * growth))
    far = start + where(end > 0, distance, -distance)
    return where(abs(end) < math.inf, start + share * (end - start), far)
