import importlib
import math
import pickle

import numpy as np
import pytest

from sharpen_sym.runtime import kernels, machine_code
from sharpen_sym.runtime.machine_code import Native


def fill(size, out, x, shift, place):
    for i in range(size):
        out[i] = kernels.lgamma(x[i]) + shift
    return out[place]


@pytest.fixture(scope="module")
def native():
    return Native(fill, "wvfi", "test")


def test_arguments_of_the_right_kinds(native):
    x, out = pickle.loads(pickle.dumps(np.array([1.0, 2.0, 3.0]))), np.empty(3)
    x.flags.writeable = False
    for shift in (2, 2.0, np.float64(2)):
        assert native(out, x, shift, 2) == kernels.lgamma(3.0) + 2
    assert out[:2].tolist() == [2, 2]


def test_nothing_runs_on_any_others(native):
    right = [np.zeros(4), np.ones(4), 1.0, 0]
    unaligned = np.frombuffer(bytearray(33), offset=1)
    arrays = [np.ones(3), np.ones(8)[::2], np.ones((4, 1)), np.ones(()), np.ma.ones(4), unaligned]
    arrays += [np.ones(4, kind) for kind in ("f4", "i8", np.dtype(float).newbyteorder())]
    others = [
        [*arrays, np.frombuffer(bytes(32))],
        [*arrays, [1.0] * 4, 1.0],
        [None, "1", 10**400, np.ones(1), 1j],
        [0.0, 2**70],
    ]
    for place, wrongs in enumerate(others):
        for wrong in wrongs:
            assert native.attempt(*right[:place], wrong, *right[place + 1 :]) is None
    with pytest.raises(TypeError, match="wvfi"):
        native(*right[:3])
    assert not right[0].any()


def test_code_is_kept_for_each_cpu(tmp_path, monkeypatch):
    importlib.import_module("sharpen_sym.runtime.jit")  # which must compile for the real one
    monkeypatch.setenv("SHARPEN_SYM_CACHE", str(tmp_path))
    monkeypatch.setattr(machine_code, "_surroundings", machine_code._surroundings.__wrapped__)
    for name in ("one", "other", "one"):
        monkeypatch.setattr(machine_code, "host", lambda name=name: (name, ""))
        assert Native(lambda x: x + 1, "f", "test")(1) == 2
    assert len([*tmp_path.iterdir()]) == 2


def test_code_that_needs_numba_to_run_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARPEN_SYM_CACHE", str(tmp_path))
    assert Native(lambda x: math.gamma(x), "f", "test")(4) == 6
    assert not [*tmp_path.iterdir()]
