"""The seeded values of whatever a world leaves free."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from hashlib import blake2b

from flint import arb, arb_mat, fmpq

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.checking.worlds.structures import structured
from sharpen_sym.expr import terms as t
from sharpen_sym.expr import vocabulary
from sharpen_sym.expr.facts import Structure
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.results.object_claim import Trait
from sharpen_sym.symbolic.nodes import MOST_DIGITS


class NoColumn(Exception):
    """The table lacks the variable that is its only arg."""


def coincide(one: Quantity, other: Quantity) -> bool:
    return all(map(arb.overlaps, balls.entries(one), balls.entries(other)))


@dataclass
class JointTable:
    columns: dict[Term, list[Quantity]]
    masses: Callable[[Term | None], list[arb]]  # of the rows, under a law such as p or q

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


_SMALLEST_COUNT = 3


class Style(Enum):
    UNIT = auto()  # between 0 and 1, where most formulas have a value
    WIDE = auto()
    SIGNED = auto()
    LARGE = auto()
    SMALL = auto()


@lru_cache(maxsize=200_000)
def chosen(key: str) -> int:
    """The same on every machine and in every process."""
    return int.from_bytes(blake2b(key.encode(), digest_size=6).digest())


@lru_cache(maxsize=50_000)
def _frequencies(seed: int, key: str, argument: str) -> tuple[arb, arb]:
    luck = chosen(f"{seed} {key} by {argument}")
    sign = 1 if luck // 97 % 2 else -1
    return arb(sign * (1 + luck % 97 / 50)), arb(1 + luck // 200 % 89 / 60)


class Draws:
    table: JointTable | None = None  # the law of the unnamed random variables, if it is given

    def __init__(self, setting: Setting, seed: int, style: Style) -> None:
        self.setting, self.seed, self.style = setting, seed, style
        self.bounds = bounds_in(fact.left for fact in setting.conditions)
        # Sizes differ, so that no two can stand in for each other. By custom n is the largest.
        counts = sorted(
            setting.counts, key=lambda s: (s.letter in "nN" and seed % 4 != 3, self.pick(s.shown()))
        )
        least = _SMALLEST_COUNT - (len(setting.lengths) > 2)  # Nested sums are costly.
        self.wholes = {
            stem: least + (seed % 3 == 1) + k + (k > 0) * (seed % 2)
            for k, stem in enumerate(counts)
        }
        indices = sorted(setting.indices, key=lambda stem: self.pick(stem.shown()))
        self.wholes |= {stem: 1 + (k + seed) % _SMALLEST_COUNT for k, stem in enumerate(indices)}
        for one, other in setting.compared if seed % 3 == 1 else ():  # Or δ_ij would always be 0.
            self.wholes[one] = self.wholes[other]

    def pick(self, key: str) -> int:
        return chosen(f"{self.seed} {key}")

    def share(self, key: str) -> fmpq:
        return fmpq(21 + self.pick(key) % 69, 100)

    def number(self, stem: Stem, key: str) -> fmpq:
        low, high = self.bounds.get(stem, (None, None))
        if stem in self.wholes:
            value = 2 + self.pick(key) % 3 if stem.arity else self.wholes[stem]
            if (
                self.style is Style.LARGE
                and stem in self.setting.counts
                and stem not in self.setting.lengths
            ):
                value *= 1 + self.pick(key) % 200
            if low is not None and (value < low or (value == low and stem in self.setting.counts)):
                value += int(low.floor())
            return fmpq(value if high is None else min(value, int(high.floor())))
        share, luck = self.share(key), self.pick(f"{key} size")
        if low is not None and high is not None:
            return low + (high - low) * share
        if high is not None and high > 0 and self.style is not Style.SIGNED:
            return high * share
        if self.style is Style.LARGE and luck % 3:
            share *= 1000
        elif self.style is Style.SMALL:
            share /= 1000 if self.pick(f"{stem} small") % 3 else 1
        elif self.style is not Style.UNIT and luck % 2:
            share = fmpq(11 + luck // 2 % 39, 10)
        if low is not None or high is not None:
            return (
                max(low, 0 if self.style is not Style.SIGNED else low) + share
                if low is not None
                else high - share
            )
        may_be_negative = stem in self.setting.model.declared.real and self.seed % 2
        may_be_negative |= (
            self.style is Style.SIGNED and stem.letter not in vocabulary.USUALLY_POSITIVE
        )
        return -share if may_be_negative and luck // 100 % 2 else share

    def wobble(self, key: str, arguments: Iterable[tuple[str, arb]]) -> arb:
        """A smooth function that is 1 at the origin, and has no symmetry."""
        total = mixed = arb(0)
        for name, value in arguments:
            own, shared = _frequencies(self.seed, key, name)
            total += (value * own).sin()
            mixed += value * shared
        return 1 + total.tanh() / 12 + (mixed.cos() - 1) / 8

    def value(
        self, stem: Stem, key: str, shape: tuple[int, int], arguments: list[tuple[str, arb]]
    ) -> balls.Quantity:
        """With arguments, that of an arbitrary function."""

        def varied(base: fmpq | int, key: str) -> arb:
            if not arguments:
                return arb(base)
            factor = self.wobble(key, arguments)
            return arb(base) * (factor if self.style is not Style.SIGNED else (20 * factor).cos())

        rows, columns = shape
        if shape == (1, 1):
            return varied(self.number(stem, key), key)
        if stem.letter == "1":
            return balls.matrix_of(rows, columns, lambda i, j: 1)
        if 1 in shape and self.structure(stem, is_square=False) is None:
            keys = (f"{key}[{k}]" for k in range(rows * columns))
            return arb_mat(rows, columns, [varied(self.number(stem, each), each) for each in keys])

        def entry(i: int, j: int) -> arb:
            at = f"{key}[{i},{j}]"
            return varied((-2, -1, 1, 2, 3)[self.pick(at) % 5], at)

        return _plainly(balls.matrix_of(*shape, entry), self.structure(stem, rows == columns))

    def structure(self, stem: Stem, is_square: bool) -> Structure | None:
        model = self.setting.model
        stated = model.declared.structures.get(stem)
        if not is_square or stated:
            return stated if is_square or stated is Structure.ORTHOGONAL else None
        usual = stem.letter in vocabulary.USUALLY_COVARIANCES or stem.letter in model.symmetric
        return Structure.DEFINITE if usual or stem in self.setting.covariances else None


def _plainly(matrix: arb_mat, structure: Structure | None) -> arb_mat:
    """With the structure and no more: the last option of each choice is the generic one."""
    if structure is None:
        return matrix
    traits = {Trait(structure)}
    if structure is Structure.IDEMPOTENT:  # In a document it is a projection.
        traits.add(Trait.SYMMETRIC)
    if structure is Structure.DIAGONAL:  # Its entries are positive, and differ.
        matrix += balls.matrix_of(*balls.size(matrix), lambda i, _: 3 + 5 * i)
    return structured(matrix, traits, lambda _, count: count - 1, is_extreme=False)


def exact(term: Term) -> fmpq | None:
    """The value of a printed number, or of a fraction of two."""
    if isinstance(term, t.Quotient):
        top, bottom = map(exact, term.args)
        return top / bottom if top is not None and bottom else None
    if not isinstance(term, t.Const) or not term.name[-1].isdigit() or term.name[MOST_DIGITS:]:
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
