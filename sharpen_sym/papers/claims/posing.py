"""Each kind of relation, as equations and inequalities between terms."""

from collections.abc import Callable
from typing import NamedTuple

from sharpen_sym.checking.worlds import distributions, named_variables
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import conventions, facts, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.papers.claims.kinds import MOMENTS
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.stipulations import SIGNS, Relation, Stipulations
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node


class Posed(NamedTuple):
    situation: Situation
    sense: str = ""  # what was compared, if that is not the two sides
    doubt: str = ""  # why agreement would not settle the claim
    screen: "Posed | None" = None  # a cheaper comparison, which can only refute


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
        if any(part.name == "rest" for part in t.Plus(left, right).walk()):
            raise Unsupported("a sum that ends in dots is not evaluated")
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
    slopes = (part for part in setting.parts if type(part) is t.Derivative)
    if not situation.named and any(slope.has(t.Density, t.Indicator) for slope in slopes):
        raise Unsupported("a density can be differentiated only if its law is named")
    for moment in (part for part in setting.parts if isinstance(part, MOMENTS)):
        inverses = (part for part in moment.walk() if part.name == "pseudoinverse")
        if any(setting.reach(each).isdisjoint(situation.said.sizes) for each in inverses):
            raise Unsupported("⁺ is evaluated only as the pseudoinverse of a matrix: give its size")
    pdfs = (fact.right for fact in setting.facts if type(fact) is facts.Follows)
    is_scalar = (pdf for pdf in pdfs if pdf.args[0].stem not in setting.shapes.ranks)
    continuous = {pdf.args[0].stem for pdf in is_scalar if not _is_discrete(pdf)}
    for node in link.walk():
        if type(node) is s.Applied and queries.core(node.args[0]).text in ("P", "Pr"):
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
    if isinstance(left, t.Density) and any(each.stem in said.sizes for each in variables):
        law, outcome, given = left.args  # The joint density needs no integral over a vector.
        left = t.Density(law, t.Slots(*outcome.args, *given.args), t.NOTHING)
    there = [left, right]
    for variable, other in others.items():
        there = [t.Substituted(variable, side, other) for side in there]
    join = t.Plus if is_shifted else t.Times
    situation = Situation(Relation(join(left, there[1]), "=", join(there[0], right)), said)
    situation.conditions += [each.replaced(others) for each in situation.conditions]
    return Posed(situation, f"as a function of {', '.join(map(repr, variables))}, at two points")


def _as_independence(first: Node, last: Node, said: Stipulations) -> Posed:
    others, given = probability.split_given(last)

    def density(names: list[Node]) -> Term:
        return t.Density(
            t.JOINT, *(probability.slots(each, said.meaning) for each in (names, given))
        )

    ones = queries.items(first)
    factored = Relation(density(ones + others), "=", t.Times(density(ones), density(others)))
    return Posed(Situation(factored, said), "comparing the joint law with the product")


def _as_law(subject: Node, law: Node, said: Stipulations) -> Posed:
    meaning, (names, given) = said.meaning, probability.split_given(subject)
    variable, copy = said.term(names[0]), Sym(stem=Stem("W″"))
    is_derived = type(variable) is not Sym or any(
        type(fact) is facts.Defines and fact.left is variable for fact in said.facts
    )
    is_derived |= variable.stem in said.sizes and not given
    pdf = meaning.law(law, copy if is_derived else variable)
    if pdf is None or names[1:] or (is_derived and given):
        raise Unsupported(f"the law of {as_written(subject)} is not evaluated")
    if not is_derived:
        density = t.Density(
            t.JOINT, probability.slots(names, meaning), probability.slots(given, meaning)
        )
        if variable.stem in said.sizes:  # A vector cannot be integrated out.
            return _up_to(density, pdf, [variable], False, said)
        own = (f.right for f in said.facts if type(f) is facts.Follows and f.left is variable)
        if given or all(_is_discrete(each) == _is_discrete(pdf) for each in own):
            return Posed(Situation(Relation(density, "=", pdf), said), "comparing densities")
        pdf = pdf.having(copy, *pdf.args[1:])  # A mass may equal a density by chance.
    law_of_copy = [facts.Follows(copy, pdf), facts.Fact(copy, variable)]
    setting = Situation(Relation(copy, "=", variable), said).setting
    slope, shift = t.letter("u″"), t.letter("v″")
    is_vector = copy.stem in setting.shapes.ranks

    def comparing(probe: Callable[[Term], Term]) -> Situation:
        means = [t.Mean(t.NOTHING, probe(each)) for each in (variable, copy)]
        return Situation(Relation(means[0], "=", means[1]), said, law_of_copy)

    def fourth_power(value: Term) -> Term:
        along = t.Times(t.builtin("transpose", slope), value) if is_vector else value
        return t.Power(t.Plus(along, shift), t.whole(4))

    def bell_curve(value: Term) -> Term:
        """Its means about all centres determine a law."""
        centre, spread = distributions.law_of(pdf, conventions.USUAL).bulk
        standard = t.Quotient(t.minus(value, centre), spread)
        return t.builtin("exp", t.negated(t.Power(t.minus(standard, shift), t.TWO)))

    by_moments = Posed(comparing(fourth_power), "comparing fourth moments about any centre")
    if pdf.name == "normal" and _is_normal(variable, by_moments.situation.setting):
        return by_moments
    if is_vector:
        return by_moments._replace(doubt="four moments agree, but they do not determine a law")
    is_polynomial = (
        named_variables.degree_of(by_moments.situation.setting, variable)
        < named_variables.ANY_DEGREE
    )
    sense = "comparing means of a bell curve about any centre"
    return Posed(comparing(bell_curve), sense, screen=by_moments if is_polynomial else None)


def _is_discrete(pdf: Term) -> bool:
    return distributions.law_of(pdf, conventions.USUAL).discrete


def _is_normal(variable: Term, setting: Setting) -> bool:
    """Whether it is linear in normal variables, so that two moments determine its law."""
    if named_variables.degree_of(setting, variable) > 1:
        return False
    for stem in setting.reach(variable) & setting.random:
        pdfs = [f.right for f in setting.facts if type(f) is facts.Follows and f.left.stem == stem]
        if not pdfs or any(pdf.name != "normal" or len(pdf.args) != 3 for pdf in pdfs):
            return False
        for _, mean, variance in (pdf.args for pdf in pdfs):
            if (
                named_variables.degree_of(setting, mean) > 1
                or named_variables.degree_of(setting, variance) > 0
            ):
                return False
    return True
