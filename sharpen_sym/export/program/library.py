"""Whole formulas that a language has as one function. Source takes one only if it measures well."""

from sharpen_sym.model.functions.code import Code


def _library(python: str, r: str, stan: str | None = None) -> Code:
    return Code(None, python, None, r, 1_000, None, stan)


_LOG = ", log = TRUE)"
_LOG_CHOOSE = "(-np.log1p(#1) - special.betaln(#2 + 1, #1 - #2 + 1))"
# By name and number of arguments.
LIBRARY = {
    ("lbeta", 2): _library("special.betaln", "lbeta", "lbeta"),
    ("lchoose", 2): _library(_LOG_CHOOSE, "lchoose", "lchoose"),
    ("dpois", 2): _library(
        "(special.xlogy(#1, #2) - #2 - special.gammaln(#1 + 1))", "dpois(#1, #2" + _LOG
    ),
    ("dt", 2): _library(
        "(-special.betaln(#2 / 2, 0.5) - (np.log(#2) + (#2 + 1) * np.log1p(#1**2 / #2)) / 2)",
        "dt(#1, #2" + _LOG,
    ),
    ("dgamma", 3): _library(
        "(special.xlogy(#2 - 1, #3 * #1) - #3 * #1 + np.log(#3) - special.gammaln(#2))",
        "dgamma(#1, #2, #3" + _LOG,
    ),
    ("dbeta", 3): _library(
        "(special.xlogy(#2 - 1, #1) + special.xlog1py(#3 - 1, -#1) - special.betaln(#2, #3))",
        "dbeta(#1, #2, #3" + _LOG,
    ),
    ("dbinom", 3): _library(
        "(special.xlogy(#1, #3) + special.xlog1py(#2 - #1, -#3) - np.log1p(#2)"
        " - special.betaln(#1 + 1, #2 - #1 + 1))",
        "dbinom(#1, #2, #3" + _LOG,
    ),
    ("dnbinom", 3): _library(
        "(#2 * np.log(#3) + special.xlog1py(#1, -#3) - np.log(#1 + #2)"
        " - special.betaln(#1 + 1, #2))",
        "dnbinom(#1, #2, #3" + _LOG,
    ),
}
