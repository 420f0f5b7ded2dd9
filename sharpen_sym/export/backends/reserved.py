"""Names that a function or argument cannot have, in each language."""

import keyword
from pathlib import Path

PYTHON = frozenset([*keyword.kwlist, "abs", "float", "np", "special", "fn", "ValueError"])
JAX = PYTHON | {"jax", "jnp", "int", "rounded", "given", "RuntimeError"}
_CALLED_BY_HELPERS = frozenset(
    """
    any enumerate getattr hasattr isinstance list map sorted sum tuple type TypeError
    NotImplementedError
    """.split()  # noqa: SIM905
)

_C_WORDS = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long main nullptr register restrict return short
    signed sizeof static struct switch true typedef typeof union unsigned void volatile while
    INFINITY NAN HUGE HUGE_VAL HUGE_VALF HUGE_VALL MATH_ERRNO MATH_ERREXCEPT MAXFLOAT double_t
    float_t errno fpclassify isfinite isgreater isgreaterequal isinf isless islessequal
    islessgreater isnan isnormal isunordered math_errhandling signbit signgam linux unix
    abort abs alloca bcmp bcopy bzero calloc exit ffs free index labs malloc printf puts realloc
    rindex scanf
"""
# Each also comes with the suffixes f and l.
_LIBM = """
    acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp clog conj copysign cos cosh
    cpow drem erf erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma
    hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint
    lround modf nan nearbyint nextafter nexttoward pow pow10 remainder remquo rint round roundeven
    scalb scalbln scalbn significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
C = frozenset(_C_WORDS.split() + [name + end for name in _LIBM.split() for end in ("", "f", "l")])

# R keeps functions and values apart, so only its keywords are closed to an argument.
R = frozenset(
    """
    break else for function if in next repeat while FALSE Inf NA NA_character_ NA_complex_
    NA_integer_ NA_real_ NaN NULL TRUE
    """.split()  # noqa: SIM905
)

# Stan keeps them apart too, and spells out the namespace of its own functions in C++.
STAN = frozenset(
    """
    array auto break cholesky_factor_corr cholesky_factor_cov complex complex_matrix
    complex_row_vector complex_vector continue corr_matrix cov_matrix data else export extern false
    fatal_error for functions generated if in int jacobian lower matrix model multiplier offset
    ordered parameters positive_ordered print profile quantities real reject repeat return
    row_vector simplex static struct sum_to_zero_matrix sum_to_zero_vector target then transformed
    true tuple typedef unit_vector until upper var vector void while column_stochastic_matrix
    row_stochastic_matrix
    """.split()  # noqa: SIM905
)
# Endings with which a function of Stan must take an integer, or may be called only in some blocks.
STAN_ENDINGS = ("_lpmf", "_lupmf", "_lupdf", "_rng", "_lp", "_jacobian")


def in_use(language: str) -> frozenset[str]:
    """The language's own functions. One of ours would mask them, as with t() in R, or clash."""
    if language in ("python", "jax"):
        return _CALLED_BY_HELPERS
    listed = Path(__file__).with_name(f"names_in_{language}.txt")
    return frozenset(listed.read_text("ascii").split() if listed.exists() else ())
