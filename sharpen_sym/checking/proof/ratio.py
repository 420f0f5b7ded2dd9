"""Ratios of polynomials over the rationals, in lowest terms."""

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from sharpen_sym.numerics.work import spend

# A generator is a variable of the ring. `normal_form` assigns a meaning to each as it needs one.
# The ring has a fixed number of them. A proof that needs more gives up.
RING = fmpq_mpoly_ctx.get(("g", 56), "lex")
GENERATORS, _NAMES = RING.gens(), RING.names()
MOST_TERMS = 4_000
_UNIT = RING.constant(1)


class TooHard(Exception):
    """The rules of proof give up. This says nothing about the claim."""


def factorize(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """Return the content and the irreducible factors, each with its multiplicity."""
    spend(100 + 20 * len(polynomial))
    if polynomial.is_constant():
        return (polynomial.coeffs() or [fmpq(0)])[0], []
    used = [name for name, k in zip(_NAMES, polynomial.degrees(), strict=True) if k > 0]
    # FLINT is far quicker without unused generators.
    small = fmpq_mpoly_ctx.get(used, "lex")
    content, factors = polynomial.project_to_context(small).factor()
    return content, [(factor.project_to_context(RING), int(k)) for factor, k in factors]


class Ratio:
    """A rational function `top/bottom`. It is false if it is zero."""

    def __init__(self, top: fmpq_mpoly, bottom: fmpq_mpoly = _UNIT) -> None:
        self.top, self.bottom = top, bottom

    @staticmethod
    def of(top: fmpq_mpoly, bottom: fmpq_mpoly) -> "Ratio":
        """Return the ratio in lowest terms, with a denominator whose leading coefficient is 1."""
        spend(10 + 3 * (len(top) + len(bottom)))
        if bottom.is_zero() or len(top) + len(bottom) > MOST_TERMS:
            raise TooHard
        if not bottom.is_one():
            common = top.gcd(bottom)
            common *= bottom.leading_coefficient() / common.leading_coefficient()
            top, bottom = top / common, bottom / common
        return Ratio(top, bottom)

    @staticmethod
    def number(value: int | fmpq) -> "Ratio":
        return Ratio(RING.constant(value))

    def __add__(self, other: "Ratio") -> "Ratio":
        return Ratio.of(
            self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom
        )

    def __neg__(self) -> "Ratio":
        return Ratio(-self.top, self.bottom)

    def __sub__(self, other: "Ratio") -> "Ratio":
        return self + -other

    def __mul__(self, other: "Ratio") -> "Ratio":
        return Ratio.of(self.top * other.top, self.bottom * other.bottom)

    def __truediv__(self, other: "Ratio") -> "Ratio":
        return Ratio.of(self.top * other.bottom, self.bottom * other.top)

    def __pow__(self, exponent: int) -> "Ratio":
        # For speed: limit the expansion of a sum's power, and the degree of a single term.
        if abs(exponent) * (len(self.top) + len(self.bottom) - 2) > 200 or abs(exponent) > 10_000:
            raise TooHard
        raised = Ratio(self.top ** abs(exponent), self.bottom ** abs(exponent))
        return raised if exponent >= 0 else ONE / raised

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    @property
    def key(self) -> str:
        """The same for equal ratios."""
        return f"{self.top}|{self.bottom}"

    @property
    def constant(self) -> fmpq | None:
        """Its value if it is a number, and else None."""
        if not (self.bottom.is_one() and self.top.is_constant()):
            return None
        return self.top.leading_coefficient() if self else fmpq(0)


ZERO, ONE = Ratio.number(0), Ratio.number(1)
