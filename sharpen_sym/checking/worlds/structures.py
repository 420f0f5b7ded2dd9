"""Matrices that have the traits which are assumed of them, and no others."""

from collections.abc import Callable, Set

from flint import arb, arb_mat

from sharpen_sym.checking.worlds.balls import identity, matrix_of, size
from sharpen_sym.numerics.values import Undefined
from sharpen_sym.results.object_claim import SQUARE, Trait

_SYMMETRIC = {Trait.SYMMETRIC, Trait.DEFINITE, Trait.SEMIDEFINITE}

Choose = Callable[[str, int], int]  # a seeded number below the count, for this purpose


class Unmet(Undefined):
    """An assumption is false in this world."""


def _masked(matrix: arb_mat, keeps: Callable[[int, int], bool]) -> arb_mat:
    return matrix_of(*size(matrix), lambda i, j: matrix[i, j] * keeps(i, j))


def _diagonal(order: int, entry: Callable[[int], int]) -> arb_mat:
    return matrix_of(order, order, lambda i, j: entry(i) if i == j else 0)


def _rotation(raw: arb_mat, choose: Choose) -> arb_mat:
    """A signed permutation, which may be turned by a Cayley transform to stay rational."""
    order = max(size(raw))
    places = sorted(range(order), key=lambda k: choose(f"place {k}", 1000))
    signed = matrix_of(order, order, lambda i, j: (j == places[i]) * (-1) ** choose(f"sign {i}", 2))
    if not choose("turned", 3):
        return signed
    upper = matrix_of(order, order, lambda i, j: raw[i % raw.nrows(), j % raw.ncols()] * (i < j))
    skew, eye = upper - upper.transpose(), identity(order)
    return (eye + skew).solve(eye - skew) * signed


def _spectral(raw: arb_mat, traits: Set[Trait], choose: Choose) -> arb_mat:
    """A projection or a reflection."""
    order = raw.nrows()
    is_idempotent = Trait.IDEMPOTENT in traits
    rank = choose("rank", order + 1) if choose("any rank", 4) == 0 else 1 + choose("r", order - 1)
    values = _diagonal(order, lambda k: 1 if k < rank else 0 if is_idempotent else -1)
    if Trait.DIAGONAL in traits:
        return values
    if traits & _SYMMETRIC:
        basis = _rotation(raw, choose)
    else:
        below, above = _masked(raw, int.__gt__), _masked(raw, int.__lt__)
        basis = (below + identity(order)) * (above + identity(order))
    return basis * values * basis.inv()


def structured(raw: arb_mat, traits: Set[Trait], choose: Choose, is_extreme: bool) -> arb_mat:
    """Raises `Unmet` if these entries or sizes give none. An extreme one may be nearly singular."""
    rows, columns = size(raw)
    matrix = raw
    if Trait.IDEMPOTENT in traits or (
        Trait.ORTHOGONAL in traits and traits & SQUARE - {Trait.SQUARE}
    ):
        matrix = _spectral(raw, traits, choose)
    elif Trait.ORTHOGONAL in traits:
        rotation = _rotation(raw, choose)
        matrix = matrix_of(rows, columns, lambda i, j: rotation[i, j])
    elif traits & {Trait.DEFINITE, Trait.SEMIDEFINITE}:
        is_thin = Trait.DEFINITE not in traits or (is_extreme and choose("thin", 2))
        rank = rows - choose("nullity", rows) * is_thin
        root = _masked(raw, lambda i, j: j < rank)
        ridge = (arb(1) / 64 if is_thin else choose("ridge", 2)) * (Trait.DEFINITE in traits)
        matrix = root * root.transpose() + identity(rows) * ridge
    elif traits & {Trait.SYMMETRIC, Trait.SKEW}:
        sign, upper = -1 if Trait.SKEW in traits else 1, _masked(raw, int.__lt__)
        matrix = upper + upper.transpose() * sign + _masked(raw, int.__eq__) * (sign > 0)
    for trait, keeps in (
        (Trait.DIAGONAL, int.__eq__),
        (Trait.LOWER, int.__ge__),
        (Trait.UPPER, int.__le__),
    ):
        matrix = _masked(matrix, keeps) if trait in traits else matrix
    if not all(_TESTS[trait](matrix) for trait in traits & _TESTS.keys()):
        raise Unmet("no matrix was found that has all the traits that are assumed")
    return matrix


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
