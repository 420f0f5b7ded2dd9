"""Answer questions about a syntax tree that need no knowledge of what it means.

For example, for the tree of `x̂_i^2`, `core` returns the letter x and `subscripts` returns {"i"}.
A *mark* is an accent or a type face, and a *script* is a subscript or superscript. The functions
from `bound_by` on find which variables a sum or an integral binds, and where a variable is free.

Add a function here if it needs only the tree. One that depends on the rest of the document belongs
in `expr/symbols.py`.
"""

from collections.abc import Collection, Iterator, Mapping

from sharpen_sym.syntax import tree
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Big, Letter, Marked, Node, RelationChain, Sub, Sup


def core(node: Node) -> Node:
    """Return the letter or word under all the node's marks and scripts."""
    while isinstance(node, s.Marked | s.Sub | s.Sup):
        node = node.inner if isinstance(node, s.Marked) else node.base
    return node


def is_name(node: Node) -> bool:
    return isinstance(core(node), s.Letter | s.Word)


def is_bold(node: Node) -> bool:
    while isinstance(node, s.Marked | s.Sub | s.Sup) and node.text != "bold":
        node = node.inner if isinstance(node, s.Marked) else node.base
    return node.text == "bold"


def is_primed(node: Node) -> bool:
    return isinstance(node, s.Sup) and node.script.text == "′"


def is_size(node: Node) -> bool:
    """Whether the node is the size of a matrix, like the subscript of X_{n × p}."""
    return isinstance(node, s.Infix) and node.text == "×" and len(node.args) == 2


def in_bracket(call: s.Applied) -> Node:
    """Return what stands in the bracket of the call."""
    # Not `.inner`: the search for a fix may put another kind of node in place of the bracket.
    return call.bracket.args[0]


def items(node: Node) -> list[Node]:
    """Return the items of a list, whatever separates them."""
    if isinstance(node, s.Listed | s.Given):
        return [item for arg in node.args for item in items(arg)]
    return [] if isinstance(node, s.Empty) else [node]


def split_given(inner: Node) -> tuple[list[Node], list[Node]]:
    """Return the items before the bar or the semicolon, and the items after it."""
    if isinstance(inner, s.Given) or (isinstance(inner, s.Listed) and inner.text == ";"):
        first, *rest = inner.args
        left, more = split_given(first)
        return left, [*more, *(item for part in rest for item in items(part))]
    return items(inner), []


def letters(node: Node) -> set[str]:
    return {part.text for part in node.walk() if isinstance(part, s.Letter)}


def respelled(node: Node, spellings: Mapping[str, str]) -> Node:
    """Return the node with each letter in `spellings` replaced by its new spelling."""
    if isinstance(node, s.Letter):
        return s.Letter(text=spellings.get(node.text, node.text), span=node.span)
    return node.having(*(respelled(arg, spellings) for arg in node.args))


def subscripts(node: Node) -> set[str]:
    """Return the letters in the node's subscripts, and in superscripts such as (i)."""
    found: set[str] = set()
    for part in node.walk():
        if isinstance(part, s.Sub | s.Sup):
            is_bracketed = isinstance(part.script, s.Bracket)
            if isinstance(part, s.Sub) or (is_bracketed and is_name(part)):
                found |= letters(part.script)
    return found


def standing(node: Node) -> Iterator[Node]:
    """Yield the letters that stand for values: not those that are called, or in a subscript."""
    if isinstance(node, s.Letter | s.Word):
        yield node
    elif isinstance(node, s.Sub) or (isinstance(node, s.Sup) and node.script.text == "T"):
        yield from standing(node.base)
    elif isinstance(node, s.Applied | s.Operation):
        _, operand = node.args
        yield from standing(operand)
    else:
        for arg in node.args:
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
