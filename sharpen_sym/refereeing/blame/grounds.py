"""What a step may rest on: as little as will do, and then more."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sharpen_sym.model.notation import as_written
from sharpen_sym.refereeing.blame.trials import Attempt, Outcome, Question
from sharpen_sym.refereeing.scopes.ledger import Ledger, is_value
from sharpen_sym.refereeing.scopes.links import Link
from sharpen_sym.refereeing.scopes.mentions import Scope
from sharpen_sym.refereeing.symbols import conventions, facts, vocabulary
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.facts import Declared, Defines, Fact
from sharpen_sym.refereeing.symbols.setting import Model
from sharpen_sym.refereeing.symbols.table import Usage
from sharpen_sym.refereeing.symbols.terms import Stem, Sym, Term

_RECENT_EQUATIONS = 3
_REFERENCE = re.compile(r"\\eqref\{([^{}]*)\}|\((\d+(?:\.\d+)*)\)")


@dataclass(frozen=True, eq=False)
class Equation:
    """A relation that nothing before it implies, and that defines no one symbol."""

    link: Link
    paragraph: int


@dataclass
class Context:
    """All that the document has said so far."""

    usage: Usage
    choices: conventions.Choices
    ledger: Ledger = field(default_factory=Ledger)
    declared: Declared = field(default_factory=Declared)
    stated: set[conventions.Convention] = field(default_factory=set)  # by the text, in words
    sized: dict[Stem | None, int] = field(default_factory=dict)  # the paragraph that gave its size
    equations: list[Equation] = field(default_factory=list)
    origins: dict[Fact, Link] = field(default_factory=dict)
    verified: set[Fact] = field(default_factory=set)  # a later link of its chain holds
    unmended: dict[Fact, Fact] = field(default_factory=dict)
    independent: Scope | None = None  # where the text says so
    identical: Scope | None = None
    dependent: int = -1  # the paragraph that denies it
    hub: tuple[Scope, tuple[Term, frozenset[Stem]]] | None = None

    def covers(self, scope: Scope | None) -> bool:
        return scope is not None and scope.holds(self.ledger.scope)

    @property
    def model(self) -> Model:
        hub = self.hub[1] if self.hub and self.covers(self.hub[0]) else None
        return Model(self.declared, self.choices, identical=self.covers(self.identical), hub=hub)


def _has_chance(terms: Sequence[Term]) -> bool:
    return any(term.has(t.Mean, t.Covariance, t.Density) for term in terms)


def with_conditions(question: Question, used: Sequence[Fact], context: Context) -> list[Fact]:
    terms = [*question.sides, *(fact.right for fact in used)]
    return [*used, *context.ledger.conditions(terms)]


def _is_about_chance(fact: Fact) -> bool:
    return isinstance(fact, facts.Follows | facts.HasMean | facts.HasVariance)


def needed(question: Question, context: Context) -> list[Fact]:
    """The facts about what only one side has, newest first until the sides have the same."""
    ledger = context.ledger
    parts = [dict.fromkeys(side.walk()) for side in question.sides]
    found: dict[Fact, None] = {}
    for _ in range(12):
        own = [
            {fact: None for part in side for fact in ledger.about(part, laws=False)}
            for side in parts
        ]
        calls = [
            {
                fact
                for part in side
                if isinstance(part, t.Invoked | t.Density) and part not in other
                for fact in ledger.about(
                    part.args[0] if type(part) is t.Invoked else part, laws=False
                )
            }
            for side, other in (parts, parts[::-1])
        ]
        hidden = {
            fact
            for side, other in (parts, parts[::-1])
            for part in side
            if isinstance(part, t.Mean | t.Covariance | t.Slope | t.Area) and part not in other
            for inner in part.walk()
            for fact in ledger.about(inner, laws=False)
            if not is_value(fact)
        }
        lonely = [
            f
            for side, other in (own, own[::-1])
            for f in side
            if f not in found and (f not in other or f in calls[0] | calls[1] | hidden)
        ]
        if not lonely:
            break
        newest = max(lonely, key=ledger.serial)
        found[newest] = None
        for side, known in zip(parts, own, strict=True):
            if newest in known:
                side.update(dict.fromkeys(newest.right.walk()))
    every = [part for side in parts for part in side]
    if _has_chance([part for part in every if isinstance(part, t.Mean | t.Covariance | t.Density)]):
        for fact in ledger.behind(every):
            if _is_about_chance(fact):
                found[fact] = None
    return sorted(found, key=ledger.serial)


def everything(question: Question, context: Context) -> list[Fact]:
    """A number is not put in for a symbol that both sides keep."""
    kept = t.free(question.left).keys() & t.free(question.right).keys()
    found = [
        f for f in context.ledger.behind(question.sides) if not (is_value(f) and f.left in kept)
    ]
    chance = _has_chance([*question.sides, *(fact.right for fact in found)])
    return [fact for fact in found if chance or not _is_about_chance(fact)]


def dimensions(result: Attempt) -> Iterator[list[Fact]]:
    """A letter that only one side has, such as the d of (2π)^{d/2}, may be an array's size."""
    if result.world is None:
        return
    setting, sides = result.world.setting, result.question.sides
    left, right = (
        {each.stem for each in setting.unfolded(side) if isinstance(each, Sym)} for side in sides
    )
    used = [fact for fact in result.facts if not isinstance(fact, facts.Restricts)]
    arrays = {
        size: (stem, axis)
        for stem, shape in reversed(setting.shapes.sizes.items())
        for axis, size in enumerate(shape)
        if size.stem.letter == "size" and not stem.arity and stem.letter != "I"
    }
    for stem in sorted(left ^ right):
        if (
            stem == Stem(stem.letter)
            and stem.letter in vocabulary.USUALLY_SIZES
            and stem not in setting.shapes.ranks
            and stem not in setting.lengths
            and stem not in setting.definitions
            and not any(type(p) is t.Invoked and p.args[0].stem == stem for p in setting.parts)
        ):
            for array, axis in list(arrays.values())[:3]:
                kind = ("rows", "columns")[axis]
                words = f"{array.shown()} has {stem.shown()} {kind}"
                yield [
                    *used,
                    Defines(Sym(stem=stem), t.builtin(kind, Sym(stem=array)), None, words),
                ]
            return


def moments(question: Question, context: Context, used: Sequence[Fact]) -> list[Fact]:
    """By custom μ_X and σ_X are the mean and the standard deviation of X."""
    parts = [part for side in question.sides for part in side.walk()]
    bodies = (body for p in parts if isinstance(p, t.Mean | t.Covariance) for body in p.args[1:])
    random = {s.stem.letter.lower(): s for b in bodies for s in t.symbols(b) if s.stem.is_capital}
    found: list[Fact] = []
    for symbol in dict.fromkeys(part for part in parts if isinstance(part, Sym)):
        of = [random.get(letter) for letter in symbol.stem.below.lower()]
        if symbol.stem.marks or symbol.args or context.ledger.about(symbol):
            continue
        match symbol.stem.letter, of:
            case "μ", [Sym() as x]:
                found.append(Defines(symbol, t.Mean(t.NOTHING, x), None, f"{symbol!r} = E({x!r})"))
            case "σ", [Sym() as x]:
                root = t.Raised(t.Covariance(t.NOTHING, x, x), t.HALF)
                found.append(Defines(symbol, root, None, f"{symbol!r}² = Var({x!r})"))
            case "σ", [Sym() as x, Sym() as y]:
                words = f"{symbol!r} = Cov({x!r}, {y!r})"
                found.append(Defines(symbol, t.Covariance(t.NOTHING, x, y), None, words))
    return [*used, *found] * bool(found)


def cited(link: Link) -> set[str]:
    return {label or number for label, number in _REFERENCE.findall(link.mention.words)}


def _unhatted(symbol: Term) -> Term:
    return Sym(
        *symbol.args, stem=symbol.stem.without("hat")._replace(above=symbol.stem.above.strip("*"))
    )


def _unknowns(sides: Sequence[Term], question: Question, used: Sequence[Fact]) -> list[Term]:
    """The symbols for which an equation may be solved, the likeliest first."""
    defined = {facts.head(fact.left) for fact in used if isinstance(fact, Defines)}
    terms = [*sides, *(fact.right for fact in used)]
    parts = [part for term in terms for part in term.walk()]
    whole = {
        each.stem
        for part in parts
        for end in (
            part.args[2:] if isinstance(part, t.Ranged) else part.args * isinstance(part, Sym)
        )
        for each in t.symbols(end)
    }
    called = {part.args[0] for part in parts if isinstance(part, t.Invoked)}
    found = [
        each
        for term in terms
        for each in t.free(term)
        if isinstance(each, Sym)
        and each.stem not in defined | whole
        and each not in called
        and each.stem.letter != "I"
    ]
    wanted = {_unhatted(each) for each in t.free(question.left) if isinstance(each, Sym)}
    moved = {part.args[0] for part in parts if isinstance(part, t.Slope)}
    return sorted(
        dict.fromkeys(found),
        key=lambda s: (
            s not in moved,
            _unhatted(s) not in wanted,
            "hat" not in s.stem.marks,
            s.stem.is_capital,
            bool(s.args),
        ),
    )


def solutions(
    question: Question, link: Link, context: Context, tried: Sequence[Attempt]
) -> Iterator[list[Fact]]:
    """Sets of facts under which the world meets one or two earlier equations."""
    ledger, labels = context.ledger, cited(link)
    stems = {_unhatted(each).stem for side in question.sides for each in t.symbols(side)}
    near = [
        e
        for e in context.equations[-_RECENT_EQUATIONS:]
        if e.link.mention.scope.holds(ledger.scope) and ledger.paragraph - e.paragraph <= 2
    ]
    named = [e for e in context.equations if labels & set(e.link.mention.statement.labels)]
    # A symbol that the step has too need not be unfolded.
    kept = {each.stem for side in question.sides for each in t.symbols(side)}
    related = []
    for equation in dict.fromkeys([*named[-2:], *near[::-1]]):
        sides = (equation.link.left.term, equation.link.right.term)
        used = ledger.behind(sides, laws=False, unless=kept)
        used = [fact for fact in used if not is_value(fact) and type(fact) is Defines]
        own = {
            _unhatted(each).stem
            for term in (*sides, *(f.right for f in used))
            for each in t.symbols(term)
        }
        own -= {facts.head(fact.left) for fact in used} - stems
        own -= {
            part.variable.stem
            for side in sides
            for part in side.walk()
            if isinstance(part, t.Binder)
        }
        if len(own & stems) >= 2 * max(1, len(own - stems)) or (own and own <= stems):
            related.append((equation, sides, used))
    for group in [*([each] for each in related), *([related[:2]] if related[1:] else [])]:
        used = list(dict.fromkeys(fact for *_, behind in group for fact in behind))
        # What the step itself is about is found from the equation, not from its definition.
        used = [
            f
            for f in used
            if f.left is not facts.named(question.left) or not isinstance(f.left, Sym)
        ]
        for choice in range(2):
            solved: list[Fact] = []
            for equation, sides, _ in group:
                taken = [fact.left for fact in solved]
                options = [each for each in _unknowns(sides, question, used) if each not in taken]
                if options[choice:]:
                    unknown, origin = options[choice], equation.link
                    words = f"{as_written(origin.tree)} (line {origin.place.line})"
                    solved.append(Defines(unknown, t.Solved(unknown, *sides), origin.place, words))
            if len(solved) == len(group):
                yield [*used, *solved, *_estimates(question, [*used, *solved])]
                if tried[-1].outcome in (Outcome.FAILS, Outcome.COSTLY):
                    break


def _estimates(question: Question, used: Sequence[Fact]) -> Iterator[Fact]:
    """Where an equation in θ has been solved, θ̂ is the solution."""
    present = {each for fact in used for each in t.symbols(fact.right)}
    for symbol in dict.fromkeys(each for side in question.sides for each in t.symbols(side)):
        if symbol not in present and (plain := _unhatted(symbol)) in present:
            yield Defines(symbol, plain, None, f"{symbol!r} is that solution for {plain!r}")
