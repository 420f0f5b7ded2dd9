"""The seeded values of whatever a world leaves free.

Each value is a hash of the seed and a key, such as the symbol's name, so it does not depend on the
order of evaluation. `Draws` gives numbers, arrays and unspecified functions. `structured` turns a
drawn matrix into one that has the assumed traits, such as symmetry, and no others.

A *stem* is a symbol without its indices. A *count* is a size such as n. Tests such as `seed % 3 ==
1` switch a variation on in some of the worlds. Expressions such as `bits // 97 % 2` take several
choices from one hash. To change either changes the worlds, and so the witnesses.
"""

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from hashlib import blake2b

from flint import arb, arb_mat, fmpq

from sharpen_sym.catalog.traits import SQUARE, Trait
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity, identity, matrix_of, size
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.values import Undefined
from sharpen_sym.symbolic.nodes import MOST_DIGITS

Choose = Callable[[str, int], int]  # a seeded number below the count, for this purpose

_SMALLEST_COUNT = 3
_MATRIX_ENTRIES = (-2, -1, 1, 2, 3)
_SYMMETRIC = {Trait.SYMMETRIC, Trait.DEFINITE, Trait.SEMIDEFINITE}
# Whether the entry in row i and column j may be other than zero.
_PATTERNS = {Trait.DIAGONAL: int.__eq__, Trait.LOWER: int.__ge__, Trait.UPPER: int.__le__}


class Unmet(Undefined):
    """An assumption is false in this world."""


class NoColumn(Exception):
    """The table lacks the variable that is its only arg."""


def coincide(one: Quantity, other: Quantity) -> bool:
    return all(map(arb.overlaps, balls.entries(one), balls.entries(other)))


@dataclass
class JointTable:
    """A joint distribution, with a column for each variable and a row for each outcome."""

    columns: dict[Term, list[Quantity]]
    masses: Callable[[Term | None], list[arb]]  # of the rows, under a distribution such as p or q

    def column(self, variable: Term) -> list[Quantity]:
        if variable not in self.columns:
            raise NoColumn(variable)
        return self.columns[variable]

    def values(self, variable: Term) -> list[Quantity]:
        found: list[Quantity] = []
        for value in self.column(variable):
            if not any(coincide(value, seen) for seen in found):
                found.append(value)
        return found


class Style(Enum):
    """The range from which real numbers are drawn."""

    UNIT = auto()  # between 0 and 1, where most formulas have a value
    WIDE = auto()  # up to 5
    SIGNED = auto()  # of both signs
    LARGE = auto()  # up to 1000
    SMALL = auto()  # near 1/1000


@lru_cache(maxsize=200_000)
def seeded_hash(key: str) -> int:
    """A hash that is the same on every machine and in every process."""
    return int.from_bytes(blake2b(key.encode(), digest_size=6).digest())


@lru_cache(maxsize=50_000)
def _frequencies(seed: int, key: str, argument: str) -> tuple[arb, arb]:
    bits = seeded_hash(f"{seed} {key} by {argument}")
    sign = 1 if bits // 97 % 2 else -1
    return arb(sign * (1 + bits % 97 / 50)), arb(1 + bits // 200 % 89 / 60)


class Draws:
    """The free values of one world. `wholes` has those of the counts and the indices."""

    table: JointTable | None = None  # of the unnamed random variables, if it is given

    def __init__(self, setting: Setting, seed: int, style: Style) -> None:
        self.setting, self.seed, self.style = setting, seed, style
        self.bounds = bounds_in(fact.left for fact in setting.conditions)
        self.wholes = self._draw_counts() | self._draw_indices()
        if seed % 3 == 1:  # Or δ_ij would always be 0.
            for one, other in setting.equated_indices:
                self.wholes[one] = self.wholes[other]

    def _draw_counts(self) -> dict[Stem, int]:
        """Counts differ, so that no two can stand in for each other."""
        n_is_largest = self.seed % 4 != 3  # as by custom
        counts = sorted(
            self.setting.counts,
            key=lambda stem: (n_is_largest and stem.letter in "nN", self.pick(stem.shown())),
        )
        least = _SMALLEST_COUNT
        if len(self.setting.lengths) > 2:  # Nested sums are costly.
            least -= 1
        if self.seed % 3 == 1:
            least += 1
        gap = self.seed % 2  # after the least
        return {stem: least + k + gap if k else least for k, stem in enumerate(counts)}

    def _draw_indices(self) -> dict[Stem, int]:
        indices = sorted(self.setting.indices, key=lambda stem: self.pick(stem.shown()))
        return {stem: 1 + (k + self.seed) % _SMALLEST_COUNT for k, stem in enumerate(indices)}

    def pick(self, key: str) -> int:
        """A large number that depends on the seed and the key alone."""
        return seeded_hash(f"{self.seed} {key}")

    def number(self, stem: Stem, key: str) -> fmpq:
        """A value for a symbol or for one of its entries, within its stated bounds."""
        if stem in self.wholes:
            return self._whole_number(stem, key)
        low, high = self.bounds.get(stem, (None, None))
        share, bits = fmpq(21 + self.pick(key) % 69, 100), self.pick(f"{key} size")
        is_signed = self.style is Style.SIGNED
        if low is not None and high is not None:
            return low + (high - low) * share
        if high is not None and high > 0 and not is_signed:
            return high * share
        magnitude = self._magnitude(stem, share, bits)
        if low is not None:
            return (low if is_signed else max(low, 0)) + magnitude
        if high is not None:
            return high - magnitude
        may_be_negative = (stem in self.setting.model.declared.real and self.seed % 2 == 1) or (
            is_signed and stem.letter not in conventions.USUALLY_POSITIVE
        )
        return -magnitude if may_be_negative and bits // 100 % 2 else magnitude

    def _whole_number(self, stem: Stem, key: str) -> fmpq:
        low, high = self.bounds.get(stem, (None, None))
        is_count = stem in self.setting.counts
        value = 2 + self.pick(key) % 3 if stem.arity else self.wholes[stem]
        if self.style is Style.LARGE and is_count and stem not in self.setting.lengths:
            value *= 1 + self.pick(key) % 200
        if low is not None and (value < low or (value == low and is_count)):
            value += int(low.floor())
        if high is None or value <= high:
            return fmpq(value)
        # Symbols with one narrow range, such as 0 and 1, must not all sit at its top.
        width = 1 if low is None or is_count else int(high.floor() - low.ceil()) + 1
        return fmpq(high.floor() - self.pick(key) % max(width, 1))

    def _magnitude(self, stem: Stem, share: fmpq, bits: int) -> fmpq:
        """A positive number in the range of the style, from a share between 0 and 1."""
        if self.style is Style.LARGE and bits % 3:
            return share * 1000
        if self.style is Style.SMALL:
            return share / 1000 if self.pick(f"{stem} small") % 3 else share
        if self.style is not Style.UNIT and bits % 2:
            return fmpq(11 + bits // 2 % 39, 10)
        return share

    def smooth_factor(self, key: str, arguments: Iterable[tuple[str, arb]]) -> arb:
        """A smooth function that is 1 at the origin, and has no symmetry."""
        total = mixed = arb(0)
        for name, value in arguments:
            own, shared = _frequencies(self.seed, key, name)
            total += (value * own).sin()
            mixed += value * shared
        return 1 + total.tanh() / 12 + (mixed.cos() - 1) / 8

    def value(
        self, stem: Stem, key: str, shape: tuple[int, int], arguments: list[tuple[str, arb]]
    ) -> Quantity:
        """The value of a free symbol or, with arguments, of an unspecified function."""

        def varied(base: fmpq | int, key: str) -> arb:
            if not arguments:
                return arb(base)
            factor = self.smooth_factor(key, arguments)
            return arb(base) * (factor if self.style is not Style.SIGNED else (20 * factor).cos())

        rows, columns = shape
        if shape == (1, 1):
            return varied(self.number(stem, key), key)
        if stem.letter == "1":
            return matrix_of(rows, columns, lambda i, j: 1)
        if 1 in shape and self.structure(stem, is_square=False) is None:
            keys = (f"{key}[{k}]" for k in range(rows * columns))
            return arb_mat(rows, columns, [varied(self.number(stem, each), each) for each in keys])

        def entry(i: int, j: int) -> arb:
            at = f"{key}[{i},{j}]"
            return varied(_MATRIX_ENTRIES[self.pick(at) % len(_MATRIX_ENTRIES)], at)

        return _with_structure(matrix_of(*shape, entry), self.structure(stem, rows == columns))

    def structure(self, stem: Stem, is_square: bool) -> Trait | None:
        """The structure that is stated of a matrix, or that its letter or its role suggests."""
        model = self.setting.model
        stated = model.declared.structures.get(stem)
        if not is_square:
            return stated if stated is Trait.ORTHOGONAL else None
        if stated:
            return stated
        usual = stem.letter in conventions.USUALLY_COVARIANCES or stem.letter in model.symmetric
        return Trait.DEFINITE if usual or stem in self.setting.covariances else None


def _with_structure(matrix: arb_mat, structure: Trait | None) -> arb_mat:
    """Give it the structure and no more: the last option of each choice is the generic one."""
    if structure is None:
        return matrix
    traits = {Trait(structure)}
    if structure is Trait.IDEMPOTENT:  # In a document it is a projection.
        traits.add(Trait.SYMMETRIC)
    if structure is Trait.DIAGONAL:  # Its entries are positive, and differ.
        matrix += matrix_of(*size(matrix), lambda i, _: 3 + 5 * i)
    return structured(matrix, traits, lambda _, count: count - 1, is_extreme=False)


def exact(term: Term) -> fmpq | None:
    """The value of a printed number, or of a fraction of two."""
    if isinstance(term, t.Quotient):
        top, bottom = map(exact, term.args)
        return top / bottom if top is not None and bottom else None
    if not (isinstance(term, t.Const) and term.name[-1].isdigit()) or len(term.name) > MOST_DIGITS:
        return None
    digits, _, exponent = term.name.lower().partition("e")
    whole, _, decimals = digits.partition(".")
    shift = int(exponent or 0) - len(decimals)
    return fmpq(int(whole + decimals)) * fmpq(10) ** shift if abs(shift) < MOST_DIGITS else None


def bounds_in(tests: Iterable[Term]) -> dict[Stem, tuple[fmpq | None, fmpq | None]]:
    """The tightest numbers that the conditions put below and above each symbol."""
    lows: dict[Stem, fmpq] = {}
    highs: dict[Stem, fmpq] = {}
    for test in tests:
        if test.name not in "<≤>≥":
            continue
        small, large = test.args if test.name in "<≤" else test.args[::-1]
        if isinstance(large, t.Sym) and (low := exact(small)) is not None:
            lows[large.stem] = max(low, lows.get(large.stem, low))
        elif isinstance(small, t.Sym) and (high := exact(large)) is not None:
            highs[small.stem] = min(high, highs.get(small.stem, high))
    return {stem: (lows.get(stem), highs.get(stem)) for stem in lows | highs}


def structured(raw: arb_mat, traits: Set[Trait], choose: Choose, is_extreme: bool) -> arb_mat:
    """A matrix with these traits, made from drawn entries. An extreme one may be nearly singular.

    Raises `Unmet` if these entries or sizes give none.
    """
    matrix = raw
    is_reflection = Trait.ORTHOGONAL in traits and traits & (SQUARE - {Trait.SQUARE})
    if Trait.IDEMPOTENT in traits or is_reflection:
        matrix = _projection_or_reflection(raw, traits, choose)
    elif Trait.ORTHOGONAL in traits:
        rotation = _rotation(raw, choose)
        matrix = matrix_of(*size(raw), lambda i, j: rotation[i, j])
    elif Trait.DEFINITE in traits:
        matrix = _definite(raw, choose, is_extreme)
    elif Trait.SEMIDEFINITE in traits:
        matrix = _outer_square(raw, nullity=choose("nullity", raw.nrows()))
    elif Trait.SKEW in traits:
        upper = _masked(raw, int.__lt__)
        matrix = upper - upper.transpose()
    elif Trait.SYMMETRIC in traits:
        upper = _masked(raw, int.__lt__)
        matrix = upper + upper.transpose() + _masked(raw, int.__eq__)
    for trait, keeps in _PATTERNS.items():
        if trait in traits:
            matrix = _masked(matrix, keeps)
    if not all(_TESTS[trait](matrix) for trait in traits & _TESTS.keys()):
        raise Unmet("no matrix was found that has all the traits that are assumed")
    return matrix


def _masked(matrix: arb_mat, keeps: Callable[[int, int], bool]) -> arb_mat:
    return matrix_of(*size(matrix), lambda i, j: matrix[i, j] * (1 if keeps(i, j) else 0))


def _outer_square(raw: arb_mat, nullity: int) -> arb_mat:
    """RRᵀ, where R is the matrix without so many of its columns."""
    rank = raw.nrows() - nullity
    root = _masked(raw, lambda i, j: j < rank)
    return root * root.transpose()


def _definite(raw: arb_mat, choose: Choose, is_extreme: bool) -> arb_mat:
    is_nearly_singular = is_extreme and choose("thin", 2)
    nullity = choose("nullity", raw.nrows())
    if is_nearly_singular:
        return _outer_square(raw, nullity) + identity(raw.nrows()) * (arb(1) / 64)
    return _outer_square(raw, 0) + identity(raw.nrows()) * choose("ridge", 2)


def _rotation(raw: arb_mat, choose: Choose) -> arb_mat:
    """A signed permutation, which may be turned by a Cayley transform to stay rational."""
    order = max(size(raw))
    places = sorted(range(order), key=lambda k: choose(f"place {k}", 1000))
    signs = [(-1) ** choose(f"sign {i}", 2) for i in range(order)]
    signed = matrix_of(order, order, lambda i, j: signs[i] if j == places[i] else 0)
    if not choose("turned", 3):
        return signed
    tiled = matrix_of(order, order, lambda i, j: raw[i % raw.nrows(), j % raw.ncols()])
    upper = _masked(tiled, int.__lt__)
    skew, eye = upper - upper.transpose(), identity(order)
    return (eye + skew).solve(eye - skew) * signed


def _projection_or_reflection(raw: arb_mat, traits: Set[Trait], choose: Choose) -> arb_mat:
    order = raw.nrows()
    rank = choose("rank", order + 1) if choose("any rank", 4) == 0 else 1 + choose("r", order - 1)
    other = 0 if Trait.IDEMPOTENT in traits else -1
    eigenvalues = [1 if k < rank else other for k in range(order)]
    values = matrix_of(order, order, lambda i, j: eigenvalues[i] if i == j else 0)
    if Trait.DIAGONAL in traits:
        return values
    if traits & _SYMMETRIC:
        basis = _rotation(raw, choose)
    else:
        below, above = _masked(raw, int.__gt__), _masked(raw, int.__lt__)
        basis = (below + identity(order)) * (above + identity(order))
    return basis * values * basis.inv()


def _same(one: arb_mat, other: arb_mat) -> bool:
    return size(one) == size(other) and bool(one.overlaps(other))


def _gram(matrix: arb_mat) -> arb_mat:
    tall = matrix if matrix.nrows() >= matrix.ncols() else matrix.transpose()
    return tall.transpose() * tall


def _has_full_rank(matrix: arb_mat) -> bool:
    return bool(_gram(matrix).det() > arb(0))


# Traits can be combined in ways that no builder foresees, so each is tested afterwards.
_TESTS: dict[Trait, Callable[[arb_mat], bool]] = {
    Trait.SYMMETRIC: lambda m: _same(m, m.transpose()),
    Trait.SKEW: lambda m: _same(m, -m.transpose()),
    Trait.DEFINITE: lambda m: _same(m, m.transpose()) and m.det() > 0,
    Trait.SEMIDEFINITE: lambda m: _same(m, m.transpose()),
    Trait.IDEMPOTENT: lambda m: _same(m, m * m),
    Trait.ORTHOGONAL: lambda m: _same(_gram(m), identity(min(size(m)))),
    Trait.INVERTIBLE: _has_full_rank,
    Trait.FULL_RANK: _has_full_rank,
    Trait.FULL_COLUMN_RANK: lambda m: m.nrows() >= m.ncols() and _has_full_rank(m),
    Trait.FULL_ROW_RANK: lambda m: m.nrows() <= m.ncols() and _has_full_rank(m),
}
