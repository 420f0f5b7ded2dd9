"""The Bayes factor of a t test, for one sample or two."""

from typing import Any

from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated_integrals


def t_bayes_factor(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    scale: ArrayLike = 2**0.5 / 2,
    *,
    out: Any = None,
) -> Any:
    """The JZS Bayes factor for the null: of n1 values or pairs, or of two groups of equal variance.

    Formula: 1/E[((ν + t²)/(ν + t²/(1 + n g)))^((ν + 1)/2)/√(1 + n g)], where scale²/g is χ² with
    one degree of freedom. So the standardised effect has a Cauchy prior of that scale. One sample
    has n = n1 and ν = n1 - 1; two have n = n1 n2/(n1 + n2) and ν = n1 + n2 - 2.
    Domain: n1 >= 1, n2 >= 1, ν >= 1, 1e-6 <= scale <= 1e6.
    Source: the R package BayesFactor 0.9.12, ttest.tstat.
    Error: under 1e-12 relative, against 35-digit quadrature for |t| to 1e4, sizes to 1e9 and scales
    from 1e-3 to 1e3.
    """
    if n2 is None:
        return generated_integrals.one_sample_bayes_factor(t, n1, scale, out=out)
    return generated_integrals.two_sample_bayes_factor(t, n1, n2, scale, out=out)
