import numpy as np
import pytest

from sharpen_sym import numeric
from sharpen_sym.runtime import kernels, native

pytestmark = pytest.mark.slow


def fill(size, out, x, shift, place):
    for i in range(size):
        out[i] = kernels.lgamma(x[i]) + shift
    return out[place]


def test_a_second_build_is_loaded_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARPEN_SYM_CACHE", str(tmp_path))
    x = np.array([1.0, 2.0, 3.0])
    x.flags.writeable = False
    for version, hits in (("one", 0), ("one", 1), ("other", 0)):
        function = native.compiled(fill, "wvfi", version)
        assert function(np.empty(3), x, 2, 2) == kernels.lgamma(3.0) + 2
        assert len(function.stats.cache_hits) == hits


@pytest.fixture(scope="module")
def total():
    """With its quick path for two vectors in use."""
    function = numeric("x + y")
    function(np.ones(3000), np.ones(3000))
    return function


@pytest.mark.parametrize(
    "y",
    [
        np.arange(8.0)[::2],
        np.arange(4.0).reshape(4, 1),
        np.array(2.0),
        np.ones(1),
        np.arange(4, dtype="f4"),
        np.arange(4),
        np.arange(4.0).astype(np.dtype(float).newbyteorder()),
        np.frombuffer(bytearray(33), offset=1),
    ],
)
def test_the_quick_path_takes_only_packed_vectors_of_one_size(total, y):
    np.testing.assert_array_equal(total(np.arange(4.0), y), np.arange(4.0) + y)
    with pytest.raises(ValueError, match="shape"):
        total(np.ones(4), np.ones(3))
