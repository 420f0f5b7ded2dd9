"""Check what was asked for, and build it as a function of numbers or as a model."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.export import function, progress
from sharpen_sym.export.function import NumericFunction, _in_our_terms, _small
from sharpen_sym.export.models import data, intervals
from sharpen_sym.export.models.kinds import DataModel, PointModel
from sharpen_sym.export.models.model_function import Model
from sharpen_sym.model import written
from sharpen_sym.model.definition import unfold
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.sample import inputs_of

MOST_ARGUMENTS, MOST_MODEL_ARGUMENTS = 20, 100
# In units. Those of a model are about 1e-12 and 1e-11 of its value.
BOUND, MODEL_BOUND, INTEGRAL_BOUND = 16, 4_096, 65_536


def build(
    expr: sp.Expr,
    names: Sequence[str],
    domain: Domain,
    *,
    name: str = "f",
    bound: float | None = None,
    strict: bool = True,
    wrt: Sequence[str] = (),
) -> NumericFunction | Model:
    """Find accurate float64 code for `expr` on `domain`, compile it, and measure it."""
    if not isinstance(expr, sp.Expr) or expr.is_Matrix:
        raise InputError(f"only an expression with one real value can be exported, not {expr}")
    if bound is not None and not 0 < bound < math.inf:
        raise InputError(f"the bound must be a positive number, not {bound}")
    expr = _small(written.transform(_small(expr), _in_our_terms))
    domain = replace(domain, conditions=tuple(map(unfold, domain.conditions)))
    if not (wrt or expr.has(ExprWithLimits, sp.Indexed)):
        symbols = [sp.Symbol(x) for x in names]
        return function.build(expr, symbols, domain, name=name, bound=bound or BOUND, strict=strict)
    expr = intervals.with_ends(expr, domain)
    lengths = data.lengths_of(expr)
    data.in_symbols(expr)  # refuses what has no single loop, before any other complaint
    _validate(expr, names, wrt, lengths)
    domain = _of_a_model(domain, expr, names, lengths)
    if whole := sorted(domain.integers.intersection(wrt)):
        raise InputError(f"{whole[0]} is an integer, so nothing has a derivative by it")
    bound = bound or (INTEGRAL_BOUND if expr.has(sp.Integral) else MODEL_BOUND)
    with progress.shown(name) as say:
        say("searching for accurate code")
        kind = DataModel if lengths else PointModel
        model = kind(name, expr, tuple(names), domain, tuple(wrt), bound, strict)
        say("compiling, and comparing with true values")
        model.insist(model.certificate)
    return model


def _validate(
    expr: sp.Expr, names: Sequence[str], wrt: Sequence[str], lengths: dict[str, str]
) -> None:
    if len(names) > MOST_MODEL_ARGUMENTS:
        raise InputError(f"a model can have at most {MOST_MODEL_ARGUMENTS} arguments")
    for listed, among in ((names, "the arguments"), (wrt, "wrt")):
        if repeated := ", ".join(x for x, count in Counter(listed).items() if count > 1):
            raise InputError(f"{repeated} is listed twice among {among}")
    if missing := sorted(set(inputs_of(expr)) - set(names)):
        raise InputError(f"the formula uses {', '.join(missing)}, which the arguments do not list")
    for own, length in lengths.items():
        if length in names:
            raise InputError(f"{length} is the length of {own}, so leave it out of the arguments")
        if taken := {own, data.element(own)} & written.names(expr):
            raise InputError(f"{own} is data, so {min(taken)} has no meaning outside its sum")
    for other in (x for x in wrt if x not in names or x in lengths):
        raise InputError(f"wrt lists {other}, which is not among the arguments that are numbers")


def _of_a_model(
    domain: Domain, expr: sp.Expr, names: Sequence[str], lengths: dict[str, str]
) -> Domain:
    domain = data.about_elements(domain, expr, list(lengths))
    counts = frozenset(lengths.values())
    known = {data.element(x) if x in lengths else x for x in names} | counts
    domain = domain.without(*domain.names - known) & Domain(integers=counts)
    for condition in domain.conditions:
        if (
            len({own for x, own in lengths.items() if data.element(x) in written.names(condition)})
            > 1
        ):
            raise InputError(f"the assumption {condition} pairs data of different lengths")
    return domain.given(*(sp.Ge(sp.Symbol(n), 0, evaluate=False) for n in sorted(counts)))
