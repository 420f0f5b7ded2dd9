"""Documents to located formulas, with the words around them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sharpen_sym.model.claim import Place
from sharpen_sym.reading.documents.chains import Clause, split
from sharpen_sym.reading.documents.expansion import Expanded, expand
from sharpen_sym.reading.documents.reported import ReportedTest, reported_tests
from sharpen_sym.reading.latex.cursor import LONGEST

SUFFIXES = (".tex", ".Rnw", ".md", ".markdown", ".qmd", ".Rmd", ".ipynb", ".txt")

_DISPLAYS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|dmath|IEEEeqnarray"
_IN_PARAGRAPH = r"(?:[^\\$\n]|\\text\{[^{}]*\}|\\.|\n(?![ \t]*\n))"
_MATH = re.compile(
    rf"""\\begin\{{(?P<name>(?:{_DISPLAYS})\*?)\}}
        (?:(?:(?<=at\}})|(?<=at\*\}}))\{{\d+\}} | \{{[rclRCL]+\}})?
        (?P<environment>(?:(?!\\begin\{{(?P=name)\}}).)*?) \\end\{{(?P=name)\}}
    | \$\$ (?P<dollars>\s*+(?:{_IN_PARAGRAPH}|\$(?!\$)|\n(?=\s*(?:[&=]|\\end\b)))*+\s*) \$\$
    | \\?\\\[ (?!\s*-?[\d.]+\s*[a-z]{{2}}\s*\])
        (?P<brackets>\s*+(?:(?!\\?\\[][]){_IN_PARAGRAPH}|\$)*+\s*) \\?\\\]
    | \\?\\\( (?P<parentheses>(?:(?!\\?\\[()]){_IN_PARAGRAPH})*+) \\?\\\)
    | \$ (?P<dollar>{_IN_PARAGRAPH}++) \$(?!\d)
    | \\. | \$\$""",
    re.VERBOSE | re.DOTALL,
)
_WRAPPER = re.compile(rf"\\(?:begin|end)\{{(?:{_DISPLAYS})\*?\}}")
_HEADING = re.compile(r"\\(?:chapter|section)\b|^#{1,2} ", re.MULTILINE)
_LABEL = re.compile(r"\\tag\*?\{([^{}]*)\}|\\label\{([^{}]*)\}")
_MARKUP = re.compile(r"\]\([^()\s]*\)|\\[a-zA-Z]+|[\[*_{}~]")
_FULL_STOP = re.compile(r"[.?!] (?=[A-Z#\d])|\.$")
_ENDS_SENTENCE = re.compile(r"(?<!right)\.(?:\s|\\\\|\\(?:end|label)\{[^{}]*\}|\\right\.)*$")
_NEARBY = 300


@dataclass(frozen=True)
class Link:
    """A relation sign of a chain. Its place is where its right side starts."""

    sign: str
    remark: str  # what is written above the sign
    place: Place
    typed: str  # both sides, as the author typed them


@dataclass(frozen=True)
class Statement:
    """A chain of relations, or a lone expression. Macros are expanded."""

    lead: str  # the word or sign that brings it in, such as "for" or "⇒"
    text: str
    sides: tuple[str, ...]
    links: tuple[Link, ...]


@dataclass(frozen=True)
class Directive:
    """A comment such as `% sharpen: assume n > 2`."""

    place: Place
    verb: str
    text: str
    section: int
    inside: bool  # it stands in the formula or ends its line, and so is about that line alone


@dataclass(frozen=True)
class Formula:
    place: Place
    display: bool
    label: str
    statements: tuple[Statement, ...]
    before: str  # the words since the last formula
    sentence: str  # the words since the last full stop, across formulas
    after: str
    section: int
    directives: tuple[Directive, ...]


@dataclass(frozen=True)
class Document:
    files: tuple[str, ...]  # the first is the one that was asked for
    formulas: tuple[Formula, ...]
    tests: tuple[ReportedTest, ...]
    problems: tuple[tuple[Place, str, str], ...]  # what could not be followed, and why


def read_document(path: Path) -> Document:
    expanded = expand(path)
    formulas = tuple(_formulas(expanded))
    skipped = {p for _, p, text in expanded.directives if text.split()[:1] == ["skip"]}
    tests = tuple(
        test
        for source in expanded.sources
        for test in reported_tests(source)
        if not skipped & {test.place, Place(test.place.file, test.place.line - 1)}
    )
    files = tuple(source.file for source in expanded.sources)
    return Document(files, formulas, tests, tuple(expanded.problems))


def _formulas(expanded: Expanded) -> Iterator[Formula]:
    text = expanded.text
    found = [match for match in _MATH.finditer(text) if match.lastgroup]
    headings = [heading.start() for heading in _HEADING.finditer(text)]
    waiting, sentence = expanded.directives[::-1], ""
    for number, match in enumerate(found):
        start, end = match.span(match.lastgroup or 0)
        previous = found[number - 1].end() if number else 0
        following = found[number + 1].start() if number + 1 < len(found) else len(text)
        last_line, directives = expanded.place(match.end() - 1), []
        while waiting and (
            waiting[-1][0] < match.end() or _ends_line(waiting, last_line, following)
        ):
            directives.append(_directive(*waiting.pop(), headings, start))
        body = _WRAPPER.sub(lambda wrapper: " " * len(wrapper[0]), text[start:end])
        joined = any(name in match[0][:40] for name in ("multline", "dmath"))
        if len(body) > 10 * LONGEST:
            reason = f"the formula has more than {10 * LONGEST} characters"
            expanded.problems.append((expanded.place(start), body[:60], reason))
            continue
        labels = _LABEL.findall(body)
        before = _words(text[max(previous, match.start() - _NEARBY) : match.start()])
        sentence = _FULL_STOP.split(f"{sentence} {before}")[-1][-_NEARBY:]
        yield Formula(
            expanded.place(match.start()),
            match.lastgroup not in ("dollar", "parentheses"),
            "".join(labels[0]) if len(labels) == 1 else "",
            tuple(_statement(c, body, start, expanded) for c in split(body, one_statement=joined)),
            before,
            sentence,
            _words(text[match.end() : min(following, match.end() + _NEARBY)]),
            bisect_left(headings, start),
            tuple(directives),
        )
        # A display is an aside within its sentence, unless it ends it.
        sentence = "" if _ENDS_SENTENCE.search(body[-80:]) else sentence
    if waiting:  # No formula follows them, but a mistyped one is still worth reporting.
        rest = tuple(_directive(*each, headings, len(text)) for each in reversed(waiting))
        yield Formula(rest[0].place, False, "", (), "", "", "", len(headings), rest)


def _directive(offset: int, place: Place, said: str, headings: list[int], start: int) -> Directive:
    verb, _, rest = said.partition(" ")
    return Directive(place, verb, rest.strip(), bisect_left(headings, offset), offset > start)


def _ends_line(waiting: list[tuple[int, Place, str]], line: Place, following: int) -> bool:
    return waiting[-1][1] == line and waiting[-1][0] <= following


def _words(prose: str) -> str:
    return " ".join(_MARKUP.sub(" ", prose).split())


def _statement(clause: Clause, body: str, offset: int, expanded: Expanded) -> Statement:
    spans = [(side[0].start, side[-1].end) if side else (0, 0) for side in clause.sides]
    typed = [expanded.typed(offset + a, offset + b) if a < b else "" for a, b in spans]
    links = tuple(
        Link(
            sign.text,
            sign.note,
            expanded.place(offset + (spans[k + 1][0] or sign.start)),
            f"{typed[k]} {body[sign.start : sign.end]} {typed[k + 1]}".strip(),
        )
        for k, sign in enumerate(clause.links)
    )
    text = body[spans[0][0] : spans[-1][1]]
    return Statement(clause.lead, text, tuple(body[a:b] for a, b in spans), links)
