import multiprocessing
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp

from sharpen_sym import numeric

pytestmark = pytest.mark.slow

x, y = sp.symbols("x y")
MANY = np.random.default_rng(0).random(300_001) + 1e-9


@pytest.fixture(scope="module")
def f():
    """It needs a wide range at extreme values, so it has a shortcut and two passes."""
    function = numeric(sp.log(x) * x**2 / (x**2 + y**2), [x, y], ["x > 0"])
    assert function.shortcut is not None
    return function


def plain(x, y):
    return np.log(x) * x**2 / (x**2 + y**2)


def test_scalars_give_a_float(f):
    for value in (f(2, 3), f(x=2.0, y=3), f(np.float32(2), Fraction(3)), f(np.array(2), y=3)):
        assert type(value) is float
        assert value == pytest.approx(plain(2, 3), rel=1e-15)
    with pytest.raises(TypeError, match="y"):
        f(1)


@pytest.mark.parametrize(
    "given",
    [
        [1, 2, 3],
        MANY[::-3],
        MANY[:300_000].reshape(500, 600).T,
        MANY.astype("f4"),
        MANY[:9].astype(">f8"),
        np.broadcast_to(2.0, 5),
        np.empty((0, 3)),
        np.frombuffer(MANY[:9].tobytes()),
    ],
    ids=["list", "strided", "transposed", "float32", "swapped", "repeated", "empty", "read-only"],
)
def test_any_layout(f, given):
    np.testing.assert_allclose(f(given, 3), plain(np.asarray(given, float), 3), rtol=1e-14)


def test_broadcasting(f):
    column, row = np.array([[2.0], [3.0]]), np.array([1.0, 2.0, 3.0])
    np.testing.assert_allclose(f(column, row), plain(column, row), rtol=1e-14)
    np.testing.assert_allclose(f(row[1:2], row), plain(2, row), rtol=1e-14)
    with pytest.raises(ValueError, match="broadcast"):
        f(row, row[:2])


def test_nan_passes_through(f):
    assert np.isnan(f(np.nan, 1))
    assert np.isnan(f([np.nan, 2, -1], [1, 1, np.nan])).tolist() == [True, False, True]


def test_labels_and_masks_are_kept(f):
    series = pd.Series([2, None], index=["a", "b"], dtype="Float64")
    pd.testing.assert_series_equal(f(series, 3), pd.Series([f(2, 3), np.nan], index=["a", "b"]))
    assert list(f(pd.DataFrame({"u": [1], "v": [2]}), 3).columns) == ["u", "v"]
    assert f(np.ma.masked_less([2, -1], 0), 3).mask.tolist() == [False, True]
    with pytest.raises(ValueError, match="different indexes"):
        f(series, series[::-1])


def test_errors_name_the_argument_and_its_value(f):
    spoilt = MANY.copy()
    spoilt[[250_000, 290_000]] = -2.5, -7
    with pytest.raises(ValueError, match=r"x = -2.5 \(at index 250000\) .* needs x > 0"):
        f(spoilt, 1)
    with pytest.raises(ValueError, match="y = inf is outside"):
        f(1, np.inf)
    for wrong in ("2", 1j, None, [1, "a"], 10**400):
        with pytest.raises(ValueError, match="x must hold real numbers"):
            f(wrong, 1)


def test_a_value_does_not_depend_on_its_company(f):
    mixed = MANY.copy()
    mixed[::5000] = 1e-200
    whole = f(mixed, 0.5)
    # The first of these come from Python, and the rest from machine code.
    assert [f(value, 0.5) for value in mixed[:170].tolist()] == whole[:170].tolist()
    for start, stop in [(1, 8), (3, 100), (4000, 9001)]:
        assert (f(mixed[start:stop], 0.5) == whole[start:stop]).all()


def test_nothing_is_allocated_but_the_output(f):
    for given in (MANY, MANY.astype("f4")):
        f(given, 2)
        tracemalloc.start()
        f(given, 2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.15 * MANY.nbytes


@pytest.mark.parametrize("size", [3, 300_001])
def test_out_may_overlap_an_input(f, size):
    given = np.where(np.arange(size) % 3, MANY[:size], 1e-200)  # these are read twice
    wanted = f(given, 0.5)
    assert f(out := given.copy(), 0.5, out=out) is out
    assert (out == wanted).all()
    shifted = np.append(given, 1)
    assert (f(shifted[:-1], y=0.5, out=shifted[1:]) == wanted).all()


def test_out_is_taken_as_numpy_takes_it(f):
    given = MANY[:4]
    for out in (np.empty(8)[::2], np.empty((2, 4)), np.empty(4, "f4"), np.empty(4, ">f8")):
        assert f(given, 3, out=(out,)) is f(given, 3, out=out) is out
        assert (out == f(given, 3).astype(out.dtype)).all()
    assert f(2, 3, out=np.empty(())) == f(2, 3)
    masked = f(np.ma.masked_less([2, -1], 0), 3, out=np.ma.zeros(2))
    assert masked.mask.tolist() == [False, True]
    for wrong in (np.empty(3), np.empty(4, int), [0.0] * 4, np.frombuffer(bytes(32))):
        with pytest.raises((TypeError, ValueError)) as by_numpy:
            np.sqrt(given, out=wrong)
        with pytest.raises(by_numpy.type):
            f(given, 3, out=wrong)


def test_out_saves_the_allocation(f):
    f(MANY, 2, out=(out := np.empty_like(MANY)))
    tracemalloc.start()
    f(MANY, 2, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * MANY.nbytes


def test_threads(f):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda k: f(MANY, k), range(12)))
    assert all((got == f(MANY, k)).all() for k, got in enumerate(results))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pickling_and_fork(f):
    wanted = f(MANY, 2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert (pool.apply_async(f, (MANY, 2)).get(60) == wanted).all()
    assert pickle.loads(pickle.dumps(f)).certificate == f.certificate


def test_a_function_that_only_scipy_has():
    function = numeric(sp.besselj(0, x), [x], ["1 <= x <= 2"])
    assert function(1) == pytest.approx(0.7651976865579666, rel=1e-14)
    assert np.isnan(function([np.nan, 1])).tolist() == [True, False]
    with pytest.raises(ValueError, match=r"x = 0.0 \(at index 1\)"):
        function([1, 0])


LARGE = 2**60 + 100


@pytest.fixture(scope="module")
def difference():
    """With its quick paths for scalars and short vectors in use."""
    function = numeric("x - y")
    function(np.ones(3000), 1.0)
    for given in (1.0, 1):
        function(given, 1.0)
        function(np.ones(3), given)
    return function


@pytest.mark.parametrize(
    "given",
    [
        LARGE,
        -LARGE,
        2**53 + 1,
        10**30,
        np.int64(LARGE),
        np.array([1, LARGE]),
        np.array([2**63 - 1]),
        np.array([2**64 - 1], np.uint64),
        [0.5, LARGE],
        [np.nan, LARGE],
        [np.array([0.5]), np.array([LARGE])],
        [np.ma.array([0.5]), np.ma.array([LARGE])],
        np.ma.array([1, LARGE], mask=[True, False]),
        pd.Series([LARGE]),
        pd.Series([None, LARGE], dtype="Int64"),
        pd.DataFrame({"a": [0.5], "b": [LARGE]}),
    ],
)
def test_an_integer_is_never_rounded(difference, given):
    with pytest.raises(ValueError, match=r"x holds the integer -?\d+, which a float cannot hold"):
        difference(given, 1.0)


def test_an_integer_is_not_rounded_beside_a_vector_or_as_data(difference):
    with pytest.raises(ValueError, match=f"y holds the integer {LARGE}"):
        difference(np.ones(3), LARGE)
    total = numeric("sum(x[i] - m, i, 1, n)", "x, m")
    assert total(np.array([2.0**60 + 256]), 2**60) == 256
    for args in [(np.array([LARGE]), 2**60), (np.array([2.0**60]), LARGE)]:
        with pytest.raises(ValueError, match="holds the integer"):
            total(*args)


def test_large_integers_that_floats_hold(difference):
    assert difference(10**18 + 128, 10**18) == 128
    assert difference(2**70, 2**69) == 2.0**69
    assert difference(np.array([10**18 + 128, -(2**63)]), 0).tolist() == [10**18 + 128, -(2**63)]
    assert difference([1e300, 0.5], 0).tolist() == [1e300, 0.5]
    assert difference(np.ma.array([3, LARGE], mask=[False, True]), 1).tolist() == [2, None]


def test_a_list_keeps_the_masks_of_its_items(difference):
    row = np.ma.array([3, -999], mask=[False, True])
    assert difference([row, [5, 6]], 1).tolist() == [[2, None], [4, 5]]
    assert difference(([row], [row]), 1).tolist() == [[[2, None]]] * 2
    assert difference([3.0, np.ma.masked], 1).tolist() == [2, None]


def test_arrays_work_where_numba_is_disabled():
    script = (
        "import numba, numpy, sharpen_sym\n"
        "print(sharpen_sym.numeric('2x')(numpy.arange(3000.0))[499], numba.config.DISABLE_JIT)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert run.stdout.split() == [b"998.0", b"1"], run.stderr
