"""Names that authors use alike, and conventions that they settle once for a document.

A `Convention` is a choice on which texts differ, such as the base of log. To add one, list it in
`CONVENTIONS`, and look its choice up where the term (the parsed formula) is evaluated.

The second half has tables of names: which words and letters stand for which function, and what a
letter usually is. A table given to `_spellings` maps a name to its spellings, between spaces.
"""

from dataclasses import dataclass

from sharpen_sym.catalog.formulas import FORMULAS
from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term


@dataclass(frozen=True, eq=False)
class Convention:
    subject: str  # the name of the function or family that it bears on
    options: dict[str, str]  # the usual one first, each with the words by which a text picks it
    wording: str  # for a report, with {} for the option

    def bears_on(self, part: Term) -> bool:
        """Whether the value of this term depends on the convention."""
        if self is LAYOUT:
            return isinstance(part, t.Derivative)
        if part.name != self.subject:
            return False
        if self is SPREAD:  # In N(μ, σ²) and N(μ, 1/τ), the form shows that it is a variance.
            match part.args:
                case (_, _, spread):
                    return not spread.has(t.Power, t.Quotient)
            return False
        if self is BASE:
            return not isinstance(part, t.Pdf)
        return isinstance(part, t.Pdf)  # The gamma function has the name of a family too.


BASE = Convention(
    "any log",
    {"e": "natural log", "2": r"base[ -]2|base[ -]two", "10": r"base[ -]10|base[ -]ten"},
    "log has base {}",
)
SPREAD = Convention(
    "normal",
    {
        "variance": r"\b(with|and) (co)?variance",
        "standard deviation": r"\b(with|and) standard dev",
        "precision": r"\b(with|and) precision",
    },
    "the second parameter of a normal law is its {}",
)
GAMMA = Convention("gamma", {"rate": r"\brate\b", "scale": r"\bscale\b"}, "a gamma law has a {}")
EXPONENTIAL = Convention(
    "exponential",
    {"rate": r"\brate\b", "mean": r"with (mean|scale)"},
    "an exponential law is given by its {}",
)
GEOMETRIC = Convention(
    "geometric",
    {"1": "trials", "0": "failures"},
    "a geometric law starts at {}",
)
LAYOUT = Convention(
    "",
    {"denominator": "denominator layout", "numerator": "numerator layout"},
    "Jacobians are in {} layout",
)
CONVENTIONS = (BASE, SPREAD, GAMMA, EXPONENTIAL, GEOMETRIC, LAYOUT)

Choices = dict[Convention, str]
USUAL: Choices = {convention: next(iter(convention.options)) for convention in CONVENTIONS}


# Names that authors use alike.


def _spellings(table: dict[str, str]) -> dict[str, str]:
    return {each: name for name, listed in table.items() for each in listed.split()}


# Words, in lower case, for the functions in `worlds.operations`.
FUNCTIONS = {word.lower(): row.name for word, row in BY_NAME.items()} | _spellings(
    {
        "ln": "ln",
        "any log": "log",
        "sqrt": "sqrt",
        "trace": "tr trace",
        "det": "det",
        "diag": "diag",
        "vec": "vec",
        "rank": "rank rk",
    }
)
FUNCTIONS |= {word: each.name for each in FORMULAS for word in each.names.split()}
for _ambiguous in ("gamma", "beta", "phi", "frac", "rf", "ff", "hyper", "ei", "si", "ci", "sinc"):
    del FUNCTIONS[_ambiguous]
INVERSES = {"logit": "expit", "erf": "erfinv", "erfc": "erfcinv", "Φ": "Φ⁻¹"} | {
    name: f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}
# Letters for special functions: by letter and number of arguments, the function and a word that
# the document must hold.
SPECIAL = {
    ("Γ", 1): ("gamma", ""),
    ("Γ", 2): ("uppergamma", "incomplete"),
    ("γ", 2): ("lowergamma", "incomplete"),
    ("B", 2): ("beta", "beta"),
    ("Beta", 2): ("beta", "beta"),
    ("ψ", 1): ("digamma", "digamma"),
    ("Ψ", 1): ("digamma", "digamma"),
    ("Φ", 1): ("Φ", "normal|gaussian|probit"),
    ("ϕ", 1): ("ϕ", "standard (normal|gaussian)|probit"),
    ("φ", 1): ("ϕ", "standard (normal|gaussian)|probit"),
    ("σ", 1): ("expit", "sigmoid|logistic"),
    ("ζ", 1): ("zeta", "zeta|riemann"),
}
BESSEL = {"I": "besseli", "K": "besselk", "J": "besselj"}
USUALLY_FUNCTIONS = frozenset("fgFΓΦϕφψℓ")
USUALLY_INDICES = frozenset("ijkt")
ONLY_INDICES = frozenset("ijl")
USUALLY_SIZES = frozenset("dDkKmMnNpqT")
USUALLY_POSITIVE = frozenset("στλνnN")
USUALLY_COVARIANCES = frozenset("ΣΩ")
USUALLY_VARIABLES = frozenset("UVWXYZ")  # random ones
USUALLY_INTEGRATED = "xtuyzsv"  # the likeliest first
USUALLY_RANDOM = frozenset("εϵξ")
INDICATORS = frozenset(["I", "1", "Ind", "δ", "χ"])
AND, OR = frozenset("∩∧"), frozenset("∪∨")
PSEUDOINVERSE = "pseudo.?inv|penrose|generali[sz]ed inv"
COMPLEX_PARTS = frozenset(["Re", "Im", "ℜ", "ℑ", "arg"])

MOMENTS = _spellings(
    {
        "mean": "E Exp",
        "variance": "Var var V VAR",
        "covariance": "Cov cov COV",
        "correlation": "Corr corr Cor cor",
        "deviation": "SD sd Sd",
    }
)
PROBABILITIES = frozenset(["P", "Pr", "Prob", "p", "pr", "prob"])
# These letters share the joint law of p, if they are used as densities.
DENSITIES = frozenset(["f", "π"])
CONSTANTS = frozenset(["const", "constant", "cst", "cte"])
