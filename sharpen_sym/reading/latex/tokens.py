"""LaTeX to tokens. Spacing, sizing and fonts are resolved here, and nothing is refused."""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from sharpen_sym.reading.latex import vocabulary as words


class Kind(Enum):
    LETTER = auto()  # x, or alpha
    WORD = auto()  # an upright name, such as Var
    DIGIT = auto()
    PROSE = auto()  # \text{for all}
    SIGN = auto()


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int
    spaced: bool = False  # after an explicit space, such as `\,`
    note: str = ""  # its size, "upright", or what is written above it


_PIECE = re.compile(
    r"""\s+ | %[^\n]*
    | \\\\\*?(?:\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?
    | \\not\s*= | \\operatorname\*? | \\(?:[a-zA-Z]+|.)
    | [a-zA-Z]+(?![\u0300-\u036f]) | := | =: | <= | >= | \.\.\.
    | [⁰¹²³⁴-⁹⁺⁻ⁿⁱ]+ | [₀-₋ᵢⱼₖₙₜ]+ | .[\u0300-\u036f]?""",
    re.VERBOSE | re.DOTALL,
)
_ARGUMENT = re.compile(r"\*?\s*(\\[a-zA-Z]+|\\?.)", re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_NAME = re.compile(r"[a-zA-Z](?:[a-zA-Z0-9]|\\_|-(?=[a-zA-Z]{2}))*")
_SWITCHED_NAME = re.compile(r"\s*([a-zA-Z]+)\s*(?=\})")
_ROOT = re.compile(r"\s*(\([^()]*\)|[\d.]+|\w)")
_TEXT_SIZE = re.compile(r"\\(?:small|footnotesize|scriptsize|tiny)\b")
_DEFINES = re.compile(r"def|\\Delta|\\triangle")
_DEEPEST = 20


def argument_at(text: str, at: int, end: int) -> tuple[int, int, int]:
    """Where the content of a command's argument starts and stops, and where the text goes on."""
    if not (first := _ARGUMENT.match(text, at, end)):
        return end, end, end
    if first[1] != "{":
        return first.start(1), first.end(), first.end()
    depth = 0
    for brace in _BRACE.finditer(text, first.start(1), end):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return first.end(), brace.start(), brace.end()
    return first.end(), end, end


def tokenize(text: str) -> list[Token]:
    return list(_Scanner(text, 0, len(text), 0).tokens())


class _Scanner:
    def __init__(self, text: str, start: int, end: int, depth: int) -> None:
        self.text, self.at, self.end, self.depth = text, start, end, depth

    def tokens(self) -> Iterator[Token]:
        spaced, size, size_start = False, "", 0
        while match := _PIECE.match(self.text, self.at, self.end):
            piece, start, self.at = match[0], match.start(), match.end()
            if piece in words.SPACES:
                spaced = True
            elif piece in words.SIZES:
                size, size_start = piece.replace("\\m", "\\", piece != r"\middle"), start
            elif piece in words.IGNORED_WITH_ARGUMENT:
                self._argument()
            elif not (piece.isspace() or piece[0] == "%" or piece in words.IGNORED):
                for token in self._read(piece, start):
                    if size:
                        token = _sized(token, size)._replace(start=size_start)
                    yield token._replace(spaced=True) if spaced else token
                    spaced, size = False, ""

    def _argument(self) -> tuple[int, int]:
        start, stop, self.at = argument_at(self.text, self.at, self.end)
        return start, stop

    def _inside(self, start: int, stop: int) -> list[Token]:
        if self.depth > _DEEPEST:
            return [Token(Kind.SIGN, self.text[start:stop], start, stop)]
        return list(_Scanner(self.text, start, stop, self.depth + 1).tokens())

    def _read(self, piece: str, start: int) -> list[Token]:
        def token(kind: Kind, text: str, note: str = "") -> Token:
            return Token(kind, text, start, self.at, note=note)

        if piece.isascii() and piece.isalpha():
            if piece in words.BARE_WORDS:
                return [token(Kind.WORD, piece)]
            return [Token(Kind.LETTER, c, i, i + 1) for i, c in enumerate(piece, start)]
        if piece in "0123456789":
            return [token(Kind.DIGIT, piece)]
        if piece in words.GREEK:
            return [token(Kind.LETTER, piece[1:])]
        if piece[0] == "\\" and piece[1:] in words.COMMAND_WORDS:
            return [token(Kind.WORD, piece[1:])]
        if piece.rstrip("*") in words.UPRIGHT or piece in words.TEXTS:
            return self._upright(piece, start)
        if piece in (r"\begin", r"\end"):
            name = self.text[slice(*self._argument())]
            if piece == r"\begin" and name in ("array", "alignedat"):
                self._argument()
            return [] if name in words.LAYOUTS else [token(Kind.SIGN, piece, name)]
        if piece in (r"\overset", r"\stackrel", r"\underset"):
            return self._annotated(piece, start)
        if piece.startswith("\\\\"):
            return [token(Kind.SIGN, "\\\\")]
        if piece == "√" and (root := _ROOT.match(self.text, self.at, self.end)):
            self.at = root.end()
            radicand = self._inside(*root.span(1))
            return [token(Kind.SIGN, r"\sqrt"), *_braced(radicand, start, self.at)]
        if piece.isascii() or piece in words.SIGNS:
            return [token(Kind.SIGN, words.SIGNS.get(re.sub(r"\s", "", piece), piece))]
        if (spelled := _spell(piece)) is None:
            return [token(Kind.SIGN, piece)]
        return [part._replace(start=start, end=self.at) for part in tokenize(spelled)]

    def _upright(self, command: str, start: int) -> list[Token]:
        if command in (r"\rm", r"\sf"):
            if not (switched := _SWITCHED_NAME.match(self.text, self.at, self.end)):
                return []
            (first, last), self.at = switched.span(1), switched.end()
        else:
            first, last = self._argument()
        content = self.text[first:last]
        if _NAME.fullmatch(content) and content not in words.CONNECTIVES:
            kind = Kind.WORD if len(content) > 1 else Kind.LETTER
            name = content.replace("\\_", "_").replace("-", "_")
            return [Token(kind, name, start, self.at, note="upright")]
        if command not in words.TEXTS and content.strip(" ~\\,;") not in words.CONNECTIVES:
            return _braced(self._inside(first, last), start, self.at)
        found = []
        for position, part in enumerate(content.split("$")):
            if position % 2:
                found += self._inside(first, first + len(part))
            elif said := _TEXT_SIZE.sub("", part).strip(" \n~\\"):
                kind = Kind.SIGN if said in ",.;" else Kind.PROSE
                end = self.at if first + len(part) == last else first + len(part)
                found.append(Token(kind, said, first if position else start, end))
            first += len(part) + 1
        return found

    def _annotated(self, command: str, start: int) -> list[Token]:
        """A sign with a remark above or below it, or a limit with its variable."""
        remark, below = self._argument(), self._inside(*self._argument())
        note = self.text[slice(*remark)].strip()
        if len(below) != 1 or below[0].kind is not Kind.SIGN:
            return [Token(Kind.SIGN, command, start, self.at)]
        sign = ":=" if below[0].text == "=" and _DEFINES.search(note) else below[0].text
        marked = [Token(Kind.SIGN, sign, start, self.at, note=note)]
        if sign == r"\lim":
            marked += [marked[0]._replace(text="_"), *_braced(self._inside(*remark), *remark)]
        return marked


def _braced(tokens: list[Token], start: int, end: int) -> list[Token]:
    return [Token(Kind.SIGN, "{", start, start), *tokens, Token(Kind.SIGN, "}", end, end)]


def _sized(token: Token, size: str) -> Token:
    opens, closes = size == r"\left" or size[-1] == "l", size == r"\right" or size[-1] == "r"
    text = token.text
    if text == "|":
        text = r"\lvert" if opens else r"\rvert" if size == r"\right" else "|"
    elif text == "." and (opens or closes):
        text = r"\left." if opens else r"\right."
    return token._replace(text=text, note=size)


def _spell(piece: str) -> str | None:
    """Unicode mathematics in LaTeX."""
    if piece in words.UNICODE_LETTERS:
        return "\\" + words.UNICODE_LETTERS[piece]
    letter, *marks = list(unicodedata.normalize("NFD", piece))
    if len(marks) == 1 and marks[0] in words.COMBINING:
        return f"{words.COMBINING[marks[0]]}{{{letter}}}"
    form = unicodedata.decomposition(piece[0]).partition(" ")[0]
    name, plain = unicodedata.name(piece[0], ""), unicodedata.normalize("NFKC", piece)
    if form in ("<super>", "<sub>"):
        return f"{'^' if form == '<super>' else '_'}{{{plain}}}"
    if form == "<fraction>":
        return r"\frac{" + plain.replace("⁄", "}{") + "}"
    if plain != piece:
        fonts = {"BOLD": r"\bold ", "DOUBLE-STRUCK": r"\bb ", "SCRIPT": r"\cal "}
        return next((font for key, font in fonts.items() if key in name), "") + plain
    if name.startswith("GREEK") and len(piece) == 1:
        greek = name.split()[-1]
        return "\\" + (greek.title() if "CAPITAL" in name else greek.lower())
    return "" if unicodedata.category(piece[0]) == "Cf" else None
