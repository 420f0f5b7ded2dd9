"""The free values in the worlds of a lone claim: small numbers that a reader can compute with.

A `Recipe` determines a world. Its seed switches on some `Regimes`, each of which aims at one kind
of counterexample. Every random choice has a key and is recorded, so that the search can draw one
of them anew, or shift one number, and leave the rest as it is.

A name that ends in ″ is one that we brought in, such as the second point at which ∝ is tested (see
`posing`). A *stem* is a symbol without its indices. `wholes` has the values of the sizes and the
indices.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from flint import arb, arb_mat, fmpq

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.draws import (
    Draws,
    Style,
    Unmet,
    bounds_in,
    exact,
    seeded_hash,
    structured,
)
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.papers.claims.kinds import is_auxiliary
from sharpen_sym.papers.claims.situation import Situation

# The whole numbers from which a world draws. A simple one uses the first two.
_ENTRIES = ((-1, 0, 1, 2), (-2, -1, 1, 2, 3), (-1, 0, 0, 1), range(-9, 10), (1, 1, 1, 2), (0, 1, 5))
_SHARES = (fmpq(1, 2), fmpq(1, 3), fmpq(3, 4), fmpq(1, 5), fmpq(9, 10), fmpq(1, 20))
_GROWTH = (0, 0, 1, 0, 2, 0, 1, 3, 0)  # what is added to each size
_MOST_TRIALS = 50
_LONG_GROWTH = (7, 15)
# Seeds below zero give the corners: equal sizes, a size of 1, and vast worlds of I and ones,
# whose size is minus the seed.
EQUAL_SIZES, UNIT_SIZE, VAST = range(-4, 0), range(-8, -4), -10
_DIGITS = (1, 2, 3, 5)  # that lead an extreme number


@dataclass(frozen=True)
class Recipe:
    """All that determines a world. The search changes a little of it at a time."""

    seed: int
    redraws: Mapping[str, int] = field(default_factory=dict)  # the choices that are drawn anew
    shifts: Mapping[str, fmpq] = field(default_factory=dict)  # of numbers and weights, in shares
    # An extreme world has rare outcomes, and numbers so many powers of ten from the usual.
    reach: int | None = None
    size: int | None = None  # of every sample and array


class Regimes:
    """The sampling regimes that a seed switches on. Their periods differ, so that they mix."""

    def __init__(self, seed: int) -> None:
        # The first worlds give the counterexamples that are easiest to check.
        self.simplest = seed < 4  # whole numbers, and two values for each variable
        self.simple = seed < 12  # the smallest entries and weights
        # Sizes. A growth that all share would never make one size twice another.
        self.one_short_size = seed // 4 % 2 == 1
        self.long_arrays = seed % 17 == 16  # An inequality may fail only for those.
        self.vast = seed <= VAST
        # Numbers, arrays and functions.
        self.signed_functions = seed % 2 == 1
        self.negative_fractions = seed % 3 == 0
        self.scaled = seed % 5 == 4  # by powers of ten
        self.equal_arrays = seed % 7 == 6
        # The joint table.
        self.zero_outcomes = seed % 3 == 0
        self.unmatched_observations = seed % 3 == 2  # The x and y of p(x, y) may not occur.
        self.full_rank_covariances = seed % 4 >= 2
        self.many_values = seed % 5 == 3
        self.independent_variables = seed % 6 == 4 and not self.simplest
        self.constant_variables = seed % 6 == 5 and not self.simplest


class _Kind(Enum):
    """A formula may have a value only for positive numbers, or for those below 1."""

    FRACTION = auto()
    POSITIVE_WHOLE = auto()
    WHOLE = auto()


_KINDS = (_Kind.FRACTION, _Kind.POSITIVE_WHOLE, _Kind.WHOLE, _Kind.WHOLE)


class SmallDraws(Draws):
    def __init__(self, situation: Situation, recipe: Recipe) -> None:
        self.situation, self.recipe = situation, recipe
        self.regimes = regimes = Regimes(recipe.seed)
        self.asked: dict[str, None] = {}  # the keys of the choices that the world rests on
        self.shiftable: dict[str, None] = {}  # the keys of its numbers and weights
        self.is_extreme = recipe.reach is not None
        setting = situation.setting
        style = Style.SIGNED if regimes.signed_functions else Style.UNIT
        super().__init__(setting, recipe.seed, style)
        self.bounds = bounds_in(situation.range_conditions)
        self.entries = _ENTRIES[self.seed % (2 if regimes.simple else len(_ENTRIES))]
        has_integral = any(type(part) in (t.Pdf, t.Integral) for part in setting.parts)
        self.is_scaled = regimes.scaled and not (regimes.simple or has_integral)
        self.wholes = self._sizes()
        least = min(self.wholes.values(), default=4 * 10 ** min(recipe.reach or 0, 2))
        self.wholes |= {stem: 1 + self.choose(f"index {stem}", least) for stem in setting.indices}
        self.asked.clear()

    def _sizes(self) -> dict[Stem, int]:
        setting, seed = self.setting, self.seed
        counts = sorted(setting.counts, key=lambda stem: self.pick(f"size {stem}"))
        if self.regimes.vast:
            sizes = dict.fromkeys(counts, -seed)
        elif seed in EQUAL_SIZES:
            sizes = dict.fromkeys(counts, 2 + seed % 2)
        else:
            sizes = self._distinct_sizes(counts)
        for stem in counts:
            if stem in setting.lengths:
                sizes[stem] = self.recipe.size or sizes[stem]
            elif self.is_extreme:  # It is the length of nothing, so it costs nothing.
                sizes[stem] = self._large(f"count {stem}", self.choose(f"far {stem}", 3) > 0)
        return sizes

    def _distinct_sizes(self, counts: list[Stem]) -> dict[Stem, int]:
        least = 2 + self._growth()
        sizes = {stem: least + k for k, stem in enumerate(counts)}
        if len(counts) > 1 and self.regimes.one_short_size:
            sizes[counts[0]] = 2
        if self.seed == UNIT_SIZE.start:
            return dict.fromkeys(counts, 1)
        if self.seed in UNIT_SIZE and counts:
            sizes[sorted(counts)[self.seed % len(counts)]] = 1
        return sizes

    def _growth(self) -> int:
        if self.regimes.long_arrays and self.situation.relation.sign != "=":
            costly = t.Mean | t.Covariance | t.Derivative
            if not any(isinstance(part, costly) for part in self.setting.parts):
                return _LONG_GROWTH[self.seed // 34 % len(_LONG_GROWTH)]
        return 0 if self.is_extreme else _GROWTH[self.seed // 2 % len(_GROWTH)]

    def pick(self, key: str) -> int:
        self.asked[key] = None
        return seeded_hash(f"{max(self.seed, VAST)} {key} {self.recipe.redraws.get(key)}")

    def choose(self, key: str, count: int) -> int:
        """A number from 0 to count - 1."""
        return self.pick(key) % max(count, 1)

    def shift(self, key: str) -> fmpq:
        """By how much the search has shifted this number or weight."""
        self.shiftable[key] = None
        return self.recipe.shifts.get(key, fmpq(0))

    def number(self, stem: Stem, key: str) -> fmpq:
        stem = stem._replace(above=stem.above.removesuffix("″"))
        if stem in self.wholes or stem in self.setting.shapes.ranks or is_auxiliary(stem):
            return self._usual(stem, key)
        is_far = self.is_extreme and self.choose(f"{key} is far", 3) > 0
        value = self._far(stem, key) if is_far else self._usual(stem, key)
        return value + self.shift(key) * (abs(value) or 1)

    def _large(self, key: str, is_far: bool = True) -> int:
        digit = _DIGITS[self.choose(f"{key} digit", len(_DIGITS))]
        return digit * int(10 ** (self.recipe.reach or 0)) if is_far else digit

    def _far(self, stem: Stem, key: str) -> fmpq:
        """A number that is large, or near to 0 or to an end of its range."""
        low, high = self.bounds.get(stem, (None, None))
        large, is_near = fmpq(self._large(key)), self.choose(f"{key} is near", 2)
        if low is not None and high is not None:
            return low + (high - low) / large if is_near else high - (high - low) / large
        distance = 1 / large if is_near else large
        if low is not None:
            return low + distance
        if high is not None:
            return high - distance
        return distance if self.choose(f"{key} is positive", 3) else -distance

    def _usual(self, stem: Stem, key: str) -> fmpq:
        if stem in self.wholes:
            return self._usual_whole(stem, key)
        low, high = self.bounds.get(stem, (None, None))
        share = _SHARES[self.choose(key, len(_SHARES))]
        whole = self.entries[self.choose(f"{key} whole", len(self.entries))]
        if low is not None and high is not None:
            is_end = not self.regimes.simple and self.choose(f"{key} end", 6) == 0
            return low + (high - low) * (whole % 2 if is_end else share)
        size, may_be_negative = self._usual_size(stem, share, whole)
        if low is None and high is None:
            return -size if whole < 0 and may_be_negative else size
        if size == 0 and self.choose(f"{key} end", 4) > 0:  # Few lie on their bound.
            size += 1
        return low + size if low is not None else high - size

    def _usual_size(self, stem: Stem, share: fmpq, whole: int) -> tuple[fmpq, bool]:
        """An absolute value of the symbol's kind, and whether it may take a minus sign."""
        if stem in self.setting.shapes.ranks or self.regimes.simplest:
            kind = _Kind.WHOLE
        else:
            kind = _KINDS[self.choose(f"mood {stem}", len(_KINDS))]
        scale = fmpq(10) ** (self.choose(f"scale {stem}", 7) - 3) if self.is_scaled else fmpq(1)
        if kind is _Kind.FRACTION:
            return share * scale, self.regimes.negative_fractions
        if kind is _Kind.POSITIVE_WHOLE:
            return (abs(whole) + 1) * scale, False
        return abs(whole) * scale, True

    def _usual_whole(self, stem: Stem, key: str) -> fmpq:
        low, high = self.bounds.get(stem, (None, None))
        is_declared = stem in self.setting.model.declared.whole and stem not in self.setting.counts
        if is_declared and low is None:
            value = self.choose(key, 5) - 2
        elif is_declared or stem.arity or "″" in key:
            value = self.choose(key, 5)
        else:
            value = self.wholes[stem]
        if low is not None and value <= low:
            value += int(low.floor())
        return fmpq(value if high is None else min(value, int(high.floor())))

    def value(
        self, stem: Stem, key: str, shape: tuple[int, int], arguments: list[tuple[str, arb]]
    ) -> balls.Quantity:
        # An inequality is often tight where two arrays are equal, or a matrix is nearly I.
        is_tight = not self.regimes.simple and self.situation.has_special_cases and not arguments
        is_twin = is_tight and self.regimes.equal_arrays and stem not in self.setting.random
        is_diagonal = is_tight and 1 not in shape and self.choose(f"{key} diagonal", 4) == 0
        array_key = "twin" if is_twin else key

        def entry(i: int, j: int) -> arb:
            if shape == (1, 1):
                return self._entry(stem, key, arguments)
            if self.regimes.vast:
                return arb(1 if i == j or 1 in shape else 0)
            if is_diagonal and i != j:
                return arb(0)
            return self._entry(stem, f"{array_key}[{i},{j}]", arguments)

        if stem.letter == "1":
            return balls.plain(balls.matrix_of(*shape, lambda i, j: 1))
        raw: arb_mat = balls.matrix_of(*shape, entry)
        total = self.situation.totals.get(stem._replace(above=""))
        if total and not arguments:
            return self._shares(key, raw.nrows(), total)
        traits = self._traits(stem, shape)
        made = structured(raw, traits, lambda why, n: self.choose(f"{key} {why}", n), is_tight)
        return balls.plain(made)

    def _entry(self, stem: Stem, key: str, arguments: list[tuple[str, arb]]) -> arb:
        if not arguments:
            return arb(self.number(stem, key))
        factor = self.smooth_factor(key, arguments)
        return (20 * factor).cos() if self.regimes.signed_functions else 4 * factor**4

    def _traits(self, stem: Stem, shape: tuple[int, int]) -> set[Trait]:
        traits = self.situation.assumed.traits.get(stem, set())
        is_covariance = shape != (1, 1) and stem in self.situation.variances
        return {Trait.DEFINITE} if is_covariance and not traits else traits

    def _shares(self, key: str, length: int, total: Term) -> arb_mat:
        """Chances that sum to 1, or counts that sum to their number of trials."""
        if total is t.ONE:
            weights = [1 + self.choose(f"{key}[{k}]", 5) for k in range(length)]
            return arb_mat(length, 1, weights) / sum(weights)
        count = self.number(total.stem, repr(total)) if type(total) is t.Sym else exact(total)
        if count is None or count.q != 1 or count < 0:
            raise Unmet("the number of trials is no whole number")
        trials = int(count.p)
        cells = [self.choose(f"{key} trial {k}", length) for k in range(min(trials, _MOST_TRIALS))]
        counts = [cells.count(k) for k in range(1, length)]
        return arb_mat(length, 1, [trials - sum(counts), *counts])

    def outcome(self, stem: Stem, key: str, shape: tuple[int, int]) -> balls.Quantity:
        """One value of a random variable. An event such as X = 7 must be able to occur."""
        compared = (p for p in self.setting.parts if isinstance(p, t.Indicator | t.Slot))
        marks = [number for p in compared for number in map(exact, p.args) if number is not None]
        if self.regimes.zero_outcomes and not self.regimes.simple and stem not in self.bounds:
            marks.append(fmpq(0))
        if marks and shape == (1, 1) and self.choose(f"{key} marked", 2):
            mark = marks[self.choose(f"{key} mark", len(marks))]
            offset = (0, 0, 1, -1)[self.choose(f"{key} beside", 4)]
            return arb(mark + offset + self.shift(key))
        return self.value(stem, key, shape, [])
