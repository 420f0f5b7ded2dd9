"""Give `evalf` and `lambdify` the values that SymPy lacks or gets wrong, by ball arithmetic.

Importing this module installs an `_eval_evalf` and print methods on our own nodes: see its last
lines. Where the target library has no reliable function, the printed code calls `by_balls`.
"""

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
from sharpen_sym.symbolic.definition import ByBalls, FoldedCall, unfold
from sharpen_sym.symbolic.nodes import Root, erfcinv, with_own_erfcinv
from sharpen_sym.symbolic.sample import Observations, listed, observation_at

_PRINT_METHODS = ("_pythoncode", "_lambdacode", "_numpycode", "_mpmathcode")
_GUARD_BITS = 30
# What SymPy has no code for in some module, or wrong code. Ours serves inside a definition.
_UNRELIABLE = (
    *(Root, sp.Integral, sp.Product, sp.Limit, sp.Derivative, sp.Subs),
    *(sp.hyper, sp.lowergamma, sp.uppergamma, sp.betainc, sp.betainc_regularized),
)
# Printed code names an expression by its key, which is its index in `_CALLS`. Each entry there is
# the expression, and the symbols and data that it takes.
_KEYS: dict[sp.Basic, int] = {}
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


def _unwrap(node: sp.Expr) -> sp.Expr:
    """The expression without its `ByBalls` mark, and with definitions unfolded."""
    if isinstance(node, ByBalls):
        (node,) = node.args
    return unfold(node)


def _evalf(node: sp.Expr, prec: int) -> sp.Expr | None:
    expr = _unwrap(node)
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
    """Evaluate the expression with this key, for printed code.

    The arguments are numbers or arrays of them, and data.
    """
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
        if found is None:
            return math.nan
        return _as_mpf(found) if in_mpmath else float(found)

    return at(*numbers.values()) if in_mpmath else np.vectorize(at, [float])(*numbers.values())[()]


def _by_balls_code(node: sp.Expr, printer: Any) -> str:
    """Print the node as a call of `by_balls`."""
    expr = _unwrap(node)
    free = [s for s in expr.atoms(sp.Symbol) if s.name in written.names(expr)]
    parts = sorted([*free, *expr.atoms(sp.IndexedBase)], key=str)
    if expr not in _KEYS:
        _KEYS[expr] = len(_CALLS)
        _CALLS.append((expr, parts))
    args = [printer._print(part if part.is_Symbol else part.label) for part in parts]
    listing = ", ".join([str(_KEYS[expr]), str(printer.printmethod == "_mpmathcode"), *args])
    return f"{printer._module_format(f'{__name__}.by_balls')}({listing})"


def _function_code(call: sp.Function, printer: Any) -> str:
    """Print one of our functions, as SciPy's function of the same name if there is one."""
    if isinstance(printer, SciPyPrinter):
        from scipy import special

        if hasattr(special, name := call.func.__name__):
            args = ", ".join(map(printer._print, call.args))
            return f"{printer._module_format(f'scipy.special.{name}')}({args})"
    return _by_balls_code(call, printer)


def _definition_code(call: FoldedCall, printer: Any) -> str:
    """Print a call of a definition, with its unreliable parts left to `by_balls`."""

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


def _install(head: type, code: Callable[[Any, Any], str]) -> None:
    """Give a class of node our `evalf`, and `code` as its method for each Python printer."""
    head._eval_evalf = _evalf  # type: ignore[attr-defined]
    for method in _PRINT_METHODS:
        setattr(head, method, code)


_install(FoldedCall, _definition_code)
_install(Root, _by_balls_code)
_install(ByBalls, _by_balls_code)
_install(erfcinv, _function_code)
for _head in NOT_SYMPYS:
    _install(_head, _function_code)
