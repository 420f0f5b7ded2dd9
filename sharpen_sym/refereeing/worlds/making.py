"""The worlds of a setting, in a fixed order."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sharpen_sym.precise.values import NoValue
from sharpen_sym.refereeing.symbols.setting import Setting
from sharpen_sym.refereeing.worlds import analysis, evaluation
from sharpen_sym.refereeing.worlds.draws import Draws, Style
from sharpen_sym.refereeing.worlds.frame import Work, World
from sharpen_sym.refereeing.worlds.randomness import joint

RULES = {**evaluation.RULES, **analysis.RULES, **joint.RULES}
_MOST_SEEDS = 200
_SEEDS_PER_STYLE = 40


def worlds(
    setting: Setting, work: Work, styles: Sequence[Style], first_seed: int = 0
) -> Iterator[World]:
    """One for each style, that meets the stated conditions."""
    seeds = iter(range(first_seed, first_seed + _MOST_SEEDS))
    for style in styles:
        for attempt, seed in enumerate(islice(seeds, _SEEDS_PER_STYLE)):
            # A condition such as x > 2y may need other sizes than the style gives.
            world = World(Draws(setting, seed, style if attempt < 10 else Style.WIDE), RULES, work)
            work.spend(5)
            if _meets_conditions(world):
                yield world
                break
        else:
            return


def _meets_conditions(world: World) -> bool:
    for fact in world.setting.conditions:
        try:
            if world.root.number(fact.left).is_zero():
                return False
        except NoValue:  # such as Σ > 0 of a matrix
            continue
    return True
