"""Verdicts and derivations as something to read."""
