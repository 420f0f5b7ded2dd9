"""The customary notation of laws and special functions, and the words that explain it."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from sharpen_sym.model.expressions.definition import definition_of, unfold
from sharpen_sym.model.functions.inverses import betaincinv, gammaincinv
from sharpen_sym.model.laws.folded_laws import LawFormula
from sharpen_sym.rendering.math.names import upright


class Custom(NamedTuple):
    """One way to write a call."""

    template: str  # "#1" places the first of `args`
    args: tuple[sp.Basic, ...]
    letters: str  # LaTeX that stands for each of them in the meaning, with spaces between
    meaning: str  # completes "... is the"
    needs: str = ""  # a name that the author must not have taken


# Each family's sign, letters for its parameters, and its name with what those are.
_LAWS = {
    "normal": (r"\mathcal{N}", r"\mu \sigma^2", "normal {} with mean $#2$ and variance $#3$"),
    "lognormal": ("LN", r"\mu \sigma^2", "log-normal {} with log mean $#2$ and log variance $#3$"),
    "uniform": ("U", "a b", "uniform {} from $#2$ to $#3$"),
    "exponential": ("Exp", r"\lambda", "exponential {} with rate $#2$"),
    "gamma": ("Ga", "a b", "gamma {} with shape $#2$ and rate $#3$"),
    "beta": ("Be", "a b", "beta {} with shapes $#2$ and $#3$"),
    "cauchy": ("Cauchy", "m s", "Cauchy {} with location $#2$ and scale $#3$"),
    "laplace": ("Laplace", "m s", "Laplace {} with location $#2$ and scale $#3$"),
    "logistic": ("Logistic", "m s", "logistic {} with location $#2$ and scale $#3$"),
    "weibull": ("Weibull", "k s", "Weibull {} with shape $#2$ and scale $#3$"),
    "bernoulli": ("Bern", r"\theta", "Bernoulli {} with mean $#2$"),
    "binomial": ("Bin", r"n \theta", "binomial {} for $#2$ trials with probability $#3$"),
    "poisson": ("Pois", r"\lambda", "Poisson {} with mean $#2$"),
    "geometric": ("Geom", r"\theta", "geometric {} of the trials to a success of probability $#2$"),
    "negative_binomial": (
        "NB",
        r"r \theta",
        "negative binomial {} of the failures before $#2$ successes of probability $#3$",
    ),
    "chi2": (r"\chi^2", r"\nu", r"$\chi^2$ {} with $#2$ degrees of freedom"),
    "t": ("t", r"\nu", "$t$ {} with $#2$ degrees of freedom"),
    "f": ("F", r"\nu_1 \nu_2", "$F$ {} with $#2$ and $#3$ degrees of freedom"),
}
_LAWS |= {
    f"noncentral_{name}": (
        r"\chi'^2" if name == "chi2" else sign + "'",
        letters + r" \lambda",
        f"noncentral {meaning} and noncentrality $#{len(letters.split()) + 2}$",
    )
    for name, (sign, letters, meaning) in _LAWS.items()
    if name in ("chi2", "t", "f")
}
# Authors name the functions of these by subscripts, as in f_t(x; ν) and t_{p, ν}.
_OF_TEST_STATISTICS = (r"\chi", "t", "F")
_STANDARD_NORMAL = {
    "pdf": (r"\phi(#1)", "x", "standard normal density", "phi"),
    "cdf": (r"\Phi(#1)", "x", "standard normal distribution function", "Phi"),
    "quantile": (r"\Phi^{-1}(#1)", "p", "$#1$ quantile of the standard normal law", "Phi"),
}


def of_law(call: sp.Basic, unsigned: frozenset[str]) -> Iterator[Custom]:
    """The best comes first. The symbols in `unsigned` may be negative."""
    if not isinstance(law := definition_of(call), LawFormula):
        return
    x, *values = call.args
    if law.family == "normal" and (values == [0, 1] or law.kind == "cdf"):
        score = x if values == [0, 1] else (x - values[0]) / values[1]
        template, *words = _STANDARD_NORMAL[law.kind]
        yield Custom(template, (score,), *words)
    unlisted = upright(law.family), " ".join("abcdefgh"[: len(values)]), law.family + " {}"
    sign, letters, meaning = _LAWS.get(law.family, unlisted)
    slots = [f"#{k + 2}" for k in range(len(values))]
    if letters.endswith("^2"):
        if _is_never_negative(unfold(values[-1]), unsigned):
            values[-1] **= 2
        else:  # A square would hide the sign, on which the formula depends.
            slots[-1] = r"\mathrm{sd} = " + slots[-1]
            letters, meaning = letters[:-2], meaning.replace("variance", "standard deviation")
    listed = ", ".join(slots)
    lettered = sign.startswith(_OF_TEST_STATISTICS)
    sign = sign if lettered or sign.startswith("\\") else upright(sign)
    template, what = {
        "pdf": (f"{f'f_{{{sign}}}' if lettered else sign}(#1; {listed})", law.density_word),
        "cdf": (f"F_{{{sign}}}(#1; {listed})", "distribution function"),
        "quantile": (
            f"{sign}_{{#1, {listed}}}" if lettered else f"F^{{-1}}_{{{sign}}}(#1; {listed})",
            "law",
        ),
    }[law.kind]
    first, lead = ("p", "$#1$ quantile of the ") if law.kind == "quantile" else ("x", "")
    yield Custom(template, (x, *values), f"{first} {letters}", lead + meaning.replace("{}", what))


def of_function(call: sp.Basic) -> Iterator[Custom]:
    """In place of the name that a library gives it."""
    match call, call.args:
        case sp.betainc_regularized(), (a, b, 0, x):
            words = "regularised incomplete beta function"
            yield Custom(r"\mathrm{I}_{#1}(#2, #3)", (x, a, b), "x a b", words)
        case betaincinv(), args:
            words = "$#3$ quantile of the beta law with shapes $#1$ and $#2$"
            yield Custom(r"F^{-1}_{\mathrm{Be}}(#3; #1, #2)", args, "a b p", words)
        case gammaincinv(), args:
            words = "$#2$ quantile of the gamma law with shape $#1$ and rate 1"
            yield Custom(r"F^{-1}_{\mathrm{Ga}}(#2; #1, 1)", args, "a p", words)
        case (sp.polygamma(), (0, x)) | (sp.digamma(), (x,)):
            yield Custom(r"\psi(#1)", (x,), "x", "digamma function", "psi")
        case (sp.polygamma(), (1, x)) | (sp.trigamma(), (x,)):
            yield Custom(r"\psi'(#1)", (x,), "x", "trigamma function", "psi")
        case sp.LambertW(), (x, *branch):
            args = (x, *(branch or [sp.S.Zero]))
            yield Custom(r"\mathrm{W}_{#2}(#1)", args, "x k", "$#2$th branch of Lambert's function")
        case sp.besseli() | sp.besselk(), args:
            sign, kind = ("I", "first") if isinstance(call, sp.besseli) else ("K", "second")
            words = f"modified Bessel function of the {kind} kind"
            yield Custom(rf"\mathrm{{{sign}}}_{{#1}}(#2)", args, r"\nu x", words)


def _is_never_negative(expr: sp.Expr, unsigned: frozenset[str]) -> bool:
    if expr.is_Symbol or expr.is_Indexed:
        return (expr.base if expr.is_Indexed else expr).name not in unsigned
    if expr.is_Pow:
        is_root = expr.exp.is_Rational and not expr.exp.is_Integer
        return bool(is_root or expr.exp.is_even or _is_never_negative(expr.base, unsigned))
    if expr.is_Add or expr.is_Mul or isinstance(expr, sp.Max | sp.Min):
        parts = (_is_never_negative(arg, unsigned) for arg in expr.args)
        return any(parts) if isinstance(expr, sp.Max) else all(parts)
    return isinstance(expr, sp.Abs | sp.exp) or bool(expr.is_Atom and expr.is_nonnegative)
