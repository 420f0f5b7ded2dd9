"""Sums, products, limits, integrals, derivatives, and the evaluation `[F]_a^b`."""

import sympy as sp

from sharpen_sym.expr.labelling import is_name, label_of, plain_variable
from sharpen_sym.expr.surroundings import MATRIX_ALGEBRA, Surroundings
from sharpen_sym.symbolic import written
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.tree import Empty, Letter, Marked, Node, RelationChain, Sign, Sup

_SERIES = {"∑": sp.Sum, "∏": sp.Product}
_DIRECTIONS = {"→": "+-", "↓": "+", "↑": "-"}
_USUAL_VARIABLES = ("x", "t", "u", "z", "y", "s", "w", "v", "r", "theta")
_REGIONS = {"R_bb": (-sp.oo, sp.oo), "R_bb_plus": (sp.S.Zero, sp.oo)}


def big(node: Node, around: Surroundings) -> sp.Expr:
    if node.text == "lim":
        return _limit(node, around)
    if node.text not in _SERIES:
        around.unexpected(node)
    below, above, body = node.args
    problem = "a sum or product needs its index and both of its bounds"
    endless = isinstance(above, Empty)
    if not isinstance(below, RelationChain) or below.signs != (("≥",) if endless else ("=",)):
        around.fail(problem, node.span[0] + 1)
    index = plain_variable(below.args[0], around, problem)
    ends = around.value(below.args[2]), sp.oo if endless else around.value(above)
    with around.binding(index.name, is_index=True):
        return written.build(_SERIES[node.text], [around.value(body), (index, *ends)])


def _limit(node: Node, around: Surroundings) -> sp.Expr:
    below, _, body = node.args
    problem = "cannot read what this limit tends to"
    if not (
        isinstance(below, RelationChain) and len(below.signs) == 1 and below.signs[0] in _DIRECTIONS
    ):
        around.fail(problem, node)
    variable, (target, side) = (
        plain_variable(below.args[0], around, problem),
        _sided(below.args[2]),
    )
    if (point := around.value(target)).has(variable):
        around.fail(problem, node)
    with around.binding(variable.name, is_index=False):
        return sp.Limit(around.value(body), variable, point, side or _DIRECTIONS[below.signs[0]])


def _sided(point: Node) -> tuple[Node, str]:
    """The point without the sign at its end, as in `0^+` or `a-`, and that sign."""
    if not isinstance(point, Sup | tree.Juxtaposed | tree.Signed | tree.Terms | tree.Fraction):
        return point, ""
    *firsts, last = point.args
    if isinstance(last, Sign) and last.text in ("+", "-") and firsts:
        return point.having(*firsts) if firsts[1:] else firsts[0], last.text
    last, side = _sided(last)
    return point.having(*firsts, last), side


def integral(node: Node, around: Surroundings) -> sp.Expr:
    below, above, differential, body = node.args
    if isinstance(differential, Empty):
        around.fail("the integral needs one differential, such as dx", node)
    problem = "an integral is read only with respect to a plain variable"
    variable, ends = plain_variable(differential, around, problem), _range(below, above, around)
    unsigned = "∫" not in around.typed(body)[:1] and r"\int" not in around.typed(body)[:1]
    if ends and isinstance(body, tree.Integral) and unsigned:
        around.fail("a double integral needs limits on each of its signs", node)
    return written.build(sp.Integral, [around.value(body), (variable, *ends)])


def _range(below: Node, above: Node, around: Surroundings) -> tuple[sp.Expr, ...]:
    ends = [_end(end, around) for end in (below, above) if not isinstance(end, Empty)]
    if len(ends) != 1:
        return tuple(ends)
    if not isinstance(above, Empty) or str(ends[0]) not in _REGIONS:
        around.fail("an integral needs both of its limits", below)
    return _REGIONS[str(ends[0])]


def _is_assignment(end: Node) -> bool:
    return isinstance(end, RelationChain) and end.signs in (("=",), ("→",))


def _end(end: Node, around: Surroundings) -> sp.Expr:
    return around.value(end.args[2] if _is_assignment(end) else end)


def derivative(node: Node, around: Surroundings) -> sp.Expr:
    if node.text == "∇":
        around.fail(MATRIX_ALGEBRA, node)
    problem = "a derivative is read only with respect to a plain variable"
    body, orders = around.value(node.args[0]), []
    for variable in node.args[1:]:
        label = label_of(variable, around) if is_name(variable) else None
        if label is None or label.indices:
            around.fail(problem, variable)
        orders.append((label.symbol([]), sp.S.One if label.exponent is None else label.exponent))
    if body.is_Symbol and body not in dict(orders):
        body = sp.Function(body.name)(*dict(orders))  # the y of dy/dx depends on x
    if [order for _, order in orders] == [2]:
        root = orders[0][0]  # with respect to a square, such as a variance
        return written.divide(sp.Derivative(body, root, evaluate=False), 2 * root)
    if not all(order == 1 or order.is_Symbol for _, order in orders):
        around.fail(problem, node)
    return sp.Derivative(body, *orders, evaluate=False)


def evaluation(node: Node, around: Surroundings) -> sp.Expr:
    inner, below, above = node.args
    named = [end.args[0] for end in (below, above) if _is_assignment(end)]
    problem = "an evaluation needs two ends, or a variable and its value"
    if isinstance(below, Empty) or (isinstance(above, Empty) and not named):
        around.fail(problem, below)
    body = around.value(inner)
    ends = [_end(end, around) for end in (above, below) if not isinstance(end, Empty)]
    if named:
        variable = plain_variable(named[0], around, problem)
    else:
        variable = _likely_variable(body, ends, below, around)
    values = [
        (sp.Limit if end in (sp.oo, -sp.oo) else sp.Subs)(body, variable, end) for end in ends
    ]
    return written.subtract(*values) if values[1:] else values[0]


def _likely_variable(
    body: sp.Expr, ends: list[sp.Expr], at: Node, around: Surroundings
) -> sp.Symbol:
    present = written.names(body)
    free = present.difference(*map(written.names, ends))
    nearby = [x.args[2] for x in around.tree.walk() if isinstance(x, tree.Integral)]
    names = [label_of(x, around).text for x in nearby if isinstance(x, Letter | Marked)]
    likely = [x for x in names if x in present] + [x for x in _USUAL_VARIABLES if x in free]
    if not likely and len(free) != 1:
        around.fail("name the variable, as in [F]_{x=a}^{b}", at)
    return sp.Symbol(next(iter(likely or free)))
