"""A model in SymPy: its data, its intervals, and its parts with their derivatives."""
