"""Whether a mean exists, from how its integrand behaves at the ends of the support."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from flint import arb

from sharpen_sym.precise.values import Divergent, NoValue
from sharpen_sym.refereeing.symbols.terms import Term

# An end is approached to these powers of two, as far as the arithmetic reaches.
_DEPTHS = (64, 100, 1000, 20_000)
_SLACK = 1e-9  # 1/x diverges, though its lower-order terms may fall a little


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
    shares: list[arb] = []
    for depth in _DEPTHS:
        if end.is_finite():
            distance = arb(2) ** -depth
            point = end + side * distance
        else:
            distance = arb(2) ** depth
            point = -side * distance
        try:
            share = f(point) * distance
        except NotIntegrable as inner:
            return inner.sign
        except NoValue:
            break
        if shares and abs(share) < abs(shares[-1]) * (1 - _SLACK):
            return None
        if share.contains(0) or not share.rad() < abs(share) * _SLACK:
            break
        shares.append(share)
    if len(shares) < 2:
        return None
    if any(one * other < 0 for one, other in pairwise(shares)):
        return 0
    return 1 if shares[0] > 0 else -1
