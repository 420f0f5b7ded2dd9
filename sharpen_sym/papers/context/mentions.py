"""Split a document into statements, each with its scope and the words around it.

A `Mention` is one statement of a formula, in its place. In the words around it, other formulas
appear as `FORMULA`. A statement such as a = b = c has three `Side`s, joined by two `Link`s, and a
link is what gets checked. An `Instruction` is a `% sharpen:` comment.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple

from sharpen_sym.documents.document import Begin, Directive, End, Heading, Part, Words
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.terms import Term
from sharpen_sym.papers.context import cues
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.parser import Clause, statements
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.source import Math, Place
from sharpen_sym.syntax.tree import Node, Span

FORMULA = "□"  # stands for a formula in a sentence
_FULL_STOP = re.compile(r"(?<!\bi\.i\.d)(?<!\be\.g)(?<!\bi\.e)[.?!]\s+(?=[A-Z□(]|$)")
_RESULTS = re.compile(r"theorem|lemma|proposition|corollary|claim|result|thm|prop\b|cor\b")
_ASIDES = re.compile(r"example|exercise|problem|question|remark|note\b|ex\b")
_CONTINUATIONS = re.compile(r"proof|solution|answer|hint")
_ENVIRONMENTS = (_RESULTS, _ASIDES, _CONTINUATIONS)
_DISPLAY = 2 * FORMULA  # stands for a displayed formula
_INNERMOST = 10  # the level of an environment, below that of any heading
_NEARBY = 400  # characters of prose that are kept on each side of a formula
_PARTS_AHEAD = 12  # within which the end of a sentence is sought
EQUALS = ("=", ":=", "=:", "≡")
ORDERS = ("<", "≤", ">", "≥", "≠")
_LONGEST_CITED = 80


@dataclass(frozen=True)
class Scope:
    """A section, or an environment such as a theorem."""

    path: tuple[int, ...] = ()  # a number for each open section or environment, outermost first
    kind: str = ""  # "result", "proof" or "aside", if it lies in one

    @property
    def section(self) -> "Scope":
        return Scope(self.path[:2])

    def contains(self, other: "Scope") -> bool:
        return other.path[: len(self.path)] == self.path

    def proves(self, other: "Scope") -> bool:
        return (self.kind, other.kind) == ("proof", "result") and self.path == other.path


@dataclass(frozen=True, eq=False)
class Mention:
    statement: Clause
    math: Math
    scope: Scope
    paragraph: int
    sentence: str = ""  # the words before it, back to the last full stop
    before: str = ""  # the part of that since the last formula
    after: str = ""  # the words up to the next formula or full stop
    rest: str = ""  # the words up to the next full stop
    earlier: str = ""  # all the words since the last formula
    directives: tuple[Directive, ...] = ()  # the comments that apply to its formula alone
    has_cases: bool = False  # a statement of its formula is a side condition

    @property
    def words(self) -> str:
        """All the words that introduce it."""
        return f"{self.sentence} {self.statement.lead} {self.statement.remarks}"

    @property
    def last_words(self) -> str:
        """The last few of those words."""
        return " ".join([*self.before.split()[-6:], self.statement.lead])

    def place(self, span: Span) -> Place:
        token = self.math.tokens[min(span[0], len(self.math.tokens) - 1)]
        return token.source.place(token.start)

    def typed(self, span: Span) -> str:
        """Return the source of a span of its tokens, as the author typed it."""
        tokens = self.math.tokens[span[0] : span[1]]
        tokens = tuple(token for token in tokens if token.source is tokens[0].source)
        if not tokens:
            return ""
        return tokens[0].source.typed[min(t.start for t in tokens) : max(t.end for t in tokens)]


@dataclass(frozen=True)
class Instruction:
    """A comment that holds to the end of its section."""

    directive: Directive
    section: Scope


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a relation, with the statement that it stands in."""

    node: Node
    mention: Mention
    resolver: Resolver

    @property
    def term(self) -> Term:
        return self.resolver.term(self.node)

    @property
    def place(self) -> Place:
        return self.mention.place(self.node.span)

    def edited(self, node: Node) -> "Side":
        return replace(self, node=node)


@dataclass(frozen=True, eq=False)
class Link:
    """One relation of a chain: a = b = c has the links a = b and b = c."""

    left: Side
    sign: str
    right: Side
    first: Side  # of the whole chain
    position: int  # in the chain, from 0
    length: int  # of the chain, in links
    is_synthetic: bool = False  # its sides are two statements of one result

    @property
    def mention(self) -> Mention:
        return self.right.mention

    @property
    def place(self) -> Place:
        return self.right.place

    @property
    def terms(self) -> tuple[Term, Term]:
        return self.left.term, self.right.term

    @property
    def cited(self) -> str:
        """The text by which a report lists it among what a step rests on."""
        text = as_written(self.tree)
        shown = text if len(text) < _LONGEST_CITED else f"{as_written(self.left.node)} as defined"
        return f"{shown} (line {self.place.line})"

    @property
    def tree(self) -> Node:
        return s.RelationChain(self.left.node, s.Sign(text=self.sign), self.right.node)

    @property
    def typed(self) -> str:
        """Its source, as the author typed it."""
        if self.left.mention is self.mention and self.position == 0:
            start, _ = self.left.node.span
            _, end = self.right.node.span
            return self.mention.typed((start, end))
        left, right = (side.mention.typed(side.node.span) for side in (self.left, self.right))
        return f"{left} {self.sign} {right}"

    @property
    def what(self) -> str:
        """Its name in a report, such as "step 2 of equation (4)"."""
        labels = self.mention.statement.labels
        if len(labels) == 1:
            whole = f"equation ({labels[0]})"
        else:
            whole = "a display" if self.mention.math.display else "a formula in the text"
        return f"step {self.position + 1} of {whole}" if self.length > 1 else whole


class _OpenScope(NamedTuple):
    level: int
    number: int
    kind: str


class _Scopes:
    """Tracks the open scopes. Sections nest by level, and a proof belongs to what it follows."""

    def __init__(self) -> None:
        self.open: list[_OpenScope] = []
        self.numbers = count()
        self.closing = False  # An environment has ended, but a proof may still continue it.

    @property
    def current(self) -> Scope:
        if self.closing:
            self._close(_INNERMOST)
        kind = next((scope.kind for scope in reversed(self.open) if scope.kind), "")
        return Scope(tuple(scope.number for scope in self.open), kind)

    def section(self, file: str) -> Scope:
        """Return the current LaTeX section, or what `#` or `##` has opened in Markdown."""
        deepest = 1 if file.lower().endswith((".tex", ".rnw")) else 2
        return Scope(tuple(scope.number for scope in self.open if scope.level <= deepest))

    def _close(self, level: int) -> None:
        self.open = [scope for scope in self.open if scope.level < level]
        self.closing = False

    def _enter(self, title: str, level: int) -> None:
        title = title.lower()
        if _CONTINUATIONS.match(title) and self.open:
            if self.open[-1].kind == "result":
                self.open[-1] = self.open[-1]._replace(kind="proof")
            self.closing = False
            return
        kind = ""
        if _RESULTS.match(title):
            kind = "result"
        elif _ASIDES.match(title):
            kind = "aside"
        if kind or level < _INNERMOST - 1:
            self._close(level)
            self.open.append(_OpenScope(level, next(self.numbers), kind))

    def visit(self, part: Part) -> None:
        if isinstance(part, Heading):
            self._enter(part.title.strip(" *_"), part.level)
        elif isinstance(part, Begin):
            self._enter(part.name, _INNERMOST)
        elif isinstance(part, End) and any(each.match(part.name) for each in _ENVIRONMENTS):
            self.closing = True


def mentions(parts: Sequence[Part]) -> list[Mention | Instruction]:
    """List them in reading order, except that a "where" comes before the formula it explains."""
    found: list[Mention | Instruction] = []
    display_at: int | None = None  # the position in `found` of the display of this sentence
    for item in _in_reading_order(parts):
        if isinstance(item, Instruction):
            found.append(item)
            continue
        sentence, is_display = item[0].sentence, item[0].math.display
        item.sort(key=lambda mention: not _is_qualification(mention))
        if FORMULA not in sentence:
            display_at = None
        if display_at is not None and cues.WHERE(sentence.partition(_DISPLAY)[2]):
            found[display_at:display_at] = item
            display_at += len(item)
        else:
            if is_display:
                display_at = len(found)
            found += item
    return found


def _is_qualification(mention: Mention) -> bool:
    lead = mention.statement.lead
    return cues.WHERE(lead) or cues.SIDE_CONDITION(lead)


def _ends_paragraph(text: str, sentence: str) -> bool:
    """Whether these words do, after the sentence so far. Blank lines around a display do not."""
    if "\n" in text.strip() or re.search(r"[.?!]\s*\n", text):
        return True
    return not sentence and "\n" in text


def _in_reading_order(parts: Sequence[Part]) -> Iterator[list[Mention] | Instruction]:
    """Yield the mentions of each formula together."""
    scopes, paragraph = _Scopes(), 0
    sentence = earlier = ""  # as in `Mention`
    waiting: list[Directive] = []  # for the next formula
    for position, part in enumerate(parts):
        scopes.visit(part)
        if isinstance(part, Words):
            earlier += part.text
            if _ends_paragraph(part.text, sentence):
                paragraph += 1
            sentence = _FULL_STOP.split(sentence + part.text)[-1][-_NEARBY:]
        elif isinstance(part, Heading):
            sentence = ""
            paragraph += 1
        elif isinstance(part, Directive):
            if part.verb == "skip" or (part.verb, part.text) == ("define", ""):
                waiting.append(part)
            else:
                yield Instruction(part, scopes.section(part.place.file))
        elif isinstance(part, Math):
            ends = _ends_sentence(part)
            rest = "" if ends else _rest_of_sentence(parts[position + 1 : position + _PARTS_AHEAD])
            clauses = [*statements(part)]
            mention = partial(
                Mention,
                math=part,
                scope=scopes.current,
                paragraph=paragraph,
                sentence=sentence,
                before=sentence.rpartition(FORMULA)[2],
                after=rest.partition(FORMULA)[0],
                rest=rest,
                earlier=earlier,
                directives=tuple(waiting),
                has_cases=any(cues.SIDE_CONDITION(clause.lead) for clause in clauses),
            )
            if clauses:
                yield [mention(clause) for clause in clauses]
            placeholder = _DISPLAY if part.display else FORMULA
            sentence = "" if ends else sentence + placeholder
            earlier, waiting = "", []


def _rest_of_sentence(parts: Sequence[Part]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, Heading | Begin | End):
            break
        if isinstance(part, Words):
            text += part.text[:_NEARBY]
        elif isinstance(part, Math):
            text += FORMULA
            if _ends_sentence(part):
                break
    return _FULL_STOP.split(text)[0]


def _ends_sentence(math: Math) -> bool:
    """Whether the formula ends in a full stop, other than that of an empty right delimiter."""
    last = [
        token.text
        for token in math.tokens[-8:]
        if token.text.strip() and not token.text.startswith(("\\end", "\\label", "\\\\", "\\tag"))
    ]
    return last[-1:] == ["."] and last[-2:-1] != ["\\right"]
