"""Derivatives, integrals, series and limits by rules of our own, which are quick and few."""
