"""Values of both signs that a reader can compute with. Later seeds reach further."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flint import arb, arb_mat, fmpq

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
from sharpen_sym.papers.claims.kinds import is_ours
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.results.object_claim import Trait

SIMPLE = 12  # So many seeds give the smallest entries.
_ENTRIES = ((-1, 0, 1, 2), (-2, -1, 1, 2, 3), (-1, 0, 0, 1), range(-9, 10), (1, 1, 1, 2), (0, 1, 5))
_SHARES = (fmpq(1, 2), fmpq(1, 3), fmpq(3, 4), fmpq(1, 5), fmpq(9, 10), fmpq(1, 20))
_GROWTH = (0, 0, 1, 0, 2, 0, 1, 3, 0)
_MOST_TRIALS = 50
_LARGE = (7, 15)  # An inequality may fail only for long vectors.
# Seeds below zero give the corners: equal sizes, a size of 1, and vast worlds of I and ones,
# whose size is minus the seed.
EQUAL_SIZES, UNIT_SIZE, VAST = range(-4, 0), range(-8, -4), -10
_DIGITS = (1, 2, 3, 5)  # that lead an extreme number


@dataclass(frozen=True)
class Recipe:
    """All that determines a world. A hunt changes a little of it at a time."""

    seed: int
    nudges: Mapping[str, int] = field(default_factory=dict)  # the choices that are drawn anew
    shifts: Mapping[str, fmpq] = field(default_factory=dict)  # of numbers and weights, in shares
    # An extreme world has rare outcomes, and numbers so many powers of ten from the usual.
    reach: int | None = None
    size: int | None = None  # of every sample and array


class SmallDraws(Draws):
    def __init__(self, situation: Situation, recipe: Recipe) -> None:
        self.situation, self.recipe, seed = situation, recipe, recipe.seed
        self.asked: dict[str, None] = {}  # the choices that the world rests on
        self.shiftable: dict[str, None] = {}
        self.is_extreme = recipe.reach is not None
        setting = situation.setting
        super().__init__(setting, seed, Style.SIGNED if seed % 2 else Style.UNIT)
        self.bounds = bounds_in(situation.range_conditions)
        self.is_simple = seed < SIMPLE
        self.entries = _ENTRIES[seed % 2 if self.is_simple else seed % len(_ENTRIES)]
        self.is_cheap = not any(
            isinstance(p, t.Mean | t.Covariance | t.Derivative) for p in setting.parts
        )
        self.is_bounded = self.is_simple or any(
            type(p) in (t.Pdf, t.Integral) for p in setting.parts
        )
        growth = 0 if self.is_extreme else _GROWTH[seed // 2 % len(_GROWTH)]
        if self.is_cheap and situation.relation.sign != "=" and seed % 17 == 16:
            growth = _LARGE[seed // 34 % len(_LARGE)]
        counts = sorted(setting.counts, key=lambda stem: self.pick(f"size {stem}"))
        self.wholes = {stem: 2 + k + growth for k, stem in enumerate(counts)}
        # A growth that all share would never make one size twice another.
        if counts[1:] and seed // 4 % 2:
            self.wholes[counts[0]] = 2
        if seed in EQUAL_SIZES or seed <= VAST:
            self.wholes = dict.fromkeys(counts, -seed if seed <= VAST else 2 + seed % 2)
        elif seed in UNIT_SIZE and counts:
            units = counts if seed == UNIT_SIZE[0] else [sorted(counts)[seed % len(counts)]]
            self.wholes |= dict.fromkeys(units, 1)
        if recipe.size:
            self.wholes |= {stem: recipe.size for stem in counts if stem in setting.lengths}
        for stem in counts if self.is_extreme else ():
            if stem not in setting.lengths:
                self.wholes[stem] = self._large(f"count {stem}", self.choose(f"far {stem}", 3) > 0)
        least = min(self.wholes.values(), default=4 * 10 ** min(recipe.reach or 0, 2))
        self.wholes |= {stem: 1 + self.choose(f"index {stem}", least) for stem in setting.indices}
        self.asked.clear()

    def pick(self, key: str) -> int:
        self.asked[key] = None
        return seeded_hash(f"{max(self.seed, VAST)} {key} {self.recipe.nudges.get(key)}")

    def choose(self, key: str, count: int) -> int:
        return self.pick(key) % max(count, 1)

    def scale(self, stem: Stem) -> fmpq:
        is_scaled = not self.is_bounded and self.seed % 5 == 4
        return fmpq(10) ** (self.choose(f"scale {stem}", 7) - 3) if is_scaled else fmpq(1)

    def shift(self, key: str) -> fmpq:
        self.shiftable[key] = None
        return self.recipe.shifts.get(key, fmpq(0))

    def number(self, stem: Stem, key: str) -> fmpq:
        stem = stem._replace(above=stem.above.removesuffix("″"))
        if stem in self.wholes or stem in self.setting.shapes.ranks or is_ours(stem):
            return self._usual(stem, key)
        is_far = self.is_extreme and self.choose(f"{key} is far", 3) > 0
        value = self._far(stem, key) if is_far else self._usual(stem, key)
        return value + self.shift(key) * (abs(value) or 1)

    def _large(self, key: str, is_far: bool = True) -> int:
        digit = _DIGITS[self.choose(f"{key} digit", len(_DIGITS))]
        return digit * int(10 ** (self.recipe.reach or 0)) if is_far else digit

    def _far(self, stem: Stem, key: str) -> fmpq:
        """Large, or near to 0 or to an end of its range."""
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
        low, high = self.bounds.get(stem, (None, None))
        if stem in self.wholes:
            is_declared = (
                stem in self.setting.model.declared.whole and stem not in self.setting.counts
            )
            is_own = stem.arity or is_declared or "″" in key
            value = (
                self.choose(key, 5) - 2 * (is_declared and low is None)
                if is_own
                else self.wholes[stem]
            )
            value += int(low.floor()) if low is not None and value <= low else 0
            return fmpq(value if high is None else min(value, int(high.floor())))
        share = _SHARES[self.choose(key, len(_SHARES))]
        whole = self.entries[self.choose(f"{key} whole", len(self.entries))]
        if low is not None and high is not None:
            is_end = not self.is_simple and self.choose(f"{key} end", 6) == 0
            return low + (high - low) * (whole % 2 if is_end else share)
        # A formula may have a value only for positive numbers, or for those below 1.
        is_number = stem not in self.setting.shapes.ranks
        mood = self.choose(f"mood {stem}", 4) if is_number and self.seed > 3 else 2
        size = (share if mood == 0 else fmpq(abs(whole) + (mood == 1))) * self.scale(stem)
        if low is not None or high is not None:
            size += size == 0 and self.choose(f"{key} end", 4) > 0
            return low + size if low is not None else high - size
        return -size if whole < 0 and mood != 1 and (mood or self.seed % 3 == 0) else size

    def value(
        self, stem: Stem, key: str, shape: tuple[int, int], arguments: list[tuple[str, arb]]
    ) -> balls.Quantity:
        # An inequality is often tight where two arrays are equal, or a matrix is nearly I.
        is_tight = not self.is_simple and self.situation.is_delicate and not arguments
        is_twin = is_tight and self.seed % 7 == 6 and stem not in self.setting.random
        is_diagonal = is_tight and 1 not in shape and self.choose(f"{key} diagonal", 4) == 0

        def entry(i: int, j: int) -> arb:
            at = key if shape == (1, 1) else f"{'twin' if is_twin else key}[{i},{j}]"
            if self.seed <= VAST and shape != (1, 1):
                return arb(int(i == j or 1 in shape))
            if is_diagonal and i != j:
                return arb(0)
            if not arguments:
                return arb(self.number(stem, at))
            wobble = self.wobble(at, arguments)
            return (20 * wobble).cos() if self.style is Style.SIGNED else 4 * wobble**4

        if stem.letter == "1":
            return balls.plain(balls.matrix_of(*shape, lambda i, j: 1))
        traits = self.situation.said.traits.get(stem, set())
        if shape != (1, 1) and not traits and stem in self.situation.spreads:
            traits = {Trait.DEFINITE}
        raw: arb_mat = balls.matrix_of(*shape, entry)
        if (total := self.situation.totals.get(stem._replace(above=""))) and not arguments:
            return self._shares(key, shape[0], total)
        made = structured(raw, traits, lambda why, n: self.choose(f"{key} {why}", n), is_tight)
        return balls.plain(made)

    def _shares(self, key: str, length: int, total: Term) -> arb_mat:
        """Chances that sum to 1, or counts that sum to their number of trials."""
        if total is t.ONE:
            weights = [1 + self.choose(f"{key}[{k}]", 5) for k in range(length)]
            return arb_mat(length, 1, weights) / sum(weights)
        count = self.number(total.stem, repr(total)) if type(total) is t.Sym else exact(total)
        if count is None or count.q != 1 or (trials := int(count.p)) < 0:
            raise Unmet("the number of trials is no whole number")
        cells = [self.choose(f"{key} trial {k}", length) for k in range(min(trials, _MOST_TRIALS))]
        counts = [cells.count(k) for k in range(1, length)]
        return arb_mat(length, 1, [trials - sum(counts), *counts])

    def outcome(self, stem: Stem, key: str, shape: tuple[int, int]) -> balls.Quantity:
        """One value of a random variable. An event such as X = 7 must be able to occur."""
        compared = (p for p in self.setting.parts if isinstance(p, t.Indicator | t.Slot))
        marks = [number for p in compared for number in map(exact, p.args) if number is not None]
        marks += [fmpq(0)] * (not self.is_simple and stem not in self.bounds and self.seed % 3 == 0)
        if marks and shape == (1, 1) and self.choose(f"{key} marked", 2):
            mark = marks[self.choose(f"{key} mark", len(marks))]
            return arb(mark + (0, 0, 1, -1)[self.choose(f"{key} beside", 4)] + self.shift(key))
        return self.value(stem, key, shape, [])
