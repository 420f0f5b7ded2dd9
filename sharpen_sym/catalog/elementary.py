"""Elementary functions, and those with kinks or jumps."""

from functools import reduce
from itertools import combinations

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.catalog.row import (
    OWN,
    Code,
    Row,
    above,
    at_least,
    between,
    nonzero,
    portable,
    positive,
    standard,
    within,
)
from sharpen_sym.symbolic.written import divide, subtract


def _exp(x: arb) -> arb:
    value = x.exp()
    # Arb gives up on huge arguments, even where the value is surely tiny.
    if not value.is_finite() and x < (floor := -(arb(2) ** ctx.prec)):
        return arb(0, floor.exp().upper())
    return value


def _log(x: arb, base: arb | None = None) -> arb:
    return x.log() if base is None else x.log() / base.log()


def _log_defined(x: sp.Expr, *base: sp.Expr) -> list[sp.Basic]:
    return [above(x), *positive(*base), *(sp.Ne(b, 1, evaluate=False) for b in base)]


def _differences(*args: sp.Expr) -> list[sp.Expr]:
    return [subtract(a, b) for a, b in combinations(args, 2)]


def _near_integers(x: sp.Expr) -> list[sp.Expr]:
    return [subtract(x, sp.Integer(k)) for k in (0, 1, -1, 2)]


def _step(x: arb, at_zero: arb) -> arb:
    step = at_zero if x.is_zero() else (x.sgn() + 1) / 2
    return step.union(at_zero) if x.contains(0) else step


def _delta(i: arb, j: arb) -> arb:
    return arb(1) if i == j else arb(0) if i != j else arb(0, 1)


ROWS = [
    Row(
        sp.exp,
        "exp",
        _exp,
        r"\exp(#1)",
        exact=lambda x: None if x else fmpq(1),
        code=standard("exp", cost=22),
    ),
    Row(sp.log, "log ln", _log, r"\ln(#1)", _log_defined, code=standard("log", cost=28)),
    Row(sp.sin, "sin", arb.sin, r"\sin(#1)", code=standard("sin", cost=90)),
    Row(sp.cos, "cos", arb.cos, r"\cos(#1)", code=standard("cos", cost=90)),
    Row(
        sp.tan,
        "tan",
        arb.tan,
        r"\tan(#1)",
        lambda x: [nonzero(sp.cos(x, evaluate=False))],
        code=standard("tan", cost=90),
    ),
    Row(
        sp.cot,
        "cot",
        arb.cot,
        r"\cot(#1)",
        lambda x: [nonzero(sp.sin(x, evaluate=False))],
        expansion=lambda x: 1 / sp.tan(x),
    ),
    Row(
        sp.sec,
        "sec",
        arb.sec,
        r"\sec(#1)",
        lambda x: [nonzero(sp.cos(x, evaluate=False))],
        expansion=lambda x: 1 / sp.cos(x),
    ),
    Row(
        sp.csc,
        "csc",
        arb.csc,
        r"\csc(#1)",
        lambda x: [nonzero(sp.sin(x, evaluate=False))],
        expansion=lambda x: 1 / sp.sin(x),
    ),
    Row(
        sp.sinc,
        "sinc",
        arb.sinc,
        expansion=lambda x: sp.Piecewise((1, sp.Eq(x, 0)), (sp.sin(x) / x, True)),
    ),
    Row(
        sp.asin,
        "asin arcsin",
        arb.asin,
        r"\arcsin(#1)",
        lambda x: within(x, -1, 1),
        code=standard("asin", "arcsin"),
    ),
    Row(
        sp.acos,
        "acos arccos",
        arb.acos,
        r"\arccos(#1)",
        lambda x: within(x, -1, 1),
        code=standard("acos", "arccos"),
    ),
    Row(sp.atan, "atan arctan", arb.atan, r"\arctan(#1)", code=standard("atan", "arctan")),
    Row(
        sp.acot,
        "acot arccot",
        lambda x: (1 / x).atan(),
        defined=lambda x: [nonzero(x)],
        expansion=lambda x: sp.atan(1 / x),
    ),
    Row(
        sp.atan2,
        "atan2",
        arb.atan2,
        switches=lambda y, x: [y, x],
        code=standard("atan2", "arctan2"),
    ),
    Row(sp.sinh, "sinh", arb.sinh, r"\sinh(#1)", code=standard("sinh")),
    Row(sp.cosh, "cosh", arb.cosh, r"\cosh(#1)", code=standard("cosh")),
    Row(sp.tanh, "tanh", arb.tanh, r"\tanh(#1)", code=standard("tanh")),
    Row(
        sp.coth,
        "coth",
        arb.coth,
        r"\coth(#1)",
        lambda x: [nonzero(x)],
        expansion=lambda x: 1 / sp.tanh(x),
    ),
    Row(sp.sech, "sech", arb.sech, expansion=lambda x: 1 / sp.cosh(x)),
    Row(
        sp.csch,
        "csch",
        arb.csch,
        defined=lambda x: [nonzero(x)],
        expansion=lambda x: 1 / sp.sinh(x),
    ),
    Row(sp.asinh, "asinh arsinh arcsinh", arb.asinh, code=standard("asinh", "arcsinh")),
    Row(
        sp.acosh,
        "acosh arcosh arccosh",
        arb.acosh,
        defined=lambda x: [at_least(x, 1)],
        code=standard("acosh", "arccosh"),
    ),
    Row(
        sp.atanh,
        "atanh artanh arctanh",
        arb.atanh,
        defined=lambda x: between(x, -1, 1),
        code=standard("atanh", "arctanh", jax=OWN + "inverse_tanh"),
    ),
    Row(
        sp.Abs,
        "abs Abs",
        abs,
        r"\left|#1\right|",
        exact=abs,
        switches=lambda x: [x],
        code=standard("abs", cost=1, c="fabs"),
    ),
    Row(
        sp.sign,
        "sgn sign",
        arb.sgn,
        exact=lambda x: fmpq((x > 0) - (x < 0)),
        switches=lambda x: [x],
        code=portable("sign", 3, python="np.sign", r="sign", jax="jnp.sign"),
    ),
    Row(
        sp.Max,
        "max Max",
        lambda *args: reduce(arb.max, args),
        exact=max,
        switches=_differences,
        code=portable("maximum", 2, python="np.maximum", r="pmax", jax="jnp.maximum"),
    ),
    Row(
        sp.Min,
        "min Min",
        lambda *args: reduce(arb.min, args),
        exact=min,
        switches=_differences,
        code=portable("minimum", 2, python="np.minimum", r="pmin", jax="jnp.minimum"),
    ),
    Row(
        sp.floor,
        "floor",
        arb.floor,
        r"\left\lfloor #1\right\rfloor",
        exact=lambda x: fmpq(x.floor()),
        switches=_near_integers,
        code=standard("floor", cost=1),
    ),
    Row(
        sp.ceiling,
        "ceil ceiling",
        arb.ceil,
        r"\left\lceil #1\right\rceil",
        exact=lambda x: fmpq(x.ceil()),
        switches=_near_integers,
        code=standard("ceil", cost=1, r="ceiling"),
    ),
    Row(
        sp.frac,
        "frac",
        lambda x: x - x.floor(),
        exact=lambda x: x - x.floor(),
        switches=_near_integers,
        expansion=lambda x: x - sp.floor(x),
    ),
    Row(
        sp.Mod,
        "mod Mod",
        lambda x, y: x - y * (x / y).floor(),
        defined=lambda x, y: [nonzero(y)],
        exact=lambda x, y: x - y * (x / y).floor() if y else None,
        switches=lambda x, y: _near_integers(divide(x, y)),
        code=Code(
            "mod",
            150,
            default=OWN + "floored_mod",
            python="np.mod",
            r=".where(#1 * sign(#2) < 0 & abs(#1) < abs(#2), #1 + #2, #1 %% #2)",
            jax="jnp.mod",
        ),
    ),
    Row(
        sp.Heaviside,
        "Heaviside",
        _step,
        switches=lambda x, at_zero: [x],
        expansion=lambda x, at_zero: sp.Piecewise((0, x < 0), (1, x > 0), (at_zero, True)),
    ),
    Row(
        sp.KroneckerDelta,
        "KroneckerDelta",
        _delta,
        r"\delta_{#1,#2}",
        switches=_differences,
        expansion=lambda i, j: sp.Piecewise((1, sp.Eq(i, j)), (0, True)),
    ),
]
