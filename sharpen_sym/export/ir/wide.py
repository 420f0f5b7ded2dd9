"""Extend the range of floats: carry a value that would overflow or underflow as a pair, m 2^e.

The result is called a wide program. Both m and e are ordinary operations, and a plain value is the
pair (value, ZERO). Arithmetic on pairs is in `Widener._on_pairs`. To give a function a wider range,
add it to `_FAR` (large arguments), or `_DERIVATIVES_AT_ZERO` or `_POLES` (tiny ones).

For example, exp(x)/exp(y) overflows in floats at x = y = 1000. As pairs, the mantissas are divided
and the exponents subtracted, which gives 1. A *program* is a graph of float operations (`Op`), and
the *known points* are sample points that show which of its steps leave the range.

`scale(m, e)` is m 2^e, and `finite` turns an infinity or NaN into 0. `octaves(x)` is the whole k
for which exp(x)/2^k is close to 1, and `octave_rest(x)` is x - k log(2). Throughout, `direct` is
the step in plain floats. The `data[0]` of a number is its float.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call, number, walk, where

Pair = tuple[Op, Op]  # the mantissa m and the exponent e

# A value within this factor of 1 at all known points is trusted to stay in range elsewhere.
_MODERATE = 2.0**150
_LN2 = number(math.log(2), 2.3190468138462996e-17)
_SMALL = 2.0**-200
# These functions are linear near 0, with this derivative.
_DERIVATIVES_AT_ZERO = dict.fromkeys(
    ["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh"], 1.0
)
_DERIVATIVES_AT_ZERO |= {"expm1": 1.0, "log1p": 1.0, "lambert": 1.0}
_DERIVATIVES_AT_ZERO |= {"erf": 2 / math.sqrt(math.pi), "erfinv": math.sqrt(math.pi) / 2}
_POLES = {"gamma": 1.0, "digamma": -1.0, "digamma_gap": 1.0}  # their residues at 0
# These operations can overflow or underflow although their arguments are in range.
GROWING = {"multiply", "divide", "exp", "expm1", "power", "erfc", "erfcx", "sinh", "cosh"}
GROWING |= {"erf", "erfinv", "gammainc", "gammaincc", "ive", "kve", *_POLES}


class Widener:
    """Rewrites programs, using pairs only where the values at the known points call for them.

    `values` gives the values of any operation at those points.
    """

    def __init__(self, values: Callable[[Op], NDArray[np.float64]]) -> None:
        self._values = values
        self._pairs: dict[Op, Pair] = {}

    def __call__(self, program: Op) -> Op:
        return _to_float(self.pair(program))

    def pair(self, root: Op) -> Pair:
        """Return programs for the mantissa and the exponent of the value."""
        for op in walk(root, known=self._pairs):
            self._pairs[op] = self._widen(op, [self._pairs[arg] for arg in op.args])
        return self._pairs[root]

    def log2_size(self, op: Op) -> NDArray[np.float64]:
        """Return log2 of the size at each known point, even beyond the range of floats."""
        m, e = self.pair(op)
        with np.errstate(all="ignore"):
            return np.asarray(np.log2(abs(self._values(m))) + self._values(e))

    def _is_moderate(self, op: Op) -> bool:
        size = abs(self._values(op))
        small = size < 1 / _MODERATE
        if small.any() and op.name not in ("exp", "erfc", "gamma"):
            # A zero is exact, unless it comes of a product of numbers that are not zero.
            exact = op.name not in GROWING or np.any([self._values(x) == 0 for x in op.args], 0)
            small &= ~((size == 0) & exact)
        return not (small | (size > _MODERATE)).any()

    def _normalise_if_extreme(self, pair: Pair) -> Pair:
        return _normalise(pair) if pair[1] is ZERO and not self._is_moderate(pair[0]) else pair

    def _widen(self, op: Op, pairs: list[Pair]) -> Pair:
        """Return the pair for one operation, given the pairs for its arguments."""
        name = op.name
        direct = Op(name, tuple(map(_to_float, pairs)), op.data)  # the step in plain floats
        if name == "scale":
            (m, _), (_, e) = pairs[0], op.args
            return m, e
        if name in ("gammainc", "gammaincc"):
            return self._incomplete_gamma(op, direct)
        if name == "beta_tail":
            _, _, x, rest = pairs
            return self._incomplete_beta(direct, self._normalise_if_extreme(x), rest)
        if all(e is ZERO for _, e in pairs) and self._stays_in_range(direct):
            return direct, ZERO
        return self._on_pairs(op, direct, pairs)

    def _stays_in_range(self, op: Op) -> bool:
        if op.name in ("add", "subtract"):
            return not np.isinf(self._values(op)).any()
        return op.name not in GROWING or self._is_moderate(op)

    def _on_pairs(self, op: Op, direct: Op, pairs: list[Pair]) -> Pair:
        """Carry out an operation that needs a wide range, or has an argument that does."""
        name, normalise = op.name, self._normalise_if_extreme
        match name, pairs:
            case "ive" | "kve", _:
                beyond = (direct > 1e290) | ((direct >= 0) & (direct < 1e-290))
                by_log = _exp(call(f"log_{name}", *direct.args))
                return _where(beyond, by_log, _normalise((direct, ZERO)))
            case "negative" | "abs", [(m, e)]:
                return call(name, m), e
            case "sign", [(m, _)]:
                return call(name, m), ZERO
            case "add" | "subtract", _:
                a, b, e = _align(*pairs)
                return _normalise((call(name, a, b), e))
            case "maximum" | "minimum", _:
                a, b, _ = _align(*pairs)
                return _where(a < b, *map(normalise, pairs[::-1] if name == "maximum" else pairs))
            case "less" | "at_most" | "equal" | "unequal", [first, second]:
                return _compare(op, direct, first, second), ZERO
            case "where", [(test, _), chosen, other]:
                return _where(test, normalise(chosen), normalise(other))
            case "multiply" | "divide", _:
                (a, i), (b, j) = map(normalise, pairs)
                return call(name, a, b), i + j if name == "multiply" else i - j
            case "power", [base, exponent]:
                return _power(_normalise(base), _to_float(exponent))
            case "exp", _:
                return _exp(direct.operand)
            case "sqrt", [(m, e)]:
                half = call("floor", call("finite", e) * 0.5)
                return call("sqrt", call("scale", m, e - 2 * half)), half
            case "log", [x]:
                return _log(x), ZERO
        return self._with_tails(direct, pairs[0])

    def _incomplete_gamma(self, op: Op, direct: Op) -> Pair:
        """Far out, and where x itself is out of range, use a density times a ratio."""
        a, x = op.args
        density = call("power", x, a) * call("exp", -x) * call("gamma_ratio", a, x)
        _, plain_x = direct.args
        if op.name == "gammainc":
            far = call("minimum", direct, plain_x) < 1e-200
            tail = density / call("gamma", a + 1)
        else:
            far = (direct < 1e-200) & (plain_x > 1)
            tail = density / call("gamma", a)
        return _where(far, self.pair(tail), self._normalise_if_extreme((direct, ZERO)))

    def _incomplete_beta(self, direct: Op, x: Pair, rest: Pair) -> Pair:
        """Close to 0, it goes like x^a. Close to 1 and for huge a, only a (1 - x) matters."""
        (a, b, _, y), (m, e) = direct.args, x
        if rest[1] is not ZERO and (self._values(a) > _MODERATE).any():
            shift = where((y < 1e-290) & (a > 1e200), 200.0, 0.0)
            a, y = call("scale", a, -shift), call("scale", rest[0], rest[1] + shift)
        if e is ZERO:
            return call("beta_tail", a, b, m, y), ZERO
        kept = call("maximum", e, -900.0)
        value = call("beta_tail", a, b, call("scale", m, kept), y)
        return _normalise(_times(_power((ONE, e - kept), a), where(e > -math.inf, value, 0.0)))

    def _with_tails(self, direct: Op, pair: Pair) -> Pair:
        """Apply a function, by another formula in each tail that the known points come near."""
        name, (x, *_) = direct.name, direct.args
        m, e = self._normalise_if_extreme(pair)
        result = direct, ZERO
        if name in _FAR:
            reach, start, formula = _FAR[name]
            if (self._values(reach(x)) > start / 4).any():
                result = _where(reach(x) > start, formula(x, (m, e)), result)
        has_tiny = (abs(self._values(x)) < 1 / _MODERATE).any()
        small = has_tiny and (pair[1] is not ZERO or name in GROWING)
        if small and name in _POLES:
            return _where(abs(x) < _SMALL, (_POLES[name] / m, -e), _normalise(result))
        if small and name in _DERIVATIVES_AT_ZERO:
            return _where(abs(x) < _SMALL, (m * _DERIVATIVES_AT_ZERO[name], e), result)
        return _normalise(result) if name == "gamma" else result


def _compare(op: Op, direct: Op, first: Pair, second: Pair) -> Op:
    if ZERO in op.args:  # the mantissa has the sign
        return call(op.name, first[0], second[0])
    if any(arg.name == "number" for arg in op.args):
        return direct
    a, b, _ = _align(first, second)
    return call(op.name, a, b)


def _times(pair: Pair, factor: Op | float) -> Pair:
    return pair[0] * factor, pair[1]


def _stirling(x: Op, _: Pair) -> Pair:
    """Return gamma(x) for large x, by Stirling's formula."""
    (size, k), (fall, j) = _power(_normalise((x, ZERO)), x - 0.5), _exp(-x)
    return size * fall * call("exp", call("stirling_error", x)) * math.sqrt(2 * math.pi), k + j


# For each function: (reach, start, formula). Where reach(x) > start, the function is computed as
# formula(x, x as a pair).
_FAR: dict[str, tuple[Callable[[Op], Op], float, Callable[[Op, Pair], Pair]]] = {
    "expm1": (lambda x: x, 100, lambda x, _: _exp(x)),
    "sinh": (abs, 100, lambda x, _: _times(_exp(abs(x)), call("sign", x) * 0.5)),
    "cosh": (abs, 100, lambda x, _: _times(_exp(abs(x)), 0.5)),
    "erfc": (lambda x: x, 10, lambda x, _: _times(_exp(-(x * x)), call("erfcx_abs", x))),
    "erfcx": (lambda x: -x, 10, lambda x, _: _times(_exp(x * x), 2.0)),
    "gamma": (lambda x: x, 150, _stirling),
    "log1p": (lambda x: x, 1e100, lambda _, pair: (_log(pair), ZERO)),
    "asinh": (abs, 1e100, lambda x, p: (call("sign", x) * _log((2 * abs(p[0]), p[1])), ZERO)),
}


def _to_float(pair: Pair) -> Op:
    return call("scale", *pair)


def _normalise(pair: Pair) -> Pair:
    """Return the same value with 1 <= |m| < 2. Zero has the exponent -inf."""
    m, e = pair
    if m.name == "mantissa" or m is ONE:
        return pair
    if m.name == "number" and m.data[0] and math.isfinite(m.data[0]):
        k = math.frexp(m.data[0])[1] - 1
        return number(*(math.ldexp(part, -k) for part in m.data)), e + k
    return call("mantissa", m), e + call("exponent", m)


def _where(condition: Op, first: Pair, second: Pair) -> Pair:
    return where(condition, first[0], second[0]), where(condition, first[1], second[1])


def _align(first: Pair, second: Pair) -> tuple[Op, Op, Op]:
    """Return both mantissas at a common exponent, and that exponent."""
    (a, i), (b, j) = _normalise(first), _normalise(second)
    e = call("maximum", i, j)
    return call("scale", a, i - e), call("scale", b, j - e), e


def _clip(x: Op, size: float) -> Op:
    return call("minimum", call("maximum", x, -size), size)


def _log(pair: Pair) -> Op:
    m, e = pair
    kept = _clip(e, 300)
    return call("log", call("scale", m, kept)) + (e - kept) * _LN2


def _exp(x: Op) -> Pair:
    return call("exp", call("octave_rest", x)), call("octaves", x)


def _power(base: Pair, y: Op) -> Pair:
    """Raise a normalised pair to the power y.

    Beyond y = 1500, one ulp of the base matters more than the rounding here.
    """
    m, e = base
    # The result is m^y 2^(e y). Bring m near 1, and split e y into a whole part and a fraction.
    high = abs(m) > math.sqrt(2)
    m, e = where(high, m * 0.5, m), call("finite", where(high, e + 1, e))
    y = _clip(y, 1e300)
    whole = call("rint", e * y)
    fraction = (e * y - whole) + call("finite", call("product_error", e, y))
    size, k = _exp(y * call("log", abs(m)))
    sign = where(m < 0, call("power", -1.0, y), 1.0)
    size, k = _where(abs(y) < 1500, _normalise((call("power", m, y), ZERO)), (sign * size, k))
    return size * call("exp", _clip(fraction, 1) * _LN2), k + whole
