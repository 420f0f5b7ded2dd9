"""SymPy expressions as they were written, and the nodes that SymPy lacks."""
