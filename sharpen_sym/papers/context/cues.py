"""The words in the prose that bear on a verdict.

None is needed to find a fault, and most only excuse one. Call a cue on some text to test for it.
To add one, define it here: the tests check its two examples.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Cue:
    pattern: str  # matches lower-case text, from the start of a word
    example: str  # words that it matches
    counterexample: str  # and words that it does not

    def __call__(self, words: str) -> bool:
        return re.search(rf"(?<!\w)(?:{self.pattern})", words.lower()) is not None


# The equation is one to solve or to assume, and no identity.
POSED = Cue(
    r"solv|solution|roots?\b|set(ting|s)?\b|equat(e|es|ing)\b|iff?\b|when\b|satisf|condition\b|"
    r"such that|requir|constrain|suppos|assum|must|need|want|unless|subject to|hypothes|"
    r"defin(e|ing)\b",
    example="Solving",
    counterexample="Expanding the square,",
)
# The author does not claim that the formula is exactly true.
INEXACT = Cue(
    r"up to|ignor|dropp|omit|neglect|discard|modulo|mod\b|wrong|incorrect|mistake|erroneous|"
    r"fallac|not true|tempt|contradict|absurd|true or false|false that|misconception|"
    r"which of|integer division",
    example="Up to a constant,",
    counterexample="For the Breslow approximation",
)
ANOTHER_CASE = Cue(
    r"let\b|consider|suppos|instead|if\b|when\b|case|alternativ|or\b|unbiased|biased|correct|"
    r"adjust|modif|whereas|while|under\b|otherwise|similar|likewise|analog|another|new\b|choos|"
    r"replac|redefin|version|variant|for (a|an|the)\b|example|approxima|defin|different|other\b",
    example="Alternatively,",
    counterexample="Hence we obtain",
)
ANOTHER_DISTRIBUTION = Cue(
    r"truncat|censor|given|condition|approximat|posterior|instead|now\b",
    example="Given that it is positive,",
    counterexample="Then",
)
CONCLUDED = Cue(
    r"thus|hence|therefore|finally|recall|obtain|yield|becomes|gives|follows|so that|"
    r"simplif|reduces|arrive|summar|that is|i\.e",
    example="Hence,",
    counterexample="The tail is",
)
HYPOTHETICAL = Cue(
    r"if\b|when\b|under\b|at\b|null|hypothes|case\b|whether",
    example="Under the null,",
    counterexample="We take",
)
INDEPENDENT = Cue(
    r"(?<!not )(?<!necessarily )(?<!linearly )(?<!pairwise )(?<!conditionally )(?<!conditional )"
    r"(independen(?!t (variable|of □))|i\.?\s?i\.?\s?d|random sample)",
    example="Let them be i.i.d.",
    counterexample="They are conditionally independent",
)
UNCORRELATED = Cue(
    r"(?<!not )(uncorrelated|pairwise independen)",
    example="For uncorrelated errors",
    counterexample="They are not uncorrelated",
)
IDENTICAL = Cue(
    r"identically|i\.?\s?i\.?\s?d|random sample",
    example="a random sample",
    counterexample="independent",
)
DEPENDENT = Cue(
    r"correlated|dependent random|not (necessarily )?independent|"
    r"(any two|arbitrary) random variables",
    example="For any two random variables",
    counterexample="For uncorrelated variables",
)
SYMMETRIC = Cue(
    r"symmetric|covariance|definite|hessian",
    example="a covariance matrix",
    counterexample="an asymmetric one",
)
BINARY = Cue(
    r"binary|indicator|bernoulli|dummy|(0|zero) or (1|one)|idempotent|project(ion|or)",
    example="Since it is 0 or 1,",
    counterexample="Since it is positive,",
)
# A distribution is symmetric. SYMMETRIC is for matrices.
MIRRORED = Cue(
    r"symmetric(al)? (about|around|distribut|densit|law)|by symmetry",
    example="It is symmetric about zero",
    counterexample="For a symmetric matrix",
)
DENSITY = Cue(
    r"densit|p\.?d\.?f|p\.?m\.?f|mass function|distribut|poisson|binomial|geometric",
    example="The normal density is",
    counterexample="The likelihood is",
)
DECOMPOSED = Cue(
    r"svd|singular value|eigen(value)?[- ]?decomp|spectral decomp",
    example="By the eigendecomposition",
    counterexample="By the Cholesky decomposition",
)
UNIVERSAL = Cue(r"for (all|any|every)|∀", example="For any real", counterexample="For some")
INTRODUCED = Cue(
    r"let □ (now )?(denote|stand for|represent|be the)|(re)?define □ (as|to be)|□ now denotes",
    example="Now let □ denote the",
    counterexample="Let □ be as above",
)
WHERE = Cue(r"^\W*(where|with|here|in which)\b", example=", where", counterexample="Elsewhere")
SIDE_CONDITION = Cue(
    r"for\b|if\b|when|unless|s\.?t\b|such that|subject|provided|as\b|∀",
    example="for all",
    counterexample="and so",
)
CUES = {name: cue for name, cue in dict(globals()).items() if isinstance(cue, Cue)}
