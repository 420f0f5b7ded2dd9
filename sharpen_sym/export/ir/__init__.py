"""Formulas as forms, and forms as graphs of float64 operations."""
