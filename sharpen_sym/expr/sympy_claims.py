"""A SymPy relation between matrices or random variables, with the assumptions that bear on it."""

from collections.abc import Iterable, Iterator

import sympy as sp
from sympy.assumptions import AppliedPredicate

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.errors import InputError
from sharpen_sym.expr.assumptions import assumptions_in, subjects
from sharpen_sym.expr.detect_kind import declares
from sharpen_sym.expr.sympy_trees import MOMENTS, name_of, tree_from
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.object_claim import Assumption, Attribution, ObjectClaim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedMatrix, opened_matrices, unfold
from sharpen_sym.symbolic.domain import Domain, declared_by
from sharpen_sym.symbolic.moments import has_own_law, is_moment, random_variables
from sharpen_sym.symbolic.nodes import SIGNS
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_PREDICATES = {
    "positive_definite": Trait.DEFINITE,
    "symmetric": Trait.SYMMETRIC,
    "orthogonal": Trait.ORTHOGONAL,
    "diagonal": Trait.DIAGONAL,
    "invertible": Trait.INVERTIBLE,
    "fullrank": Trait.FULL_RANK,
    "lower_triangular": Trait.LOWER,
    "upper_triangular": Trait.UPPER,
}
_EQUALS = s.Sign(text="=")


def stated_in(domain: Domain, names: Iterable[str] = ()) -> Iterator[Assumption]:
    for each in domain.objects:
        if isinstance(each, str):
            yield from assumptions_in(each, {*names, *subjects(each)})
        elif isinstance(each, AppliedPredicate):
            if (trait := _PREDICATES.get(each.function.name)) is None:
                raise InputError(f"the assumption {each} is not understood")
            yield Attribution((tree_from(each.arguments[0]),), frozenset([trait]))
        else:
            yield tree_from(each)


def require_no_disguise(claim: Claim) -> None:
    """A plain `Symbol` commutes and has no spread, whatever an assumption says of its name."""
    said = (each for each in stated_in(claim.domain) if isinstance(each, Attribution))
    kinds = (each for each in said if declares(each) and Trait.CONSTANT not in each.traits)
    described = {name for each in kinds for name in each.names}
    for name in sorted(_numbers(unfold(claim.relation))) if described else ():
        if name_of(sp.Symbol(name)) in described:
            raise InputError(
                f"the assumptions make {name} a matrix or a random variable, "
                "but the claim has a plain Symbol: use a MatrixSymbol or a RandomSymbol"
            )


def _numbers(expr: sp.Basic) -> frozenset[str]:
    objects = (*expr.atoms(sp.MatrixSymbol), *random_variables(expr))
    return written.names(expr) - {each.name for each in objects}


def _opened(relation: sp.Basic) -> sp.Basic:
    if relation.func not in SIGNS:
        raise InputError("a claim about matrices or random variables is one relation")
    # SymPy writes an entry of a product as a sum, whose index has no name.
    unused = (sp.Symbol(name) for name in "ijk" if not relation.has(sp.Symbol(name)))
    indices = dict(zip(sorted(relation.atoms(sp.Dummy), key=str), unused, strict=False))
    sides = unfold(sp.Tuple(*relation.args)).xreplace(indices)
    # A name may stand for two matrices, as it does in a function at two points.
    names = [each.name for each in sides.atoms(sp.MatrixSymbol)]
    return written.build(
        relation.func, opened_matrices(sides) if len({*names}) < len(names) else sides
    )


def object_claim(claim: Claim) -> ObjectClaim:
    relation, domain = _opened(claim.relation), claim.domain
    stated = sp.Tuple(*(unfold(c) for c in domain.objects if isinstance(c, sp.Basic)))
    whole = sp.Tuple(relation, stated)
    arrays = sorted(
        whole.atoms(sp.MatrixSymbol), key=lambda each: (len(each.atoms(FoldedMatrix)), each.name)
    )
    random = random_variables(whole)
    if any(map(has_own_law, random)):
        raise InputError('beside matrices, give a law in words, as in "X ~ Normal(0, 1)"')
    names = {each.name for each in (*arrays, *random)}
    found = [*stated_in(domain, names)]
    for array in arrays:
        size = tree_from(array.shape[0]), tree_from(array.shape[1])
        is_fixed = array not in random and not isinstance(array, FoldedMatrix)
        found.append(Attribution((name_of(array),), frozenset([Trait.CONSTANT] * is_fixed), size))
        if isinstance(array, FoldedMatrix):
            found.append(s.RelationChain(name_of(array), _EQUALS, tree_from(array.body)))
    found += (Attribution((name_of(each),), frozenset([Trait.RANDOM])) for each in random)
    numbers = _numbers(whole)
    domain = (domain & declared_by(whole)).about(numbers)
    for name in sorted(numbers | domain.names):
        traits = {Trait.NUMBER, Trait.CONSTANT} | (
            {Trait.INTEGER} if name in domain.integers else set()
        )
        found.append(Attribution((name_of(sp.Symbol(name)),), frozenset(traits)))
    found += map(tree_from, domain.conditions)
    if not any(map(is_moment, written.nodes(relation))):
        found = [each for each in found if not _is_of_a_law(each)]
    return ObjectClaim(tree := tree_from(relation), _bearing(tree, found))


def _is_of_a_law(assumption: Assumption) -> bool:
    """A claim without a moment is about every value of a variable, whatever its law."""
    if isinstance(assumption, Attribution):
        return bool(assumption.traits & {Trait.RANDOM, Trait.INDEPENDENT}) and not assumption.size
    return any(node.text in MOMENTS.values() for node in assumption.args[0].walk())


def _bearing(tree: Node, assumptions: list[Assumption]) -> tuple[Assumption, ...]:
    """Those about symbols that the claim has, or that one of those brings in."""
    declared = {
        name for each in assumptions if isinstance(each, Attribution) for name in each.names
    }

    def named(*nodes: Node) -> set[Node]:
        return {name for node in nodes for name in _names(node, declared)}

    reached, kept, count = named(tree), set[int](), -1
    while count < len(kept):
        count = len(kept)
        for position, each in enumerate(assumptions):
            if isinstance(each, Attribution):
                about, more = named(*each.names), named(*each.given, *(each.size or ()))
            else:
                about, more = named(each.args[0]), named(each)
                about = about if each.args[1].text in "=~" else more
            if about & reached:
                kept.add(position)
                reached |= more
    return tuple(assumptions[position] for position in sorted(kept))


def _names(node: Node, declared: set[Node]) -> Iterator[Node]:
    if node in declared and not isinstance(node, s.Listed):
        yield node
    else:
        for arg in node.args:
            yield from _names(arg, declared)
