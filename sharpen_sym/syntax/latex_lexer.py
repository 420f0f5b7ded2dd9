"""The lexer's rules for mathematics: tokens to lexemes, with spacing, sizes and fonts resolved.

`_MATH_RULES`, at the end, says which function scans which tokens; add a new construct there.
The rules for text are in `words`. Bad input becomes an ERROR or UNMATCHED lexeme.
"""

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_letters

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, Rule, Scanner, Tape, sign_at
from sharpen_sym.syntax.spellings import LETTER_COMMANDS
from sharpen_sym.syntax.words import (
    TEXT_RULES,
    add_annotated_sign,
    apply_face,
    function_name_end,
    unicode_face,
    word_start,
)

# Digits, perhaps in groups of three (`1\,000`), then decimals (`.5` or `{,}5`) and an exponent.
_NUMBER = re.compile(
    r"""(?:[1-9]\d{0,2}(?:(?:\{,\}|\\,|,\\!)\d{3}(?!\d))+ | \d*) (?:(?:\.|\{,\}|(?<=\d)\.[ ])\d+)?
    (?:[eE](?![-+]1\b)[-+]?\d+(?![\^_]))?  # 2e-1 is twice e, less one""",
    re.VERBOSE | re.ASCII,
)
# A separator of thousands. After a leading 0, it is a decimal comma.
_THOUSANDS = re.compile(r"(?<!^0)(?:\{,\}|\\,|,\\!)(?=\d{3}(?!\d))")
# A run of letters that may be a word, such as `logit` or `log\_lik`; or any one character.
_RUN = re.compile(r"[a-zA-Z]{2,}(?:\\_[a-zA-Z]+)*|.")
# In upright type a word may also hold digits, hyphens and dots.
_UPRIGHT_RUN = re.compile(
    r"[a-zA-Z]{2,}(?:\d[a-zA-Z\d]*|(?:\\_|[-.])[a-zA-Z]{2,}|\\_\w+)*|[a-zA-Z]", re.ASCII
)
# The name of a hypergeometric function, such as `{}_2F_1`.
_HYPERGEOMETRIC = re.compile(r"(?:\{\s*\}\s*)?_\{?(\d)\}?\s*(?:\\!)?F_(?:\{(\d)\}|(\d))")
# The `_MACRO` patterns match names that authors commonly define, such as `\vect`, `\nn` and `\T`.
# A chapter is often read without the preamble that defines them.
_FACE_MACRO = re.compile(
    r"\\(?:b?[mM]at(?:rix|r)?|[mM]tx|b?[vV]ect?(?:or)?|[bB]v|[bB]old|bs|m?bf?|bb)"
)
_NO_NUMBER_MACRO = re.compile(r"\\n(?:n|on|o?num|nb)")
_GREEK = {command[1:]: letter for letter, command in LETTER_COMMANDS.items()}
# Usual macros for one letter in a face, such as `\bbR`, `\EE` and `\bx`.
_LETTER_MACROS = {
    "bb": re.compile(r"\\(?:bb(?=[A-Z])|(?=EE$)E|(?=PP$)P)([A-Z])"),
    "bold": re.compile(rf"\\(?:mb|b[fms]?|v)([a-zA-Z]|{'|'.join(_GREEK)})"),
}
_TRANSPOSE_MACRO = re.compile(r"\\(?:T|[tT]rans?(?:p|pose)?)")
_TAKES_REMARK = (tex.RELATIONS | tex.IMPLICATIONS) - {"⊥"}


def scan_formula(tape: Tape) -> Lexemes:
    """Return the lexemes of a whole formula."""
    return Scanner(tape, _RULES, 0, len(tape.texts)).lexemes()


def _scan_space(scan: Scanner, text: str, start: int) -> None:
    r"""Scan a narrow space. Three in a row separate two formulas, as a `\quad` does."""
    before = [each for each in scan.texts[max(start - 6, 0) : start] if each != " "]
    earlier, first, second = ("", "", "", *before)[-3:]
    if first in tex.SPACES and second in tex.SPACES and earlier not in tex.SPACES:
        scan.sign(tex.QUAD, start)
    scan.spaced = True


def _scan_size(scan: Scanner, text: str, start: int) -> None:
    scan.size = start, tex.SIZES[text]


def _scan_letters(scan: Scanner, text: str, start: int) -> None:
    """Scan a run of letters as single letters, a word, or single letters and then a word."""
    if scan.at == scan.end or not scan.texts[scan.at].isalpha():
        return scan.letter(text, start)
    run, end = scan.tape.match(_UPRIGHT_RUN if scan.upright else _RUN, start, scan.end)
    if end == start + 1:
        return scan.letter(text, start)
    following = "".join(scan.texts[end : end + 6]).lstrip()
    if not scan.upright and (length := function_name_end(run, following)):
        run, end, following = run[:length], start + length, "("
    letters = word_start(run, following, scan.tape.joined, upright=scan.upright)
    for position in range(start, start + letters):
        scan.letter(scan.texts[position], position)
    scan.at = end
    if word := run[letters:].replace(r"\_", "_"):
        form = Form.TEXT if word in tex.CONNECTIVES else Form.WORD
        scan.emit(form, word, start + letters)
    return None


def _scan_number(scan: Scanner, text: str, start: int) -> None:
    digits, end = scan.tape.match(_NUMBER, start, scan.end)
    if text == "." and (scan.size or not digits or scan.texts[start - 1 : start] == ["."]):
        return scan.sign(text, start)
    scan.at = end
    return scan.emit(
        Form.NUMBER, _THOUSANDS.sub("", digits.replace(" ", "")).replace("{,}", "."), start
    )


def _scan_script(scan: Scanner, text: str, start: int) -> None:
    """Scan a subscript or superscript. On a relation it is a remark, as in `=^{d}`."""
    apart = scan.spaced or not scan.found or scan.found[-1].sign in tex.RELATIONS | tex.PLUSES
    if apart and _accept_hypergeometric(scan, start):
        return
    first, last = scan.argument()
    detached = scan.texts[max(start - 2, 0) : start] == ["{", "}"]
    if scan.found and scan.found[-1].sign in _TAKES_REMARK and first < last and not detached:
        sign = scan.found.pop()
        add_annotated_sign(scan, sign.sign, sign.start, (first, last))
    elif inner := scan.inside(first, last):
        # The inner script of `W_{_t}` only sets it lower.
        lowered = len(inner) == 1 and inner[0].form is Form.SCRIPT
        scan.emit(Form.SCRIPT, text, start, inner[0].parts[0] if lowered else inner)
    elif last == scan.at:
        scan.emit(Form.ERROR, "the formula ends too soon", start)


def _accept_hypergeometric(scan: Scanner, start: int) -> bool:
    """Scan a name such as `{}_2F_1` if one starts here, and return whether one did."""
    name, end = scan.tape.match(_HYPERGEOMETRIC, start, scan.end)
    if name:
        scan.at = end
        scan.emit(Form.WORD, "F".join(filter(str.isdigit, name)), start)
    return bool(name)


def _scan_group(scan: Scanner, text: str, start: int) -> None:
    if start not in scan.tape.partners:
        problem = "is never closed" if text == "{" else "closes nothing"
        return scan.emit(Form.UNMATCHED, f"this bracket {problem}", start)
    if _accept_hypergeometric(scan, start):
        return None
    scan.at = start
    inner = scan.inside(*scan.argument())
    if not inner and scan.found and scan.found[-1].form is Form.SCRIPT:
        scan.found[-1].note = "closed"  # so that another script may follow
    if _braces_matter(scan, inner):
        return scan.emit(Form.GROUP, "", start, inner)
    return scan.unwrap(inner, start, whole=False)


def _braces_matter(scan: Scanner, inner: Lexemes) -> bool:
    r"""Whether the braces around these affect the meaning: `{a \over b}`, `{x^2}^3`, `\log{2x}`."""
    if len(inner) < 2:
        return False
    if any(lexeme.sign in (r"\over", r"\choose", r"\atop") for lexeme in inner):
        return True
    if inner[-1].form is Form.SCRIPT and scan.tape.peek(scan.at) in ("^", "'"):
        first, last, _ = scan.tape.argument(scan.at + 1, scan.end)
        blank = first < last and set(scan.texts[first:last]) <= {"{", "}"}
        return not blank and any(lexeme.text == "^" for lexeme in inner[-2:])
    before = [lexeme for lexeme in scan.found[-3:] if lexeme.form is not Form.SCRIPT]
    return bool(before) and before[-1].form is Form.WORD and before[-1].text in tex.FUNCTIONS


def _scan_fraction(scan: Scanner, text: str, start: int) -> None:
    parts = scan.inside(*scan.argument()), scan.inside(*scan.argument())
    scan.emit(Form.COMMAND, tex.FRACTIONS[text], start, *parts)


def _scan_root(scan: Scanner, text: str, start: int) -> None:
    first, last, scan.at = scan.tape.option(scan.at, scan.end)
    degree = [scan.inside(first, last)] if first < last else []
    scan.emit(Form.COMMAND, "sqrt", start, scan.inside(*scan.argument()), *degree)


def _scan_accent(scan: Scanner, text: str, start: int) -> None:
    r"""Scan a command such as `\hat`, or a combining character after its letter."""
    if text[0] == "\\":
        scan.emit(Form.MARK, tex.ACCENTS[text], start, scan.inside(*scan.argument()))
    elif scan.found and scan.found[-1].form is Form.LETTER:
        scan.emit(Form.MARK, tex.ACCENTS[text], scan.found[-1].start, [scan.found.pop()])


def _scan_face(scan: Scanner, text: str, start: int) -> None:
    (first, last), face = scan.argument(), tex.FACES[text]
    name = "".join(scan.texts[first:last])
    if face != "bold" and re.fullmatch("[A-Z][a-zA-Z]+", name):  # such as 𝒢𝒫
        return scan.emit(Form.MARK, face, start, [Lexeme(Form.WORD, name, first, last)])
    return scan.unwrap(apply_face(face, scan.inside(first, last, False)), start)


def _scan_switch(scan: Scanner, text: str, start: int) -> None:
    first, face = scan.at, tex.SWITCHES[text]
    scan.at = scan.end
    inner = scan.inside(first, scan.end, not face)
    scan.unwrap(apply_face(face, inner) if face else inner, start)


def _scan_underbrace(scan: Scanner, text: str, start: int) -> None:
    """Keep what the brace spans, and drop its caption."""
    inner = scan.inside(*scan.argument())
    if scan.tape.peek(scan.at) in ("_", "^"):
        scan.argument()
        scan.argument()
    scan.unwrap(inner, start, whole=False)


def _scan_substack(scan: Scanner, text: str, start: int) -> None:
    scan.emit(Form.TABLE, "subarray", start, scan.inside(*scan.argument()))


def _scan_pmod(scan: Scanner, text: str, start: int) -> None:
    scan.add(sign_at("mod", start, scan.at))
    scan.emit(Form.GROUP, "", scan.at, scan.inside(*scan.argument()))


def scan_unicode(scan: Scanner, text: str, start: int) -> None:
    """Scan a character outside ASCII, such as ², ½, 𝐱 or ŷ."""
    tag, plain = _decomposition_tag(text), unicodedata.normalize("NFKC", text)
    if tag in ("<super>", "<sub>"):
        while scan.at < scan.end and _decomposition_tag(scan.texts[scan.at]) == tag:
            scan.at += 1
        plain = unicodedata.normalize("NFKC", "".join(scan.texts[start : scan.at]))
        inner = _scan_replacement(scan, plain.replace("T", "⊤"), start)
        scan.emit(Form.SCRIPT, "^" if tag == "<super>" else "_", start, inner)
    elif tag == "<fraction>" and "⁄" in plain[:-1]:
        parts = [_scan_replacement(scan, part, start) for part in plain.split("⁄")]
        scan.emit(Form.COMMAND, "frac", start, *parts)
    elif tag == "<font>":
        inner, face = _scan_replacement(scan, plain, start), unicode_face(text)
        scan.unwrap(apply_face(face, inner) if face else inner, start)
    elif (accent := unicodedata.normalize("NFD", text)[1:]) in tex.ACCENTS:
        scan.emit(Form.MARK, tex.ACCENTS[accent], start, _scan_replacement(scan, text, start, 1))
    elif text.isalpha():
        scan.letter(text, start)
    else:
        scan.sign(text, start)


def _scan_replacement(scan: Scanner, plain: str, start: int, length: int | None = None) -> Lexemes:
    """Return the lexemes of `plain`, placed at the tokens that it replaces."""
    characters = list(unicodedata.normalize("NFD", plain)[:length])
    found = Scanner(Tape(characters), scan.rules, 0, len(characters)).lexemes()
    for lexeme in found:
        lexeme.start, lexeme.end = start, scan.at
    return found


def _decomposition_tag(text: str) -> str:
    """Return how Unicode derives the character from a plain one, such as "<super>"."""
    return unicodedata.decomposition(text[0]).partition(" ")[0]


def _scan_other(scan: Scanner, text: str, start: int) -> None:
    """Scan a token that has no rule of its own."""
    if text[0] != "\\":
        return scan.sign(text, start) if text.isascii() else scan_unicode(scan, text, start)
    command, _, name = text.removesuffix("}").partition("{")
    if command in (r"\label", r"\tag"):
        return scan.tape.labels.append((start, name))
    if command == r"\eqref":
        return scan.emit(Form.TEXT, text, start, note="<>")
    if command == r"\Sexpr":
        return scan.emit(Form.COMPUTED, name, start)
    if command in (r"\begin", r"\end"):
        return _scan_environment(scan, name.rstrip("*"), start)
    if text in tex.NAMED:
        return scan.emit(Form.WORD, text[1:], start, note="operator")
    # Markdown needs `x\_i`, so that the underscore does not begin an emphasis.
    if text == r"\_" and scan.found and not scan.tape.match(_RUN, scan.at, scan.end)[0][1:]:
        return _scan_script(scan, "_", start)
    return _scan_undefined_macro(scan, text, start)


def _scan_undefined_macro(scan: Scanner, text: str, start: int) -> None:
    """Guess what a macro means from its name. Failing that it is a word, if it has no arguments."""
    if _FACE_MACRO.fullmatch(text) and scan.tape.peek(scan.at) == "{":
        argument = "".join(scan.texts[scan.at : scan.at + 3])
        is_blackboard = text == r"\bb" and argument in ("{E}", "{R}")
        return _scan_face(scan, r"\mathbb" if is_blackboard else r"\mathbf", start)
    if _NO_NUMBER_MACRO.fullmatch(text):
        return None
    if _TRANSPOSE_MACRO.fullmatch(text):
        sign = sign_at("⊤", start, scan.at)
        is_bare = bool(scan.found) and scan.found[-1].sign in ("", ")", "]")
        return scan.emit(Form.SCRIPT, "^", start, [sign]) if is_bare else scan.add(sign)
    if scan.at in scan.tape.partners and scan.texts[scan.at] == "{":
        while scan.at < scan.end and scan.texts[scan.at] == "{":
            scan.inside(*scan.argument())  # to record the letters and labels in it
        return scan.emit(Form.ERROR, f"cannot read {text} here", start)
    for face, pattern in _LETTER_MACROS.items():
        if found := pattern.fullmatch(text):
            letter = Lexeme(Form.LETTER, _GREEK.get(found[1], found[1]), start, scan.at)
            return scan.emit(Form.MARK, face, start, [letter])
    if not text[1:].isalpha():
        return scan.emit(Form.ERROR, f"cannot read {text} here", start)
    return scan.emit(Form.WORD, text[1:], start)


def _scan_environment(scan: Scanner, name: str, start: int) -> None:
    if start not in scan.tape.partners:
        return scan.emit(Form.UNMATCHED, "this environment has only one end", start)
    end = scan.tape.partners[start]
    inner = scan.inside(scan.at, end)
    scan.at = end + 1
    return scan.emit(Form.TABLE, name, start, inner)


_MATH_RULES: list[tuple[Iterable[str], Rule]] = [
    ([""], _scan_other),
    ([*tex.SIGNS, *tex.SIGNS.values(), *"+,;!"], Scanner.sign),
    ([*tex.LETTERS, *tex.LETTERS.values()], Scanner.letter),
    (ascii_letters, _scan_letters),
    ("0123456789.", _scan_number),
    ("^_", _scan_script),
    ("{}", _scan_group),
    (tex.SPACES, _scan_space),
    (tex.SIZES, _scan_size),
    (tex.FRACTIONS, _scan_fraction),
    (tex.ACCENTS, _scan_accent),
    (tex.FACES, _scan_face),
    (tex.SWITCHES, _scan_switch),
    ([r"\sqrt"], _scan_root),
    ([r"\underbrace", r"\overbrace", r"\underbracket", r"\overbracket"], _scan_underbrace),
    ([r"\substack"], _scan_substack),
    ([r"\pmod"], _scan_pmod),
]
_RULES = {spelling: rule for spellings, rule in _MATH_RULES + TEXT_RULES for spelling in spellings}
