"""Search for a world in which a relation fails, until the allowed work is spent.

`Search.run` tries ordinary seeds, then extreme values, then special sizes. For an inequality it
then makes the narrowest margins narrower, by changing one choice or one number at a time.

A *margin* is by how much the relation holds, relative to the size of its sides. A `Recipe`
determines one world (see `small_draws`). A *descent* changes a recipe step by step, to narrow its
margin. A `reserve` is the level of `work.left` at which a phase stops.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from math import atanh, ceil, log10
from typing import NamedTuple

from flint import fmpq

from sharpen_sym.checking.worlds.draws import Unmet, exact, seeded_hash
from sharpen_sym.numerics.values import NoValue, Unsupported
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.claims.instances import Instance
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.small_draws import EQUAL_SIZES, UNIT_SIZE, VAST, Recipe
from sharpen_sym.papers.steps.questions import ShapesDiffer, Tied

_MOST_SEEDS = 600
_FEW, _MANY = 10, 48  # worlds for an equation; a claim with special cases gets all the seeds
_PHASE_WORK = 50_000  # after which a costly claim gets no more seeds, and again no more descents
_MOST_STEPS = 200  # of one descent
_REDRAWN_STARTS, _SHIFTED_STARTS = 4, 4  # the worlds from which each kind of descent starts
_LEAST_SHIFT = fmpq(1, 1000)
_FEWEST_SIZES = 3
_EXTREME_SEEDS = range(1000, 1200)
_REACHES = (0, 1, 0, 2, 3)  # in powers of ten
_EXACT_REACH, _FARTHEST_REACH = 6, 30
_TIE = 1e-20  # The sides of a narrower margin count as equal.


class Trial(NamedTuple):
    """A world in which both sides had a value."""

    margin: float
    recipe: Recipe
    choices: list[str]  # that can be drawn anew
    numbers: list[str]  # that can be shifted


def _closest(trials: list[Trial], count: int) -> list[Trial]:
    """Those with the narrowest margins. Ties come last: there is often no way down from one."""
    return sorted(trials, key=lambda trial: (abs(trial.margin) < _TIE, trial.margin))[:count]


def _closes_in(margins: list[float]) -> bool:
    """Whether, at the pace of the last sizes, one side will overtake the other."""
    if len(margins) < _FEWEST_SIZES or not all(0 < each < 1 for each in margins):
        return False
    first, second, last = map(atanh, margins[-3:])  # half the logarithm of the sides' ratio
    earlier, later = first - second, second - last
    # If the steps shrink geometrically, those to come add up to later² / (earlier - later).
    # That must be over twice the distance that is left.
    return later > 1e-9 and later * later > 2 * last * (earlier - later)


@dataclass
class Search:
    """The search for one relation, and what it has found."""

    situation: Situation
    work: Work
    agreed: int = 0
    skipped: int = 0  # worlds that meet the assumptions, and in which a side has no value
    largest: int = 0  # of the sizes
    failures: list[Instance] = field(default_factory=list)
    obstacle: str = ""  # why a world had no answer
    is_closed: bool = False  # Nothing is free, so one world settles it.
    is_estimated: bool = False
    one_sided: Instance | None = None  # a world in which one side alone inverts a singular matrix
    caveat: str = ""  # why it may fail, though no world refutes it

    @property
    def has_failed(self) -> bool:
        """Whether it is refuted. An estimate must fail twice, for once it may have met a kink."""
        needed = 2 if self.is_estimated and not self.is_closed else 1
        return len(self.failures) >= needed

    def run(self, most: int | None = None) -> "Search":
        """With `most`, try only ordinary seeds, and end once so many worlds agree."""
        with suppress(TooCostly):
            trials = self._try_seeds(most)
            if most:
                return self
            extremes = self._try_extremes() if self.situation.has_extremes else []
            if self.agreed >= _FEW:
                self._try_special_sizes(trials)
            if self.situation.relation.sign != "=":
                for trial in _closest(extremes, _SHIFTED_STARTS):
                    reserve = self.work.left - 2 * _PHASE_WORK // _SHIFTED_STARTS
                    self._descend_by_shifts(trial, reserve)
                for trial in _closest(trials, _REDRAWN_STARTS):
                    reserve = self.work.left - _PHASE_WORK // _REDRAWN_STARTS
                    self._descend_by_redraws(trial, reserve)
            if self.failures:
                self._confirm(self.failures[0])
        return self

    def _try_seeds(self, most: int | None) -> list[Trial]:
        start, trials = self.work.left, []
        for seed in range(_MOST_SEEDS):
            if (trial := self._try(Recipe(seed))) is not None:
                trials.append(trial)
            is_costly = start - self.work.left > min(_PHASE_WORK, start // 2)
            wanted = most or self._wanted()
            is_enough = self.agreed >= wanted or (is_costly and self.agreed >= _FEW)
            if self.has_failed or self.is_closed or is_enough:
                break
        return trials

    def _wanted(self) -> int:
        """How many ordinary worlds should agree."""
        if self.situation.has_special_cases:
            return _MOST_SEEDS
        return _FEW if self.is_estimated else _MANY

    def _try_extremes(self) -> list[Trial]:
        """Try large and tiny parameters, and distributions with rare outcomes."""
        numbers = (abs(number) for number in map(exact, self.situation.setting.parts) if number)
        digits = max((abs(log10(int(n.p)) - log10(int(n.q))) for n in numbers), default=0)
        reaches = [*_REACHES, min(ceil(digits) + 1, _FARTHEST_REACH)]
        if not self.is_estimated:  # A bound on √n is met only at the square of its number.
            reaches += [_EXACT_REACH, min(2 * ceil(digits) + 2, _FARTHEST_REACH)]
        seeds = _EXTREME_SEEDS if self.situation.has_special_cases else _EXTREME_SEEDS[:_MANY]
        reserve, trials = self.work.left - 2 * _PHASE_WORK, []
        for seed, reach in zip(seeds, cycle(reaches)):
            if self.has_failed or self.is_closed or self.work.left <= max(reserve, 0):
                break
            if (trial := self._try_unusual(Recipe(seed, reach=reach))) is not None:
                trials.append(trial)
        if not self.failures:
            self.agreed += len(trials)
        return trials

    def _try_special_sizes(self, trials: list[Trial]) -> None:
        situation, setting = self.situation, self.situation.setting
        if self.failures or self.is_estimated or not setting.counts:
            return
        seeds = [*EQUAL_SIZES, *UNIT_SIZE] if len(setting.counts) > 1 else UNIT_SIZE
        for seed in seeds:
            self._try_unusual(Recipe(seed))
        if not situation.has_special_cases:
            return
        if not setting.random:
            self._grow(-VAST, lambda size: Recipe(-size))
        elif not {*setting.counts}.isdisjoint(setting.lengths):
            for trial in _closest(trials, 1):  # A sample costs far more than an array.
                self._grow(1, partial(_with_size, trial.recipe))

    def _try_unusual(self, recipe: Recipe) -> Trial | None:
        """Try an unusual world, on a budget of its own, and pass over it if it has no answer.

        A failure at size 1 is only a caveat, for few who speak of a matrix mean that one.
        """
        allowed = min(self.work.left, _PHASE_WORK) // 2
        unusual = Search(self.situation, Work(allowed))
        found = None
        with suppress(TooCostly, ShapesDiffer, Unsupported):
            found = unusual._try(recipe)
        self.work.left -= allowed - max(unusual.work.left, 0)
        is_unit = recipe.seed in UNIT_SIZE or recipe.size == 1
        if unusual.failures and is_unit:
            wholes = unusual.failures[0].draws.wholes
            name = next(s.shown() for s in self.situation.setting.counts if wholes[s] == 1)
            self.caveat = f"it fails for {name} = 1: assume {name} > 1"
        elif unusual.failures and recipe.reach is not None and self.situation.needs_moderate_values:
            self.caveat = "it fails at extreme values, by an estimate that is not reliable there"
        else:
            for failure in unusual.failures:
                self._note_failure(failure)
            self.largest = max(self.largest, unusual.largest)
            self.is_estimated |= unusual.is_estimated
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
            if (trial := self._try_unusual(recipe_of(size))) is not None:
                margins.append(trial.margin)
            elif size > 1:
                if _closes_in(margins):
                    last = size // 2
                    self.caveat = f"the sides close in as the size grows to {last}, and may cross"
                return
            size *= 2

    def _descend_by_redraws(self, best: Trial, reserve: int) -> None:
        """Draw one choice anew, and keep it if the margin is no wider."""
        for step in range(_MOST_STEPS):
            if self.has_failed or self.is_closed or not best.choices or self.work.left < reserve:
                return
            trial = self._try(_with_redraw(best.recipe, best.choices, step))
            if trial is not None and trial.margin <= best.margin and abs(trial.margin) > _TIE:
                best = trial

    def _descend_by_shifts(self, best: Trial, reserve: int) -> None:
        """Shift each value and weight in turn. A step that helps is doubled; another turns back."""
        steps = dict.fromkeys(best.numbers, fmpq(1, 2))
        for key in islice(cycle(best.numbers), _MOST_STEPS):
            if self.has_failed or self.work.left < max(reserve, 1):
                return
            if abs(steps[key]) < _LEAST_SHIFT:
                continue
            shifts = best.recipe.shifts
            shifts = {**shifts, key: shifts.get(key, fmpq(0)) + steps[key]}
            trial = self._try_unusual(replace(best.recipe, shifts=shifts))
            if trial is not None and trial.margin < best.margin - 1e-12:
                best = trial
                steps[key] *= 2
            else:
                steps[key] /= -2

    def _confirm(self, failure: Instance) -> None:
        """Look for a second failure beside the first."""
        if not failure.draws.asked:
            return
        for step in range(_MANY):
            if self.has_failed or self.work.left <= 0:
                return
            self._try_unusual(_with_redraw(failure.draws.recipe, [*failure.draws.asked], step))

    def _note_failure(self, failure: Instance) -> None:
        """Record it, unless it has the values of an earlier one and so confirms nothing."""
        if all(failure.fingerprint() != other.fingerprint() for other in self.failures):
            self.failures.append(failure)

    def _try(self, recipe: Recipe) -> Trial | None:
        instance = Instance(self.situation, recipe, self.work)
        try:
            found = instance.margin()
        except Unsupported:
            raise
        except NoValue as problem:
            self._note_obstacle(instance, problem)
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

    def _note_obstacle(self, instance: Instance, problem: NoValue) -> None:
        """Record why a world had no answer. A side without a value says more than an assumption."""
        if isinstance(problem, Unmet):
            if not self.skipped:
                self.obstacle = str(problem)
            return
        self.skipped += 1
        self.obstacle = str(problem)
        if isinstance(problem, Tied):
            self.caveat = "the relation is strict, but in one world the sides seem to be equal"
        if not self.one_sided and "singular" in str(problem) and instance.values().count(None) == 1:
            self.one_sided = instance


def _with_size(recipe: Recipe, size: int) -> Recipe:
    return replace(recipe, size=size)


def _with_redraw(recipe: Recipe, choices: list[str], step: int) -> Recipe:
    key = choices[seeded_hash(f"{recipe.seed} {step}") % len(choices)]
    return replace(recipe, redraws={**recipe.redraws, key: step})
