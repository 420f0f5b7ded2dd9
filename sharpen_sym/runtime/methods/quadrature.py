"""Adaptive Gauss-Lobatto quadrature over the whole line, in logarithms.

`integrator` builds two functions: `panel` applies the rule once, and `integral` halves the worst
panel until the error is small. A *doubt* is a bound on rounding error, and *noise* is its integral.
A node is a *blur* if its logarithm is unknown or inaccurate. A *veil* measures how much of a peak a
zero at the end of a panel may hide.

Export also prints these functions in other languages, with their names and comments. So they keep
to what `export.models.transpiling` reads, and have `where`, `&` and `|` for branches, which
also lets the loops vectorise.

`panel` returns `(peak, mass, size, noise, error, veil, width)`. The five in the middle are divided
by exp(peak), to keep them in range.

- `peak`: the largest log at a node, or the largest bound from `unseen` if that is higher.
- `mass`, `size`: the integrals of the integrand and of its absolute value.
- `noise`: the integral of the doubt, in units of `EPSILON`.
- `error`: the estimated error of the rule, with what the nodes may have missed. It may be inf.
- `veil`: 0 if no end seems to hide a peak, and inf if nothing limits that peak.
- `width`: the signed length that the nodes span. Towards an infinite end it is 8 + 3 |start| long.

In `panel`, `even` and `odd` are the two highest Legendre coefficients of the integrand. `bends` is
the even one for exp(log) alone, so it is near 0 where the nodes resolve exp(log). `gaps` is
positive if the log or the factor is unknown at an inner node. A log of -inf counts as unknown.

`integral` returns `(mass, doubt, size, level)`. The first three are divided by exp(level), where
`level` is the highest peak of any panel that matters. The doubt covers both the noise and the error
of the rule, in units of `EPSILON`. It is NaN unless the size is positive.

At the start of each pass of its loop, the first `count` panels cover the line, and the first `done`
of them have been evaluated. Each pass evaluates one panel, `k`:

- If done < count, `k` is the first panel that waits, and `done` grows by one.
- Otherwise `k` is the worst panel, cut down to its first half. Its second half waits in the slot
  `count`, and `count` grows by one. Every pass writes that slot, but only a split keeps it.

The loop ends when no panel waits, and either the error is at most `aim` times the size or it is
`stuck`: the worst panel is too short to halve, or the slots are used up. Being stuck raises
nothing, but leaves a large doubt. A veil counts only on a panel that starts or ends at a cut. There
a veil above `aim` makes the panel's error infinite, so that it is halved.

`PLACES` and `WEIGHTS` are the rule on [0, 1]. More `NODES` resolve more in one panel, more `CELLS`
give `unseen` shorter stretches to bound, and `MOST_PANELS` limits the work. The bare numbers in
`panel` are heuristics. Caution in them costs more panels and more refusals.

- 1e290 stands for a factor that overflowed.
- 1e9 is the ratio of doubt to size from which a log is a blur, and noise excuses no error.
- 1000 weighs a panel with gaps, so that it passes only if its size is negligible.
- 100 is the least length, in widths, that is assumed for the tail beyond an infinite panel.
- 1e-9 is the size of `bends` below which there is no veil.
"""

from collections.abc import Callable
from math import copysign, inf, nan
from typing import Any

import numpy as np
from numpy.polynomial.legendre import Legendre

from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.runtime.primitives import each, highest, larger, loose_sum, scratch, where
from sharpen_sym.runtime.special.elementary import exp

NODES = 32

_LAST = Legendre.basis(NODES - 1)
_ROOTS = _LAST.deriv().roots().real  # From NumPy 2.5 on, their type is complex.
_ROOTS = _ROOTS - _LAST.deriv()(_ROOTS) / _LAST.deriv(2)(_ROOTS)
_NODES = np.array([-1, *(_ROOTS - _ROOTS[::-1]) / 2, 1])

PLACES = (1 + _NODES) / 2
WEIGHTS = 1 / (NODES * (NODES - 1) * _LAST(_NODES) ** 2)
# These give the two highest coefficients of the polynomial through the nodes.
EVEN, ODD = (
    WEIGHTS * Legendre.basis(degree)(_NODES) * np.sqrt(2 * degree + 1)
    for degree in (NODES - 2, NODES - 1)
)

# Between the nodes, the integrand is bounded on cells of equal width.
CELLS = 8
LEFT = np.arange(CELLS) / CELLS
RIGHT = LEFT + 1 / CELLS


MOST_PANELS, LAST = 400, NODES - 1
STEEP = 2  # more than the logarithm of an integrable pole gains from one node to the next
LOWEST = -1e300  # the logarithm of nothing
FADED = 1e-20  # of the highest node of a panel
FLAT = 1e-6  # a smaller relative fall from one node to the next may be rounding
MARGIN = 2.0**-30  # of a panel: how far its cells keep from an end where the integrand has no value


def _nothing_unseen(start: float, end: float, left: float, right: float, *given: float) -> float:
    return -inf


def integrator(
    integrand: Callable[..., Any],
    cuts: Callable[..., Any],
    aim: float,
    unseen: Callable[..., float] = _nothing_unseen,
) -> Any:
    """`integrand(u, *given)` is exp(log) factor, and gives both, each followed by its doubt.

    `cuts(*given)` mark where it may peak or bend, and rise to infinity. `aim` is the relative error
    to reach. `unseen(start, end, left, right, *given)` is the logarithm of the mass that nodes
    could miss between the shares `left` and `right` of a panel.
    """

    def panel(start: float, end: float, *given: float) -> tuple[float, ...]:
        """Lobatto's rule from start to end, or some way towards an infinite end."""
        width = where(abs(end) < inf, end - start, copysign(8 + 3 * abs(start), end))
        logs = scratch(NODES)
        heights = scratch(NODES)
        doubts = scratch(NODES)
        blurs = scratch(NODES)
        for j in each(NODES):
            log, log_doubt, factor, doubt = integrand(start + width * PLACES[j], *given)
            # A factor that overflows counts as huge and doubtful, except for a pole at an end.
            huge = 1e290 * PLACES[j] * (1 - PLACES[j])
            doubt = where(abs(factor) == inf, huge / EPSILON, doubt)
            factor = where(abs(factor) == inf, huge, factor)
            known = abs(log) + abs(factor) < inf
            logs[j] = where(known, log, LOWEST)
            heights[j] = where(known, factor, 0.0)
            doubts[j] = where(known, doubt + abs(factor) * (log_doubt + 2), 0.0)
            blurs[j] = where(known & (log_doubt < 1e9 * (1 + abs(log))), 0.0, 1.0)
        top = LOWEST
        for j in each(NODES):
            top = larger(top, logs[j])
        # A factor that is zero at an end, as a slope is at a peak, veils what exp(log) does there.
        zero_first = (2 * abs(heights[0]) <= abs(heights[1])) & (logs[0] > LOWEST)
        zero_last = (2 * abs(heights[LAST]) <= abs(heights[LAST - 1])) & (logs[LAST] > LOWEST)
        mass, size, noise, even, odd, bends, gaps = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for j in each(NODES):
            scale = exp(logs[j] - top)
            heights[j] = heights[j] * scale
            mass = loose_sum(mass, WEIGHTS[j] * heights[j])
            size = loose_sum(size, WEIGHTS[j] * abs(heights[j]))
            # A doubt overflows a little before its value does, where the integrand has faded.
            has_noise = scale > where(doubts[j] < inf, 0.0, FADED)
            noise = loose_sum(noise, where(has_noise, WEIGHTS[j] * doubts[j] * scale, 0.0))
            even = loose_sum(even, EVEN[j] * heights[j])
            odd = loose_sum(odd, ODD[j] * heights[j])
            bends = loose_sum(bends, EVEN[j] * scale)
            gaps = loose_sum(gaps, where(logs[j] > LOWEST, 0.0, PLACES[j] * (1 - PLACES[j])))
        # The two highest terms of the polynomial through the nodes, beyond what noise explains.
        error = abs(even) + abs(odd) - where(noise < 1e9 * size, 4 * noise * EPSILON, 0.0)
        error = where(error > 0, error, 0.0) * abs(width)
        # Where the integrand has no value between the ends, it must have faded already.
        error = error + where(gaps > 0, 1000 * size * (1 + abs(width)), 0.0)
        last = abs(heights[LAST])
        # A tail that hardly falls may be very long, however large the rest of the integral is.
        fall = abs(heights[LAST - 1]) - last
        length = abs(width) * (100 + where(fall > 0, PLACES[1] * last / fall, 0.0))
        beyond = where(fall >= FLAT * last, last * length, inf)
        error = error + where(abs(end) < inf, 0.0, beyond)
        veiled = where((zero_first | zero_last) & (abs(bends) > 1e-9), abs(bends), 0.0)
        # If the zero is in exp(log) itself, nothing limits a peak that the nodes rise towards.
        rises_first = (blurs[0] > 0) & (logs[1] > logs[2] + STEEP)
        rises_last = (blurs[LAST] > 0) & (logs[LAST - 1] > logs[LAST - 2] + STEEP)
        veiled = where(rises_first | rises_last, inf, veiled)
        inner_start = start + where(blurs[0] > 0, MARGIN * width, 0.0)
        inner_end = end - where(blurs[LAST] > 0, MARGIN * width, 0.0)
        missed = LOWEST
        for j in each(CELLS):
            bound = unseen(inner_start, inner_end, LEFT[j], RIGHT[j], *given)
            missed = larger(missed, where(abs(bound) < -LOWEST, bound, copysign(LOWEST, bound)))
        # What the nodes could miss counts as an error, and may be far above all that they show.
        peak = where(missed > top, missed, top)
        shrink = exp(top - peak)
        error = error * shrink + where(missed > LOWEST, CELLS * exp(missed - peak), 0.0)
        span = abs(width) * shrink
        return peak, mass * span, size * span, noise * span, error, veiled * shrink, width

    def integral(*given: float) -> tuple[float, ...]:
        """The integral is exp(level) mass. The panel with the largest error is halved.

        In logarithms even a far, narrow peak draws the panels towards it.
        """
        starts = scratch(MOST_PANELS)
        ends = scratch(MOST_PANELS)
        middles = scratch(MOST_PANELS)
        tops = scratch(MOST_PANELS)
        masses = scratch(MOST_PANELS)
        sizes = scratch(MOST_PANELS)
        noises = scratch(MOST_PANELS)
        errors = scratch(MOST_PANELS)
        veils = scratch(MOST_PANELS)
        places = cuts(*given)
        starts[0] = places[0]
        ends[0] = -inf
        count = len(places)
        for j in range(count - 1):
            starts[j + 1] = places[j]
            ends[j + 1] = places[j + 1]
        level, mass, size, noise, error, worst, done = LOWEST, 0.0, 0.0, 0.0, 0.0, 0, 0
        stuck = False
        while (done < count) | ((error > aim * size) & (not stuck)):
            waiting = done < count
            k = done if waiting else worst
            starts[count] = middles[worst]
            ends[count] = ends[worst]
            ends[k] = where(waiting, ends[k], middles[worst])
            top, mass, size, noise, error, veiled, width = panel(starts[k], ends[k], *given)
            count = count if waiting else count + 1
            done = done + 1 if waiting else done
            middles[k] = starts[k] + width / 2
            tops[k] = top
            masses[k] = mass
            sizes[k] = size
            noises[k] = noise
            errors[k] = error
            veils[k] = 0.0
            for j in range(len(places) - 1):  # a peak that the formula shows is at a cut
                veils[k] = where(
                    (starts[k] == places[j]) | (ends[k] == places[j]), veiled, veils[k]
                )
            # The level can fall too, if the halves of a panel miss a peak that it had hit.
            level = LOWEST
            for j in each(done):
                matters = (sizes[j] + veils[j] + errors[j] > 0) | (noises[j] > 0)
                tops[j] = where(matters, tops[j], LOWEST)
                level = larger(level, tops[j])
            risks = scratch(MOST_PANELS)
            mass, size, noise, error = 0.0, 0.0, 0.0, 0.0
            for j in each(done):
                scale = exp(tops[j] - level)
                is_known = (errors[j] < inf) & (veils[j] * scale <= aim)
                risks[j] = where(is_known, errors[j] * scale, inf)
                mass = loose_sum(mass, masses[j] * scale)
                size = loose_sum(size, sizes[j] * scale)
                noise = loose_sum(noise, where(scale > 0, noises[j] * scale, 0.0))
                error = loose_sum(error, risks[j])
            worst = highest(risks, done)
            finest = abs(middles[worst] - starts[worst]) <= EPSILON * abs(starts[worst])
            stuck = finest | (count >= MOST_PANELS - 1)
        doubt = where(size > 0, noise + error / EPSILON + 4 * size, nan)
        return mass, doubt, size, level

    return integral
