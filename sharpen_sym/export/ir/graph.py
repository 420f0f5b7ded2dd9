"""Programs: graphs of float64 operations, in which equal parts are one object.

A program is the `Op` that gives its result. Python's operators build new operations, so `x < 1` is
an `Op` and not a truth value, while `is` and `==` say whether two programs are the same.
instructions.py lists the names that an operation may have.
"""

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

    @property
    def operand(self) -> "Op":
        """The argument of an operation that has only one."""
        (arg,) = self.args
        return arg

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
        return self.operand if self.name == "negative" else call("negative", self)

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
    """Build a constant. `rest` is its true value less the float `value`."""
    return Op("number", data=(float(value), rest))


ZERO, ONE = number(0), number(1)


def call(name: str, *operands: Op | float) -> Op:
    """Build an operation. Arithmetic on exact constants, and x + 0, x * 1 and the like, fold."""
    args = tuple([x if isinstance(x, Op) else number(x) for x in operands])
    if name in _FOLDED and all(x.name == "number" and not x.data[1] for x in args):
        return number(_FOLDED[name](*(x.data[0] for x in args)))
    if name == "where":
        _, chosen, other = args
        if chosen is other:
            return chosen
    elif name in ("add", "subtract", "scale", "multiply", "divide"):
        left, right = args
        if right is (ONE if name in ("multiply", "divide") else ZERO):
            return left
        if left is ZERO and name in ("add", "subtract"):
            return right if name == "add" else -right
        if left is ONE and name == "multiply":
            return right
    return Op(name, args)


def rebuilt(op: Op, args: tuple[Op, ...]) -> Op:
    """Return the same operation on other arguments, simplified as by `call`."""
    return call(op.name, *args) if op.data is None else Op(op.name, args, op.data)


def where(condition: Op, chosen: Op | float, other: Op | float) -> Op:
    return call("where", condition, chosen, other)


def polynomial(x: Op, coefficients: tuple[float, ...]) -> Op:
    """Build a polynomial in x. The constant coefficient comes first."""
    return Op("polynomial", (x,), coefficients)


def walk(*roots: Op, known: Container[Op] = ()) -> Iterator[Op]:
    """Yield each operation once, after its arguments. Those `known` are not entered or yielded."""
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
    """Return the program with some operations replaced, and nothing simplified."""
    new = dict(changes)
    for op in walk(root, known=changes):
        new[op] = Op(op.name, tuple(new[arg] for arg in op.args), op.data)
    return new[root]
