"""A piece of typeset mathematics, and the rules for setting pieces side by side."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sharpen_sym.report.math.lines import BETWEEN_FACTORS, width


class Grip(IntEnum):
    """How well a piece holds together, loosest first."""

    SUM = 0  # a + b, -a
    OPEN = 1  # ∑ a, which takes in whatever follows it
    SLASH = 2  # a/b
    PRODUCT = 3
    FACTOR = 4  # a², ln(a) or a fraction: not the base of a power
    ATOM = 5


class TexPiece(NamedTuple):
    tex: str
    rank: Grip = Grip.ATOM

    def at_least(self, rank: Grip) -> "TexPiece":
        if self.rank >= rank:
            return self
        return TexPiece(bracketed(self.tex, "[]" if "(" in self.tex else "()"))


_WIDEST_SHORT = 4
_TALL = re.compile(r"\\(?:frac|binom|sum|prod|int|lim|begin)(?![a-z])")
_GROUP = re.compile(r"\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]|\\left\|.*?\\right\|")
_SLOT = re.compile(r"#(\d)")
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
    wide_sum = factor.rank is Grip.SUM and width(tex) > 1.5 * _WIDEST_SHORT
    beside = over_a_number and (wide_sum or tex.startswith(r"\ln"))
    return beside or tex.startswith(r"\exp") or is_tall(tex)


def is_short(tex: str) -> bool:
    """Such as 1/(2g), or (ν + 1)/2."""
    halved = re.fullmatch(r"\(([^()]*)\)/\d", tex)
    tex = halved[1] if halved else tex
    has_call = re.search(r"[\w}]\(", tex)
    return not (has_call or is_tall(tex)) and width(tex) <= _WIDEST_SHORT


def bracketed(tex: str, pair: str = "()") -> str:
    return rf"\left{pair[0]}{tex}\right{pair[1]}" if is_tall(tex) else f"{pair[0]}{tex}{pair[1]}"


def called(head: str, arguments: str, pair: str = "()") -> str:
    return head + (r"\!" if is_tall(arguments) else "") + bracketed(arguments, pair)


def outermost(tex: str) -> str:
    """What stands outside all brackets and braces."""
    count = 1
    while count:
        tex, count = _GROUP.subn("@", tex)
    return tex


@lru_cache(maxsize=1024)
def given(tex: str) -> TexPiece:
    r"""LaTeX from a template or an author, who may well call a symbol `1-\alpha` or `\sigma^2`."""
    outside = outermost(tex)
    if re.search(r"(?<![_^])[-+]", outside):
        return TexPiece(tex, Grip.SUM)
    if "/" in outside:
        return TexPiece(tex, Grip.SLASH)
    loose = re.search(r"[\^']|(?<!\\)!|\\frac|\\sqrt", outside) or _OPERATOR_NAME.match(tex)
    return TexPiece(tex, Grip.FACTOR if loose else Grip.ATOM)


def slots(template: str) -> set[int]:
    """The positions of the arguments that a template shows."""
    return {int(digit) - 1 for digit in _SLOT.findall(template)}


def spelled_out(template: str, letters: Sequence[str]) -> str:
    return _SLOT.sub(lambda slot: letters[int(slot[1]) - 1], template)


def filled(template: str, argument: Callable[[int, bool], TexPiece]) -> TexPiece:
    """`argument` is told the position, and whether the slot is in a subscript or superscript."""
    texts = []
    for position, in_script, least, pattern in _slots_of(template):
        texts.append(pattern % argument(position, in_script).at_least(least).tex)
    frame = _CALL.sub(r"\\!\\left(\1\\right)", template) if is_tall("".join(texts)) else template
    return TexPiece(_SLOT.sub(lambda _: texts.pop(0), frame), given(template).rank)


@lru_cache(maxsize=1024)
def _slots_of(template: str) -> list[tuple[int, bool, Grip, str]]:
    """For each slot: its argument, if it is in a script, the rank it needs, and its padding."""
    found = []
    for slot in _SLOT.finditer(template):
        before, after = template[: slot.start()], template[slot.end() :]
        bare_script = before.endswith(("_", "^"))
        enclosed = bare_script or (_OPENS.search(before) and _CLOSES.match(after))
        padded = " " * before[-1:].isalpha() + "%s" + " " * after[:1].isalpha()
        needs = Grip.SUM if enclosed else Grip.ATOM
        in_script = bool(_IN_SCRIPT.search(before))
        found.append((int(slot[1]) - 1, in_script, needs, "{%s}" if bare_script else padded))
    return found


def product(factors: Sequence[TexPiece]) -> TexPiece:
    if len(factors) <= 1:
        return factors[0] if factors else TexPiece("1")
    last = factors[-1] if factors[-1].rank is Grip.OPEN else factors[-1].at_least(Grip.PRODUCT)
    texts = [factor.at_least(Grip.PRODUCT).tex for factor in factors[:-1]] + [last.tex]
    tex = texts[0]
    for left, right in pairwise(texts):
        tex += BETWEEN_FACTORS * (not left.isdigit()) + _gap(left, right) + right
    return TexPiece(tex, min(last.rank, Grip.PRODUCT))


def _gap(left: str, right: str) -> str:
    """What keeps neighbours from being read as one number, a call, or a differential."""
    number = left.replace(".", "").isdigit()
    if right[:1].isdigit() or left == "d" or (number and right.startswith(r"\frac")):
        return r" \cdot "
    if right.startswith(r"\frac") and left.startswith(r"\frac"):
        return r" \cdot "
    if right.startswith(("(", "[", r"\left(", r"\left[")):
        return "" if number or left.startswith(("(", r"\frac")) else r"\,"
    if _OPERATOR_NAME.match(right) or number or left.endswith((r"\right)", r"\right]")):
        return " "
    spaced = left.endswith((")", "]", "!")) or left.startswith((r"\sqrt", *_STARTS_WITH_WORD))
    return r"\," if spaced or right.startswith(_STARTS_WITH_WORD) else " "
