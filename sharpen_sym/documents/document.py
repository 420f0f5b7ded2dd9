"""A document as it is read: words and mathematics in their order, each tied to what was typed."""

from dataclasses import dataclass

from sharpen_sym.syntax.source import Math, Place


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
    typed: str
    reason: str
