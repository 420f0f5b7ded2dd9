"""Write the formula as a SymPy expression that keeps its accuracy when `lambdify` computes it.

The candidates are the forms that did best in plain floats during the search. Each is converted to
SymPy and measured through `lambdify`. If none is accurate alone, they are joined by cases.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from scipy import special
from sympy.core.function import AppliedUndef

from sharpen_sym.catalog.functions import NOT_SYMPYS
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.truth import TruePoints
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import HEADS, Op, cost
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite import regimes
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import expression

_OPERATIONS: dict[str, Callable[..., sp.Basic]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "power": operator.pow,
    "sqrt": sp.sqrt,
    "less": sp.Lt,
    "at_most": sp.Le,
    "equal": sp.Eq,
    "unequal": sp.Ne,
    "both": sp.And,
    "either": sp.Or,
    "where": lambda test, chosen, other: sp.Piecewise((chosen, test), (other, True)),
    "polynomial": lambda x, *terms: reduce(
        lambda rest, c: written.add(c, written.multiply(x, rest)), map(sp.Float, terms[::-1])
    ),
}


def stable_form(candidates: Sequence[sp.Expr], trial: TruePoints, bound: float) -> sp.Expr | None:
    """Return one of these forms, or cases of them, that is within the bound at every point.

    A truncated series is the last resort. The result is None if nothing is accurate.
    """
    # SciPy's functions lose their digits among the subnormal numbers.
    sizes = np.abs([*trial.columns.values(), trial.true_values])
    trial = trial[~((sizes > 0) & (sizes < np.finfo(float).tiny)).any(axis=0)]
    exact = [form for form in candidates if not forms.has_series(form)]
    found = _cheapest_accurate(exact, trial, bound)
    return found if found is not None else _cheapest_accurate(candidates, trial, bound)


def _cheapest_accurate(
    candidates: Sequence[sp.Expr], trial: TruePoints, bound: float
) -> sp.Expr | None:
    symbols = [*map(sp.Symbol, trial.columns)]

    def errors(expr: sp.Expr) -> Floats:
        with np.errstate(all="ignore"):
            got = sp.lambdify(symbols, expr, "scipy")(*trial.columns.values())
        return trial.errors_of(np.broadcast_to(np.real(got), len(trial)).astype(float)) / bound

    known = {lower(form): expr for form in candidates if (expr := _form_to_sympy(form)) is not None}
    measured = [regimes.Measured(op, errors(expr), cost(op)) for op, expr in known.items()]
    if accurate := [m for m in measured if m.errors.max(initial=0) <= 1]:
        return known[min(accurate, key=lambda m: m.cost).program]
    if not measured:
        return None
    joined = regimes.combine(
        sorted(measured, key=regimes.rank), trial.values, [*trial.columns], lambda op: op
    )
    cases = _program_to_sympy(joined, known)
    return cases if cases is not None and errors(cases).max() <= 1 else None


def _form_to_sympy(form: sp.Expr) -> sp.Expr | None:
    """Convert a form. None if it calls a function that `lambdify` cannot find in SciPy."""

    def restore(node: sp.Basic) -> sp.Basic:
        if (name := forms.name_of(node)) in _OPERATIONS:
            return _OPERATIONS[name](*node.args)
        if isinstance(node, sp.log):
            inner, *_ = node.args
            first, *rest = sp.Add.make_args(inner)
            if inner.is_Add and first == 1:
                return written.build(HEADS["log1p"], [written.add(*rest)])
        return sp.Symbol(node.name) if node.is_Symbol else node

    expr = written.transform(forms.to_expression(form), restore)
    lacking = (head for head in NOT_SYMPYS if not hasattr(special, head.__name__))
    return None if expr.atoms(AppliedUndef, *lacking) else expr


def _program_to_sympy(op: Op, known: Mapping[Op, sp.Expr]) -> Any:
    """Convert a program. None if it has a step that only floats have, such as `exponent`."""
    if op in known:
        return known[op]
    if op.name == "argument":
        return sp.Symbol(op.data)
    if op.name == "number":
        return expression(op.data[0])
    args = [_program_to_sympy(arg, known) for arg in op.args]
    if None in args or op.name == "polynomial":
        return None
    if op.name in _OPERATIONS:
        return _OPERATIONS[op.name](*args)
    return written.build(HEADS[op.name], args) if op.name in HEADS else None
