"""Collects what a reader finds, and puts it in the order and form that a document promises."""

import re
from collections import Counter, deque
from collections.abc import Sequence

from sharpen_sym.documents.document import Begin, Directive, End, Heading, Omission, Part, Words
from sharpen_sym.syntax.source import Math, Source, Token

RUN_IN = 9  # the level of a title that opens a paragraph
LONGEST_FORMULA = 200_000
# These mark the trail where a paragraph or a section ends.
PARAGRAPH_END, SECTION_END = "\v", "\f"

_DIRECTIVE = re.compile(
    r"(?:%+|<!--)\s*sharpen:[ \t]*(\S*?)(?:[ \t]+(.*?))?(?:-->|$)", re.MULTILINE
)
_KIND = re.compile(
    r"(?:Theorem|Lemma|Proposition|Corollary|Claim|Proof|Definition|Example|Exercise|Problem"
    r"|Question|Solution|Answer|Remark|Assumption|Case|Step)\b"
)
_SPACES = re.compile(r"\s\s+|[^\S ]")
_LONGEST_TITLE = 100
_NOWHERE = Source("", "", (0,), (1,))


def is_run_in(title: str, following: str, bold: bool) -> bool:
    """Whether emphasis at the start of a paragraph is a title. Nothing follows a lone one."""
    stops = title.endswith((".", ":")) or following in ("", ".", ":")
    named = bool(_KIND.match(title))
    return 0 < len(title) <= _LONGEST_TITLE and ((named or stops) if bold else (named and stops))


class Transcript:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.omissions: dict[Omission, None] = {}
        self.trail: list[Token] = []  # all words and mathematics, with where they were typed
        self.code: list[Token] = []
        self.in_paragraph = False
        self._words: list[str] = []
        self._blocks: list[str] = []
        self._open: Counter[str] = Counter()
        self._comments: deque[Token] = deque()
        self._last_formula: tuple[int, Token] | None = None  # its position, and its end

    def omit(self, at: Token, reason: str, typed: str = "") -> None:
        typed = typed or at.source.typed[at.start : min(at.end, at.start + 200)]
        shown = " ".join(typed.split())[:80]
        self.omissions[Omission(at.source.place(at.start), shown, reason)] = None

    def words(self, token: Token) -> None:
        self.trail.append(token)
        self._words.append(token.text)
        self.in_paragraph = self.in_paragraph or not token.text.isspace()

    def quote(self, token: Token) -> None:
        """Inline code is a part of its sentence, but reports no test."""
        self.words(token)
        self.trail[-1] = token._replace(text="…")
        self.code.append(token)

    def paragraph(self) -> None:
        if self.in_paragraph:
            self._flush_words("\n")
            self.trail.append(Token(PARAGRAPH_END, _NOWHERE, 0, 0))
        self._words.clear()
        self.in_paragraph = False

    def math(self, tokens: Sequence[Token], span: Token, display: bool, environment: str) -> None:
        """`span` covers the formula with its delimiters."""
        if len(tokens) > LONGEST_FORMULA:
            self.omit(span, f"the formula has more than {LONGEST_FORMULA:,} tokens")
            return
        self._flush_words()
        self._flush_comments(span, formula=True)
        self._last_formula = len(self.parts), span
        self.parts.append(Math(tuple(tokens), display, environment))
        self.trail += tokens
        self.in_paragraph = True

    def label(self, token: Token) -> None:
        """Give the last formula a label that is typed after it."""
        if self._last_formula:
            formula = self.parts[position := self._last_formula[0]]
            if isinstance(formula, Math):
                tokens = (*formula.tokens, token)
                self.parts[position] = Math(tokens, formula.display, formula.environment)

    def heading(self, level: int, title: str, at: Token) -> None:
        self._break(at)
        self.parts.append(Heading(level, " ".join(title.split())))
        if level < RUN_IN:
            self.trail.append(Token(SECTION_END, _NOWHERE, 0, 0))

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
        return self._blocks[-1] if self._blocks else ""

    def drop_preamble(self) -> None:
        """Before a document begins, the words are mostly the arguments of unknown commands."""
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
            for said in _DIRECTIVE.finditer(comment.text):
                self._direct(comment, said, formula and here and comment.start > upto.start)

    def _direct(self, comment: Token, said: re.Match[str], inside: bool) -> None:
        place = comment.source.place(comment.start + said.start())
        position = len(self.parts)
        if self._last_formula and not inside:
            last, span = self._last_formula
            if span.source.place(span.end - 1) == place:
                position, inside, self._last_formula = last, True, (last + 1, span)
        self.parts.insert(position, Directive(place, said[1], (said[2] or "").strip(), inside))
