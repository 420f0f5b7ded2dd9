"""Tokens to lexemes. Spacing, sizes and fonts are settled here, and nothing is refused."""

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_letters

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, sign_at
from sharpen_sym.syntax.scanner import Rule, Scan, Tape
from sharpen_sym.syntax.spellings import LETTER_COMMANDS
from sharpen_sym.syntax.words import (
    TEXT_RULES,
    in_face,
    remarked,
    unicode_face,
    up_to_operand,
    word_start,
)


def scan_character(scan: Scan, text: str, start: int) -> None:
    shape, plain = _shape(text), unicodedata.normalize("NFKC", text)
    if shape in ("<super>", "<sub>"):
        while scan.at < scan.end and _shape(scan.texts[scan.at]) == shape:
            scan.at += 1
        plain = unicodedata.normalize("NFKC", "".join(scan.texts[start : scan.at]))
        inner = _respelled(scan, plain.replace("T", "⊤"), start)
        scan.emit(Form.SCRIPT, "^" if shape == "<super>" else "_", start, inner)
    elif shape == "<fraction>" and "⁄" in plain[:-1]:
        parts = [_respelled(scan, part, start) for part in plain.split("⁄")]
        scan.emit(Form.COMMAND, "frac", start, *parts)
    elif shape == "<font>":
        inner, face = _respelled(scan, plain, start), unicode_face(text)
        scan.unwrap(in_face(face, inner) if face else inner, start)
    elif (parts_of := unicodedata.normalize("NFD", text))[1:] in tex.ACCENTS:
        scan.emit(Form.MARK, tex.ACCENTS[parts_of[1]], start, _respelled(scan, text, start, 1))
    elif text.isalpha():
        scan.letter(text, start)
    else:
        scan.sign(text, start)


def _respelled(scan: Scan, plain: str, start: int, length: int | None = None) -> Lexemes:
    """Lexemes for characters that stand in for the tokens from `start` on."""
    characters = list(unicodedata.normalize("NFD", plain)[:length])
    found = Scan(Tape(characters), scan.rules, 0, len(characters)).lexemes()
    for lexeme in found:
        lexeme.start, lexeme.end = start, scan.at
    return found


def _shape(text: str) -> str:
    return unicodedata.decomposition(text[0]).partition(" ")[0]


_NUMBER = re.compile(
    r"""(?:[1-9]\d{0,2}(?:(?:\{,\}|\\,|,\\!)\d{3}(?!\d))+ | \d*) (?:(?:\.|\{,\}|(?<=\d)\.[ ])\d+)?
    (?:[eE](?![-+]1\b)[-+]?\d+(?![\^_]))?  # 2e-1 is twice e, less one""",
    re.VERBOSE | re.ASCII,
)
_THOUSANDS = re.compile(r"(?<!^0)(?:\{,\}|\\,|,\\!)(?=\d{3}(?!\d))")
_RUN = re.compile(r"[a-zA-Z]{2,}(?:\\_[a-zA-Z]+)*|.")
_UPRIGHT_RUN = re.compile(
    r"[a-zA-Z]{2,}(?:\d[a-zA-Z\d]*|(?:\\_|[-.])[a-zA-Z]{2,}|\\_\w+)*|[a-zA-Z]", re.ASCII
)
_HYPERGEOMETRIC = re.compile(r"(?:\{\s*\}\s*)?_\{?(\d)\}?\s*(?:\\!)?F_(?:\{(\d)\}|(\d))")
# A chapter is often read without the preamble that defines these.
_FACE_MACRO = re.compile(
    r"\\(?:b?[mM]at(?:rix|r)?|[mM]tx|b?[vV]ect?(?:or)?|[bB]v|[bB]old|bs|m?bf?|bb)"
)
_NO_NUMBER_MACRO = re.compile(r"\\n(?:n|on|o?num|nb)")
_GREEK = {command[1:]: letter for letter, command in LETTER_COMMANDS.items()}
_LETTER_MACROS = {
    "bb": re.compile(r"\\(?:bb(?=[A-Z])|(?=EE$)E|(?=PP$)P)([A-Z])"),
    "bold": re.compile(rf"\\(?:mb|b[fms]?|v)([a-zA-Z]|{'|'.join(_GREEK)})"),
}
_TRANSPOSE_MACRO = re.compile(r"\\(?:T|[tT]rans?(?:p|pose)?)")
_ANNOTATED = (tex.RELATIONS | tex.CONSEQUENCES) - {"⊥"}


def scanned(tape: Tape) -> Lexemes:
    return Scan(tape, _RULES, 0, len(tape.texts)).lexemes()


def _space(scan: Scan, text: str, start: int) -> None:
    r"""Three in a row part two formulas, as a `\quad` does."""
    before = [each for each in scan.texts[max(start - 6, 0) : start] if each != " "]
    if [each in tex.SPACES for each in ("", "", "", *before)[-3:]] == [False, True, True]:
        scan.sign(tex.QUAD, start)
    scan.spaced = True


def _sized(scan: Scan, text: str, start: int) -> None:
    scan.size = start, tex.SIZES[text]


def _run(scan: Scan, text: str, start: int) -> None:
    if scan.at == scan.end or not scan.texts[scan.at].isalpha():
        return scan.letter(text, start)
    run, end = scan.tape.match(_UPRIGHT_RUN if scan.upright else _RUN, start, scan.end)
    if end == start + 1:
        return scan.letter(text, start)
    following = "".join(scan.texts[end : end + 6]).lstrip()
    if not scan.upright and (length := up_to_operand(run, following)):
        run, end, following = run[:length], start + length, "("
    letters = word_start(run, following, scan.tape.joined, upright=scan.upright)
    for position in range(start, start + letters):
        scan.letter(scan.texts[position], position)
    scan.at = end
    if word := run[letters:].replace(r"\_", "_"):
        form = Form.TEXT if word in tex.CONNECTIVES else Form.WORD
        scan.emit(form, word, start + letters)
    return None


def _number(scan: Scan, text: str, start: int) -> None:
    digits, end = scan.tape.match(_NUMBER, start, scan.end)
    if text == "." and (scan.size or not digits or scan.texts[start - 1 : start] == ["."]):
        return scan.sign(text, start)
    scan.at = end
    return scan.emit(
        Form.NUMBER, _THOUSANDS.sub("", digits.replace(" ", "")).replace("{,}", "."), start
    )


def _script(scan: Scan, text: str, start: int) -> None:
    apart = scan.spaced or not scan.found or scan.found[-1].sign in tex.RELATIONS | tex.PLUSES
    if apart and _hypergeometric(scan, start):
        return
    first, last = scan.argument()
    detached = scan.texts[max(start - 2, 0) : start] == ["{", "}"]
    if scan.found and scan.found[-1].sign in _ANNOTATED and first < last and not detached:
        sign = scan.found.pop()
        remarked(scan, sign.sign, sign.start, (first, last))
    elif inner := scan.inside(first, last):
        # The inner script of `W_{_t}` only sets it lower.
        lowered = not inner[1:] and inner[0].form is Form.SCRIPT
        scan.emit(Form.SCRIPT, text, start, inner[0].parts[0] if lowered else inner)
    elif last == scan.at:
        scan.emit(Form.JUNK, "the formula ends too soon", start)


def _hypergeometric(scan: Scan, start: int) -> bool:
    name, end = scan.tape.match(_HYPERGEOMETRIC, start, scan.end)
    if name:
        scan.at = end
        scan.emit(Form.WORD, "F".join(filter(str.isdigit, name)), start)
    return bool(name)


def _group(scan: Scan, text: str, start: int) -> None:
    if start not in scan.tape.partners:
        problem = "is never closed" if text == "{" else "closes nothing"
        return scan.emit(Form.STRAY, f"this bracket {problem}", start)
    if _hypergeometric(scan, start):
        return None
    scan.at = start
    inner = scan.inside(*scan.argument())
    if not inner and scan.found and scan.found[-1].form is Form.SCRIPT:
        scan.found[-1].note = "closed"  # so that another script may follow
    if _binds(scan, inner):
        return scan.emit(Form.GROUP, "", start, inner)
    return scan.unwrap(inner, start, whole=False)


def _binds(scan: Scan, inner: Lexemes) -> bool:
    """Whether braces around these mean something."""
    if len(inner) < 2:
        return False
    if any(lexeme.sign in (r"\over", r"\choose", r"\atop") for lexeme in inner):
        return True
    if inner[-1].form is Form.SCRIPT and scan.tape.next(scan.at) in ("^", "'"):
        first, last, _ = scan.tape.argument(scan.at + 1, scan.end)
        blank = first < last and set(scan.texts[first:last]) <= {"{", "}"}
        return not blank and any(lexeme.text == "^" for lexeme in inner[-2:])
    before = [lexeme for lexeme in scan.found[-3:] if lexeme.form is not Form.SCRIPT]
    return bool(before) and before[-1].form is Form.WORD and before[-1].text in tex.FUNCTIONS


def _paired(scan: Scan, text: str, start: int) -> None:
    parts = scan.inside(*scan.argument()), scan.inside(*scan.argument())
    scan.emit(Form.COMMAND, tex.PAIRED[text], start, *parts)


def _root(scan: Scan, text: str, start: int) -> None:
    first, last, scan.at = scan.tape.option(scan.at, scan.end)
    degree = [scan.inside(first, last)] if first < last else []
    scan.emit(Form.COMMAND, "sqrt", start, scan.inside(*scan.argument()), *degree)


def _accent(scan: Scan, text: str, start: int) -> None:
    if text[0] == "\\":
        scan.emit(Form.MARK, tex.ACCENTS[text], start, scan.inside(*scan.argument()))
    elif scan.found and scan.found[-1].form is Form.LETTER:
        scan.emit(Form.MARK, tex.ACCENTS[text], scan.found[-1].start, [scan.found.pop()])


def _face(scan: Scan, text: str, start: int) -> None:
    (first, last), face = scan.argument(), tex.FACES[text]
    name = "".join(scan.texts[first:last])
    if face != "bold" and re.fullmatch("[A-Z][a-zA-Z]+", name):  # such as 𝒢𝒫
        return scan.emit(Form.MARK, face, start, [Lexeme(Form.WORD, name, first, last)])
    return scan.unwrap(in_face(face, scan.inside(first, last, False)), start)


def _switch(scan: Scan, text: str, start: int) -> None:
    first, scan.at, face = scan.at, scan.end, tex.SWITCHES[text]
    inner = scan.inside(first, scan.end, not face)
    scan.unwrap(in_face(face, inner) if face else inner, start)


def _braced(scan: Scan, text: str, start: int) -> None:
    inner = scan.inside(*scan.argument())
    if scan.tape.next(scan.at) in ("_", "^"):
        scan.argument()
        scan.argument()
    scan.unwrap(inner, start, whole=False)


def _substack(scan: Scan, text: str, start: int) -> None:
    scan.emit(Form.TABLE, "subarray", start, scan.inside(*scan.argument()))


def _modulus(scan: Scan, text: str, start: int) -> None:
    scan.add(sign_at("mod", start, scan.at))
    scan.emit(Form.GROUP, "", scan.at, scan.inside(*scan.argument()))


def _other(scan: Scan, text: str, start: int) -> None:
    if text[0] != "\\":
        return scan.sign(text, start) if text.isascii() else scan_character(scan, text, start)
    command, _, name = text.removesuffix("}").partition("{")
    if command in (r"\label", r"\tag"):
        return scan.tape.labels.append((start, name))
    if command == r"\eqref":
        return scan.emit(Form.TEXT, text, start, note="<>")
    if command == r"\Sexpr":
        return scan.emit(Form.UNKNOWN, name, start)
    if command in (r"\begin", r"\end"):
        return _environment(scan, name.rstrip("*"), start)
    # Markdown asks for `x\_i`, lest the underscore begin an emphasis.
    if text == r"\_" and scan.found and not scan.tape.match(_RUN, scan.at, scan.end)[0][1:]:
        return _script(scan, "_", start)
    if _FACE_MACRO.fullmatch(text) and scan.tape.next(scan.at) == "{":
        is_blackboard = text == r"\bb" and "".join(scan.texts[scan.at : scan.at + 3]) in (
            "{E}",
            "{R}",
        )
        return _face(scan, r"\mathbb" if is_blackboard else r"\mathbf", start)
    if _NO_NUMBER_MACRO.fullmatch(text):
        return None
    if _TRANSPOSE_MACRO.fullmatch(text):
        sign = sign_at("⊤", start, scan.at)
        is_bare = bool(scan.found) and scan.found[-1].sign in ("", ")", "]")
        return scan.emit(Form.SCRIPT, "^", start, [sign]) if is_bare else scan.add(sign)
    if text not in tex.NAMED and scan.at in scan.tape.partners and scan.texts[scan.at] == "{":
        while scan.at < scan.end and scan.texts[scan.at] == "{":
            scan.inside(*scan.argument())
        return scan.emit(Form.JUNK, f"cannot read {text} here", start)
    for face, pattern in _LETTER_MACROS.items():
        if (spelt := pattern.fullmatch(text)) and text not in tex.NAMED:
            letter = Lexeme(Form.LETTER, _GREEK.get(spelt[1], spelt[1]), start, scan.at)
            return scan.emit(Form.MARK, face, start, [letter])
    if not text[1:].isalpha():
        return scan.emit(Form.JUNK, f"cannot read {text} here", start)
    return scan.emit(Form.WORD, text[1:], start, note="operator" * (text in tex.NAMED))


def _environment(scan: Scan, name: str, start: int) -> None:
    if start not in scan.tape.partners:
        return scan.emit(Form.STRAY, "this environment has only one end", start)
    inner = scan.inside(scan.at, end := scan.tape.partners[start])
    scan.at = end + 1
    return scan.emit(Form.TABLE, name, start, inner)


_KINDS: list[tuple[Iterable[str], Rule]] = [
    ([""], _other),
    ([*tex.SIGNS, *tex.SIGNS.values(), *"+,;!"], Scan.sign),
    ([*tex.LETTERS, *tex.LETTERS.values()], Scan.letter),
    (ascii_letters, _run),
    ("0123456789.", _number),
    ("^_", _script),
    ("{}", _group),
    (tex.SPACES, _space),
    (tex.SIZES, _sized),
    (tex.PAIRED, _paired),
    (tex.ACCENTS, _accent),
    (tex.FACES, _face),
    (tex.SWITCHES, _switch),
    ([r"\sqrt"], _root),
    ([r"\underbrace", r"\overbrace", r"\underbracket", r"\overbracket"], _braced),
    ([r"\substack"], _substack),
    ([r"\pmod"], _modulus),
]
_RULES = {spelling: rule for spellings, rule in _KINDS + TEXT_RULES for spelling in spellings}
