"""Source gives the right value for an argument, or refuses it."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from sharpen_sym import numeric
from sharpen_sym.export.backends.jax import JAX
from sharpen_sym.export.backends.python import PYTHON
from sharpen_sym.export.backends.r import R

pytestmark = pytest.mark.slow

# Each gives x - y, or the sum of it.
FORMULAS = {"plain": "x - y", "over_data": "sum(x_i - y_i, i, 1, n)", "by_point": "x - y"}
MASKED = np.ma.array([5.0, 7.0], mask=[False, True])
SERIES = pd.Series([5, 7], index=["a", "b"])
GRID = xr.DataArray([5, 7], coords={"t": [0, 1]})
MISREAD = [
    (SERIES, SERIES[::-1], "labels"),
    ([SERIES, SERIES[::-1]], 1, "labels"),
    (pd.DataFrame({"b": [1, 2], "a": [3, 4]}), SERIES, "labels"),
    (GRID, GRID[::-1], "labels"),
    (GRID, GRID.rename(t="s"), "labels"),
    (MASKED, [1, 2], "masked"),
    ([[MASKED]], [1, 2], "masked"),
    ([5, np.ma.masked], [1, 2], "masked"),
    (np.array([1 + 1j, 2]), [1, 2], "real"),
    (np.array([1, 2], "datetime64[D]"), [1, 2], "real"),
    (["1", "2"], [1, 2], "real"),
    (np.array([2**60 + 100, 0]), [2.0**60, 0], "digits"),
    ([-(10**30) - 1, 0.5], [-1e30, 0], "digits"),
    (pd.Series([2**60 + 1, None], dtype="Int64"), [1, 2], "digits"),
]
IN_R = """
wrong <- list(
  factor(c(10, 20)), c("1", "2"), Sys.Date() + 1:2, c(1i, 2), list(1, 2), data.frame(a = 1:2), NULL,
  structure(c(1e-322, 2e-322), class = "integer64"), as.difftime(1:2, units = "mins"), ts(1:2)
)
for (f in list(plain, over_data, by_point)) {
  for (x in wrong) stopifnot(grepl("must be plain numbers", try(f(1:2, x), silent = TRUE)))
  stopifnot(sum(f(table(c(1, 1, 2)), c(TRUE, FALSE))) == 2, sum(f(I(3:4), c(1, 2))) == 4)
  stopifnot(inherits(try(f(1:4, 1:2), silent = TRUE), "try-error"))
}
"""
IN_JAX = """
import pandas
for f in (plain, over_data, by_point):
    put(jnp.sum(f([5, 7], numpy.array([1.0, 2.0]))))
    for x in (numpy.array([2**60 + 100, 0]), numpy.array([1e-310, 0])):
        put(jnp.sum(jax.jit(f)(x, jnp.zeros(2))))
    for x in (pandas.Series([1, 2]), [numpy.ma.masked, 1], numpy.array([1j, 2])):
        try:
            put(f(x, jnp.zeros(2)))
        except TypeError as failure:
            put("no labels or masks" in str(failure))
"""


@pytest.fixture(scope="module")
def source():
    functions = {
        name: numeric(text, "x, y", wrt="x" if name == "by_point" else ())
        for name, text in FORMULAS.items()
    }

    def in_language(language):
        printed = [f.printed(language, name, [*functions]) for name, f in functions.items()]
        return language.file(printed)

    return in_language


def test_python(source):
    exec(source(PYTHON), scope := {})
    for function in (scope[name] for name in FORMULAS):
        for x, y, reason in MISREAD:
            with pytest.raises((TypeError, ValueError), match=reason):
                function(x, y)
        for x, y in ((SERIES, SERIES - 2), (GRID, GRID - 2), (np.ma.array([5, 7]), (3, 5.0))):
            assert np.sum(function(x, y)) == 4
        assert np.sum(function([1e30], [0])) == 1e30


def test_a_function_does_not_hide_a_built_in_from_the_check():
    exec(numeric("x - y", "x, y", name="map").source("python"), scope := {})
    assert list(scope["map_"](SERIES, SERIES - 2)) == [2, 2]


def test_r(source, tmp_path):
    (script := tmp_path / "use.R").write_text(source(R) + IN_R, encoding="utf-8")
    done = subprocess.run([R.find_tool(), "--vanilla", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_jax(source):
    got = JAX.execute(source(JAX), IN_JAX, np.zeros(0))
    np.testing.assert_array_equal(got, [9, np.nan, np.nan, True, True, True] * 3)
