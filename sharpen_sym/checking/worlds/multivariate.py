"""The densities of the named laws of vectors and matrices, other than the normal one."""

from collections.abc import Callable

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity, entries
from sharpen_sym.numerics.values import Unsupported


def _sorted(parameters: list[Quantity], arrays: int) -> tuple[arb, list[arb_mat]]:
    """The one number and the arrays, in whatever order the author gives them."""
    numbers = [each for each in parameters if isinstance(each, arb)]
    if len(numbers) != 1 or len(parameters) != arrays + 1:
        raise Unsupported("this form of the law is not known")
    return numbers[0], [balls.as_matrix(each) for each in parameters if each is not numbers[0]]


def _pairs(value: arb_mat, parameter: Quantity) -> list[tuple[arb, arb]]:
    if len(entries(value)) != len(entries(parameter)):
        raise balls.Misfit("a law has another size than its variable")
    return list(zip(entries(value), entries(parameter), strict=True))


def _dirichlet(value: arb_mat, parameters: list[Quantity]) -> arb:
    if len(parameters) != 1:
        raise Unsupported("this form of the law is not known")
    terms = ((a - 1) * x.log() - a.lgamma() for x, a in _pairs(value, parameters[0]))
    return sum(terms, sum(entries(parameters[0]), arb(0)).lgamma())


def _multinomial(value: arb_mat, parameters: list[Quantity]) -> arb:
    count, (chances,) = _sorted(parameters, 1)
    terms = (x * p.log() - (x + 1).lgamma() for x, p in _pairs(value, chances))
    return sum(terms, (count + 1).lgamma())


def _student(value: arb_mat, parameters: list[Quantity]) -> arb:
    df, (centre, scale) = _sorted(parameters, 2)
    size, gap = value.nrows(), balls.subtract(value, centre)
    form = balls.multiply(balls.transpose(gap), balls.multiply(balls.inverse(scale), gap))
    volume = size * (df * arb.pi()).log() + scale.det().log()
    kernel = (df + size) * (1 + balls.number(form) / df).log()
    return ((df + size) / 2).lgamma() - (df / 2).lgamma() - (volume + kernel) / 2


def _wishart(value: arb_mat, parameters: list[Quantity]) -> arb:
    df, (scale,) = _sorted(parameters, 1)
    size = balls.square(value).nrows()
    spread = balls.square(balls.multiply(balls.inverse(scale), value)).trace()
    kernel = (df - size - 1) * value.det().log() - spread
    volume = df * (size * arb(2).log() + scale.det().log())
    gammas = (abs(((df - k) / 2).gamma()).log() for k in range(size))  # df may be drawn too small
    return (kernel - volume) / 2 - sum(gammas, size * (size - 1) * arb.pi().log() / 4)


def _inverse_wishart(value: arb_mat, parameters: list[Quantity]) -> arb:
    df, (scale,) = _sorted(parameters, 1)
    at = _wishart(balls.as_matrix(balls.inverse(value)), [df, balls.inverse(scale)])
    return at - (value.nrows() + 1) * value.det().log()


# Each is taken as its formula: a world's vector need not lie on the simplex.
LOG_DENSITIES: dict[str, Callable[[arb_mat, list[Quantity]], arb]] = {
    "dirichlet": _dirichlet,
    "multinomial": _multinomial,
    "t": _student,
    "wishart": _wishart,
    "inverse wishart": _inverse_wishart,
}
