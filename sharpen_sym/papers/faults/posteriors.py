"""Check a derived distribution, such as `θ | y ~ Beta(a + y, b + n - y)`, by Bayes' rule.

The statement is read as p(θ | y) ∝ the density on its right, and is then judged like any step.
"""

from dataclasses import replace

from sharpen_sym.expr import binders, facts, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import Link
from sharpen_sym.papers.faults.judging import judge
from sharpen_sym.papers.steps.judgement import Judgement
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


def _distribution(symbol: Term, context: Context) -> Fact | None:
    """Return the distribution of a variable, or of a sample's members: y is y_i too."""
    stem = symbol.stem.without("bold")
    spellings = (symbol, Sym(stem=stem._replace(arity=0)), Sym(stem=stem._replace(arity=1)))
    found = (fact for each in spellings for fact in reversed(context.ledger.about(each)))
    return next((fact for fact in found if isinstance(fact, facts.Follows)), None)


def _respell(term: Term, variable: Term) -> Term:
    """Put the variable for each of its other spellings, such as θ for Θ."""
    plain = t.as_variable(variable)
    return term.replaced({s: variable for s in t.symbols(term) if t.as_variable(s) is plain})


def _subject(given: Node) -> Node:
    """Return the Y of a condition such as Y = y."""
    return given.sides[0] if isinstance(given, s.RelationChain) else given


def _likelihood(given: list[Node], distribution: Fact, link: Link) -> Term:
    """Return the product of a sample's densities, with its members spelt as on the right side."""
    resolver, member = link.left.resolver, distribution.left
    letter = t.as_variable(member).stem.letter
    index = next(iter(member.args), t.letter("i"))
    data = (each.stem for each in t.symbols(link.right.term) if each.args)
    spellings = (stem for stem in data if stem.letter.lower() == letter)
    stem = next(spellings, member.stem._replace(arity=1))
    run = resolver.usage.runs.get(stem.letter)
    first, count = binders.index_range(index.stem.letter, resolver, run)
    if len(given) > 1 and (last := resolver.symbol(_subject(given[-1]))) and last.args:
        count, *_ = last.args  # the n of y_1, ..., y_n
    _, *parameters = distribution.right.args
    density = distribution.right.having(t.builtin("datum", Sym(index, stem=stem)), *parameters)
    return t.Ranged(index, density, first, count, name="∏")


def _observations(
    variable: Term, given: list[Node], link: Link, context: Context
) -> dict[Term, Fact]:
    """Return each given symbol whose distribution depends on the variable, with that."""
    found: dict[Term, Fact] = {}
    for node in given:
        symbol = link.left.resolver.symbol(_subject(node))
        distribution = _distribution(symbol, context) if symbol else None
        if symbol and distribution and variable in _respell(distribution.right, variable).walk():
            found[symbol] = distribution
    return found


def judge_posterior(link: Link, context: Context) -> Judgement | None:
    """Judge the link if its variable has a prior, and what is given depends on that variable."""
    resolver = link.left.resolver
    left, given = queries.split_given(link.left.node)
    variable = resolver.symbol(left[0]) if len(left) == 1 and given else None
    if variable is None or probability.law(link.right.node, resolver, variable) is None:
        return None
    prior = _distribution(variable, context)
    observations = _observations(variable, given, link, context)
    if prior is None or not observations:
        return None
    density: Term = t.Density(
        t.JOINT, probability.slots(left, resolver), probability.slots(given, resolver)
    )
    symbol, distribution = next(iter(observations.items()))
    has_dots = any(each.text == "…" for each in given)
    if has_dots or (distribution.left.args and not symbol.args):  # A whole sample is given.
        if variable.args or len(distribution.left.args) > 1 or len({*observations.values()}) > 1:
            return None
        kernel = t.Times(prior.right, _likelihood(given, distribution, link))
        density = t.Customary(density, _respell(kernel, variable))
    resolver.read_as_densities(link.left.node, density, variable)
    return replace(judge(replace(link, sign="∝"), context), link=link)
