"""Whether a mean exists, from how its integrand behaves at the ends of the support."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from flint import arb

from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Divergent, NoValue

# An end is approached to these powers of two, in equal steps.
_DEPTHS = (64, 82, 100)
_DEEPEST = 2**120  # where even a slow decay has won, if the arithmetic reaches so far
_SLACK = 1e-14  # 1/x diverges, though its lower-order terms may fall a little


class NotIntegrable(Divergent):
    """Shown by the integrand itself, and not by a quadrature that fails to converge."""

    def __init__(self, sign: int) -> None:
        super().__init__("a moment does not exist", sign)


class NoMoment(Divergent):
    def __init__(self, moment: Term, sign: int) -> None:
        super().__init__("a moment does not exist", sign)
        self.moment = moment


def require_integrable(f: Callable[[arb], arb], ends: Sequence[tuple[arb, int]]) -> None:
    """Each end comes with the side from which it is approached: 1 from above, -1 from below."""
    signs = {_divergence(f, end, side) for end, side in ends} - {None}
    if signs:
        raise NotIntegrable(1 if signs == {1} else -1 if signs == {-1} else 0)


def _divergence(f: Callable[[arb], arb], end: arb, side: int) -> int | None:
    """The sign of the integral near this end if it is infinite, or 0 if it has none.

    The integral is infinite if each doubling of the approach adds no less than the last.
    """

    def share(distance: arb) -> arb:
        if end.is_finite():
            return f(end + side * distance) * distance
        return f(-side / distance) / distance

    shares: list[arb] = []
    for depth in _DEPTHS:
        try:
            shares.append(share(arb(2) ** -depth))
        except NotIntegrable as inner:
            return inner.sign
        except NoValue:
            return None
        if shares[1:] and not _is_no_less(shares[-1], shares[-2]):
            return None
    first, second, third = shares
    # Growth that slows down may still turn into decay.
    diverges = _is_no_less(third / second, second / first)
    with suppress(NoValue):
        # The point is not exact, so that nothing takes it for an integer and writes it out.
        deepest = share(arb(2) ** -_DEEPEST / 3)
        diverges = _is_no_less(deepest, third) or (diverges and not abs(deepest) < abs(third) / 2)
    if not diverges:
        return None
    if first * second < 0 or second * third < 0:
        return 0
    return 1 if first > 0 else -1


def _is_no_less(one: arb, other: arb) -> bool:
    """In size, and certainly."""
    return not other.contains(0) and bool(abs(one) > abs(other) * (1 - _SLACK))
