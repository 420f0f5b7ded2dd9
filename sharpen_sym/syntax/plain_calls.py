"""The calls that plain text has in place of notation, such as `sum(f, i, 1, n)` and `inv(A)`.

`with_notation` turns each into the tree that its LaTeX would give. To add one, write a function
from its arguments to that tree, and list it in `_OF_NUMBERS` or `_OF_MATRICES`. The function raises
`_Misuse` if the arguments do not fit.
"""

import inspect
from collections.abc import Callable, Collection
from functools import partial

from sharpen_sym.errors import Unreadable
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_HIGHEST_REPEATED_ORDER = 20
_MINUS_ONE = s.Signed(s.Number(text="1"), text="-")


class _Misuse(Exception):
    """Its arg says how the call must be written."""


def with_notation(node: Node, own: Collection[str], *, has_matrices: bool) -> Node:
    """Rewrite the calls in a tree, except those of the names that are the author's `own`."""
    node = node.having(*(with_notation(arg, own, has_matrices=has_matrices) for arg in node.args))
    if has_matrices and (grid := _grid(node)):
        return grid
    if not isinstance(node, s.Applied) or node.bracket.text != "()":
        return node
    name = node.name.text
    build = _OF_NUMBERS.get(name.lower()) if name != "o" else None
    if has_matrices:
        build = _OF_MATRICES.get(name, build)
    if build is None or name in own or not isinstance(node.name, s.Word):
        return node
    args = _items(node.bracket.inner)
    try:
        inspect.signature(build).bind(*args)
    except TypeError:
        raise Unreadable(f"cannot call {name}: wrong number of arguments", node.span[0]) from None
    try:
        return _placed(build(*args), node.span)
    except _Misuse as misuse:
        raise Unreadable(f"cannot call {name}: {misuse}", node.span[0]) from None


def _placed(node: Node, span: s.Span) -> Node:
    """Give the call's span to each node that was made for it."""
    if node.span != s.NOWHERE:
        return node
    return type(node)(*(_placed(arg, span) for arg in node.args), text=node.text, span=span)


def _items(node: Node) -> tuple[Node, ...]:
    if isinstance(node, s.Empty):
        return ()
    return node.args if isinstance(node, s.Listed) and node.text == "," else (node,)


def _unpacked(node: Node) -> tuple[Node, ...]:
    """Return the items of a tuple such as `(x, 0, 1)`, or else the node alone."""
    is_tuple = isinstance(node, s.Bracket) and node.text in ("()", "[]")
    return _items(*node.args) if is_tuple else (node,)


def _bracketed(node: Node) -> Node:
    return s.Bracket(node, text="()")


def _closed(node: Node) -> Node:
    """Put it in brackets, unless it is one name, number, call or bracket."""
    is_open = node.args and not isinstance(node, s.Sub | s.Marked | s.Bracket | s.Applied | s.Grid)
    return _bracketed(node) if is_open else node


def _variable(node: Node) -> Node:
    if not queries.is_name(node) or isinstance(node, s.Sup):
        raise _Misuse("a variable must follow the formula")
    return node


def _ranges(limits: tuple[Node, ...]) -> list[tuple[Node, ...]]:
    """Read tuples `(x, a, b)` as SymPy has them, a bare `x, a, b`, `i = 1, n`, or a lone `i`."""
    match limits:
        case (s.RelationChain((index, s.Sign(text="="), first)), *rest):
            ranges = [(index, first, *rest)]
        case (s.Bracket((s.Listed(),)), *_):
            ranges = [*map(_unpacked, limits)]
        case _:
            ranges = [limits]
    if any(len(each) not in (1, 3) for each in ranges):
        raise _Misuse("give the variable and both limits, as in (x, 0, 1)")
    return [(_variable(variable), *ends) for variable, *ends in ranges]


def _series(sign: str, body: Node, *limits: Node) -> Node:
    for index, *ends in _ranges(limits):
        below = s.RelationChain(index, s.Sign(text="="), ends[0]) if ends else index
        body = _bracketed(s.Big(below, ends[1] if ends else s.Empty(), _closed(body), text=sign))
    return body


def _integral(body: Node, *limits: Node) -> Node:
    for variable, *ends in _ranges(limits):
        low, high = ends or (s.Empty(), s.Empty())
        body = _bracketed(s.Integral(low, high, variable, _closed(body)))
    return body


def _derivative(body: Node, first: Node, *more: Node) -> Node:
    """In `diff(f, x, n)`, n is the order unless it is a variable of f, and then it is unclear."""
    if len(more) == 1 and len(_unpacked(first)) == 1 and more[0] != first:
        (order,) = more
        if queries.is_name(order) and order in body.walk():
            raise _Misuse(
                f"write diff(f, ({first.text}, {order.text})) for a derivative of order "
                f"{order.text}, or diff(diff(f, {first.text}), {order.text}) for a mixed one"
            )
        orders = [(first, order)]
    else:
        orders = []
        for item in (first, *more):
            if isinstance(item, s.Number) and orders:  # as in diff(f, x, 2, y)
                orders[-1] = (orders[-1][0], item)
            else:
                variable, order, *_ = (*_unpacked(item), s.Number(text="1"), s.Empty())
                orders.append((variable, order))
    variables = [copy for pair in orders for copy in _repeated(*pair)]
    return _bracketed(s.Derivative(_bracketed(body), *variables, text="∂"))


def _repeated(variable: Node, order: Node) -> list[Node]:
    is_small = isinstance(order, s.Number) and order.text.isdecimal() and len(order.text) < 3
    if is_small and 0 < int(order.text) <= _HIGHEST_REPEATED_ORDER:
        return [_variable(variable)] * int(order.text)
    return [s.Sup(_variable(variable), _bracketed(order))]


def _limit(body: Node, variable: Node, target: Node, side: Node | None = None) -> Node:
    arrows = {s.Number(text="0"): "→", s.Number(text="1"): "↓", _MINUS_ONE: "↑"}
    if side is not None and side not in arrows:
        raise _Misuse("its side is 1 from above, or -1 from below")
    below = s.RelationChain(_variable(variable), s.Sign(text=arrows[side] if side else "→"), target)
    return _bracketed(s.Big(below, s.Empty(), _closed(body), text="lim"))


def _cases(first: Node, *others: Node) -> Node:
    rows = []
    for pair in map(_unpacked, (first, *others)):
        if len(pair) != 2:
            raise _Misuse("give pairs of a value and a condition, as in (x, x > 0), (0, otherwise)")
        value, condition = pair
        is_last = condition.text in ("otherwise", "True")
        rows.append(s.GridRow(value, s.Empty() if is_last else condition))
    return s.Cases(*rows)


def _call(name: str, *args: Node) -> Node:
    inner = s.Listed(*args, text=",") if args[1:] else args[0]
    return s.Applied(s.Name(text=name), _bracketed(inner))


def _root(first: Node, second: Node, *ends: Node) -> Node:
    """`root(8, 3)`; or of an equation, `root(x^2 = 2, x)` or `root(x^2 = 2, x, 0, oo)`."""
    if not isinstance(first, s.RelationChain) and not ends:
        return s.Radical(first, second)
    if not isinstance(first, s.RelationChain) or first.signs != ("=",) or len(ends) not in (0, 2):
        raise _Misuse("write root(x, 3), root(f(x) = y, x) or root(f(x) = y, x, low, high)")
    return _call("root", first, _variable(second), *ends)


def _hypergeometric(upper: Node, lower: Node, x: Node) -> Node:
    above, below = _unpacked(upper), _unpacked(lower)
    return _call(f"{len(above)}F{len(below)}", *above, *below, x)


def _order(size: Node, *limit: Node) -> Node:
    return _call("O", size, *(item for part in limit for item in _unpacked(part)))


def _raised(script: Node, base: Node) -> Node:
    return s.Sup(_closed(base), script)


def _norm(inner: Node, order: Node | None = None) -> Node:
    norm = s.Bracket(inner, text="‖‖")
    return norm if order is None else s.Sub(norm, order)


def _infix(sign: str, left: Node, right: Node) -> Node:
    return _bracketed(s.Infix(_closed(left), _closed(right), text=sign))


def _gradient(order: int, body: Node, variable: Node) -> Node:
    return _bracketed(s.Derivative(_bracketed(body), *[variable] * order, text="∇"))


def _grid(node: Node) -> Node | None:
    """Return the matrix that `[[A, B], [C, D]]` spells."""
    rows = _unpacked(node) if node.text == "[]" else ()
    if not rows or not all(isinstance(row, s.Bracket) and row.text == "[]" for row in rows):
        return None
    return s.Grid(*(s.GridRow(*_unpacked(row), span=row.span) for row in rows), span=node.span)


# By the name in lower case.
_OF_NUMBERS: dict[str, Callable[..., Node]] = {
    "sum": partial(_series, "∑"),
    **dict.fromkeys(["product", "prod"], partial(_series, "∏")),
    **dict.fromkeys(["integral", "integrate"], _integral),
    **dict.fromkeys(["derivative", "diff"], _derivative),
    **dict.fromkeys(["limit", "lim"], _limit),
    **dict.fromkeys(["cases", "piecewise"], _cases),
    "sqrt": lambda x: s.Radical(x),
    "root": _root,
    "hyper": _hypergeometric,
    "o": _order,
}
_OF_MATRICES: dict[str, Callable[..., Node]] = {
    **dict.fromkeys(["inv", "inverse"], partial(_raised, _MINUS_ONE)),
    "pinv": partial(_raised, s.Sign(text="+")),
    "transpose": partial(_raised, s.Sign(text="⊤")),
    "not": partial(_raised, s.Letter(text="c")),
    "abs": lambda x: s.Bracket(x, text="||"),
    "norm": _norm,
    "dot": lambda x, y: s.Bracket(s.Listed(x, y, text=","), text="⟨⟩"),
    "kron": partial(_infix, "⊗"),
    "hadamard": partial(_infix, "⊙"),
    "eye": lambda n: s.Sub(s.Letter(text="I"), n),
    **dict.fromkeys(["grad", "gradient"], partial(_gradient, 1)),
    "hessian": partial(_gradient, 2),
}
NAMES = frozenset(_OF_NUMBERS) - {"o"}
