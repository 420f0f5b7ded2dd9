"""The value of an expression at an exact point, as a rational or an Arb ball."""

# Importing these registers their nodes with `evaluate`, and with SymPy's `evalf`.
from sharpen_sym.precise import for_sympy as for_sympy
from sharpen_sym.precise.calculus import binding_nodes as binding_nodes
from sharpen_sym.precise.calculus import roots as roots
