"""Our formula printer beside SymPy's."""

import time
from itertools import count

import sympy as sp

from sharpen_sym.report.math.printer import to_latex


def formulas(tag):
    """With names that no cache has seen."""
    a, b, x, mu, sigma, n, k, p = sp.symbols(
        "a_# b_# x_# mu_# sigma_# n_# k_# p_#".replace("#", str(tag))
    )
    density = sp.exp(-((x - mu) ** 2) / (2 * sigma**2)) / (sigma * sp.sqrt(2 * sp.pi))
    return {
        "A normal density": density,
        "Its entropy, as an integral": -sp.Integral(density * sp.log(density), (x, -sp.oo, sp.oo)),
        "A binomial sum": sp.Sum(sp.binomial(n, k) * p**k * (1 - p) ** (n - k), (k, 0, n)),
        "A polynomial of 84 terms": sp.expand((a + b + x + 1) ** 6),
    }


def seconds(printer, expr):
    start = time.process_time()
    printer(expr)
    return time.process_time() - start


def rows():
    tags = count(100)
    for task in formulas(0):
        exprs = [formulas(next(tags))[task] for _ in range(20)]
        pairs = zip(exprs[::2], exprs[1::2], strict=True)
        times = [(seconds(to_latex, one), seconds(sp.latex, other)) for one, other in pairs]
        ours, theirs = map(min, zip(*times, strict=True))
        yield task, ours, "sympy.latex", theirs
