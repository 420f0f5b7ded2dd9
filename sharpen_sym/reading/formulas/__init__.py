"""Formulas to syntax trees."""

from sharpen_sym.reading.formulas.trees import statements

__all__ = ["statements"]
