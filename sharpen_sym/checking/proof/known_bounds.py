"""What certainly holds on a domain: signs, identities, and where there is a value."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.catalog.functions import ROWS, needs
from sharpen_sym.checking.proof.bounds import (
    Bounds,
    covering_bounds,
    element_symbols,
    without_elements,
)
from sharpen_sym.checking.proof.normal_form import (
    ANY,
    NONNEGATIVE,
    POSITIVE,
    NormalForm,
    Signs,
    signs_of_power,
    signs_of_product,
    signs_of_sum,
)
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics import evaluate as exactly
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import NoValue, Point
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.written import divide, multiply, negate, subtract

ONE = sp.S.One


def _call(head: type[sp.Function], *args: sp.Expr) -> sp.Expr:
    return written.build(head, args)


def _shifted_gamma(x: sp.Expr) -> sp.Expr:
    return _call(sp.gamma, written.add(x, ONE))


def _known_polygamma(order: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    if order not in (0, 1) or written.names(x) or not (x := written.evaluated(x)).is_Rational:
        return None
    return sp.polygamma(order, x) if x.q <= 2 and 0 < x < 30 else None


# Identities that hold wherever the left side has a value.
_OPENED: dict[type, Any] = {
    sp.factorial: _shifted_gamma,
    sp.loggamma: lambda x: _call(sp.log, _call(sp.gamma, x)),
    sp.log: lambda *args: divide(*(_call(sp.log, x) for x in args)) if args[1:] else None,
    sp.erfc: lambda x: subtract(ONE, _call(sp.erf, x)),
    sp.erfinv: lambda x: _call(sp.erfcinv, subtract(ONE, x)),
    sp.digamma: lambda x: _call(sp.polygamma, sp.S.Zero, x),
    sp.polygamma: _known_polygamma,
    sp.trigamma: lambda x: _call(sp.polygamma, ONE, x),
    sp.sinh: lambda x: divide(subtract(_call(sp.exp, x), _call(sp.exp, negate(x))), sp.S(2)),
    sp.cosh: lambda x: divide(written.add(_call(sp.exp, x), _call(sp.exp, negate(x))), sp.S(2)),
    sp.tanh: lambda x: divide(_call(sp.sinh, x), _call(sp.cosh, x)),
    sp.erf: lambda x: subtract(ONE, x.args[0]) if isinstance(x, sp.erfcinv) else None,
}
# Functions that have the sign of this expression in their argument.
_SIGN_OF: dict[type, Any] = {
    **dict.fromkeys(
        (sp.erf, sp.erfinv, sp.atan, sp.asinh, sp.sign, sp.tanh, sp.LambertW), lambda x: x
    ),
    **dict.fromkeys((sp.exp, sp.erfc, sp.cosh), lambda x: ONE),
    sp.erfcinv: lambda x: subtract(ONE, x),
    sp.log: lambda x: subtract(x, ONE),
    sp.Abs: lambda x: written.power(x, sp.S(2)),
}


def cases(domain: Domain) -> Iterator["Facts"]:
    """Facts on parts that together cover the domain."""
    return (Facts(domain, bounds) for bounds in covering_bounds(domain))


class Facts:
    def __init__(self, domain: Domain, bounds: Bounds) -> None:
        self.domain = domain
        self.form = NormalForm(bounds, self.signs, self.rewrite)
        self.known: dict[sp.Expr, Signs] = {}

    def signs(self, expr: sp.Expr) -> Signs:
        """The signs that the expression can have where it has a value."""
        spend(10)
        if expr not in self.known:
            # While the normal form is built, it may ask about this very expression.
            self.known[expr] = found = self._by_structure(expr)
            if len(found) > 1 and (
                expr.is_Add
                or expr.is_Mul
                or expr.is_Symbol
                or (expr.is_Pow and expr.exp.is_Integer)
            ):
                with suppress(TooHard):
                    self.known[expr] = found & self._by_form(expr)
        return self.known[expr]

    def _by_structure(self, expr: sp.Expr) -> Signs:
        if not written.names(expr) and not is_estimated(expr):
            with suppress(NoValue):
                return frozenset(exactly.signs(exactly.evaluate(expr, Point({}))))
        if expr.is_Add or expr.is_Mul:
            return (signs_of_sum if expr.is_Add else signs_of_product)(map(self.signs, expr.args))
        if expr.is_Pow:
            base = self.signs(expr.base)
            if expr.exp.is_Integer:
                return signs_of_power(base, expr.exp.p)
            if base == POSITIVE or base <= NONNEGATIVE or expr.exp.is_Rational:
                return POSITIVE if 0 not in base else NONNEGATIVE
        if expr.func in _SIGN_OF and len(expr.args) == 1:
            return self.signs(_SIGN_OF[expr.func](*expr.args))
        if isinstance(expr, sp.gamma | sp.beta) and all(
            self.signs(x) == POSITIVE for x in expr.args
        ):
            return POSITIVE
        if isinstance(expr, sp.Max | sp.Min):
            pick = max if isinstance(expr, sp.Max) else min
            return (
                frozenset(map(pick, product(*map(self.signs, expr.args[:6]))))
                if len(expr.args) <= 6
                else ANY
            )
        if isinstance(expr, sp.Piecewise):
            return frozenset().union(*(self.signs(value) for value, _ in expr.args))
        return ANY if (opened := self.rewrite(expr)) is None else self.signs(opened)

    def _by_form(self, expr: sp.Expr) -> Signs:
        form = self.form.merged(self.form(expr))
        found = self.form.signs_of_ratio(form)
        for condition in self.domain.conditions:
            if (
                len(found) > 1
                and isinstance(condition, Relational)
                and written.names(condition) & written.names(expr)
            ):
                with suppress(TooHard):
                    if given := self.form.merged(self.form(subtract(*condition.args))):
                        stated = frozenset(exactly.HOLDS_FOR[condition.func])
                        found &= signs_of_sum([stated, self.form.signs_of_ratio(form - given)])
                        found &= signs_of_sum(
                            [
                                signs_of_product([stated, frozenset({-1})]),
                                self.form.signs_of_ratio(form + given),
                            ]
                        )
                        share = form / given
                        if 0 not in stated & self.form.signs_of_polynomial(share.bottom):
                            found &= signs_of_product([stated, self.form.signs_of_ratio(share)])
        return found

    def rewrite(self, expr: sp.Expr) -> sp.Expr | None:
        """The same value in simpler functions, if the domain allows that."""
        args = expr.args
        if expr.func in _OPENED:
            return _OPENED[expr.func](*args)
        if (
            expr.is_Pow
            and expr.base.is_Pow
            and expr.exp.is_Rational
            and expr.base.exp.is_even
            and expr.base.exp.is_Integer
        ):
            return written.power(_call(sp.Abs, expr.base.base), expr.base.exp * expr.exp)
        if isinstance(expr, sp.Abs | sp.sign):
            signs = self.signs(args[0])
            if len(signs := signs - {0} if isinstance(expr, sp.Abs) else signs) == 1:
                return multiply(
                    sp.Integer(min(signs)), args[0] if isinstance(expr, sp.Abs) else ONE
                )
        if isinstance(expr, sp.Max | sp.Min):
            beats = sp.Ge if isinstance(expr, sp.Max) else sp.Le
            winners = (
                a
                for a in args
                if all(a is b or self.holds(beats(a, b, evaluate=False)) for b in args)
            )
            return next(winners, None)
        if isinstance(expr, sp.Piecewise):
            for value, condition in args:
                if self._is_met(condition):
                    return value
                if not self.holds(_negation(condition)):
                    break
        if isinstance(expr, sp.beta) and all(self.signs(x) == POSITIVE for x in args):
            return divide(
                multiply(*(_call(sp.gamma, x) for x in args)), _call(sp.gamma, written.add(*args))
            )
        if isinstance(expr, sp.binomial):
            parts = [args[0], args[1], subtract(*args)]
            if all(self.signs(part) <= NONNEGATIVE for part in parts):
                return divide(_shifted_gamma(parts[0]), multiply(*map(_shifted_gamma, parts[1:])))
        return None

    def holds(self, condition: sp.Basic) -> bool:
        """True if it certainly holds wherever its sides have values; False if that is not known."""
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self.holds, condition.args))
        if not isinstance(condition, Relational):
            return condition is sp.true
        left, right = condition.args
        if isinstance(condition, sp.Eq) and right == _call(sp.floor, left):
            return self._is_integer(left)
        wanted = exactly.HOLDS_FOR[condition.func]
        gap = left if right == 0 else subtract(left, right)
        if 0 in wanted:
            with suppress(TooHard):
                if not self.form.merged(self.form(gap)):
                    return True
        return self.signs(gap) <= wanted

    def _is_met(self, condition: sp.Basic) -> bool:
        """`holds` looks only at points where the sides have values; a case needs them to."""
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(
                map(self._is_met, condition.args)
            )
        return self.holds(condition) and all(map(self.has_value, condition.args))

    def _is_integer(self, expr: sp.Expr) -> bool:
        if expr.is_Add or expr.is_Mul:
            return all(map(self._is_integer, expr.args))
        return bool(expr.is_Integer or (expr.is_Symbol and expr.name in self.domain.integers))

    def has_value(self, expr: sp.Basic) -> bool:
        """Whether the expression certainly has a finite real value throughout."""
        if isinstance(expr, sp.Piecewise):
            return (chosen := self.rewrite(expr)) is not None and self.has_value(chosen)
        if not expr.args:
            return bool(expr.is_Symbol or expr.is_Rational or expr.is_NumberSymbol)
        known = expr.is_Add or expr.is_Mul or expr.is_Pow or expr.func in ROWS
        return known and all(map(self.has_value, expr.args)) and all(map(self.holds, needs(expr)))


def _negation(condition: sp.Basic) -> sp.Basic:
    if isinstance(condition, sp.And | sp.Or):
        return written.build(
            sp.Or if isinstance(condition, sp.And) else sp.And, map(_negation, condition.args)
        )
    return condition.negated if isinstance(condition, Relational) else sp.false


def follows(condition: sp.Basic, domain: Domain) -> bool:
    """True if the condition certainly holds on the domain."""
    condition, domain = without_elements(condition, domain)
    with suppress(TooHard):
        return all(facts.holds(condition) for facts in cases(domain))
    return False


def sign_of(expr: sp.Expr, domain: Domain) -> type[sp.Basic] | None:
    """The strongest relation that it certainly has to 0."""
    expr, domain = without_elements(expr, domain)
    with suppress(TooHard):
        found = frozenset().union(*(facts.signs(expr) for facts in cases(domain)))
        return next(
            (h for h in (sp.Gt, sp.Lt, sp.Ge, sp.Le) if found <= exactly.HOLDS_FOR[h]), None
        )
    return None


def has_value(expr: sp.Basic, domain: Domain) -> bool:
    expr, domain = without_elements(expr, domain)
    with suppress(TooHard):
        return all(facts.has_value(expr) for facts in cases(domain))
    return False


def inside(node: sp.Basic, domain: Domain) -> Domain:
    """The domain of the node's first argument, in which it may bind variables."""
    for variable in written.bound_variables(node):
        domain = domain.without(variable.name)
    ranges = node.limits if isinstance(node, sp.Integral | sp.Sum | sp.Product) else ()
    for variable, low, high in (limit for limit in reversed(ranges) if len(limit) == 3):
        # An integral may run backwards, and its ends do not count.
        order = sp.Lt if isinstance(node, sp.Integral) else sp.Le
        if order is sp.Le:
            domain &= Domain(integers=frozenset([variable.name]))
        if written.names(sp.Tuple(low, high)) & {v.name for v in written.bound_variables(node)}:
            continue
        forwards = low is -sp.oo or high is sp.oo or order is sp.Le
        if forwards or follows(sp.Le(low, high, evaluate=False), domain):
            pairs = [
                pair
                for pair in [(low, variable), (variable, high)]
                if not {sp.oo, -sp.oo} & {*pair}
            ]
            domain = domain.given(*(order(*pair, evaluate=False) for pair in pairs))
    return domain


def without_cases(
    expr: sp.Basic, domain: Domain, only: Callable[[sp.Basic], object] = kinks
) -> sp.Basic:
    """Each abs, max, min and case replaced by its one branch on the domain, if it has only one."""
    if not any(map(only, written.nodes(expr))):
        return expr
    inner = inside(expr, domain)
    args = [without_cases(arg, domain if i else inner, only) for i, arg in enumerate(expr.args)]
    expr = written.build(expr.func, args) if args != list(expr.args) else expr
    with suppress(TooHard):
        if only(expr) and has_value(sp.Add(*kinks(expr), evaluate=False), domain):
            scalar, domain = without_elements(expr, domain)
            branch, *others = {facts.rewrite(scalar) for facts in cases(domain)}
            if branch is not None and not others:
                return written.substitute(branch, {s: e for e, s in element_symbols(expr).items()})
    return expr
