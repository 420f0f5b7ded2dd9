"""Bayes factors of reported statistics, against textbook forms that mpmath evaluates."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest

from sharpen_sym import evidence

pytestmark = pytest.mark.slow


def zellner_siow(f, df1, df2, c):
    """By the trapezoidal rule in log g, on a range that holds the mass of the cases below."""
    rest = df2 / (df1 * f + df2)

    def height(g):
        given = (1 + g) ** (df2 / 2) / (1 + g * rest) ** ((df1 + df2) / 2)
        return given * mp.sqrt(c / (2 * mp.pi * g)) * mp.exp(-c / (2 * g))

    return 8 / mp.fsum(height(c * mp.exp(k / 8)) for k in range(-48, 440))


def student(t, n1, n2=None, scale=0.5**0.5):
    n, df = (n1 * n2 / (n1 + n2), n1 + n2 - 2) if n2 else (n1, n1 - 1)
    return zellner_siow(t * t, 1, df, n * scale**2)


def regression(f, df1, df2, scale=0.125**0.5):
    return zellner_siow(f, df1, df2, (df1 + df2 + 1) * scale**2)


def correlation(r, n, scale=1 / 3):
    a, m = 1 / mp.mpf(scale), (n - 1) / 2
    return mp.beta(0.5, a) / mp.beta(0.5, a + m) / mp.hyp2f1(m, m, a + n / 2, r * r)


def table(a, b, c, d):
    return mp.beta(a + c + 1, b + d + 1) / mp.beta(a + 1, b + 1) / mp.beta(c + 1, d + 1)


def least(f, df1, df2):
    n, share = df1 + df2, df1 * f / (df1 * f + df2)
    return (n * share / df1) ** (df1 / 2) * (n * (1 - share) / df2) ** (df2 / 2) if f > 1 else 1


TRUE = {
    "t_bayes_factor": student,
    "f_bayes_factor": regression,
    "correlation_bayes_factor": correlation,
    "table_bayes_factor": table,
    "f_bound": least,
    "t_bound": lambda t, df: least(t * t, 1, df),
}
CASES = [
    ("t_bayes_factor", (0, 2)),
    ("t_bayes_factor", (-35, 1e9)),
    ("t_bayes_factor", (1e3, 3, 4, 100)),
    ("f_bayes_factor", (3.2, 3, 26)),
    ("f_bayes_factor", (1.4, 50, 1e6, 0.01)),
    ("correlation_bayes_factor", (-0.2, 80)),
    ("correlation_bayes_factor", (0.999999, 12, 2)),
    ("correlation_bayes_factor", (1e-4, 1e9, 1e-3)),
    ("table_bayes_factor", (0, 0, 0, 0)),
    ("table_bayes_factor", (25, 0, 3, 1e9)),
    ("table_bayes_factor", (5e8, 5e8, 5.001e8, 4.999e8)),
    ("f_bound", (1.1, 1e4, 1e9)),
    ("f_bound", (0.9, 3, 10)),
    ("t_bound", (-2.5, 7)),
]


@pytest.mark.parametrize(("name", "args"), CASES)
def test_values(name, args):
    with mp.workdps(30):
        true = float(TRUE[name](*map(mp.mpf, args)))
    assert getattr(evidence, name)(*args) == pytest.approx(true, rel=1e-11, abs=0)


def test_beyond_the_range_of_floats():
    assert evidence.t_bayes_factor(1e4, 1e9) == 0
    assert evidence.correlation_bayes_factor(0.999999, 1e9) == 0
    assert evidence.table_bayes_factor(5000, 0, 0, 5000) == 0
    assert evidence.f_bayes_factor(1, 1e4, 1e6) == np.inf
    # Its peak is so narrow that one panel hits it, and both of its halves miss it.
    assert evidence.f_bayes_factor(1e8, 1e4, 347_488, 1e-3) == 0


@pytest.mark.parametrize(("name", "args"), dict(CASES).items())
def test_labels_and_nan(name, args):
    function = getattr(evidence, name)
    result = function(pd.Series([args[0], np.nan], index=["x", "y"]), *args[1:])
    assert result["x"] == function(*args) and np.isnan(result["y"])


@pytest.mark.parametrize(
    ("name", "args", "named"),
    [
        ("t_bayes_factor", (2, 1), "n1 = 1.0"),
        ("t_bayes_factor", (2, 1, 1), "n2 = 1.0"),
        ("f_bayes_factor", (-1, 2, 9), "f = -1.0"),
        ("correlation_bayes_factor", (1, 9), "r = 1.0"),
        ("table_bayes_factor", (0.3, 7, 5, 5), "a = 0.3"),
    ],
)
def test_a_value_outside_the_domain_is_named(name, args, named):
    with pytest.raises(ValueError, match=f"{named} is outside the domain"):
        getattr(evidence, name)(*args)
