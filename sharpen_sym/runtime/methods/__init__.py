"""Sums, integrals and roots of compiled formulas.

Each method gives its result, an error bound, and the *size* against which that is judged: for a
sum, that of its terms. The error bound is in units of `EPSILON`. In code that export prints, it is
called a *doubt*.
"""

EPSILON = 2.0**-53
