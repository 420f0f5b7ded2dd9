"""The value of an expression at an exact point, as a rational or an Arb ball."""

from sharpen_sym.precise import calculus as calculus  # registers integrals, sums and limits
from sharpen_sym.precise import for_sympy as for_sympy
from sharpen_sym.precise import roots as roots
