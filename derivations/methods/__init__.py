"""Everyday derivations of a methods section."""
