"""TeX's characters to tokens (`Lexer`), and the stream from which commands take them (`Stream`).

Tokens are made one at a time, since a command may change how the rest is read. Each kind of token
is a named group of `_TEX` or `_MARKDOWN`, and `Lexer._token_text` gives its text.
"""

import re
from collections.abc import Sequence

from sharpen_sym.documents.document import DocumentBuilder
from sharpen_sym.errors import InputError
from sharpen_sym.syntax.source import Source, Token

IGNORED = "\0"  # stands in for a character that is not TeX's, so that offsets stay true
PAR = r"\par"


def braces_pattern(depth: int) -> str:
    """Return a pattern for a group in braces, nested at most this deep."""
    inner = f"|{braces_pattern(depth - 1)}" if depth > 1 else ""
    return rf"\{{(?>[^\\{{}}]++|\\.{inner})*+\}}"


# `inline` is code whose value is printed, `code` is verbatim text, and `chunk` is a Sweave chunk.
# As in TeX, a `word` (a command) and a `comment` take the white space after them.
_TEX = rf"""
      (?P<plain>[^\\\s%<`\0&])
    | (?P<space>\s[\s\0]*+)
    | \\(?P<edge>begin|end)[ ]?\{{(?P<environment>[\w*@:-]+)\}}
    | \\(?:Sexpr|rinline|py)(?P<inline>{braces_pattern(4)})
    | (?P<code>\\(?:[vV]erb\*?|lstinline)(?P<mark>[^a-zA-Z\s{{\[*])[^\n]{{0,500}}?(?P=mark)
        | \\(?:url|href|lstinline|path)\{{[^{{}}\n]*\}})
    | (?P<chunk><<(?P<options>[^\n]{{0,500}}?)>>=.*?(?:\n[ \t]*@[^\n]*|(?=\n<<)|\Z))
    | (?P<word>\\[LETTERS]+)(?:[ \t]*+(?!\n[ \t]*\n)\s*)?
    | (?P<comment>%[^\n]*)(?:\n[ \t]*+(?!\n))?
    | (?P<blank>\\\s) | (?P<ignored>\0+) | (?P<symbol>\\.|.)"""
# What may also stand in a formula of a Markdown file: inline code, bookdown's labels and
# references, HTML comments and entities, and a % that starts no comment.
_MARKDOWN = r"""
      `(?:r|\{\w+\})\s(?P<computed>[^`]+)`
    | \(\\\#(?P<label>[^()\s]+)\) | \\@ref\((?P<reference>[^()\s]+)\)
    | (?P<aside><!--.{0,1000}?-->) | (?P<percent>(?<=\d)%) | &(?P<entity>lt|gt|amp); |"""


def _token_pattern(markdown: bool, at_letter: bool) -> re.Pattern[str]:
    pattern = _TEX.replace("LETTERS", "a-zA-Z@" if at_letter else "a-zA-Z")
    if markdown:
        pattern = _MARKDOWN + r"(?P<bracket>\() |" + pattern
    return re.compile(pattern, re.VERBOSE | re.DOTALL)


_PATTERNS = {
    (markdown, at_letter): _token_pattern(markdown, at_letter)
    for markdown in (False, True)
    for at_letter in (False, True)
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
# Runs of characters that have no special meaning, in prose and in a formula.
_PROSE_RUN = re.compile(r"(?>[^\\{}$%&~<\n\0]++|\n(?![ \t]*\n))++")
_FORMULA_RUN = re.compile(r"(?>(?:[^\\\s%<`\0&{}$(]++|\((?!\\\#))(?: (?![\s\0]))?)++")
_new = tuple.__new__  # three times as fast as calling `Token`
# Options of a knitr chunk.
_CHILD = re.compile(r"""\bchild\s*[=:]\s*(c\([^()]*\)|\[[^][]*\]|"[^"]*"|'[^']*'|[^\s,}]+)""")
_NEVER_RUN = re.compile(r"\beval\s*[=:]\s*(?:F|FALSE|false)\b")


def child_documents(options: str) -> list[str]:
    """Return the documents that a knitr chunk with these options includes."""
    if not (child := _CHILD.search(options)) or _NEVER_RUN.search(options):
        return []
    return re.findall(r"""["']([^"']+)["']""", child[1]) or [child[1]]


class Lexer:
    """Reads `text`, which stands at `base` in the source and has the length that it has there."""

    def __init__(
        self, source: Source, out: DocumentBuilder, text: str, base: int = 0, markdown: bool = False
    ) -> None:
        self.source, self.out, self.text, self.base = source, out, text, base
        self.markdown, self.at = markdown, 0
        self.set_at_letter(False)

    def set_at_letter(self, at_letter: bool) -> None:
        r"""Say whether @ may be part of a command's name, as `\makeatletter` does."""
        self.at_letter = at_letter
        self._match = _PATTERNS[self.markdown, at_letter].match

    def take(self) -> Token | None:
        """Take the next token, or return None at the end of the text."""
        while match := self._match(self.text, self.at):
            start, self.at = match.span()
            if match.lastgroup == "plain":
                start += self.base
                return _new(Token, (match[0], self.source, start, start + 1))
            if text := self._token_text(match):
                end = match.end("word") if match.lastgroup == "word" else self.at
                return Token(text, self.source, self.base + start, self.base + end)
        return None

    def _token_text(self, match: re.Match[str]) -> str:
        """Return the text of the token, or "" if there is none. Comments and chunks go to `out`."""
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
                names = child_documents(match["options"])
                return rf"\child{{{','.join(names)}}}" if names else " "
        return _SPELLINGS.get(kind, "").format(match[kind])

    def _token(self, start: int, end: int) -> Token:
        return Token(self.text[start:end], self.source, self.base + start, self.base + end)

    def words(self) -> Token | None:
        """Take a run of plain prose as one token, which is much faster than one for each letter."""
        if not (match := _PROSE_RUN.match(self.text, self.at)):
            return None
        self.at = match.end()
        return self._token(*match.span())

    def signs(self) -> list[Token]:
        """Take a run of a formula's plain characters at once, for speed. Each is a token."""
        if not (match := _FORMULA_RUN.match(self.text, self.at)):
            return []
        source, start, self.at = self.source, self.base + self.at, match.end()
        return [_new(Token, (c, source, at, at + 1)) for at, c in enumerate(match[0], start)]

    def raw(self, closer: str) -> tuple[Token, bool]:
        """Take all text up to and including the closer, and say whether there was one."""
        start, found = self.at, self.text.find(closer, self.at)
        self.at = found + len(closer) if found >= 0 else len(self.text)
        return self._token(start, self.at), found >= 0

    def stop(self) -> None:
        self.at = len(self.text)


# All tokens that are put back count as work, which keeps the time linear in the input.
BASE_ALLOWANCE, ALLOWANCE_PER_CHARACTER = 1_000_000, 30


def join_texts(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens).strip()


def extend_to(first: Token, last: Token) -> Token:
    """Return the first token, with its range extended over the last."""
    if last.source is first.source and last.end > first.end:
        return Token(first.text, first.source, first.start, last.end)
    return first


class Stream:
    """The unexpanded tokens that are still to be read, and the ways to take arguments."""

    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.pending: list[Token] = []  # put back, the next one last
        self.outer: list[tuple[Lexer, list[Token]]] = []  # the files that include this one
        self.last_token = Token("", lexer.source, 0, 0)  # the last token of the last argument
        self.work, self.allowance = 0, BASE_ALLOWANCE + ALLOWANCE_PER_CHARACTER * len(lexer.text)

    def enter(self, lexer: Lexer) -> None:
        """Read from this lexer until `leave` is called."""
        self.outer.append((self.lexer, self.pending))
        self.lexer, self.pending = lexer, []
        self.allowance += ALLOWANCE_PER_CHARACTER * len(lexer.text)

    def leave(self) -> None:
        self.lexer, self.pending = self.outer.pop()

    def take(self) -> Token | None:
        """Take the next token, or return None at the end of this file."""
        return self.pending.pop() if self.pending else self.lexer.take()

    def push(self, tokens: Sequence[Token]) -> None:
        """Put tokens back, to be read next. Raise `InputError` if the work allowed is used up."""
        self.pending += reversed(tokens)
        self.work += len(tokens) + 1
        if self.work > self.allowance:
            place = self.last_token.source.place(self.last_token.start)
            raise InputError(
                f"{place}: macros or unclosed arguments need more than {self.allowance:,} tokens"
            )

    def push_texts(self, texts: Sequence[str], at: Token) -> None:
        """Put back a token for each text, all with the range of `at`."""
        self.push([Token(text, at.source, at.start, at.end) for text in texts])

    def peek(self) -> str:
        if token := self.take():
            self.pending.append(token)
        return token.text if token else ""

    def take_nonspace(self) -> Token | None:
        """The next token that is not a space."""
        while (token := self.take()) and token.text == " ":
            pass
        self.last_token = token or self.last_token
        return token

    def accept(self, text: str, spaces: bool = True) -> Token | None:
        """Take the next token if it is this one, and any spaces before it."""
        space = None
        while (token := self.take()) and token.text == " " and spaces and text != " ":
            space = token
        if token and token.text == text:
            self.last_token = token
            return token
        self.pending += filter(None, (token, space))
        return None

    def until(self, *closer: str, short: bool = False) -> list[Token] | None:
        """Take the tokens up to the closer outside braces, and drop the closer.

        If it never comes, take nothing and return None. With `short`, it must come in this
        paragraph.
        """
        found: list[Token] = []
        depth, last, size, take = 0, closer[-1], len(closer), self.take
        while token := take():
            found.append(token)
            text = token.text
            if text == last and not depth and tuple(t.text for t in found[-size:]) == closer:
                self.last_token = token
                return found[:-size]
            if text == "{":
                depth += 1
            elif text == "}":
                depth -= 1
                if depth < 0:
                    break
            elif short and text == PAR:
                break
        self.push(found)
        return None

    def between(self, opener: str, closer: str, spaces: bool = True) -> list[Token] | None:
        """Take an optional argument with these delimiters, or return None. Round brackets nest."""
        last_token = self.last_token
        if not (first := self.accept(opener, spaces)):
            return None
        found: list[Token] = []
        unclosed = 1
        while (more := self.until(closer, short=opener != "{")) is not None:
            unclosed -= 1
            if opener == "(":
                unclosed += sum(token.text == "(" for token in more)
            if not unclosed:
                return found + more
            found += [*more, self.last_token]
        self.push([first, *found])
        self.last_token = last_token
        return None

    def optional(self) -> list[Token] | None:
        return self.between("[", "]")

    def argument(self) -> list[Token]:
        """Take one token, or a group without its braces."""
        token = self.take_nonspace()
        if token is None:
            return []
        if token.text == "}":
            self.pending.append(token)
            return []
        if token.text != "{":
            return [token]
        if (group := self.until("}")) is None:
            self.lexer.out.omit(token._replace(end=token.start + 40), "this brace is never closed")
        return group or []

    def name(self) -> str:
        """Take an argument, as text."""
        return join_texts(self.argument())
