"""The data of a derivation. Its elements count from 1, also when Python's lists fill them in."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Element, OwnTerm, hook_into_sums


class Observations(sp.IndexedBase):  # type: ignore[misc]
    """An array of data, `y`, whose elements are `Observation`s."""

    def __getitem__(self, indices: Any, **options: Any) -> sp.Expr:
        return Observation(self, *(indices if isinstance(indices, Iterable) else [indices]))


class Observation(sp.Indexed, Element, OwnTerm):  # type: ignore[misc]
    """An element `y[i]`. It becomes `listed` when `subs` gives y its values."""

    def __new__(cls, base: Any, *indices: Any) -> sp.Expr:
        hook_into_sums()
        if isinstance(base, sp.Tuple | sp.NDimArray):  # from `subs`
            return listed(_as_nested_tuple(base), *indices)
        return super().__new__(cls, Observations(base) if base.is_Symbol else base, *indices)

    def _pythoncode(self, printer: Any) -> str:
        args = ", ".join(map(printer._print, [self.base.label, *self.indices]))
        return f"{printer._module_format(f'{__name__}.{observation_at.__name__}')}({args})"

    _lambdacode = _numpycode = _mpmathcode = _jaxcode = _pythoncode


class listed(sp.Function, OwnTerm):  # type: ignore[misc]
    """`listed((5, 7), i)`: an element of data whose values are known."""

    is_commutative = True

    def _sympystr(self, printer: Any) -> str:
        values, *indices = self.args
        return f"{printer._print(values)}[{printer.stringify(indices, ', ')}]"

    @classmethod
    def eval(cls, values: sp.Tuple, *indices: sp.Expr) -> sp.Expr | None:
        return observation_at(values, *indices) if all(i.is_Integer for i in indices) else None


def observation_at(values: Any, *indices: int) -> Any:
    """Return the element of a list, array or pandas series at indices that count from 1."""
    for index in indices:
        if not 1 <= index <= len(values):
            raise IndexError(f"the data has the elements 1 to {len(values)}, and not {index}")
        values = getattr(values, "iloc", values)[int(index) - 1]
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", None) in ("b", "i", "u"):  # boolean, signed or unsigned
        return values.astype(float) if values.ndim else int(values)  # NumPy's integers overflow.
    return values


def _as_nested_tuple(values: Any) -> sp.Basic:
    return sp.Tuple(*map(_as_nested_tuple, values)) if isinstance(values, Iterable) else values


def parameters_of(expr: sp.Basic) -> frozenset[str]:
    """Return the free names, except for the lengths of sums. A statistic has none."""
    ranges = (limit for node in expr.atoms(sp.Sum, sp.Product) for limit in node.limits)
    lengths = (written.names(end) for _, *ends in ranges for end in ends)
    return written.names(expr).difference(*lengths)


def inputs_of(expr: sp.Basic) -> list[str]:
    """Return what a function for the expression takes: data and free names, but no lengths."""
    over_data = (node for node in expr.atoms(sp.Sum, sp.Product) if node.has(sp.Indexed))
    lengths = (written.names(end) for node in over_data for end in node.limits[0][1:])
    data = {base.name for base in expr.atoms(sp.IndexedBase)}
    return sorted(data | written.names(expr).difference(*lengths))
