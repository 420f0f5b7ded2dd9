"""Derived laws, such as `θ | y ~ Beta(a + y, b + n - y)`, checked by Bayes' rule."""

from dataclasses import replace

from sharpen_sym.expr import binders, facts, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.links import Link
from sharpen_sym.papers.faults.judging import judge
from sharpen_sym.papers.steps.judgement import Judgement
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


def _law(symbol: Term, context: Context) -> Fact | None:
    """That of a variable, or of the members of a sample: y stands for y_i too."""
    stem = symbol.stem.without("bold")
    spellings = (symbol, Sym(stem=stem._replace(arity=0)), Sym(stem=stem._replace(arity=1)))
    found = (fact for each in spellings for fact in reversed(context.ledger.about(each)))
    return next((fact for fact in found if isinstance(fact, facts.Follows)), None)


def _at(term: Term, variable: Term) -> Term:
    """With the variable for each of its spellings, as Θ is for θ."""
    plain = t.as_variable(variable)
    return term.replaced({s: variable for s in t.symbols(term) if t.as_variable(s) is plain})


def _likelihood(given: list[Node], law: Fact, link: Link) -> Term:
    """Of a sample, whose members are spelt as the right side spells them."""
    naming, letter = link.left.meaning, t.as_variable(law.left).stem.letter
    index = law.left.args[0] if law.left.args else t.letter("i")
    members = (
        s.stem for s in t.symbols(link.right.term) if s.args and s.stem.letter.lower() == letter
    )
    stem = next(members, law.left.stem._replace(arity=1))
    last = given[-1].args[0] if isinstance(given[-1], s.RelationChain) else given[-1]
    first, count = binders.index_range(
        index.stem.letter, naming, naming.usage.runs.get(stem.letter)
    )
    if given[1:] and (member := naming.symbol(last)) and member.args:
        count = member.args[0]
    datum = t.builtin("datum", Sym(index, stem=stem))
    return t.Ranged(index, law.right.having(datum, *law.right.args[1:]), first, count, name="∏")


def derived_law(link: Link, context: Context) -> Judgement | None:
    """If the variable has a law already, and so has what is given, in terms of it."""
    naming = link.left.meaning
    left, given = probability.split_given(link.left.node)
    variable = naming.symbol(left[0]) if len(left) == 1 and given else None
    if variable is None or probability.law(link.right.node, naming, variable) is None:
        return None
    prior = _law(variable, context)
    named = (
        naming.symbol(each.args[0] if type(each) is s.RelationChain else each) for each in given
    )
    laws = {symbol: law for symbol in named if symbol and (law := _law(symbol, context))}
    informative = [
        (symbol, law) for symbol, law in laws.items() if variable in _at(law.right, variable).walk()
    ]
    if prior is None or not informative:
        return None
    density: Term = t.Density(
        t.JOINT, probability.slots(left, naming), probability.slots(given, naming)
    )
    symbol, law = informative[0]
    is_run = any(each.text == "…" for each in given)
    if is_run or (law.left.args and not symbol.args):
        if variable.args or len(law.left.args) > 1 or len({law for _, law in informative}) > 1:
            return None
        kernel = t.Times(prior.right, _likelihood(given, law, link))
        density = t.Customary(density, _at(kernel, variable))
    naming.read_as_densities(link.left.node, density, variable)
    return replace(judge(replace(link, sign="∝"), context), link=link)
