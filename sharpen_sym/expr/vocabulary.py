"""Names that authors use alike."""

from sharpen_sym.catalog.formulas import FORMULAS
from sharpen_sym.catalog.functions import BY_NAME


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
