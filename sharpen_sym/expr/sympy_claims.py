"""Convert a SymPy claim about matrices or random variables to syntax trees.

`tree_from` converts one expression: `Trace(A*B)` becomes the tree of `tr(AB)`. `object_claim`
converts a whole claim, and adds the assumptions that matter to it, such as the size of each
`MatrixSymbol`.

To convert a new SymPy class, add it to `_WORDS`, `_INFIXES` or `_BUILDERS`. To accept a new
predicate such as `Q.symmetric`, add it to `_PREDICATES`.
"""

from collections.abc import Callable, Iterable, Iterator

import sympy as sp
from sympy.assumptions import AppliedPredicate
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.errors import InputError
from sharpen_sym.expr.assumptions import assumptions_in, subjects
from sharpen_sym.expr.parsing import declares, plain_tree
from sharpen_sym.results.claim import Assumption, Attribution, Claim, ObjectClaim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedMatrix, definition_of, opened_matrices, unfold
from sharpen_sym.symbolic.domain import Domain, declared_by
from sharpen_sym.symbolic.moments import has_own_law, is_moment, random_variables
from sharpen_sym.symbolic.nodes import SIGNS, as_typed
from sharpen_sym.symbolic.printing import split_sign
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

# SymPy's matrices and random variables as syntax trees.

MOMENTS = {"Expectation": "E", "Variance": "Var", "Covariance": "Cov", "Probability": "Pr"}
_WORDS = {
    sp.Trace: "tr",
    sp.Determinant: "det",
    sp.DiagMatrix: "diag",
    sp.DiagonalOf: "diag",
    sp.log: "ln",
}
_INFIXES = {sp.KroneckerProduct: "⊗", sp.HadamardProduct: "⊙", sp.And: "∩", sp.Or: "∪"}
_LEAVES = {
    sp.pi: s.Letter(text="π"),
    sp.E: s.Sup(s.Letter(text="e"), s.Bracket(s.Number(text="1"), text="{}")),
    sp.oo: s.Sign(text="∞"),
}
_ONE = s.Number(text="1")


def name_of(symbol: sp.Basic) -> Node:
    name = str(symbol.name)
    return plain_tree(name, [name.partition("_")[0]]) if name.isidentifier() else s.Word(text=name)


def tree_from(expr: sp.Basic) -> Node:
    """Return the syntax tree of an expression. A part that has no notation becomes `Opaque`."""
    if expr in _LEAVES:
        return _LEAVES[expr]
    is_element = isinstance(expr, MatrixElement | sp.Indexed)
    if isinstance(expr, sp.MatrixSymbol) or (expr.is_symbol and not is_element):
        return name_of(expr)
    if is_moment(expr):
        return _moment(expr)
    if definition_of(expr):
        return tree_from(unfold(expr))
    if expr.func in SIGNS:
        left, right = expr.args
        return s.RelationChain(tree_from(left), s.Sign(text=SIGNS[expr.func]), tree_from(right))
    if expr.func in _WORDS:
        return _call(s.Word(text=_WORDS[expr.func]), *expr.args)
    if expr.func in _INFIXES:
        return s.Infix(*map(_closed, expr.args), text=_INFIXES[expr.func])
    build = next((build for kind, build in _BUILDERS if isinstance(expr, kind)), None)
    return build(expr) if build else s.Opaque(text=str(expr))


def _closed(expr: sp.Basic) -> Node:
    """Return the tree, in brackets if it needs them as a factor."""
    tree = tree_from(expr)
    is_open = s.Terms | s.Signed | s.Juxtaposed | s.Infix | s.RelationChain | s.Derivative | s.Big
    return s.Bracket(tree, text="()") if isinstance(tree, is_open) else tree


def _base(expr: sp.Basic) -> Node:
    """Return the tree, in brackets if it needs them as the base of a power."""
    tree = _closed(expr)
    return s.Bracket(tree, text="()") if isinstance(tree, s.Sup | s.Fraction) else tree


def _listed(items: list[Node]) -> Node:
    return s.Listed(*items, text=",") if len(items) > 1 else items[0]


def _call(head: Node, *args: sp.Basic) -> Node:
    return s.Applied(head, s.Bracket(_listed([*map(tree_from, args)]), text="()"))


def _moment(expr: sp.Basic) -> Node:
    kind = type(expr).__name__.removesuffix("Matrix").removeprefix("Cross")
    if kind not in MOMENTS:
        return s.Opaque(text=str(expr))
    count = 2 if kind == "Covariance" else 1
    operands, conditions = expr.args[:count], expr.args[count:]
    inner = _listed([*map(tree_from, operands)])
    if conditions:
        inner = s.Given(inner, tree_from(conditions[0]), text="|")
    return s.Applied(s.Word(text=MOMENTS[kind]), s.Bracket(inner, text="()"))


def _number(number: sp.Expr) -> Node:
    number = as_typed(number) if number.is_Float else number
    top = s.Number(text=str(abs(number.p)))
    size = s.Fraction(top, s.Number(text=str(number.q))) if number.q > 1 else top
    return s.Signed(size, text="-") if number < 0 else size


def _product(expr: sp.Expr) -> Node:
    negative, number = split_sign(sp.Mul(*(each for each in expr.args if not each.is_Matrix)))
    scalars = [*sp.Mul.make_args(number)] if number != 1 else []
    factors = scalars + [each for each in expr.args if each.is_Matrix]
    parts = [*map(_closed, factors)] or [_ONE]
    product = s.Juxtaposed(*parts) if len(parts) > 1 else parts[0]
    return s.Signed(product, text="-") if negative else product


def _sum(expr: sp.Expr) -> Node:
    return s.Terms(*sorted(map(tree_from, expr.args), key=lambda term: type(term) is s.Signed))


def _power(expr: sp.Expr) -> Node:
    base, exponent = expr.base, expr.exp
    if exponent.is_Rational and exponent < 0 and not base.is_Matrix:
        return s.Fraction(_ONE, tree_from(base**-exponent))
    above = tree_from(exponent)
    # A lone T would transpose.
    return s.Sup(_base(base), s.Bracket(above, text="{}") if above.text == "T" else above)


def _grid(matrix: sp.MatrixBase) -> Node:
    rows = (s.GridRow(*map(tree_from, row)) for row in matrix.tolist())
    return s.Bracket(s.Grid(*rows), text="()")


def _ones(expr: sp.OneMatrix) -> Node:
    left, right = (s.Sub(s.Marked(_ONE, text="bold"), tree_from(size)) for size in expr.shape)
    across = s.Sup(right, s.Sign(text="⊤"))
    if expr.rows == 1 and expr.cols == 1:
        return _ONE
    if expr.cols == 1:
        return left
    if expr.rows == 1:
        return across
    return s.Juxtaposed(left, across)


def _identity(expr: sp.Identity) -> Node:
    is_named = expr.rows.is_Integer or (expr.rows.is_Symbol and len(expr.rows.name) == 1)
    letter = s.Letter(text="I")
    if expr.rows == 1:
        return _ONE
    return s.Sub(letter, tree_from(expr.rows)) if is_named else letter


def _element(expr: MatrixElement) -> Node:
    """Return the tree of a matrix entry. Indices go up by 1, because SymPy counts from 0."""
    matrix, *indices = expr.args
    atoms = (atom for index in indices for atom in index.atoms())
    if not all(atom.is_Integer or atom.name in "ijk" for atom in atoms):
        return s.Opaque(text=str(expr))
    inner = s.Bracket(tree_from(matrix), text="()")
    if matrix.shape == (1, 1):
        return inner
    return s.Sub(inner, _listed([tree_from(k + 1) for k in indices]))


def _derivative(expr: sp.Derivative) -> Node:
    if not all(count.is_Integer for _, count in expr.variable_count):
        return s.Opaque(text=str(expr))
    return s.Derivative(_closed(expr.expr), *map(tree_from, expr.variables), text="∂")


def _ranged(expr: sp.Sum | sp.Product) -> Node:
    body = _closed(expr.function)
    for index, low, high in expr.limits:
        below = s.RelationChain(tree_from(index), s.Sign(text="="), tree_from(low))
        body = s.Big(below, tree_from(high), body, text="∑" if type(expr) is sp.Sum else "∏")
    return body


def _function(expr: sp.Function) -> Node:
    name = "Γ" if expr.func is sp.gamma else expr.func.__name__
    is_letter = len(name) == 1 or (isinstance(expr, AppliedUndef) and not name[1:])
    return _call(s.Letter(text=name) if is_letter else s.Word(text=name), *expr.args)


_BUILDERS: list[tuple[type | tuple[type, ...], Callable[[sp.Expr], Node]]] = [
    ((sp.Rational, sp.Float), _number),
    (sp.Add, _sum),
    (sp.Mul, _product),
    ((sp.Pow, sp.MatPow), _power),
    (sp.Transpose, lambda expr: s.Sup(_base(expr.arg), s.Sign(text="⊤"))),
    (sp.Identity, _identity),
    (sp.ZeroMatrix, lambda expr: s.Number(text="0")),
    (sp.OneMatrix, _ones),
    (sp.MatrixBase, _grid),
    (sp.BlockMatrix, lambda expr: _grid(expr.blocks)),
    (MatrixElement, _element),
    (sp.Indexed, lambda e: s.Sub(name_of(e.base), _listed([*map(tree_from, e.indices)]))),
    (sp.Derivative, _derivative),
    ((sp.Sum, sp.Product), _ranged),
    # Bars around a matrix would be its determinant.
    (sp.Abs, lambda expr: s.Bracket(tree_from(expr.args[0]), text="||")),
    (sp.Function, _function),
]


# A SymPy relation between matrices or random variables, with the assumptions that bear on it.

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
    """Yield the domain's assumptions about matrices and random variables."""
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
    """Raise an error if a plain `Symbol` is assumed to be a matrix or a random variable.

    SymPy treats it as a commuting, non-random number, whatever the assumptions say.
    """
    said = (each for each in stated_in(claim.domain) if isinstance(each, Attribution))
    kinds = (each for each in said if declares(each) and Trait.CONSTANT not in each.traits)
    described = {name for each in kinds for name in each.names}
    if not described:
        return
    for name in sorted(_numbers(unfold(claim.relation))):
        if name_of(sp.Symbol(name)) in described:
            raise InputError(
                f"the assumptions make {name} a matrix or a random variable, "
                "but the claim has a plain Symbol: use a MatrixSymbol or a RandomSymbol"
            )


def _numbers(expr: sp.Basic) -> frozenset[str]:
    """Return the names that are neither matrices nor random variables."""
    objects = (*expr.atoms(sp.MatrixSymbol), *random_variables(expr))
    return written.names(expr) - {each.name for each in objects}


def _opened(relation: sp.Basic) -> sp.Basic:
    """Return the relation with its definitions unfolded and its dummy indices named."""
    if relation.func not in SIGNS:
        raise InputError("a claim about matrices or random variables is one relation")
    # SymPy writes an entry of a product as a sum, whose index has no name.
    unused = (sp.Symbol(name) for name in "ijk" if not relation.has(sp.Symbol(name)))
    indices = dict(zip(sorted(relation.atoms(sp.Dummy), key=str), unused, strict=False))
    sides = unfold(sp.Tuple(*relation.args)).xreplace(indices)
    # A name may stand for two matrices, as it does in a function at two points.
    names = [each.name for each in sides.atoms(sp.MatrixSymbol)]
    if len(set(names)) < len(names):
        sides = opened_matrices(sides)
    return written.build(relation.func, sides)


def object_claim(claim: Claim) -> ObjectClaim:
    """Convert a SymPy claim to a syntax tree with the assumptions that matter to it."""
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
        traits = {Trait.CONSTANT} if is_fixed else set()
        found.append(Attribution((name_of(array),), frozenset(traits), size))
        if isinstance(array, FoldedMatrix):
            found.append(s.RelationChain(name_of(array), _EQUALS, tree_from(array.body)))
    found += (Attribution((name_of(each),), frozenset([Trait.RANDOM])) for each in random)
    numbers = _numbers(whole)
    domain = (domain & declared_by(whole)).about(numbers)
    for name in sorted(numbers | domain.names):
        traits = {Trait.NUMBER, Trait.CONSTANT}
        if name in domain.integers:
            traits.add(Trait.INTEGER)
        found.append(Attribution((name_of(sp.Symbol(name)),), frozenset(traits)))
    found += map(tree_from, domain.conditions)
    if not any(map(is_moment, written.nodes(relation))):
        # A claim without a moment is about every value of a variable, whatever its distribution.
        found = [each for each in found if not _is_of_a_law(each)]
    return ObjectClaim(tree := tree_from(relation), _bearing(tree, found))


def _is_of_a_law(assumption: Assumption) -> bool:
    """Whether the assumption is only about randomness, independence or a moment."""
    if isinstance(assumption, Attribution):
        return bool(assumption.traits & {Trait.RANDOM, Trait.INDEPENDENT}) and not assumption.size
    left = assumption.args[0]
    return any(node.text in MOMENTS.values() for node in left.walk())


def _bearing(tree: Node, assumptions: list[Assumption]) -> tuple[Assumption, ...]:
    """Return the assumptions about the claim's symbols, directly or through other assumptions."""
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
                left, sign = each.args[0], each.args[1]
                more = named(each)
                # A definition or a distribution is about its left side alone.
                about = named(left) if sign.text in "=~" else more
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
