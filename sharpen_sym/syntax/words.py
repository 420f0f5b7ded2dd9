"""Words in a formula: text mode, upright type, and what is written above a sign."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, sign_at
from sharpen_sym.syntax.scanner import Rule, Scan
from sharpen_sym.syntax.spellings import CONNECTIVES, EXTREMES, FUNCTIONS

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


_PHRASE = re.compile(r"\s*[a-zA-Z.]{2,}(?:(?:\s+|-)[a-zA-Z.]+)+\s*|\s*(?:[a-z]\.){2,}\s*")
_NOT_PROSE = re.compile(
    r"(?!(?:[a-z]\.){2}|\(\w+\)$)(?:[^a-zA-Z]|[a-zA-Z](?![a-zA-Z]))*|\w+[(\[]\S*"
)
_DEFINES = re.compile(r"def|^df$|^[Δ△]$|^\\(?:Delta|(?:big|var)?triangle)", re.IGNORECASE)
_FONTS = tex.IGNORED | tex.TEXTS | tex.UPRIGHT | {"{", "}", *tex.SWITCHES}
_SAID_AS = {r"\_": "_", r"\%": "%", r"\&": "&", r"\#": "#", " ": " ", r"\quad": " "}
_QUANTIFIERS = {r"\forall": "for all", "∀": "for all", r"\exists": "for some", r"\because": "since"}
_SAID_AS |= dict.fromkeys(tex.SPACES, " ")


def _words(scan: Scan, start: int, end: int) -> str:
    pieces = [piece for piece in scan.texts[start:end] if piece == " " or piece not in _FONTS]
    return "".join(_SAID_AS.get(piece, piece) for piece in pieces)


def _upright(scan: Scan, text: str, start: int) -> None:
    scan.at += scan.tape.next(scan.at) == "*"
    first, last = scan.argument()
    if _PHRASE.fullmatch(said := _words(scan, first, last)):
        return _said(scan, said, start, scan.at)
    inner = scan.inside(first, last, text != r"\mathop")
    if text in tex.OPERATOR_MAKERS and len(inner) == 1 and inner[0].form is Form.WORD:
        inner[0].note = "operator"
    return scan.unwrap(inner, start)


def _text(scan: Scan, text: str, start: int) -> None:
    first, last = scan.argument()
    inner = scan.nested(first, last, upright=True)
    _prose(inner)
    bold = any(tex.SWITCHES.get(piece) == "bold" for piece in scan.texts[first:last])
    bold = bold or r"\textbf" in scan.texts[start:last]
    scan.unwrap(in_face("bold", inner.found) if bold else inner.found, start)


def _prose(scan: Scan) -> None:
    """Read text mode, with the formulas that stand in it."""
    start, mathematics = scan.at, False
    while start < scan.end:
        end = start
        while end < scan.end and scan.texts[end] not in ("$", r"\(", r"\)"):
            end = 1 + (scan.tape.partners.get(end, end) if mathematics else end)
        said = "" if mathematics else _words(scan, start, end)
        if _NOT_PROSE.fullmatch(said.strip()) or said.strip() in tex.LETTERS:
            scan.spaced = scan.spaced or said[:1] == " "
            for lexeme in scan.inside(start, end, not mathematics):
                scan.add(lexeme)
        else:
            _said(scan, said, start, end)
        start, mathematics = end + 1, not mathematics


def _said(scan: Scan, said: str, start: int, end: int) -> None:
    words = " ".join(said.split())
    if words[0] in ",;" and words[1:]:
        scan.add(sign_at(words[0], start, start))
        words = words[1:].lstrip()
    if (name := words.replace(" ", "")) in tex.FUNCTIONS | tex.EXTREMES:
        scan.add(Lexeme(Form.WORD, name, start, end))
    else:
        padding = "<" * (said[0] == " ") + ">" * (said[-1] == " ")
        scan.add(Lexeme(Form.TEXT, words, start, end, (), padding))


def _stacked(scan: Scan, text: str, start: int) -> None:
    r"""`\overset`: a remark on a sign, the range of an operator, or a label on an operand."""
    above, inner = scan.argument(), scan.inside(*scan.argument())
    last = inner[-1] if inner else None
    if last and len(inner) == 1 and last.sign in tex.RELATIONS | tex.CONSEQUENCES:
        return remarked(scan, last.sign, start, above)
    if last and (last.text in tex.EXTREMES | tex.LARGE or _is_operator(inner)):
        scan.unwrap(inner, start)
        script = "_" if text == r"\underset" else "^"
        return scan.emit(Form.SCRIPT, script, start, scan.inside(*above))
    if text == r"\underset":
        return scan.unwrap(inner, start, whole=False)
    return scan.emit(Form.JUNK, f"cannot read {text} here", start)


def _arrow(scan: Scan, text: str, start: int) -> None:
    scan.at = scan.tape.option(scan.at, scan.end)[2]
    remarked(scan, tex.SIGNS[text], start, scan.argument())


def remarked(scan: Scan, sign: str, start: int, above: tuple[int, int]) -> None:
    remark = _words(scan, *above).strip()
    if sign == "⇒" and remark in ("d", "D"):
        sign = "→"  # in distribution
    elif sign == "=" and _DEFINES.search(remark):
        sign, remark = ":=", ""
    elif remark in (".", r"\cdot") and sign == "=":
        sign, remark = "≈", ""
    scan.add(sign_at(sign, start, scan.at, remark))


def _quantifier(scan: Scan, text: str, start: int) -> None:
    scan.emit(Form.TEXT, _QUANTIFIERS[text], start, note="<>")


def _is_operator(inner: Lexemes) -> bool:
    """Such as E, with the law beneath it."""
    (first, *others), names = inner, ("E", "bb")
    return not others and (first.note == "operator" or first.text in names)


TEXT_RULES: list[tuple[Iterable[str], Rule]] = [
    (tex.UPRIGHT | tex.OPERATOR_MAKERS, _upright),
    (tex.TEXTS, _text),
    (_QUANTIFIERS, _quantifier),
    ([r"\overset", r"\underset", r"\stackrel"], _stacked),
    ([r"\xrightarrow", r"\xleftarrow", r"\xlongequal"], _arrow),
]
