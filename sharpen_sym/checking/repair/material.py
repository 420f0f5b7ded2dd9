"""What a step offers to an edit, and the places in it where an edit can be made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sharpen_sym.checking.repair.edit import Path
from sharpen_sym.expr.symbols import SymbolResolver
from sharpen_sym.expr.terms import Density
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_FIXED_PLACES = ((s.Integral, 2), (s.Sub, 1))  # the variable of an integral, and a subscript


@dataclass(frozen=True)
class Material:
    """The parts of a step that an edit may bring in."""

    resolver: SymbolResolver
    symbols: Sequence[Node]
    functions: Sequence[Node]  # the author's own, by name
    sizes: Sequence[Node]  # those of the symbols that count something
    indices: Sequence[Node]
    terms: Sequence[Node]  # of the other side
    has_arrays: bool
    carried: frozenset[Node]  # long parts that the other side has too, and so are no slip
    is_thorough: bool = False  # rare slips are tried too


def places(node: Node, material: Material, path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """Yield each node that may be edited, with its path.

    The innermost come first, so that the smallest edit is found first.
    """
    is_closed = isinstance(node, s.Opaque) or node in material.carried
    if not is_closed and material.resolver.symbol(node) is None:
        for k, arg in enumerate(node.args):
            if (type(node), k) not in _FIXED_PLACES:
                yield from places(arg, material, (*path, (node, k)))
    yield node, path


def script_parts(script: Node) -> tuple[Node, ...]:
    """Split a subscript such as ij or i, j into its indices."""
    return script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)


def _symbols(node: Node, resolver: SymbolResolver) -> Iterator[Node]:
    if resolver.symbol(node) is not None:
        yield node
    elif isinstance(node, s.Sup) and resolver.transposes(*node.args):
        yield from _symbols(node.base, resolver)
    elif not isinstance(node, s.Opaque):
        is_call = type(node) is s.Operation or (type(node) is s.Applied and resolver.is_call(node))
        for arg in node.args[1:] if is_call else node.args:
            yield from _symbols(arg, resolver)


def _is_density(node: Node, resolver: SymbolResolver) -> bool:
    inner = node.inner if isinstance(node, s.Bracket) else node
    if isinstance(inner, s.Given | s.Listed):
        return True
    return isinstance(node, s.Applied) and isinstance(resolver.term(node), Density)


def _indices(tree: Node, resolver: SymbolResolver) -> list[Node]:
    """List the indices in subscripts, and in superscripts such as that of x^{(i)}."""
    subscripts = (node.script for node in tree.walk() if type(node) is s.Sub)
    scripts = [part for script in subscripts for part in script_parts(script)]
    for node in tree.walk():
        if (
            type(node) is s.Sup
            and resolver.symbol(node) is not None
            and type(node.script) is s.Bracket
        ):
            scripts.append(node.script.inner)
    return [
        each
        for each in dict.fromkeys(scripts)
        if queries.letters(each) <= resolver.usage.indices and not isinstance(each, s.Word | s.Sign)
    ]


def _functions(tree: Node, resolver: SymbolResolver) -> list[Node]:
    applied = (node for node in tree.walk() if type(node) is s.Applied)
    names = dict.fromkeys(node.name for node in applied if resolver.is_call(node))
    return [name for name in names if type(queries.core(name)) is s.Letter]


def material_of(
    side: Node, other: Node, resolver: SymbolResolver, has_arrays: bool, sizes: Sequence[str] = ()
) -> Material:
    """Collect what edits of `side` may use. `sizes` are the letters that count something."""
    both = s.Listed(side, other)
    counts = [s.Letter(text=size) for size in sizes]
    symbols = dict.fromkeys((*_symbols(both, resolver), *counts))
    indices = _indices(both, resolver)
    terms = (each.operand if type(each) is s.Signed else each for each in other.args)
    unsigned = [each for each in terms if isinstance(other, s.Terms) and each not in symbols]
    long = (node for node in other.walk() if other is not side and len(queries.letters(node)) > 2)
    # A density may be the very copy that is wrong.
    carried = frozenset(node for node in long if not _is_density(node, resolver))
    functions = _functions(both, resolver)
    return Material(resolver, [*symbols], functions, counts, indices, unsigned, has_arrays, carried)
