"""Keep a branch that is not taken out of automatic differentiation.

Reverse mode multiplies each step's slope by 0 there, which gives NaN if that slope is infinite. So
each value enters a branch through `within(guard, value)`. JAX prints that as a second `where`,
which stops the NaN on its way back. Stan runs the steps of a branch only if their guard holds.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from sharpen_sym.export.ir.graph import Op, walk
from sharpen_sym.export.ir.instructions import CONDITIONS

Path = tuple[Op, ...]  # the conditions under which a step is needed

_HARMLESS = {"add", "subtract", "negative", "abs", "where", *CONDITIONS}


class Shelter:
    """If `tests_apart`, conditions have no part in gradients, and so need no shelter."""

    def __init__(self, *, tests_apart: bool) -> None:
        self._tests_apart = tests_apart
        self._always: dict[Op, frozenset[Op]] = {}  # the steps that each needs in any case
        self._paths: dict[Op, Path] = {}

    def __call__(self, roots: Sequence[Op]) -> list[Op]:
        for op in walk(*roots, known=self._always):
            below = [self._always[arg] for arg in op.args]
            if op.name == "where":
                below = [below[1] & below[2], *below[: not self._tests_apart]]
            self._always[op] = frozenset([op]).union(*below)
        return self._rebuilt(roots, (), {})

    def guard(self, op: Op) -> Op | None:
        return reduce(and_, path) if (path := self._paths.get(op)) else None

    def _rebuilt(self, roots: Sequence[Op], path: Path, outer: dict[Op, Op]) -> list[Op]:
        new, needed = dict(outer), frozenset[Op]().union(*(self._always[root] for root in roots))
        for op in filter(needed.__contains__, walk(*roots, known=outer)):
            if op.name == "where":
                test = op.args[0] if self._tests_apart else new[op.args[0]]
                sides = zip(op.args[1:], (test, Op("not", (test,))), strict=True)
                args = [test, *(self._rebuilt([x], (*path, side), new)[0] for x, side in sides)]
            else:
                args = [new[arg] for arg in op.args]
            if path and not _is_harmless(op):
                args = [self._within(arg, path) for arg in args]
            new[op] = Op(op.name, tuple(args), op.data)
            deepest = max((self._paths.get(arg, ()) for arg in args), key=len, default=())
            self._paths[new[op]] = deepest[: len(path)]
        return [new[root] for root in roots]

    def _within(self, op: Op, path: Path) -> Op:
        if op.name == "number" or self._paths.get(op) == path:
            return op
        self._paths[entry := Op("within", (reduce(and_, path), op))] = path
        return entry


def _is_harmless(op: Op) -> bool:
    """Whether its slopes are always finite."""
    factors = {"multiply": op.args, "divide": op.args[1:]}.get(op.name, ())
    return op.name in _HARMLESS or any(factor.name == "number" for factor in factors)
