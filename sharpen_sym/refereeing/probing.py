"""A quick look at whether a relation holds at ordinary points, to choose what is worth judging."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import sympy as sp
from flint import ctx, fmpq

from sharpen_sym.checking.comparison import side_value
from sharpen_sym.checking.preparation import prepare, proportion_as_equation
from sharpen_sym.checking.sampling import Sampler
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.functions import needs
from sharpen_sym.model.relations import Proportional
from sharpen_sym.precise.evaluate import HOLDS_FOR, difference, signs
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.precise.values import (
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    Value,
    ball,
)
from sharpen_sym.refereeing.shapes import counts, size

_BITS = 64
_DRAWS = 16


def subjects(relation: sp.Basic) -> list[str]:
    """The names by which a domain speaks of the relation's symbols and data."""
    data = {f"{base.name}_i" for base in relation.atoms(sp.IndexedBase)}
    return sorted(written.names(relation) | data)


def where_defined(relation: sp.Basic) -> Domain:
    """Conditions on the free symbols under which the logarithms, roots and powers are real."""
    free, found = written.names(relation), []
    for node in written.nodes(relation):
        if node.is_Pow and not node.exp.is_Integer:
            found.append(sp.Gt(node.base, 0, evaluate=False))
        elif isinstance(node, sp.log | sp.erfinv | sp.erfcinv | sp.asin | sp.acos | sp.atanh):
            found += needs(node)[:2]
        elif isinstance(node, sp.gamma | sp.beta):
            found += [sp.Gt(arg, 0, evaluate=False) for arg in node.args]
        elif isinstance(node, sp.factorial):
            found.append(sp.Ge(node.args[0], 0, evaluate=False))
        elif isinstance(node, sp.binomial):
            found.append(sp.Ge(*node.args, evaluate=False))
    # The sampler is slow to find the borders of anything more involved.
    plain = [c for c in found if size(c) < 14 and all(map(_is_arithmetic, written.nodes(c.lhs)))]
    kept = (
        c for c in plain if written.names(c) and written.names(c) <= free and not _is_evident(c)
    )
    ends = (end for node in relation.atoms(sp.Sum, sp.Product) for end in node.limits[0][1:])
    sizes = {f"{end.base.name}_i" for end in ends if end.is_Indexed}
    return Domain(tuple(dict.fromkeys(kept)), frozenset(sizes), where_defined=True)


def _is_arithmetic(node: sp.Basic) -> bool:
    return bool(
        node.is_Add or node.is_Mul or (node.exp.is_Integer if node.is_Pow else not node.args)
    )


def _is_evident(condition: sp.Basic) -> bool:
    """Whether it follows from all symbols being positive."""
    parts = (node.args for node in written.nodes(condition.lhs) if node.is_Add or node.is_Mul)
    numbers = (arg for args in parts for arg in args if arg.is_Number)
    signed = any(number < 0 for number in numbers)
    return condition.rhs == 0 and not signed


def positive(names: list[str]) -> Domain:
    return Domain(tuple(sp.Gt(sp.Symbol(name), 0, evaluate=False) for name in names))


def small(relation: sp.Basic, firm: Domain) -> Domain:
    """All that is neither a count nor stated otherwise lies between 0 and 1."""
    names = [name for name in subjects(relation) if name not in firm.names | counts(relation)]
    return positive(names) & Domain(tuple(sp.Lt(sp.Symbol(n), 1, evaluate=False) for n in names))


def _coincidences(point: Point) -> int:
    """How many values are 0, 1, 2 or alike, so that a slip could cancel."""
    values = [fmpq(0), fmpq(1), fmpq(2), *map(abs, point.values.values())]
    return len(values) - len(set(values))


def _points(relation: sp.Basic, domain: Domain) -> Iterator[Point]:
    """Ordinary points, those without coincidences first."""
    sampler = Sampler(relation, domain)
    sampler.drawn = 2  # The data of the first points would be simple.
    postponed = []
    for _ in range(_DRAWS if sampler.names or sampler.elements else 1):
        if _coincidences(point := sampler.draw("generic")):
            postponed.append(point)
        else:
            yield point
    yield from sorted(postponed, key=_coincidences)


def _values(claim: Claim) -> Iterator[tuple[sp.Basic, Point, Value, Value]]:
    if isinstance(claim.relation, Proportional):
        claim = proportion_as_equation(claim, [x.name for x in claim.relation.variables])
    relation, domain, _ = prepare(claim)
    patience = 3 if is_estimated(relation) else 12
    with suppress(Unsupported):
        for point in islice(_points(relation, domain), 12):
            left = side_value(relation.lhs, point)
            right = left if isinstance(left, NoValue) else side_value(relation.rhs, point)
            if not isinstance(right, NoValue):
                yield relation, point, left, right
            elif (patience := patience - isinstance(right, Unsettled)) == 0:
                return


def probe(claim: Claim, points: int = 2) -> bool | None:
    """True if it holds at so many points, False if it fails at one, None if none had values.

    Raises `InputError` if the domain is empty.
    """
    agreed = 0
    with ctx.workprec(_BITS):
        for relation, _, left, right in _values(claim):
            if not signs(difference(left, right)) & HOLDS_FOR[relation.func]:
                return False
            if (agreed := agreed + 1) == points:
                break
    return True if agreed else None


def holds_somewhere(claim: Claim) -> bool:
    """Whether the sides agree, other than by both being zero, at two of several points."""
    with ctx.workprec(_BITS), suppress(InputError):
        found = islice(_values(claim), 3 if is_estimated(claim.relation) else 10)
        agree = (
            0 in signs(difference(a, b)) and 0 not in signs(a) and not _coincidences(point)
            for _, point, a, b in found
        )
        return sum(agree) >= 2
    return False


def has_one_side_only(claim: Claim) -> bool:
    """Whether one side has a value at ordinary points, and the other surely has none."""
    with ctx.workprec(_BITS), suppress(InputError, Unsupported):
        relation, domain, _ = prepare(claim)
        return isinstance(relation, sp.Eq) and all(
            {isinstance(v, NoValue) + isinstance(v, Undefined) for v in values} == {0, 2}
            for point in islice(_points(relation, domain), 3)
            for values in [[side_value(side, point) for side in relation.args]]
        )
    return False


def idle_names(claim: Claim, names: frozenset[str]) -> set[str]:
    """Those of these symbols that cancel out of both sides."""
    with ctx.workprec(_BITS):
        for relation, point, *values in _values(claim):
            idle = set()
            for name in names & point.values.keys():
                step = fmpq(1) if point.values[name].q == 1 else fmpq(1, 101)
                moved = point.where(name, point.values[name] + step)
                again = [side_value(side, moved) for side in relation.args]
                pairs = zip(again, values, strict=True)
                if all(not isinstance(a, NoValue) and ball(a).overlaps(ball(b)) for a, b in pairs):
                    idle.add(name)
            return idle
    return set()
