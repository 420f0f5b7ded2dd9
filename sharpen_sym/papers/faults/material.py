"""What a step offers to an edit, and the places in it where an edit can be made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sharpen_sym.expr import calls
from sharpen_sym.expr.symbols import SymbolResolver
from sharpen_sym.expr.terms import Density
from sharpen_sym.papers.steps.edit import Path
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


@dataclass(frozen=True)
class Material:
    naming: SymbolResolver
    symbols: Sequence[Node]
    functions: Sequence[Node]  # the author's own, by name
    sizes: Sequence[Node]  # those of the symbols that count something
    indices: Sequence[Node]
    terms: Sequence[Node]  # of the other side
    has_arrays: bool
    carried: frozenset[Node]  # long parts that the other side has too, and so are no slip


def places(node: Node, material: Material, path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """The innermost first, so that the smallest edit is found first."""
    is_closed = isinstance(node, s.Opaque) or node in material.carried
    if not is_closed and material.naming.symbol(node) is None:
        for k, arg in enumerate(node.args):
            if (type(node), k) not in ((s.Integral, 2), (s.Sub, 1)):
                yield from places(arg, material, (*path, (node, k)))
    yield node, path


def script_parts(script: Node) -> tuple[Node, ...]:
    return script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)


def _symbols(node: Node, naming: SymbolResolver) -> Iterator[Node]:
    if naming.symbol(node) is not None:
        yield node
    elif isinstance(node, s.Sup) and naming.transposes(*node.args):
        yield from _symbols(node.args[0], naming)
    elif not isinstance(node, s.Opaque):
        is_call = type(node) is s.Operation or (
            type(node) is s.Applied and calls.is_call(node, naming)
        )
        for arg in node.args[is_call:]:
            yield from _symbols(arg, naming)


def _is_density(node: Node, naming: SymbolResolver) -> bool:
    inner = node.args[0] if isinstance(node, s.Bracket) else node
    if isinstance(inner, s.Given | s.Listed):
        return True
    return isinstance(node, s.Applied) and isinstance(naming.term(node), Density)


def material_of(
    side: Node, other: Node, naming: SymbolResolver, has_arrays: bool, sizes: Sequence[str] = ()
) -> Material:
    both = s.Listed(side, other)
    counts = [s.Letter(text=size) for size in sizes]
    symbols = dict.fromkeys((*_symbols(both, naming), *counts))
    scripts = [
        part for node in both.walk() if type(node) is s.Sub for part in script_parts(node.args[1])
    ]
    raised = (n.args[1] for n in both.walk() if type(n) is s.Sup and naming.symbol(n) is not None)
    scripts += (above.args[0] for above in raised if type(above) is s.Bracket)
    indices = [
        each
        for each in dict.fromkeys(scripts)
        if queries.letters(each) <= naming.usage.indices and not isinstance(each, s.Word | s.Sign)
    ]
    terms = (each.args[0] if type(each) is s.Signed else each for each in other.args)
    unsigned = [each for each in terms if isinstance(other, s.Terms) and each not in symbols]
    long = (node for node in other.walk() if other is not side and len(queries.letters(node)) > 2)
    # A density may be the very copy that is wrong.
    carried = frozenset(node for node in long if not _is_density(node, naming))
    called = (n.args[0] for n in both.walk() if type(n) is s.Applied and calls.is_call(n, naming))
    functions = [head for head in dict.fromkeys(called) if type(queries.core(head)) is s.Letter]
    return Material(naming, [*symbols], functions, counts, indices, unsigned, has_arrays, carried)
