import numpy as np
import pytest
from scipy import stats

from sharpen_sym.evidence import pooling


class Spiked:
    """An exponential prior, with a tenth of the mass in a peak that no usual quantile shows."""

    def __init__(self, width):
        self.peak = stats.norm(1.73, width)

    def logpdf(self, x):
        return np.log(0.9 * stats.expon.pdf(x) + 0.1 * self.peak.pdf(x))

    def cdf(self, x):
        return 0.9 * stats.expon.cdf(x) + 0.1 * self.peak.cdf(x)

    def ppf(self, q):
        return stats.expon.ppf(q)

    def support(self):
        return 0, np.inf


def prior_mean(prior):
    with np.errstate(all="ignore"):
        taus, weights = pooling.posterior(np.zeros_like, prior, 1, 1)
    return taus @ weights[1]


@pytest.mark.parametrize("width", [1e-3, 1e-5])
def test_a_narrow_peak_of_the_prior_is_found(width):
    assert prior_mean(Spiked(width)) == pytest.approx(0.9 + 0.173, rel=1e-9)


def test_a_peak_that_floats_cannot_resolve_is_refused():
    with pytest.raises(ValueError, match="too narrow"):
        prior_mean(Spiked(1e-30))
