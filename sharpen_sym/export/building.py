"""Check what was asked for, and build it as a function of numbers or as a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.errors import InputError
from sharpen_sym.export import progress
from sharpen_sym.export.error.space import space_of
from sharpen_sym.export.error.truth import Reference
from sharpen_sym.export.function import NumericFunction, repeated
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.exact import TURNS
from sharpen_sym.export.models import observations, residuals
from sharpen_sym.export.models.model_function import Model
from sharpen_sym.export.rewrite.synthesis import synthesise
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.symbolic.sample import inputs_of

MOST_NODES, MOST_DEPTH = 1_000, 40  # of a formula
MOST_ARGUMENTS, MOST_WITH_DATA = 20, 100  # arguments, without data and with
MOST_TERMS = 100  # of a sum or product that is written out
BOUND = 16  # units, by default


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
    expr = _require_small(written.transform(_require_small(expr), _normalise))
    domain = replace(domain, conditions=tuple(map(unfold, domain.conditions)))
    expr = residuals.with_ends(as_integrals(expr, domain), domain)
    observations.in_symbols(expr)  # refuses what has no single loop
    lengths = observations.lengths_of(expr)
    _validate(expr, names, wrt, lengths)
    domain = _restrict(
        observations.about_elements(domain, expr, lengths), observations.scalars(names, lengths)
    )
    if whole := sorted(domain.integers.intersection(wrt)):
        raise InputError(f"{whole[0]} is an integer, so nothing has a derivative by it")
    function: NumericFunction | Model
    with TURNS, progress.shown(name) as say:
        if wrt or expr.has(ExprWithLimits):
            say("searching for accurate code")
            function = Model(name, expr, tuple(names), domain, tuple(wrt), bound, strict)
            say("compiling, and comparing with true values")
        else:
            function = _build_formula(name, expr, names, domain, bound or BOUND, strict, say)
        function.require_bound(function.certificate)
    return function


def _build_formula(
    name: str,
    expr: sp.Expr,
    names: Sequence[str],
    domain: Domain,
    bound: float,
    strict: bool,
    say: progress.Say,
) -> NumericFunction:
    """If the program of the search misses the bound once compiled, a short one takes its place."""
    forms.from_expression(expr)  # refuses what has no code, before any work
    found = synthesise(expr, list(names), domain, bound, say)
    function = NumericFunction(name, expr, found, bound, strict)
    say("compiling")
    function.seek_worst_point(Reference(expr, found.space))
    if not function.certificate.passed and (short := function.drafts.short):
        function = NumericFunction(name, expr, short, bound, strict)
        function.seek_worst_point(Reference(expr, found.space))
    return function


def _restrict(domain: Domain, names: Sequence[str]) -> Domain:
    """The part of the domain that is about these names alone, in a fixed order."""
    conditions = [c for c in domain.conditions if written.names(c) <= set(names)]
    conditions.sort(key=lambda c: (sorted(written.names(c)), as_text(c)))
    return Domain(tuple(conditions), domain.integers & set(names))


def _validate(
    expr: sp.Expr, names: Sequence[str], wrt: Sequence[str], lengths: Mapping[str, str]
) -> None:
    if len(names) > (most := MOST_WITH_DATA if lengths else MOST_ARGUMENTS):
        raise InputError(f"a function can have at most {most} arguments")
    for listed, place in ((names, "among the arguments"), (wrt, "in wrt")):
        if twice := repeated(listed):
            raise InputError(f"{twice} is listed twice {place}")
    if missing := sorted(set(inputs_of(expr)) - set(names)):
        raise InputError(f"the formula uses {', '.join(missing)}, which the arguments do not list")
    for own, length in lengths.items():
        if length in names:
            raise InputError(f"{length} is the length of {own}, so leave it out of the arguments")
        if taken := {own, observations.element(own)} & written.names(expr):
            raise InputError(f"{own} is data, so {min(taken)} has no meaning outside its sum")
    for other in (x for x in wrt if x not in names or x in lengths):
        raise InputError(f"wrt lists {other}, which is not among the arguments that are numbers")


def _normalise(node: sp.Basic) -> sp.Basic:
    """Spell out derivatives and short sums. SymPy's `codegen` has its own log1p and expm1."""
    if isinstance(node, sp.Derivative):
        return node.doit(deep=False)
    if isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1:
        index, first, last = map(written.evaluated, node.limits[0])
        if first.is_Integer and last.is_Integer and 0 <= last - first < MOST_TERMS:
            values = map(sp.Integer, range(first, last + 1))
            terms = [written.substitute(node.function, {index: value}) for value in values]
            return _require_small(
                written.build(sp.Add if isinstance(node, sp.Sum) else sp.Mul, terms)
            )
    if (type(node).__module__ or "").startswith("sympy.codegen") and type(node).__name__ in BY_NAME:
        return BY_NAME[type(node).__name__].head(*node.args)
    return node


def _require_small(expr: sp.Basic) -> sp.Basic:
    """Return the expression, unless it is too large or too deep."""
    level, nodes = [expr], 0
    for _ in range(MOST_DEPTH):
        nodes += len(level)
        if nodes > MOST_NODES:
            raise InputError(f"the formula has more than {MOST_NODES} parts")
        level = [arg for node in level for arg in node.args]
    if level:
        raise InputError(f"the formula is nested more than {MOST_DEPTH} deep")
    return expr


# For Euler's integral: what remains of a pFq without one upper and one lower parameter, by (p, q).
_KERNELS: dict[tuple[int, int], Callable[..., sp.Expr]] = {
    (1, 1): sp.exp,
    (2, 1): lambda z, a: (1 - z) ** -a,
}


def as_integrals(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Rewrite 1F1 and 2F1 as Euler's integrals, where those converge on the whole domain.

    They do if the lower parameter c and an upper one b have c > b > 0.
    """

    def integral(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.hyper) or (len(node.ap), len(node.bq)) not in _KERNELS:
            return node
        (c,), name = node.bq, "x"
        while name in written.names(expr) | domain.names:
            name += "x"
        x = sp.Symbol(name)
        for k, b in enumerate(map(written.evaluated, node.ap)):
            rest = sp.expand(written.evaluated(c) - b)
            if _is_positive(b, domain) and _is_positive(rest, domain):
                others = (*node.ap[:k], *node.ap[k + 1 :])
                kernel = _KERNELS[len(node.ap), 1](node.argument * x, *others)
                weight = x ** (b - 1) * (1 - x) ** (rest - 1)
                return sp.Integral(weight * kernel, (x, 0, 1)) / sp.beta(b, rest)
        return node

    return written.transform(expr, integral)


def _is_positive(expr: sp.Expr, domain: Domain) -> bool:
    condition = sp.Gt(expr.as_content_primitive()[1], 0, evaluate=False)
    return bool(space_of(written.names(expr), domain).decides(condition))
