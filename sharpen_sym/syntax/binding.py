"""Which variables an operator binds, and where they occur."""

from collections.abc import Collection

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.tree import Big, Letter, Marked, Node, RelationChain, Sub, Sup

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
