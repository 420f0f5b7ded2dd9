"""Syntax trees, and their spelling."""
