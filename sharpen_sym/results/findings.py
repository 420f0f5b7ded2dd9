"""What became of each step of a document."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sharpen_sym.documents.document import Omission
from sharpen_sym.results.verdict import Verdict
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Node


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
