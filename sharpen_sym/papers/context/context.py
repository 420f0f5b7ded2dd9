"""All that a document has said up to some point."""

from dataclasses import dataclass, field, replace

from sharpen_sym.checking.worlds.setting import Hub, Supposition
from sharpen_sym.expr.conventions import Choices, Convention
from sharpen_sym.expr.facts import Declared, Fact, Structure
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.expr.usage import Usage
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.ledger import Ledger
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.context.mentions import Scope
from sharpen_sym.syntax.tree import Node


@dataclass
class Context:
    usage: Usage
    choices: Choices
    # By paragraph: the letter and the target of each `n → ∞` in it.
    limits: dict[int, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    declared: Declared = field(default_factory=Declared)
    stated: set[Convention] = field(default_factory=set)  # by the text, in words
    sized: dict[Stem | None, int] = field(default_factory=dict)  # the paragraph that gave a size
    # Relations that nothing before them implies, and that define no one symbol.
    equations: list[Link] = field(default_factory=list)
    assumed: list[Link] = field(default_factory=list)  # equations that the user has stated
    claimed: dict[Term, Fact] = field(default_factory=dict)  # by a theorem, of this term
    origins: dict[Fact, Link] = field(default_factory=dict)
    verified: set[Fact] = field(default_factory=set)  # another form of it was found to agree
    met: dict[Node, int] = field(default_factory=dict)  # each name, and its last paragraph
    given: dict[Stem, Scope] = field(default_factory=dict)  # the section that gave a structure
    former: dict[Stem, Structure] = field(default_factory=dict)  # those of sections that have ended
    squared: set[str] = field(default_factory=set)  # letters of matrices that a formula made square
    computed: set[Term] = field(default_factory=set)  # what a step has found a number for
    faults: list[Fact] = field(default_factory=list)  # what refuted steps say, as written
    heard: dict[cues.Cue, Scope] = field(default_factory=dict)  # where the text says so
    dependent: int = -1  # the paragraph that denies independence
    hub: tuple[Scope, Hub] | None = None

    def move_to(self, scope: Scope, paragraph: int) -> None:
        if scope.section != self.ledger.scope.section:
            self.declared.seen_as.clear()
        self.ledger.move_to(scope, paragraph)
        structures = self.declared.structures
        if ended := {s: kind for s, kind in structures.items() if not self.covers(self.given[s])}:
            self.former |= ended
            self._keep({stem: kind for stem, kind in structures.items() if stem not in ended})

    def give(self, stem: Stem, structure: Structure) -> None:
        self._keep(self.declared.structures | {stem: structure})
        self.given[stem] = self.ledger.scope.section
        self.former.pop(stem, None)

    def _keep(self, structures: dict[Stem, Structure]) -> None:
        """In a copy: the worlds of earlier steps are computed again for the report."""
        self.declared = replace(self.declared, structures=structures)

    def covers(self, scope: Scope | None) -> bool:
        return scope is not None and scope.holds(self.ledger.scope)

    def says(self, cue: cues.Cue) -> bool:
        return self.covers(self.heard.get(cue))

    def is_recent(self, fact: Fact) -> bool:
        """Whether it was stated in this scope, and in this paragraph or the one before."""
        entry = self.ledger.entries.get(fact)
        if entry is None or entry.scope.path != self.ledger.scope.path:
            return False
        return self.ledger.paragraph - entry.paragraph <= 1

    @property
    def model(self) -> Supposition:
        hub = self.hub[1] if self.hub and self.covers(self.hub[0]) else None
        return Supposition(
            self.declared, self.choices, identical=self.says(cues.IDENTICAL), hub=hub
        )
