"""Look for a world in which a relation fails."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import atanh

from sharpen_sym.precise.values import NoValue, Unsupported
from sharpen_sym.refereeing.claims.framing.situation import Situation
from sharpen_sym.refereeing.claims.seeking.instances import Instance
from sharpen_sym.refereeing.claims.seeking.margins import ShapesDiffer, Tied
from sharpen_sym.refereeing.claims.seeking.small_draws import EQUAL_SIZES, UNIT_SIZE, VAST
from sharpen_sym.refereeing.worlds.draws import chosen, exact
from sharpen_sym.refereeing.worlds.frame import TooCostly, Work
from sharpen_sym.refereeing.worlds.structures import Unmet

_MOST_SEEDS = 600
_FEW, _MANY = 10, 48  # worlds for an equation; a delicate claim gets all the seeds
_SWEEP = (
    50_000  # the work after which a costly claim gets no more seeds, and again no more descents
)
_STARTS, _NUDGES = 4, 200
_FEWEST_SIZES = 3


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
        is_equation, start, closest = self.situation.relation.sign == "=", self.work.left, []
        with suppress(TooCostly):
            for seed in range(_MOST_SEEDS):
                if (found := self._try(seed, {})) is not None:
                    closest.append((found[0], seed))
                is_ample = start - self.work.left > min(_SWEEP, start // 2) and self.agreed >= _FEW
                wanted = most or (
                    _MOST_SEEDS
                    if self.situation.is_delicate
                    else _FEW
                    if self.is_estimated
                    else _MANY
                )
                if self.has_failed or self.is_closed or is_ample or self.agreed >= wanted:
                    break
            if self.agreed >= _FEW and not most:
                self._try_corners()
            # Where the sides are equal there is often no way down, so those worlds start last.
            closest.sort(key=lambda pair: (abs(pair[0]) < 1e-20, pair))
            for _, seed in closest[:_STARTS] if not (is_equation or most) else ():
                self._descend(seed, self.work.left - _SWEEP // _STARTS)
        return self

    def _try_corners(self) -> None:
        """A failure at size 1 is only a doubt, for few who speak of a matrix mean that one."""
        counts = self.situation.setting.counts
        if self.failures or self.is_estimated or not counts:
            return
        for seed in [*EQUAL_SIZES] * (len(counts) > 1) + [*UNIT_SIZE]:
            self._try_corner(seed)
        if self.situation.is_delicate and not self.situation.setting.random:
            self._grow()

    def _try_corner(self, seed: int) -> float | None:
        """The margin, if there is one."""
        corner = Hunt(self.situation, Work(allowed := min(self.work.left, _SWEEP) // 2))
        found = None
        with suppress(TooCostly, ShapesDiffer, Unsupported):
            found = corner._try(seed, {})
        self.work.left -= allowed - max(corner.work.left, 0)
        if corner.failures and seed in UNIT_SIZE:
            wholes = corner.failures[0].draws.wholes
            name = next(s.shown() for s in self.situation.setting.counts if wholes[s] == 1)
            self.doubt = f"it fails for {name} = 1: assume {name} > 1"
        else:
            self.failures += corner.failures
            self.largest = max(self.largest, corner.largest)
        return found and found[0]

    def _grow(self) -> None:
        """Double the size while the sides close in, and until it exceeds the claim's numbers."""
        parts = self.situation.setting.parts
        has_size = any(part.stem in self.situation.setting.counts for part in parts)
        numbers = [abs(number) for number in map(exact, parts) if number and has_size]
        size, margins = -VAST, list[float]()
        while not self.failures:
            is_open = _closes_in(margins) or (margins and size <= 2 * max(numbers, default=0))
            if len(margins) >= _FEWEST_SIZES and not is_open:
                return
            if (found := self._try_corner(-size)) is None:
                if _closes_in(margins):
                    self.doubt = (
                        f"the sides close in as the size grows to {size // 2}, and may cross"
                    )
                return
            size, margins = 2 * size, [*margins, found]

    def _descend(self, seed: int, reserve: int) -> None:
        """Draw one choice anew, and keep it if the margin is no wider."""
        nudges: Mapping[str, int] = {}
        best = None if self.has_failed or self.is_closed else self._try(seed, nudges)
        for step in range(_NUDGES):
            if best is None or self.has_failed or not best[1] or self.work.left < reserve:
                return
            key = best[1][chosen(f"{seed} {step}") % len(best[1])]
            found = self._try(seed, trial := {**nudges, key: step})
            if found is not None and found[0] <= best[0] and abs(found[0]) > 1e-20:
                best, nudges = found, trial

    def _try(self, seed: int, nudges: Mapping[str, int]) -> tuple[float, list[str]] | None:
        """The margin, and the choices that it rests on."""
        instance = Instance(self.situation, seed, nudges, self.work)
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
        self.agreed += found.holds
        self.failures += [instance] * (not found.holds)
        sizes = (instance.draws.wholes[stem] for stem in self.situation.setting.counts)
        self.largest = max([self.largest, *sizes])
        return found.size, [*instance.draws.asked]
