"""The two representations of a formula on its way to code.

A form (forms.py, algebra.py) is a SymPy expression that the search rewrites. A program (graph.py)
is a graph of float64 operations. lowering.py turns the first into the second. wide.py,
compensated.py and branches.py transform programs, and exact.py gives true values.
"""
