"""Benjamin et al. (2018), Redefine statistical significance."""

from sympy import Min, Rational

from sharpen_sym import Derivation
from sharpen_sym.stats import normal

from ..bickel import bounds
from ..bickel.bounds import mu, sellke
from ..bickel.normal import phi, z, z_of
from ..wright import errors
from ..wright.errors import false_report
from .calibration import SOURCE

d = Derivation(
    "Redefining significance (Benjamin et al.)", source=SOURCE, uses=[errors.d, bounds.d]
)
p = d.symbol("p", "0 <= p <= 1")

d.text(
    """The symmetric two-point alternative puts half its mass at each of $μ$ and $-μ$, with $μ$ at
    the score."""
)
two_point = d.define(
    "B_2", (z, mu), d.chain(2 * phi(z) / (phi(z - mu) + phi(z + mu))).compute().result
)
d.table(
    "Benjamin et al. (2018): the range of $1/B$",
    lambda p, upper: 1 / (two_point(z_of(p), z_of(p)) if upper else sellke(p)),
    rows=(p, ["0.05", "0.005"]),
    columns={"Sellke bound": False, "two points": True},
    printed=[["2.5", "3.4"], ["13.9", "25.7"]],
)

d.text("At prior odds of 1 to 10, even full power leaves these shares of false positives.")
d.printed(
    100 * false_report("0.05", Rational(10, 11), 1),
    "33",
    name="Per cent at 0.05",
    at="Benjamin et al.",
)
d.printed(
    100 * false_report("0.005", Rational(10, 11), 1),
    "5",
    name="Per cent at 0.005",
    at="Benjamin et al.",
)

d.text("The sample size for 80% power grows with the square of the distance to be covered.")
size = d.define("n", p, (z_of(p) + normal.quantile("0.8")) ** 2)
d.printed(
    100 * (size("0.005") / size("0.05") - 1),
    "70",
    name="Per cent more samples",
    at="Benjamin et al.",
)

d.export(
    "two_point_bayes_factor",
    Min(1, two_point(z_of(p), z_of(p))),
    summary="""The Bayes factor against means at ±z, at most 1: close to the least of any symmetric
        alternative (Benjamin et al.).""",
)
