"""Helpers that only models need."""

from sharpen_sym.export.languages.dialects import JAX, STAN, C

# What a file needs if its code holds these words.
SUPPORT = {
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
        "ss_held(": """\
// The same number, with no derivative.
real ss_held(real x) {
  if (x == 0) return 0;
  real octave = exp2(floor(log2(abs(x))));
  return floor(x / octave * 2^54) / 2^54 * octave;
}""",
    },
    JAX: {
        "_forward(": """\
# Reverse mode cannot pass through a loop of unknown length, but forward mode can.
def _forward(method):
    function = jax.custom_jvp(method)

    @function.defjvp
    def _(given, steps):
        slopes = jax.jacfwd(method, range(len(given)))(*given)
        return function(*given), tuple(jnp.array(row) @ jnp.array(steps) for row in slopes)

    return function""",
        "_implicit(": """\
# A root moves as the implicit function theorem says, however it was found.
def _implicit(method, residual):
    function = jax.custom_jvp(method)

    @function.defjvp
    def _(given, steps):
        found = function(*given)
        gradient = jax.grad(lambda *x: residual(*x)[0], range(1 + len(given)))
        by_root, *slopes = gradient(found[0], *given)
        return found, (-jnp.array(slopes) @ jnp.array(steps) / by_root, 0.0, 0.0)

    return function""",
    },
}
