"""What compiled functions need when they run. It never imports SymPy, and Numba only to compile.

A formula is a plain function of floats that calls `kernels`; `driver.Compiled` makes it a
function of arrays, by one of the `loops`. `machine_code` loads a loop from the cache on disk, or
has `jit` compile it, with a `doorway` through which Python calls it.
"""
