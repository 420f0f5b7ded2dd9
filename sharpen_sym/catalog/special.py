"""List the special functions: the gamma, beta, error, Bessel and hypergeometric families.

Each function is one `Row` in `ROWS`. For example, the row of `sp.factorial` gives its typed name,
its value with error bounds (`arb.fac`), its LaTeX, where it is defined, its exact value, and its
expansion Γ(n + 1) for export.

To add a function, add a row; `row.py` describes the fields. Helpers on `sp.Expr` are expansions,
helpers on `fmpq` give exact values, and helpers on `arb` give values with error bounds.
"""

import sympy as sp
from flint import acb, arb, fmpq, fmpz

from sharpen_sym.catalog import row, scaled, stable
from sharpen_sym.catalog.enclosures import lower_beta
from sharpen_sym.catalog.row import (
    OWN,
    Code,
    Row,
    above,
    between,
    library,
    nonzero,
    off_poles,
    portable,
    positive,
    standard,
)
from sharpen_sym.symbolic import written


def _cases(*cases: tuple[sp.Expr, sp.Basic | bool]) -> sp.Expr:
    return sp.Piecewise(*cases, evaluate=False)


def _is_pole(x: sp.Expr) -> sp.Basic:
    return sp.And(x <= 0, row.integer(x))


def rising(x: sp.Expr, k: sp.Expr) -> sp.Expr:
    """Return Γ(x + k)/Γ(x). For x ≤ 0 and a whole k, reflection avoids the poles of Γ."""
    return _cases(
        (sp.gamma(x + k) / sp.gamma(x), x > 0),
        (
            (-1) ** k * sp.gamma(1 - x) / sp.gamma(1 - x - k),
            sp.And(row.integer(k), x + k < 1),
        ),
        (sp.S.Zero, row.integer(x)),
        (sp.gamma(x + k) / sp.gamma(x), True),
    )


def binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    if k.is_Integer and 0 <= k <= 8:
        return sp.Mul(*(n - i for i in range(k))) / sp.factorial(k)
    return _cases((sp.S.Zero, _is_pole(k + 1)), (rising(n - k + 1, k) / sp.gamma(k + 1), True))


def polygamma(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Expand polygamma of a whole order. For x < 0, the series is split where its base passes 0."""
    if order == 0:
        return sp.digamma(x, evaluate=False)
    s, sign, below = order + 1, (-1) ** (order + 1), sp.floor(x, evaluate=False)
    before = scaled.hurwitz(s, sp.ceiling(x, evaluate=False) - x) - scaled.hurwitz(s, 1 - x)
    return _cases(
        (sp.digamma(x, evaluate=False), sp.Eq(order, 0)),
        (sign * sp.gamma(s) * scaled.hurwitz(s, x), x > 0),
        (sp.gamma(s) * (sign * scaled.hurwitz(s, x - below) + before), True),
    )


def besselk(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    return sp.exp(-x) * scaled.kve(order, x)


def besseli(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    rise = sp.exp(sp.Abs(x, evaluate=False))
    reflected = 2 / sp.pi * sp.sin(sp.pi * order) * besselk(order, x)
    return _cases(
        (rise * scaled.ive(order, x), sp.Or(order > -1, row.integer(order))),
        (rise * scaled.ive(-order, x) - reflected, True),
    )


# Beyond this, exact factorials cost more than values with error bounds.
LARGEST_EXACT = 2_000


def _whole(*args: fmpq) -> bool:
    """Whether all are integers from 0 to `LARGEST_EXACT`."""
    return all(x.q == 1 and 0 <= x <= LARGEST_EXACT for x in args)


def _real(z: acb) -> arb:
    return z.real if z.imag.contains(0) else arb.nan()


def _exact_factorial(n: fmpq) -> fmpq | None:
    return fmpq(fmpz.fac_ui(int(n.p))) if _whole(n) else None


def _exact_binomial(n: fmpq, k: fmpq) -> fmpq | None:
    return fmpq(fmpz.bin_uiui(int(n.p), int(k.p))) if _whole(n, k) else None


def _binomial(n: arb, k: arb) -> arb:
    if k.is_integer() and k < 0:
        return arb(0)
    if k.is_integer():
        return (n - k + 1).rising(k) * (k + 1).rgamma()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _rising(x: arb, k: arb) -> arb:
    return 1 / (x + k).rising(-k) if k.is_integer() and k < 0 else x.rising(k)


def _double_factorial(n: arb) -> arb:
    if not n.is_integer():
        return arb.nan()
    even = 2 ** (n / 2) * (n / 2 + 1).gamma()
    return even if (n / 2).is_integer() else even * (2 / arb.pi()).sqrt()


def _beta(a: arb, b: arb | None = None) -> arb:
    b = a if b is None else b
    return a.gamma() * b.gamma() * (a + b).rgamma()


def _polygamma(order: arb, x: arb) -> arb:
    return x.digamma() if order.is_zero() else _real(acb(x).polygamma(acb(order)))


def _incomplete_beta(a: arb, b: arb, low: arb, high: arb) -> arb:
    if a > 0 and b > 0:
        return _beta(a, b) * _regularized_beta(a, b, low, high)
    if b > 0 or (a.is_integer() and not a > 0):
        a, b, low, high = b, a, 1 - high, 1 - low
    if not all(0 <= x < 1 and (a > 0 or x > 0) for x in (low, high)):
        return arb.nan()
    if a.is_integer() and b.is_integer() and not a > 0:  # A rational function has no branch cut.
        return acb.integral(lambda t, _: t ** (a - 1) * (1 - t) ** (b - 1), low, high).real
    start, stop = (x**a * x.hypgeom_2f1(a, 1 - b, a + 1) / a for x in (low, high))
    return stop - start


def _regularized_beta(a: arb, b: arb, low: arb, high: arb) -> arb:
    if high == 1:
        return lower_beta(b, a, 1 - low)
    return lower_beta(a, b, high) - lower_beta(a, b, low)


def _lambert(x: arb, branch: arb | None = None) -> arb:
    if branch is None or branch.is_zero():
        return x.lambertw()
    return x.lambertw(-1) if branch == -1 else arb.nan()


def _zeta(s: arb, a: arb | None = None) -> arb:
    return s.zeta(a) if a is None or a > 0 else _real(acb(s).zeta(acb(a)))


def _harmonic(n: arb, order: arb | None = None) -> arb:
    if order is None or order == 1:
        return (n + 1).digamma() + arb.const_euler()
    return order.zeta() - _zeta(order, n + 1)


def _polylog(order: arb, x: arb) -> arb:
    return order.zeta() if x == 1 and order > 1 else x.polylog(order)


def hypergeometric(upper: tuple[arb, ...], lower: tuple[arb, ...], z: arb) -> arb:
    if (len(upper), len(lower)) == (2, 1):
        return z.hypgeom_2f1(*upper, *lower)
    return z.hypgeom(list(upper), list(lower))


def _harmonic_by_gamma(n: sp.Expr, order: sp.Expr = sp.S.One) -> sp.Expr:
    if order == 1:
        return sp.digamma(n + 1, evaluate=False) + sp.EulerGamma
    return sp.zeta(order) - sp.zeta(order, n + 1)


def _lambert_by_gap(x: sp.Expr, branch: sp.Expr = sp.S.Zero) -> sp.Expr | None:
    """Expand the lower branch of Lambert's W in terms of log(-x), or return None for another.

    The logarithm is expanded first, because x itself may underflow.
    """
    if branch != -1:
        return None
    size = -written.evaluated(x)
    depth = sp.expand_log(sp.log(size), force=True) if size.has(sp.exp) else sp.log(size)
    return -1 - stable.lambert_gap(-1 - depth)


def _beta_by_tails(a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if high == 1:
        return scaled.beta_tail(b, a, 1 - low, low)
    below = 0 if low == 0 else scaled.beta_tail(a, b, low, 1 - low)
    return scaled.beta_tail(a, b, high, 1 - high) - below


ROWS = [
    Row(
        sp.gamma,
        "gamma Gamma",
        arb.gamma,
        r"\Gamma(#1)",
        off_poles,
        lambda x: _exact_factorial(x - 1),
        code=Code(
            "gamma",
            400,
            python="special.gamma",
            c="tgamma",
            r=f".where(#1 > 10, {OWN}large_gamma(#1), gamma(#1))",
            jax=OWN + "any_gamma",
            stan="tgamma",
        ),
    ),
    Row(
        sp.loggamma,
        "loggamma lgamma gammaln",
        arb.lgamma,
        r"\ln\Gamma(#1)",
        positive,
        code=standard("lgamma", cost=250, python="special.gammaln", jax=OWN + "log_gamma"),
    ),
    Row(
        sp.factorial,
        "factorial",
        arb.fac,
        "#1!",
        lambda n: off_poles(n, 1),
        _exact_factorial,
        expansion=lambda n: sp.gamma(n + 1),
    ),
    Row(sp.factorial2, "factorial2", _double_factorial, "#1!!", row.double_factorial),
    Row(
        sp.binomial,
        "binomial choose",
        _binomial,
        r"\binom{#1}{#2}",
        row.binomial,
        exact=_exact_binomial,
        expansion=binomial,
    ),
    Row(
        sp.RisingFactorial,
        "rf poch",
        _rising,
        defined=row.rising,
        expansion=rising,
    ),
    Row(
        sp.FallingFactorial,
        "ff",
        lambda x, k: _rising(x - k + 1, k),
        defined=row.falling,
        expansion=lambda x, k: rising(x - k + 1, k),
    ),
    Row(
        sp.beta,
        "beta Beta",
        _beta,
        r"\mathrm{B}(#1, #2)",
        lambda *args: [c for x in args for c in off_poles(x)],
        expansion=lambda *ab: sp.gamma(ab[0]) * sp.gamma(ab[-1]) / sp.gamma(ab[0] + ab[-1]),
    ),
    Row(
        sp.polygamma,
        "polygamma",
        _polygamma,
        r"\psi^{(#1)}(#2)",
        row.polygamma,
        expansion=polygamma,
    ),
    Row(
        sp.digamma,
        "digamma psi",
        arb.digamma,
        r"\psi(#1)",
        off_poles,
        code=portable("digamma", 250, python="special.digamma", stan="digamma"),
    ),
    Row(
        sp.trigamma,
        "trigamma",
        lambda x: _polygamma(arb(1), x),
        r"\psi^{(1)}(#1)",
        off_poles,
        expansion=lambda x: sp.polygamma(1, x),
    ),
    Row(
        sp.harmonic,
        "harmonic",
        _harmonic,
        defined=row.harmonic,
        expansion=_harmonic_by_gamma,
    ),
    Row(
        sp.lowergamma,
        "lowergamma",
        lambda a, x: x.gamma_lower(a),
        r"\gamma(#1, #2)",
        row.lower_gamma,
        expansion=lambda a, x: sp.gamma(a) * scaled.gammainc(a, x),
    ),
    Row(
        sp.uppergamma,
        "uppergamma",
        lambda a, x: x.gamma_upper(a),
        r"\Gamma(#1, #2)",
        row.upper_gamma,
        expansion=lambda a, x: sp.gamma(a) * scaled.gammaincc(a, x),
    ),
    Row(
        sp.betainc,
        "betainc",
        _incomplete_beta,
        defined=row.incomplete_beta,
        expansion=lambda a, b, *ends: sp.beta(a, b) * sp.betainc_regularized(a, b, *ends),
    ),
    Row(
        sp.betainc_regularized,
        "betainc_regularized",
        _regularized_beta,
        defined=row.regularized_beta,
        expansion=_beta_by_tails,
    ),
    Row(
        sp.erf, "erf", arb.erf, code=portable("erf", 75, python="special.erf", c="erf", stan="erf")
    ),
    Row(sp.erfc, "erfc", arb.erfc, code=portable("erfc", 75, c="erfc", stan="erfc")),
    Row(sp.erfi, "erfi", arb.erfi, code=library("special.erfi")),
    Row(
        sp.erfinv,
        "erfinv",
        arb.erfinv,
        r"\operatorname{erf}^{-1}(#1)",
        lambda x: between(x, -1, 1),
        code=portable("erfinv", 85),
    ),
    Row(
        sp.erfcinv,
        "erfcinv",
        arb.erfcinv,
        r"\operatorname{erfc}^{-1}(#1)",
        lambda x: between(x, 0, 2),
        code=portable("erfcinv", 80),
    ),
    Row(
        sp.LambertW,
        "LambertW lambertw",
        _lambert,
        defined=row.lambert,
        code=portable("lambert", 250),
        expansion=_lambert_by_gap,
    ),
    Row(
        sp.besselj,
        "besselj",
        lambda order, x: x.bessel_j(order),
        defined=row.bessel,
        code=library("special.jv", "besselJ(#2, #1)"),
    ),
    Row(
        sp.bessely,
        "bessely",
        lambda order, x: x.bessel_y(order),
        defined=lambda order, x: [above(x)],
        code=library("special.yv", "besselY(#2, #1)"),
    ),
    Row(
        sp.besseli,
        "besseli",
        lambda order, x: x.bessel_i(order),
        defined=row.bessel,
        expansion=besseli,
    ),
    Row(
        sp.besselk,
        "besselk",
        lambda order, x: x.bessel_k(order),
        defined=lambda order, x: [above(x)],
        expansion=besselk,
    ),
    Row(sp.hyper, "hyper", hypergeometric),
    Row(
        sp.zeta,
        "zeta",
        _zeta,
        r"\zeta(#1)",
        row.zeta,
        code=library("special.zeta"),
    ),
    Row(sp.polylog, "polylog", _polylog, defined=row.polylog),
    Row(sp.Ei, "Ei", arb.ei, defined=lambda x: [nonzero(x)], code=library("special.expi")),
    Row(
        sp.expint,
        "expint",
        lambda order, x: x.expint(order),
        defined=row.exponential_integral,
        code=library("special.expn"),
    ),
    Row(sp.Si, "Si", arb.si, code=library("special.sici(#1)[0]")),
    Row(sp.Ci, "Ci", arb.ci, defined=positive, code=library("special.sici(#1)[1]")),
]
