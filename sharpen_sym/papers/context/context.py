"""All that a document has said up to some point.

The `Ledger` holds the facts (definitions, distributions and conditions), and knows which of them
are still in force. The `Context` holds the ledger and everything else: kinds of symbols,
conventions, cue words, and the results of earlier steps. `Walk` updates both as it reads.

A fact has a `left` and a `right` term. A condition such as x > 0 is all in `left`. A *scope* is a
section or an environment, and an "aside" is one such as an example or a remark. A *stem* is a
symbol without the values of its indices. A *step*, or `Link`, is one relation to check. It is tried
in *worlds*, which are choices of values for its symbols.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import filterfalse

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.worlds.setting import Hub, Supposition
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.conventions import Choices, Convention
from sharpen_sym.expr.facts import Declared, Defines, Equals, Fact, Restricts
from sharpen_sym.expr.symbols import Usage
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.mentions import Link, Scope
from sharpen_sym.syntax.tree import Node

_MOST_FACTS = 30


class Lasts(Enum):
    """How long a fact stays in force."""

    PARAGRAPH = auto()  # a case under discussion
    SCOPE = auto()  # a value, a distribution or a hypothesis
    DOCUMENT = auto()  # notation, until it is defined again


@dataclass(frozen=True)
class Record:
    """A fact in the ledger, with where it was stated."""

    fact: Fact
    scope: Scope
    paragraph: int
    lasts: Lasts
    serial: int  # Later facts have higher numbers.


def is_value(fact: Fact) -> bool:
    """Whether the fact only gives a number, as c = 7 does."""
    return isinstance(fact, Defines | Equals) and not fact.right.has(Sym, t.Opaque, t.Pdf)


def _key(part: Term) -> object:
    return facts.head(part) if isinstance(part, Sym | t.Density | t.Call) else part


def _filed_under(fact: Fact) -> object:
    """Return the key under which the ledger lists a fact that is no condition."""
    if isinstance(fact, facts.Follows | facts.HasMean | facts.HasVariance):
        return "distribution", t.as_variable(fact.left).stem
    return fact.left if isinstance(fact, Equals) else facts.head(fact.left)


def _is_shifted(symbol: Term) -> bool:
    """Whether it has an index such as t + 1, as in a recurrence."""
    return any(isinstance(index, t.Plus) for index in facts.indices(symbol))


class Ledger:
    """The facts stated so far, listed by what they are about, and the current place."""

    def __init__(self) -> None:
        self.scope, self.paragraph, self.count = Scope(), 0, 0
        self.entries: dict[Fact, Record] = {}
        self._filed: dict[object, list[Fact]] = {}

    def move_to(self, scope: Scope, paragraph: int) -> None:
        self.scope, self.paragraph = scope, paragraph

    def in_force(self, fact: Fact) -> bool:
        entry = self.entries[fact]
        if entry.lasts is Lasts.PARAGRAPH and entry.paragraph != self.paragraph:
            return False
        everywhere = entry.lasts is Lasts.DOCUMENT and entry.scope.kind != "aside"
        return everywhere or entry.scope.contains(self.scope)

    def _under(self, key: object) -> list[Fact]:
        """Return the facts in force under a key, oldest first. For each case the newest wins."""
        in_force = filter(self.in_force, self._filed.get(key, ()))
        newest = {_case(fact): fact for fact in in_force}
        return sorted(newest.values(), key=self.serial)

    def serial(self, fact: Fact) -> int:
        return self.entries[fact].serial if fact in self.entries else self.count + 1

    def add(self, fact: Fact, lasts: Lasts) -> None:
        """Record a fact at the current place, and drop those that it supersedes."""
        self.count += 1
        self.entries[fact] = Record(fact, self.scope, self.paragraph, lasts, self.count)
        if isinstance(fact, Restricts):
            keys: list[object] = [("condition", each.stem) for each in t.symbols(fact.left)]
            for key in keys:
                earlier = self._filed.get(key, ())
                self._filed[key] = [old for old in earlier if not _is_superseded(old, fact)]
        else:
            keys = [_filed_under(fact)]
            if type(fact) in (Defines, Equals):
                self._break_cycles(fact)
            elif values := self._filed.get(facts.head(fact.left)):
                values[:] = filterfalse(is_value, values)  # X = 0 was only one of its outcomes.
        for key in dict.fromkeys(keys):
            self._filed[key] = [*self._filed.get(key, [])[-_MOST_FACTS:], fact]

    def undefine(self, symbol: Term) -> None:
        """Forget the definitions of a symbol."""
        self._filed.pop(facts.head(symbol), None)

    def generalise(self, symbol: Term) -> None:
        """Drop the conditions such as i ≠ j on a symbol, as after "for all i"."""
        conditions = self._under(("condition", symbol.stem))
        if ended := [fact for fact in conditions if fact.left.name == "≠"]:
            for filed in self._filed.values():
                filed[:] = (fact for fact in filed if fact not in ended)

    def _break_cycles(self, new: Fact) -> None:
        """Drop each definition that would form a cycle with the new one, but for recurrences."""
        key = _filed_under(new)
        for old in self.definitions_of([new.right]):
            if _is_shifted(old.left) or _is_shifted(new.left):
                continue
            uses = (part for part in old.right.walk() if _key(part) == key or part is new.left)
            if not all(map(_is_shifted, uses)):
                self._filed[_filed_under(old)].remove(old)

    def about(self, part: Term, distributions: bool = True) -> list[Fact]:
        """Return the facts in force that give this very term a value or a distribution."""
        found = [] if isinstance(part, Sym) else self._under(part)
        if isinstance(part, Sym | t.Density):
            found += self._under(facts.head(part))
        if distributions and isinstance(part, Sym):
            found += self._under(("distribution", t.as_variable(part).stem))
        return found

    def dependencies(
        self, terms: Iterable[Term], distributions: bool = True, unless: Container[Stem] = ()
    ) -> list[Fact]:
        """Return the facts on which the terms rest, at any depth, oldest first.

        The symbols in `unless` are not unfolded.
        """
        waiting = [part for term in terms for part in term.walk()]
        seen = set(waiting)
        found: dict[Fact, None] = {}
        while waiting and len(found) < _MOST_FACTS:
            part = waiting.pop(0)
            if part.stem in unless:
                continue
            for fact in self.about(part, distributions):
                found[fact] = None
                new = [each for each in fact.right.walk() if each not in seen]
                waiting += new
                seen.update(new)
        return sorted(found, key=self.serial)

    def definitions_of(self, terms: Iterable[Term], unless: Container[Stem] = ()) -> list[Fact]:
        """Return the `dependencies` of the terms without their distributions."""
        return self.dependencies(terms, unless=unless, distributions=False)

    def conditions(self, terms: Sequence[Term]) -> Iterator[Fact]:
        """Yield the plain conditions in force whose symbols all occur in the terms."""
        stems = dict.fromkeys(each.stem for term in terms for each in t.symbols(term))
        found = (fact for stem in stems for fact in self._under(("condition", stem)))
        for fact in dict.fromkeys(found):
            is_plain = isinstance(fact, Restricts) and fact.is_plain
            if is_plain and all(each.stem in stems for each in t.symbols(fact.left)):
                yield fact

    def all_conditions(self) -> list[Restricts]:
        filed = (fact for listed in self._filed.values() for fact in listed)
        return [f for f in dict.fromkeys(filed) if isinstance(f, Restricts) and self.in_force(f)]


def _case(fact: Fact) -> object:
    """Return a key that is equal for facts about the same case: x_i and x_j, but not x_1."""
    if isinstance(fact, Restricts):
        return fact.left
    running = fact.indices if isinstance(fact, Defines) else frozenset()
    indices = facts.indices(fact.left)
    return type(fact), *(i if running.isdisjoint(i.walk()) else None for i in indices)


def _smaller_first(condition: Fact) -> tuple[Term, ...]:
    sides = condition.left.args
    return sides if condition.left.name in "<≤" else sides[::-1]


def _is_superseded(old: Fact, new: Fact) -> bool:
    """Whether the new condition contradicts the old one, or sets the same bound anew.

    After x > 2, both x < 1 and x > 0 do so, but x < 5 and x ≠ 3 do not.
    """
    signs = {old.left.name, new.left.name}
    if "≠" in signs and "=" not in signs:  # It is no bound, so it only replaces itself.
        return old.left is new.left
    small, large = _smaller_first(old)
    new_small, new_large = _smaller_first(new)
    if (small, large) in ((new_large, new_small), (new_small, new_large)):
        return True
    ends = (small, large, new_small, new_large)
    numbers: dict[Term, float] = {
        end: float(end.name) for end in ends if isinstance(end, t.Const) and end.name[-1].isdigit()
    }
    others = [end for end in ends if end not in numbers]
    if len(others) != 2 or len(set(others)) != 1:
        return False  # They do not both compare one term with a number.
    if large is new_small:  # a < x, and then x < b
        return numbers.get(small, 0) >= numbers.get(new_large, 0)
    is_crossed = small is new_large and numbers.get(new_small, 0) >= numbers.get(large, 0)
    return is_crossed or type(small) is type(new_small)


@dataclass
class Context:
    """The state of a walk through a document."""

    usage: Usage
    choices: Choices  # the option taken for each convention
    # By paragraph: the letter and the target of each `n → ∞` in it.
    limits: dict[int, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)

    # Kinds of symbols.
    declared: Declared = field(default_factory=Declared)
    size_paragraphs: dict[Stem | None, int] = field(default_factory=dict)  # where a size was given
    structure_sections: dict[Stem, Scope] = field(default_factory=dict)  # and where a structure
    former_structures: dict[Stem, Trait] = field(default_factory=dict)  # of ended sections
    square_letters: set[str] = field(default_factory=set)  # of matrices that a formula made square
    last_seen: dict[Node, int] = field(default_factory=dict)  # the last paragraph of each name

    # Earlier relations. `equations` are those that nothing implies, and that define no one symbol.
    equations: list[Link] = field(default_factory=list)
    assumed: list[Link] = field(default_factory=list)  # equations that the user has stated
    claimed: dict[Term, Fact] = field(default_factory=dict)  # what a theorem says of each term
    origins: dict[Fact, Link] = field(default_factory=dict)  # the link that stated each fact
    verified: set[Fact] = field(default_factory=set)  # another form of it was found to agree
    computed: set[Term] = field(default_factory=set)  # what a step has found a number for
    faults: list[Fact] = field(default_factory=list)  # what refuted steps say, as written

    # What the prose has said.
    stated_conventions: set[Convention] = field(default_factory=set)
    cue_scopes: dict[cues.Cue, Scope] = field(default_factory=dict)  # where each cue applies
    dependence_paragraph: int = -1  # the last one that denies independence
    hub: tuple[Scope, Hub] | None = None  # a conditional independence that a step has needed

    def move_to(self, scope: Scope, paragraph: int) -> None:
        """Go to a new place in the document, and drop what held only in the last section."""
        if scope.section != self.ledger.scope.section:
            self.declared.seen_as.clear()
        self.ledger.move_to(scope, paragraph)
        structures = self.declared.structures.items()
        ended = {
            stem: kind
            for stem, kind in structures
            if not self.covers(self.structure_sections[stem])
        }
        if ended:
            self.former_structures |= ended
            self._replace_structures({stem: kind for stem, kind in structures if stem not in ended})

    def set_structure(self, stem: Stem, structure: Trait) -> None:
        """Make a matrix symmetric, diagonal or the like until the end of the section."""
        self._replace_structures(self.declared.structures | {stem: structure})
        self.structure_sections[stem] = self.ledger.scope.section
        self.former_structures.pop(stem, None)

    def _replace_structures(self, structures: dict[Stem, Trait]) -> None:
        # A copy, because the worlds of earlier steps are computed again for the report.
        self.declared = replace(self.declared, structures=structures)

    def covers(self, scope: Scope | None) -> bool:
        """Whether the current place lies inside the scope."""
        return scope is not None and scope.contains(self.ledger.scope)

    def says(self, cue: cues.Cue) -> bool:
        """Whether the cue's words were used in a scope that is still open."""
        return self.covers(self.cue_scopes.get(cue))

    def is_recent(self, fact: Fact) -> bool:
        """Whether it was stated in this scope, and in this paragraph or the one before."""
        entry = self.ledger.entries.get(fact)
        if entry is None or entry.scope.path != self.ledger.scope.path:
            return False
        return self.ledger.paragraph - entry.paragraph <= 1

    @property
    def model(self) -> Supposition:
        """What the worlds of a step at this place suppose, beyond the facts."""
        scope, hub = self.hub or (None, None)
        return Supposition(
            self.declared,
            self.choices,
            identical=self.says(cues.IDENTICAL),
            hub=hub if self.covers(scope) else None,
        )
