"""Each kind of relation, as equations and inequalities between terms."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from sharpen_sym.model import syntax as s
from sharpen_sym.model.notation import as_written
from sharpen_sym.model.syntax import Node
from sharpen_sym.precise.values import Unsupported
from sharpen_sym.refereeing.claims.margins import SIGNS, Relation
from sharpen_sym.refereeing.claims.situation import MOMENTS, Situation
from sharpen_sym.refereeing.claims.stipulations import Stipulations
from sharpen_sym.refereeing.symbols import chance, conventions, facts, table
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.setting import Setting
from sharpen_sym.refereeing.symbols.terms import Stem, Sym, Term
from sharpen_sym.refereeing.worlds import laws


class Posed(NamedTuple):
    situation: Situation
    sense: str = ""  # what was compared, if that is not the two sides


def posed(link: Node, said: Stipulations) -> list[Posed]:
    """The link holds if one of these does."""
    first, sign, last = link.args
    if sign.text == "~":
        found = [_as_law(first, last, said)]
    elif sign.text in ("⊥", "⫫"):
        found = [_as_independence(first, last, said)]
    else:
        left, right = said.term(first), said.term(last)
        is_shifted = any(part.name == "constant" for part in t.Plus(left, right).walk())
        if sign.text == "∝" or (sign.text == "=" and is_shifted):
            found = [_up_to(left, right, v, is_shifted, said) for v in _variables(left, right)]
        elif sign.text in SIGNS:
            found = [Posed(Situation(Relation(left, sign.text, right), said))]
        else:
            raise Unsupported(f"{sign.text} is not judged between matrices or random variables")
    if not found:
        raise Unsupported("the sides share no variable")
    setting = found[0].situation.setting
    said.meaning.require_known(link, setting.parts, setting.definitions.keys())
    _require_meaningful(link, found[0].situation)
    return found


def _require_meaningful(link: Node, situation: Situation) -> None:
    """The worlds do not tell a mass from a density, and a table has no slope."""
    setting, meaning = situation.setting, situation.said.meaning
    slopes = (part for part in setting.parts if type(part) is t.Slope)
    if not situation.named and any(slope.has(t.Density, t.Test) for slope in slopes):
        raise Unsupported("a density can be differentiated only if its law is named")
    pdfs = (fact.right for fact in setting.facts if type(fact) is facts.Follows)
    is_scalar = (pdf for pdf in pdfs if pdf.args[0].stem not in setting.shapes.ranks)
    continuous = {
        p.args[0].stem for p in is_scalar if not laws.law_of(p, conventions.USUAL).discrete
    }
    for node in link.walk():
        if type(node) is s.Applied and table.core(node.args[0]).text in ("P", "Pr"):
            term = meaning.term(node)
            slots = term.args[1].args if type(term) is t.Density else ()
            if any(
                slot.args[0].stem in continuous and slot.args[0] is not slot.args[1]
                for slot in slots
            ):
                raise Unsupported(
                    f"{as_written(node)} is zero for a continuous law: write its density"
                )


def _variables(left: Term, right: Term) -> list[list[Term]]:
    """A density is proportional in what stands before its bar."""
    head = facts.named(left.args[0] if left.name in ("ln", "any log") else left)
    if isinstance(head, t.Density):
        return [[slot.args[1] for slot in head.args[1].args if type(slot.args[1]) is Sym]]
    if isinstance(head, t.Pdf) and type(head.args[0]) is Sym:
        return [[head.args[0]]]
    return [[each] for each in t.free(left) if each in t.free(right)]


def _up_to(
    left: Term, right: Term, variables: list[Term], is_shifted: bool, said: Stipulations
) -> Posed:
    """The ratio or the difference of the sides is the same at a second point."""
    others: dict[Term, Term] = {
        each: Sym(*each.args, stem=each.stem._replace(above=f"{each.stem.above}″"))
        for each in variables
    }
    there = [left, right]
    for variable, other in others.items():
        there = [t.At(variable, side, other) for side in there]
    join = t.Plus if is_shifted else t.Times
    situation = Situation(Relation(join(left, there[1]), "=", join(there[0], right)), said)
    situation.conditions += [each.replaced(others) for each in situation.conditions]
    return Posed(situation, f"as a function of {', '.join(map(repr, variables))}, at two points")


def _as_independence(first: Node, last: Node, said: Stipulations) -> Posed:
    others, given = chance.split_given(last)

    def density(names: list[Node]) -> Term:
        return t.Density(t.JOINT, *(chance.slots(each, said.meaning) for each in (names, given)))

    ones = table.items(first)
    factored = Relation(density(ones + others), "=", t.Times(density(ones), density(others)))
    return Posed(Situation(factored, said), "comparing the joint law with the product")


def _as_law(subject: Node, law: Node, said: Stipulations) -> Posed:
    meaning, (names, given) = said.meaning, chance.split_given(subject)
    variable, copy = said.term(names[0]), Sym(stem=Stem("W″"))
    is_derived = type(variable) is not Sym or any(
        type(fact) is facts.Defines and fact.left is variable for fact in said.facts
    )
    pdf = chance.law(meaning.in_factors(law), meaning, copy if is_derived else variable)
    if pdf is None or names[1:] or (is_derived and given):
        raise Unsupported(f"the law of {as_written(subject)} is not evaluated")
    if not is_derived:
        density = t.Density(t.JOINT, chance.slots(names, meaning), chance.slots(given, meaning))
        return Posed(Situation(Relation(density, "=", pdf), said), "comparing densities")
    slope, shift = t.letter("u″"), t.letter("v″")

    def probe(value: Term) -> Term:
        if pdf.name == "normal":
            form = t.Plus(
                t.Times(t.builtin("transpose", slope), value) if is_vector else value, shift
            )
            return t.Mean(t.NOTHING, t.Raised(form, t.whole(4)))
        return t.Mean(
            t.NOTHING, t.builtin("exp", t.negated(t.Raised(t.minus(value, shift), t.TWO)))
        )

    law_of_copy = [facts.Follows(copy, pdf), facts.Fact(copy, variable)]
    is_vector = copy.stem in Situation(Relation(copy, "=", variable), said).setting.shapes.ranks
    situation = Situation(Relation(probe(variable), "=", probe(copy)), said, law_of_copy)
    what = "fourth moments" if pdf.name == "normal" else "means of a bell curve"
    return Posed(situation, f"comparing {what} about any centre")


def untied(situation: Situation) -> str | None:
    """Named laws are evaluated as independent. This names two for which nobody said so."""
    setting, statements = situation.setting, situation.said.independences
    for part in setting.parts:
        joint = _factors(setting, part) if isinstance(part, (*MOMENTS, t.Density)) else ()
        for term in joint:
            stems = {t.as_variable(each).stem for each in setting.leaves(term)}
            stated = [f for f in setting.facts if type(f) is facts.Follows]
            variables = [
                each
                for each in dict.fromkeys([*(f.left for f in stated), *situation.variables])
                if t.as_variable(each).stem in stems
            ]
            parts = setting.unfolded(term)
            members = {p for p in parts if type(p) is Sym and p.args}
            is_sample = any(type(p) is t.Ranged for p in parts) or len(members) > 1
            variables = [
                member
                for each in variables
                for member in (
                    [each.having(t.ONE), each.having(t.TWO)][: 1 + is_sample]
                    if len(each.args) == 1 and each.args[0].has(Sym)
                    else [each]
                )
            ]
            for one, other in combinations(variables, 2):
                is_parent = any(
                    a.stem != b.stem and a.stem in setting.reach(b)
                    for a, b in ((one, other), (other, one))
                )
                is_named = not situation.named.isdisjoint((one.stem, other.stem))
                if (
                    is_named
                    and not is_parent
                    and not any(each.parts(one, other) for each in statements)
                ):
                    return f"{one!r} and {other!r}"
    return None


def _factors(setting: Setting, term: Term) -> Iterator[Term]:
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
