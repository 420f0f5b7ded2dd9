"""Which variables an operator binds, and where they occur."""

from collections.abc import Collection

from sharpen_sym.syntax import tree
from sharpen_sym.syntax.tree import Big, Letter, Marked, Node, RelationChain, Sub, Sup

_ORDERS = frozenset("<≤")
_FACES = frozenset(["bold", "cal", "bb", "frak"])


def bound_by(below: Node) -> list[Node]:
    """The indices in a script such as `i = 1`, `i, j`, `i < j`, `x ∈ A` or `j: y_j > 0`."""
    if isinstance(below, tree.Listed | tree.Juxtaposed):
        return [index for item in below.args for index in bound_by(item)]
    if isinstance(below, tree.Given | tree.Bracket):
        return bound_by(below.args[0])
    if isinstance(below, RelationChain):
        sides = below.sides
        if _ORDERS.issuperset(below.signs):
            sides = sides[1:-1] or sides
            return [index for side in sides for index in bound_by(side)]
        return bound_by(sides[0])
    return [below] if isinstance(below, Letter | Marked | Sub | Sup | tree.Word) else []


def subscript_letters(node: Node) -> list[Node]:
    """The indices that a sum with no script may run over."""
    scripts = [part.args[1] for part in node.walk() if isinstance(part, Sub)]
    return [part for script in scripts for part in script.walk() if isinstance(part, Letter)]


def mentions(node: Node, variables: Collection[Node]) -> bool:
    """Whether one of them is free in the node. x̂, x₀ and x* are not x."""
    stack = [node] if variables else []
    while stack:
        node = stack.pop()
        if node in variables:
            return True
        if _hides_all_but_script(node, variables):
            stack.append(node.args[1])
        elif isinstance(node, tree.Integral) and _integrates_out(node, variables):
            stack += node.args[:2]
        elif not (isinstance(node, Marked) and isinstance(node.args[0], Letter)):
            stack += node.args
    return False


def _hides_all_but_script(node: Node, variables: Collection[Node]) -> bool:
    if isinstance(node, Big):
        return _rebinds(node, variables)
    return isinstance(node, Sub | Sup) and _is_other_name(node)


def _rebinds(big: Node, variables: Collection[Node]) -> bool:
    if isinstance(big.args[0], tree.Empty):
        return True
    return all(variable in bound_by(big.args[0]) for variable in variables)


def _integrates_out(integral: Node, variables: Collection[Node]) -> bool:
    below, _, variable, _ = integral.args
    return not isinstance(below, tree.Empty) and set(variables) == {variable}


def _is_other_name(node: Node) -> bool:
    base, script = node.args
    labelled = script.text in ("*", "0") if isinstance(node, Sub) else script.text == "*"
    return labelled and (isinstance(base, Letter) or base.text in _FACES)
