"""Which runs of letters are words, and which letters a type face marks."""

import re
import unicodedata
from dataclasses import replace

from sharpen_sym.reading.formulas.lexing.lexemes import Form, Lexeme, Lexemes
from sharpen_sym.reading.formulas.lexing.spellings import CONNECTIVES, EXTREMES, FUNCTIONS

_KNOWN = (FUNCTIONS | EXTREMES) - {"Re", "Im", "lg", "tr", "Tr", "Pr"} | set(
    "Corr corr Cor cor Bin Exp Log Poi Ber Dir Cat Mult sqrt const obs new old age sex "  # noqa: SIM905
    "avg std pdf cdf pmf lik err pred prob odds MVN AIC BIC DIC MLE MAP OLS GLS IQR VIF ICC ATE "
    "ATT CDF PDF MAE MAD FDR FPR TPR PPV NPV AUC SNR VAR COV ESS RSS TSS ReLU VaR".split()
)
# These could be products, so they are words only in front of a bracket.
_CALLED = frozenset("tr Tr Pr KL sd se SD SE CV Re Im abs Ga Be Po".split())  # noqa: SIM905
_CALL_ENDS_RUN = re.compile(r"(?:exp|log|ln|sin|cos|[vV]ar|[cC]ov)$")
# As in `logp(x)`, `lnU` and `Rcos\theta`; but "cost" and "using" are words.
_BEFORE_OPERAND = re.compile(
    r"[a-zA-Z]?(?:exp|log|ln|sin|cos)(?=[A-Zxy] |[pqf] (?:[(_^]|\\left)| \\(?!right|end)[a-zA-Z])"
)
_STATISTIC = re.compile(r"R?[MS]S[A-Z]{1,2}|SS|LL")
_INITIALS = frozenset(["SE", "SD", "MS", "BF", "CI"])
_TRANSPOSED = re.compile(r"[}$]*(?:'|\^\{?[-T\\])")
_LONGEST_SEARCHED = 2000
_SYLLABLES = re.compile(
    r"(?:[bcdfghj-np-tvwz]|[bcfgps]l|[bcdfgpt]r|[cpstw]h|s[ckmnptw]|s[cpt]r|thr|tw|qu)?"
    r"(?>[aeiouy]{1,3}[bcdfghj-np-tvwxz]{1,4}(?=[aeiouy]))*+[aeiouy]{1,3}"
    r"(?:[bcdfgk-nprtwx]|[lr][dfkmnpt]|n[dgkt]|[cfpsx]t|ck|[cpst]h|ght|[nrt]ch|n?gth|mp|ll|ff|s)?s?"
)
_VARIABLES = re.compile(r"(?:d[a-z])+|[i-n]+[st]*|[a-z]?[i-l]{2,}[a-z]?|(?:.?[xyzuv])+")
_UPRIGHT_DIFFERENTIAL = re.compile(r"(?:d[stuvxyz])+")
_FACE_NAMES = {"BOLD": "bold", "DOUBLE-STRUCK": "bb", "SCRIPT": "cal", "FRAKTUR": "frak"}


def up_to_operand(run: str, following: str) -> int:
    """Where a function that is typed without its backslash ends; 0 if the run has none."""
    found = _BEFORE_OPERAND.match(f"{run} {following}")
    return found.end() if found else 0


def word_start(run: str, following: str, formula: str, *, upright: bool) -> int:
    """Where the word in a run of letters starts. That is its length, if they are all factors."""
    if "_" in run:
        return 0
    if upright:
        return len(run) if _UPRIGHT_DIFFERENTIAL.fullmatch(run) else 0
    called = following.startswith(("(", "[", r"\left", r"\big", r"\Big"))
    if run in _KNOWN or (called and run in _CALLED):
        return 0
    if run.isupper():
        return 0 if _is_acronym(run, following, formula, called) else len(run)
    if called and (call := _CALL_ENDS_RUN.search(run)) and call.start() <= 2:
        return call.start()
    spoken = len(run) > 3 and not _VARIABLES.fullmatch(run)
    spoken = spoken and all(
        _SYLLABLES.fullmatch(part.lower()) for part in re.findall(r".[a-z]*", run)
    )
    return 0 if spoken or (len(run) > 2 and run in CONNECTIVES) else len(run)


def _is_acronym(run: str, following: str, formula: str, called: bool) -> bool:
    """A product of matrices is transposed or inverted, or has factors that stand alone nearby."""
    if _TRANSPOSED.match(following):
        return False
    if _STATISTIC.fullmatch(run):
        return True
    long = len(run) >= 4 - called and len(set(run)) >= len(run) - 1
    if not (long or run in _INITIALS) or len(formula) > _LONGEST_SEARCHED:
        return False
    return set(run).isdisjoint(re.sub(r"\\[a-zA-Z]+", "", formula).replace(run, ""))


def in_face(face: str, lexemes: Lexemes) -> Lexemes:
    """Mark each letter, under any accent. Scripts and words stay plain."""
    operands = sum(lexeme.form is not Form.SCRIPT for lexeme in lexemes)
    return [_faced(face, lexeme, alone=operands == 1) for lexeme in lexemes]


def _faced(face: str, lexeme: Lexeme, *, alone: bool) -> Lexeme:
    form = lexeme.form
    other_face = form is Form.MARK and lexeme.text in _FACE_NAMES.values()
    no_such_glyph = face != "bold" and not lexeme.text.isascii()
    if no_such_glyph or (other_face and lexeme.text == face):
        return lexeme
    if form is Form.LETTER or other_face or (alone and form is Form.NUMBER and lexeme.text in "01"):
        return Lexeme(Form.MARK, face, lexeme.start, lexeme.end, ([lexeme],), "", lexeme.spaced)
    if form in (Form.MARK, Form.COMMAND, Form.GROUP, Form.TABLE):
        return replace(lexeme, parts=tuple(in_face(face, part) for part in lexeme.parts))
    return lexeme


def unicode_face(character: str) -> str:
    name = unicodedata.name(character, "")
    return next((face for key, face in _FACE_NAMES.items() if key in name), "")
