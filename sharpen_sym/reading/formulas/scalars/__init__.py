"""Trees to SymPy, as written. Whatever is unsure or is no scalar is refused, with its place."""
