"""The result of a check. A `Report` holds checked documents and checked derivations.

A *document* is a text such as a paper. Each of its steps becomes a `Finding`, and what it defines
or assumes becomes a `Premise`. A *derivation* is a Python program that states its own steps. It is
a sequence of `Entry` blocks, each with any number of `Step`s. Every step gets a `Verdict`: proved,
tested, undecided or refuted. It *holds* if it is proved or tested.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import sympy as sp

from sharpen_sym.documents.document import Omission
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict, weakest
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Node

# What became of each step of a document.


class Cause(StrEnum):
    """Why a step is undecided. Each completes "12 steps ..."."""

    UNREAD = "could not be read"
    UNDEFINED = "use a symbol that no formula defines"
    WORDS = "rest on something that no formula states"
    INDEPENDENCE = "need an independence or a structure that is not stated"
    CONVENTION = "hold only under another convention than the rest of the document"
    REGION = "hold only in a part of the domain"
    APPROXIMATE = "are approximations or limits with no stated error"
    SHAPES = "have matrices whose shapes are unclear"
    UNSUPPORTED = "use mathematics that is not evaluated"
    ECHO = "fail through a fault that is reported elsewhere"
    EFFORT = "need more work than a step is allowed"
    COMMENT = "are comments that were not understood"
    CRASH = "made the checker fail, which is a bug"


@dataclass(frozen=True)
class Fix:
    """One small edit under which a refuted step holds."""

    description: str  # completes "holds if ...", in the author's notation
    place: Place | None = None  # of the first edited line; None if the edit lies inside a macro
    before: str = ""  # the author's own lines
    after: str = ""


@dataclass(frozen=True)
class Finding:
    """One step of a document, and what became of it."""

    place: Place
    source: str  # the step as the author typed it
    verdict: Verdict  # `verdict.claim` is set for a reported test only
    what: str = "step"  # such as "step 2 of equation (4)" or "reported t test"
    assumed: tuple[str, ...] = ()  # in the author's notation, such as "σ > 0"
    step: Node | None = None  # how it was read, with macros expanded
    fixes: tuple[Fix, ...] = ()  # best first
    cause: Cause | None = None  # if it is undecided
    remedy: str = ""  # a comment that could get it decided, such as "sharpen: define q = ..."


@dataclass(frozen=True)
class Premise:
    """A definition, law or assumption, or a display that claims nothing. None is a step."""

    place: Place
    source: str
    what: str  # "definition", "law", "assumption" or "expression"


@dataclass(frozen=True)
class CheckedDocument:
    file: str
    findings: tuple[Finding, ...]
    premises: tuple[Premise, ...] = ()
    omissions: tuple[Omission, ...] = ()
    files: tuple[str, ...] = ()  # all that were read
    sought: frozenset[Path] = frozenset()  # as includes, whether they were found or not


# The parts of a derivation, and the whole report.


@dataclass(frozen=True, eq=False)
class Step:
    """One claim of a derivation. Its relation may hold definitions by name (folded)."""

    claim: Claim
    place: Place
    reason: str = ""
    label: str | None = None  # the equation's number in the source, such as "6"
    needs_proof: bool = False  # as a maximum does: passing every test is not enough
    computed: bool = False  # SymPy found the right side, so SymPy cannot vouch for it
    method: str | None = None  # how the author's own code computed the left side, if it did
    problem: str = ""  # why it cannot be judged: it was not computed, or needs one that was not
    crash: Exception | None = None  # the bug of ours behind that problem, if it is one


class Entry:
    """One block of a derivation."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return ()


@dataclass(frozen=True)
class Text(Entry):
    text: str  # plain prose, never markup


@dataclass(frozen=True)
class Defined(Entry):
    definition: Definition
    label: str | None = None


@dataclass(frozen=True)
class Calculation(Entry):
    """Rows of which each starts where the last one ended. A lone claim is a chain of one."""

    rows: list[Step]
    where: Domain  # what the chain assumes beyond its symbols' own domains

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self.rows)


@dataclass(frozen=True, eq=False)
class Answer(Entry):
    """The answer that some entries before it establish. It has no steps of its own."""

    kind: str  # "solution", "maximum" or "local minimum", say
    subject: sp.Basic  # the equation, or what is optimised
    values: Mapping[sp.Basic, sp.Expr]
    where: Domain
    grounds: tuple[Entry, ...]


@dataclass(frozen=True)
class PrintedNumber(Entry):
    """A printed number. The step says `expression ≈ Rounded(text)`."""

    step: Step
    at: str = ""  # the place in the source, such as "eq. 6"
    name: str = ""  # words to show for the expression, where that is too long to typeset

    @property
    def steps(self) -> tuple[Step, ...]:
        return (self.step,)


@dataclass(frozen=True)
class Table(Entry):
    """Printed numbers in a grid. Headings are expressions, or plain text."""

    title: str
    columns: tuple[sp.Basic | str, ...]
    rows: tuple[sp.Basic | str, ...]
    cells: tuple[tuple[Step, ...], ...]  # each says `expression ≈ Rounded(text)`
    bound: str | None = None  # "≥" or "≤", if the source prints the cells as bounds

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(cell for row in self.cells for cell in row)


@dataclass(frozen=True)
class Erratum(Entry):
    """A fault of the source. It passes if `printed` is refuted and `corrected` holds."""

    printed: Step
    corrected: Step
    at: str
    note: str = ""
    name: str = ""  # as in `PrintedNumber`: words for the left side

    @property
    def steps(self) -> tuple[Step, ...]:
        return (self.printed, self.corrected)


@dataclass(frozen=True)
class Figure(Entry):
    caption: str
    draw: Callable[[Any], None]  # draws on Matplotlib axes


@dataclass(frozen=True)
class ExportEntry(Entry):
    """A formula to turn into a numeric function, once every step of its derivation holds."""

    name: str
    expr: sp.Expr  # may hold folded definitions
    args: tuple[sp.Symbol, ...]
    domain: Domain
    summary: str = ""
    defaults: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class CheckedDerivation:
    title: str
    source: str
    entries: tuple[Entry, ...]
    notation: Mapping[str, str]  # the author's LaTeX for a symbol's name
    domain: Domain  # of the declared symbols
    verdicts: Mapping[Step, Verdict]
    uses: tuple["CheckedDerivation", ...] = ()

    def status(self, entry: Entry) -> Status:
        """For an erratum: that of its correction, once the printed form is refuted."""
        statuses = [self.verdicts[step].status for step in entry.steps]
        if isinstance(entry, Erratum):
            # The first step is the printed form, which is meant to be refuted.
            inverse = {Status.REFUTED: Status.PROVED, Status.UNDECIDED: Status.UNDECIDED}
            statuses[0] = inverse.get(statuses[0], Status.REFUTED)
        return weakest(statuses)

    @property
    def statuses(self) -> Iterator[Status]:
        """Of each step. An erratum counts as one."""
        for entry in self.entries:
            if isinstance(entry, Erratum):
                yield self.status(entry)
            else:
                yield from (self.verdicts[step].status for step in entry.steps)

    @property
    def failed_steps(self) -> list[Step]:
        """Those that do not hold; and the printed form of an erratum, unless it is refuted."""
        wrong = {entry.printed for entry in self.entries if isinstance(entry, Erratum)}
        return [
            step
            for step, verdict in self.verdicts.items()
            if not (verdict.status is Status.REFUTED if step in wrong else verdict.status.holds)
        ]

    @property
    def passed(self) -> bool:
        """Whether every step holds, here and in the derivations that this one uses."""
        return not self.failed_steps and all(other.passed for other in self.uses)


@dataclass(frozen=True)
class LeftOut:
    """A file of a folder that was passed over."""

    file: Path
    reason: str
    fails_strict: bool = True  # it may well hold steps


@dataclass(frozen=True)
class Report:
    derivations: tuple[CheckedDerivation, ...] = ()
    documents: tuple[CheckedDocument, ...] = ()
    strict: bool = field(default=False, kw_only=True)  # the `gaps` fail too
    files: tuple[Path, ...] = field(default=(), kw_only=True, repr=False)  # all that were read
    left_out: tuple[LeftOut, ...] = field(default=(), kw_only=True)

    @property
    def findings(self) -> Iterator[Finding]:
        return (finding for document in self.documents for finding in document.findings)

    @property
    def omissions(self) -> list[Omission]:
        """Each once, though several documents may share a file of macros."""
        return [*dict.fromkeys(each for document in self.documents for each in document.omissions)]

    @property
    def statuses(self) -> list[Status]:
        own = [status for derivation in self.derivations for status in derivation.statuses]
        return own + [finding.verdict.status for finding in self.findings]

    @property
    def faulty(self) -> bool:
        return not all(derivation.passed for derivation in self.derivations) or any(
            finding.verdict.status is Status.REFUTED for finding in self.findings
        )

    @property
    def gaps(self) -> list[str]:
        """Why a fault may have gone unseen."""
        found = {
            "nothing was checked": set(self.statuses) <= {Status.UNDECIDED},
            "a step is undecided": Status.UNDECIDED in self.statuses,
            "a part was left out": self.omissions or any(e.fails_strict for e in self.left_out),
        }
        return [gap for gap, present in found.items() if present]

    @property
    def passed(self) -> bool:
        return not (self.faulty or (self.strict and self.gaps))
