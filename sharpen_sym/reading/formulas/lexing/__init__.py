"""Tokens to lexemes, nested as the braces and the brackets nest."""
