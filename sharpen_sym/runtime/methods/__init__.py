"""Sums, integrals and roots of compiled formulas.

A *doubt* bounds the error of a float, in units of `EPSILON`. A *slack* is what cancels in a sum or
an integral: it adds to the size against which that error is judged.
"""

EPSILON = 2.0**-53
