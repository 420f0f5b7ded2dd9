"""Each statement of a document, with its scope and the words around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from sharpen_sym.documents.document import Begin, Directive, End, Heading, Part, Words
from sharpen_sym.papers.context import cues
from sharpen_sym.syntax.source import Math, Place
from sharpen_sym.syntax.statements import Clause, statements
from sharpen_sym.syntax.tree import Span

FORMULA = "□"  # stands for a formula in a sentence
_FULL_STOP = re.compile(r"(?<!\bi\.i\.d)(?<!\be\.g)(?<!\bi\.e)[.?!]\s+(?=[A-Z□(]|$)")
_RESULTS = re.compile(r"theorem|lemma|proposition|corollary|claim|result|thm|prop\b|cor\b")
_ASIDES = re.compile(r"example|exercise|problem|question|remark|note\b|ex\b")
_CONTINUATIONS = re.compile(r"proof|solution|answer|hint")
_INNERMOST = 10
_NEARBY = 400


@dataclass(frozen=True)
class Scope:
    path: tuple[int, ...] = ()
    kind: str = ""  # "result", "proof" or "aside", if it lies in one

    @property
    def section(self) -> "Scope":
        return Scope(self.path[:2])

    def holds(self, other: "Scope") -> bool:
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
    directives: tuple[Directive, ...] = ()
    has_cases: bool = False  # a statement of its formula is a side condition

    @property
    def words(self) -> str:
        """All that introduces it."""
        return f"{self.sentence} {self.statement.lead} {self.statement.remarks}"

    @property
    def lately(self) -> str:
        """The last few of those words."""
        return " ".join([*self.before.split()[-6:], self.statement.lead])

    def place(self, span: Span) -> Place:
        token = self.math.tokens[min(span[0], len(self.math.tokens) - 1)]
        return token.source.place(token.start)

    def typed(self, span: Span) -> str:
        tokens = self.math.tokens[span[0] : span[1]]
        tokens = tuple(token for token in tokens if token.source is tokens[0].source)
        if not tokens:
            return ""
        return tokens[0].source.typed[min(t.start for t in tokens) : max(t.end for t in tokens)]


@dataclass(frozen=True)
class Instruction:
    directive: Directive
    section: Scope


class _Scopes:
    """Sections nest by level. A proof or a solution belongs to what it follows."""

    def __init__(self) -> None:
        self.open: list[tuple[int, int, str]] = []  # level, number, kind
        self.numbers = count()
        self.closing = False

    @property
    def current(self) -> Scope:
        if self.closing:
            self._close(_INNERMOST)
        kinds = [kind for *_, kind in self.open if kind]
        return Scope(tuple(number for _, number, _ in self.open), "".join(kinds[-1:]))

    def section(self, file: str) -> Scope:
        """A LaTeX section, or what `#` or `##` opens in Markdown."""
        deepest = 1 if file.lower().endswith((".tex", ".rnw")) else 2
        return Scope(tuple(number for level, number, _ in self.open if level <= deepest))

    def _close(self, level: int) -> None:
        self.open = [entry for entry in self.open if entry[0] < level]
        self.closing = False

    def enter(self, title: str, level: int) -> None:
        title = title.lower()
        if _CONTINUATIONS.match(title) and self.open:
            last_level, number, kind = self.open.pop()
            self.open.append((last_level, number, "proof" if kind == "result" else kind))
            self.closing = False
            return
        kind = "result" if _RESULTS.match(title) else "aside" if _ASIDES.match(title) else ""
        if kind or level < _INNERMOST - 1:
            self._close(level)
            self.open.append((level, next(self.numbers), kind))

    def see(self, part: Part) -> None:
        if isinstance(part, Heading):
            self.enter(part.title.strip(" *_"), part.level)
        elif isinstance(part, Begin):
            self.enter(part.name, _INNERMOST)
        elif isinstance(part, End) and any(
            p.match(part.name) for p in (_RESULTS, _ASIDES, _CONTINUATIONS)
        ):
            self.closing = True


def mentions(parts: Sequence[Part]) -> list[Mention | Instruction]:
    """In reading order, except that a "where" comes before the formula that it explains."""
    found: list[Mention | Instruction] = []
    explained: int | None = None  # where the display of this sentence stands
    for item in _in_order(parts):
        if isinstance(item, list):
            first = item[0]
            qualifies = explained is not None and FORMULA in first.sentence
            explains = qualifies and cues.WHERE(first.sentence.partition(f"{FORMULA}{FORMULA}")[2])
            item.sort(
                key=lambda m: (
                    not (cues.WHERE(m.statement.lead) or cues.SIDE_CONDITION(m.statement.lead))
                )
            )
            if explains and explained is not None:
                found[explained:explained] = item
                explained += len(item)
            else:
                explained = len(found) if first.math.display else explained if qualifies else None
                found += item
        else:
            found.append(item)
    return found


def _in_order(parts: Sequence[Part]) -> Iterator[list[Mention] | Instruction]:
    scopes, paragraph = _Scopes(), 0
    sentence = earlier = ""
    waiting: list[Directive] = []
    for position, part in enumerate(parts):
        scopes.see(part)
        if isinstance(part, Words):
            earlier += part.text
            # The blank lines around a display end no paragraph.
            has_ended = "\n" in part.text.strip() or re.search(r"[.?!]\s*\n", part.text)
            paragraph += bool(has_ended) or (not sentence and "\n" in part.text)
            sentence = _FULL_STOP.split(sentence + part.text)[-1][-_NEARBY:]
        elif isinstance(part, Heading | Begin):
            sentence, paragraph = (
                sentence * isinstance(part, Begin),
                paragraph + isinstance(part, Heading),
            )
        elif isinstance(part, Directive):
            if part.verb == "skip" or (part.verb, part.text) == ("define", ""):
                waiting.append(part)
            else:
                yield Instruction(part, scopes.section(part.place.file))
        elif isinstance(part, Math):
            ends = _ends_sentence(part)
            rest = "" if ends else _rest_of_sentence(parts[position + 1 : position + 12])
            before, after = sentence.rpartition(FORMULA)[2], rest.partition(FORMULA)[0]
            around = (
                scopes.current,
                paragraph,
                sentence,
                before,
                after,
                rest,
                earlier,
                tuple(waiting),
            )
            clauses = [*statements(part)]
            has_cases = any(cues.SIDE_CONDITION(each.lead) for each in clauses)
            if found := [Mention(each, part, *around, has_cases) for each in clauses]:
                yield found
            # A display is doubled, so that it can be found again.
            sentence = "" if ends else sentence + FORMULA * (1 + part.display)
            earlier, waiting = "", []


def _rest_of_sentence(parts: Sequence[Part]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, Heading | Begin | End):
            break
        text += part.text[:_NEARBY] if isinstance(part, Words) else FORMULA * isinstance(part, Math)
        if isinstance(part, Math) and _ends_sentence(part):
            break
    return _FULL_STOP.split(text)[0]


def _ends_sentence(math: Math) -> bool:
    last = [
        token.text
        for token in math.tokens[-8:]
        if token.text.strip() and not token.text.startswith(("\\end", "\\label", "\\\\", "\\tag"))
    ]
    return last[-1:] == ["."] and last[-2:-1] != ["\\right"]
