"""Turn each kind of relation into an equation or an inequality that a world can evaluate.

Most relations are that already. Proportionality is compared at two points, independence by
factoring the joint density, and "~" by densities or by the means of test functions.
A *link* is one relation of a chain such as a = b ≤ c. To add a kind, see `_comparisons`.

For example, f(x) ∝ g(x) becomes f(x) g(x″) = f(x″) g(x), and X ⊥ Y becomes p(X, Y) = p(X) p(Y).
A name that ends in ″ is not the author's. A *world* is one choice of values and distributions for
the symbols. A `Question` is two sides and a sign, and a `Situation` adds the assumptions. Its
`setting` says which symbols are arrays or random. A *stem* is a symbol without its indices.
"""

from collections.abc import Callable
from typing import NamedTuple

from sharpen_sym.checking.worlds import distributions
from sharpen_sym.checking.worlds.named_variables import ANY_DEGREE, degree_of
from sharpen_sym.checking.worlds.setting import MOMENTS, Setting
from sharpen_sym.expr import conventions, facts, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.stipulations import SIGNS, Stipulations
from sharpen_sym.papers.steps.questions import Question, question_of
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

_COPY = Sym(stem=Stem("W″"))  # a new variable, which has the claimed distribution


class Comparison(NamedTuple):
    situation: Situation
    description: str = ""  # what is compared, if that is not the two sides
    caveat: str = ""  # why agreement would not settle the claim
    screen: "Comparison | None" = None  # a cheaper comparison, which can only refute


def posed(link: Node, assumed: Stipulations) -> list[Comparison]:
    """The comparisons that test a link, which holds if one of them does."""
    found = _comparisons(link, assumed)
    if not found:
        raise Unsupported("the sides share no variable")
    situation = found[0].situation
    assumed.meaning.require_known(
        link, situation.setting.parts, situation.setting.definitions.keys()
    )
    _require_evaluable(situation)
    _require_no_continuous_mass(link, situation)
    return found


def _comparisons(link: Node, assumed: Stipulations) -> list[Comparison]:
    first, sign, last = link.args
    if sign.text == "~":
        return [_as_distribution(first, last, assumed)]
    if sign.text in ("⊥", "⫫"):
        return [_as_independence(first, last, assumed)]
    left, right = assumed.term(first), assumed.term(last)
    if sign.text not in (*SIGNS, "∝"):
        raise Unsupported(f"{sign.text} is not judged between matrices or random variables")
    question = question_of(left, sign.text, right, left)
    if question.sign == "≈":
        raise Unsupported("O(·) and a sum that ends in dots are evaluated only among numbers")
    if question.sign in ("∝", "+c"):  # "+c" is equality up to an added constant.
        choices = _choices_of_variables(question)
        is_shifted = question.sign == "+c"
        return [_up_to_constant(left, right, each, is_shifted, assumed) for each in choices]
    return [Comparison(Situation(Question(left, right, sign.text), assumed))]


def _require_evaluable(situation: Situation) -> None:
    """Refuse the derivative of a table, and a ⁺ that may mean the positive part."""
    setting = situation.setting
    derivatives = (part for part in setting.parts if type(part) is t.Derivative)
    is_of_density = any(each.has(t.Density, t.Indicator) for each in derivatives)
    if is_of_density and not situation.named_variables:
        raise Unsupported("a density can be differentiated only if its law is named")
    for moment in (part for part in setting.parts if isinstance(part, MOMENTS)):
        inverses = (part for part in moment.walk() if part.name == "pseudoinverse")
        if any(setting.reach(each).isdisjoint(situation.assumed.sizes) for each in inverses):
            raise Unsupported("⁺ is evaluated only as the pseudoinverse of a matrix: give its size")


def _require_no_continuous_mass(link: Node, situation: Situation) -> None:
    """Refuse P(X = x) of a continuous X, for worlds do not tell a mass from a density."""
    setting = situation.setting
    pdfs = (fact.pdf for fact in setting.follows)
    scalar = (pdf for pdf in pdfs if pdf.value.stem not in setting.shapes.ranks)
    continuous = {pdf.value.stem for pdf in scalar if not _is_discrete(pdf)}
    for node in link.walk():
        if type(node) is not s.Applied or queries.core(node.name).text not in ("P", "Pr"):
            continue
        term = situation.assumed.meaning.term(node)
        if type(term) is not t.Density:
            continue
        for slot in term.outcome.args:
            if slot.operand.stem in continuous and slot.operand is not _value_in(slot):
                written = as_written(node)
                raise Unsupported(f"{written} is zero for a continuous law: write its density")


def _value_in(slot: Term) -> Term:
    """The x of X = x. An event, such as X < x, may stand in the place of a `Slot`."""
    return slot.args[1]


def _choices_of_variables(question: Question) -> list[list[Term]]:
    """What the sides may be proportional in. For a density, it is what stands before its bar."""
    left, right = question.sides
    if question.variables and left.has(t.Density, t.Pdf):
        return [[*question.variables]]
    return [[each] for each in t.free(left) if each in t.free(right)]


def _up_to_constant(
    left: Term, right: Term, variables: list[Term], is_shifted: bool, assumed: Stipulations
) -> Comparison:
    """Test that the ratio of the sides, or their difference, is the same at a second point."""
    others: dict[Term, Term] = {
        each: Sym(*each.args, stem=each.stem._replace(above=f"{each.stem.above}″"))
        for each in variables
    }
    if isinstance(left, t.Density) and any(each.stem in assumed.sizes for each in variables):
        # The joint density needs no integral over a vector.
        joint = t.Slots(*left.outcome.args, *left.given.args)
        left = t.Density(left.distribution, joint, t.NOTHING)
    left_there, right_there = left, right
    for variable, other in others.items():
        left_there = t.Substituted(variable, left_there, other)
        right_there = t.Substituted(variable, right_there, other)
    join = t.Plus if is_shifted else t.Times
    situation = Situation(Question(join(left, right_there), join(left_there, right), "="), assumed)
    situation.conditions += [each.replaced(others) for each in situation.conditions]
    names = ", ".join(map(repr, variables))
    return Comparison(situation, f"as a function of {names}, at two points")


def _density(names: list[Node], given: list[Node], assumed: Stipulations) -> Term:
    outcome, condition = (probability.slots(each, assumed.meaning) for each in (names, given))
    return t.Density(t.JOINT, outcome, condition)


def _as_independence(first: Node, last: Node, assumed: Stipulations) -> Comparison:
    others, given = queries.split_given(last)
    ones = queries.items(first)
    joint = _density(ones + others, given, assumed)
    factored = t.Times(_density(ones, given, assumed), _density(others, given, assumed))
    situation = Situation(Question(joint, factored, "="), assumed)
    return Comparison(situation, "comparing the joint law with the product")


def _as_distribution(subject: Node, distribution: Node, assumed: Stipulations) -> Comparison:
    """Test "subject ~ distribution": by densities if the subject has one, and else by means."""
    names, given = queries.split_given(subject)
    variable = assumed.term(names[0])
    is_defined = any(
        type(fact) is facts.Defines and fact.left is variable for fact in assumed.facts
    )
    is_array = variable.stem in assumed.sizes
    by_means = type(variable) is not Sym or is_defined or (is_array and not given)
    pdf = assumed.meaning.law(distribution, _COPY if by_means else variable)
    if not isinstance(pdf, t.Pdf) or len(names) > 1 or (by_means and given):
        raise Unsupported(f"the law of {as_written(subject)} is not evaluated")
    if by_means:
        return _by_means(variable, pdf, assumed)
    density = _density(names, given, assumed)
    if is_array:  # A vector cannot be integrated out.
        return _up_to_constant(density, pdf, [variable], False, assumed)
    own = (f.pdf for f in assumed.facts if type(f) is facts.Follows and f.left is variable)
    if given or all(_is_discrete(each) == _is_discrete(pdf) for each in own):
        return Comparison(Situation(Question(density, pdf, "="), assumed), "comparing densities")
    # A mass may equal a density by chance.
    return _by_means(variable, pdf.having(_COPY, *pdf.parameters), assumed)


def _by_means(variable: Term, pdf: Term, assumed: Stipulations) -> Comparison:
    """Compare the means of a test function at the variable, and at a copy that follows the pdf."""
    of_copy = [facts.Follows(_COPY, pdf), facts.Fact(_COPY, variable)]
    setting = Situation(Question(_COPY, variable, "="), assumed).setting
    is_vector = _COPY.stem in setting.shapes.ranks
    direction, shift = t.letter("u″"), t.letter("v″")

    def comparing(function: Callable[[Term], Term]) -> Situation:
        left, right = (t.Mean(t.NOTHING, function(each)) for each in (variable, _COPY))
        return Situation(Question(left, right, "="), assumed, of_copy)

    def fourth_power(value: Term) -> Term:
        along = t.Times(t.builtin("transpose", direction), value) if is_vector else value
        return t.Power(t.Plus(along, shift), t.whole(4))

    def bell_curve(value: Term) -> Term:
        """Its means about all centres determine a distribution."""
        centre, spread = distributions.law_of(pdf, conventions.USUAL).bulk
        standard = t.Quotient(t.minus(value, centre), spread)
        return t.builtin("exp", t.negated(t.Power(t.minus(standard, shift), t.TWO)))

    by_moments = Comparison(comparing(fourth_power), "comparing fourth moments about any centre")
    if pdf.name == "normal" and _is_normal(variable, by_moments.situation.setting):
        return by_moments
    if is_vector:
        return by_moments._replace(caveat="four moments agree, but they do not determine a law")
    is_polynomial = degree_of(by_moments.situation.setting, variable) < ANY_DEGREE
    screen = by_moments if is_polynomial else None
    description = "comparing means of a bell curve about any centre"
    return Comparison(comparing(bell_curve), description, screen=screen)


def _is_discrete(pdf: Term) -> bool:
    return distributions.law_of(pdf, conventions.USUAL).discrete


def _is_normal(variable: Term, setting: Setting) -> bool:
    """Whether it is linear in normal variables, so that two moments determine its distribution."""
    if degree_of(setting, variable) > 1:
        return False
    for stem in setting.reach(variable) & setting.random:
        pdfs = [fact.pdf for fact in setting.follows if fact.left.stem == stem]
        if not pdfs or any(pdf.name != "normal" or len(pdf.parameters) != 2 for pdf in pdfs):
            return False
        for mean, variance in (pdf.parameters for pdf in pdfs):
            if degree_of(setting, mean) > 1 or degree_of(setting, variance) > 0:
                return False
    return True
