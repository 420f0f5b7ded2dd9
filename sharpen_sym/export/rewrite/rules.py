"""The identities that the search may apply, and how they are matched and filled in.

To add one, put a `Rule` in `SINGLE` or `DIFFERENCES`. The tests check each with the verifier.
The search ignores a rule's conditions: outside them the result is wrong, and measurement drops it.
On a right side, `simple`, `logs`, `grouped` and `log_ratio` mark algebra to do after matching.

For example, `Rule("exp near 0", f.exp(a), 1 + f.expm1(a))` lets exp(x) - 1 become expm1(x). The
symbols a, b, x and y match any expression, and `hold` keeps a part in one piece, as brackets would.
Functions such as `exp_rest` and `lambert_gap` are defined in runtime/special.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import sympy as sp

from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import apply, hold, name_of

Bindings = dict[sp.Expr, sp.Expr]  # the value of each symbol of a pattern


class Rule(NamedTuple):
    name: str
    left: sp.Expr
    right: sp.Expr
    holds: str = ""  # conditions, between commas


simple = partial(apply, "simple")  # the same value, over one denominator and with terms cancelled
logs = partial(apply, "logs")  # the logarithm, as a sum of logarithms
grouped = partial(apply, "grouped")  # the same sum, with its logarithms joined where they can be
log_ratio = partial(apply, "log_ratio")  # the logarithm, by log1p


class _Functions:
    """`f.exp(a)` is the form of that call."""

    def __getattr__(self, name: str) -> Callable[..., sp.Expr]:
        return partial(apply, name)


f = _Functions()
a, b, x, y = sp.symbols("a b x y")
_HALF, _THIRD, _ROOT = sp.Rational(1, 2), sp.Rational(1, 3), sp.sqrt(2)
_GAP, _MEAN = simple(a - b), (a + b) / 2
# _BETWEEN is erf(b) - erf(a). `normal_mass` is scaled by the density at the point nearest to 0.
_NEAREST = f.maximum(
    f.maximum(f.minimum(_ROOT * a, _ROOT * b), -f.maximum(_ROOT * a, _ROOT * b)), sp.S.Zero
)
_BETWEEN = (
    2
    * f.normal_mass(_ROOT * a, _ROOT * b, hold(simple(_ROOT * (b - a))))
    * f.exp(-(_NEAREST**2) / 2)
)

# These also work together, on all the gamma functions of a sum or product.
STIRLING = [
    Rule(
        "Stirling",
        f.lgamma(a),
        (a - _HALF) * logs(a) - a + logs(2 * sp.pi) / 2 + f.stirling_error(a),
        "a > 0",
    ),
    Rule("digamma far out", f.digamma(a), logs(a) - f.digamma_gap(a), "a > 0"),
]
NEAR_ZERO = [Rule("log gamma near 0", f.lgamma(a), f.lgamma(a + 1) - logs(a), "a > 0")]

# The left side matches one node.
SINGLE = [
    Rule("exp near 0", f.exp(a), 1 + f.expm1(a)),
    Rule("exp to second order", f.expm1(a), a + a**2 * f.exp_rest(a), "a != 0"),
    Rule("log to second order", f.log1p(a), a - a**2 * f.log_rest(a), "a > -1, a != 0"),
    Rule(
        "log near 1 to second order",
        f.log(a),
        simple(a - 1) - simple(a - 1) ** 2 * f.log_rest(simple(a - 1)),
        "a > 0, a != 1",
    ),
    Rule("exp of logs", f.exp(a), f.exp(grouped(a))),
    Rule("power by exp", a**b, f.exp(b * logs(a)), "a > 0"),
    Rule("power by log1p", a**b, f.exp(b * log_ratio(a)), "a > 0"),
    Rule("power near 1", a**b, 1 + f.expm1(b * logs(a)), "a > 0"),
    Rule("power near its base", a**b, a + a * f.expm1(hold(b - 1) * logs(a)), "a > 0"),
    Rule("log near 1", f.log(a), log_ratio(a), "a > 0"),
    Rule("log of a product", f.log(a), logs(a), "a > 0"),
    Rule(
        "log-sum-exp",
        f.log(a + b),
        f.maximum(logs(a), logs(b)) + f.log1p(f.exp(-f.abs(logs(a / b)))),
        "a > 0, b > 0",
    ),
    Rule("log of a sum", f.log(a + b), logs(a) + f.log(1 + b / a), "a > 0, a + b > 0"),
    Rule("log of 1 - exp", f.log(-f.expm1(a)), f.log(1 - f.exp(a)), "a < 0"),
    Rule("log of exp - 1", f.log(f.expm1(a)), a + f.log(-f.expm1(-a)), "a > 0"),
    Rule("cos near 0", f.cos(a), 1 - 2 * f.sin(a / 2) ** 2),
    Rule("cos near pi", f.cos(a), 2 * f.cos(a / 2) ** 2 - 1),
    Rule("cos squared", f.cos(a) ** 2, 1 - f.sin(a) ** 2),
    Rule("cosh near 0", f.cosh(a), 1 + 2 * f.sinh(a / 2) ** 2),
    Rule("cosh far out", f.cosh(a), f.exp(f.abs(a)) * hold(1 + f.exp(-2 * f.abs(a))) / 2),
    Rule("sinh far out", f.sinh(a), -f.exp(a) * f.expm1(-2 * a) / 2),
    Rule("tanh near 1", f.tanh(a), 1 - 2 / (f.exp(2 * a) + 1)),
    Rule("tanh near -1", f.tanh(a), 2 / (f.exp(-2 * a) + 1) - 1),
    Rule("atan far up", f.atan(a), sp.pi / 2 - f.atan2(sp.S.One, a)),
    Rule("atan far down", f.atan(a), f.atan2(sp.S.One, -a) - sp.pi / 2),
    Rule("asin near 1", f.asin(a), sp.pi / 2 - f.acos(a), "-1 <= a <= 1"),
    Rule("acos near 1", f.acos(a), 2 * f.asin(sp.sqrt(simple(1 - a) / 2)), "-1 <= a <= 1"),
    Rule("acosh near 1", f.acosh(a), 2 * f.asinh(sp.sqrt(simple(a - 1) / 2)), "a >= 1"),
    Rule("atanh near 1", f.atanh(a), log_ratio(simple(1 + a) / simple(1 - a)) / 2, "-1 < a < 1"),
    Rule("erf near 1", f.erf(a), 1 - f.erfc(a)),
    Rule("erf near -1", f.erf(a), f.erfc(-a) - 1),
    Rule("erfc near 1", f.erfc(a), 1 - f.erf(a)),
    Rule("erfc near 2", f.erfc(a), 2 - f.erfc(-a)),
    Rule("erfc far out", f.erfc(a), f.erfcx(a) * f.exp(-(a**2))),
    Rule(
        "log of the normal tail",
        f.log(f.erfc(a)),
        f.log_ndtr(-sp.sqrt(2) * a) + f.log(sp.Integer(2)),
    ),
    Rule("erfinv near 1", f.erfinv(a), f.erfcinv(simple(1 - a)), "-1 < a < 1"),
    Rule("erfinv near -1", f.erfinv(a), -f.erfcinv(simple(1 + a)), "-1 < a < 1"),
    Rule("erfcinv near 1", f.erfcinv(a), f.erfinv(simple(1 - a)), "0 < a < 2"),
    Rule("erfcinv near 2", f.erfcinv(a), -f.erfcinv(simple(2 - a)), "0 < a < 2"),
    Rule(
        "square of a quantile",
        f.erfcinv(a) ** 2,
        f.log(f.erfcx(f.abs(f.erfcinv(a)))) - f.log(f.minimum(a, 2 - a)),
        "0 < a < 2",
    ),
    Rule("Lambert's equation", f.lambert_gap(a), a + f.log1p(f.lambert_gap(a)), "a > 0"),
    Rule("gamma near 0", f.gamma(a), f.gamma(a + 1) / a, "a > 0"),
    Rule("gamma down", f.gamma(a), (a - 1) * f.gamma(a - 1), "a > 1"),
    *STIRLING,
    *NEAR_ZERO,
    Rule("lower gamma near 1", f.gammainc(a, x), 1 - f.gammaincc(a, x), "a > 0, x > 0"),
    Rule("upper gamma near 1", f.gammaincc(a, x), 1 - f.gammainc(a, x), "a > 0, x > 0"),
    Rule(
        "gamma quantile near 1",
        f.gammaincinv(a, x),
        f.gammainccinv(a, simple(1 - x)),
        "a > 0, 0 < x < 1",
    ),
    Rule(
        "beta near 1",
        f.beta_tail(a, b, x, y),
        1 - f.beta_tail(b, a, y, x),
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
    Rule("ratio near 1", a - b, b * f.expm1(grouped(logs(a / b))), "a > 0, b > 0"),
    Rule("squares", a**2 - b**2, hold(_GAP) * (a + b)),
    Rule("square less 1", a**2 - 1, hold(a - 1) * (a + 1)),
    Rule("logs", f.log(a) - f.log(b), f.log(a / b), "a > 0, b > 0"),
    Rule("close logs", f.log(a) - f.log(b), log_ratio(a / b), "a > 0, b > 0"),
    Rule("log less a term", f.log(a) - b, f.log(sp.Mul(a, f.exp(-b))), "a > 0"),
    Rule("sines", f.sin(a) - f.sin(b), 2 * f.cos(_MEAN) * f.sin(_GAP / 2)),
    Rule("cosines", f.cos(a) - f.cos(b), -2 * f.sin(_MEAN) * f.sin(_GAP / 2)),
    Rule(
        "tangents",
        f.tan(a) - f.tan(b),
        f.sin(_GAP) / (f.cos(a) * f.cos(b)),
        "cos(a) != 0, cos(b) != 0",
    ),
    Rule("arctangents", f.atan(a) - f.atan(b), f.atan2(_GAP, 1 + a * b)),
    Rule(
        "arcsines",
        f.asin(a) - f.asin(b),
        2 * f.atan2(_GAP, sp.sqrt(1 - a**2) + sp.sqrt(1 - b**2)),
        "-1 < a < 1, -1 < b < 1",
    ),
    Rule("sinhs", f.sinh(a) - f.sinh(b), 2 * f.cosh(_MEAN) * f.sinh(_GAP / 2)),
    Rule("coshs", f.cosh(a) - f.cosh(b), 2 * f.sinh(_MEAN) * f.sinh(_GAP / 2)),
    Rule("tanhs", f.tanh(a) - f.tanh(b), f.sinh(_GAP) / (f.cosh(a) * f.cosh(b))),
    Rule("erfs", f.erf(b) - f.erf(a), _BETWEEN),
    Rule("erfcs", f.erfc(a) - f.erfc(b), _BETWEEN),
    Rule(
        "log gammas",
        f.lgamma(a) - f.lgamma(b),
        (a - _HALF) * log_ratio(a / b)
        + hold(_GAP) * (f.log(b) - 1)
        + f.stirling_error(a)
        - f.stirling_error(b),
        "a > 0, b > 0",
    ),
]


def matches(pattern: sp.Expr, node: sp.Expr, known: Bindings) -> Iterator[Bindings]:
    """Yield each way to bind the pattern's symbols. `a + b` takes one term, and the rest."""
    if pattern.is_Symbol:
        if known.get(pattern, node) == node:
            yield {**known, pattern: node}
    elif not pattern.args:
        if pattern == node:
            yield known
    elif pattern.is_Mul:
        if node.could_extract_minus_sign():  # the only product in a pattern is a minus sign
            yield from matches(-pattern, -node, known)
    elif pattern.func == node.func:
        splits = [(term, node - term) for term in node.args] if node.is_Add else [node.args]
        if pattern.is_Pow and pattern.exp.is_Symbol and node.exp.is_Rational and abs(node.exp) < 8:
            return  # a low power is as good as a product
        for split in splits:
            ways = [known]
            for part, arg in zip(pattern.args, split, strict=True):
                ways = [more for way in ways for more in matches(part, arg, way)]
            yield from ways


def instantiate(form: sp.Expr, bindings: Bindings, sign: Sign) -> sp.Expr:
    """Fill in the symbols of a rule's right side, and carry out its marks."""
    if not form.args:
        return bindings.get(form, form)
    args = [instantiate(arg, bindings, sign) for arg in form.args]
    match name_of(form), args:
        case "simple", [arg]:
            return algebra.simple(arg)
        case "logs", [arg]:
            return algebra.logs(arg, sign)
        case "grouped", [arg]:
            return algebra.join_logs(arg, sign)
        case "log_ratio", [arg]:
            return algebra.log_ratio(arg, sign)
    return forms.rebuild(form, args)
