"""What all the functions of a p value promise alike."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sharpen_sym import evidence, generate_evidence
from sharpen_sym.export.package import is_current

pytestmark = pytest.mark.slow

FACTORS = [
    "bayes_factor",
    "sellke_bound",
    "held_ott_bound",
    "two_point_bayes_factor",
    "fiducial_bayes_factor",
]
POSTERIORS = ["posterior_null", "fiducial_posterior_null", "hyperprior_posterior_null", "local_fdr"]
OF_P = [
    *FACTORS,
    *POSTERIORS,
    "z_score",
    "weight_of_evidence",
    "universal_bound",
    "equivalent_alpha",
]


@pytest.mark.parametrize("name", OF_P)
def test_arrays_series_nan_and_pickling(name):
    function = pickle.loads(pickle.dumps(getattr(evidence, name)))
    series = pd.Series([0.01, np.nan, 0.2], index=list("abc"))
    result = function(series)
    assert list(result.index) == list("abc")
    assert list(result.isna()) == [False, True, False]
    assert function(np.full((2, 3), 0.01)).shape == (2, 3)
    assert function([]).shape == (0,)
    assert type(function(0.01)) is float


@pytest.mark.parametrize("name", [*OF_P, "t_bayes_factor"])
def test_out(name):
    function, more = getattr(evidence, name), [20] * (name not in OF_P)
    wanted = function(p := np.array([0.001, 0.2, 0.9]), *more)
    assert function(p, *more, out=p) is p
    assert (p == wanted).all()


@pytest.mark.parametrize("name", ["bayes_factor", "posterior_null"])
def test_a_value_is_the_same_whether_or_not_easy_ones_are_set_aside(name):
    function, rng = getattr(evidence, name), np.random.default_rng(0)
    shares = np.repeat([0, 0.002, 0.4, 0.7, 1], 2_100)  # of hard points, in blocks
    p = np.where(rng.random(shares.size) < shares, 0.3, 0) * rng.random(shares.size) ** 9
    p = np.where(p > 0, p, rng.uniform(0.3, 1, p.size))
    p[4_500::500], p[4_501::500] = 5e-324, np.nan
    np.testing.assert_array_equal(function(p), [function(value) for value in p.tolist()])
    p[5_555] = 2
    with pytest.raises(ValueError, match="index 5555"):
        function(p)


@pytest.mark.parametrize("name", OF_P)
def test_a_value_outside_the_domain_is_named(name):
    with pytest.raises(ValueError, match=r"1\.5"):
        getattr(evidence, name)([0.1, 1.5])


@pytest.mark.parametrize("name", FACTORS + POSTERIORS)
def test_a_large_p_is_no_evidence_against_the_null(name):
    assert (
        getattr(evidence, name)(np.linspace(0.7, 1, 50)) >= (1 if name in FACTORS else 0.5)
    ).all()


@pytest.mark.parametrize("name", POSTERIORS)
def test_kappa_broadcasts(name):
    function = getattr(evidence, name)
    both = function([0.01, 0.001], kappa=[[0], [2]])
    assert both.tolist() == [function([0.01, 0.001], kappa=k).tolist() for k in (0, 2)]


def test_a_p_of_zero_cannot_spoil_local_fdr_silently():
    with pytest.raises(ValueError, match="local_fdr_from_z"):
        evidence.local_fdr([0, 0.01])


@pytest.mark.parametrize(
    "name", [name for name in evidence.__all__ if name not in ("Pooling", "local_fdr_from_z")]
)
def test_docstrings_give_formula_domain_source_and_error(name):
    text = getattr(evidence, name).__doc__.lower()
    assert all(word in text for word in ("formula", "domain", "source", "error"))


def test_a_first_value_needs_no_numba_and_none_needs_sympy():
    code = "import sys; sys.modules['sympy'] = None; from sharpen_sym import evidence as e; "
    code += "print([e.z_score(0.05), 'numba' in sys.modules, e.z_score([0.05] * 3000)[0].item()])"
    many = evidence.z_score([0.05] * 3000)[0].item()
    assert many == pytest.approx(1.959963984540054, rel=1e-15)
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str([many, False, many])


def test_the_generated_modules_are_current(bundled_report):
    modules = generate_evidence.modules(bundled_report.derivations)
    assert set(modules) == set(Path(evidence.__file__).parent.glob("generated*.py"))
    for path, exports in modules.items():
        source = path.read_text("utf-8")
        assert is_current(source, exports), "run python -m sharpen_sym.generate_evidence"
