"""The value of an expression at an exact point, as a rational or an Arb ball.

A ball is a centre and a radius that are sure to hold the true value. Start with `values` for the
types and `evaluate` for the entry point. Integrals, infinite sums and limits each have a quick
first method, and a second method that confirms it (`values.Method`). All work is counted by `work`.
"""

# Importing these registers their nodes with `evaluate`, and with SymPy's `evalf`.
from sharpen_sym.numerics import binding_nodes, for_sympy, sign_changes

__all__ = ["binding_nodes", "for_sympy", "sign_changes"]
