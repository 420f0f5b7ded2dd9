"""A float64 program: a graph of operations, in which equal parts are one object."""

import operator
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any
from weakref import WeakValueDictionary

_EXISTING: "WeakValueDictionary[tuple[Any, ...], Op]" = WeakValueDictionary()
_FOLDED: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
}


class Op:
    """One operation. `data` is an argument's name, a number, or a polynomial's coefficients.

    A number is a pair: the float, and what rounding took from it.
    """

    __slots__ = ("__weakref__", "args", "data", "name")
    name: str
    args: tuple["Op", ...]
    data: Any

    def __new__(cls, name: str, args: tuple["Op", ...] = (), data: Any = None) -> "Op":
        key = (name, args, data)
        if (op := _EXISTING.get(key)) is None:
            op = _EXISTING[key] = super().__new__(cls)
            op.name, op.args, op.data = key
        return op

    def __reduce__(self) -> tuple[Any, ...]:
        return Op, (self.name, self.args, self.data)

    def __add__(self, other: "Op | float") -> "Op":
        return call("add", self, other)

    def __radd__(self, other: float) -> "Op":
        return call("add", other, self)

    def __sub__(self, other: "Op | float") -> "Op":
        return call("subtract", self, other)

    def __rsub__(self, other: float) -> "Op":
        return call("subtract", other, self)

    def __mul__(self, other: "Op | float") -> "Op":
        return call("multiply", self, other)

    def __rmul__(self, other: float) -> "Op":
        return call("multiply", other, self)

    def __truediv__(self, other: "Op | float") -> "Op":
        return call("divide", self, other)

    def __rtruediv__(self, other: float) -> "Op":
        return call("divide", other, self)

    def __neg__(self) -> "Op":
        return self.args[0] if self.name == "negative" else call("negative", self)

    def __abs__(self) -> "Op":
        return call("abs", self)

    def __lt__(self, other: "Op | float") -> "Op":
        return call("less", self, other)

    def __le__(self, other: "Op | float") -> "Op":
        return call("at_most", self, other)

    def __gt__(self, other: "Op | float") -> "Op":
        return call("less", other, self)

    def __ge__(self, other: "Op | float") -> "Op":
        return call("at_most", other, self)

    def __and__(self, other: "Op") -> "Op":
        return call("both", self, other)

    def __or__(self, other: "Op") -> "Op":
        return call("either", self, other)


def argument(name: str) -> Op:
    return Op("argument", data=name)


def number(value: float, rest: float = 0.0) -> Op:
    return Op("number", data=(float(value), rest))


ZERO, ONE = number(0), number(1)


def call(name: str, *operands: Op | float) -> Op:
    args = tuple([x if isinstance(x, Op) else number(x) for x in operands])
    if name in _FOLDED and all(x.name == "number" and not x.data[1] for x in args):
        return number(_FOLDED[name](*(x.data[0] for x in args)))
    if name == "where" and args[1] is args[2]:
        return args[1]
    if name in ("add", "subtract", "scale") and args[1] is ZERO:
        return args[0]
    if name in ("add", "subtract") and args[0] is ZERO:
        return args[1] if name == "add" else -args[1]
    if name in ("multiply", "divide") and args[1] is ONE:
        return args[0]
    return args[1] if name == "multiply" and args[0] is ONE else Op(name, args)


def rebuilt(op: Op, args: tuple[Op, ...]) -> Op:
    """The same operation on other arguments, simplified as by `call`."""
    return call(op.name, *args) if op.data is None else Op(op.name, args, op.data)


def where(condition: Op, chosen: Op | float, other: Op | float) -> Op:
    return call("where", condition, chosen, other)


def polynomial(x: Op, coefficients: tuple[float, ...]) -> Op:
    return Op("polynomial", (x,), coefficients)


def walk(*roots: Op, known: Container[Op] = ()) -> Iterator[Op]:
    """Each operation once, after its arguments, stopping at those that are `known`."""
    seen: set[Op] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        op, ready = stack.pop()
        if ready:
            yield op
        elif op not in seen and op not in known:
            seen.add(op)
            stack.append((op, True))
            stack += [(arg, False) for arg in reversed(op.args)]


def replace(root: Op, changes: Mapping[Op, Op]) -> Op:
    new = dict(changes)
    for op in walk(root, known=changes):
        new[op] = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
    return new[root]
