"""The value of an expression at an exact point, as a rational or an Arb ball."""

# Importing these registers their nodes with `evaluate`, and with SymPy's `evalf`.
from sharpen_sym.numerics import binding_nodes, for_sympy, sign_changes

__all__ = ["binding_nodes", "for_sympy", "sign_changes"]
