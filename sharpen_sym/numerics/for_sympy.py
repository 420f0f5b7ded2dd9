"""Give `evalf` and `lambdify` the values that SymPy lacks or gets wrong, by ball arithmetic."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mpmath
import sympy as sp
from flint import arb, ctx, fmpq
from sympy.printing.numpy import SciPyPrinter

from sharpen_sym.catalog.functions import NOT_SYMPYS
from sharpen_sym.numerics.arithmetic import is_special
from sharpen_sym.numerics.evaluate import evaluate, evaluate_node
from sharpen_sym.numerics.integrals import is_estimated
from sharpen_sym.numerics.sign_changes import has_only_single_roots
from sharpen_sym.numerics.values import (
    NoValue,
    Point,
    SeveralRoots,
    Undefined,
    Value,
    ball,
    rational,
    whole,
)
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedCall, unfold
from sharpen_sym.symbolic.nodes import Root, erfcinv, with_own_erfcinv
from sharpen_sym.symbolic.sample import Observations, listed, observation_at
from sharpen_sym.symbolic.sums import ByBalls

_METHODS = ("_pythoncode", "_lambdacode", "_numpycode", "_mpmathcode")
_GUARD_BITS = 30
# What SymPy has no code for in some module, or wrong code. Ours serves inside a definition.
_UNRELIABLE = (
    *(Root, sp.Integral, sp.Product, sp.Limit, sp.Derivative, sp.Subs),
    *(sp.hyper, sp.lowergamma, sp.uppergamma, sp.betainc, sp.betainc_regularized),
)
_PRINTED: dict[sp.Basic, int] = {}
_CALLS: list[tuple[sp.Basic, list[sp.Basic]]] = []


def _accurate(expr: sp.Basic, point: Callable[[], Point], bits: int) -> arb | None:
    """The value to so many bits, or the closest ball around 0; None if there is none."""
    found = None
    try:
        has_only_single_roots(expr, point())
    except SeveralRoots:
        return None
    for factor in (1, 2) if is_estimated(expr) else (1, 2, 8, 32):
        with ctx.workprec(factor * (bits + _GUARD_BITS)), suppress(NoValue):
            if (found := ball(evaluate(expr, point()))).rel_accuracy_bits() >= bits:
                return found
    return arb(0) if found is not None and found.contains(0) and found.rad() < 2.0**-bits else None


def _as_mpf(value: arb) -> Any:
    return mpmath.mpf(tuple(map(int, value.mid().man_exp())))


def _evalf(node: sp.Expr, prec: int) -> sp.Expr | None:
    expr = unfold(node.args[0] if isinstance(node, ByBalls) else node)
    if written.names(expr) or expr.has(sp.Indexed):
        return None
    if (value := _accurate(expr, lambda: Point({}), prec)) is not None:
        with mpmath.workprec(prec):
            return sp.Float(_as_mpf(value), precision=prec)
    # It may be complex or infinite.
    return node.value._eval_evalf(prec) if isinstance(node, FoldedCall) else None


def _exact(number: Any) -> fmpq:
    if isinstance(number, mpmath.mpf):
        return rational(arb(number))
    return fmpq(*float(number).as_integer_ratio())


def by_balls(key: int, in_mpmath: bool, *args: Any) -> Any:
    """What printed code calls. The arguments are numbers or arrays of them, and data."""
    import numpy as np

    expr, parts = _CALLS[key]
    data = {p.name: (p, x) for p, x in zip(parts, args, strict=True) if not p.is_Symbol}
    numbers = {p.name: x for p, x in zip(parts, args, strict=True) if p.is_Symbol}

    def element(name: str, indices: tuple[int, ...]) -> fmpq:
        base, values = data[name]
        shift = 0 if isinstance(base, Observations) else 1
        return _exact(observation_at(values, *(index + shift for index in indices)))

    def at(*values: Any) -> Any:
        if not all(map(mpmath.isfinite, values)):
            return math.nan
        exact = dict(zip(numbers, map(_exact, values), strict=True))
        found = _accurate(expr, lambda: Point(exact, element), mpmath.mp.prec if in_mpmath else 53)
        return math.nan if found is None else _as_mpf(found) if in_mpmath else float(found)

    return at(*numbers.values()) if in_mpmath else np.vectorize(at, [float])(*numbers.values())[()]


def _call_of_ours(node: sp.Expr, printer: Any) -> str:
    expr = unfold(node.args[0] if isinstance(node, ByBalls) else node)
    free = [s for s in expr.atoms(sp.Symbol) if s.name in written.names(expr)]
    parts = sorted([*free, *expr.atoms(sp.IndexedBase)], key=str)
    if expr not in _PRINTED:
        _PRINTED[expr] = len(_CALLS)
        _CALLS.append((expr, parts))
    args = [printer._print(part if part.is_Symbol else part.label) for part in parts]
    listing = ", ".join([str(_PRINTED[expr]), str(printer.printmethod == "_mpmathcode"), *args])
    return f"{printer._module_format(f'{__name__}.by_balls')}({listing})"


def _function_code(call: sp.Function, printer: Any) -> str:
    """Most of our functions have SciPy's names."""
    if isinstance(printer, SciPyPrinter):
        from scipy import special

        if hasattr(special, name := call.func.__name__):
            args = ", ".join(map(printer._print, call.args))
            return f"{printer._module_format(f'scipy.special.{name}')}({args})"
    return _call_of_ours(call, printer)


def _definition_code(call: FoldedCall, printer: Any) -> str:
    def is_unreliable(node: sp.Basic) -> bool:
        if is_special(node.func) and not isinstance(printer, SciPyPrinter):
            return True
        return isinstance(node, _UNRELIABLE) or (isinstance(node, sp.Sum) and node.has(sp.oo))

    def marked(node: sp.Basic) -> sp.Basic:
        if is_unreliable(node):
            return ByBalls(node)
        parts = [marked(arg) for arg in node.args]
        if isinstance(node, sp.Sum):  # Its constructor would make log(0) of a density's last case.
            return written.build(sp.Sum, parts)
        return node.func(*parts) if parts else node

    return f"({printer._print(with_own_erfcinv(marked(unfold(call))))})"


@evaluate_node.register
def _listed(node: listed, point: Point) -> Value:
    values, *indices = node.args
    try:
        element = observation_at(values, *(whole(evaluate(i, point)) for i in indices))
    except IndexError as failure:
        raise Undefined(str(failure)) from None
    return evaluate(element, point)


def _teach(head: type, code: Callable[[Any, Any], str]) -> None:
    head._eval_evalf = _evalf  # type: ignore[attr-defined]
    for method in _METHODS:
        setattr(head, method, code)


_teach(FoldedCall, _definition_code)
_teach(Root, _call_of_ours)
_teach(ByBalls, _call_of_ours)
_teach(erfcinv, _function_code)
for _head in NOT_SYMPYS:
    _teach(_head, _function_code)
