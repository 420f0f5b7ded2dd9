"""The functions that a `Builtin` names."""

from collections.abc import Callable
from functools import reduce

from flint import arb, arb_mat

from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity, as_matrix, entries, plain, size
from sharpen_sym.numerics.values import Undefined, Unsupported


def _norm(value: Quantity) -> arb:
    if isinstance(value, arb_mat) and 1 not in size(value):
        raise Unsupported("the norm of a matrix is not named")
    return _frobenius(value)


def _frobenius(value: Quantity) -> arb:
    return balls.number(balls.power(_inner(value, value), arb(0.5)))


def _spectral_norm(value: Quantity) -> arb:
    """High powers of A'A leave only the directions that it stretches most."""
    matrix = as_matrix(value)
    if 1 in size(matrix) or all(each.contains(0) for each in entries(matrix)):
        return _frobenius(value)
    power = gram = matrix.transpose() * matrix
    for _ in range(160):
        power = (power * power / power.trace() ** 2).mid()
    largest = ((gram * power).trace() / power.trace()).sqrt()
    return largest + arb(0, largest * 2.0**-150)


def _largest_row_sum(matrix: arb_mat) -> arb:
    return reduce(arb.max, (sum(map(abs, row), arb(0)) for row in matrix.tolist()))


def _upright(value: Quantity) -> arb_mat:
    """A vector has the same norms as a row and as a column."""
    matrix = as_matrix(value)
    return matrix.transpose() if matrix.nrows() == 1 else matrix


def _rank(value: Quantity) -> arb:
    """By elimination. What cannot be told from zero is zero."""
    rows, rank = as_matrix(value).tolist(), 0
    while rows and rows[0]:
        pivot = max(rows, key=lambda row: row[0].abs_lower())
        if not pivot[0].contains(0):
            others = (row for row in rows if row is not pivot)
            rows = [
                [x - y * r[0] / pivot[0] for x, y in zip(r, pivot, strict=True)] for r in others
            ]
            rank += 1
        rows = [row[1:] for row in rows]
    return arb(rank)


def _entry(value: Quantity, row: Quantity, column: Quantity | None = None) -> arb:
    matrix = as_matrix(value) if column is not None else _upright(value)
    at = balls.integer(row) - 1, 0 if column is None else balls.integer(column) - 1
    if column is None and matrix.ncols() > 1:
        raise Unsupported("an entry of a matrix needs two indices")
    if not all(0 <= k < count for k, count in zip(at, size(matrix), strict=True)):
        raise Undefined("an index lies outside its array")
    return matrix[at]


def _part(array: Quantity, index: Quantity, count: Quantity | None = None) -> Quantity:
    """A row of a matrix, as a column; or an entry of a vector."""
    rows, at = as_matrix(array).tolist(), balls.integer(index) - 1
    if not 0 <= at < len(rows):
        raise Undefined("an index lies outside its array")
    return plain(arb_mat([[each] for each in rows[at]]))


def _inner(one: Quantity, other: Quantity) -> arb:
    return sum(entries(_hadamard(one, other)), arb(0))


def _hadamard(*factors: Quantity) -> Quantity:
    if len({size(as_matrix(factor)) for factor in factors}) > 1:
        raise balls.Misfit("the factors differ in shape")
    columns = zip(*map(entries, factors), strict=True)
    return balls.like(factors[0], [reduce(arb.__mul__, column) for column in columns])


def _kronecker(one: Quantity, other: Quantity) -> Quantity:
    left, right = as_matrix(one), as_matrix(other)
    (rows, columns), (height, width) = size(left), size(right)

    def entry(i: int, j: int) -> arb:
        return left[i // height, j // width] * right[i % height, j % width]

    return plain(balls.matrix_of(rows * height, columns * width, entry))


def _diag(*values: Quantity) -> Quantity:
    matrix = as_matrix(values[0] if len(values) == 1 else balls.assemble([values]))
    if 1 not in size(matrix):
        return balls.matrix_of(balls.square(matrix).nrows(), 1, lambda i, _: matrix[i, i])
    along = entries(matrix)
    return plain(balls.matrix_of(len(along), len(along), lambda i, j: along[i] * (i == j)))


def _vec(value: Quantity) -> Quantity:
    return plain(arb_mat([[each] for each in entries(as_matrix(value).transpose())]))


def _bars(value: Quantity) -> arb:
    matrix = as_matrix(value)
    return _norm(value) if 1 in size(matrix) else balls.square(matrix).det()


def _unsupported(reason: str) -> Callable[..., Quantity]:
    def refuse(*_: Quantity) -> Quantity:
        raise Unsupported(reason)

    return refuse


ON_ARRAYS: dict[str, Callable[..., Quantity]] = {
    "transpose": balls.transpose,
    "tuple": balls.transpose,
    "pseudoinverse": balls.pseudoinverse,
    "trace": lambda value: balls.square(value).trace(),
    "det": lambda value: balls.square(value).det(),
    "bars": lambda value: abs(value) if isinstance(value, arb) else _bars(value),
    "norm": _norm,
    "norm 2": _spectral_norm,
    "norm F": _frobenius,
    "norm 1": lambda value: _largest_row_sum(_upright(value).transpose()),
    "norm ∞": lambda value: _largest_row_sum(_upright(value)),
    "inner": _inner,
    "hadamard": _hadamard,
    "kronecker": lambda *factors: reduce(_kronecker, factors),
    "diag": _diag,
    "vec": _vec,
    "rows": lambda value: arb(as_matrix(value).nrows()),
    "columns": lambda value: arb(as_matrix(value).ncols()),
    "sqrt": lambda value: balls.power(value, arb(0.5)),
    "rank": _rank,
    "entry": _entry,
    "part": _part,
    "datum": lambda value: value,
    "rest": lambda: arb(0),
    "order": _unsupported("O(·) has no value"),
    "constant": lambda: arb(0),
}
ON_NUMBERS: dict[str, Callable[..., arb]] = {row.name: row.enclose for row in ROWS.values()} | {
    "ln": arb.log,
    "logit": lambda p: (p / (1 - p)).log(),
    "expit": lambda x: 1 / (1 + (-x).exp()),
    "ϕ": lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt(),
    "Φ": lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    "Φ⁻¹": lambda p: -arb(2).sqrt() * (2 * p).erfcinv(),
    "0F1": lambda b, x: x.hypgeom_0f1(b),
    "1F1": lambda a, b, x: x.hypgeom_1f1(a, b),
    "2F1": lambda a, b, c, x: x.hypgeom_2f1(a, b, c),
}
_SEVERAL = {
    "beta": 2,
    "binomial": 2,
    "0F1": 2,
    "1F1": 3,
    "2F1": 4,
    "mod": 2,
    "inner": 2,
    "constant": 0,
    "rest": 0,
} | {
    row.name: count
    for row in ROWS.values()
    for count in list(getattr(row.head, "_nargs", None) or ())[-1:]
    if count > 1
}
_ANY_NUMBER = ("max", "min", "diag", "kronecker", "hadamard", "entry", "part")


def apply(name: str, args: list[Quantity]) -> Quantity:
    if (
        len(args) != _SEVERAL.get(name, 1)
        and not (name in _ANY_NUMBER and args)
        and not (name in ("log", "LambertW", "harmonic") and len(args) == 1)
    ):
        raise Unsupported(f"{name} has other arguments than usual")
    if name in ON_ARRAYS:
        return ON_ARRAYS[name](*args)
    function = ON_NUMBERS[name]
    if (
        len(args) == 1
        and isinstance(args[0], arb_mat)
        and 1 in size(args[0])
        and name not in _ANY_NUMBER
    ):
        values = [function(each) for each in entries(args[0])]
        if not all(each.is_finite() for each in values):
            raise Undefined(f"{name} has no real value")
        return balls.like(args[0], values)
    return function(*map(balls.number, args))
