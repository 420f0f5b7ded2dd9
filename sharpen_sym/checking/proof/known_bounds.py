"""What certainly holds on a domain: signs, identities, and where there is a value.

The domain is covered by boxes, and `Facts` reasons on one box: first from the structure of an
expression, then from its normal form. The functions at the end ask every box. All answers are
one-sided: True is certain, and False means only "not shown". To teach it a function, add to
`_IDENTITIES` or `_SIGN_OF`.
"""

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
    NEGATIVE,
    NONNEGATIVE,
    POSITIVE,
    NormalForm,
    Signs,
    signs_of_power,
    signs_of_product,
    signs_of_sum,
)
from sharpen_sym.checking.proof.ratio import Ratio, TooHard
from sharpen_sym.numerics import evaluate as evaluation
from sharpen_sym.numerics.breakpoints import kinks
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import NoValue, Point
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.written import divide, multiply, negate, subtract

ONE = sp.S.One
_MOST_EXTREMUM_ARGS = 6  # for the signs of a maximum or minimum to be listed


def _call(head: type[sp.Function], *args: sp.Expr) -> sp.Expr:
    return written.build(head, args)


def _factorial_as_gamma(x: sp.Expr) -> sp.Expr:
    return _call(sp.gamma, written.add(x, ONE))


def _known_polygamma(order: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    """Return the closed form of digamma or trigamma at a small integer or half-integer."""
    if order not in (0, 1) or written.names(x):
        return None
    x = written.evaluated(x)
    return sp.polygamma(order, x) if x.is_Rational and x.q <= 2 and 0 < x < 30 else None


# Each function in terms of simpler ones, or None if the identity does not apply. An identity must
# hold wherever the function has a value.
_IDENTITIES: dict[type, Any] = {
    sp.factorial: _factorial_as_gamma,
    sp.loggamma: lambda x: _call(sp.log, _call(sp.gamma, x)),
    sp.log: lambda *args: divide(*(_call(sp.log, x) for x in args)) if len(args) > 1 else None,
    sp.erfc: lambda x: subtract(ONE, _call(sp.erf, x)),
    sp.erfinv: lambda x: _call(sp.erfcinv, subtract(ONE, x)),
    sp.digamma: lambda x: _call(sp.polygamma, sp.S.Zero, x),
    sp.polygamma: _known_polygamma,
    sp.trigamma: lambda x: _call(sp.polygamma, ONE, x),
    sp.sinh: lambda x: divide(subtract(_call(sp.exp, x), _call(sp.exp, negate(x))), sp.S(2)),
    sp.cosh: lambda x: divide(written.add(_call(sp.exp, x), _call(sp.exp, negate(x))), sp.S(2)),
    sp.tanh: lambda x: divide(_call(sp.sinh, x), _call(sp.cosh, x)),
    sp.erf: lambda x: subtract(ONE, *x.args) if isinstance(x, sp.erfcinv) else None,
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


def covering_facts(domain: Domain) -> Iterator["Facts"]:
    """Yield the `Facts` of boxes that together cover the domain."""
    return (Facts(domain, bounds) for bounds in covering_bounds(domain))


class Facts:
    """What is known where the domain's conditions hold and the variables are within the bounds."""

    def __init__(self, domain: Domain, bounds: Bounds) -> None:
        self.domain = domain
        self.form = NormalForm(bounds, self.signs, self.rewrite)
        self.known_signs: dict[sp.Expr, Signs] = {}

    def signs(self, expr: sp.Expr) -> Signs:
        """The signs that the expression can have where it has a value."""
        spend(10)
        if expr not in self.known_signs:
            # Store the signs by structure first: while the normal form is built, it may ask about
            # this very expression. They are true on this box, and are only narrowed afterwards.
            self.known_signs[expr] = found = self._signs_by_structure(expr)
            if len(found) > 1 and (
                expr.is_Add
                or expr.is_Mul
                or expr.is_Symbol
                or (expr.is_Pow and expr.exp.is_Integer)
            ):
                with suppress(TooHard):
                    self.known_signs[expr] = found & self._signs_by_normal_form(expr)
        return self.known_signs[expr]

    def _signs_by_structure(self, expr: sp.Expr) -> Signs:
        if not written.names(expr) and not is_estimated(expr):
            with suppress(NoValue):
                return frozenset(evaluation.signs(evaluation.evaluate(expr, Point({}))))
        if expr.is_Add:
            return signs_of_sum(map(self.signs, expr.args))
        if expr.is_Mul:
            return signs_of_product(map(self.signs, expr.args))
        if expr.is_Pow:
            base = self.signs(expr.base)
            if expr.exp.is_Integer:
                return signs_of_power(base, expr.exp.p)
            if base <= NONNEGATIVE or expr.exp.is_Rational:
                return POSITIVE if 0 not in base else NONNEGATIVE
        return self._signs_of_function(expr)

    def _signs_of_function(self, expr: sp.Expr) -> Signs:
        args = expr.args
        if expr.func in _SIGN_OF and len(args) == 1:
            return self.signs(_SIGN_OF[expr.func](*args))
        if isinstance(expr, sp.gamma | sp.beta) and all(self.signs(x) == POSITIVE for x in args):
            return POSITIVE
        if isinstance(expr, sp.Max | sp.Min):
            if len(args) > _MOST_EXTREMUM_ARGS:
                return ANY
            pick = max if isinstance(expr, sp.Max) else min
            return frozenset(map(pick, product(*map(self.signs, args))))
        if isinstance(expr, sp.Piecewise):
            return frozenset().union(*(self.signs(value) for value, _ in args))
        rewritten = self.rewrite(expr)
        return ANY if rewritten is None else self.signs(rewritten)

    def _signs_by_normal_form(self, expr: sp.Expr) -> Signs:
        form = self.form.merge_exponentials(self.form(expr))
        found = self.form.signs_of_ratio(form)
        for condition in self.domain.conditions:
            if (
                len(found) > 1
                and isinstance(condition, Relational)
                and written.names(condition) & written.names(expr)
            ):
                with suppress(TooHard):
                    for signs in self._signs_by_condition(form, condition):
                        found &= signs
        return found

    def _signs_by_condition(self, form: Ratio, condition: Relational) -> Iterator[Signs]:
        """Yield sets that each contain the sign of `form`, given that the condition holds.

        The condition states the sign of g, the difference of its sides. The form f is written as
        g + (f - g), as -g + (f + g), and as g · f/g.
        """
        gap = self.form.merge_exponentials(self.form(subtract(*condition.args)))
        if not gap:
            return
        stated = frozenset(evaluation.HOLDS_FOR[condition.func])
        yield signs_of_sum([stated, self.form.signs_of_ratio(form - gap)])
        negated = signs_of_product([stated, NEGATIVE])
        yield signs_of_sum([negated, self.form.signs_of_ratio(form + gap)])
        quotient = form / gap
        # Where g is zero, the quotient may have no value.
        if 0 not in stated & self.form.signs_of_polynomial(quotient.bottom):
            yield signs_of_product([stated, self.form.signs_of_ratio(quotient)])

    def rewrite(self, expr: sp.Expr) -> sp.Expr | None:
        """Return the same value in simpler functions, or None if the domain does not allow that."""
        args = expr.args
        if expr.func in _IDENTITIES:
            return _IDENTITIES[expr.func](*args)
        if expr.is_Pow and expr.base.is_Pow and expr.exp.is_Rational:
            inner = expr.base
            if inner.exp.is_even and inner.exp.is_Integer:  # (x^2)^r = |x|^(2r)
                return written.power(_call(sp.Abs, inner.base), inner.exp * expr.exp)
        if isinstance(expr, sp.Abs | sp.sign | sp.Max | sp.Min | sp.Piecewise):
            return self._only_branch(expr)
        if isinstance(expr, sp.beta) and all(self.signs(x) == POSITIVE for x in args):
            top = multiply(*(_call(sp.gamma, x) for x in args))
            return divide(top, _call(sp.gamma, written.add(*args)))
        if isinstance(expr, sp.binomial):
            n, k = args
            rest = subtract(n, k)
            if all(self.signs(part) <= NONNEGATIVE for part in (n, k, rest)):
                top = _factorial_as_gamma(n)
                return divide(top, multiply(_factorial_as_gamma(k), _factorial_as_gamma(rest)))
        return None

    def _only_branch(self, expr: sp.Expr) -> sp.Expr | None:
        """Return the branch of an abs, sign, max, min or case that applies on the whole domain."""
        args = expr.args
        if isinstance(expr, sp.Abs):
            (x,) = args
            signs = self.signs(x) - {0}
            return multiply(sp.Integer(min(signs)), x) if len(signs) == 1 else None
        if isinstance(expr, sp.sign):
            (x,) = args
            signs = self.signs(x)
            return multiply(sp.Integer(min(signs)), ONE) if len(signs) == 1 else None
        if isinstance(expr, sp.Max | sp.Min):
            order = sp.Ge if isinstance(expr, sp.Max) else sp.Le
            for a in args:
                if all(a is b or self.holds(order(a, b, evaluate=False)) for b in args):
                    return a
            return None
        for value, condition in args:
            if self._holds_with_values(condition):
                return value
            if not self.holds(_negation(condition)):
                break
        return None

    def holds(self, condition: sp.Basic) -> bool:
        """True if it certainly holds wherever its sides have values; False if that is not known."""
        if isinstance(condition, sp.And):
            return all(map(self.holds, condition.args))
        if isinstance(condition, sp.Or):
            return any(map(self.holds, condition.args))
        if not isinstance(condition, Relational):
            return condition is sp.true
        left, right = condition.args
        if isinstance(condition, sp.Eq) and right == _call(sp.floor, left):
            return self._is_integer(left)
        wanted = evaluation.HOLDS_FOR[condition.func]
        gap = left if right == 0 else subtract(left, right)
        if 0 in wanted:
            with suppress(TooHard):
                if not self.form.merge_exponentials(self.form(gap)):
                    return True
        return self.signs(gap) <= wanted

    def _holds_with_values(self, condition: sp.Basic) -> bool:
        """Whether it holds and its sides have values, as the condition of a case must."""
        if isinstance(condition, sp.And):
            return all(map(self._holds_with_values, condition.args))
        if isinstance(condition, sp.Or):
            return any(map(self._holds_with_values, condition.args))
        return self.holds(condition) and all(map(self.has_value, condition.args))

    def _is_integer(self, expr: sp.Expr) -> bool:
        if expr.is_Add or expr.is_Mul:
            return all(map(self._is_integer, expr.args))
        return bool(expr.is_Integer or (expr.is_Symbol and expr.name in self.domain.integers))

    def has_value(self, expr: sp.Basic) -> bool:
        """Whether the expression certainly has a finite real value throughout."""
        if isinstance(expr, sp.Piecewise):
            branch = self.rewrite(expr)
            return branch is not None and self.has_value(branch)
        if not expr.args:
            return bool(expr.is_Symbol or expr.is_Rational or expr.is_NumberSymbol)
        known = expr.is_Add or expr.is_Mul or expr.is_Pow or expr.func in ROWS
        return known and all(map(self.has_value, expr.args)) and all(map(self.holds, needs(expr)))


def _negation(condition: sp.Basic) -> sp.Basic:
    """Return a condition that implies that this one fails."""
    if isinstance(condition, sp.And):
        return written.build(sp.Or, map(_negation, condition.args))
    if isinstance(condition, sp.Or):
        return written.build(sp.And, map(_negation, condition.args))
    return condition.negated if isinstance(condition, Relational) else sp.false


def follows(condition: sp.Basic, domain: Domain) -> bool:
    """True if the condition certainly holds on the domain."""
    condition, domain = without_elements(condition, domain)
    with suppress(TooHard):
        return all(facts.holds(condition) for facts in covering_facts(domain))
    return False


def sign_of(expr: sp.Expr, domain: Domain) -> type[sp.Basic] | None:
    """Return the strongest relation that the expression certainly has to 0, such as `sp.Gt`."""
    expr, domain = without_elements(expr, domain)
    with suppress(TooHard):
        found = frozenset().union(*(facts.signs(expr) for facts in covering_facts(domain)))
        strongest_first = (sp.Gt, sp.Lt, sp.Ge, sp.Le)
        return next((head for head in strongest_first if found <= evaluation.HOLDS_FOR[head]), None)
    return None


def has_value(expr: sp.Basic, domain: Domain) -> bool:
    """Whether the expression certainly has a finite real value on the whole domain."""
    expr, domain = without_elements(expr, domain)
    with suppress(TooHard):
        return all(facts.has_value(expr) for facts in covering_facts(domain))
    return False


def inside(node: sp.Basic, domain: Domain) -> Domain:
    """Return the domain of the node's body, with the ranges of the variables that it binds."""
    for variable in written.bound_variables(node):
        domain = domain.without(variable.name)
    if not isinstance(node, sp.Integral | sp.Sum | sp.Product):
        return domain
    # An integral may run backwards, and its ends do not count.
    is_integral = isinstance(node, sp.Integral)
    order = sp.Lt if is_integral else sp.Le
    for variable, low, high in (limit for limit in reversed(node.limits) if len(limit) == 3):
        if not is_integral:
            domain &= Domain(integers=frozenset([variable.name]))
        if written.names(sp.Tuple(low, high)) & {v.name for v in written.bound_variables(node)}:
            continue
        forwards = low is -sp.oo or high is sp.oo or not is_integral
        if forwards or follows(sp.Le(low, high, evaluate=False), domain):
            pairs = [(low, variable), (variable, high)]
            finite = [pair for pair in pairs if not {sp.oo, -sp.oo} & {*pair}]
            domain = domain.given(*(order(*pair, evaluate=False) for pair in finite))
    return domain


def without_cases(
    expr: sp.Basic, domain: Domain, only: Callable[[sp.Basic], object] = kinks
) -> sp.Basic:
    """Replace each abs, max, min and case by its branch, if it has only one on the domain.

    `only` selects the nodes to try.
    """
    if not any(map(only, written.nodes(expr))):
        return expr
    inner = inside(expr, domain)
    args = [without_cases(arg, domain if i else inner, only) for i, arg in enumerate(expr.args)]
    if args != list(expr.args):
        expr = written.build(expr.func, args)
    with suppress(TooHard):
        if only(expr) and has_value(sp.Add(*kinks(expr), evaluate=False), domain):
            scalar, domain = without_elements(expr, domain)
            branch, *others = {facts.rewrite(scalar) for facts in covering_facts(domain)}
            if branch is not None and not others:
                elements = {symbol: element for element, symbol in element_symbols(expr).items()}
                return written.substitute(branch, elements)
    return expr
