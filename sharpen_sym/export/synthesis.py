"""Search, try the result on fresh points, and search again with whatever went wrong."""

from dataclasses import dataclass

import numpy as np
import sympy as sp
from flint import arb, ctx

from sharpen_sym.export import edges, forms, trials
from sharpen_sym.export.floats import Floats, affordable, joined, values_at
from sharpen_sym.export.graph import Op, number
from sharpen_sym.export.lowering import lower
from sharpen_sym.export.operations import cost
from sharpen_sym.export.pruning import pruned
from sharpen_sym.export.reference import Probe, Reference
from sharpen_sym.export.search import Search
from sharpen_sym.export.shortcuts import guarded, with_near_kernels
from sharpen_sym.export.space import Space
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.functions import needs
from sharpen_sym.precise.evaluate import holds
from sharpen_sym.precise.values import Point

_SEARCHED, _TESTED, _GUARDED = 400, 1_000, 50_000
_BUDGETS = (1_500, 700, 400, 200, 200)  # forms for each round
_MARGIN = 0.8  # of the bound: each language rounds a little differently


@dataclass(frozen=True)
class Synthesis:
    program: Op
    shortcut: Op | None  # a cheaper program, which gives NaN where it cannot be trusted
    space: Space
    trial: Probe  # points that the search never saw


def synthesise(expr: sp.Expr, names: list[str], domain: Domain, bound: float) -> Synthesis:
    rng = np.random.default_rng(2018)
    reference, known = _where_defined(expr, Space(names, domain), rng)
    space = reference.space
    start = forms.with_gaps(forms.from_expression(expr, space.symbols))
    starts, tolerance = [start], bound * _MARGIN
    best: Synthesis | None = None
    for attempt, budget in enumerate(_BUDGETS):
        inner = ~space.on_edge(known.values)
        searched = known[inner] if inner.sum() > len(known) / 4 else known
        search = Search(starts, searched, bound, budget, cautious=attempt > 1)
        found = search.run()
        plain = search.pool.narrowed(found)
        if plain is not found and names:
            many = values_at(joined(known.columns, space.draw(affordable(_GUARDED, found), rng)))
            plain = guarded(plain, found, many)
        starts = [start, *search.promising(12)]
        others = [m.program for m in search.pool.ranked()[:12]] + _on_edges(starts[:3], space)
        program, shortcut = _finished(found, plain, others, space, known, tolerance)
        if attempt > 1 and best and (best.program, best.shortcut) == (program, shortcut):
            break
        trial = reference.probe(trials.testing(program, space, _TESTED, rng))
        best = Synthesis(program, shortcut, space, trial)
        errors = np.maximum(trial.errors(program), _shortcut_errors(shortcut, trial))
        # More rounds mend what the search had not seen, but not what it saw and could not mend.
        stuck = attempt > 0 and (known.errors(program) > bound).mean() > 0.25
        if stuck or not (errors > tolerance).any():
            break
        wrong = trial[rng.permutation(np.flatnonzero(errors > bound / 2))[:60]]
        known += wrong + reference.probe(space.near(wrong.columns, 150 // len(wrong), rng))
    assert best is not None
    return best


def _shortcut_errors(shortcut: Op | None, probe: Probe) -> Floats:
    if shortcut is None:
        return np.zeros(len(probe))
    return np.where(np.isnan(probe.values(shortcut)), 0, probe.errors(shortcut))


def _finished(
    program: Op, shortcut: Op, others: list[Op], space: Space, known: Probe, tolerance: float
) -> tuple[Op, Op | None]:
    """Both programs, right on the edges too. The shortcut stays only if it saves time."""
    program = edges.mend(
        program, known, space.edges, others, lambda op: known.errors(op) > tolerance
    )
    allowed = np.maximum(known.errors(program), tolerance)
    shortcut = edges.mend(
        shortcut,
        known,
        space.edges,
        [number(np.nan)],
        lambda op: _shortcut_errors(op, known) > allowed,
    )
    program, shortcut = pruned(program, space), with_near_kernels(pruned(shortcut, space))
    sound = (_shortcut_errors(shortcut, known) <= allowed).all()
    return program, shortcut if sound and cost(shortcut) < 0.9 * cost(program) else None


def _on_edges(starts: list[sp.Expr], space: Space) -> list[Op]:
    """The forms with an argument fixed at an edge, where SymPy drops a term such as 0 log 0."""
    fixed = (
        forms.substitute(form, {symbol: edge.place})
        for form in starts
        for edge in space.edges
        for symbol in form.free_symbols
        if symbol.name == edge.name
    )
    return [lower(form) for form in fixed]


def _where_defined(
    expr: sp.Expr, space: Space, rng: np.random.Generator
) -> tuple[Reference, Probe]:
    """Narrow the domain to where the formula has a real value, as to x > 0 for log(x)."""
    while True:
        reference = Reference(expr, space)
        probe = reference.probe(trials.typical(space, _SEARCHED, rng))
        missing = [c for point in probe.undefined[:20] if (c := _broken(expr, point)) is not None]
        narrowed = space.domain.given(*missing)
        if narrowed == space.domain:
            break
        space = Space(space.names, narrowed)
    if not len(probe):
        raise InputError(f"{expr} has no value that can be computed in its domain")
    return reference, probe


def _broken(node: sp.Basic, point: dict[str, float]) -> sp.Basic | None:
    """The innermost condition for a real value that fails, unless it only bars a few points."""
    if isinstance(node, sp.Piecewise):
        return None
    for arg in node.args:
        if (inner := _broken(arg, point)) is not None:
            return inner
    at = Point({name: arb(x) for name, x in point.items()})
    with ctx.workprec(2_400):
        failed = (c for c in needs(node) if c.func is not sp.Ne and holds(c, at) is False)
        return next(map(_plainer, failed), None)


def _plainer(condition: sp.Basic) -> sp.Basic:
    """1 - p < 1 as p > 0, which floats can test."""
    if not condition.is_Relational or condition.has(sp.Function, sp.Pow):
        return condition
    constant, rest = written.evaluated(condition.lhs - condition.rhs).as_coeff_Add()
    return condition.func(rest, -constant, evaluate=False).canonical
