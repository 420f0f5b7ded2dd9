"""Formulas with sums over data, integrals, roots or derivatives, as certified functions.

The floats carry a running bound on their error. Where that is too large, balls take over.
"""
