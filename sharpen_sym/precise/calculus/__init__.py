"""Integrals, sums, limits and roots."""
