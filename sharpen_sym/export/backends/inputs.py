"""The helpers by which source refuses an argument that it would misread as floats."""

from sharpen_sym.export.backends.dialects import JAX, PYTHON, R

_PYTHON = """\
# Refuses what an array of floats would misread.
def _check_plain(*args):
    parts = list(args)
    for x in parts:
        if isinstance(x, (list, tuple)):
            parts += [part for part in x if type(part) is not float]
        elif np.ma.is_masked(x) or np.asarray(x).dtype.kind not in "biufO":
            raise TypeError("arguments must be real numbers, with none masked")
        elif getattr(x, "dtype", type(x)) not in (float, np.float32):
            if np.any(abs(np.asarray(x, float)) >= 2**53):
                raise ValueError("a number of 2^53 or more may lose digits: pass it as a float")
    labels = [x.axes for x in parts if hasattr(x, "iloc")]  # of pandas, and then of xarray
    labels += [[x.dims, *x.indexes.values()] for x in parts if hasattr(x, "isel") and x.ndim]
    if any([*map(list, axes)] != [*map(list, labels[0])] for axes in labels[1:]):
        raise ValueError("the arguments have different labels: align them first")"""
_JAX = """\
# NaN for an integer from 2^53, which may lose digits, and for a subnormal: XLA takes it for 0.
def _as_floats(x):
    parts = jax.tree.leaves(x)
    if any(hasattr(p, "mask") or hasattr(p, "dims") or jnp.iscomplexobj(p) for p in parts):
        raise TypeError("arguments must be real numbers, with no labels or masks")
    whole, x = any(jnp.result_type(p).kind in "iu" for p in parts), jnp.asarray(x, float)
    bits = jax.lax.bitcast_convert_type(x, jnp.int64) & (2**63 - 1)
    lost = (bits > 0) & (bits < 2**52) | whole & (jnp.abs(x) >= 2.0**53)
    return x * jnp.where(lost, jnp.nan, 1.0)"""
_R = """\
# as.double would misread a factor, a date, an integer64 and the like.
.check_plain <- function(...) for (x in list(...))
  if (!(is.numeric(x) || is.logical(x)) || !all(oldClass(x) %in% c("AsIs", "table", "xtabs")))
    stop("arguments must be plain numbers, not of class ", toString(class(x)), call. = FALSE)"""

# What a file needs if its code holds these words.
SUPPORT = {
    PYTHON: {"_check_plain(": _PYTHON},
    JAX: {"_as_floats": _JAX},
    R: {".check_plain(": _R},
}
