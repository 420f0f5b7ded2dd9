"""Questions about a syntax tree that need no knowledge of what it means."""

from collections.abc import Iterator, Mapping

from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node


def core(node: Node) -> Node:
    """The letter or word under all its marks and scripts."""
    while isinstance(node, s.Marked | s.Sub | s.Sup):
        node = node.args[0]
    return node


def is_name(node: Node) -> bool:
    return isinstance(core(node), s.Letter | s.Word)


def is_bold(node: Node) -> bool:
    while isinstance(node, s.Marked | s.Sub | s.Sup) and node.text != "bold":
        node = node.args[0]
    return node.text == "bold"


def is_primed(node: Node) -> bool:
    return isinstance(node, s.Sup) and node.args[1].text == "′"


def is_size(node: Node) -> bool:
    """As the subscript of X_{n × p} is."""
    return isinstance(node, s.Infix) and node.text == "×" and len(node.args) == 2


def items(node: Node) -> list[Node]:
    """The items of a list, whatever separates them."""
    if isinstance(node, s.Listed | s.Given):
        return [item for arg in node.args for item in items(arg)]
    return [] if isinstance(node, s.Empty) else [node]


def split_given(inner: Node) -> tuple[list[Node], list[Node]]:
    """What stands before the bar or the semicolon, and what stands after."""
    if isinstance(inner, s.Given) or (isinstance(inner, s.Listed) and inner.text == ";"):
        first, *rest = inner.args
        left, more = split_given(first)
        return left, [*more, *(item for part in rest for item in items(part))]
    return items(inner), []


def letters(node: Node) -> set[str]:
    return {part.text for part in node.walk() if isinstance(part, s.Letter)}


def respelled(node: Node, spellings: Mapping[str, str]) -> Node:
    """With each of these letters replaced by another."""
    if isinstance(node, s.Letter):
        return s.Letter(text=spellings.get(node.text, node.text), span=node.span)
    return node.having(*(respelled(arg, spellings) for arg in node.args))


def subscripts(node: Node) -> set[str]:
    """The letters in its subscripts, and in superscripts such as (i)."""
    scripts = (
        part.args[1]
        for part in node.walk()
        if isinstance(part, s.Sub)
        or (isinstance(part, s.Sup) and isinstance(part.args[1], s.Bracket) and is_name(part))
    )
    return set().union(*map(letters, scripts))


def standing(node: Node) -> Iterator[Node]:
    """The letters that stand for values: not those that are called, or in a subscript."""
    if isinstance(node, s.Letter | s.Word):
        yield node
    elif isinstance(node, s.Sup) and node.args[1].text == "T":
        yield from standing(node.args[0])
    else:
        called = isinstance(node, s.Applied | s.Operation)
        for arg in node.args[called : 1 if isinstance(node, s.Sub) else None]:
            yield from standing(arg)
