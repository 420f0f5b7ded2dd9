"""The seeded values of whatever a world leaves free."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import lru_cache
from hashlib import blake2b

from flint import arb, arb_mat, fmpq

from sharpen_sym.model.expressions.relations import MOST_DIGITS
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols import vocabulary
from sharpen_sym.refereeing.symbols.facts import Structure
from sharpen_sym.refereeing.symbols.setting import Setting
from sharpen_sym.refereeing.symbols.terms import Stem, Term
from sharpen_sym.refereeing.worlds import balls
from sharpen_sym.refereeing.worlds.tables import JointTable

_SMALLEST_COUNT = 3


class Style(Enum):
    UNIT = auto()  # between 0 and 1, where most formulas have a value
    WIDE = auto()
    SIGNED = auto()
    LARGE = auto()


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
        self.bounds = _bounds(setting)
        # Sizes differ, so that no two can stand in for each other. By custom n is the largest.
        counts = sorted(
            setting.counts, key=lambda s: (s.letter in "nN" and seed % 4 != 3, self.pick(s.shown()))
        )
        least = _SMALLEST_COUNT - (
            len(setting.lengths) + setting.has_densities > 2
        )  # For their cost.
        self.wholes = {
            stem: least + (seed % 3 == 1) + k + (k > 0) * (seed % 2)
            for k, stem in enumerate(counts)
        }
        indices = sorted(setting.indices, key=lambda stem: self.pick(stem.shown()))
        self.wholes |= {stem: 1 + (k + seed) % _SMALLEST_COUNT for k, stem in enumerate(indices)}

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

        return _BUILDERS[self.structure(stem, rows == columns)](
            balls.matrix_of(rows, columns, entry)
        )

    def structure(self, stem: Stem, is_square: bool) -> Structure | None:
        model = self.setting.model
        stated = model.declared.structures.get(stem)
        if not is_square or stated:
            return stated if is_square or stated is Structure.ORTHOGONAL else None
        usual = stem.letter in vocabulary.USUALLY_COVARIANCES or stem.letter in model.symmetric
        return Structure.DEFINITE if usual or stem in self.setting.covariances else None


def _orthogonal(matrix: arb_mat) -> arb_mat:
    """Part of a Cayley transform, so that its entries are rational."""
    rows, columns = balls.size(matrix)
    order = max(rows, columns)
    full = balls.matrix_of(order, order, lambda i, j: matrix[i % rows, j % columns] * (i < j))
    skew, eye = full - full.transpose(), balls.identity(order)
    rotation = (eye + skew).solve(eye - skew)
    return balls.matrix_of(rows, columns, lambda i, j: rotation[i, j])


def _projection(matrix: arb_mat) -> arb_mat:
    basis = _orthogonal(matrix)
    kept = balls.matrix_of(basis.nrows(), basis.nrows() - 1, lambda i, j: basis[i, j])
    return kept * kept.transpose()


_BUILDERS: dict[Structure | None, Callable[[arb_mat], arb_mat]] = {
    None: lambda m: m,
    Structure.GENERAL: lambda m: m,
    Structure.SYMMETRIC: lambda m: m + m.transpose(),
    Structure.SKEW: lambda m: m - m.transpose(),
    Structure.DEFINITE: lambda m: m * m.transpose() + balls.identity(m.nrows()),
    Structure.DIAGONAL: lambda m: balls.matrix_of(
        *balls.size(m), lambda i, j: (m[i, i] + 3 + 5 * i) * (i == j)
    ),
    Structure.ORTHOGONAL: _orthogonal,
    Structure.IDEMPOTENT: _projection,
}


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


def _bounds(setting: Setting) -> dict[Stem, tuple[fmpq | None, fmpq | None]]:
    found: dict[Stem, tuple[fmpq | None, fmpq | None]] = {}
    for fact in setting.conditions:
        small, large = fact.left.args if fact.left.name in "<≤" else fact.left.args[::-1]
        if fact.left.name not in "<≤>≥":
            continue
        if isinstance(large, t.Sym) and (low := exact(small)) is not None:
            found[large.stem] = (low, found.get(large.stem, (None, None))[1])
        elif isinstance(small, t.Sym) and (high := exact(large)) is not None:
            found[small.stem] = (found.get(small.stem, (None, None))[0], high)
    return found
