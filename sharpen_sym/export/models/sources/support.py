"""Helpers that only models need."""

from sharpen_sym.export.backends.dialects import JAX, STAN, C

# What a file needs if its code holds these words.
SUPPORT = {
    JAX: {
        "_with_derivatives(": """\
# Each of `orders` gives the derivatives of one order: (0, 1) is that by arguments 0 and 1.
def _with_derivatives(value, orders):
    functions = [lambda *x: {(): value(*x)}, *orders, lambda *x: {}]

    def entries(order, keys, x):
        @jax.custom_jvp
        def function(*x):
            found = functions[order](*x)
            for by in sorted(keys - found.keys()):
                raise NotImplementedError(f"no certified derivative by the arguments at {by}")
            return {by: found[by] for by in keys}

        def rule(x, dx):
            moving = [i for i, step in enumerate(dx) if not isinstance(step, fixed)]
            higher = {(by, i): tuple(sorted([*by, i])) for by in keys for i in moving}
            values, slopes = function(*x), entries(order + 1, set(higher.values()), x)
            changes = dict.fromkeys(keys, 0.0)
            for (by, i), key in higher.items():
                slope = slopes[key] * jnp.where(jnp.isnan(values[by]), jnp.nan, 1.0)
                changes[by] += jnp.sum(dx[i] * slope)
            return values, changes

        fixed = jax.custom_derivatives.SymbolicZero
        function.defjvp(rule, symbolic_zeros=True)
        return function(*x)

    return lambda *x: entries(0, {()}, x)[()]"""
    },
    C: {
        "ss_highest(": """\
static int ss_highest(const double *values, int count) {
    int best = 0;
    for (int k = 1; k < count; k++) if (values[k] > values[best]) best = k;
    return best;
}"""
    },
    STAN: {
        "ss_highest(": """\
// Counted from 0.
int ss_highest(array[] real values, int count) {
  int best = 1;
  for (k in 2:count) if (values[k] > values[best]) best = k;
  return best - 1;
}""",
        "ss_constants(": """\
vector ss_constants(vector x) {
  vector[rows(x)] same;
  for (i in 1:rows(x)) same[i] = ss_constant(x[i]);
  return same;
}""",
        "ss_with_slopes(": """\
real ss_with_slopes(vector steps, vector slopes) {
  real zero = 0;
  for (i in 1:rows(steps)) zero += ss_with_slope(steps[i], slopes[i]);
  return zero;
}""",
    },
}
