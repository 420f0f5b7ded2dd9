"""Fit the runtime's polynomials: `python -m sharpen_sym.export.fit_kernels` rewrites their file."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import mpmath as mp

TARGET = Path(__file__).parent.parent / "runtime" / "special" / "coefficients.py"
DIGITS = 60


class Fit(NamedTuple):
    """A Chebyshev fit of `function` from `low` to `high`. For a new one, add it to `FITS`."""

    meaning: str
    function: Callable[[Any], Any]
    low: float
    high: float
    terms: int
    decimals: int | None = None  # of the value, where shorter coefficients are wanted


def _atanh_rest(square: Any, skipped: int) -> Any:
    return mp.nsum(lambda k: 2 * square**k / (2 * (k + skipped) + 1), [0, mp.inf])


def _atan(shifted: Any) -> Any:
    t = mp.sqrt(shifted + 0.5)
    return (mp.atan(t) - t) / t**3


def _erfcx(t: Any) -> Any:
    x = 4 * (1 + t) / (1 - t)
    return (x + 0.75) * mp.erfc(x) * mp.exp(x * x)


def _erfcinv(t: Any) -> Any:
    s = 1 / (t + mp.mpf(5) / 32) - 3
    depth = s**2 - mp.ln2
    y = mp.findroot(lambda y: mp.log(mp.erfc(y)) + depth, depth / mp.sqrt(depth + 1))
    return y * (s + 0.25) / depth


def _stirling(t: Any) -> Any:
    x = 1 / (t + 0.25) - 1
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def _gosper(w: Any) -> Any:
    x = 1 / w
    return mp.exp(2 * (mp.loggamma(x + 1) + x - x * mp.log(x))) / (2 * mp.pi) - x


def _digamma(t: Any) -> Any:
    x = 1 / (t + 0.25) - 1
    return x * (mp.log(x) - mp.digamma(x))


def _reciprocal_gamma(square: Any, side: int) -> Any:
    m = mp.sqrt(square)
    return (mp.rgamma(1 - m) + side * mp.rgamma(1 + m)) / (2 if side > 0 else 2 * m)


FITS = {
    "EXP": Fit("(exp(r) - 1 - r)/r² in r", lambda r: (mp.expm1(r) - r) / r**2, -0.347, 0.3471, 10),
    "EXP_REST": Fit("the same out to 1", lambda r: (mp.expm1(r) - r) / r**2, -1, 1.0001, 14),
    "SIN": Fit("(sin(r) - r)/r³ in r²", lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, 1e-20, 0.62, 7),
    "COS": Fit("(cos(r) - 1)/r² in r²", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, 1e-20, 0.62, 7),
    "ATAN": Fit("(atan(t) - t)/t³ in t² - 1/2", _atan, -0.5 + 2**-50, 0.5, 21),
    "LOG": Fit("(2 atanh(s) - 2s)/s³ in s²", lambda z: _atanh_rest(z, 1), 0, 0.0295, 7),
    "LOG_REST": Fit("(2 atanh(s) - 2s - 2s³/3)/s⁵ in s²", lambda z: _atanh_rest(z, 2), 0, 0.03, 9),
    "ERF": Fit("erf(x)/x in x²", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), 1e-30, 1, 13),
    "ERFCX": Fit("(x + 3/4) erfcx(x) in (x - 4)/(x + 4)", _erfcx, -1, 1 - 2**-50, 24),
    "ERFCINV": Fit(
        "erfcinv(exp(-d)) (s + 1/4)/d in 1/(s + 3) - 5/32, with s = √(d + log 2)",
        _erfcinv,
        -0.1233,
        0.10468,
        32,
    ),
    "STIRLING": Fit("x stirling_error(x) in 1/(x + 1) - 1/4", _stirling, -0.25 + 2**-50, 0.25, 21),
    "GOSPER": Fit("(x!/(x/e)^x)²/(2 pi) - x in 1/x", _gosper, 2**-40, 1 / 7, 8, 15),
    "DIGAMMA": Fit("x (log x - digamma x) in 1/(x + 1) - 1/4", _digamma, -0.25 + 2**-50, 0.25, 22),
    "GAMMA_EVEN": Fit(
        "(1/gamma(1 - m) + 1/gamma(1 + m))/2 in m²", lambda z: _reciprocal_gamma(z, 1), 0, 0.25, 9
    ),
    "GAMMA_ODD": Fit(
        "(1/gamma(1 - m) - 1/gamma(1 + m))/(2m) in m²",
        lambda z: _reciprocal_gamma(z, -1),
        0,
        0.25,
        9,
    ),
}


def _gauss(count: int) -> list[list[Any]]:
    nodes, weights = mp.gauss_quadrature(count, "legendre01")
    return sorted(map(list, zip(nodes, weights, strict=True)), reverse=True)


def _debye(count: int) -> list[list[Any]]:
    """By DLMF 10.41.9. Rows are padded, since Numba loops only over tuples of one length."""
    rows = [[mp.mpf(1 if j == 0 else 0) for j in range(count)]]
    for k in range(count - 1):
        powers = [mp.mpf(k + 2 * j) for j in range(count)]
        terms = zip(powers, rows[-1], [0, *rows[-1]], strict=False)
        rows.append(
            [(m / 2 + 1 / (8 * m + 8)) * c - (m / 2 - 1 + 5 / (8 * m + 8)) * d for m, c, d in terms]
        )
    return rows[::-1]


TABLES: dict[str, tuple[str, Callable[[], list[Any]]]] = {
    "BERNOULLI": (
        "B_2k/(2k)! from k = 1",
        lambda: [mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, 11)],
    ),
    "GAUSS": ("Gauss's nodes and weights on [0, 1], from 1 down", lambda: _gauss(32)),
    "DEBYE": ("Debye's u_k(p)/p^k in p², from the highest k down", lambda: _debye(18)),
}


def _coefficients(fit: Fit) -> list[Any]:
    found = mp.chebyfit(fit.function, [fit.low, fit.high], fit.terms)[::-1]
    if fit.decimals is None:
        return list(found)
    places = (fit.decimals + int(mp.ceil(k * mp.log10(fit.high))) for k in range(fit.terms))
    return list(map(round, map(float, found), places))


def _literal(entry: Any) -> str:
    if not isinstance(entry, list):
        return repr(float(entry)).replace("e+", "e")
    return textwrap.fill(f"({', '.join(map(_literal, entry))})", 94, subsequent_indent=" " * 5)


def source() -> str:
    """The text of the file of coefficients."""
    with mp.workdps(DIGITS):
        entries = {name: (fit.meaning, _coefficients(fit)) for name, fit in FITS.items()}
        entries |= {name: (meaning, table()) for name, (meaning, table) in TABLES.items()}
    lines = ['"""Generated by `python -m sharpen_sym.export.fit_kernels`. Lowest power first."""']
    for name, (meaning, values) in entries.items():
        end = ")  # fmt: skip" if isinstance(values[0], list) else ")"
        lines += ["", f"# {meaning}", f"{name} = (", *(f"    {_literal(c)}," for c in values), end]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
