"""Carry a value that would overflow or underflow as a pair: m 2^e."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sharpen_sym.export.ir.graph import ONE, ZERO, Op, call, number, walk, where
from sharpen_sym.export.ir.instructions import CONDITIONS

Pair = tuple[Op, Op]

# A value that stays this close to 1 at all known points is trusted to stay in range elsewhere.
_TAME = 2.0**150
_LN2 = number(math.log(2), 2.3190468138462996e-17)
_SMALL = 2.0**-200
# These functions are linear near 0, with this slope.
_SLOPES = dict.fromkeys(["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh"], 1.0)
_SLOPES |= {"expm1": 1.0, "log1p": 1.0, "lambert": 1.0}
_SLOPES |= {"erf": 2 / math.sqrt(math.pi), "erfinv": math.sqrt(math.pi) / 2}
_POLES = {"gamma": 1.0, "digamma": -1.0, "digamma_gap": 1.0}  # their residues at 0
GROWING = {"multiply", "divide", "exp", "expm1", "power", "erfc", "erfcx", "sinh", "cosh"}
GROWING |= {"erf", "erfinv", "gammainc", "gammaincc", "ive", "kve", *_POLES}


class Widener:
    """Rewrites programs, using pairs only where values at the known points call for them."""

    def __init__(self, values: Callable[[Op], NDArray[np.float64]]) -> None:
        self._values = values
        self._pairs: dict[Op, Pair] = {}

    def __call__(self, program: Op) -> Op:
        return _plain(self.pair(program))

    def pair(self, root: Op) -> Pair:
        for op in walk(root, known=self._pairs):
            self._pairs[op] = self._widen(op, [self._pairs[arg] for arg in op.args])
        return self._pairs[root]

    def log2_size(self, op: Op) -> NDArray[np.float64]:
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
        if name in ("gammainc", "gammaincc"):
            return self._incomplete_gamma(op, direct)
        if name == "beta_tail":
            return self._incomplete_beta(direct, self._lifted(pairs[2]), pairs[3])
        if all(e is ZERO for _, e in pairs):
            overflows = name in ("add", "subtract") and np.isinf(self._values(direct)).any()
            if not overflows and (name not in GROWING or self._is_tame(direct)):
                return direct, ZERO
        if name in ("ive", "kve"):
            beyond = (direct > 1e290) | ((direct >= 0) & (direct < 1e-290))
            return _chosen(beyond, _exp(call(f"log_{name}", *direct.args)), _normal((direct, ZERO)))
        if name in ("negative", "abs", "sign"):
            return call(name, pairs[0][0]), ZERO if name == "sign" else pairs[0][1]
        if name in ("add", "subtract", "maximum", "minimum"):
            a, b, e = _aligned(*pairs)
            if name in ("add", "subtract"):
                return _normal((call(name, a, b), e))
            return _chosen(a < b, *map(self._lifted, pairs[::-1] if name == "maximum" else pairs))
        if name in CONDITIONS - {"both", "either"}:
            if ZERO in op.args:  # the mantissa has the sign
                return call(name, pairs[0][0], pairs[1][0]), ZERO
            if any(arg.name == "number" for arg in op.args):
                return direct, ZERO
            return call(name, *_aligned(*pairs)[:2]), ZERO
        if name == "where":
            return _chosen(pairs[0][0], *map(self._lifted, pairs[1:]))
        if name in ("multiply", "divide"):
            (a, i), (b, j) = map(self._lifted, pairs)
            return call(name, a, b), i + j if name == "multiply" else i - j
        if name == "power":
            return _power(_normal(pairs[0]), _plain(pairs[1]))
        if name == "exp":
            return _exp(direct.args[0])
        if name == "sqrt":
            m, e = pairs[0]
            half = call("floor", call("finite", e) * 0.5)
            return call("sqrt", call("scale", m, e - 2 * half)), half
        return (_log(pairs[0]), ZERO) if name == "log" else self._with_tails(direct, pairs[0])

    def _incomplete_gamma(self, op: Op, direct: Op) -> Pair:
        """Far out, and where x itself is out of range, a density times a ratio."""
        a, x = op.args
        density = call("power", x, a) * call("exp", -x) * call("gamma_ratio", a, x)
        if op.name == "gammainc":
            far, tail = (
                call("minimum", direct, direct.args[1]) < 1e-200,
                density / call("gamma", a + 1),
            )
        else:
            far, tail = (direct < 1e-200) & (direct.args[1] > 1), density / call("gamma", a)
        return _chosen(far, self.pair(tail), self._lifted((direct, ZERO)))

    def _incomplete_beta(self, direct: Op, x: Pair, rest: Pair) -> Pair:
        """Close to 0, it goes like x^a. Close to 1 and for huge a, only a (1 - x) matters."""
        (a, b, _, y), (m, e) = direct.args, x
        if rest[1] is not ZERO and (self._values(a) > _TAME).any():
            shift = where((y < 1e-290) & (a > 1e200), 200.0, 0.0)
            a, y = call("scale", a, -shift), call("scale", rest[0], rest[1] + shift)
        if e is ZERO:
            return call("beta_tail", a, b, m, y), ZERO
        kept = call("maximum", e, -900.0)
        value = call("beta_tail", a, b, call("scale", m, kept), y)
        return _normal(_times(_power((ONE, e - kept), a), where(e > -math.inf, value, 0.0)))

    def _with_tails(self, direct: Op, pair: Pair) -> Pair:
        """A function, with another formula in each tail that the known points come near."""
        name, x, (m, e) = direct.name, direct.args[0], self._lifted(pair)
        result = direct, ZERO
        if name in _FAR:
            reach, start, formula = _FAR[name]
            if (self._values(reach(x)) > start / 4).any():
                result = _chosen(reach(x) > start, formula(x, (m, e)), result)
        small = (abs(self._values(x)) < 1 / _TAME).any() and (
            pair[1] is not ZERO or name in GROWING
        )
        if small and name in _POLES:
            return _chosen(abs(x) < _SMALL, (_POLES[name] / m, -e), _normal(result))
        if small and name in _SLOPES:
            return _chosen(abs(x) < _SMALL, (m * _SLOPES[name], e), result)
        return _normal(result) if name == "gamma" else result


def _times(pair: Pair, factor: Op | float) -> Pair:
    return pair[0] * factor, pair[1]


def _stirling(x: Op, _: Pair) -> Pair:
    (size, k), (fall, j) = _power(_normal((x, ZERO)), x - 0.5), _exp(-x)
    return size * fall * call("exp", call("stirling_error", x)) * math.sqrt(2 * math.pi), k + j


# A function takes its far formula, of its argument and that as a pair, once a quantity is large.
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
    return call("exp", call("octave_rest", x)), call("octaves", x)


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
