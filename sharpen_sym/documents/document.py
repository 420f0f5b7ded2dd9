"""The parts of a document, such as words and formulas, and the builder that collects them."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from sharpen_sym.syntax.source import Math, Place, Source, Token


@dataclass(frozen=True)
class Words:
    r"""Prose without markup. A paragraph ends with "\n"; a reference is `\eqref{name}`."""

    text: str


@dataclass(frozen=True)
class Heading:
    level: int  # 0 for a chapter, 1 for a section or `#`, and so on
    title: str


@dataclass(frozen=True)
class Begin:
    """A block of prose opens: an environment, a fenced div, a directive or an item of a list."""

    name: str  # in lower case, such as "theorem", "proof", "example", "frame", "tabular" or "item"


@dataclass(frozen=True)
class End:
    name: str


@dataclass(frozen=True)
class Directive:
    """A comment such as `% sharpen: assume n > 2`.

    It comes before the formula that it stands in, or whose line it ends.
    """

    place: Place
    verb: str
    text: str
    inside: bool  # it stands in a formula or ends its line, and so is about that line alone


Part = Words | Math | Heading | Begin | End | Directive


@dataclass(frozen=True)
class Omission:
    """A file, macro or display that could not be followed."""

    place: Place
    typed: str  # the start of its source text
    reason: str


RUN_IN = 9  # the level of a title that opens a paragraph
MAX_FORMULA_TOKENS = 200_000
# These mark in `text_tokens` where a paragraph or a section ends.
PARAGRAPH_END, SECTION_END = "\v", "\f"

_DIRECTIVE = re.compile(
    r"(?:%+|<!--)\s*sharpen:[ \t]*(\S*?)(?:[ \t]+(.*?))?(?:-->|$)", re.MULTILINE
)
_BLOCK_NAME = re.compile(
    r"(?:Theorem|Lemma|Proposition|Corollary|Claim|Proof|Definition|Example|Exercise|Problem"
    r"|Question|Solution|Answer|Remark|Assumption|Case|Step)\b"
)
_SPACES = re.compile(r"\s\s+|[^\S ]")
_MAX_TITLE_LENGTH = 100
_NOWHERE = Source("", "", (0,), (1,))


def is_run_in(title: str, following: str, bold: bool) -> bool:
    """Whether emphasis at the start of a paragraph is a title, such as **Proof.**

    `following` is the character or token after it, or "" if the title stands alone.
    """
    is_ended = title.endswith((".", ":")) or following in ("", ".", ":")
    is_named = bool(_BLOCK_NAME.match(title))
    if not 0 < len(title) <= _MAX_TITLE_LENGTH:
        return False
    return (is_named or is_ended) if bold else (is_named and is_ended)


class DocumentBuilder:
    """Collects what the TeX and Markdown readers find, as the parts of a document.

    Words are held back until a formula or the end of a paragraph. Comments are held back until the
    reader passes them, so that each directive goes before the formula that it is about.
    """

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.omissions: dict[Omission, None] = {}  # an ordered set
        self.text_tokens: list[Token] = []  # all words and mathematics, in their order
        self.code: list[Token] = []  # listings and inline code
        self.in_paragraph = False
        self._words: list[str] = []
        self._blocks: list[str] = []  # those that are open, the innermost last
        self._open: Counter[str] = Counter()  # `_blocks`, counted by name
        self._comments: deque[Token] = deque()
        self._last_formula: tuple[int, Token] | None = None  # its index in `parts`, and its span

    def omit(self, at: Token, reason: str, typed: str = "") -> None:
        """Record something that could not be read, and why."""
        typed = typed or at.source.typed[at.start : min(at.end, at.start + 200)]
        shown = " ".join(typed.split())[:80]
        self.omissions[Omission(at.source.place(at.start), shown, reason)] = None

    def words(self, token: Token) -> None:
        self.text_tokens.append(token)
        self._words.append(token.text)
        self.in_paragraph = self.in_paragraph or not token.text.isspace()

    def quote(self, token: Token) -> None:
        """Add inline code, which is a part of its sentence but is not searched for APA tests."""
        self.words(token)
        self.text_tokens[-1] = token._replace(text="…")
        self.code.append(token)

    def paragraph(self) -> None:
        """End the current paragraph, if there is one."""
        if self.in_paragraph:
            self._flush_words("\n")
            self.text_tokens.append(Token(PARAGRAPH_END, _NOWHERE, 0, 0))
        self._words.clear()
        self.in_paragraph = False

    def math(self, tokens: Sequence[Token], span: Token, display: bool, environment: str) -> None:
        """Add a formula. `span` covers it with its delimiters."""
        if len(tokens) > MAX_FORMULA_TOKENS:
            self.omit(span, f"the formula has more than {MAX_FORMULA_TOKENS:,} tokens")
            return
        self._flush_words()
        self._flush_comments(span, formula=True)
        self._last_formula = len(self.parts), span
        self.parts.append(Math(tuple(tokens), display, environment))
        self.text_tokens += tokens
        self.in_paragraph = True

    def label(self, token: Token) -> None:
        """Give the last formula a label that is typed after it."""
        if self._last_formula:
            position, _ = self._last_formula
            formula = self.parts[position]
            if isinstance(formula, Math):
                tokens = (*formula.tokens, token)
                self.parts[position] = Math(tokens, formula.display, formula.environment)

    def heading(self, level: int, title: str, at: Token) -> None:
        self._break(at)
        self.parts.append(Heading(level, " ".join(title.split())))
        if level < RUN_IN:
            self.text_tokens.append(Token(SECTION_END, _NOWHERE, 0, 0))

    def begin(self, name: str, at: Token) -> None:
        self._break(at)
        self._blocks.append(name)
        self._open[name] += 1
        self.parts.append(Begin(name))

    def end(self, name: str) -> None:
        """Close this block if it is open, and all that were left open inside it."""
        closed = None
        while self._open[name] and closed != name:
            self.paragraph()
            closed = self._blocks.pop()
            self._open[closed] -= 1
            self.parts.append(End(closed))

    @property
    def block(self) -> str:
        """The name of the innermost open block, or ""."""
        return self._blocks[-1] if self._blocks else ""

    def drop_preamble(self) -> None:
        """Drop the words so far, which in a preamble are mostly arguments of unknown commands."""
        if not self._last_formula:
            self._words.clear()
            self.in_paragraph = False
            while self.parts and isinstance(self.parts[-1], Words):
                self.parts.pop()

    def finish(self) -> None:
        self._break(Token("", _NOWHERE, 0, 0))
        while self._blocks:
            self.end(self.block)

    def comment(self, token: Token) -> None:
        if "sharpen:" in token.text:
            self._comments.append(token)

    def forget_comments(self, after: Token) -> None:
        """Drop the waiting comments after this token, as they were in a skipped branch."""
        waiting = self._comments
        while waiting and waiting[-1].source is after.source and waiting[-1].start >= after.end:
            waiting.pop()

    def _break(self, at: Token) -> None:
        self.paragraph()
        self._flush_comments(at, formula=False)

    def _flush_words(self, ending: str = "") -> None:
        text = _SPACES.sub(" ", "".join(self._words)).replace("``", '"').replace("''", '"')
        self._words.clear()
        last = self.parts[-1] if self.parts else None
        text = text if isinstance(last, Math) else text.lstrip()
        if text.strip() or ending:
            self.parts.append(Words(text.rstrip() + ending if ending else text))

    def _flush_comments(self, upto: Token, formula: bool) -> None:
        # A macro's argument is scanned before it is read, so comments may arrive early.
        while self._comments:
            comment = self._comments[0]
            here = comment.source is upto.source
            if here and comment.start >= upto.end:
                return
            self._comments.popleft()
            for match in _DIRECTIVE.finditer(comment.text):
                self._add_directive(comment, match, formula and here and comment.start > upto.start)

    def _add_directive(self, comment: Token, match: re.Match[str], inside: bool) -> None:
        """Add a directive. One that ends the line of the last formula goes before that formula."""
        place = comment.source.place(comment.start + match.start())
        position = len(self.parts)
        if self._last_formula and not inside:
            last, span = self._last_formula
            if span.source.place(span.end - 1) == place:
                position, inside = last, True
                self._last_formula = last + 1, span
        self.parts.insert(position, Directive(place, match[1], (match[2] or "").strip(), inside))
