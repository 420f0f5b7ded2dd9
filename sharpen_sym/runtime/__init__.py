"""What compiled functions need when they run. It never imports SymPy, and Numba only to compile.

A formula is a plain function of floats that calls `kernels`; `driver.Compiled` makes it a
function of arrays.
"""
