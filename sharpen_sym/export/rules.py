"""The identities that the search may apply. The tests check each one with the verifier.

Measurement, not the conditions, decides where a rule is used: outside them it is plainly wrong.
Four marks on a right side stand for tidying that `algebra` does once the rule has matched.
"""

from functools import partial
from typing import NamedTuple

import sympy as sp

from sharpen_sym.export.forms import apply, hold


class Rule(NamedTuple):
    name: str
    left: sp.Expr
    right: sp.Expr
    holds: str = ""  # conditions, between commas


simple = partial(apply, "simple")  # the same value, over one denominator and with terms cancelled
logs = partial(apply, "logs")  # the logarithm, as a sum of logarithms
grouped = partial(apply, "grouped")  # the same sum, with its logarithms joined where they can be
log_ratio = partial(apply, "log_ratio")  # the logarithm, by log1p

_NAMES = "exp expm1 log log1p sin cos tan asin acos atan atan2 sinh cosh tanh acosh atanh abs"
(
    exp,
    expm1,
    log,
    log1p,
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    atan2,
    sinh,
    cosh,
    tanh,
    acosh,
    atanh,
    size,
) = (partial(apply, name) for name in _NAMES.split())
_NAMES = "erf erfc erfcx erfinv erfcinv log_ndtr gamma lgamma stirling_error maximum minimum"
erf, erfc, erfcx, erfinv, erfcinv, log_ndtr, gamma, lgamma, stirling_error, maximum, minimum = (
    partial(apply, name) for name in _NAMES.split()
)
gammainc, gammaincc, beta_tail = (partial(apply, n) for n in ("gammainc", "gammaincc", "beta_tail"))

a, b, x, y = sp.symbols("a b x y")
_HALF, _THIRD = sp.Rational(1, 2), sp.Rational(1, 3)
_GAP, _MEAN = simple(a - b), (a + b) / 2

STIRLING = Rule(
    "Stirling",
    lgamma(a),
    (a - _HALF) * logs(a) - a + logs(2 * sp.pi) / 2 + stirling_error(a),
    "a > 0",
)

# The left side matches one node.
SINGLE = [
    Rule("exp near 0", exp(a), 1 + expm1(a)),
    Rule("exp of logs", exp(a), exp(grouped(a))),
    Rule("power by exp", a**b, exp(b * logs(a)), "a > 0"),
    Rule("power by log1p", a**b, exp(b * log_ratio(a)), "a > 0"),
    Rule("log near 1", log(a), log_ratio(a), "a > 0"),
    Rule("log of a product", log(a), logs(a), "a > 0"),
    Rule(
        "log-sum-exp",
        log(a + b),
        maximum(logs(a), logs(b)) + log1p(exp(-size(logs(a / b)))),
        "a > 0, b > 0",
    ),
    Rule("log of a sum", log(a + b), logs(a) + log(1 + b / a), "a > 0, a + b > 0"),
    Rule("log of 1 - exp", log(-expm1(a)), log(1 - exp(a)), "a < 0"),
    Rule("log of exp - 1", log(expm1(a)), a + log(-expm1(-a)), "a > 0"),
    Rule("cos near 0", cos(a), 1 - 2 * sin(a / 2) ** 2),
    Rule("cos near pi", cos(a), 2 * cos(a / 2) ** 2 - 1),
    Rule("cos squared", cos(a) ** 2, 1 - sin(a) ** 2),
    Rule("cosh near 0", cosh(a), 1 + 2 * sinh(a / 2) ** 2),
    Rule("cosh far out", cosh(a), exp(size(a)) * hold(1 + exp(-2 * size(a))) / 2),
    Rule("sinh far out", sinh(a), -exp(a) * expm1(-2 * a) / 2),
    Rule("tanh near 1", tanh(a), 1 - 2 / (exp(2 * a) + 1)),
    Rule("tanh near -1", tanh(a), 2 / (exp(-2 * a) + 1) - 1),
    Rule("atan far up", atan(a), sp.pi / 2 - atan2(sp.S.One, a)),
    Rule("atan far down", atan(a), atan2(sp.S.One, -a) - sp.pi / 2),
    Rule("asin near 1", asin(a), sp.pi / 2 - acos(a), "-1 <= a <= 1"),
    Rule("acos near 1", acos(a), 2 * asin(sp.sqrt(simple(1 - a) / 2)), "-1 <= a <= 1"),
    Rule("acosh near 1", acosh(a), 2 * apply("asinh", sp.sqrt(simple(a - 1) / 2)), "a >= 1"),
    Rule("atanh near 1", atanh(a), log_ratio(simple(1 + a) / simple(1 - a)) / 2, "-1 < a < 1"),
    Rule("erf near 1", erf(a), 1 - erfc(a)),
    Rule("erf near -1", erf(a), erfc(-a) - 1),
    Rule("erfc near 1", erfc(a), 1 - erf(a)),
    Rule("erfc near 2", erfc(a), 2 - erfc(-a)),
    Rule("erfc far out", erfc(a), erfcx(a) * exp(-(a**2))),
    Rule("log of the normal tail", log(erfc(a)), log_ndtr(-sp.sqrt(2) * a) + log(sp.Integer(2))),
    Rule("erfinv near 1", erfinv(a), erfcinv(simple(1 - a)), "-1 < a < 1"),
    Rule("erfinv near -1", erfinv(a), -erfcinv(simple(1 + a)), "-1 < a < 1"),
    Rule("erfcinv near 1", erfcinv(a), erfinv(simple(1 - a)), "0 < a < 2"),
    Rule("erfcinv near 2", erfcinv(a), -erfcinv(simple(2 - a)), "0 < a < 2"),
    Rule(
        "square of a quantile",
        erfcinv(a) ** 2,
        log(erfcx(size(erfcinv(a)))) - log(minimum(a, 2 - a)),
        "0 < a < 2",
    ),
    Rule("gamma near 0", gamma(a), gamma(a + 1) / a, "a > 0"),
    Rule("gamma down", gamma(a), (a - 1) * gamma(a - 1), "a > 1"),
    STIRLING,
    Rule("lower gamma near 1", gammainc(a, x), 1 - gammaincc(a, x), "a > 0, x > 0"),
    Rule("upper gamma near 1", gammaincc(a, x), 1 - gammainc(a, x), "a > 0, x > 0"),
    Rule(
        "beta near 1",
        beta_tail(a, b, x, y),
        1 - beta_tail(b, a, y, x),
        "a > 0, b > 0, 0 < x < 1, y = 1 - x",
    ),
]

# The left side is a difference, and matches two terms that cancel, less their common factor.
DIFFERENCES = [
    Rule("brackets", a - b, hold(a - b)),
    Rule("common denominator", a - b, _GAP),
    Rule("conjugate", a - b, simple(a**2 - b**2) / (a + b), "a + b != 0"),
    Rule(
        "cubic conjugate",
        a**_THIRD - b**_THIRD,
        _GAP / (a ** (2 * _THIRD) + a**_THIRD * b**_THIRD + b ** (2 * _THIRD)),
        "a > 0, b > 0",
    ),
    Rule("ratio near 1", a - b, b * expm1(grouped(logs(a / b))), "a > 0, b > 0"),
    Rule("squares", a**2 - b**2, hold(_GAP) * (a + b)),
    Rule("square less 1", a**2 - 1, hold(a - 1) * (a + 1)),
    Rule("logs", log(a) - log(b), log(a / b), "a > 0, b > 0"),
    Rule("close logs", log(a) - log(b), log_ratio(a / b), "a > 0, b > 0"),
    Rule("log less a term", log(a) - b, log(sp.Mul(a, exp(-b))), "a > 0"),
    Rule("sines", sin(a) - sin(b), 2 * cos(_MEAN) * sin(_GAP / 2)),
    Rule("cosines", cos(a) - cos(b), -2 * sin(_MEAN) * sin(_GAP / 2)),
    Rule("tangents", tan(a) - tan(b), sin(_GAP) / (cos(a) * cos(b)), "cos(a) != 0, cos(b) != 0"),
    Rule("arctangents", atan(a) - atan(b), atan2(_GAP, 1 + a * b)),
    Rule("sinhs", sinh(a) - sinh(b), 2 * cosh(_MEAN) * sinh(_GAP / 2)),
    Rule("coshs", cosh(a) - cosh(b), 2 * sinh(_MEAN) * sinh(_GAP / 2)),
    Rule("tanhs", tanh(a) - tanh(b), sinh(_GAP) / (cosh(a) * cosh(b))),
    Rule(
        "log gammas",
        lgamma(a) - lgamma(b),
        (a - _HALF) * log_ratio(a / b)
        + hold(_GAP) * (log(b) - 1)
        + stirling_error(a)
        - stirling_error(b),
        "a > 0, b > 0",
    ),
]
