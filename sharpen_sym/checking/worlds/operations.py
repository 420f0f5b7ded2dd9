"""Compute built-in functions such as det, trace and exp, and the densities of arrays.

`apply(name, args)` is the entry. A `Quantity` is a number with an error bound (`arb`), a matrix of
those (`arb_mat`), or a multiple of the identity. `plain` turns a 1 by 1 matrix into a number.

The functions of numbers come from the catalogue. To add one of arrays, list it in `ON_ARRAYS`, and
in `_ARITY` unless it takes one argument. To add the density of a vector or a matrix, list its
logarithm in `LOG_DENSITIES`.
"""

from collections.abc import Callable, Iterator
from functools import reduce

from flint import arb, arb_mat

from sharpen_sym.catalog.formulas import FORMULAS, formula_named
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
    """The rank, by elimination. What cannot be told from zero is zero."""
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
    order = len(along)
    return plain(balls.matrix_of(order, order, lambda i, j: along[i] * (1 if i == j else 0)))


def _vec(value: Quantity) -> Quantity:
    return plain(arb_mat([[each] for each in entries(as_matrix(value).transpose())]))


def _bars(value: Quantity) -> arb:
    """|x| is an absolute value, a norm or a determinant."""
    if isinstance(value, arb):
        return abs(value)
    matrix = as_matrix(value)
    return _norm(value) if 1 in size(matrix) else balls.square(matrix).det()


def _unsupported(reason: str) -> Callable[..., Quantity]:
    def refuse(*_: Quantity) -> Quantity:
        raise Unsupported(reason)

    return refuse


def _catalog_arities() -> Iterator[tuple[str, int]]:
    """The functions of the catalog that take several arguments, with the most that they take."""
    for row in ROWS.values():
        counts = list(getattr(row.head, "_nargs", None) or ())
        if counts and counts[-1] > 1:
            yield row.name, counts[-1]


ON_ARRAYS: dict[str, Callable[..., Quantity]] = {
    "transpose": balls.transpose,
    "tuple": balls.transpose,
    "pseudoinverse": balls.pseudoinverse,
    "trace": lambda value: balls.square(value).trace(),
    "det": lambda value: balls.square(value).det(),
    "bars": _bars,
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
    "rest": lambda: arb(0),  # the dots that end a sum, read as a small remainder
    "order": _unsupported("O(·) has no value"),
    "constant": lambda: arb(0),  # as in "+ const"
}
ON_NUMBERS: dict[str, Callable[..., arb]] = {row.name: row.enclose for row in ROWS.values()}
ON_NUMBERS |= {each.name: each.enclose for each in FORMULAS if each.enclose} | {"ln": arb.log}
_ARITY = {"beta": 2, "binomial": 2, "mod": 2, "inner": 2, "constant": 0, "rest": 0}
_ARITY |= dict(_catalog_arities())
_VARIADIC = ("max", "min", "diag", "kronecker", "hadamard", "entry", "part")
_SECOND_IS_OPTIONAL = ("log", "LambertW", "harmonic")


def apply(name: str, args: list[Quantity]) -> Quantity:
    """The value of a builtin. A function of one number is applied to each entry of a vector."""
    if name not in ON_ARRAYS and name not in ON_NUMBERS:
        formula = formula_named(name)
        assert formula and formula.enclose
        return formula.enclose(*map(balls.number, args))
    if not _accepts(name, len(args)):
        raise Unsupported(f"{name} has other arguments than usual")
    if name in ON_ARRAYS:
        return ON_ARRAYS[name](*args)
    function = ON_NUMBERS[name]
    if len(args) == 1 and name not in _VARIADIC:
        (operand,) = args
        if isinstance(operand, arb_mat) and 1 in size(operand):
            values = [function(each) for each in entries(operand)]
            if not all(each.is_finite() for each in values):
                raise Undefined(f"{name} has no real value")
            return balls.like(operand, values)
    return function(*map(balls.number, args))


def _accepts(name: str, count: int) -> bool:
    return (
        count == _ARITY.get(name, 1)
        or (name in _VARIADIC and count > 0)
        or (name in _SECOND_IS_OPTIONAL and count == 1)
    )


def _number_and_arrays(parameters: list[Quantity], arrays: int) -> tuple[arb, list[arb_mat]]:
    """The one number and the arrays, in whatever order the author gives them."""
    numbers = [each for each in parameters if isinstance(each, arb)]
    if len(numbers) != 1 or len(parameters) != arrays + 1:
        raise Unsupported("this form of the law is not known")
    return numbers[0], [balls.as_matrix(each) for each in parameters if each is not numbers[0]]


def _pairs(value: arb_mat, parameter: Quantity) -> list[tuple[arb, arb]]:
    """Each entry of the variable, with that of the parameter."""
    if len(entries(value)) != len(entries(parameter)):
        raise balls.Misfit("a law has another size than its variable")
    return list(zip(entries(value), entries(parameter), strict=True))


def _dirichlet(value: arb_mat, parameters: list[Quantity]) -> arb:
    if len(parameters) != 1:
        raise Unsupported("this form of the law is not known")
    terms = ((a - 1) * x.log() - a.lgamma() for x, a in _pairs(value, parameters[0]))
    return sum(terms, sum(entries(parameters[0]), arb(0)).lgamma())


def _multinomial(value: arb_mat, parameters: list[Quantity]) -> arb:
    count, (chances,) = _number_and_arrays(parameters, 1)
    terms = (x * p.log() - (x + 1).lgamma() for x, p in _pairs(value, chances))
    return sum(terms, (count + 1).lgamma())


def _student(value: arb_mat, parameters: list[Quantity]) -> arb:
    df, (centre, scale) = _number_and_arrays(parameters, 2)
    order, gap = value.nrows(), balls.subtract(value, centre)
    form = balls.multiply(balls.transpose(gap), balls.multiply(balls.inverse(scale), gap))
    volume = order * (df * arb.pi()).log() + scale.det().log()
    kernel = (df + order) * (1 + balls.number(form) / df).log()
    return ((df + order) / 2).lgamma() - (df / 2).lgamma() - (volume + kernel) / 2


def _wishart(value: arb_mat, parameters: list[Quantity]) -> arb:
    df, (scale,) = _number_and_arrays(parameters, 1)
    order = balls.square(value).nrows()
    spread = balls.square(balls.multiply(balls.inverse(scale), value)).trace()
    kernel = (df - order - 1) * value.det().log() - spread
    volume = df * (order * arb(2).log() + scale.det().log())
    gammas = (abs(((df - k) / 2).gamma()).log() for k in range(order))  # df may be drawn too small
    return (kernel - volume) / 2 - sum(gammas, order * (order - 1) * arb.pi().log() / 4)


def _inverse_wishart(value: arb_mat, parameters: list[Quantity]) -> arb:
    df, (scale,) = _number_and_arrays(parameters, 1)
    at = _wishart(balls.as_matrix(balls.inverse(value)), [df, balls.inverse(scale)])
    return at - (value.nrows() + 1) * value.det().log()


# The normal density is in `distributions`.
# Each is taken as its formula: a test vector need not lie on the simplex.
LOG_DENSITIES: dict[str, Callable[[arb_mat, list[Quantity]], arb]] = {
    "dirichlet": _dirichlet,
    "multinomial": _multinomial,
    "t": _student,
    "wishart": _wishart,
    "inverse wishart": _inverse_wishart,
}
