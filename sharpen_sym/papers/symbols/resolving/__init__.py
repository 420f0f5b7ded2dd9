"""Syntax trees to terms: what each piece of notation stands for."""
