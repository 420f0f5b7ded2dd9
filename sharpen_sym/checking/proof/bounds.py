"""A lower and an upper bound for each variable, read off a domain's conditions.

Only scalars have bounds, so `without_elements` first gives each element of data a symbol.

A *box* is one choice of bounds for each variable. For 0 <= p <= 1 there are two boxes. One has the
bounds (0, 1), and covers 0 <= p < 1. The other has the bounds (1, 1), and covers p = 1.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, product

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.checking.preparation import single_elements
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.numerics.evaluate import HOLDS_FOR
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

_LOWER, _UPPER = 1, -1  # the sign of the variable minus its bound
_MOST_CLOSED_ENDS = 4  # for speed: each one doubles the number of boxes


@dataclass(frozen=True)
class Bound:
    value: sp.Expr
    closed: bool


Bounds = dict[str, tuple[Bound | None, Bound | None]]  # the lower and the upper, by name


def covering_bounds(domain: Domain) -> Iterator[Bounds]:
    """Yield boxes that together cover the domain.

    With both bounds, the normal form never reaches the upper one. So a closed upper end gets a box
    of its own.
    """
    # 0 <= k <= n says that n is not negative, too.
    spans = [(low, high) for low, high in _bounds(domain).values() if low and high]
    orders = (
        written.build(sp.Le if a.closed and b.closed else sp.Lt, [a.value, b.value])
        for a, b in spans
    )
    bounds = _bounds(domain.given(*(order for order in orders if len(written.names(order)) == 1)))
    ends = {name: high for name, (low, high) in bounds.items() if low and high and high.closed}
    if len(ends) > _MOST_CLOSED_ENDS:
        raise TooHard
    for chosen in product((False, True), repeat=len(ends)):
        at_their_ends = compress(ends, chosen)
        yield bounds | {name: (ends[name], ends[name]) for name in at_their_ends}


@lru_cache(maxsize=1_000)
def _bounds(domain: Domain) -> Bounds:
    """Choose bounds, none of them circular. One in other variables wins, else the tightest."""
    found: dict[str, dict[int, Bound]] = defaultdict(dict)

    def depends_on(expr: sp.Expr, name: str) -> bool:
        others = written.names(expr)
        through = (bound.value for other in others for bound in found[other].values())
        return name in others or any(depends_on(value, name) for value in through)

    usable = [
        c
        for c in domain.conditions
        if isinstance(c, Relational) and not c.has(sp.Ne, sp.Indexed, sp.oo, -sp.oo)
    ]
    for condition in sorted(usable, key=lambda c: len(written.names(c))):
        left, right = condition.args
        for symbol, value, direction in ((left, right, 1), (right, left, -1)):
            if symbol.is_Symbol and not depends_on(value, symbol.name):
                signs = {sign * direction for sign in HOLDS_FOR[condition.func]}
                _add_bound(found[symbol.name], value, signs, symbol.name in domain.integers)
                break
    return {name: (sides.get(_LOWER), sides.get(_UPPER)) for name, sides in found.items()}


def _add_bound(sides: dict[int, Bound], value: sp.Expr, signs: set[int], is_integer: bool) -> None:
    """Record that the variable minus `value` has these signs. An equation bounds both sides."""
    for side in signs - {0} or (_LOWER, _UPPER):
        bound = Bound(value, closed=0 in signs)
        if is_integer and value.is_Integer and not bound.closed:
            bound = Bound(value + side, closed=True)
        if side not in sides or not _is_tighter(sides[side], bound, side):
            sides[side] = bound


def _is_tighter(first: Bound, second: Bound, side: int) -> bool:
    if not (first.value.is_Rational and second.value.is_Rational):
        return False
    if first.value == second.value:
        return second.closed
    return bool((first.value - second.value) * side > 0)


def element_symbols(expr: sp.Basic) -> dict[sp.Basic, sp.Symbol]:
    """Return a symbol for each element of data whose index is free."""
    return {each: _symbol(each.base.name, each.indices) for each in single_elements(expr)}


def _symbol(data: str, indices: tuple[sp.Expr, ...]) -> sp.Symbol:
    return sp.Symbol(f"{data}{list(indices)}")


def without_elements(expr: sp.Basic, domain: Domain) -> tuple[sp.Basic, Domain]:
    """Replace elements such as y[n] by symbols, and give each the conditions on `y_i`.

    The domain must be in the form that `with_elements` gives.
    """
    if not expr.has(sp.Indexed):
        return expr, domain
    symbols = element_symbols(sp.Tuple(expr, *domain.conditions))
    conditions = tuple(written.substitute(c, symbols) for c in domain.conditions)
    found = replace(domain, conditions=conditions)
    for indices in dict.fromkeys(element.indices for element in symbols):
        data = {element.base.name for element in symbols if element.indices == indices}
        own = {f"{name}_i": _symbol(name, indices) for name in data}
        renaming = {sp.Symbol(name): symbol for name, symbol in own.items()}
        renaming[sp.Symbol("i")] = indices[0]
        general = (c for c in conditions if written.names(c) & own.keys())
        found &= Domain(
            tuple(written.substitute(condition, renaming) for condition in general),
            frozenset(own[name].name for name in domain.integers & own.keys()),
        )
    return written.substitute(expr, symbols), found
