"""Claims about matrices and random variables, from plain text, LaTeX or SymPy."""

from collections.abc import Iterator, Sequence

import sympy as sp

from sharpen_sym.model import syntax as s
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.object_claim import Assumption, Attribution, ObjectClaim
from sharpen_sym.model.syntax import Node
from sharpen_sym.reading.objects import wording
from sharpen_sym.reading.objects.sympy_claims import read_assumptions, stated_in
from sharpen_sym.reading.objects.sympy_trees import tree_from
from sharpen_sym.reading.objects.telltales import shows_objects
from sharpen_sym.reading.objects.transliteration import latex_tree, plain_tree


def read_objects(
    claim: str, assume: Sequence[str | sp.Basic], latex: bool = False
) -> ObjectClaim | None:
    """None, if the claim and its assumptions are about plain numbers."""
    texts = [each for each in assume if isinstance(each, str)]
    names = {name for text in texts for name in wording.subjects(text)}
    assumptions: list[Assumption] = []
    failures: list[InputError] = []
    for text in texts:
        try:
            assumptions += wording.assumptions_in(text, names)
        except InputError as failure:
            failures.append(failure)
    is_declared = any(map(wording.declares, assumptions))
    try:
        tree = latex_tree(claim) if latex else plain_tree(claim, names)
    except InputError:
        if is_declared:
            raise
        return None
    if not (is_declared or shows_objects(tree, {*_letters(assumptions)})):
        return None
    others = read_assumptions([each for each in assume if not isinstance(each, str)], ())
    assumptions += [*stated_in(others), *map(tree_from, others.conditions)]
    if failures:
        raise failures[0]
    if not isinstance(tree, s.Chain) or s.Empty in map(type, tree.sides):
        raise InputError(f"the claim needs a relation such as =, ≤, ⪰ or ∝, but it is {claim}")
    return ObjectClaim(tree, tuple(assumptions))


def _letters(assumptions: Sequence[Assumption]) -> Iterator[Node]:
    for each in assumptions:
        for tree in each.names if isinstance(each, Attribution) else (each,):
            yield from (node for node in tree.walk() if isinstance(node, s.Letter))
