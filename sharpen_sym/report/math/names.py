r"""Names as LaTeX, the way `from_latex` reads them back: `beta_hat_0` is `\hat{\beta}_0`."""

import re
import unicodedata
from functools import lru_cache

from sharpen_sym.report.escaping import GREEK, MATH_ACCENTS, MATH_CHARACTERS

_LETTERS = {*GREEK.values(), "hbar"}
_ACCENTS = {name: name for name in ("hat", "bar", "tilde", "dot", "ddot", "check", "breve")} | {
    "under": "underline",
    "bold": "boldsymbol",
    "cal": "mathcal",
    "bb": "mathbb",
    "frak": "mathfrak",
}
_ABOVE = {"star": "*", "prime": r"\prime", "plus": "+", "minus": "-"}
_BELOW = _ABOVE | {"dot": r"\bullet", "infty": r"\infty", "given": r"\mid"}
_NUMBERED = re.compile(rf"([a-zA-Z]|{'|'.join(sorted(_LETTERS))})([0-9]+)")
_IN_WORDS = MATH_CHARACTERS | {c: "\\" + c for c in "#%&_{}"}
_IN_WORDS |= {"\\": r"\backslash", "^": r"\wedge", " ": r"\;", "'": r"\prime"}


def upright(word: str, font: str = "mathrm") -> str:
    """Any text at all, inside a formula."""

    def glyph(character: str) -> str:
        if character in _IN_WORDS:
            return _IN_WORDS[character] + " " * _IN_WORDS[character][-1].isalpha()
        return character if " " < character <= "~" else f"[U{ord(character):04X}]"

    return rf"\{font}{{{''.join(map(glyph, word))}}}"


def script(mark: str, tex: str) -> str:
    return f"{mark}{tex}" if len(tex) == 1 and tex.isalnum() else f"{mark}{{{tex}}}"


def numbered(name: str) -> str:
    """`x1` is short for `x_1`."""
    return "_".join(match.groups()) if (match := _NUMBERED.fullmatch(name)) else name


@lru_cache(maxsize=4096)
def name_latex(name: str, indices: str = "") -> str:
    """`indices` is LaTeX, and joins the name's own subscript."""
    stem, *parts = _spelled(name).split("_")
    if not (stem and all(parts)):
        stem, parts = name, []
    tex, above = _word(stem, longest_italic=1), []
    while parts and parts[0] in _ACCENTS:
        tex = rf"\{_ACCENTS[parts.pop(0)]}{{{tex}}}"
    while parts and parts[0] in _ABOVE:
        above.append(_ABOVE[parts.pop(0)])
    if parts[:1] == ["up"] and parts[1:]:
        above.append(f"({_word(parts[1], longest_italic=1)})")
        parts = parts[2:]
    below = [_BELOW.get(part) or _word(part, longest_italic=2) for part in parts]
    subscript = ",".join(filter(None, [*below, indices])).replace(r",\mid,", r" \mid ")
    return (
        tex
        + (script("_", subscript) if subscript else "")
        + (script("^", " ".join(above)) if above else "")
    )


def _spelled(name: str) -> str:
    """`σ̂₀` as `σ_hat_0`."""
    if name.isascii():
        return name
    plain = unicodedata.normalize("NFKD", re.sub("(?<!_)[₀-₉]+", r"_\g<0>", name))
    return "".join(f"_{MATH_ACCENTS[c]}" if c in MATH_ACCENTS else c for c in plain)


def _word(word: str, longest_italic: int) -> str:
    if word in _LETTERS or word in GREEK:
        return "\\" + GREEK.get(word, word)
    short = word.isascii() and word.isalnum() and sum(map(str.isalpha, word)) <= longest_italic
    return word if short and (longest_italic > 1 or len(word) == 1) else upright(word)
