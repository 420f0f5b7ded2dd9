"""Claims about matrices and random variables, from plain text, LaTeX or SymPy."""

from collections.abc import Iterator, Sequence

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.expr import wording
from sharpen_sym.expr.detect_kind import has_mean, reads_as_numbers, shows_objects
from sharpen_sym.expr.plain import read_formula
from sharpen_sym.expr.sympy_claims import is_of_objects, read_assumptions, stated_in
from sharpen_sym.expr.sympy_trees import tree_from
from sharpen_sym.expr.transliteration import latex_tree, plain_tree
from sharpen_sym.results.object_claim import Assumption, Attribution, ObjectClaim
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


def read_objects(
    claim: str, assume: Sequence[str | sp.Basic], latex: bool = False
) -> ObjectClaim | None:
    """None, if the claim and its assumptions are about plain numbers."""
    is_declared = any(map(is_of_objects, assume))
    if not (is_declared or latex) and reads_as_numbers(claim, read_formula):
        return None
    texts = [each for each in assume if isinstance(each, str)]
    names = {name for text in texts for name in wording.subjects(text)}
    try:
        tree = latex_tree(claim) if latex else plain_tree(claim, names)
    except InputError:
        if is_declared or has_mean(claim):
            raise
        return None  # The reader of numbers says what is wrong, and where.
    if not (is_declared or shows_objects(tree, set())):
        return None
    others = read_assumptions([each for each in assume if not isinstance(each, str)], ())
    assumptions = [each for text in texts for each in wording.assumptions_in(text, names)]
    assumptions += [*stated_in(others), *map(tree_from, others.conditions)]
    if not (is_declared or shows_objects(tree, {*_letters(assumptions)})):
        return None
    if not isinstance(tree, s.RelationChain) or s.Empty in map(type, tree.sides):
        raise InputError(f"the claim needs a relation such as =, ≤, ⪰ or ∝, but it is {claim}")
    if any(isinstance(node, s.Bracket) and type(node.args[0]) is s.Empty for node in tree.walk()):
        raise InputError(f"the claim has an empty bracket: {claim}")
    return ObjectClaim(tree, tuple(assumptions))


def _letters(assumptions: Sequence[Assumption]) -> Iterator[Node]:
    for each in assumptions:
        for tree in each.names if isinstance(each, Attribution) else (each,):
            yield from (node for node in tree.walk() if isinstance(node, s.Letter))
