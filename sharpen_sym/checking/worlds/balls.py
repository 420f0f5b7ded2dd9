"""Arithmetic on the values of a world: balls, matrices of balls, and multiples of I.

A *ball* is Arb's real number with an error bound: a midpoint and a radius. A comparison of two
balls is true only if it is certain, so `not x > 0` does not mean `x <= 0`.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeAlias

from flint import arb, arb_mat, ctx

from sharpen_sym.numerics.values import Undefined, Unsupported

_BITS = 256
# What a converged iteration may still be off by.
TINY = 2.0**-160


class Eye(NamedTuple):
    """A multiple of the identity, whose size is whatever fits."""

    scale: arb


Quantity: TypeAlias = arb | arb_mat | Eye
Nodes: TypeAlias = list[tuple[Quantity, arb]]  # the values of a random variable, and their masses


class Misfit(Unsupported):
    """The shapes do not conform."""


def precision() -> AbstractContextManager[None]:
    """The working precision, inside which all worlds must be evaluated."""
    manager: AbstractContextManager[None] = ctx.workprec(_BITS)
    return manager


def size(matrix: arb_mat) -> tuple[int, int]:
    return matrix.nrows(), matrix.ncols()


def matrix_of(rows: int, columns: int, entry: Callable[[int, int], arb | int]) -> arb_mat:
    return arb_mat(rows, columns, [entry(i, j) for i in range(rows) for j in range(columns)])


def identity(rows: int) -> arb_mat:
    return arb_mat(rows, rows, 1)


def entries(value: Quantity) -> list[arb]:
    if isinstance(value, arb_mat):
        return list(value.entries())
    return [value.scale if isinstance(value, Eye) else value]


def like(value: Quantity, numbers: Sequence[arb]) -> Quantity:
    """A quantity with the shape of `value`, and these entries."""
    return arb_mat(*size(value), list(numbers)) if isinstance(value, arb_mat) else numbers[0]


def number(value: Quantity) -> arb:
    if not isinstance(value, arb):
        raise Misfit("a matrix stands where a number must")
    return value


def as_matrix(value: Quantity) -> arb_mat:
    if isinstance(value, Eye):
        raise Misfit("the size of I is unknown")
    return value if isinstance(value, arb_mat) else arb_mat([[value]])


def plain(matrix: arb_mat) -> Quantity:
    """The matrix, or its entry if it is 1 by 1."""
    return matrix[0, 0] if size(matrix) == (1, 1) else matrix


def integer(value: Quantity) -> int:
    found = number(value).unique_fmpz() if number(value).rad() < 1e-9 else None
    if found is None:
        raise Undefined("a count or an index is no whole number")
    return int(found)


def widened(value: Quantity, error: float | arb) -> Quantity:
    """Its midpoints, as balls of this radius."""
    return like(value, [arb(each.mid(), error) for each in entries(value)])


def magnitude(value: Quantity) -> arb:
    """The largest absolute value among the midpoints of its entries."""
    return max(abs(each.mid()) for each in entries(value))


def radius(value: Quantity) -> arb:
    return max(each.rad() for each in entries(value))


def shown(value: Quantity | None, digits: int = 6) -> str:
    if value is None:
        return "undefined"
    if isinstance(value, arb_mat):
        rows = (" ".join(shown(entry, digits) for entry in row) for row in value.tolist())
        return f"[{'; '.join(rows)}]"
    if isinstance(value, Eye):
        return f"{shown(value.scale, digits)} I"
    if value.contains(0):
        return "0"
    if digits <= 15 and 1e-300 < abs(value) < 1e300:
        return f"{float(value):.{digits}g}"
    text: str = value.str(digits, radius=False)
    return re.sub(r"\.?0+$", "", text) if "." in text and "e" not in text else text


def told_apart(one: Quantity | None, other: Quantity | None) -> tuple[str, str]:
    """Both values as text, with as many digits as show a difference, if any do."""
    for digits in (6, 10, 15, 30, 60):
        if shown(one, digits) != shown(other, digits):
            return shown(one, digits), shown(other, digits)
    return shown(one), shown(other)


def add(one: Quantity, other: Quantity) -> Quantity:
    if isinstance(one, arb) and isinstance(other, arb):
        return one + other
    for first, second in ((one, other), (other, one)):
        if isinstance(first, arb) and first.is_zero():
            return second
        if isinstance(first, Eye) and isinstance(second, arb_mat):
            return add(identity(second.nrows()) * first.scale, second)
    if isinstance(one, Eye) and isinstance(other, Eye):
        return Eye(one.scale + other.scale)
    if size(as_matrix(one)) != size(as_matrix(other)):
        raise Misfit("the terms of a sum differ in shape")
    return one + other


def subtract(one: Quantity, other: Quantity) -> Quantity:
    return add(one, multiply(arb(-1), other))


def multiply(one: Quantity, other: Quantity, dot: bool = False) -> Quantity:
    """The matrix product. With `dot`, two columns give their dot product."""
    if isinstance(one, Eye) or isinstance(other, Eye):
        first, second = (each.scale if isinstance(each, Eye) else each for each in (one, other))
        result = first * second
        return Eye(result) if isinstance(result, arb) else result
    if isinstance(one, arb) or isinstance(other, arb):
        return one * other
    if dot and one.ncols() == other.ncols() == 1:
        one = one.transpose()
    if one.ncols() != other.nrows():
        raise Misfit("the factors of a product do not conform")
    return plain(one * other)


def transpose(value: Quantity) -> Quantity:
    return value.transpose() if isinstance(value, arb_mat) else value


def square(value: Quantity) -> arb_mat:
    """The value as a matrix, which must be square."""
    matrix = as_matrix(value)
    if matrix.nrows() != matrix.ncols():
        raise Misfit("a matrix is not square")
    return matrix


def inverse(value: Quantity) -> Quantity:
    if isinstance(value, arb_mat):
        try:
            return square(value).inv()
        except ZeroDivisionError:
            raise Undefined("a matrix is singular") from None
    return Eye(1 / value.scale) if isinstance(value, Eye) else 1 / value


def pseudoinverse(value: Quantity) -> Quantity:
    """The pseudoinverse, as the limit of ridge regression."""
    matrix = as_matrix(value).mid()
    gram = matrix.transpose() * matrix + identity(matrix.ncols()) * 2.0**-100
    found = gram.solve(matrix.transpose(), algorithm="approx")
    return widened(plain(found), magnitude(found) * 2.0**-70)


def matrix_root(matrix: arb_mat) -> Quantity:
    """The square root, by the iteration of Denman and Beavers."""
    root, reciprocal = square(matrix).mid(), identity(matrix.nrows())
    for _ in range(40):
        step = (as_matrix(inverse(reciprocal)) - root) / 2
        root, reciprocal = (root + step).mid(), ((reciprocal + inverse(root)) / 2).mid()
        if magnitude(step) < TINY * magnitude(root):
            return widened(root, magnitude(root) * TINY + radius(matrix) * 1000)
    raise Undefined("a matrix has no square root")


def power(base: Quantity, exponent: arb) -> Quantity:
    """The power of a number, of each entry of a vector, or of a square matrix."""
    if isinstance(base, Eye):
        return Eye(number(power(base.scale, exponent)))
    if isinstance(base, arb):
        if not base > 0 and exponent.rad() < 1e-30:  # A negative base needs an exact exponent.
            whole = exponent.unique_fmpz()
            if whole is not None:
                exponent = arb(whole)
        if base.contains(0) and exponent > 0:  # Arb gives NaN here.
            return arb(0, base.abs_upper() ** exponent.lower())
        return base**exponent
    if 1 in size(base):
        return like(base, [number(power(each, exponent)) for each in entries(base)])
    halves = (2 * exponent).unique_fmpz()
    if halves is None or not (2 * exponent).contains_integer() or abs(halves) > 40:
        raise Unsupported("a power of a matrix is not whole")
    factor = matrix_root(base) if halves % 2 else square(base)
    count = abs(int(halves)) // (1 if halves % 2 else 2)
    return as_matrix(inverse(factor) if halves < 0 else factor) ** count


def assemble(rows: Sequence[Sequence[Quantity]]) -> Quantity:
    """A matrix from its blocks. 0 and I take the size of their row and column."""
    if len(set(map(len, rows))) != 1:
        raise Misfit("the rows of a matrix differ in length")
    heights = [_block_size(row, axis=0) for row in rows]
    widths = [_block_size(column, axis=1) for column in zip(*rows, strict=True)]
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if isinstance(cell, Eye):  # It is square.
                heights[i], widths[j] = heights[i] or widths[j], widths[j] or heights[i]
    lines = []
    for row, height in zip(rows, heights, strict=True):
        cells = zip(row, widths, strict=True)
        blocks = [_block(cell, height or 1, width or 1).tolist() for cell, width in cells]
        for parts in zip(*blocks, strict=True):
            lines.append([entry for part in parts for entry in part])
    return plain(arb_mat(lines))


def _block_size(cells: Sequence[Quantity], axis: int) -> int | None:
    """The height or the width that these blocks share. None, if they are all 0 or I."""
    found = set()
    for cell in cells:
        fits_any = isinstance(cell, Eye) or (type(cell) is arb and cell.is_zero())
        if not fits_any:
            found.add(size(as_matrix(cell))[axis])
    if len(found) > 1:
        raise Misfit("the blocks of a matrix do not fit")
    return found.pop() if found else None


def _block(cell: Quantity, height: int, width: int) -> arb_mat:
    if type(cell) is arb and height == width == 1:
        return as_matrix(cell)
    return as_matrix(add(arb_mat(height, width), cell))
