"""Carry a value that would overflow or underflow as a pair: m 2^e."""

import math

import numpy as np

from sharpen_sym.export.floats import Floats, Values
from sharpen_sym.export.graph import ONE, ZERO, Op, call, number, walk, where
from sharpen_sym.export.operations import CONDITIONS
from sharpen_sym.runtime.elementary import LN2_HIGH, LN2_LOW, LOG2_E

Pair = tuple[Op, Op]

# A value that stays this close to 1 at all known points is trusted to stay in range elsewhere.
_TAME = 2.0**150
_LN2 = number(math.log(2), 2.3190468138462996e-17)
_SMALL = 2.0**-200
# These functions are linear near 0, with this slope.
_SLOPES = dict.fromkeys(["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh"], 1.0)
_SLOPES |= {"expm1": 1.0, "log1p": 1.0, "lambert": 1.0}
_SLOPES |= {"erf": 2 / math.sqrt(math.pi), "erfinv": math.sqrt(math.pi) / 2}
GROWING = {"multiply", "divide", "exp", "expm1", "power", "gamma", "erfc", "erfcx", "sinh", "cosh"}
GROWING |= {"erf", "erfinv"}


class Widener:
    """Rewrites programs, using pairs only where values at the known points call for them."""

    def __init__(self, values: Values) -> None:
        self._values = values
        self._pairs: dict[Op, Pair] = {}

    def __call__(self, program: Op) -> Op:
        return _plain(self.pair(program))

    def pair(self, root: Op) -> Pair:
        for op in walk(root, known=self._pairs):
            self._pairs[op] = self._widen(op, [self._pairs[arg] for arg in op.args])
        return self._pairs[root]

    def log2_size(self, op: Op) -> Floats:
        m, e = self.pair(op)
        with np.errstate(all="ignore"):
            return np.asarray(np.log2(abs(self._values(m))) + self._values(e))

    def _is_tame(self, op: Op) -> bool:
        size = abs(self._values(op))
        small = size < 1 / _TAME
        if small.any() and op.name not in ("exp", "erfc", "gamma"):
            # A zero is exact, unless it comes of a product of numbers that are not zero.
            exact = op.name not in GROWING or np.any([self._values(x) == 0 for x in op.args], 0)
            small &= ~((size == 0) & exact)
        return not (small | (size > _TAME)).any()

    def _lifted(self, pair: Pair) -> Pair:
        return _normal(pair) if pair[1] is ZERO and not self._is_tame(pair[0]) else pair

    def _widen(self, op: Op, pairs: list[Pair]) -> Pair:
        name = op.name
        direct = Op(name, tuple(map(_plain, pairs)), op.data)
        if name == "scale":
            return pairs[0][0], op.args[1]
        if all(e is ZERO for _, e in pairs):
            overflows = name in ("add", "subtract") and np.isinf(self._values(direct)).any()
            if not overflows and (name not in GROWING or self._is_tame(direct)):
                return direct, ZERO
        if name in ("negative", "abs", "sign"):
            return call(name, pairs[0][0]), ZERO if name == "sign" else pairs[0][1]
        if name in ("add", "subtract", "maximum", "minimum"):
            a, b, e = _aligned(*pairs)
            if name in ("add", "subtract"):
                return _normal((call(name, a, b), e))
            return _chosen(a < b, *(pairs[::-1] if name == "maximum" else pairs))
        if name in CONDITIONS - {"both", "either"} and pairs[1][0].name != "number":
            return call(name, *_aligned(*pairs)[:2]), ZERO
        if name == "where":
            return _chosen(pairs[0][0], pairs[1], pairs[2])
        if name in ("multiply", "divide"):
            (a, i), (b, j) = map(self._lifted, pairs)
            return call(name, a, b), i + j if name == "multiply" else i - j
        if name == "beta_tail" and pairs[2][1] is not ZERO:
            # Close to 0, it goes like x^a.
            (m, e), (a, b, _, y) = pairs[2], direct.args
            kept = call("maximum", e, -900.0)
            size, k = _exp(a * (e - kept) * _LN2)
            return call(name, a, b, call("scale", m, kept), y) * size, k
        if name == "power":
            return _power(_normal(pairs[0]), _plain(pairs[1]))
        lifted = self._lifted(pairs[0])
        return _function(
            name, lifted, direct, (lifted if name in GROWING else pairs[0])[1] is not ZERO
        )


def _function(name: str, pair: Pair, direct: Op, is_wide: bool) -> Pair:
    (m, e), x = pair, direct.args[0]
    if name == "sqrt":
        half = call("floor", call("finite", e) * 0.5)
        return call("sqrt", call("scale", m, e - 2 * half)), half
    if name == "log":
        return _log(pair), ZERO
    if name == "exp":
        return _exp(x)
    if name == "erfc":
        tail, k = _exp(-(x * x))
        return _chosen(x > 20, (tail * call("erfcx_abs", x), k), (direct, ZERO))
    result = direct, ZERO
    if name in ("expm1", "sinh", "cosh"):
        size, k = _exp(x if name == "expm1" else abs(x))
        large = (
            call("copysign", size, x) if name == "sinh" else size,
            k if name == "expm1" else k - 1,
        )
        result = _chosen((x if name == "expm1" else abs(x)) > 40, large, result)
    elif name == "erfcx":
        size, k = _exp(x * x)
        result = _chosen(x < -8, (size, k + 1), result)
    elif name == "gamma":
        size, k = _power(_normal((x, ZERO)), x - 0.5)
        fall, j = _exp(-x)
        rest = call("exp", call("stirling_error", x)) * math.sqrt(2 * math.pi)
        result = _chosen(x > 150, (size * fall * rest, k + j), result)
        result = _chosen(abs(x) < _SMALL, (1 / m, -e), _normal(result))
    elif name == "log1p" and is_wide:
        result = where(x > 1e300, _log(pair), direct), ZERO
    if name in _SLOPES and is_wide:
        result = _chosen(abs(x) < _SMALL, (m * _SLOPES[name], e), result)
    return result


def _plain(pair: Pair) -> Op:
    return call("scale", *pair)


def _normal(pair: Pair) -> Pair:
    """The same value with 1 <= |m| < 2. Zero has the exponent -inf."""
    m, e = pair
    if m.name == "mantissa" or m is ONE:
        return pair
    if m.name == "number" and m.data[0] and math.isfinite(m.data[0]):
        k = math.frexp(m.data[0])[1] - 1
        return number(*(math.ldexp(part, -k) for part in m.data)), e + k
    return call("mantissa", m), e + call("exponent", m)


def _chosen(condition: Op, first: Pair, second: Pair) -> Pair:
    return where(condition, first[0], second[0]), where(condition, first[1], second[1])


def _aligned(first: Pair, second: Pair) -> tuple[Op, Op, Op]:
    (a, i), (b, j) = _normal(first), _normal(second)
    e = call("maximum", i, j)
    return call("scale", a, i - e), call("scale", b, j - e), e


def _clipped(x: Op, size: float) -> Op:
    return call("minimum", call("maximum", x, -size), size)


def _log(pair: Pair) -> Op:
    m, e = pair
    kept = _clipped(e, 300)
    return call("log", call("scale", m, kept)) + (e - kept) * _LN2


def _exp(x: Op) -> Pair:
    x = _clipped(x, 1e300)
    k = call("rint", x * LOG2_E)
    # Past 2^50, one ulp of x changes the value by more than this clipping does.
    return call("exp", _clipped(x - k * LN2_HIGH - k * LN2_LOW, 1)), k


def _power(base: Pair, y: Op) -> Pair:
    """The base is normal. Beyond y = 1500, one ulp of it matters more than the rounding here."""
    m, e = base
    high = abs(m) > math.sqrt(2)
    m, e = where(high, m * 0.5, m), call("finite", where(high, e + 1, e))
    y = _clipped(y, 1e300)
    whole = call("rint", e * y)
    fraction = (e * y - whole) + call("finite", call("product_error", e, y))
    size, k = _exp(y * call("log", abs(m)))
    sign = where(m < 0, call("power", -1.0, y), 1.0)
    size, k = _chosen(abs(y) < 1500, _normal((call("power", m, y), ZERO)), (sign * size, k))
    return size * call("exp", _clipped(fraction, 1) * _LN2), k + whole
