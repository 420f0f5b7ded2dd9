"""The other ways in which a formula can be read, where its notation leaves that open."""

from collections.abc import Iterator, Sequence

from sharpen_sym.expr import calls
from sharpen_sym.papers.faults.material import Material, places
from sharpen_sym.papers.steps.edit import Change, Edit, Slip
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


def _readings(node: Node, material: Material) -> Iterator[Change]:
    """Other reaches for a slash, a sum or a logarithm, and the other sense of f(x)."""
    match node:
        case s.Applied((head, s.Bracket((inner,)))) if not isinstance(inner, s.Listed | s.Given):
            if isinstance(queries.core(head), s.Letter) or type(inner) is s.Terms:
                other = calls.PRODUCT if calls.is_call(node, material.naming) else calls.CALL
                yield Change(Slip.READING, s.Applied(*node.args, text=other))
        case s.Listed(text=";"):  # "given", or only "and"
            yield Change(Slip.READING, s.Listed(*queries.items(node), text=","))
        case s.Fraction((top, s.Juxtaposed((first, *rest))), text="/"):
            yield Change(Slip.READING, s.Juxtaposed(node.having(top, first), *rest))
        case s.Fraction((top, s.Applied((head, bracket))), text="/"):
            yield Change(Slip.READING, s.Juxtaposed(node.having(top, head), bracket))
        case s.Sup((s.Applied((head, bracket)), above)) if bracket.text == "()" and (
            isinstance(head, s.Word) or queries.core(head).text == "E"
        ):
            inner = s.Bracket(s.Sup(bracket, above), text="()")
            yield Change(Slip.READING, s.Applied(head, inner))
        case s.Juxtaposed((s.Number() as whole, s.Fraction((s.Number(), s.Number())) as proper)):
            yield Change(Slip.READING, s.Terms(whole, proper))
    if isinstance(node, s.Big | s.Operation | s.Derivative):
        at = 0 if isinstance(node, s.Derivative) else len(node.args) - 1
        body = node.args[at]
        for k in (
            range(1, len(body.args)) if isinstance(body, s.Terms | s.Juxtaposed | s.Infix) else ()
        ):
            inside = body.having(*body.args[:k]) if k > 1 else body.args[0]
            shrunk = node.having(*node.args[:at], inside, *node.args[at + 1 :])
            yield Change(Slip.READING, body.having(shrunk, *body.args[k:]))
    if isinstance(node, s.Terms | s.Juxtaposed | s.Infix):
        for k, part in enumerate(node.args[:-1]):
            for end in range(k + 2, len(node.args) + 1):
                if (wider := _extended(part, node, node.args[k + 1 : end])) is None:
                    break  # The part ends in no operator.
                args = (*node.args[:k], wider, *node.args[end:])
                yield Change(Slip.READING, node.having(*args) if args[1:] else wider)


def _extended(part: Node, whole: Node, more: Sequence[Node]) -> Node | None:
    """The part, with the operator at its right end reaching over more of the whole."""
    match part:
        case s.Big((below, above, body)):
            return part.having(below, above, whole.having(body, *more))
        case s.Derivative((body, *variables)):
            return part.having(whole.having(body, *more), *variables)
        case s.Operation((head, body)) | s.Applied((s.Word() as head, body)) if (
            type(whole) is not s.Terms
        ):
            return s.Operation(head, whole.having(body, *more))
        case s.Fraction((top, bottom), text="/") if type(whole) is not s.Terms:
            return part.having(top, whole.having(bottom, *more))
        case s.Signed((*first, last)) | s.Juxtaposed((*first, last)) | s.Infix((*first, last)):
            wider = _extended(last, whole, more)
            return wider and part.having(*first, wider)
    return None


def readings(side: Node, material: Material) -> Iterator[Edit]:
    for node, path in places(side, material):
        yield from (Edit(change, node, path) for change in _readings(node, material))
