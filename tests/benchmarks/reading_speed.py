"""Seconds to read LaTeX formulas, beside each rival that is installed."""

import time
from functools import partial
from importlib import import_module

from sympy.core.cache import clear_cache

from sharpen_sym.expr.to_sympy import from_latex

FORMULAS = [
    r"\frac{a^2 + a}{b^2} - \left(\frac{a}{b}\right)^2",
    r"\frac{1}{\sqrt{2 \pi} \sigma} \cdot \exp\left(-\frac{(x - \mu)^2}{2 \sigma^2}\right)",
    r"\int_0^1 x^{a - 1} \cdot (1 - x)^{b - 1} dx",
    r"\sum_{k=0}^{n} \binom{n}{k} \cdot p^k \cdot (1 - p)^{n - k}",
    r"\frac{1}{2} \ln\left(\frac{1 + r}{1 - r}\right)",
]
# Name, module, function and options.
RIVALS = [
    ("SymPy parse_latex (ANTLR)", "sympy.parsing.latex", "parse_latex", {}),
    ("SymPy parse_latex (Lark)", "sympy.parsing.latex", "parse_latex", {"backend": "lark"}),
    ("latex2sympy2_extended", "latex2sympy2_extended", "latex2sympy", {}),
]


def seconds(read, formulas):
    """The best of five runs, so that loading a grammar does not count."""
    times = []
    for _ in range(5):
        clear_cache()
        start = time.process_time()
        for formula in formulas:
            read(formula)
        times.append(time.process_time() - start)
    return min(times)


def reads(read, formula):
    try:
        return read(formula) is not None
    except Exception:
        return False


def rows():
    for name, module, function, options in RIVALS:
        try:
            read = partial(getattr(import_module(module), function), **options)
        except ImportError:
            continue
        if shared := [formula for formula in FORMULAS if reads(read, formula)]:
            task = f"read {len(shared)} LaTeX formulas"
            yield task, seconds(from_latex, shared), name, seconds(read, shared)
