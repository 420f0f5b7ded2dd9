"""Elementary and special functions of floats, written so that loops vectorise.

That is why they choose by `where` and not by `if`. *Portable* kernels are those that export can
also print in other languages, with their names, docstrings and comments: see `portable`.
"""
