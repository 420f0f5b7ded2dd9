"""Look for a world in which a relation fails."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from math import atanh, ceil, log10
from typing import NamedTuple

from flint import fmpq

from sharpen_sym.checking.worlds.draws import Unmet, exact, seeded_hash
from sharpen_sym.checking.worlds.frame import TooCostly, Work
from sharpen_sym.numerics.values import NoValue, Unsupported
from sharpen_sym.papers.claims.instances import Instance
from sharpen_sym.papers.claims.margins import ShapesDiffer, Tied
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.small_draws import EQUAL_SIZES, UNIT_SIZE, VAST, Recipe

_MOST_SEEDS = 600
_FEW, _MANY = 10, 48  # worlds for an equation; a delicate claim gets all the seeds
_SWEEP = (
    50_000  # the work after which a costly claim gets no more seeds, and again no more descents
)
_STARTS, _NUDGES = 4, 200
_FEWEST_SIZES = 3
_EXTREME_SEEDS = range(1000, 1200)
_REACHES = (0, 1, 0, 2, 3)  # in powers of ten
_EXACT_REACH, _FARTHEST_REACH = 6, 30
_SLIDES, _LEAST_STEP = 4, fmpq(1, 1000)


class Trial(NamedTuple):
    margin: float
    recipe: Recipe
    choices: list[str]  # that can be drawn anew
    numbers: list[str]  # that can be shifted


def _closest(trials: list[Trial], count: int) -> list[Trial]:
    """Where the sides are equal there is often no way down, so those worlds come last."""
    return sorted(trials, key=lambda trial: (abs(trial.margin) < 1e-20, trial.margin))[:count]


def _closes_in(margins: list[float]) -> bool:
    """Whether, at the pace of the last sizes, one side will overtake the other."""
    if len(margins) < _FEWEST_SIZES or not all(0 < each < 1 for each in margins):
        return False
    first, second, last = map(atanh, margins[-3:])  # half the logarithm of the sides' ratio
    earlier, later = first - second, second - last
    # The steps to come form a geometric series.
    return later > 1e-9 and later * later > 2 * last * (earlier - later)


@dataclass
class Hunt:
    situation: Situation
    work: Work
    agreed: int = 0
    skipped: int = 0  # worlds that meet the assumptions, and in which a side has no value
    largest: int = 0  # of the sizes
    failures: list[Instance] = field(default_factory=list)
    obstacle: str = ""
    is_closed: bool = False
    is_estimated: bool = False
    lopsided: Instance | None = None  # a world in which one side alone inverts a singular matrix
    doubt: str = ""  # why it may fail, though no world refutes it

    @property
    def has_failed(self) -> bool:
        """An estimate must fail twice, for once it may have met a kink."""
        return len(self.failures) > (self.is_estimated and not self.is_closed)

    def run(self, most: int | None = None) -> "Hunt":
        """With `most`, it ends once so many worlds agree."""
        situation, start, trials = self.situation, self.work.left, list[Trial]()
        with suppress(TooCostly):
            for seed in range(_MOST_SEEDS):
                if (trial := self._try(Recipe(seed))) is not None:
                    trials.append(trial)
                is_ample = start - self.work.left > min(_SWEEP, start // 2) and self.agreed >= _FEW
                wanted = most or (
                    _MOST_SEEDS if situation.is_delicate else _FEW if self.is_estimated else _MANY
                )
                if self.has_failed or self.is_closed or is_ample or self.agreed >= wanted:
                    break
            if most:
                return self
            extremes = self._try_extremes() if situation.has_extremes else []
            if self.agreed >= _FEW:
                self._try_corners(trials)
            if situation.relation.sign != "=":
                for trial in _closest(extremes, _SLIDES):
                    self._slide(trial, self.work.left - 2 * _SWEEP // _SLIDES)
                for trial in _closest(trials, _STARTS):
                    self._descend(trial, self.work.left - _SWEEP // _STARTS)
            if self.failures:
                self._confirm(self.failures[0])
        return self

    def _try_extremes(self) -> list[Trial]:
        """Large and tiny parameters, and distributions with rare outcomes."""
        numbers = (abs(number) for number in map(exact, self.situation.setting.parts) if number)
        digits = max((abs(log10(int(n.p)) - log10(int(n.q))) for n in numbers), default=0)
        reaches = [*_REACHES, min(ceil(digits) + 1, _FARTHEST_REACH)]
        if not self.is_estimated:  # A bound on √n is met only at the square of its number.
            reaches += [_EXACT_REACH, min(2 * ceil(digits) + 2, _FARTHEST_REACH)]
        seeds = _EXTREME_SEEDS if self.situation.is_delicate else _EXTREME_SEEDS[:_MANY]
        reserve, trials = self.work.left - 2 * _SWEEP, []
        for seed, reach in zip(seeds, cycle(reaches)):
            if self.has_failed or self.is_closed or self.work.left <= max(reserve, 0):
                break
            if (trial := self._try_corner(Recipe(seed, reach=reach))) is not None:
                trials.append(trial)
        if not self.failures:
            self.agreed += len(trials)
        return trials

    def _try_corners(self, trials: list[Trial]) -> None:
        situation, setting = self.situation, self.situation.setting
        if self.failures or self.is_estimated or not setting.counts:
            return
        for seed in [*EQUAL_SIZES] * (len(setting.counts) > 1) + [*UNIT_SIZE]:
            self._try_corner(Recipe(seed))
        if situation.is_delicate and not setting.random:
            self._grow(-VAST, lambda size: Recipe(-size))
        elif situation.is_delicate and not {*setting.counts}.isdisjoint(setting.lengths):
            for trial in _closest(trials, 1):  # A sample costs far more than an array.
                self._grow(1, partial(_with_size, trial.recipe))

    def _try_corner(self, recipe: Recipe) -> Trial | None:
        """A failure at size 1 is only a doubt, for few who speak of a matrix mean that one."""
        corner = Hunt(self.situation, Work(allowed := min(self.work.left, _SWEEP) // 2))
        found = None
        with suppress(TooCostly, ShapesDiffer, Unsupported):
            found = corner._try(recipe)
        self.work.left -= allowed - max(corner.work.left, 0)
        is_unit = recipe.seed in UNIT_SIZE or recipe.size == 1
        if corner.failures and is_unit:
            wholes = corner.failures[0].draws.wholes
            name = next(s.shown() for s in self.situation.setting.counts if wholes[s] == 1)
            self.doubt = f"it fails for {name} = 1: assume {name} > 1"
        elif corner.failures and recipe.reach is not None and self.situation.is_fragile:
            self.doubt = "it fails at extreme values, by an estimate that is not reliable there"
        else:
            for failure in corner.failures:
                self._note_failure(failure)
            self.largest = max(self.largest, corner.largest)
            self.is_estimated |= corner.is_estimated
        return found

    def _grow(self, size: int, recipe_of: Callable[[int], Recipe]) -> None:
        """Double the size while the sides close in, and until it exceeds the claim's numbers."""
        parts = self.situation.setting.parts
        has_size = any(part.stem in self.situation.setting.counts for part in parts)
        numbers = [abs(number) for number in map(exact, parts) if number and has_size]
        margins = list[float]()
        while not self.failures:
            is_open = _closes_in(margins) or (margins and size <= 2 * max(numbers, default=0))
            if len(margins) >= _FEWEST_SIZES and not is_open:
                return
            if (trial := self._try_corner(recipe_of(size))) is not None:
                margins.append(trial.margin)
            elif size > 1:
                if _closes_in(margins):
                    self.doubt = (
                        f"the sides close in as the size grows to {size // 2}, and may cross"
                    )
                return
            size *= 2

    def _descend(self, best: Trial, reserve: int) -> None:
        """Draw one choice anew, and keep it if the margin is no wider."""
        for step in range(_NUDGES):
            if self.has_failed or self.is_closed or not best.choices or self.work.left < reserve:
                return
            trial = self._try(_nudged(best.recipe, best.choices, step))
            if trial is not None and trial.margin <= best.margin and abs(trial.margin) > 1e-20:
                best = trial

    def _slide(self, best: Trial, reserve: int) -> None:
        """Shift each value and weight in turn. A step that helps is doubled; another turns back."""
        steps = dict.fromkeys(best.numbers, fmpq(1, 2))
        for key in islice(cycle(best.numbers), _NUDGES):
            if self.has_failed or self.work.left < max(reserve, 1):
                return
            if abs(steps[key]) < _LEAST_STEP:
                continue
            shifts = best.recipe.shifts
            shifts = {**shifts, key: shifts.get(key, fmpq(0)) + steps[key]}
            trial = self._try_corner(replace(best.recipe, shifts=shifts))
            if trial is not None and trial.margin < best.margin - 1e-12:
                best = trial
                steps[key] *= 2
            else:
                steps[key] /= -2

    def _confirm(self, failure: Instance) -> None:
        """Look for a second failure beside the first."""
        for step in range(_MANY if failure.draws.asked else 0):
            if self.has_failed or self.work.left <= 0:
                return
            self._try_corner(_nudged(failure.draws.recipe, [*failure.draws.asked], step))

    def _note_failure(self, failure: Instance) -> None:
        """The same values again confirm nothing."""
        if all(failure.fingerprint() != other.fingerprint() for other in self.failures):
            self.failures.append(failure)

    def _try(self, recipe: Recipe) -> Trial | None:
        instance = Instance(self.situation, recipe, self.work)
        try:
            found = instance.margin()
        except Unsupported:
            raise
        except NoValue as problem:
            is_unmet = isinstance(problem, Unmet)
            if isinstance(problem, Tied):
                self.doubt = "the relation is strict, but in one world the sides seem to be equal"
            self.skipped += not is_unmet
            self.obstacle = str(problem) if not (is_unmet and self.skipped) else self.obstacle
            if not (is_unmet or self.lopsided) and "singular" in str(problem):
                self.lopsided = instance if instance.values().count(None) == 1 else None
            return None
        finally:
            self.is_estimated |= instance.world.estimated
        self.is_closed = not instance.world.has_drawn and not instance.table.columns
        if found.holds:
            self.agreed += 1
        else:
            self._note_failure(instance)
        draws = instance.draws
        sizes = (draws.wholes[stem] for stem in self.situation.setting.counts)
        self.largest = max([self.largest, *sizes])
        return Trial(found.size, recipe, [*draws.asked], [*draws.shiftable])


def _with_size(recipe: Recipe, size: int) -> Recipe:
    return replace(recipe, size=size)


def _nudged(recipe: Recipe, choices: list[str], step: int) -> Recipe:
    key = choices[seeded_hash(f"{recipe.seed} {step}") % len(choices)]
    return replace(recipe, nudges={**recipe.nudges, key: step})
