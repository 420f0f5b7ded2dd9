"""Optional stopping: to test after every ten observations, until the result is significant."""

import numpy as np
from scipy.special import ndtri, stdtrit
from sympy import Integral, Rational, sqrt

from sharpen_sym import Derivation, evidence
from sharpen_sym.stats import normal

from .student import SOURCE

RUNS = 50_000
d = Derivation("Optional stopping", source=SOURCE)
x = d.symbol("x")

d.text("""With a known variance the running sum is a normal random walk. Its density among the runs
    that have not stopped is carried from each look to the next by one integral. For two looks, at
    10 and 20 observations, that is a single integral.""")
c = d.define("c", normal.quantile(Rational(39, 40)))
survives = normal.cdf(sqrt(2) * c - x) - normal.cdf(-sqrt(2) * c - x)
two_looks = f"{evidence.optional_stopping_rate(10, 20, 10):.12f}"
d.chain(1 - Integral(normal.pdf(x) * survives, (x, -c, c))).approx(
    two_looks, "the recursion gives the same"
)


def simulate(looks: int = 110, batch: int = 10) -> dict[str, np.ndarray]:
    """Whether each run is significant at each look, by the z test and by the t test."""
    rng = np.random.default_rng(2023)
    n = batch * np.arange(1, looks + 1)
    sums = rng.normal(0, np.sqrt(batch), (RUNS, looks))
    squares = np.cumsum(sums**2 / batch + rng.chisquare(batch - 1, (RUNS, looks)), axis=1)
    z = np.abs(np.cumsum(sums, axis=1)) / np.sqrt(n)
    t = z / np.sqrt((squares - z**2) / (n - 1))
    return {"z": z > ndtri(0.975), "t": t > stdtrit(n - 1, 0.975)}


d.text("""The lecture's own simulation stops in 0.29 of its runs. That fits a first look at 100
    observations, and not one at 10.""")
significant = simulate()
for first, last, exact, by_t in (
    (10, 1000, "0.3736187390", "0.3778"),
    (100, 1000, "0.2763353056", "0.2769"),
    (100, 1100, "0.2845804280", "0.2851"),
):
    name = f"Looks from {first} to {last}"
    rate = evidence.optional_stopping_rate(first, last, 10)
    d.measured(rate, 1e-12, exact, name=name, method="the recursion", at="reference value")
    for test, digits in (("z", exact[:6]), ("t", by_t)):
        share = significant[test][:, first // 10 - 1 : last // 10].any(axis=1).mean()
        error = 3 * np.sqrt(share * (1 - share) / RUNS)
        method = f"{RUNS:,} seeded runs, within three standard errors"
        d.measured(
            share,
            error,
            digits,
            name=f"{name}, simulated ${test}$ tests",
            method=method,
            at="reference value",
        )
