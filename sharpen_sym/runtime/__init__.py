"""What compiled functions need when they run. It never imports SymPy, and Numba only to compile.

A formula is a plain function of floats that calls `kernels`; `driver.Compiled` makes it a function
of arrays, by a loop. `native` has Numba compile a loop, or load it from the `cache` on disk. The
kernels are written in `special`, and `methods` has sums, integrals and roots.
"""
