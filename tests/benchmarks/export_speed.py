"""Exported functions beside `lambdify` of the same formula, on a million everyday values."""

import timeit

import numpy as np
import sympy as sp

from sharpen_sym import numeric

p, x, n = sp.symbols("p x n")
Z = sp.sqrt(2) * sp.erfcinv(p)
SIZE = 1_000_000
# The formula, and the range of each argument.
TASKS = {
    "Bayes factor": (Z**2 * sp.exp((1 - Z**2) / 2), {p: (0, 0.3)}),
    "family-wise error": (1 - (1 - p) ** n, {p: (0, 1), n: (1, 1000)}),
    "log normal tail": (sp.log(sp.erfc(x / sp.sqrt(2)) / 2), {x: (-5, 20)}),
    "Student density": (
        sp.gamma((n + 1) / 2)
        / (sp.gamma(n / 2) * sp.sqrt(sp.pi * n))
        * (1 + x**2 / n) ** (-(n + 1) / 2),
        {x: (-10, 10), n: (1, 200)},
    ),
    "two-sided t p value": (
        sp.betainc_regularized(n / 2, sp.S.Half, 0, n / (n + x**2)),
        {x: (-4, 4), n: (1, 200)},
    ),
}


def best_seconds(function, columns):
    function(*columns)
    return min(timeit.repeat(lambda: function(*columns), number=1, repeat=5))


def rows():
    """(task, our seconds, the rival's name, its seconds)"""
    rng = np.random.default_rng(0)
    for task, (formula, ranges) in TASKS.items():
        assume = [f"{low} < {symbol} <= {high}" for symbol, (low, high) in ranges.items()]
        ours = numeric(formula, list(ranges), assume)
        rival = sp.lambdify(list(ranges), formula, "scipy", cse=True)
        columns = [rng.uniform(low, high, SIZE) for low, high in ranges.values()]
        np.testing.assert_allclose(ours(*columns), rival(*columns), rtol=1e-5)
        yield (
            task,
            best_seconds(ours, columns),
            "lambdify",
            best_seconds(rival, columns),
        )
