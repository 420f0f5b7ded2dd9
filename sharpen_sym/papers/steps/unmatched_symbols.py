"""The symbols that only one side of a step has. They show which edits could fix it at all."""

from collections import Counter

from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.steps.trials import Attempt

# A symbol that stands once in one of these may still drop out.
_ELIMINATING = (
    t.Derivative,
    t.Covariance,
    t.Integral,
    t.Substituted,
    t.Extremum,
    t.Solution,
    t.Cases,
    t.Indicator,
)


def array_stem(stem: Stem) -> Stem:
    """Return the stem that an array shares with its entries: y_i is an entry of the bold y."""
    return stem.without("bold")._replace(arity=0)


def by_side(result: Attempt) -> tuple[set[Stem], set[Stem]]:
    """Return the free symbols that only the left side depends on, and those of the right."""
    if result.world is None or result.question.sign != "=":
        return set(), set()
    setting = result.world.setting
    given = {
        facts.head(f.left)
        for f in result.facts
        if type(f) is facts.Defines and type(f.right) is not t.Solution
    }
    given |= {part.variable.stem for part in setting.parts if isinstance(part, t.Binder)}
    given |= {*setting.indices, *setting.lengths, *setting.random}

    def stems(side: Term) -> set[Stem]:
        parts = setting.unfolded(setting.values[side].right if side in setting.values else side)
        found = {part.stem for part in parts if isinstance(part, Sym | t.Opaque)} - given
        return {array_stem(stem) for stem in found if stem.letter != "I"}

    left, right = map(stems, result.question.sides)
    return left - right, right - left


def are_few(result: Attempt) -> bool:
    """Whether they are so few that one edit could bring them in, or that they could cancel."""
    fewer, more = sorted(map(len, by_side(result)))
    return fewer + more <= 2 or (not fewer and more <= 2 + 2 * len(result.used))


def _tally(term: Term, setting: Setting, found: Counter[str], weight: int = 1) -> None:
    """Count each letter. One that may cancel, or that a fact brings in, counts twice."""
    about = setting.about(term)
    is_given = bool(about) or facts.head(term) in setting.definitions
    weight = 2 if isinstance(term, _ELIMINATING) or is_given else weight
    for fact in about:
        for part in (term, *setting.unfolded(fact.right)):
            found[part.stem.letter.lower()] += 2
    found[term.stem.letter.lower()] += weight
    for arg in [term.meaning] if isinstance(term, t.Customary) else term.args:
        _tally(arg, setting, found, weight)


def cannot_cancel(result: Attempt) -> bool:
    """Whether a letter stands once in the whole step, so that no sign or number gets rid of it."""
    if result.world is None or result.question.sign != "=":
        return False
    setting, found = result.world.setting, Counter[str]()
    for side in result.question.sides:
        _tally(side, setting, found)
    # Sizes come from arrays, the density p from distributions, and I and 1 from nowhere.
    known = {"", "i", "1", *(stem.letter.lower() for stem in (*setting.counts, *setting.indices))}
    if setting.laws or setting.random:
        known.add("p")
    return any(count == 1 for letter, count in found.items() if letter not in known)
