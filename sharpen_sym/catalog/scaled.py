"""Short names for tails, their logarithms, and functions scaled to stay in the range of floats.

`shorthand(name, count, meaning)` makes a SymPy function of `count` arguments that stands for the
formula `meaning`. Its `Row` in `ROWS` gives its value with error bounds (`arb`), its domain and its
numerical code; `row.py` describes the fields. To add a function, add both.

In a row, `code=portable("gammainc", 5_000)` says that the float code is our own function of that
name, which takes about as long as 5,000 additions. Write it in `runtime/special`, and list it in
`runtime.kernels`. Exported source prints it as a helper, whose name starts with `OWN`.
A `side` is -1 for the lower tail, and 1 for the upper one.
"""

from collections.abc import Callable

import sympy as sp
from flint import arb

from sharpen_sym.catalog import row
from sharpen_sym.catalog.enclosures import (
    gamma_quantile,
    gamma_tail,
    lower_beta,
    scaled_i,
    scaled_k,
)
from sharpen_sym.catalog.inverses import gammaincinv
from sharpen_sym.catalog.row import (
    OWN,
    Code,
    Row,
    above,
    at_least,
    between,
    nonzero,
    one_of,
    portable,
    positive,
    within,
)
from sharpen_sym.catalog.stable import scaled_erfc, shorthand
from sharpen_sym.symbolic.written import build, subtract

gammainc = shorthand("gammainc", 2, lambda a, x: sp.lowergamma(a, x) / sp.gamma(a))
gammaincc = shorthand("gammaincc", 2, lambda a, x: sp.uppergamma(a, x) / sp.gamma(a))
log_gammainc = shorthand("log_gammainc", 2, lambda a, x: sp.log(gammainc.meaning(a, x)))
log_gammaincc = shorthand("log_gammaincc", 2, lambda a, x: sp.log(gammaincc.meaning(a, x)))
gammainccinv = shorthand("gammainccinv", 2, lambda a, q: gammaincinv(a, 1 - q))
# The last argument is 1 - x, which a float may know better than x.
beta_tail = shorthand("beta_tail", 4, lambda a, b, x, y: sp.betainc_regularized(a, b, 0, x))
log_beta_tail = shorthand("log_beta_tail", 4, lambda *args: sp.log(beta_tail.meaning(*args)))
ive = shorthand("ive", 2, lambda v, x: sp.exp(-abs(x)) * sp.besseli(v, x))
kve = shorthand("kve", 2, lambda v, x: sp.exp(x) * sp.besselk(v, x))
log_ive = shorthand("log_ive", 2, lambda v, x: sp.log(ive.meaning(v, x)))
log_kve = shorthand("log_kve", 2, lambda v, x: sp.log(kve.meaning(v, x)))
hurwitz = shorthand("hurwitz", 2, lambda s, x: sp.zeta(s, x))


def _noncentral(k: sp.Expr, x: sp.Expr, lam: sp.Expr) -> sp.Expr:
    bessel = sp.besseli(k / 2 - 1, sp.sqrt(lam * x))
    return sp.exp(-(x + lam) / 2) * (x / lam) ** (k / 4 - sp.S.Half) * bessel / 2


noncentral_density = shorthand("noncentral_density", 3, _noncentral)
log_noncentral_density = shorthand(
    "log_noncentral_density", 3, lambda *args: sp.log(_noncentral(*args))
)


def _density(x: sp.Expr) -> sp.Expr:
    return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)


def _mass(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return (sp.erf(b / sp.sqrt(2)) - sp.erf(a / sp.sqrt(2))) / 2


def _mean(a: sp.Expr, b: sp.Expr, width: sp.Expr) -> sp.Expr:
    return (_density(a) - _density(b)) / _mass(a, b)


def _variance(a: sp.Expr, b: sp.Expr, width: sp.Expr) -> sp.Expr:
    return 1 + (a * _density(a) - b * _density(b)) / _mass(a, b) - _mean(a, b, width) ** 2


def _scaled_mass(a: sp.Expr, b: sp.Expr, width: sp.Expr) -> sp.Expr:
    return _mass(a, b) * sp.exp(sp.Max(sp.Min(a, b), -sp.Max(a, b), 0) ** 2 / 2)


# Of the standard normal law between a and b. The last argument is b - a.
normal_mass = shorthand("normal_mass", 3, _scaled_mass)
normal_mean = shorthand("normal_mean", 3, _mean)
normal_variance = shorthand("normal_variance", 3, _variance)


def _normal_moments(a: arb, b: arb) -> tuple[arb, arb, arb]:
    """The scaled mass, the mean and the variance."""
    if a + b < 0:
        mass, mean, variance = _normal_moments(-b, -a)
        return mass, -mean, variance
    near, root = a.min(b).max(arb(0)), arb(2).sqrt()
    first, second = (((near - x) * (near + x) / 2).exp() for x in (a, b))
    if near > 0:
        mass = (first * scaled_erfc(a / root) - second * scaled_erfc(b / root)) / 2
    else:
        mass = ((b / root).erf() - (a / root).erf()) / 2 * (near * near / 2).exp()
    first, second = (x / (2 * arb.pi()).sqrt() / mass for x in (first, second))
    mean = first - second
    return mass, mean, 1 + a * first - b * second - mean * mean


def _logarithm(tail: arb, other: Callable[[], arb]) -> arb:
    return (-other()).log1p() if tail > 0.5 else tail.log()


def _log_gamma_tail(a: arb, x: arb, side: int) -> arb:
    return _logarithm(gamma_tail(a, x, side), lambda: gamma_tail(a, x, -side))


def _log_noncentral(k: arb, x: arb, lam: arb) -> arb:
    gap = x.sqrt() - lam.sqrt()
    bessel = scaled_i(k / 2 - 1, (x * lam).sqrt())
    return (bessel / 2).log() - gap * gap / 2 + (k / 4 - 0.5) * (x / lam).log()


ROWS = [
    Row(
        gammainc,
        "gammainc",
        lambda a, x: gamma_tail(a, x, -1),
        defined=lambda a, x: [above(a), at_least(x)],
        code=portable("gammainc", 5_000),
    ),
    Row(
        gammaincc,
        "gammaincc",
        lambda a, x: gamma_tail(a, x, 1),
        defined=lambda a, x: [above(a), at_least(x)],
        code=portable("gammaincc", 5_000),
    ),
    Row(
        log_gammainc,
        "log_gammainc",
        lambda a, x: _log_gamma_tail(a, x, -1),
        defined=positive,
        code=portable("log_gammainc", 5_000),
    ),
    Row(
        log_gammaincc,
        "log_gammaincc",
        lambda a, x: _log_gamma_tail(a, x, 1),
        defined=lambda a, x: [above(a), at_least(x)],
        code=portable("log_gammaincc", 5_000),
    ),
    Row(
        gammainccinv,
        "gammainccinv",
        lambda a, q: gamma_quantile(a, 1 - q, q),
        defined=lambda a, q: [above(a), *between(q, 0, 1)],
        code=portable("gammainccinv", 30_000),
    ),
    Row(
        beta_tail,
        "beta_tail",
        lambda a, b, x, y: lower_beta(a, b, x),
        defined=lambda a, b, x, y: [*positive(a, b), *within(x, 0, 1)],
        code=Code(
            "beta_tail",
            1000,
            default=OWN + "beta_share(#1, #2, #3, #4, 0.0)",
            python="np.where(#3 < 0.5, special.betainc(#1, #2, #3), special.betaincc(#2, #1, #4))",
        ),
    ),
    Row(
        log_beta_tail,
        "log_beta_tail",
        lambda a, b, x, y: _logarithm(lower_beta(a, b, x), lambda: lower_beta(b, a, 1 - x)),
        defined=lambda a, b, x, y: [*positive(a, b, x), *within(x, 0, 1)],
        code=portable("log_beta_tail", 7_000),
    ),
    Row(ive, "ive", scaled_i, defined=row.bessel, code=portable("ive", 1_200)),
    Row(kve, "kve", scaled_k, defined=lambda v, x: [above(x)], code=portable("kve", 4_000)),
    Row(
        log_ive,
        "log_ive",
        lambda v, x: scaled_i(v, x).log(),
        defined=lambda v, x: one_of([above(x), at_least(v, -1)], [above(build(ive, (v, x)))]),
        code=portable("log_ive", 1_500),
    ),
    Row(
        log_kve,
        "log_kve",
        lambda v, x: scaled_k(v, x).log(),
        defined=lambda v, x: [above(x)],
        code=portable("log_kve", 4_300),
    ),
    Row(
        noncentral_density,
        "noncentral_density",
        lambda k, x, lam: _log_noncentral(k, x, lam).exp(),
        defined=positive,
        code=portable("noncentral_density", 1_500),
    ),
    Row(
        log_noncentral_density,
        "log_noncentral_density",
        _log_noncentral,
        defined=positive,
        code=portable("log_noncentral_density", 2_500),
    ),
    Row(
        hurwitz,
        "hurwitz",
        lambda s, x: s.zeta(x) if 1 < s < 1_000 and x > 0 else arb.nan(),  # or it takes minutes
        defined=lambda s, x: [above(s, 1), above(x)],
        code=portable("hurwitz", 1_000),
    ),
    *(
        Row(
            head,
            head.__name__,
            lambda a, b, width, place=place: _normal_moments(a, b)[place],
            defined=lambda a, b, width, place=place: [nonzero(subtract(b, a))] if place else [],
            code=portable(head.__name__, 1_000),
        )
        for place, head in enumerate((normal_mass, normal_mean, normal_variance))
    ),
]
