"""Prepare an integral for the quadrature of `runtime.methods.quadrature`.

The range is mapped onto a whole line u, and the integrand is written as exp(log) times a factor, so
that it cannot overflow. The line is cut at *landmarks*, where the integrand may peak or bend.
"""

import math
from collections.abc import Iterator
from functools import reduce

import sympy as sp

from sharpen_sym.export.error.space import space_of
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.forms import name_of
from sharpen_sym.export.ir.graph import ZERO, Op, call, number
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import residuals, smooth
from sharpen_sym.export.models.fitting import Fitter, Survey
from sharpen_sym.export.models.integrand_bounds import (
    CONCAVE,
    has_curvature,
    is_linear,
    log_of_unseen_mass,
)
from sharpen_sym.export.models.stages import NOTHING_UNSEEN, VARIABLE, Quadrature
from sharpen_sym.export.rewrite.rules import f
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

_U = sp.Symbol(VARIABLE)
_MOST_CUTS = 8
_SWITCHING = {"where", "maximum", "minimum", "abs", "sign", "floor", "ceil", "mod"}


class Integrand:
    """An integral on the whole line, which gives the stages for it and for its derivatives.

    A finite end is mapped to infinity, where a singularity or a change of scale only changes the
    rate of decay.
    """

    def __init__(self, node: sp.Integral, domain: Domain) -> None:
        ((x, low, high),) = node.limits
        self.width: sp.Expr = sp.S.One  # a factor that the stage leaves out
        if low is sp.oo or high is -sp.oo:
            low, high, self.width = high, low, -self.width
        outer = space_of(written.names(node), domain)
        self._survey = Survey(node.function, residuals.inside(x, low, high, outer))
        self.domain = domain & self._survey.space.domain.without(x.name)
        self._x = self._survey.space.symbols.get(x.name, x)
        self._low, self._high = (self._survey.form_of(end) for end in (low, high))
        self._marks = list(dict.fromkeys(self._landmarks()))[:_MOST_CUTS]
        self._log, self._factor = self._split(self._survey.form)
        # Where u is the logarithm of a distance, fit the programs on |u| < 200 only. This does not
        # limit the quadrature.
        reach = [] if low is -sp.oo and high is sp.oo else [_U > -200, _U < 200]
        space = space_of({VARIABLE, *written.names(node)}, self.domain.given(*reach))
        self._fitter = Fitter(space, {VARIABLE}, 0)
        self._programs: dict[sp.Expr, Op] = {}
        if self._is_finite:
            self.width = self._high - self._low

    def stage(self, name: str, orders: tuple[str, ...], budget: float) -> Quadrature:
        """The stage that integrates the derivative by each name in `orders`."""

        def differentiate(factor: sp.Expr, name: str) -> sp.Expr:
            return factor * smooth.derivative(self._log, name) + smooth.derivative(factor, name)

        self._fitter.budget = budget / 2
        log = self._on_line(self._log) + self._log_jacobian
        if log not in self._programs:
            self._programs[log] = self._fitter.fit([algebra.cancelled(log), log], EPSILON)
        factor = reduce(differentiate, orders, self._factor)
        program = self._fitter.fit([self._on_line(factor)])
        unseen = self._unseen(log, factor)
        return Quadrature(name, self._programs[log], program, self._cuts(), unseen)

    def _unseen(self, log_on_line: sp.Expr, factor: sp.Expr) -> Op:
        """A polynomial times a function with one peak needs no bounds between the nodes."""
        if factor.is_polynomial(self._x) and (
            has_curvature(self._log, self._x, CONCAVE, self._is_nonnegative)
            or has_curvature(log_on_line, _U, CONCAVE, self._is_nonnegative)
        ):
            return NOTHING_UNSEEN
        in_logs = (self._low, self._high) != (-sp.oo, sp.oo)
        return log_of_unseen_mass(log_on_line, self._on_line(factor), in_logs=in_logs)

    def _is_nonnegative(self, form: sp.Expr) -> bool:
        if form.is_nonnegative is not None:
            return bool(form.is_nonnegative)
        condition = sp.Ge(forms.meaning(smooth.to_computable(form)), 0, evaluate=False)
        return bool(self._survey.space.decides(condition))

    def _split(self, form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Write a product as exp(log) factor, with all that is surely positive in the log."""
        log, factor = sp.S.Zero, sp.S.One
        for part in sp.Mul.make_args(form):
            if self._is_positive(part):
                log += smooth.logarithm(part, self._survey.sign)
            else:
                factor *= part
        return log, factor

    def _is_positive(self, part: sp.Expr) -> bool:
        """Whether a factor is surely positive.

        A sample could miss where a choice gives 0, or where a curved difference dips below.
        """
        x, sign = self._x, self._survey.sign
        base, power = part.as_base_exp()
        if name_of(part) == "exp":
            return True
        if not part.has(x):
            return sign(part) > 0
        (inner,) = base.args if name_of(base) == "abs" else (part,)
        switches = any(name_of(node) in _SWITCHING for node in forms.parts(inner))
        is_difference = base.is_Add and len(set(map(sign, base.args)) | {sign(base)}) > 1
        may_dip = is_difference and power.is_Integer and not is_linear(base, x)
        return sign(part) > 0 and not switches and not may_dip

    @property
    def _is_finite(self) -> bool:
        return self._low is not -sp.oo and self._high is not sp.oo

    @property
    def _centre(self) -> sp.Expr:
        """On the whole line, the first landmark that surely has a value."""
        return next((mark for mark in self._marks if mark.is_polynomial()), sp.S.Zero)

    @property
    def _log_jacobian(self) -> sp.Expr:
        """The logarithm of dx/du, less the width."""
        if self._is_finite:
            return -f.log_sum(sp.S.Zero, _U) - f.log_sum(sp.S.Zero, -_U)
        return sp.S.Zero if (self._low, self._high) == (-sp.oo, sp.oo) else _U

    def _on_line(self, form: sp.Expr) -> sp.Expr:
        """The form as a function of u, in place of x."""
        x, low, high = self._x, self._low, self._high
        if not self._is_finite:
            if low is not -sp.oo:
                place = low + f.exp(_U)
            elif high is not sp.oo:
                place = high - f.exp(_U)
            else:
                place = self._centre + _U
            return forms.substitute(form, {x: place})
        shares = {low: f.exp(-f.log_sum(sp.S.Zero, _U)), high: f.exp(-f.log_sum(sp.S.Zero, -_U))}
        # What is linear in x is a mean of its values at the ends, so that 1 - x keeps its digits.
        linear = [x, *(n for n in forms.parts(form) if n.is_Add and n.has(x) and is_linear(n, x))]
        means = {
            node: sp.Add(*(forms.substitute(node, {x: end}) * p for end, p in shares.items()))
            for node in linear
        }
        return forms.substitute(form, means)

    def _cuts(self) -> tuple[Op, ...]:
        """Programs for the landmarks on the u line, with 0, in rising order, and then infinity."""
        low, high = self._low, self._high
        places = [ZERO]
        for mark in self._marks:
            above = sp.S.One if low is -sp.oo else mark - low
            below = sp.S.One if high is sp.oo else high - mark
            ratio = above / below if self._is_finite else above * below
            place = mark - self._centre if (low, high) == (-sp.oo, sp.oo) else f.log(ratio)
            if not place.has(sp.nan, sp.zoo, sp.I, f.log(sp.S.Zero)):
                found = lower(smooth.to_computable(place))
                if found.name == "number" and math.isfinite(found.data[0]):
                    places.append(found)
                elif place.free_symbols:
                    places.append(call("finite", found))
        places = list(dict.fromkeys(places))
        # A sorting network, since the places are known only when the program runs.
        for last in range(len(places) - 1, 0, -1):
            for k in range(last):
                places[k : k + 2] = (call(n, *places[k : k + 2]) for n in ("minimum", "maximum"))
        return (*places, number(math.inf))

    def _landmarks(self) -> Iterator[sp.Expr]:
        """Where an inner sum is zero, a case changes, or one term of a mixture peaks."""
        x, sign = self._x, self._survey.sign
        nodes = [node for node in forms.parts(self._survey.plain) if node.has(x)]
        squares = [node.base for node in nodes if node.is_Pow and node.exp == 2]
        # Each of `squares` and `gaps` is an expression whose zeros in x are landmarks.
        gaps = [node for node in nodes if node.is_Add and not sign(node)]
        for node in nodes:
            if name_of(node) in ("abs", "sign", "erfc", "erf", "exp"):
                gaps += node.args
        for node in nodes:
            if name_of(node) in ("less", "at_most", "maximum", "minimum"):
                left, right = node.args
                gaps.append(left - right)
        for term in (term for node in nodes if node.is_Add for term in node.args):
            if sum(factor.has(x) for factor in sp.Mul.make_args(term)) > 1:
                derivative = smooth.derivative(smooth.logarithm(term, sign), x.name)
                gaps.append(algebra.expanded(derivative.as_numer_denom()[0]))
        for gap in squares + gaps:
            yield from _solutions(gap, x, sp.S.Zero)


def _solutions(form: sp.Expr, x: sp.Symbol, value: sp.Expr) -> Iterator[sp.Expr]:
    """Solve form = value for x, as far as undoing its operations leads. Some may not be real."""
    if form == x:
        yield value
        return
    varying = [arg for arg in form.args if arg.has(x)]
    if len(varying) == 1:
        (inner,) = varying
        for inner_value in _undo(form, inner, value):
            yield from _solutions(inner, x, inner_value)
    elif form.is_Add and is_linear(form, x) and (slope := form.diff(x)):
        yield (value - forms.substitute(form, {x: sp.S.Zero})) / slope


def _undo(form: sp.Expr, inner: sp.Expr, value: sp.Expr) -> list[sp.Expr]:
    """The values of `inner`, an argument of the form, at which the form has this value."""
    if form.is_Add:
        return [value - (form - inner)]
    if form.is_Mul:
        return [value * inner / form]
    if form.is_Pow and inner == form.base and not value.is_negative:
        sides = (1, -1) if form.exp.is_even and not inner.is_positive else (1,)
        return [side * value ** (1 / form.exp) for side in sides]
    if name_of(form) == "log":
        return [f.exp(value)]
    if name_of(form) == "exp" and not value.is_nonpositive:
        return [f.log(value)]
    if name_of(form) == "abs":
        return list(dict.fromkeys((value, -value)))
    return []
