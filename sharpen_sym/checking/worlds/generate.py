"""Generate the worlds of a setting, in a fixed order, skipping those that break a condition.

A *world* gives a value to every symbol of a step, such as n = 3, y = (0.2, 0.7, 0.4) and σ = 0.6.
The *setting* says what kind of thing each symbol is, and which conditions the text states. A
*style* is the range that numbers are drawn from. A *frame* evaluates terms in a world, with some
indices fixed: `world.root` fixes none.

`Draws` heeds simple bounds, such as σ > 0, as it draws. Any other condition is met by trying one
seed after another, so all are checked here: `setting.restrictions` has them all, and
`setting.conditions` those that are not about a single element.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import islice, product

from flint import arb, fmpq

from sharpen_sym.checking.worlds import analysis, evaluation, joint
from sharpen_sym.checking.worlds.draws import Draws, Style
from sharpen_sym.checking.worlds.frame import Frame, World
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr.facts import Restricts
from sharpen_sym.expr.terms import Stem, Sym
from sharpen_sym.numerics.values import NoValue, Undefined
from sharpen_sym.numerics.work import Work

RULES = {**evaluation.RULES, **analysis.RULES, **joint.RULES}
_MOST_SEEDS = 200
_SEEDS_PER_STYLE = 40
_SEEDS_IN_OWN_STYLE = 10
_FEWEST_ELEMENTS = 3


class _ElementDraws(Draws):
    """Draws that heed conditions on one element: under y_n > 5, it alone is drawn above 5."""

    def __init__(self, setting: Setting, seed: int, style: Style) -> None:
        super().__init__(setting, seed, style)
        self.of_element: dict[str, Draws] = {}

    def bound_elements(self, world: World) -> None:
        conditions: dict[str, list[Restricts]] = defaultdict(list)
        for fact in (each for each in self.setting.restrictions if each.is_of_one):
            for element in (side for side in fact.left.args if isinstance(side, Sym)):
                with suppress(NoValue):
                    conditions[repr(world.root.canonical(element))].append(fact)
        for key, own in conditions.items():
            setting = copy(self.setting)
            setting.conditions = [*setting.conditions, *own]
            self.of_element[key] = Draws(setting, self.seed, self.style)

    def number(self, stem: Stem, key: str) -> fmpq:
        if key in self.of_element:
            return self.of_element[key].number(stem, key)
        return super().number(stem, key)


def worlds(
    setting: Setting, work: Work, styles: Sequence[Style], first_seed: int = 0
) -> Iterator[World]:
    """Yield a world for each style. Stop at the first for which none meets the conditions."""
    seeds = iter(range(first_seed, first_seed + _MOST_SEEDS))
    for style in styles:
        for attempt, seed in enumerate(islice(seeds, _SEEDS_PER_STYLE)):
            # A condition such as x > 2y may need other sizes than the style gives.
            tried = style if attempt < _SEEDS_IN_OWN_STYLE else Style.WIDE
            draws = _ElementDraws(setting, seed, tried)
            world = World(draws, RULES, work)
            draws.bound_elements(world)
            work.spend(5)
            if _meets_conditions(world):
                yield world
                break
        else:
            return


def _instances(world: World, fact: Restricts) -> Iterator[Frame]:
    """A frame for each value of its indices, up to the longest sum."""
    indices = sorted(fact.indices, key=repr)
    lengths = (world.draws.wholes.get(stem, 0) for stem in world.setting.counts)
    last = max([_FEWEST_ELEMENTS, *lengths])
    for values in product(range(1, last + 1), repeat=len(indices)):
        frame = world.root
        for index, value in zip(indices, values, strict=True):
            frame = frame.where(index, arb(value), value)
        yield frame


def _meets_conditions(world: World) -> bool:
    """Whether all conditions hold. `fact.left` is an indicator, which is 0 where one fails."""
    for fact in world.setting.restrictions:
        try:
            if any(frame.number(fact.left).is_zero() for frame in _instances(world, fact)):
                return False
        except Undefined:
            return False
        except NoValue:  # such as Σ > 0 of a matrix
            continue
    return True
