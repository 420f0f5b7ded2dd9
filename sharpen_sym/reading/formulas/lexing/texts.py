"""Words in a formula: text mode, upright type, and what is written above a sign."""

import re
from collections.abc import Iterable

from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lettering import in_face
from sharpen_sym.reading.formulas.lexing.lexemes import (
    Form,
    Lexeme,
    Lexemes,
    sign_at,
)
from sharpen_sym.reading.formulas.lexing.scan import Rule, Scan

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
