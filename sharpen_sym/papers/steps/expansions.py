"""Check steps that hold in a limit: those with O(·), o(·), dots or ≈.

One symbol at a time is sent to 0 or ∞. At two points on the way, the gap between the sides is
divided by its bound, and the step seems to hold if that ratio shrinks, or for O(·) does not grow.
`is_confirmed` then asks `checking` for a better answer.

For example, exp(h) = 1 + h + O(h²) has the gap exp(h) - 1 - h and the bound h². Their ratio is near
1/2 at both h = 10⁻⁴ and h = 10⁻⁸, so the step seems to hold as h → 0.

A `World` is one seeded draw of values for the other symbols. Among terms, an O(·) or o(·) has the
name "order", and the dots that end a series have the name "rest".
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sympy as sp
from flint import arb

from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.frame import World
from sharpen_sym.checking.worlds.translation import Translation
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import NoValue, Undefined
from sharpen_sym.papers.context.mentions import Mention
from sharpen_sym.papers.steps.second_opinion import Unconfirmed
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written

_SECONDS = 3  # of counted work
# On the way to each limit: a point that is near it, and one that is nearer, as powers of ten.
_POINTS = {"0": (-4, -8), "∞": (4, 8)}
# The factors by which the ratio must shrink between the two points, or may grow.
_SHRINKS_FOR_APPROXIMATION = 50
_SHRINKS_FOR_LITTLE_O = 10
_GROWS_FOR_BIG_O = 2
_GROWS_TO_REFUTE = 50
_LARGEST_RATIO_FOR_APPROXIMATION = 1e-3


def stated_limits(mentions: Iterable[Mention]) -> dict[int, tuple[tuple[str, str], ...]]:
    """Return, by paragraph, the letter and the target of each `n → ∞` or `h → 0⁺`."""
    found: dict[int, tuple[tuple[str, str], ...]] = {}
    for mention in mentions:
        tree = mention.statement.tree
        if isinstance(tree, s.RelationChain) and tree.signs in (("→",), ("↓",), ("↑",)):
            variable, target = map(as_written, tree.sides)
            limit = (variable, target.strip("+⁺^"))
            found[mention.paragraph] = (*found.get(mention.paragraph, ()), limit)
    return found


def orders_in(term: Term) -> list[Term]:
    """List its O(·) and o(·) terms."""
    return [part for part in term.walk() if part.name == "order"]


class Expansion(NamedTuple):
    left: Term
    right: Term
    limits: dict[str, str]  # that the text states

    @property
    def orders(self) -> list[Term]:
        return orders_in(t.Plus(self.left, self.right))

    @property
    def gap(self) -> Term:
        return t.minus(self.left, self.right).replaced(dict.fromkeys(self.orders, t.ZERO))


class Approach(NamedTuple):
    """How the gap behaves as one symbol goes to one limit."""

    symbol: Term
    target: str
    near: arb  # the gap between the sides over its bound, at the first point
    nearer: arb  # and at the second
    bound_vanishes: bool


def _summands(term: Term) -> Iterator[Term]:
    if isinstance(term, t.Plus):
        for arg in term.args:
            yield from _summands(arg)
    elif term.name != "rest":
        yield term


def _targets(symbol: Term, expansion: Expansion, world: World) -> list[str]:
    """List the limits to try: where the text sends it, or else ∞ for a count, or else both."""
    if repr(symbol) in expansion.limits:
        return [target for target in _POINTS if target == expansion.limits[repr(symbol)]]
    return ["∞"] if symbol.stem in world.setting.counts else list(_POINTS)


def _approach(world: World, expansion: Expansion, symbol: Term, target: str) -> Approach | None:
    """Measure the gap against its bound: the largest O(·), or else the least term on the right.

    None if the limit cannot be meant, because an O(·) grows in it and swallows a term beside it.
    """
    orders, ratios, bounds = expansion.orders, [], []
    terms = [term for term in _summands(expansion.right) if not orders_in(term)]
    for power in _POINTS[target]:
        at = world.root.where(world.root.canonical(symbol), arb(10) ** power, ("limit", power))
        sizes = [balls.magnitude(at.value(term)) for term in terms]
        errors = [balls.magnitude(at.value(order.operand)) for order in orders]
        bounds.append(max(errors) if orders else min(sizes))
        miss = at.value(expansion.gap)
        vanishes = all(each.contains(0) for each in balls.entries(miss))
        ratios.append((0 if vanishes else balls.magnitude(miss)) / bounds[-1])
    near, nearer = ratios
    first_bound, last_bound = bounds
    bound_vanishes = bool(last_bound < first_bound)
    if orders and not bound_vanishes and any(size < last_bound for size in sizes):
        return None
    return Approach(symbol, target, near, nearer, bound_vanishes)


def _approaches(world: World, expansion: Expansion) -> Iterator[Approach]:
    sizes = [order.operand for order in expansion.orders] or [expansion.right]
    symbols = [each for size in sizes for each in t.free(size) if isinstance(each, Sym)]
    sums = (part for part in expansion.gap.walk() if type(part) is t.Ranged)
    ends = [end for part in sums for end in part.limits]
    for symbol in dict.fromkeys(symbols):
        # an array, or a limit of a sum
        if symbol.stem in world.setting.shapes.ranks or symbol in ends:
            continue
        for target in _targets(symbol, expansion, world):
            try:
                if approach := _approach(world, expansion, symbol, target):
                    yield approach
            except Undefined:
                continue


def _seems_to_hold(approach: Approach, orders: list[Term]) -> bool:
    near, nearer = approach.near, approach.nearer
    if not orders:
        is_small = nearer < _LARGEST_RATIO_FOR_APPROXIMATION
        return bool(is_small and nearer <= near / _SHRINKS_FOR_APPROXIMATION)
    if all(order.stem.letter == "o" for order in orders):
        return bool(nearer <= near / _SHRINKS_FOR_LITTLE_O)
    return bool(nearer <= _GROWS_FOR_BIG_O * near)


def holds_in_a_limit(world: World, expansion: Expansion) -> bool:
    """Whether it seems to hold in some limit. This is only an estimate."""
    orders, approaches = expansion.orders, list(_approaches(world, expansion))
    passing = [each for each in approaches if _seems_to_hold(each, orders)]
    if not orders:
        return bool(passing)
    if any(each.bound_vanishes for each in passing):
        return True
    if passing or not approaches:
        raise Unconfirmed("O(·) is checked only where it vanishes, as one symbol goes to 0 or ∞")
    return False


def _status(world: World, expansion: Expansion, approach: Approach) -> Status | None:
    """Return what `checking` says of the O(·) in this limit, or None if it cannot be asked."""
    translation = Translation(world)
    root, x = translation.world.root, translation.symbol()
    variables = {approach.symbol: x}
    try:
        gap = translation.expr(expansion.gap, root, variables)
        sizes = [translation.expr(order.operand, root, variables) for order in expansion.orders]
    except NoValue:
        return None
    if translation.values:
        return None
    limit = sp.Tuple(x, sp.S.Zero if approach.target == "0" else sp.oo)
    bound = written.add(*(written.build(sp.Order, [size, limit]) for size in sizes))
    is_whole = approach.symbol.stem in world.setting.counts and approach.target == "∞"
    domain = Domain((sp.Gt(x, 0),), frozenset([x.name] if is_whole else []))
    return judge(Claim(written.build(sp.Eq, [gap, bound]), domain), seconds=_SECONDS).status


def is_confirmed(world: World, expansion: Expansion, holds: bool) -> bool:
    """Whether `checking`, which goes much nearer to the limit, finds the same where it can."""
    if not (orders := expansion.orders):
        return True
    approaches = list(_approaches(world, expansion))
    if holds:
        passing = (a for a in approaches if a.bound_vanishes and _seems_to_hold(a, orders))
        statuses = (_status(world, expansion, approach) for approach in passing)
        return any(status is None or status.holds for status in statuses)
    for approach in approaches:
        status = _status(world, expansion, approach)
        has_grown = approach.nearer > _GROWS_TO_REFUTE * approach.near
        if not (has_grown if status is None else status is Status.REFUTED):
            return False
    return True
