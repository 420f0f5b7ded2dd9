"""Names that a function or argument cannot have, in each language."""

import keyword
from pathlib import Path

PYTHON = frozenset([*keyword.kwlist, "abs", "float", "np", "special", "fn", "ValueError"])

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


def in_use_in_r() -> frozenset[str]:
    """What R's default packages define. A function of such a name would mask it, as with t()."""
    return frozenset(Path(__file__).with_name("names_in_r.txt").read_text("ascii").split())
