"""Densities, distribution functions and quantiles for derivations, as SymPy expressions.

Each family has `pdf(x, ...)`, `cdf(x, ...)` and `quantile(p, ...)`. They stay folded when typeset,
and `.doit()` opens them. docs/distributions.md lists their parameters.
"""

from sharpen_sym import numerics as numerics  # which gives the laws their values
from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.folded_distributions import FoldedLaw

_table = {name: FoldedLaw(family) for name, family in families().items()}
normal = _table["normal"]
lognormal = _table["lognormal"]
uniform = _table["uniform"]
exponential = _table["exponential"]
gamma = _table["gamma"]
chi2 = _table["chi2"]
beta = _table["beta"]
t = _table["t"]
f = _table["f"]
cauchy = _table["cauchy"]
laplace = _table["laplace"]
logistic = _table["logistic"]
weibull = _table["weibull"]
bernoulli = _table["bernoulli"]
binomial = _table["binomial"]
poisson = _table["poisson"]
geometric = _table["geometric"]
negative_binomial = _table["negative_binomial"]
noncentral_t = _table["noncentral_t"]
noncentral_chi2 = _table["noncentral_chi2"]
noncentral_f = _table["noncentral_f"]
