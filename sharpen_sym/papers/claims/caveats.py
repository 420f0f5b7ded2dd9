"""What a verdict on a lone claim takes for granted, and when that is too much."""

from collections.abc import Iterator
from itertools import combinations, product

from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import facts, vocabulary
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.claims.kinds import MOMENTS, is_ours
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.results.object_claim import Trait


def guesses(situation: Situation) -> Iterator[str]:
    """What was read into the symbols, beyond the assumptions."""
    setting, said = situation.setting, situation.said
    yield from (f"{stem.shown()} is a {setting.shapes.ranks[stem]}" for stem in _inferred(setting))
    random = setting.random - said.having(Trait.RANDOM) - said.having(Trait.EVENT)
    if names := [stem.shown() for stem in sorted(random) if not is_ours(stem)]:
        yield f"{', '.join(names)} random"
    is_tabled = setting.has_densities and not (situation.named or situation.events)
    if is_tabled and situation.relation.sign != "=":
        yield "the variables are discrete"
    yield from (fact.words for fact in situation.rows)
    yield from (f"{stem.shown()} varies" for stem in sorted(setting.moving))


def _inferred(setting: Setting) -> list[Stem]:
    """The arrays that nobody declared."""
    stems = sorted(setting.shapes.ranks.keys() - setting.shapes.declared.ranks.keys())
    return [stem for stem in stems if not (is_ours(stem) or setting.definitions.get(stem))]


def doubts_of_failing(situation: Situation) -> Iterator[str]:
    setting = situation.setting
    stems = {each.stem for side in setting.sides for each in t.free(side)}
    if any(stem.letter == "size" for stem in setting.lengths):
        loose = stems - {*setting.lengths, *setting.shapes.ranks}
        for stem in sorted(loose & {*map(Stem, vocabulary.USUALLY_SIZES)}):
            yield f"it fails unless {stem.shown()} is the size of an array: say which"
    letters = {stem.letter for stem in _inferred(setting)}
    for stem in sorted(situation.said.sizes.keys() - {part.stem for part in setting.parts}):
        if stem.letter in letters:
            yield f"the assumptions describe {stem.shown()}, which the claim spells in another way"


def doubts_of_holding(situation: Situation) -> Iterator[str]:
    for equation in situation.said.equations:
        is_moment = isinstance(equation.left, MOMENTS) and type(equation.left.args[-1]) is Sym
        if not (is_moment or situation.sets_entry(equation) or situation.named_by(equation)):
            yield "an assumed equation is met only by chance: define a symbol, or name the property"
    yield from _overreaching(situation)
    yield from _nothing_random(situation)
    # Named laws are evaluated as independent.
    setting, statements = situation.setting, situation.said.independences
    moments = (part for part in setting.parts if isinstance(part, (*MOMENTS, t.Density)))
    for term in (term for moment in moments for term in _joint_parts(setting, moment)):
        for one, other in combinations(_variables(situation, term), 2):
            is_parent = one.stem != other.stem and (
                one.stem in setting.reach(other) or other.stem in setting.reach(one)
            )
            is_tied = is_parent or any(each.parts(one, other) for each in statements)
            if not (is_tied or situation.named.isdisjoint((one.stem, other.stem))):
                pair = f"{one!r} and {other!r}"
                yield f"it was tried only with {pair} independent, which no assumption says"


def _nothing_random(situation: Situation) -> Iterator[str]:
    """E[y] = y holds only because a y that stands outside a mean is taken to be constant."""
    setting = situation.setting
    fixed = {*situation.said.having(Trait.CONSTANT), *setting.counts, *setting.indices}
    moments = [part for part in setting.parts if isinstance(part, MOMENTS)]
    stems = {each.stem for moment in moments for each in t.free(moment.args[-1])}
    if not setting.random and (loose := sorted(stems - fixed)):
        yield f"nothing is taken as random: say whether {loose[0].shown()} is random or constant"


def _overreaching(situation: Situation) -> Iterator[str]:
    """Where what is assumed of one member of a family has narrowed the others too."""
    setting, said = situation.setting, situation.said
    moments = [part for part in setting.parts if isinstance(part, MOMENTS)]
    averaged = {each for moment in moments for each in t.symbols(moment) if each.stem.is_capital}
    # A family with a defined member is not drawn at random.
    defined = [f for f in said.facts if type(f) is facts.Defines and type(f.left) is Sym]
    formulas = {fact.left.stem for fact in defined if fact.indices}
    fixed = [fact.left for fact in defined if fact.left.stem not in formulas]
    members = {each for side in setting.sides for each in t.symbols(side)}
    for singles, others in ((said.singled_out, members), (fixed, averaged)):
        for single, other in product(singles, sorted(others - {*singles}, key=repr)):
            if single.stem == other.stem:
                yield f"what is assumed of {single!r} cannot be kept apart from {other!r}"


def _variables(situation: Situation, term: Term) -> Iterator[Term]:
    """Those on which the term depends. Two members stand for a sample."""
    setting, parts = situation.setting, situation.setting.unfolded(term)
    stems = {t.as_variable(each).stem for each in setting.leaves(term)}
    members = {part for part in parts if type(part) is Sym and part.args}
    is_sample = len(members) > 1 or any(type(part) is t.Ranged for part in parts)
    named = (fact.left for fact in setting.facts if type(fact) is facts.Follows)
    for each in dict.fromkeys([*named, *situation.variables]):
        if t.as_variable(each).stem in stems:
            is_family = len(each.args) == 1 and each.args[0].has(Sym)
            yield from map(each.having, (t.ONE, t.TWO)[: 1 + is_sample]) if is_family else [each]


def _joint_parts(setting: Setting, term: Term) -> Iterator[Term]:
    """The parts of a moment whose mean needs the joint law of all the variables in them."""
    if type(term) is t.Mean and term.args[0] is t.NOTHING:
        yield from _summands(setting, term.args[1])
    else:
        yield t.Plus(*term.args)


def _summands(setting: Setting, term: Term) -> Iterator[Term]:
    random = [arg for arg in term.args if not setting.reach(arg).isdisjoint(setting.random)]
    is_scaled = isinstance(term, t.Times) and len(random) == 1
    is_scaled |= isinstance(term, t.Quotient) and random == [term.args[0]]
    if is_scaled or isinstance(term, t.Plus | t.Customary) or term.name == "∑":
        for arg in random[-1:] if type(term) is t.Customary else random:
            yield from _summands(setting, arg)
    else:
        yield term
