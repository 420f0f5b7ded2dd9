"""The LaTeX strings that the printer combines: precedence, brackets, templates and names.

A `TexPiece` is LaTeX with its precedence, so that a parent knows when to bracket it. A *template*
is LaTeX with numbered *slots* for arguments: "f(#1)" takes a + b as it is, but "#1!" gives
(a + b)!. A *script* is a subscript or superscript. `name_latex`, near the end, typesets names.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sharpen_sym.report.math.lines import BETWEEN_FACTORS, width
from sharpen_sym.report.text import GREEK, MATH_ACCENTS, MATH_CHARACTERS


class Precedence(IntEnum):
    """How tightly a piece binds, loosest first."""

    SUM = 0  # a + b, -a
    OPEN = 1  # ∑ a, which takes in whatever follows it
    SLASH = 2  # a/b
    PRODUCT = 3
    FACTOR = 4  # a², ln(a) or a fraction: not the base of a power
    ATOM = 5


class TexPiece(NamedTuple):
    """The LaTeX of a subexpression, with its precedence."""

    tex: str
    precedence: Precedence = Precedence.ATOM

    def at_least(self, precedence: Precedence) -> "TexPiece":
        """Return the piece, in brackets if it binds more loosely than this."""
        if self.precedence >= precedence:
            return self
        return TexPiece(bracket(self.tex, "[]" if "(" in self.tex else "()"))


_WIDEST_SHORT = 4  # ems
_TALL = re.compile(r"\\(?:frac|binom|sum|prod|int|lim|begin)(?![a-z])")
_GROUP = re.compile(r"\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]|\\left\|.*?\\right\|")
_SLOT = re.compile(r"#(\d)")
# A slot between an opener and a closer needs no brackets.
_OPENS = re.compile(r"(?:[({\[,;|=]|\\mid|\\l(?:floor|ceil|vert|angle))\s*$")
_CLOSES = re.compile(r"\s*(?:[)}\],;|=]|\\mid|\\r(?:ight|floor|ceil|vert|angle))")
_IN_SCRIPT = re.compile(r"[_^](?:\{[^{}]*)?$")
_CALL = re.compile(r"(?<!\\left)(?<!\{)\(([^()]*#\d[^()]*)\)")
_STARTS_WITH_WORD = (r"\mathrm", r"\mathcal", r"\left|")
_OPERATOR_NAME = re.compile(
    r"\\(?:ln|log|exp|det|operatorname|(?:arc)?(?:sin|cos|tan|cot|sec|csc))"
)


def is_tall(tex: str) -> bool:
    return bool(_TALL.search(tex))


def is_large(factor: TexPiece, over_a_number: bool) -> bool:
    """Whether a factor is better beside a fraction than on top of it."""
    tex = factor.tex
    wide_sum = factor.precedence is Precedence.SUM and width(tex) > 1.5 * _WIDEST_SHORT
    beside = over_a_number and (wide_sum or tex.startswith(r"\ln"))
    return beside or tex.startswith(r"\exp") or is_tall(tex)


def is_short(tex: str) -> bool:
    """Whether a fraction is short enough for a slash, as 1/(2g) and (ν + 1)/2 are."""
    halved = re.fullmatch(r"\(([^()]*)\)/\d", tex)
    tex = halved[1] if halved else tex
    has_call = re.search(r"[\w}]\(", tex)
    return not (has_call or is_tall(tex)) and width(tex) <= _WIDEST_SHORT


def bracket(tex: str, pair: str = "()") -> str:
    return rf"\left{pair[0]}{tex}\right{pair[1]}" if is_tall(tex) else f"{pair[0]}{tex}{pair[1]}"


def call_tex(head: str, arguments: str, pair: str = "()") -> str:
    return head + (r"\!" if is_tall(arguments) else "") + bracket(arguments, pair)


def outside_brackets(tex: str) -> str:
    """Return the LaTeX with each group in brackets or braces replaced by "@"."""
    count = 1
    while count:
        tex, count = _GROUP.subn("@", tex)
    return tex


@lru_cache(maxsize=1024)
def parse_piece(tex: str) -> TexPiece:
    r"""Find the precedence of given LaTeX. An author may well call a symbol `1-\alpha`."""
    outside = outside_brackets(tex)
    if re.search(r"(?<![_^])[-+]", outside):
        return TexPiece(tex, Precedence.SUM)
    if "/" in outside:
        return TexPiece(tex, Precedence.SLASH)
    loose = re.search(r"[\^']|(?<!\\)!|\\frac|\\sqrt", outside) or _OPERATOR_NAME.match(tex)
    return TexPiece(tex, Precedence.FACTOR if loose else Precedence.ATOM)


def slots(template: str) -> set[int]:
    """Return the positions of the arguments that a template shows."""
    return {int(digit) - 1 for digit in _SLOT.findall(template)}


def fill_with_letters(template: str, letters: Sequence[str]) -> str:
    """Put these letters in the slots of a template, with no brackets."""
    return _SLOT.sub(lambda slot: letters[int(slot[1]) - 1], template)


def fill_template(template: str, argument: Callable[[int, bool], TexPiece]) -> TexPiece:
    """Put pieces in the slots of a template, with brackets where they are needed.

    `argument` is told the position, and whether the slot is in a subscript or superscript.
    """
    texts = []
    for position, in_script, least, pattern in _parse_slots(template):
        texts.append(pattern % argument(position, in_script).at_least(least).tex)
    frame = _CALL.sub(r"\\!\\left(\1\\right)", template) if is_tall("".join(texts)) else template
    return TexPiece(_SLOT.sub(lambda _: texts.pop(0), frame), parse_piece(template).precedence)


@lru_cache(maxsize=1024)
def _parse_slots(template: str) -> list[tuple[int, bool, Precedence, str]]:
    """Return each slot's argument, whether it is in a script, its precedence and its padding."""
    found = []
    for slot in _SLOT.finditer(template):
        before, after = template[: slot.start()], template[slot.end() :]
        bare_script = before.endswith(("_", "^"))
        enclosed = bare_script or (_OPENS.search(before) and _CLOSES.match(after))
        space_before = " " if before[-1:].isalpha() else ""
        space_after = " " if after[:1].isalpha() else ""
        padded = f"{space_before}%s{space_after}"
        needs = Precedence.SUM if enclosed else Precedence.ATOM
        in_script = bool(_IN_SCRIPT.search(before))
        found.append((int(slot[1]) - 1, in_script, needs, "{%s}" if bare_script else padded))
    return found


def product(factors: Sequence[TexPiece]) -> TexPiece:
    """Set factors side by side, with a possible line break between them."""
    if len(factors) <= 1:
        return factors[0] if factors else TexPiece("1")
    last = (
        factors[-1]
        if factors[-1].precedence is Precedence.OPEN
        else factors[-1].at_least(Precedence.PRODUCT)
    )
    texts = [factor.at_least(Precedence.PRODUCT).tex for factor in factors[:-1]] + [last.tex]
    tex = texts[0]
    for left, right in pairwise(texts):
        if not left.isdigit():
            tex += BETWEEN_FACTORS
        tex += _gap(left, right) + right
    return TexPiece(tex, min(last.precedence, Precedence.PRODUCT))


def _gap(left: str, right: str) -> str:
    """Return the space or dot that keeps two factors from reading as a number, a call or dx."""
    number = left.replace(".", "").isdigit()
    # x · 2, d · x, 2 · ½
    if right[:1].isdigit() or left == "d" or (number and right.startswith(r"\frac")):
        return r" \cdot "
    if right.startswith(r"\frac") and left.startswith(r"\frac"):
        return r" \cdot "
    # 2(a + b), but a thin space in f (a + b)
    if right.startswith(("(", "[", r"\left(", r"\left[")):
        return "" if number or left.startswith(("(", r"\frac")) else r"\,"
    if _OPERATOR_NAME.match(right) or number or left.endswith((r"\right)", r"\right]")):
        return " "
    spaced = left.endswith((")", "]", "!")) or left.startswith((r"\sqrt", *_STARTS_WITH_WORD))
    return r"\," if spaced or right.startswith(_STARTS_WITH_WORD) else " "


_LETTERS = {*GREEK.values(), "hbar"}
_ACCENTS = {name: name for name in ("hat", "bar", "tilde", "dot", "ddot", "check", "breve")} | {
    "under": "underline",
    "bold": "boldsymbol",
    "cal": "mathcal",
    "bb": "mathbb",
    "frak": "mathfrak",
}
_SUPERSCRIPTS = {"star": "*", "prime": r"\prime", "plus": "+", "minus": "-"}
_SUBSCRIPTS = _SUPERSCRIPTS | {"dot": r"\bullet", "infty": r"\infty", "given": r"\mid"}
_NUMBERED = re.compile(rf"([a-zA-Z]|{'|'.join(sorted(_LETTERS))})([0-9]+)")
_UPRIGHT_CHARACTERS = MATH_CHARACTERS | {c: "\\" + c for c in "#%&_{}"}
_UPRIGHT_CHARACTERS |= {"\\": r"\backslash", "^": r"\wedge", " ": r"\;", "'": r"\prime"}


def upright(word: str, font: str = "mathrm") -> str:
    """Return LaTeX that prints any text upright inside a formula."""

    def glyph(character: str) -> str:
        if character in _UPRIGHT_CHARACTERS:
            tex = _UPRIGHT_CHARACTERS[character]
            return tex + " " if tex[-1].isalpha() else tex
        return character if " " < character <= "~" else f"[U{ord(character):04X}]"

    return rf"\{font}{{{''.join(map(glyph, word))}}}"


def script(mark: str, tex: str) -> str:
    """Return a subscript or superscript, as `mark` is "_" or "^", with braces only if needed."""
    return f"{mark}{tex}" if len(tex) == 1 and tex.isalnum() else f"{mark}{{{tex}}}"


def expand_digits(name: str) -> str:
    """Expand `x1` to `x_1`, and leave any other name alone."""
    return "_".join(match.groups()) if (match := _NUMBERED.fullmatch(name)) else name


@lru_cache(maxsize=4096)
def name_latex(name: str, indices: str = "") -> str:
    r"""Return the LaTeX of a name, as `from_latex` reads it: `beta_hat_0` is `\hat{\beta}_0`.

    `indices` is LaTeX, and joins the name's own subscript.
    """
    stem, *parts = _expand_unicode(name).split("_")
    if not (stem and all(parts)):
        stem, parts = name, []
    tex, above = _name_part(stem, longest_italic=1), []
    while parts and parts[0] in _ACCENTS:  # x_bar
        tex = rf"\{_ACCENTS[parts.pop(0)]}{{{tex}}}"
    while parts and parts[0] in _SUPERSCRIPTS:  # x_star
        above.append(_SUPERSCRIPTS[parts.pop(0)])
    if parts[:1] == ["up"] and len(parts) > 1:  # x_up_k is x^{(k)}
        above.append(f"({_name_part(parts[1], longest_italic=1)})")
        parts = parts[2:]
    below = [_SUBSCRIPTS.get(part) or _name_part(part, longest_italic=2) for part in parts]
    subscript = ",".join(filter(None, [*below, indices])).replace(r",\mid,", r" \mid ")
    if subscript:
        tex += script("_", subscript)
    if above:
        tex += script("^", " ".join(above))
    return tex


def _expand_unicode(name: str) -> str:
    """Write accents and subscripts as suffixes: `σ̂₀` becomes `σ_hat_0`."""
    if name.isascii():
        return name
    plain = unicodedata.normalize("NFKD", re.sub("(?<!_)[₀-₉]+", r"_\g<0>", name))
    return "".join(f"_{MATH_ACCENTS[c]}" if c in MATH_ACCENTS else c for c in plain)


def _name_part(word: str, longest_italic: int) -> str:
    """Typeset one part of a name. It is upright if it has more than `longest_italic` letters."""
    if word in _LETTERS or word in GREEK:
        return "\\" + GREEK.get(word, word)
    short = word.isascii() and word.isalnum() and sum(map(str.isalpha, word)) <= longest_italic
    return word if short and (longest_italic > 1 or len(word) == 1) else upright(word)
