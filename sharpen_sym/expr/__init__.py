"""What a formula means: names, shapes and assumptions, to and from SymPy."""
