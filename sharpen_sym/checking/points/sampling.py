"""Draw exact points of a domain, and check and simplify one that is a counterexample.

A `Sampler` gives the scalars rational values one by one, each within the conditions on those drawn
before it, and starts again if it gets stuck. Arrays are `Data`, drawn lazily. Inside this module
"y[]" names any element of the array y. All draws are seeded. To add a style of point, see
`Sampler._candidates`.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product

import sympy as sp
from flint import fmpq

from sharpen_sym.checking.preparation import single_elements
from sharpen_sym.errors import InputError
from sharpen_sym.numerics.breakpoints import borders, zeros
from sharpen_sym.numerics.evaluate import evaluate, holds
from sharpen_sym.numerics.values import Point, Unsettled, whole
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain, ForAll

Values = dict[str, fmpq]
INDEX = "[]"  # the name of an element's own index, which a condition such as x_i >= i needs


@dataclass(eq=False)
class Data:
    """The arrays at one point. Each element is drawn when it is first used.

    A `transform` or an override is skipped for an element where the domain forbids it.
    """

    # Adds to the values an element of each array that they lack, named like "y[]".
    draw: Callable[[Values, random.Random], Values | None]
    allows: Callable[[Values], bool]
    seed: int
    given: dict[tuple[int, ...], Values]  # by their indices, elements that are not to be drawn
    transform: Callable[[fmpq], fmpq] | None = None  # changes every element
    overrides: Values = field(default_factory=dict)  # sets some, named like "y_2"

    def __post_init__(self) -> None:
        self.rows: dict[tuple[int, ...], Values] = {}  # by indices, the element of each array
        self.used: Values = {}  # the elements that were asked for, named like "y_2"

    def __call__(self, name: str, indices: tuple[int, ...]) -> fmpq:
        spend(8)
        subscript = "_" + ",".join(map(str, indices))
        if indices not in self.rows:
            self.rows[indices] = self._row(indices, subscript)
        self.used[name + subscript] = value = self.rows[indices][f"{name}[]"]
        return value

    def _row(self, indices: tuple[int, ...], subscript: str) -> Values:
        known = self.given.get(indices, {}) | {INDEX: fmpq(indices[0])}
        row = self.draw(known, random.Random(f"{self.seed} {indices}"))
        if row is None:
            raise Unsettled("no data satisfies the assumptions")
        for name, drawn in row.items():
            if name.endswith("[]") and name not in known:
                value = self.transform(drawn) if self.transform else drawn
                value = self.overrides.get(name.removesuffix("[]") + subscript, value)
                if value != drawn and self.allows(row | {name: value}):
                    row[name] = value
        return row


_SIMPLE_INTEGERS = [fmpq(n) for n in (2, 3, 5, 4, 7, 6)]
_SIMPLE_FRACTIONS = [fmpq(1, 2), fmpq(1, 3), fmpq(1, 4), fmpq(3, 4)]
SIMPLE = _SIMPLE_INTEGERS + _SIMPLE_FRACTIONS
SMALL = [fmpq(n) for n in (0, 1, -1, 2, -2, 3)] + [fmpq(1, 2), fmpq(-1, 2)]
_TRIES = 60
_TRIES_IN_STYLE = 3  # After these, two generic tries alternate with one at the edges.


@dataclass
class Sampler:
    """Draws points of the domain that give values to the symbols and data of `expr`."""

    expr: sp.Basic
    domain: Domain
    edge_exponent: int = 40  # the edge points go up to this power of ten
    search_exponent: int = 40  # and a search goes up to this one

    def __post_init__(self) -> None:
        free, domain = written.names(self.expr), self.domain
        data = {
            base.name
            for part in (self.expr, *domain.conditions)
            for base in part.atoms(sp.IndexedBase)
        }
        # "y_i > 0" speaks of every element of y, which is drawn as "y[]".
        element = {f"{name}_i": f"{name}[]" for name in data}
        self.elements = sorted(element.values())
        # An element that a condition singles out, such as y[n], is drawn with the scalars.
        singles = single_elements(sp.Tuple(*domain.conditions))
        self.singles = {_name_of(each): each for each in singles}
        self.integers = frozenset(element.get(name, name) for name in domain.integers)
        self.integers |= {n for n, e in self.singles.items() if f"{e.base}_i" in domain.integers}
        self.integers |= written.names(sp.Tuple(*singles))
        self.conditions = _in_plain_symbols(domain.conditions, element, self.singles)
        named = self.integers.union(self.singles, *map(written.names, self.conditions))
        # The scalars that a point gives values to.
        self.names = sorted(free | (named - {INDEX, *self.elements}))
        ranges = (limit for node in self.expr.atoms(sp.Sum, sp.Product) for limit in node.limits)
        # The names in the bounds of sums. They are kept small, as sums are added up term by term.
        self.lengths = frozenset().union(
            *(written.names(end) for _, *ends in ranges for end in ends)
        )
        self.rng = random.Random(0)
        self.points_drawn = 0
        self.landmark_cache: dict[object, list[fmpq]] = {}

    def conditions_on(self, name: str, values: Values) -> list[sp.Basic]:
        """Return the conditions on this name that the values so far are enough to decide."""
        spend(5 + 10 * len(self.conditions))
        known = values.keys() | {name}
        return [
            c
            for c in self.conditions
            if name in written.names(c) and written.names(c) <= known and not c.has(sp.Indexed)
        ]

    def _allowed(self, name: str, values: Values, candidates: Sequence[fmpq]) -> Iterator[fmpq]:
        conditions = self.conditions_on(name, values)
        for value in candidates:
            if value.q == 1 or name not in self.integers:
                point = Point({**values, name: value})
                if all(holds(condition, point) for condition in conditions):
                    yield value

    def boundary_values(self, name: str, values: Values) -> list[fmpq]:
        """Return the values of this name at which a condition may turn from true to false."""
        found = (b for condition in self.conditions_on(name, values) for b in borders(condition))
        return sorted({x for border in found for x in zeros(border, name, Point(values))})

    def values_between(self, name: str, cuts: list[fmpq], share: fmpq) -> list[fmpq]:
        """Return a value at this share of each gap between the cuts, and one beyond each end."""
        if not cuts:
            return []
        found = [a + (b - a) * share for a, b in pairwise(cuts)]
        below, above = (max(1, abs(cut)) for cut in (cuts[0], cuts[-1]))
        found += [cuts[-1] + above * share / (1 - share), cuts[0] - below * (1 - share) / share]
        if name in self.integers:
            return [fmpq(x.floor() + k) for x in found + cuts for k in (0, 1, -1)]
        return found

    def _candidates(
        self, name: str, values: Values, rng: random.Random, style: str
    ) -> Iterator[Sequence[fmpq]]:
        """Yield lists of values, each to be tried if the domain allows none of those before it."""
        if style == "edge":
            edges = self._edge_values(name, values)
            yield rng.sample(edges, len(edges))
        elif style == "generic":
            denominators = (1, 1, 1) if name in self.integers else (7, 11, 13)
            sizes = [fmpq(rng.randint(1, 5 * q), q) for q in denominators]
            yield [size * sign for size in sizes for sign in rng.choices((1, 1, -1), k=2)]
        else:
            simple = SIMPLE
            if name in self.elements:
                simple = rng.sample(_SIMPLE_INTEGERS, len(_SIMPLE_INTEGERS)) + _SIMPLE_FRACTIONS
            unused = [x for x in simple if x not in values.values()]
            negative_first = style == "negative" or (style == "signed" and rng.random() < 0.5)
            negatives = [-x for x in unused] if negative_first else []
            yield negatives + unused + simple[: len(_SIMPLE_INTEGERS)]
        ends = self.boundary_values(name, values)
        share = fmpq(1, 2) if style == "simple" else fmpq(rng.randint(2, 17), 19)
        inside = self.values_between(name, ends, share)
        yield inside if style == "simple" else rng.sample(inside, len(inside))
        yield ends + SMALL

    def _edge_values(self, name: str, values: Values) -> list[fmpq]:
        """Return the ends of the domain along this variable, small integers, and extremes."""
        ends = self.boundary_values(name, values)
        if name in self.lengths:
            return ends + self.values_between(name, ends, fmpq(1, 2)) + SMALL + [fmpq(9)]
        found = ends + SMALL
        for digits in sorted({2, min(6, self.edge_exponent), self.edge_exponent}):
            tiny = fmpq(1, 10**digits)
            found += self.values_between(name, ends, tiny) + self.values_between(
                name, ends, 1 - tiny
            )
            found += [1 / tiny, -1 / tiny, tiny, -tiny]
        return found

    def draw_values(
        self, given: Values, names: list[str], rng: random.Random, style: str, tries: int = _TRIES
    ) -> Values | None:
        """Return the given values with values for these names added, or None if none are found."""
        for tried in range(tries):
            spend(60 * len(names))
            values = dict(given)
            if tried >= _TRIES_IN_STYLE:
                style = "edge" if tried % 3 == 2 else "generic"
            for name in rng.sample(names, len(names)) if tried else names:
                lists = self._candidates(name, values, rng, style)
                allowed = (x for options in lists for x in self._allowed(name, values, options))
                value = next(allowed, None)
                if value is None:
                    break
                values[name] = value
            else:
                return values
        return None

    def _point(self, values: Values) -> Point:
        self.points_drawn += 1
        return Point(values, self._data(values, self.points_drawn - 1))

    def _data(self, scalars: Values, seed: int) -> Data | None:
        if not self.elements:
            return None
        style = {0: "simple", 1: "signed"}.get(seed, "generic")
        given: dict[tuple[int, ...], Values] = {}
        for name, element in self.singles.items():
            indices = tuple(whole(evaluate(index, Point(scalars))) for index in element.indices)
            given.setdefault(indices, {})[f"{element.base.name}[]"] = scalars[name]

        def draw(known: Values, rng: random.Random) -> Values | None:
            missing = [name for name in self.elements if name not in known]
            return self.draw_values(scalars | known, missing, rng, style)

        return Data(draw, lambda row: self.is_in_domain(Point(row)), seed, given)

    def is_in_domain(self, point: Point) -> bool:
        """Whether the conditions hold that are about the names in this point, and its data."""
        spend(15 + 10 * len(self.conditions))
        known = point.values.keys()
        counts = (point.values[name] for name in self.integers & known)
        relevant = (c for c in self.conditions if point.data or not c.has(sp.Indexed))
        return all(x.q == 1 for x in counts) and all(
            holds(c, point) for c in relevant if written.names(c) <= known
        )

    def is_in_search_range(self, value: fmpq) -> bool:
        return bool(abs(value) <= 2 * 10**self.search_exponent)

    def move(
        self, base: Point, changes: Values, transform: Callable[[fmpq], fmpq] | None = None
    ) -> Point | None:
        """Return the point with these scalars or elements changed, or None if it is not allowed.

        One other scalar is drawn again if the domain needs that. `transform` changes all the data.
        """
        scalars = {name: x for name, x in changes.items() if name in base.values}
        if not self.is_in_domain(Point(scalars)):
            return None
        values: Values | None = base.values | scalars
        others = [name for name in self.names if name not in scalars]
        while values is None or not self.is_in_domain(Point(values)):
            if not others:
                return None
            free = others.pop()
            kept = {name: x for name, x in (base.values | scalars).items() if name != free}
            values = self.draw_values(kept, [free], self.rng, "simple", tries=1)
            if not (values and self.is_in_domain(Point(values))):
                values = None
        data = self._data(values, base.data.seed) if base.data else None
        if data:
            data.transform = transform or base.data.transform
            data.overrides = base.data.overrides | {
                n: x for n, x in changes.items() if n not in scalars
            }
        point = Point(values, data)
        return point if data is None or self.is_in_domain(point) else None

    def element_values(self, base: Point) -> list[fmpq]:
        """Return values for all the data to share: an ordinary one, the ends, small integers."""
        found: list[fmpq] = []
        for name in self.elements:
            ends = self.boundary_values(name, base.values)
            options = [fmpq(2), *self.values_between(name, ends, fmpq(1, 2)), *ends, *SMALL[:3]]
            found += self._allowed(name, base.values, options)
        return list(dict.fromkeys(found))

    def draw(self, style: str) -> Point:
        """Draw a point in a style, or raise `InputError` if none is found.

        - "simple": small positive integers and fractions, all different if possible
        - "negative": their negatives, where the domain allows
        - "signed": the same with random signs
        - "generic": random fractions, at which coincidences are rare
        - "edge": ends of the domain, and extreme magnitudes
        """
        # These conditions can be checked only once the whole point is drawn.
        overall = [c for c in self.conditions if c.has(sp.Indexed) or not written.names(c)]
        for tried in range(_TRIES if overall else 1):
            values = self.draw_values({}, self.names, self.rng, "generic" if tried else style)
            if values is None:
                break
            point = self._point(values)
            if all(written.names(c) <= values.keys() and holds(c, point) for c in overall):
                return point
        stated = ", ".join(map(str, self.domain.conditions))
        raise InputError(f"the domain is empty, or too thin to find a point in: {stated}")

    def points_along(self, name: str, base: Point, candidates: Sequence[fmpq]) -> Iterator[Point]:
        """Yield the base point with this one name set to each candidate that the domain allows."""
        others = {other: value for other, value in base.values.items() if other != name}
        if not any(c.has(sp.Indexed) for c in self.conditions):
            for value in self._allowed(name, others, list(dict.fromkeys(candidates))):
                yield self._point({**others, name: value})

    def edge_points(self, name: str, base: Point) -> Iterator[Point]:
        others = {other: value for other, value in base.values.items() if other != name}
        return self.points_along(name, base, self._edge_values(name, others))

    def outermost_points(self, name: str, base: Point) -> list[Point]:
        """Return the highest and the lowest of the `edge_points`."""
        found = sorted(self.edge_points(name, base), key=lambda point: point.values[name])
        return found[-1:] + found[:1]


def _name_of(element: sp.Indexed) -> str:
    if all(index.is_Atom for index in element.indices):
        return f"{element.base.name}_{','.join(map(str, element.indices))}"
    return str(element)


def _in_plain_symbols(
    stated: Sequence[sp.Basic], element: Mapping[str, str], singles: Mapping[str, sp.Indexed]
) -> list[sp.Basic]:
    """Restate conditions in the names that are drawn: scalars, single elements and "y[]"."""
    symbols = {each: sp.Symbol(name) for name, each in singles.items()}
    conditions = [written.substitute(condition, symbols) for condition in stated]
    general = [c for c in conditions if written.names(c) & element.keys()]
    found = [c for c in conditions if c not in general]
    any_element = {sp.Symbol(old): sp.Symbol(new) for old, new in element.items()}
    any_element[sp.Symbol("i")] = sp.Symbol(INDEX)
    found += [written.substitute(condition, any_element) for condition in general]
    for indices in dict.fromkeys(each.indices for each in symbols):
        own = {sp.Symbol(f"{e.base}_i"): s for e, s in symbols.items() if e.indices == indices}
        instances = (written.substitute(c, own | {sp.Symbol("i"): indices[0]}) for c in general)
        found += [c for c in instances if not written.names(c) & element.keys()]
    # At n = 1, y[1] and y[n] are one element.
    for one, other in combinations(symbols, 2):
        if one.base.name == other.base.name:
            pairs = zip(one.indices, other.indices, strict=True)
            apart = [sp.Ne(*pair, evaluate=False) for pair in pairs]
            same = sp.Eq(symbols[one], symbols[other], evaluate=False)
            found.append(written.build(sp.Or, [*apart, same]))
    return found


# Check a counterexample (a witness) against the assumptions, and simplify its numbers.


def broken_assumption(domain: Domain, point: Point) -> sp.Basic | None:
    """Return a condition that fails at the point, or at an element of its data that was used."""
    if any(isinstance(value, sp.Basic) for value in point.values.values()):
        return None  # `compare_exactly` has checked them by algebra.
    rows = dict(point.data.rows) if point.data else {}
    for condition in domain.conditions:
        places = [point]
        if not written.names(condition) <= point.values.keys():
            places = [_at_row(point, indices, row) for indices, row in rows.items()]
        if any(holds(condition, place) is False for place in places):
            return condition
    for each in domain.between_elements if rows else ():
        if not _holds_for_all(each, point, set(rows)):
            return each.condition
    return None


def _at_row(point: Point, indices: tuple[int, ...], row: dict[str, fmpq]) -> Point:
    """Return the point with `y_i` and `i` set to the elements and index of one row of data."""
    elements = {name.replace("[]", "_i"): x for name, x in row.items() if name.endswith("[]")}
    return Point(point.values | elements | {"i": fmpq(indices[0])}, point.data)


def _holds_for_all(stated: ForAll, point: Point, used: set[tuple[int, ...]]) -> bool:
    """Whether a condition between elements holds for every choice among those that were used."""
    if not written.names(stated.condition) <= {*point.values, *stated.indices}:
        return False
    elements = single_elements(stated.condition)
    positions = sorted({fmpq(k) for indices in used for k in indices})
    for chosen in product(positions, repeat=len(stated.indices)):
        at = Point(point.values | dict(zip(stated.indices, chosen, strict=True)), point.data)
        touched = {(e.base, tuple(whole(evaluate(k, at)) for k in e.indices)) for e in elements}
        # As in y_i != y_j, it speaks of different elements.
        applies = len(touched) == len(elements) and all(indices in used for _, indices in touched)
        if applies and not holds(stated.condition, at):
            return False
    return True


def simpler_points(sampler: Sampler, name: str, base: Point) -> Iterator[Point]:
    """Yield points whose value of this variable is easier to check by hand."""
    value = base.values[name]
    if value.height_bits() > 4 and base.data is None:
        options = [*SMALL, *SIMPLE, *_roundings(value)]
        yield from sampler.points_along(
            name, base, [x for x in options if _complexity(x) < _complexity(value)]
        )


def _complexity(x: fmpq) -> int:
    return len(str(x.p).rstrip("0")) * 2 + int(x.p.bit_length() + 2 * x.q.bit_length()) // 6


def _roundings(x: fmpq) -> list[fmpq]:
    """Return the number rounded down and up, to ever more digits."""
    leading = (x.p.bit_length() - x.q.bit_length()) * 3 // 10
    units = [fmpq(10) ** (leading - k) for k in (0, 1, 2, 3, 4, 5, 8)]
    return [((x / unit).floor() + up) * unit for unit in units for up in (0, 1)]
