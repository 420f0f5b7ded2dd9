"""Short names for formulas that float64 must not compute as written."""

import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.row import Row, above, at_least, portable, positive, standard


class Shorthand(sp.Function):  # type: ignore[misc]
    """`doit` and `expand_func` spell it out."""

    @staticmethod
    def meaning(*args: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def doit(self, **hints: bool) -> sp.Expr:
        return self.meaning(*(arg.doit(**hints) for arg in self.args))

    def _eval_expand_func(self, **hints: bool) -> sp.Expr:
        return self.meaning(*self.args)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return self.meaning(*self.args).diff(symbol)


def shorthand(name: str, count: int, meaning: object) -> type[Shorthand]:
    members = {"nargs": count, "meaning": staticmethod(meaning), "__module__": meaning.__module__}  # type: ignore[arg-type]
    return type(name, (Shorthand,), members)


_HALF = sp.S.Half
log1p = shorthand("log1p", 1, lambda x: sp.log(1 + x))
expm1 = shorthand("expm1", 1, lambda x: sp.exp(x) - 1)
erfcx = shorthand("erfcx", 1, lambda x: sp.exp(x**2) * sp.erfc(x))
log_ndtr = shorthand("log_ndtr", 1, lambda x: sp.log(sp.erfc(-x / sp.sqrt(2)) / 2))
stirling_error = shorthand(
    "stirling_error",
    1,
    lambda x: sp.loggamma(x) - (x - _HALF) * sp.log(x) + x - sp.log(2 * sp.pi) / 2,
)
exp_rest = shorthand("exp_rest", 1, lambda x: (sp.exp(x) - 1 - x) / x**2)
log_rest = shorthand("log_rest", 1, lambda x: (x - sp.log(1 + x)) / x**2)
digamma_gap = shorthand("digamma_gap", 1, lambda x: sp.log(x) - sp.polygamma(0, x))
lambert_gap = shorthand("lambert_gap", 1, lambda u: -1 - sp.LambertW(-sp.exp(-1 - u), -1))


def scaled_erfc(x: arb) -> arb:
    if x > 10:
        return (x * x).hypgeom_u(0.5, 0.5) / arb.pi().sqrt()
    return (x * x).exp() * x.erfc()


def _log_ndtr(x: arb) -> arb:
    y = x / arb(2).sqrt()
    return (scaled_erfc(-y) / 2).log() - y * y if x < 0 else (-y.erfc() / 2).log1p()


def _lambert_gap(u: arb) -> arb:
    if u > 2**ctx.prec:
        return u.union(u + 2 * u.log())
    return arb(0) if u.is_zero() else -1 - (-(-1 - u).exp()).lambertw(-1)


ROWS = [
    Row(
        log1p, "log1p", arb.log1p, defined=lambda x: [above(x, -1)], code=standard("log1p", cost=32)
    ),
    Row(expm1, "expm1", arb.expm1, code=standard("expm1", cost=25)),
    Row(exp_rest, "exp_rest", lambda x: x.hypgeom_1f1(1, 3) / 2, code=portable("exp_rest", 50)),
    Row(
        log_rest,
        "log_rest",
        lambda x: (-x).hypgeom_2f1(1, 2, 3) / 2,
        defined=lambda x: [above(x, -1)],
        code=portable("log_rest", 70),
    ),
    Row(
        digamma_gap,
        "digamma_gap",
        lambda x: x.log() - x.digamma(),
        defined=positive,
        code=portable("digamma_gap", 95),
    ),
    Row(erfcx, "erfcx", scaled_erfc, code=portable("erfcx", 65, python="special.erfcx")),
    Row(
        log_ndtr,
        "log_ndtr",
        _log_ndtr,
        code=portable("log_ndtr", 120, python="special.log_ndtr", r="pnorm(#1, log.p = TRUE)"),
    ),
    Row(
        stirling_error,
        "stirling_error",
        lambda x: x.lgamma() - (x - 0.5) * x.log() + x - (2 * arb.pi()).log() / 2,
        defined=positive,
        code=portable("stirling_error", 90),
    ),
    Row(
        lambert_gap,
        "lambert_gap",
        _lambert_gap,
        defined=lambda u: [at_least(u)],
        code=portable("lambert_gap", 160),
    ),
]
