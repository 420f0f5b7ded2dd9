"""Propose repairs of a refuted claim with O(...): another coefficient, or another order.

In `exp(x) = 1 + x + x^2 + O(x^3)` the error tends to -1/2 times the term x^2, so that term should
be x^2/2. In `exp(x) = 1 + x + O(x^3)` the error exceeds its bound by one power of x, so the bound
should be O(x^2). The terms are those of `orders`, and `of_numbers` checks each proposal.
"""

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

_POWER_STEPS = 6  # A measured power is rounded to sixths, which hold halves and thirds.


def corrections(claim: Claim) -> Iterator[tuple[sp.Basic, str]]:
    """Yield each proposed relation, with the words that describe the change."""
    remainder = _remainder(claim)
    approaches = (
        a for base in remainder.bases() for a in remainder.approaches(remainder.lefts[0], base)
    )
    failing = next((each for each in approaches if each.grows), None)
    if failing is not None:
        yield from _other_coefficients(claim, remainder, failing)
        yield from _other_order(claim, remainder, failing)


def _remainder(claim: Claim) -> Remainder:
    relation, domain, _ = prepare(claim)
    return Remainder(relation, domain)


def _other_coefficients(
    claim: Claim, remainder: Remainder, approach: Approach
) -> Iterator[tuple[sp.Basic, str]]:
    left, right = claim.relation.args
    for total in (node for node in written.nodes(right) if node.is_Add):
        for term in (each for each in total.args if not each.has(sp.Order)):
            # The term may stand inside a product. Doubling it shows what it adds to the whole side.
            doubled = _with_term(right, total, term, written.add(term, term))
            changed = _remainder(Claim(sp.Eq(left, doubled, evaluate=False), claim.domain))
            factor = _factor(written.subtract(changed.centre, remainder.centre), approach)
            if factor is not None:
                new = factor * written.evaluated(term)
                repaired = sp.Eq(left, _with_term(right, total, term, new), evaluate=False)
                change = "dropped" if new == 0 else as_text(new)
                yield repaired, f"the term {as_text(term)} on the right is {change}"


def _with_term(side: sp.Expr, total: sp.Expr, old: sp.Expr, new: sp.Expr) -> sp.Expr:
    """The side, with one term of a sum in it replaced."""
    terms = (new if term is old else term for term in total.args)
    return written.substitute(side, {total: written.add(*(term for term in terms if term != 0))})


def _factor(effect: sp.Expr, approach: Approach) -> sp.Rational | None:
    """Return 1 + c as the simplest fraction, if the error tends to c times a term's `effect`."""
    with suppress(NoValue), ctx.workprec(96 if is_estimated(effect) else 4096):
        far, near = (
            approach.errors[k] / ball(evaluate(effect, approach.points[k])) for k in (-2, -1)
        )
        if abs(far - near) < abs(near) / 50 and 1e-6 < abs(near) < 1e6:
            exact = sp.Rational(float(1 + near))
            fractions = (exact.limit_denominator(10**digits) for digits in range(7))
            tolerance = float(abs(far - near).upper()) + 1e-12
            return next((each for each in fractions if abs(each - exact) <= tolerance), None)
    return None


def _other_order(
    claim: Claim, remainder: Remainder, approach: Approach
) -> Iterator[tuple[sp.Basic, str]]:
    left, right = claim.relation.args
    orders = right.atoms(sp.Order)
    if len(orders) != 1 or not (measured := excess_power(remainder, approach)):
        return
    (order,) = orders
    x = next(each for each in order.variables if each.name == remainder.variable.name)
    large = 1 / (x - remainder.target) if remainder.target.is_finite else x
    power = sp.Rational(round(_POWER_STEPS * measured), _POWER_STEPS)
    bound, *limits = order.args
    wider = sp.Order(bound * large**power, *limits)
    widened = sp.Eq(left, written.substitute(right, {order: wider}), evaluate=False)
    yield widened, f"{as_text(order)} is {as_text(wider)}"
