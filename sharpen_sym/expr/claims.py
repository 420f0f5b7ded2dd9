"""Read a lone claim (one outside any document) and its assumptions from text, LaTeX or SymPy.

A claim about numbers, such as `x^2 >= 0`, becomes a SymPy relation. One about matrices or random
variables, such as `tr(AB) = tr(BA)`, stays a syntax tree in an `ObjectClaim`. Its notation and its
assumptions decide which it is. An *idle* assumption, one unrelated to the claim, has no effect.

Start at `read_claim`. The choice between the two kinds is made in `read_objects`. To recognise a
new notation for matrices or random variables, see `parsing.shows_objects`.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import sympy as sp

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.errors import InputError
from sharpen_sym.expr import assumptions, conventions, elements, parsing, to_sympy
from sharpen_sym.expr.conditions import relation
from sharpen_sym.expr.domains import NUMBERS, domain_of, read_domain
from sharpen_sym.expr.parsing import Parsed, latex_tree, plain_tree
from sharpen_sym.expr.scalar_resolver import CONSTANTS
from sharpen_sym.expr.sympy_claims import name_of, stated_in, tree_from
from sharpen_sym.expr.to_sympy import from_latex, read_formula
from sharpen_sym.results.claim import Assumption, Attribution, Claim, ObjectClaim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import is_relation
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


def read_claim(claim: str | sp.Basic, assume: Sequence[str | sp.Basic], latex: bool) -> Claim:
    if isinstance(claim, str) and (objects := read_objects(claim, assume, latex)):
        return Claim(objects.relation, objects=objects)
    if isinstance(claim, str) or latex:
        domain = read_domain(assume)
        found = from_latex(claim, domain.names) if latex else read_formula(claim, domain.names)
        found, domain = elements.with_means(found, domain & sizes_in(domain))
    else:
        found = claim
        domain = _domain_of_expression(claim, assume)
    if isinstance(found, bool) or found in (sp.true, sp.false):
        raise InputError(
            f"the claim is already {found}: write Eq(lhs, rhs, evaluate=False), or pass text"
        )
    if not all(map(is_relation, found.args if isinstance(found, sp.And) else [found])):
        raise InputError(f"the claim needs a relation such as =, ≤, ≈ or ∝, but it is {claim}")
    return Claim(found, domain)


def _domain_of_expression(claim: object, assume: Sequence[str | sp.Basic]) -> Domain:
    if not isinstance(claim, sp.Basic):
        return Domain()
    symbols = written.names(claim)
    domain = read_domain(assume, symbols)
    for name in sorted((NUMBERS & domain.names) - symbols):
        if claim.has(to_sympy.CONSTANTS[CONSTANTS[name].name]):
            raise InputError(
                f"the assumptions make {name} a variable, but the claim has the constant"
            )
    return domain & sizes_in(domain)


def read_objects(
    claim: str, assume: Sequence[str | sp.Basic], latex: bool = False
) -> ObjectClaim | None:
    """Read a claim about matrices or random variables. Return None if it is about numbers."""
    is_declared = any(map(_is_of_objects, assume))
    is_scalar = not latex and _reads_as_numbers(claim)
    if is_scalar and not is_declared:
        return None
    texts = [each for each in assume if isinstance(each, str)]
    names = {name for text in texts for name in assumptions.subjects(text)}
    try:
        tree = latex_tree(claim) if latex else plain_tree(claim, names)
    except InputError:
        if not is_scalar and (is_declared or parsing.has_mean(claim)):
            raise
        return None  # The reader of numbers says what is wrong, and where.
    if not (is_declared or parsing.shows_objects(tree, set())):
        return None

    others = read_domain([each for each in assume if not isinstance(each, str)])
    stated = [each for text in texts for each in assumptions.assumptions_in(text, names)]
    stated += [*stated_in(others), *map(tree_from, others.conditions)]
    numbers = {*_letters(each for each in stated if not parsing.declares(each))}
    shows_objects = not is_scalar and parsing.shows_objects(tree, numbers)
    stated = without_idle(stated, tree, in_any_case=shows_objects)
    if not (shows_objects or any(map(_makes_object, stated))):
        return None
    if not isinstance(tree, s.RelationChain) or s.Empty in map(type, tree.sides):
        raise InputError(f"the claim needs a relation such as =, ≤, ⪰ or ∝, but it is {claim}")
    if any(isinstance(node, s.Bracket) and type(node.inner) is s.Empty for node in tree.walk()):
        raise InputError(f"the claim has an empty bracket: {claim}")
    return ObjectClaim(tree, tuple(stated))


def _is_of_objects(condition: str | sp.Basic) -> bool:
    with suppress(InputError):
        return bool(read_domain([condition]).objects)
    return False


def _reads_as_numbers(text: str) -> bool:
    try:
        read_formula(text)
    except InputError:
        return False
    return not parsing.may_transpose(text)


def _makes_object(assumption: Assumption) -> bool:
    """Whether the assumption declares a matrix or a random variable.

    "c is constant" does not, unless it gives a size: a constant may be a plain number.
    """
    if isinstance(assumption, Attribution) and assumption.traits == {Trait.CONSTANT}:
        return assumption.size is not None
    return parsing.declares(assumption)


def _letters(stated: Iterator[Assumption]) -> Iterator[Node]:
    for each in stated:
        for tree in each.names if isinstance(each, Attribution) else (each,):
            yield from (node for node in tree.walk() if isinstance(node, s.Letter))


def without_idle(stated: Sequence[Assumption], claim: Node, in_any_case: bool) -> list[Assumption]:
    """Drop the assumptions that concern no name of the claim, directly or through others.

    `in_any_case` ignores letter case, so that an assumption on X concerns the x of p(x) or x_i.
    If the claim uses the size of a dropped array, that size is still a positive integer.
    """

    def spelled(names: Collection[str]) -> set[str]:
        return {name.lower() if in_any_case else name for name in names}

    reached, idle = spelled(_names(claim)), list(stated)
    while bearing := [each for each in idle if spelled(_subjects(each, stated)) & reached]:
        idle = [each for each in idle if each not in bearing]
        for each in bearing:
            reached |= spelled(_mentioned(each))
    kept = [each for each in stated if each not in idle]
    counts = (each for each in _counts(idle) if spelled(_mentioned(each)) & reached)
    return [*kept, *(each for each in counts if each not in _counts(kept))]


def _names(*trees: Node) -> set[str]:
    nodes = (node for tree in trees for node in tree.walk())
    return {node.text for node in nodes if isinstance(node, s.Letter | s.Word)}


def _mentioned(assumption: Assumption) -> set[str]:
    if isinstance(assumption, Attribution):
        return _names(*assumption.names, *assumption.given, *(assumption.size or ()))
    return _names(assumption)


def _subjects(assumption: Assumption, stated: Sequence[Assumption]) -> set[str]:
    """Return the names that the assumption says something about."""
    if isinstance(assumption, Attribution):
        groups = (*assumption.names, *assumption.given)
        return {queries.core(name).text for group in groups for name in queries.items(group)}
    left = assumption.args[0]
    if isinstance(assumption, s.RelationChain) and assumption.signs == ("~",):
        # A law says nothing of its parameters, unless more is assumed of its variable.
        variables = {node.text for node in queries.standing(left)}
        others = (each for each in stated if isinstance(each, Node) and each is not assumption)
        if variables.isdisjoint(_names(*others)):
            return variables
    found = {node.text for node in queries.standing(assumption)}
    if isinstance(left, s.Applied) and queries.core(left.name).text not in conventions.MOMENTS:
        found.add(queries.core(left.name).text)
    return found


def _counts(stated: Sequence[Assumption]) -> Iterator[Assumption]:
    """Yield what the sizes of arrays imply: each is a whole number, and at least 1."""
    sizes = (each.size or () for each in stated if isinstance(each, Attribution))
    for size in dict.fromkeys(size for pair in sizes for size in pair):
        if queries.is_name(size):
            yield Attribution((size,), frozenset([Trait.INTEGER]))
            yield relation(size, "≥", s.Number(text="1"))


def sizes_in(domain: Domain) -> Domain:
    """Return the domain in which each named size of an array is a positive integer."""
    found = Domain()
    for count in _counts([*stated_in(domain)]):
        found &= domain_of(count, Parsed("", ()), NUMBERS, {})
    return found


def of_numbers(domain: Domain, names: Collection[str]) -> Domain:
    """Return the domain of a function of these names. Raises if one is a matrix or random."""
    symbols = s.Listed(*(name_of(sp.Symbol(name)) for name in names), text=",")
    stated = without_idle([*stated_in(domain, names)], symbols, in_any_case=False)
    for each in filter(_makes_object, stated):
        name = min(_subjects(each, stated))
        raise InputError(f"a function takes numbers, but {name} is assumed a matrix or random")
    return domain & sizes_in(domain).about(names)
