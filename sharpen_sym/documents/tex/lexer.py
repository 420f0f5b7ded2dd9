"""Characters to tokens, one at a time, since what is run may change how the rest is read."""

import re

from sharpen_sym.documents.tex.transcript import Transcript
from sharpen_sym.syntax.source import Source, Token

IGNORED = "\0"  # stands in for a character that is not TeX's, so that offsets stay true
PAR = r"\par"


def braced(depth: int) -> str:
    """A pattern for a group with others inside, this deep at most."""
    inner = f"|{braced(depth - 1)}" if depth > 1 else ""
    return rf"\{{(?>[^\\{{}}]++|\\.{inner})*+\}}"


_TEX = rf"""
      (?P<plain>[^\\\s%<`\0&])
    | (?P<space>\s[\s\0]*+)
    | \\(?P<edge>begin|end)[ ]?\{{(?P<environment>[\w*@:-]+)\}}
    | \\(?:Sexpr|rinline|py)(?P<inline>{braced(4)})
    | (?P<code>\\(?:[vV]erb\*?|lstinline)(?P<mark>[^a-zA-Z\s{{\[*])[^\n]{{0,500}}?(?P=mark)
        | \\(?:url|href|lstinline|path)\{{[^{{}}\n]*\}})
    | (?P<chunk><<(?P<options>[^\n]{{0,500}}?)>>=.*?(?:\n[ \t]*@[^\n]*|(?=\n<<)|\Z))
    | (?P<word>\\[LETTERS]+)(?:[ \t]*+(?!\n[ \t]*\n)\s*)?
    | (?P<comment>%[^\n]*)(?:\n[ \t]*+(?!\n))?
    | (?P<blank>\\\s) | (?P<ignored>\0+) | (?P<symbol>\\.|.)"""
_MARKDOWN = r"""
      `(?:r|\{\w+\})\s(?P<computed>[^`]+)`
    | \(\\\#(?P<label>[^()\s]+)\) | \\@ref\((?P<reference>[^()\s]+)\)
    | (?P<aside><!--.{0,1000}?-->) | (?P<percent>(?<=\d)%) | &(?P<entity>lt|gt|amp); |"""
_PATTERNS = {
    (markdown, at_letter): re.compile(
        _MARKDOWN + r"(?P<bracket>\() |" + pattern if markdown else pattern, re.VERBOSE | re.DOTALL
    )
    for markdown in (False, True)
    for at_letter, letters in ((False, "a-zA-Z"), (True, "a-zA-Z@"))
    for pattern in [_TEX.replace("LETTERS", letters)]
}
_ENTITIES = {"lt": "<", "gt": ">", "amp": "&"}
# Tokens that are spelled otherwise than they were typed.
_SPELLINGS = {
    "inline": r"\Sexpr{}",
    "computed": r"\Sexpr{{{}}}",
    "label": r"\label{{{}}}",
    "reference": r"\eqref{{{}}}",
    "percent": r"\%",
    "blank": "\\ ",
    "code": r"\relax",
}
_WORDS = re.compile(r"(?>[^\\{}$%&~<\n\0]++|\n(?![ \t]*\n))++")
_SIGNS = re.compile(r"(?>(?:[^\\\s%<`\0&{}$(]++|\((?!\\\#))(?: (?![\s\0]))?)++")
_new = tuple.__new__  # three times as fast as calling `Token`
_CHILD = re.compile(r"""\bchild\s*[=:]\s*(c\([^()]*\)|\[[^][]*\]|"[^"]*"|'[^']*'|[^\s,}]+)""")
_NEVER_RUN = re.compile(r"\beval\s*[=:]\s*(?:F|FALSE|false)\b")


def children(options: str) -> list[str]:
    """The documents that a knitr chunk with these options brings in."""
    if not (child := _CHILD.search(options)) or _NEVER_RUN.search(options):
        return []
    return re.findall(r"""["']([^"']+)["']""", child[1]) or [child[1]]


class Lexer:
    """Reads `text`, which stands at `base` in the source and has the length that it has there."""

    def __init__(
        self, source: Source, out: Transcript, text: str, base: int = 0, markdown: bool = False
    ) -> None:
        self.source, self.out, self.text, self.base = source, out, text, base
        self.markdown, self.at = markdown, 0
        self.set_at_letter(False)

    def set_at_letter(self, at_letter: bool) -> None:
        self.at_letter = at_letter
        self._match = _PATTERNS[self.markdown, at_letter].match

    def take(self) -> Token | None:
        while match := self._match(self.text, self.at):
            start, self.at = match.span()
            if match.lastgroup == "plain":
                start += self.base
                return _new(Token, (match[0], self.source, start, start + 1))
            if text := self._spell(match):
                end = match.end("word") if match.lastgroup == "word" else self.at
                return Token(text, self.source, self.base + start, self.base + end)
        return None

    def _spell(self, match: re.Match[str]) -> str:
        match kind := match.lastgroup or "":
            case "space":
                return PAR if match[0].count("\n") > 1 else " "
            case "word" | "symbol" | "bracket":
                return match[kind]
            case "environment":
                return f"\\{match['edge']}{{{match[kind]}}}"
            case "entity":
                return _ENTITIES[match[kind]]
            case "comment" | "aside":
                self.out.comment(self._token(*match.span(kind)))
            case "chunk":
                self.out.code.append(self._token(*match.span()))
                names = children(match["options"])
                return rf"\child{{{','.join(names)}}}" if names else " "
        return _SPELLINGS.get(kind, "").format(match[kind])

    def _token(self, start: int, end: int) -> Token:
        return Token(self.text[start:end], self.source, self.base + start, self.base + end)

    def words(self) -> Token | None:
        """A run of plain prose as one token, which is much faster than a token for each letter."""
        if not (match := _WORDS.match(self.text, self.at)):
            return None
        self.at = match.end()
        return self._token(*match.span())

    def signs(self) -> list[Token]:
        """A run of characters that mean only themselves in a formula, for the same reason."""
        if not (match := _SIGNS.match(self.text, self.at)):
            return []
        source, start, self.at = self.source, self.base + self.at, match.end()
        return [_new(Token, (c, source, at, at + 1)) for at, c in enumerate(match[0], start)]

    def raw(self, closer: str) -> tuple[Token, bool]:
        """All up to the closer, and whether there is one."""
        start, found = self.at, self.text.find(closer, self.at)
        self.at = found + len(closer) if found >= 0 else len(self.text)
        return self._token(start, self.at), found >= 0

    def stop(self) -> None:
        self.at = len(self.text)
