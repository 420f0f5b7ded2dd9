"""Densities, distribution functions and quantiles for derivations, as SymPy expressions.

Each family has `pdf(x, ...)`, `cdf(x, ...)` and `quantile(p, ...)`. They stay folded when typeset,
and `.doit()` opens them.
"""

from sharpen_sym import precise as precise  # which gives the laws their values
from sharpen_sym.model.laws.distributions import families
from sharpen_sym.model.laws.folded_laws import FoldedLaw

_table = {name: FoldedLaw(family) for name, family in families().items()}
normal = _table["normal"]  # mu=0, sigma=1
lognormal = _table["lognormal"]  # mu=0, sigma=1
uniform = _table["uniform"]  # low=0, high=1
exponential = _table["exponential"]  # rate=1
gamma = _table["gamma"]  # shape, rate=1
chi2 = _table["chi2"]  # df
beta = _table["beta"]  # a, b
t = _table["t"]  # df
f = _table["f"]  # df, df2
cauchy = _table["cauchy"]  # mu=0, scale=1
laplace = _table["laplace"]  # mu=0, scale=1
logistic = _table["logistic"]  # mu=0, scale=1
weibull = _table["weibull"]  # shape, scale=1
bernoulli = _table["bernoulli"]  # p
binomial = _table["binomial"]  # n, p
poisson = _table["poisson"]  # rate
geometric = _table["geometric"]  # p; it counts trials, from 1
negative_binomial = _table["negative_binomial"]  # r, p; it counts failures before success r
noncentral_t = _table["noncentral_t"]  # df, nc
noncentral_chi2 = _table["noncentral_chi2"]  # df, nc
noncentral_f = _table["noncentral_f"]  # df, df2, nc
