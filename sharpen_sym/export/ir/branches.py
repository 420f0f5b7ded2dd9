"""Keep a branch that is not taken out of automatic differentiation.

Reverse mode multiplies each step's derivative by 0 there, which gives NaN if that is infinite. So
each value enters a branch through `within(guard, value)`. JAX prints that as a second `where`,
which stops the NaN on its way back. Stan runs the steps of a branch only if their guard holds.

To *shelter* a program is to rewrite it in this way.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from sharpen_sym.export.ir.graph import CONDITIONS, Op, walk

Path = tuple[Op, ...]  # the conditions under which a step is needed

_FINITE_DERIVATIVES = {"add", "subtract", "negative", "abs", "where", *CONDITIONS}


class Shelter:
    """Rewrites programs so that values enter each branch through `within`.

    If `tests_apart`, conditions have no part in gradients, and are left as they are.
    """

    def __init__(self, *, tests_apart: bool) -> None:
        self._tests_apart = tests_apart
        self._always: dict[Op, frozenset[Op]] = {}  # the steps that each needs on every branch
        self._paths: dict[Op, Path] = {}

    def __call__(self, roots: Sequence[Op]) -> list[Op]:
        for op in walk(*roots, known=self._always):
            needed = [self._always[arg] for arg in op.args]
            if op.name == "where":
                for_test, for_chosen, for_other = needed
                needed = [for_chosen & for_other]
                if not self._tests_apart:
                    needed.append(for_test)
            self._always[op] = frozenset([op]).union(*needed)
        return self._rebuild(roots, (), {})

    def guard(self, op: Op) -> Op | None:
        """Return the condition under which a rewritten step is needed, or None if it always is."""
        return reduce(and_, path) if (path := self._paths.get(op)) else None

    def _rebuild(self, roots: Sequence[Op], path: Path, outer: dict[Op, Op]) -> list[Op]:
        """Rewrite one branch, which is taken under `path`. `outer` has the steps before it."""
        new = dict(outer)
        needed = frozenset[Op]().union(*(self._always[root] for root in roots))
        for op in walk(*roots, known=outer):
            if op not in needed:
                continue
            if op.name == "where":
                test, chosen, other = op.args
                if not self._tests_apart:
                    test = new[test]
                (chosen,) = self._rebuild([chosen], (*path, test), new)
                (other,) = self._rebuild([other], (*path, Op("not", (test,))), new)
                args = [test, chosen, other]
            else:
                args = [new[arg] for arg in op.args]
            if path and not _has_finite_derivatives(op):
                args = [self._within(arg, path) for arg in args]
            new[op] = Op(op.name, tuple(args), op.data)
            deepest = max((self._paths.get(arg, ()) for arg in args), key=len, default=())
            self._paths[new[op]] = deepest[: len(path)]
        return [new[root] for root in roots]

    def _within(self, op: Op, path: Path) -> Op:
        if op.name == "number" or self._paths.get(op) == path:
            return op
        entry = Op("within", (reduce(and_, path), op))
        self._paths[entry] = path
        return entry


def _has_finite_derivatives(op: Op) -> bool:
    """Whether the step's derivatives are finite everywhere, so that it needs no guard."""
    factors = {"multiply": op.args, "divide": op.args[1:]}.get(op.name, ())
    return op.name in _FINITE_DERIVATIVES or any(factor.name == "number" for factor in factors)
