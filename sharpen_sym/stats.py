"""Densities, distribution functions and quantiles for derivations, as SymPy expressions.

Each family has `pdf(x, ...)`, `cdf(x, ...)` and `quantile(p, ...)`. They stay folded when typeset,
and `.doit()` opens them. docs/distributions.md lists their parameters.
"""

from sharpen_sym import numerics as numerics  # which gives the laws their values
from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.formulas import FoldedLaw

__all__ = list(families())


def __getattr__(name: str) -> FoldedLaw:
    if name not in families():
        raise AttributeError(f"there is no distribution {name}; there are {', '.join(families())}")
    return FoldedLaw(families()[name])
