"""Sums, integrals and roots of compiled formulas.

A *doubt* bounds the error of a float, in units of `EPSILON`. Each method gives its result, its
doubt, and the *size* against which that is judged: for a sum, that of its terms.
"""

EPSILON = 2.0**-53
