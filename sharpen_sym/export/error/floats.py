"""Run programs on arrays with NumPy, by the same text that is exported as Python.

Points are held as `Columns`: an array for each argument, with an entry for each point.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from sharpen_sym.export.backends import statements
from sharpen_sym.export.backends.python import PYTHON
from sharpen_sym.export.ir.graph import Op, argument, cost, walk

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Columns: TypeAlias = Mapping[str, Floats]

MOST_HELD = 15_000_000  # floats in memory, for one program
_MAX_WORK = 50_000_000  # additions, for one program


@cache
def _function(name: str, arity: int) -> Callable[..., Any]:
    """Compile the exported Python for one operation."""
    names = {f"x{i}": f"x{i}" for i in range(arity)}
    op = Op(name, tuple(map(argument, names)))
    lines, (value,) = statements.statements([op], names, PYTHON)
    body = PYTHON.indent([*lines, f"return {value}"])
    helpers = statements.helpers([op], PYTHON).values()
    scope: dict[str, Any] = {"np": np, "special": special}
    exec("\n".join([*helpers, f"def run({', '.join(names)}):", body]), scope)
    return scope["run"]  # type: ignore[no-any-return]


def run_operation(op: Op, args: list[Any]) -> Any:
    """Run one operation on the given values of its arguments."""
    if op.name == "polynomial":
        return np.polyval(op.data[::-1], *args)
    return _function(op.name, len(args))(*args)


class Values:
    """Called with a program, gives its values at some points. Caches them while memory allows."""

    def __init__(self, columns: Columns, size: int) -> None:
        self.size = size
        self._given: dict[Op, Any] = {argument(name): x for name, x in columns.items()}
        self._known = dict(self._given)

    def __call__(self, root: Op) -> Any:
        if len(self._known) * self.size > 2 * MOST_HELD:
            self._known = dict(self._given)
        known = self._known
        if root not in known:
            with np.errstate(all="ignore"):
                for op in walk(root, known=known):
                    if op.name == "number":
                        known[op] = np.full(self.size, op.data[0])
                    else:
                        known[op] = run_operation(op, [known[arg] for arg in op.args])
        return known[root]


def values_at(columns: Columns) -> Values:
    return Values(columns, size_of(columns))


def affordable(count: int, program: Op) -> int:
    """Return on how many points, up to `count`, the program runs without much memory or time."""
    return min(
        count, MOST_HELD // sum(1 for _ in walk(program)), int(_MAX_WORK / (cost(program) + 1))
    )


def size_of(columns: Columns) -> int:
    """Count the points. A formula without arguments has one."""
    return len(next(iter(columns.values()), [0]))


def rows(columns: Columns, chosen: Any) -> dict[str, Floats]:
    """Select points, by a mask or by indices."""
    return {name: column[chosen] for name, column in columns.items()}


def joined(*parts: Columns) -> dict[str, Floats]:
    """Concatenate sets of points."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
