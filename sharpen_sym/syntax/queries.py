"""Questions about a syntax tree that need no knowledge of what it means."""

from collections.abc import Collection, Iterator, Mapping

from sharpen_sym.syntax import tree
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Big, Letter, Marked, Node, RelationChain, Sub, Sup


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


# Which variables an operator binds, and where they occur.

_LESS_THAN = frozenset("<≤")
_FACES = frozenset(["bold", "cal", "bb", "frak"])


def bound_by(below: Node) -> list[Node]:
    """Return the indices in a script such as `i = 1`, `i, j`, `i < j`, `x ∈ A` or `j: y_j > 0`."""
    if isinstance(below, tree.Listed | tree.Juxtaposed):
        return [index for item in below.args for index in bound_by(item)]
    if isinstance(below, tree.Given):
        return bound_by(below.left)
    if isinstance(below, tree.Bracket):
        return bound_by(below.inner)
    if isinstance(below, RelationChain):
        sides = below.sides
        if _LESS_THAN.issuperset(below.signs):
            sides = sides[1:-1] or sides  # The ends of `1 ≤ i < j ≤ n` are bounds.
            return [index for side in sides for index in bound_by(side)]
        return bound_by(sides[0])
    return [below] if isinstance(below, Letter | Marked | Sub | Sup | tree.Word) else []


def subscript_letters(node: Node) -> list[Node]:
    """Return the letters in subscripts, which a sum with no script may run over."""
    scripts = [part.script for part in node.walk() if isinstance(part, Sub)]
    return [part for script in scripts for part in script.walk() if isinstance(part, Letter)]


def mentions(node: Node, variables: Collection[Node]) -> bool:
    """Whether one of the variables is free in the node. x̂, x₀ and x* are not x."""
    stack = [node] if variables else []
    while stack:
        node = stack.pop()
        if node in variables:
            return True
        if isinstance(node, Big) and _rebinds(node, variables):
            stack.append(node.above)
        elif isinstance(node, Sub | Sup) and _is_other_name(node):
            stack.append(node.script)
        elif isinstance(node, tree.Integral) and _integrates_out(node, variables):
            stack += [node.below, node.above]
        elif not (isinstance(node, Marked) and isinstance(node.inner, Letter)):
            stack += node.args
    return False


def _rebinds(big: Big, variables: Collection[Node]) -> bool:
    """Whether the operator binds all the variables. One with no script is taken to."""
    if isinstance(big.below, tree.Empty):
        return True
    return all(variable in bound_by(big.below) for variable in variables)


def _integrates_out(integral: Node, variables: Collection[Node]) -> bool:
    below, _, variable, _ = integral.args
    return not isinstance(below, tree.Empty) and set(variables) == {variable}


def _is_other_name(node: Node) -> bool:
    """Whether the script makes a new name of a letter, as in x₀ and x*."""
    base, script = node.args
    labelled = script.text in ("*", "0") if isinstance(node, Sub) else script.text == "*"
    return labelled and (isinstance(base, Letter) or base.text in _FACES)
