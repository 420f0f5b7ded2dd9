"""Formulas with sums over data, integrals, roots or derivatives, as certified functions.

`parts` breaks a formula up, and `planning` finds a float program for each part, with the help of
`summands`, `integrands` and `residuals`. The result is a `stages.Plan`, which `compiling` turns
into Numba code and `source` into other languages. The floats carry a running bound on their error
(`running_bound`). Where that is too large, `engines` fall back on the ball arithmetic of
`true_values`, against which `certifying` also measures the floats.

A *form* is a SymPy expression in the functions of `ir.forms`, and a *program* is a graph of float
operations (`ir.graph.Op`).
"""
