"""Formulas to syntax trees, and one formula to SymPy."""

from sharpen_sym.reading.formulas.one_formula import from_latex
from sharpen_sym.reading.formulas.trees import statements

__all__ = ["from_latex", "statements"]
