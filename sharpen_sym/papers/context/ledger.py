"""The facts that are in force at a point of the document."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import filterfalse

from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Equals, Fact, Restricts
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.context.mentions import Scope

_MOST_FACTS = 30


class Lasts(Enum):
    PARAGRAPH = auto()  # a case under discussion
    SCOPE = auto()  # a value, a law or a hypothesis
    DOCUMENT = auto()  # notation, until it is defined again


@dataclass(frozen=True)
class Record:
    fact: Fact
    scope: Scope
    paragraph: int
    lasts: Lasts
    serial: int


def is_value(fact: Fact) -> bool:
    """Whether it only gives a number."""
    return isinstance(fact, Defines | Equals) and not fact.right.has(Sym, t.Opaque, t.Pdf)


def _key(part: Term) -> object:
    return facts.head(part) if isinstance(part, Sym | t.Density | t.Call) else part


def _filed_under(fact: Fact) -> object:
    if isinstance(fact, facts.Follows | facts.HasMean | facts.HasVariance):
        return "law", t.as_variable(fact.left).stem
    return fact.left if isinstance(fact, Equals) else facts.head(fact.left)


def _is_shifted(symbol: Term) -> bool:
    return any(isinstance(index, t.Plus) for index in facts.indices(symbol))


class Ledger:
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
        return everywhere or entry.scope.holds(self.scope)

    def _under(self, key: object) -> list[Fact]:
        """Of those in force, the newest that covers each case."""
        found: dict[object, Fact] = {}
        for fact in filter(self.in_force, self._filed.get(key, ())):
            case = (
                type(fact),
                *(
                    None if any(p in getattr(fact, "indices", ()) for p in i.walk()) else i
                    for i in facts.indices(fact.left)
                ),
            )
            found[fact.left if isinstance(fact, Restricts) else case] = fact
        return sorted(found.values(), key=self.serial)

    def serial(self, fact: Fact) -> int:
        return self.entries[fact].serial if fact in self.entries else self.count + 1

    def add(self, fact: Fact, lasts: Lasts) -> None:
        self.count += 1
        self.entries[fact] = Record(fact, self.scope, self.paragraph, lasts, self.count)
        if isinstance(fact, Restricts):
            keys: list[object] = [("condition", each.stem) for each in t.symbols(fact.left)]
            for key in keys:  # A new condition replaces one that it contradicts.
                self._filed[key] = [
                    old for old in self._filed.get(key, ()) if not _opposed(old, fact)
                ]
        else:
            keys = [_filed_under(fact)]
            if type(fact) in (Defines, Equals):
                self._break_circles(fact)
            elif values := self._filed.get(facts.head(fact.left)):
                values[:] = filterfalse(is_value, values)  # X = 0 was only one of its outcomes.
        for key in dict.fromkeys(keys):
            kept = self._filed.setdefault(key, [])
            kept[:] = [*kept[-_MOST_FACTS:], fact]

    def undefine(self, symbol: Term) -> None:
        self._filed.pop(facts.head(symbol), None)

    def generalise(self, symbol: Term) -> None:
        """A case such as i ≠ j ends."""
        cases = [f for f in self._under(("condition", symbol.stem)) if f.left.name == "≠"]
        for filed in self._filed.values() if cases else ():
            filed[:] = (fact for fact in filed if fact not in cases)

    def _break_circles(self, new: Fact) -> None:
        """A fact that gave a part of the new one in terms of its left side is turned around."""
        key = _filed_under(new)
        for old in self.behind([new.right], laws=False):
            uses = (part for part in old.right.walk() if _key(part) == key or part is new.left)
            if any(
                not (_is_shifted(part) or _is_shifted(old.left) or _is_shifted(new.left))
                for part in uses
            ):
                self._filed[_filed_under(old)].remove(old)

    def about(self, part: Term, laws: bool = True) -> list[Fact]:
        found = self._under(part) if not isinstance(part, Sym) else []
        if isinstance(part, Sym | t.Density):
            found += self._under(facts.head(part))
        if laws and isinstance(part, Sym):
            found += self._under(("law", t.as_variable(part).stem))
        return found

    def behind(
        self, terms: Iterable[Term], laws: bool = True, unless: Container[Stem] = ()
    ) -> list[Fact]:
        """All the facts on which these terms rest, oldest first."""
        waiting = [part for term in terms for part in term.walk()]
        seen, found = set(waiting), dict[Fact, None]()
        while waiting and len(found) < _MOST_FACTS:
            part = waiting.pop(0)
            for fact in () if part.stem in unless else self.about(part, laws):
                found[fact] = None
                waiting += (new := [part for part in fact.right.walk() if part not in seen])
                seen.update(new)
        return sorted(found, key=self.serial)

    def conditions(self, terms: Sequence[Term]) -> Iterator[Fact]:
        """The plain ones whose symbols all occur in the terms."""
        stems = dict.fromkeys(each.stem for term in terms for each in t.symbols(term))
        found = (fact for stem in stems for fact in self._under(("condition", stem)))
        for fact in dict.fromkeys(found):
            is_plain = isinstance(fact, Restricts) and fact.is_plain
            if is_plain and all(each.stem in stems for each in t.symbols(fact.left)):
                yield fact

    def all_conditions(self) -> list[Restricts]:
        filed = (fact for listed in self._filed.values() for fact in listed)
        return [f for f in dict.fromkeys(filed) if isinstance(f, Restricts) and self.in_force(f)]


def _opposed(old: Fact, new: Fact) -> bool:
    def ordered(fact: Fact) -> tuple[Term, ...]:
        return fact.left.args if fact.left.name in "<≤" else fact.left.args[::-1]

    (small, large), (new_small, new_large) = ordered(old), ordered(new)
    if (small, large) in ((new_large, new_small), (new_small, new_large)):
        return True
    ends = (small, large, new_small, new_large)
    numbers: dict[Term, float] = {
        x: float(x.name) for x in ends if isinstance(x, t.Const) and x.name[-1].isdigit()
    }
    if sum(end in numbers for end in ends) != 2 or len({*ends} - {*numbers}) != 1:
        return False
    if large is new_small:  # a < x, and then x < b
        return numbers.get(small, 0) >= numbers.get(new_large, 0)
    is_crossed = small is new_large and numbers.get(new_small, 0) >= numbers.get(large, 0)
    return is_crossed or type(small) is type(new_small)
