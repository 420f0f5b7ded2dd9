"""Repairs of an expansion: the coefficient that its error asks for, or the order that it has."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from flint import ctx

from sharpen_sym.checking.orders import Approach, Remainder, excess_power
from sharpen_sym.checking.preparation import prepare
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.values import NoValue, ball
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.printing import as_text


def corrections(claim: Claim) -> Iterator[tuple[sp.Basic, str]]:
    """Candidates, each with the words for it."""
    remainder = Remainder(*prepare(claim)[:2])
    approaches = (
        a for base in remainder.bases() for a in remainder.approaches(remainder.lefts[0], base)
    )
    if (approach := next((each for each in approaches if each.grows), None)) is None:
        return
    left, right = claim.relation.args
    for total in (node for node in written.nodes(right) if node.is_Add):
        for term in (each for each in total.args if not each.has(sp.Order)):
            doubled = _with_right(claim, _with_term(right, total, term, written.add(term, term)))
            for factor in _factors(remainder, doubled, approach):
                new = factor * written.evaluated(term)
                repaired = sp.Eq(left, _with_term(right, total, term, new), evaluate=False)
                change = "dropped" if new == 0 else as_text(new)
                yield repaired, f"the term {as_text(term)} on the right is {change}"
    orders = right.atoms(sp.Order)
    if len(orders) == 1 and (power := excess_power(remainder, approach)):
        (order,), x, target = orders, remainder.variable, remainder.target
        x = next(each for each in order.variables if each.name == x.name)
        large = 1 / (x - target) if target.is_finite else x
        wider = sp.Order(order.expr * large ** sp.Rational(round(6 * power), 6), *order.args[1:])
        widened = sp.Eq(left, written.substitute(right, {order: wider}), evaluate=False)
        yield widened, f"{as_text(order)} is {as_text(wider)}"


def _with_term(side: sp.Expr, total: sp.Expr, old: sp.Expr, new: sp.Expr) -> sp.Expr:
    """The side, with one term of a sum in it replaced."""
    terms = (new if term is old else term for term in total.args)
    return written.substitute(side, {total: written.add(*(term for term in terms if term != 0))})


def _with_right(claim: Claim, right: sp.Expr) -> Remainder:
    relation = sp.Eq(claim.relation.lhs, right, evaluate=False)
    return Remainder(*prepare(Claim(relation, claim.domain))[:2])


def _factors(remainder: Remainder, doubled: Remainder, approach: Approach) -> list[sp.Rational]:
    """What a term must be multiplied by, if the error tends to a multiple of it."""
    effect = written.subtract(doubled.centre, remainder.centre)
    with suppress(NoValue), ctx.workprec(96 if is_estimated(effect) else 4096):
        far, near = (
            approach.errors[k] / ball(evaluate(effect, approach.points[k])) for k in (-2, -1)
        )
        if abs(far - near) < abs(near) / 50 and 1e-6 < abs(near) < 1e6:
            exact = sp.Rational(float(1 + near))
            limits = (10**k for k in range(7))
            fractions = dict.fromkeys(exact.limit_denominator(limit) for limit in limits)
            tolerance = float(abs(far - near).upper()) + 1e-12
            return [each for each in fractions if abs(each - exact) <= tolerance][:1]
    return []
