"""Find the `$…$` formulas in an author's text. Any other TeX there stays text."""

import re
import unicodedata
from collections.abc import Iterator

from sharpen_sym.report.blocks import InlineMath
from sharpen_sym.report.escaping import GREEK, MATH_CHARACTERS

# As in Pandoc, so that "from $5 to $10" holds no formula.
_FORMULA = re.compile(r"(?<![\\$])\$(?=[^\s$])([^$]{1,2000})(?<=[^\s\\])\$(?![\d$])")
_TOKEN = re.compile(r"\\(?:text|mathrm|operatorname)\{[a-zA-Z0-9 .,-]+\}|\\[a-zA-Z]+|\\.|\S")
_PLAIN = re.compile(r"[a-zA-Z0-9+\-=<>()\[\]|/.,;:!?*]|\\\w+\{.*")
_WORDS = "ln log exp lim max min sup inf arg det dim sin cos tan arctan sinh cosh tanh Pr"
_SHOWN = {tex: sign for sign, tex in reversed(MATH_CHARACTERS.items()) if tex[0] == "\\"}
_SHOWN |= {f"\\{word}": word for word in _WORDS.split()}
_MORE = (
    "≤le ≥ge ≠ne …ldots …dots …cdots ∑sum ∏prod |lvert |rvert ‖lVert ‖rVert ‖Vert "
    "{{ }} %% _, _; _quad ⋆star ∗ast ′prime →rightarrow"
)
_SHOWN |= {f"\\{pair[1:]}": pair[0].replace("_", " ") for pair in _MORE.split()}
# The commands that take arguments: how many, and how they read as plain text.
_BUILDERS = {r"\frac": "({})/({})", r"\tfrac": "({})/({})", r"\binom": "C({}, {})"}
_BUILDERS |= {r"\sqrt": "√({})", r"\hat": "{}\u0302", r"\widehat": "{}\u0302", r"\dot": "{}\u0307"}
_BUILDERS |= {r"\bar": "{}\u0304", r"\overline": "{}\u0304", r"\underline": "{}\u0332"}
_BUILDERS |= {r"\tilde": "{}\u0303", r"\widetilde": "{}\u0303"}
_BUILDERS |= {f"\\math{face}": "{}" for face in ("bf", "cal", "bb", "sf", "rm")}
_BUILDERS |= {r"\boldsymbol": "{}"}
_FENCES = re.compile(r"[()\[\]|.]|\\[{}|]|\\[lr](?:angle|vert|Vert)")
_LONE = [*GREEK.values(), "infty", "top", "prime", "ast", "star", "dagger", "perp", "circ", "pm"]
_SYMBOL = re.compile(rf"\\({'|'.join(_LONE)})")
_DEEPEST = 30


class _NoFormula(Exception):
    """It has a command that is not listed here, or would not compile."""


def with_formulas(text: str) -> list[str | InlineMath]:
    return [part if isinstance(part, str) else InlineMath(part[0]) for part in _parts(text)]


def in_brackets(tag: str) -> list[str | InlineMath]:
    return with_formulas(f"({tag})") if tag else []


def as_plain(text: str) -> str:
    """For where nothing can be typeset."""
    return "".join(part if isinstance(part, str) else part[1] for part in _parts(text))


def _parts(text: str) -> Iterator[str | tuple[str, str]]:
    start = 0
    for match in _FORMULA.finditer(text):
        spelled = (c if c.isascii() else MATH_CHARACTERS.get(c, c) + " " for c in match[1])
        tex = re.sub(r"'\s+(?=['^])", "'", "".join(spelled).strip())
        try:
            shown = _row(["", *_TOKEN.findall(tex)[::-1]], end="", depth=0)
        except _NoFormula:
            continue
        yield from (text[start : match.start()], (tex, unicodedata.normalize("NFC", shown)))
        start = match.end()
    yield text[start:]


def _row(tokens: list[str], end: str, depth: int) -> str:
    """Consume tokens, from the end of the list, up to `end`. The result is their plain text."""
    shown, scripts = "", ""
    while tokens[-1] != end:
        if (mark := tokens[-1]) not in ("_", "^", "'"):
            item, scripts = _item(tokens, depth), ""
            spaced = item in (*"=<>≤≥≠≈∝∼→∈", *_WORDS.split())
            shown += f" {item} " if spaced else item + " " * (item == ",")
            continue
        if "^" in scripts if mark != "_" else "_" in scripts:
            raise _NoFormula
        tokens.pop()
        scripts += "^" if mark == "'" and tokens[-1] == "_" else mark
        is_word = tokens[-1].startswith((r"\text{", r"\mathrm{"))
        item = "" if mark == "'" else (_item if is_word else _argument)(tokens, depth)
        shown += mark + (f"({item})" if item[1:] and not item.isalnum() else item)
    tokens.pop()
    return " ".join(shown.split())


def _argument(tokens: list[str], depth: int) -> str:
    """Without braces, TeX takes one token, and that must be a symbol."""
    if tokens[-1].startswith("\\") and not _SYMBOL.fullmatch(tokens[-1]):
        raise _NoFormula
    return _item(tokens, depth)


def _item(tokens: list[str], depth: int) -> str:
    if depth > _DEEPEST or not (token := tokens.pop()):
        raise _NoFormula
    if token == "{":
        return _row(tokens, "}", depth + 1)
    if token == r"\left":
        return _fence(tokens) + _row(tokens, r"\right", depth + 1) + _fence(tokens)
    if token in _BUILDERS and tokens[-1] != "[":
        pattern = _BUILDERS[token]
        return pattern.format(*(_argument(tokens, depth + 1) for _ in range(pattern.count("{}"))))
    if token in _SHOWN:
        return _SHOWN[token]
    if _PLAIN.fullmatch(token):
        return token.partition("{")[2][:-1] or token
    raise _NoFormula


def _fence(tokens: list[str]) -> str:
    if not _FENCES.fullmatch(tokens[-1]):
        raise _NoFormula
    return _item(tokens, 0).strip(".")
