"""Lexemes to trees."""
