"""The few words that bear on a verdict. None is needed to find a fault; most only excuse one."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Cue:
    pattern: str  # matches from the start of a word
    fires: str
    silent: str

    def __call__(self, words: str) -> bool:
        return re.search(rf"(?<!\w)(?:{self.pattern})", words.lower()) is not None


POSED = Cue(
    r"solv|solution|roots?\b|set(ting|s)?\b|equat(e|es|ing)\b|iff?\b|when\b|satisf|condition\b|"
    r"such that|requir|constrain|suppos|assum|must|need|want|unless|subject to|hypothes|"
    r"defin(e|ing)\b",
    fires="Solving",
    silent="Expanding the square,",
)
INEXACT = Cue(
    r"up to|ignor|dropp|omit|neglect|discard|modulo|mod\b|wrong|incorrect|mistake|erroneous|"
    r"fallac|not true|tempt|contradict|absurd|true or false|false that|misconception|"
    r"which of|integer division",
    fires="Up to a constant,",
    silent="For the Breslow approximation",
)
ANOTHER_CASE = Cue(
    r"let\b|consider|suppos|instead|if\b|when\b|case|alternativ|or\b|unbiased|biased|correct|"
    r"adjust|modif|whereas|while|under\b|otherwise|similar|likewise|analog|another|new\b|choos|"
    r"replac|redefin|version|variant|for (a|an|the)\b|example|approxima|defin|different|other\b",
    fires="Alternatively,",
    silent="Hence we obtain",
)
ANOTHER_LAW = Cue(
    r"truncat|censor|given|condition|approximat|posterior|instead|now\b",
    fires="Given that it is positive,",
    silent="Then",
)
CONCLUDED = Cue(
    r"thus|hence|therefore|finally|recall|obtain|yield|becomes|gives|follows|so that|"
    r"simplif|reduces|arrive|summar|that is|i\.e",
    fires="Hence,",
    silent="The tail is",
)
HYPOTHETICAL = Cue(
    r"if\b|when\b|under\b|at\b|null|hypothes|case\b|whether",
    fires="Under the null,",
    silent="We take",
)
INDEPENDENT = Cue(
    r"(?<!not )(?<!necessarily )(?<!linearly )(?<!pairwise )(?<!conditionally )(?<!conditional )"
    r"(independen(?!t (variable|of □))|i\.?\s?i\.?\s?d|random sample)",
    fires="Let them be i.i.d.",
    silent="They are conditionally independent",
)
UNCORRELATED = Cue(
    r"(?<!not )(uncorrelated|pairwise independen)",
    fires="For uncorrelated errors",
    silent="They are not uncorrelated",
)
IDENTICAL = Cue(
    r"identically|i\.?\s?i\.?\s?d|random sample", fires="a random sample", silent="independent"
)
DEPENDENT = Cue(
    r"correlated|dependent random|not (necessarily )?independent|"
    r"(any two|arbitrary) random variables",
    fires="For any two random variables",
    silent="For uncorrelated variables",
)
SYMMETRIC = Cue(
    r"symmetric|covariance|definite|hessian",
    fires="a covariance matrix",
    silent="an asymmetric one",
)
BINARY = Cue(
    r"binary|indicator|bernoulli|dummy|(0|zero) or (1|one)|idempotent|project(ion|or)",
    fires="Since it is 0 or 1,",
    silent="Since it is positive,",
)
MIRRORED = Cue(
    r"symmetric(al)? (about|around|distribut|densit|law)|by symmetry",
    fires="It is symmetric about zero",
    silent="For a symmetric matrix",
)
DENSITY = Cue(
    r"densit|p\.?d\.?f|p\.?m\.?f|mass function|distribut|poisson|binomial|geometric",
    fires="The normal density is",
    silent="The likelihood is",
)
DECOMPOSED = Cue(
    r"svd|singular value|eigen(value)?[- ]?decomp|spectral decomp",
    fires="By the eigendecomposition",
    silent="By the Cholesky decomposition",
)
UNIVERSAL = Cue(r"for (all|any|every)|∀", fires="For any real", silent="For some")
INTRODUCED = Cue(
    r"let □ (now )?(denote|stand for|represent|be the)|(re)?define □ (as|to be)|□ now denotes",
    fires="Now let □ denote the",
    silent="Let □ be as above",
)
WHERE = Cue(r"^\W*(where|with|here|in which)\b", fires=", where", silent="Elsewhere")
SIDE_CONDITION = Cue(
    r"for\b|if\b|when|unless|s\.?t\b|such that|subject|provided|as\b|∀",
    fires="for all",
    silent="and so",
)
CUES = {name: cue for name, cue in dict(globals()).items() if isinstance(cue, Cue)}
