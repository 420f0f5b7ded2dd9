"""What an equation shows of its matrices, as UᵀU = I and a singular value decomposition do."""

from collections.abc import Iterator

from sharpen_sym.papers.scopes import cues
from sharpen_sym.papers.scopes.links import Link
from sharpen_sym.papers.symbols import terms as t
from sharpen_sym.papers.symbols.facts import Structure
from sharpen_sym.papers.symbols.shapes import is_identity
from sharpen_sym.papers.symbols.terms import Sym, Term


def _equations(matrix: Term) -> Iterator[tuple[Term, Term | None, Structure]]:
    """The left side, and the right one unless it is the identity."""
    turned = t.builtin("transpose", matrix)
    yield t.Times(turned, matrix), None, Structure.ORTHOGONAL
    yield t.Times(matrix, turned), None, Structure.ORTHOGONAL
    yield t.Raised(matrix, t.MINUS_ONE), turned, Structure.ORTHOGONAL
    yield turned, matrix, Structure.SYMMETRIC
    yield t.Times(matrix, matrix), matrix, Structure.IDEMPOTENT


def shown_by(link: Link) -> Iterator[tuple[Term, Structure]]:
    matrices = [
        s for s in t.symbols(t.Plus(*link.terms)) if s.stem.is_capital and not is_identity(s)
    ]
    for left, right in (link.terms, link.terms[::-1]) if len(matrices) == 1 else ():
        for one, other, structure in _equations(matrices[0]):
            if left is one and (right is other or (other is None and is_identity(right))):
                yield matrices[0], structure
    match link.right.term:
        case t.Times(
            (Sym() as left, Sym() as middle, t.Builtin((Sym() as right,), name="transpose"))
        ):
            if cues.DECOMPOSED(f"{link.mention.words} {link.mention.rest}"):
                yield from ((each, Structure.ORTHOGONAL) for each in (left, right))
                yield middle, Structure.DIAGONAL
