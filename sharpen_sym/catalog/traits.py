"""What can be said of a symbol in words, such as "symmetric" or "random".

To add a trait, add a member and its words. A property of matrices also needs a way to be drawn, in
`checking.worlds.draws.structured`.
"""

from enum import StrEnum


class Trait(StrEnum):
    """Each value is the words that a report uses."""

    MATRIX = "a matrix"
    VECTOR = "a vector"
    NUMBER = "a number"
    SQUARE = "square"
    SYMMETRIC = "symmetric"
    DEFINITE = "positive definite"
    SEMIDEFINITE = "positive semidefinite"
    SKEW = "skew-symmetric"
    ORTHOGONAL = "orthogonal"
    IDEMPOTENT = "idempotent"
    DIAGONAL = "diagonal"
    LOWER = "lower triangular"
    UPPER = "upper triangular"
    INVERTIBLE = "invertible"
    FULL_COLUMN_RANK = "of full column rank"
    FULL_ROW_RANK = "of full row rank"
    FULL_RANK = "of full rank"
    RANDOM = "random"
    CONSTANT = "constant"
    EVENT = "an event"
    INDEPENDENT = "independent"
    IDENTICAL = "identically distributed"
    CONVEX = "convex"
    CONCAVE = "concave"
    REAL = "real"
    INTEGER = "an integer"


IID = r"i\.?i\.?d\b\.?|independent,? (?:and )?identically distributed"
# What the words of an assumption say. The first pattern that fits takes its words. A text is LaTeX
# for a relation that the words stand for: x is each name, or x and y each two of them.
WORDS: dict[str, tuple[Trait | str, ...]] = {
    r"positive[ -]semi-?definite|non-?negative[ -]definite|psd": (Trait.SEMIDEFINITE,),
    r"positive[ -]definite|spd": (Trait.DEFINITE,),
    r"skew(?:-symmetric)?|anti-?symmetric": (Trait.SKEW,),
    "symmetric": (Trait.SYMMETRIC,),
    "orthogonal projection": (Trait.IDEMPOTENT, Trait.SYMMETRIC),
    "orthogonal|orthonormal(?: columns)?": (Trait.ORTHOGONAL,),
    "unit vectors?": (Trait.VECTOR, Trait.ORTHOGONAL),
    "idempotent": (Trait.IDEMPOTENT,),
    "diagonal": (Trait.DIAGONAL,),
    "lower[ -]triangular": (Trait.LOWER,),
    "upper[ -]triangular": (Trait.UPPER,),
    "invertible|non-?singular": (Trait.INVERTIBLE,),
    "full column rank": (Trait.FULL_COLUMN_RANK,),
    "full row rank": (Trait.FULL_ROW_RANK,),
    "full[ -]rank": (Trait.FULL_RANK,),
    "square": (Trait.SQUARE,),
    "matri(?:x|ces)": (Trait.MATRIX,),
    "(?:column )?vectors?": (Trait.VECTOR,),
    "scalars?|numbers?": (Trait.NUMBER,),
    "constants?|fixed|non-?random|deterministic": (Trait.CONSTANT,),
    "random(?: variables?)?": (Trait.RANDOM,),
    "events?": (Trait.EVENT,),
    IID: (Trait.INDEPENDENT, Trait.IDENTICAL),
    "pairwise independent": ("x ⊥ y",),
    "(?:mutually |jointly |conditionally )?independent": (Trait.INDEPENDENT,),
    "uncorrelated": (Trait.RANDOM, r"\operatorname{Cov}(x, y) = 0"),
    "disjoint|mutually exclusive": (Trait.EVENT, "x + y ≤ 1"),
    "convex": (Trait.CONVEX,),
    "concave": (Trait.CONCAVE,),
    "binary|indicators?": (Trait.INTEGER, "x ≥ 0", "x ≤ 1"),
    "integers?": (Trait.INTEGER,),
    "non-?negative": ("x ≥ 0",),
    "positive": ("x > 0",),
    "negative": ("x < 0",),
    "non-?zero": ("x ≠ 0",),
    "real": (Trait.REAL,),
}

# The traits that only a square matrix has, and those that only a matrix has.
SQUARE = frozenset(
    {
        Trait.SQUARE,
        Trait.SYMMETRIC,
        Trait.DEFINITE,
        Trait.SEMIDEFINITE,
        Trait.SKEW,
        Trait.IDEMPOTENT,
        Trait.DIAGONAL,
        Trait.LOWER,
        Trait.UPPER,
        Trait.INVERTIBLE,
    }
)
_RANKS = {Trait.FULL_RANK, Trait.FULL_COLUMN_RANK, Trait.FULL_ROW_RANK}
OF_MATRICES = SQUARE | _RANKS | {Trait.MATRIX, Trait.ORTHOGONAL}
OF_NUMBERS = frozenset({Trait.NUMBER, Trait.REAL, Trait.INTEGER})
