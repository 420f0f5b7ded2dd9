"""Values are paired by their labels, or refused."""

import numpy as np
import pandas as pd
import pytest

from sharpen_sym import evidence

P = pd.DataFrame([[0.01, 0.02], [0.03, 0.04]], index=["a", "b"], columns=["u", "v"])
WITH_KAPPA = [
    evidence.bayes_factor,
    evidence.equivalent_alpha,
    evidence.fiducial_posterior_null,
    evidence.hyperprior_posterior_null,
    evidence.local_fdr,
]
each_function = pytest.mark.parametrize("function", WITH_KAPPA, ids=lambda f: f.__name__)


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.mark.slow
@each_function
def test_a_series_goes_with_the_columns_that_it_names(function):
    expected = pd.DataFrame(function(P.to_numpy(), kappa=[0, 2]), P.index, P.columns)
    pd.testing.assert_frame_equal(function(P, kappa=pd.Series({"u": 0, "v": 2})), expected)
    assert list(function(0.01, kappa=pd.Series({"u": 0, "v": 2})).index) == ["u", "v"]


@each_function
@pytest.mark.parametrize("p", [P, P.loc["a"]], ids=["frame", "series"])
@pytest.mark.parametrize("labels", ["vu", "ab", "u"])
def test_other_labels_are_refused(function, p, labels):
    with pytest.raises(ValueError, match="and kappa have different indexes"):
        function(p, kappa=pd.Series(1.0, list(labels)))


@each_function
def test_xarray_pairs_dimensions_by_name(function, xr):
    p = xr.DataArray(P, dims=["gene", "tissue"])
    kappa = p.copy(data=[[0, 1], [2, 3]])
    expected = p.copy(data=function(p.values, kappa=kappa.values))
    xr.testing.assert_identical(function(p, kappa=kappa.T), expected)
    by_gene = xr.DataArray([0, 2], {"gene": ["a", "b"]})
    expected = p.copy(data=function(p.values, kappa=[[0], [2]]))
    xr.testing.assert_identical(function(p, kappa=by_gene), expected)
    for other in (by_gene[::-1], pd.Series({"v": 0, "u": 2})):
        with pytest.raises(ValueError, match="different indexes"):
            function(p, kappa=other)


@pytest.mark.slow
@each_function
def test_dimensions_of_other_names_are_crossed(function, xr):
    found = function(xr.DataArray([0.01, 0.02], dims="test"), kappa=xr.DataArray([0, 2], dims="k"))
    assert found.dims == ("test", "k")
    assert found.values == pytest.approx(function([[0.01], [0.02]], kappa=[0, 2]), rel=1e-14)


@each_function
def test_a_nullable_frame_is_taken(function):
    holed = P.where(P > 0.01)
    pd.testing.assert_frame_equal(function(holed.astype("Float64")), function(holed))
    assert np.isnan(function([pd.NA, 0.01])).tolist() == [True, False]


def test_lists_that_go_together_must_have_the_same_labels():
    first = pd.Series({"a": 0.2, "b": 0.5, "c": 0.9})
    with pytest.raises(ValueError, match="priors and weights have different indexes"):
        evidence.hyperprior_posterior_null(0.01, first, first[::-1])
    with pytest.raises(ValueError, match="estimates and errors have different indexes"):
        evidence.partial_pooling(first, first[::-1])


def test_grades_keep_labels(xr):
    weights = xr.DataArray([3.5, np.nan], {"gene": ["a", "b"]})
    assert evidence.evidence_grade(weights).sel(gene="a") == "strong"
    assert evidence.evidence_grade(weights.to_series()).to_dict() == {"a": "strong", "b": None}
