r"""Words in a formula: telling them from products of letters, type faces, and the rules for text.

`word_start` decides whether a run such as `rate` or `abc` is a word; add a name that it misreads to
`_KNOWN_WORDS`. `TEXT_RULES`, at the end, holds the lexer's rules for `\text`, `\mathrm` and what
is written above a sign.

A *run* is a stretch of adjacent letters. A *face* is bold, cal, bb or frak. A *lexeme* is what the
lexer makes of tokens: a letter, word, sign and so on, as its `form` says. Each `_scan_` rule gets
the scanner, its command and that command's position. It reads the arguments, and adds lexemes.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, Rule, Scanner, sign_at
from sharpen_sym.syntax.spellings import CONNECTIVES, EXTREMES, FUNCTIONS

_KNOWN_WORDS = (FUNCTIONS | EXTREMES) - {"Re", "Im", "lg", "tr", "Tr", "Pr"} | set(
    "Corr corr Cor cor Bin Exp Log Poi Ber Dir Cat Mult sqrt const obs new old age sex "  # noqa: SIM905
    "avg std pdf cdf pmf lik err pred prob odds MVN AIC BIC DIC MLE MAP OLS GLS IQR VIF ICC ATE "
    "ATT CDF PDF MAE MAD FDR FPR TPR PPV NPV AUC SNR VAR COV ESS RSS TSS ReLU VaR".split()
)
# These could be products, so they are words only in front of a bracket.
_WORDS_IF_CALLED = frozenset("tr Tr Pr KL sd se SD SE CV Re Im abs Ga Be Po".split())  # noqa: SIM905
_CALL_ENDS_RUN = re.compile(r"(?:exp|log|ln|sin|cos|[vV]ar|[cC]ov)$")
# As in `logp(x)`, `lnU` and `Rcos\theta`; but "cost" and "using" are words.
_BEFORE_OPERAND = re.compile(
    r"[a-zA-Z]?(?:exp|log|ln|sin|cos)(?=[A-Zxy] |[pqf] (?:[(_^]|\\left)| \\(?!right|end)[a-zA-Z])"
)
# Sums of squares and the like: SSE, RMSE, LL.
_STATISTIC = re.compile(r"R?[MS]S[A-Z]{1,2}|SS|LL")
_INITIALS = frozenset(["SE", "SD", "MS", "BF", "CI"])
# A prime, transpose or inverse after a run.
_TRANSPOSED = re.compile(r"[}$]*(?:'|\^\{?[-T\\])")
_MAX_SEARCHED_LENGTH = 2000
# English syllables: opening consonants, vowels and consonants in turn, and an ending.
_PRONOUNCEABLE = re.compile(
    r"(?:[bcdfghj-np-tvwz]|[bcfgps]l|[bcdfgpt]r|[cpstw]h|s[ckmnptw]|s[cpt]r|thr|tw|qu)?"
    r"(?>[aeiouy]{1,3}[bcdfghj-np-tvwxz]{1,4}(?=[aeiouy]))*+[aeiouy]{1,3}"
    r"(?:[bcdfgk-nprtwx]|[lr][dfkmnpt]|n[dgkt]|[cfpsx]t|ck|[cpst]h|ght|[nrt]ch|n?gth|mp|ll|ff|s)?s?"
)
# Runs that can be pronounced but are usually products: `dxdy`, `ijkl`, `axby`.
_VARIABLES = re.compile(r"(?:d[a-z])+|[i-n]+[st]*|[a-z]?[i-l]{2,}[a-z]?|(?:.?[xyzuv])+")
_UPRIGHT_DIFFERENTIAL = re.compile(r"(?:d[stuvxyz])+")
_FACE_NAMES = {"BOLD": "bold", "DOUBLE-STRUCK": "bb", "SCRIPT": "cal", "FRAKTUR": "frak"}


def function_name_end(run: str, following: str) -> int:
    """Return where a function typed without its backslash ends in the run, or else 0."""
    found = _BEFORE_OPERAND.match(f"{run} {following}")
    return found.end() if found else 0


def word_start(run: str, following: str, formula: str, *, upright: bool) -> int:
    """Return where the word in a run of letters starts, or its length if it holds no word.

    `following` is the text just after the run, and `formula` that of the whole formula.
    """
    if "_" in run:
        return 0
    if upright:  # `\mathrm{abc}` is a word, but `\mathrm{dx}` is d and x.
        return len(run) if _UPRIGHT_DIFFERENTIAL.fullmatch(run) else 0
    called = following.startswith(("(", "[", r"\left", r"\big", r"\Big"))
    if run in _KNOWN_WORDS or (called and run in _WORDS_IF_CALLED):  # `logit`, `sd(x)`
        return 0
    if run.isupper():  # `RMSE` is a word, but `AB` is a product.
        return 0 if _is_acronym(run, following, formula, called) else len(run)
    if called and (call := _CALL_ENDS_RUN.search(run)) and call.start() <= 2:
        return call.start()  # `nlog(x)` gives 1: n, and then the word log.
    is_word = _is_pronounceable(run) or (len(run) > 2 and run in CONNECTIVES)
    return 0 if is_word else len(run)  # `rate` is a word, but `abc` is a product.


def _is_pronounceable(run: str) -> bool:
    """Whether a run, or each part of one in camel case, sounds like an English word."""
    if len(run) <= 3 or _VARIABLES.fullmatch(run):
        return False
    return all(_PRONOUNCEABLE.fullmatch(part.lower()) for part in re.findall(r".[a-z]*", run))


def _is_acronym(run: str, following: str, formula: str, called: bool) -> bool:
    """Whether a run of capitals is a name and not a product of matrices.

    A product is transposed or inverted, or has factors that stand alone nearby.
    """
    if _TRANSPOSED.match(following):
        return False
    if _STATISTIC.fullmatch(run):
        return True
    long = len(run) >= (3 if called else 4) and len(set(run)) >= len(run) - 1
    if not (long or run in _INITIALS) or len(formula) > _MAX_SEARCHED_LENGTH:
        return False
    return set(run).isdisjoint(re.sub(r"\\[a-zA-Z]+", "", formula).replace(run, ""))


def apply_face(face: str, lexemes: Lexemes) -> Lexemes:
    """Set each letter in a face such as bold, under any accent. Scripts and words stay plain."""
    operands = sum(lexeme.form is not Form.SCRIPT for lexeme in lexemes)
    return [_apply_face_to(face, lexeme, alone=operands == 1) for lexeme in lexemes]


def _apply_face_to(face: str, lexeme: Lexeme, *, alone: bool) -> Lexeme:
    form = lexeme.form
    other_face = form is Form.MARK and lexeme.text in _FACE_NAMES.values()
    no_such_glyph = face != "bold" and not lexeme.text.isascii()
    if no_such_glyph or (other_face and lexeme.text == face):
        return lexeme
    if form is Form.LETTER or other_face or (alone and form is Form.NUMBER and lexeme.text in "01"):
        return Lexeme(Form.MARK, face, lexeme.start, lexeme.end, ([lexeme],), "", lexeme.spaced)
    if form in (Form.MARK, Form.COMMAND, Form.GROUP, Form.TABLE):
        return replace(lexeme, parts=tuple(apply_face(face, part) for part in lexeme.parts))
    return lexeme


def unicode_face(character: str) -> str:
    """Return the face of a character such as 𝐱 or ℝ, or "" if it has none."""
    name = unicodedata.name(character, "")
    return next((face for key, face in _FACE_NAMES.items() if key in name), "")


# Two or more words, or an abbreviation such as "i.e.".
_PHRASE = re.compile(r"\s*[a-zA-Z.]{2,}(?:(?:\s+|-)[a-zA-Z.]+)+\s*|\s*(?:[a-z]\.){2,}\s*")
# Text that is read as mathematics: it has no two letters in a row, or is a call such as `Var(x)`.
_NOT_PROSE = re.compile(
    r"(?!(?:[a-z]\.){2}|\(\w+\)$)(?:[^a-zA-Z]|[a-zA-Z](?![a-zA-Z]))*|\w+[(\[]\S*"
)
# A remark that makes `=` a definition.
_DEFINES = re.compile(r"def|^df$|^[Δ△]$|^\\(?:Delta|(?:big|var)?triangle)", re.IGNORECASE)
_FONTS = tex.IGNORED | tex.TEXTS | tex.UPRIGHT | {"{", "}", *tex.SWITCHES}
_PLAIN_TEXT = {r"\_": "_", r"\%": "%", r"\&": "&", r"\#": "#", " ": " ", r"\quad": " "}
_PLAIN_TEXT |= dict.fromkeys(tex.SPACES, " ")
_QUANTIFIERS = {r"\forall": "for all", "∀": "for all", r"\exists": "for some", r"\because": "since"}


def _plain_text(scan: Scanner, start: int, end: int) -> str:
    """Return the text of a range of tokens, without fonts and braces."""
    pieces = [piece for piece in scan.texts[start:end] if piece == " " or piece not in _FONTS]
    return "".join(_PLAIN_TEXT.get(piece, piece) for piece in pieces)


def _scan_upright(scan: Scanner, text: str, start: int) -> None:
    if scan.tape.peek(scan.at) == "*":
        scan.at += 1
    first, last = scan.argument()
    if _PHRASE.fullmatch(written := _plain_text(scan, first, last)):
        return _add_words(scan, written, start, scan.at)
    inner = scan.inside(first, last, text != r"\mathop")
    if text in tex.OPERATOR_MAKERS and len(inner) == 1 and inner[0].form is Form.WORD:
        inner[0].note = "operator"
    return scan.unwrap(inner, start)


def _scan_text(scan: Scanner, text: str, start: int) -> None:
    first, last = scan.argument()
    inner = scan.nested(first, last, upright=True)
    _scan_text_mode(inner)
    bold = any(tex.SWITCHES.get(piece) == "bold" for piece in scan.texts[first:last])
    bold = bold or r"\textbf" in scan.texts[start:last]
    scan.unwrap(apply_face("bold", inner.found) if bold else inner.found, start)


def _scan_text_mode(scan: Scanner) -> None:
    """Scan text, and the formulas that stand in it between dollars."""
    start, in_math = scan.at, False
    while start < scan.end:
        end = start
        while end < scan.end and scan.texts[end] not in ("$", r"\(", r"\)"):
            end = 1 + (scan.tape.partners.get(end, end) if in_math else end)
        written = "" if in_math else _plain_text(scan, start, end)
        if _NOT_PROSE.fullmatch(written.strip()) or written.strip() in tex.LETTERS:
            scan.spaced = scan.spaced or written[:1] == " "
            for lexeme in scan.inside(start, end, not in_math):
                scan.add(lexeme)
        else:
            _add_words(scan, written, start, end)
        start, in_math = end + 1, not in_math


def _add_words(scan: Scanner, written: str, start: int, end: int) -> None:
    """Add prose as one lexeme. A leading comma is a sign, and a function's name is a word."""
    words = " ".join(written.split())
    if words[0] in ",;" and words[1:]:
        scan.add(sign_at(words[0], start, start))
        words = words[1:].lstrip()
    if (name := words.replace(" ", "")) in tex.FUNCTIONS | tex.EXTREMES:
        scan.add(Lexeme(Form.WORD, name, start, end))
    else:
        padding = ("<" if written[0] == " " else "") + (">" if written[-1] == " " else "")
        scan.add(Lexeme(Form.TEXT, words, start, end, (), padding))


def _scan_overset(scan: Scanner, text: str, start: int) -> None:
    r"""Scan `\overset` and its like: a remark on a sign, an operator's range, or a label."""
    above, inner = scan.argument(), scan.inside(*scan.argument())
    last = inner[-1] if inner else None
    if last and len(inner) == 1 and last.sign in tex.RELATIONS | tex.IMPLICATIONS:
        return add_annotated_sign(scan, last.sign, start, above)
    if last and (last.text in tex.EXTREMES | tex.BIG_OPERATORS or _is_operator(inner)):
        scan.unwrap(inner, start)
        script = "_" if text == r"\underset" else "^"
        return scan.emit(Form.SCRIPT, script, start, scan.inside(*above))
    if text == r"\underset":
        return scan.unwrap(inner, start, whole=False)
    return scan.emit(Form.ERROR, f"cannot read {text} here", start)


def _scan_arrow(scan: Scanner, text: str, start: int) -> None:
    scan.at = scan.tape.option(scan.at, scan.end)[2]
    add_annotated_sign(scan, tex.SIGNS[text], start, scan.argument())


def add_annotated_sign(scan: Scanner, sign: str, start: int, above: tuple[int, int]) -> None:
    """Add a sign with the remark in the range `above`, which may change the sign's meaning."""
    remark = _plain_text(scan, *above).strip()
    if sign == "⇒" and remark in ("d", "D"):
        sign = "→"  # in distribution
    elif sign == "=" and _DEFINES.search(remark):
        sign, remark = ":=", ""
    elif remark in (".", r"\cdot") and sign == "=":
        sign, remark = "≈", ""
    scan.add(sign_at(sign, start, scan.at, remark))


def _scan_quantifier(scan: Scanner, text: str, start: int) -> None:
    scan.emit(Form.TEXT, _QUANTIFIERS[text], start, note="<>")


def _is_operator(inner: Lexemes) -> bool:
    """Whether it is one operator, such as the E that has a distribution beneath it."""
    first, *others = inner
    return not others and (first.note == "operator" or first.text in ("E", "bb"))


TEXT_RULES: list[tuple[Iterable[str], Rule]] = [
    (tex.UPRIGHT | tex.OPERATOR_MAKERS, _scan_upright),
    (tex.TEXTS, _scan_text),
    (_QUANTIFIERS, _scan_quantifier),
    ([r"\overset", r"\underset", r"\stackrel"], _scan_overset),
    ([r"\xrightarrow", r"\xleftarrow", r"\xlongequal"], _scan_arrow),
]
