"""Steps that hold in a limit: those with O(·), o(·), dots or ≈."""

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


def stated_limits(mentions: Iterable[Mention]) -> dict[int, tuple[tuple[str, str], ...]]:
    """By paragraph: the letter and the target of each `n → ∞` or `h → 0⁺`."""
    found: dict[int, tuple[tuple[str, str], ...]] = {}
    for mention in mentions:
        tree = mention.statement.tree
        if isinstance(tree, s.RelationChain) and tree.signs in (("→",), ("↓",), ("↑",)):
            variable, target = map(as_written, tree.sides)
            limit = (variable, target.strip("+⁺^"))
            found[mention.paragraph] = (*found.get(mention.paragraph, ()), limit)
    return found


def orders_in(term: Term) -> list[Term]:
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
    symbol: Term
    target: str
    near: arb  # the gap between the sides over its bound
    nearer: arb
    bound_vanishes: bool


def _summands(term: Term) -> Iterator[Term]:
    if isinstance(term, t.Plus):
        for arg in term.args:
            yield from _summands(arg)
    elif term.name != "rest":
        yield term


def _targets(symbol: Term, expansion: Expansion, world: World) -> list[str]:
    """Where the text sends it. By custom a count grows."""
    if repr(symbol) in expansion.limits:
        return [target for target in _POINTS if target == expansion.limits[repr(symbol)]]
    return ["∞"] if symbol.stem in world.setting.counts else list(_POINTS)


def _approach(world: World, expansion: Expansion, symbol: Term, target: str) -> Approach | None:
    """The bound is the largest O(·), or else the least term on the right.

    None if the limit cannot be meant, because an O(·) grows in it and swallows a term beside it.
    """
    orders, ratios, bounds = expansion.orders, [], []
    terms = [term for term in _summands(expansion.right) if not orders_in(term)]
    for power in _POINTS[target]:
        at = world.root.where(world.root.canonical(symbol), arb(10) ** power, ("limit", power))
        sizes = [balls.magnitude(at.value(term)) for term in terms]
        errors = [balls.magnitude(at.value(order.args[0])) for order in orders]
        bounds.append(max(errors) if orders else min(sizes))
        miss = at.value(expansion.gap)
        vanishes = all(each.contains(0) for each in balls.entries(miss))
        ratios.append((0 if vanishes else balls.magnitude(miss)) / bounds[-1])
    bound_vanishes = bool(bounds[1] < bounds[0])
    if orders and not bound_vanishes and any(size < bounds[1] for size in sizes):
        return None
    return Approach(symbol, target, ratios[0], ratios[1], bound_vanishes)


def _approaches(world: World, expansion: Expansion) -> Iterator[Approach]:
    sizes = [order.args[0] for order in expansion.orders] or [expansion.right]
    symbols = [each for size in sizes for each in t.free(size) if isinstance(each, Sym)]
    sums = (part for part in expansion.gap.walk() if type(part) is t.Ranged)
    ends = [end for part in sums for end in part.args[2:]]
    for symbol in dict.fromkeys(symbols):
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
        return bool(nearer < 1e-3 and nearer <= near / 50)
    is_little = all(order.stem.letter == "o" for order in orders)
    return bool(nearer <= (near / 10 if is_little else 2 * near))


def holds_in_a_limit(world: World, expansion: Expansion) -> bool:
    """By two points on the way to each limit, so that it is only an estimate."""
    orders, approaches = expansion.orders, list(_approaches(world, expansion))
    hopeful = [each for each in approaches if _seems_to_hold(each, orders)]
    if not orders:
        return bool(hopeful)
    if any(each.bound_vanishes for each in hopeful):
        return True
    if hopeful or not approaches:
        raise Unconfirmed("O(·) is checked only where it vanishes, as one symbol goes to 0 or ∞")
    return False


def _status(world: World, expansion: Expansion, approach: Approach) -> Status | None:
    """What `checking` says of the O(·) in this limit; None if the step has no translation."""
    translation = Translation(world)
    root, x = translation.world.root, translation.symbol()
    variables = {approach.symbol: x}
    try:
        gap = translation.expr(expansion.gap, root, variables)
        sizes = [translation.expr(order.args[0], root, variables) for order in expansion.orders]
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
        hopeful = (a for a in approaches if a.bound_vanishes and _seems_to_hold(a, orders))
        statuses = (_status(world, expansion, approach) for approach in hopeful)
        return any(status is None or status.holds for status in statuses)
    for approach in approaches:
        status = _status(world, expansion, approach)
        has_grown = approach.nearer > 50 * approach.near
        if not (has_grown if status is None else status is Status.REFUTED):
            return False
    return True
