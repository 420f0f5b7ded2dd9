"""The helpers by which JAX and Stan source says what its derivatives are."""

from sharpen_sym.export.backends.dialects import JAX, STAN

Entry = tuple[int, ...]  # a derivative, as the places of the arguments that it is by, in order

RANGE = 1e50  # of the sizes of arguments, and its inverse, as the helpers `in_range` have it

FORWARDS = """\
# Slopes are taken forwards, where a branch that is not taken cannot make them NaN.
def _forwards(f):
    def rule(x, dx):
        def slope(i):
            return jax.jvp(lambda u: f(*x[:i], u, *x[i + 1:]), [x[i]], [jnp.ones_like(x[i])])[1]
        fixed = jax.custom_derivatives.SymbolicZero
        return f(*x), sum(d * slope(i) for i, d in enumerate(dx) if not isinstance(d, fixed))
    g = jax.custom_jvp(f)
    g.defjvp(rule, symbolic_zeros=True)
    return g"""
_JAX_IN_RANGE = """\
# The value. Its derivatives are NaN unless each argument is 0, or from 1e-50 to 1e50 in size.
def _in_range(value, *args):
    sizes = jnp.abs(jnp.stack(jnp.broadcast_arrays(*args)))
    usual = jnp.all((sizes == 0) | (sizes >= 1e-50) & (sizes <= 1e50), axis=0) & ~jnp.isnan(value)
    same = jax.custom_jvp(lambda value, factor: value)
    same.defjvps(lambda step, _, value, factor: step * factor, None)
    return same(value, jnp.where(usual, 1.0, jnp.nan))"""
_JAX_TABLE = """\
# A function whose derivatives come from the table: (0, 1) is that by arguments 0 and 1.
def _differentiable(table, by=()):
    if by not in table:
        raise NotImplementedError(f"no certified derivative by the arguments at {by}")
    function = jax.custom_jvp(table[by])

    def rule(x, dx):
        value, change = function(*x), 0.0
        for i, step in enumerate(dx):
            if not isinstance(step, jax.custom_derivatives.SymbolicZero):
                slope = _differentiable(table, tuple(sorted([*by, i])))(*x)
                change += step * (slope * jnp.where(jnp.isnan(value), jnp.nan, 1.0))
        return value, change

    function.defjvp(rule, symbolic_zeros=True)
    return function"""

# In Stan, 0 * 1e300 * 1e300 is 0, but its slope overflows.
_STAN_IN_RANGE = """\
// The value. Its gradient is NaN unless each argument is 0, or from 1e-50 to 1e50 in size.
real ss_in_range(real value, row_vector args) {
  for (x in args)
    if (x != 0 && (abs(x) < 1e-50 || abs(x) > 1e50))
      return value + sum(args - args) * 1e300 * 1e300;
  return value;
}"""
_STAN_CONSTANT = """\
// The same number, with no derivative.
real ss_constant(real x) {
  if (x == 0 || is_nan(0 * x)) return floor(x);
  real octave = exp2(floor(fmin(log2(abs(x)), 1023)));
  return floor(x / octave * 2^54) / 2^54 * octave;
}"""
_STAN_SLOPE = """\
// Zero, with this slope by a step that is 0, and with NaN for a second derivative.
real ss_with_slope(real step, real slope) {
  if (is_nan(slope)) return (step - step) * 1e300 * 1e300;
  if (is_inf(slope)) return (slope > 0 ? step : -step) * 1e300 * 1e300;
  return step * slope + (square(step * 1e300) - square(step * 1e300));
}"""

# What a file needs if its code holds these words.
SUPPORT = {
    JAX: {"_in_range(": _JAX_IN_RANGE, "_differentiable(": _JAX_TABLE},
    STAN: {
        "ss_in_range(": _STAN_IN_RANGE,
        "ss_constant(": _STAN_CONSTANT,
        "ss_with_slope(": _STAN_SLOPE,
    },
}
