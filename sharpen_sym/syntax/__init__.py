"""Formulas as they were written: the lexers, the parser, the syntax tree and its printer."""
