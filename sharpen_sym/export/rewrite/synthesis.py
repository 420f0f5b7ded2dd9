"""Search, try the result on fresh points, and search again with whatever went wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from sharpen_sym.catalog.functions import needs
from sharpen_sym.export.error import test_points, worst_point
from sharpen_sym.export.error.floats import Floats, Mask, affordable, joined, values_at
from sharpen_sym.export.error.singularities import where_defined
from sharpen_sym.export.error.space import MODERATE, Space
from sharpen_sym.export.error.truth import Probe, Reference
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import Op, call, number, walk, where
from sharpen_sym.export.ir.instructions import cost
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.progress import Say
from sharpen_sym.export.rewrite import edges, taylor
from sharpen_sym.export.rewrite.best_first import Pool, Search
from sharpen_sym.export.rewrite.fast_paths import guarded, uncompensated, with_near_kernels
from sharpen_sym.export.rewrite.regimes import pruned
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

POWERS = (300, 200, 150, 100)  # of ten


def is_beyond(missed: Probe, power: int) -> bool:
    return bool((abs(missed.points) > 10.0**power).any(axis=1).all())


def below(space: Space, missed: Probe, power: int) -> Space:
    """The space, with a ceiling on each argument that passes it at a point that was missed."""
    ceiling, conditions = sp.Pow(10, power, evaluate=False), []
    for name, column in missed.columns.items():
        if np.any(column > 10.0**power):
            conditions.append(sp.Le(sp.Symbol(name), ceiling, evaluate=False))
        if np.any(column < -(10.0**power)):
            floor = sp.Mul(-1, ceiling, evaluate=False)
            conditions.append(sp.Ge(sp.Symbol(name), floor, evaluate=False))
    if not conditions:
        return space
    gaps = [edge for edge in space.edges if not edge.side]
    return Space(space.names, space.domain.given(*conditions), gaps)


_SEARCHED, _GUARDED = 400, 50_000
_BUDGETS = (700, 500, 300, 200, 100)  # forms for each round
_EDGE_BUDGET = 100
_HOPELESS = 100  # times the bound: after such a failure, a hunt could tell nothing new
_FORMS_PER_UNIT, _STEPS_PER_UNIT, _MOST_WORK = 150_000, 1_000, 15  # no round starts beyond that
_MARGIN = 0.8  # of the bound: each language rounds a little differently


@dataclass(frozen=True)
class Synthesis:
    program: Op
    shortcut: Op | None  # a cheaper program, which gives NaN where it cannot be trusted
    space: Space
    trial: Probe  # points that the search never saw, and those at which it failed
    plain_forms: tuple[sp.Expr, ...] = ()  # from which a stable SymPy expression may be made


def synthesise(
    expr: sp.Expr,
    names: list[str],
    domain: Domain,
    bound: float,
    say: Say,
    budgets: Sequence[int] = _BUDGETS,
) -> Synthesis:
    rng = np.random.default_rng(2018)
    say("computing true values")
    reference, known = where_defined(expr, Space(names, domain), _SEARCHED, rng)
    space = reference.space
    start = forms.compare_with_zero(
        forms.from_expression(expr, space.symbols, decide=space.decides)
    )
    starts, tolerance, work = [start], bound * _MARGIN, 0.0
    best: Synthesis | None = None
    for attempt, budget in enumerate(budgets):
        stage = f"round {attempt + 1} of at most {len(budgets)}"
        say(f"{stage}, searching for accurate code")
        searched = _inner(known, lower(start), space)
        search = Search(starts, Pool(searched, bound, cautious=attempt > 0), budget)
        found = search.run()
        plain = search.pool.narrowed(found)
        if plain is not found and names:
            many = values_at(joined(known.columns, space.draw(affordable(_GUARDED, found), rng)))
            plain = guarded(plain, found, many)
        starts = [start, *search.promising(12)]
        others = [m.program for m in search.pool.ranked()[:12]]
        others += _on_edges(starts[:3], space, known, known.errors(found) > tolerance, bound)
        program, shortcut = _finished(found, plain, others, expr, space, known, tolerance)
        if attempt > 1 and best and (best.program, best.shortcut) == (program, shortcut):
            break
        say(f"{stage}, hunting for the worst point")
        missed = known[worst_point.errors(known, program, shortcut) > bound]
        if (lower_space := below(space, missed, POWERS[0])) is not space:
            space, reference = lower_space, Reference(expr, lower_space)
            known = known[space.contains(known.columns)]
        # A failure counts against the certificate, even if no hunt finds it again.
        unmended = (left := worst_point.errors(known, program, shortcut)) > bound
        if (left > _HOPELESS * bound).any():
            trial = reference.probe(test_points.typical(space, _SEARCHED, rng))
        else:
            trial = worst_point.hunted(program, shortcut, lower(start), reference, bound, rng)
        errors = worst_point.errors(trial, program, shortcut)
        work += _work((budget - search.budget) * len(searched), program, len(names))
        best = Synthesis(
            program, shortcut, space, trial + known[unmended], (start, *search.plainest(8))
        )
        # More rounds mend what the search had not seen, but not what it saw and could not mend.
        stuck = attempt > 0 and unmended.mean() > 0.25 / attempt**2
        if stuck or work > _MOST_WORK or not ((errors > tolerance).any() or unmended.any()):
            break
        wrong = trial[rng.permutation(np.flatnonzero(errors > bound / 2))[:60]]
        wrong += trial[np.argsort(-errors)[:10]]
        known += wrong + reference.probe(space.near(wrong.columns, 150 // len(wrong), rng))
    assert best is not None
    if (_shortcut_errors(best.shortcut, best.trial) > bound).any():
        best = replace(best, shortcut=None)  # Slow is better than refused.
    if missed := best.trial[worst_point.errors(best.trial, best.program, best.shortcut) > bound]:
        return _under_a_ceiling(best, missed, expr, lower(start), bound, rng)
    return _hastened(best, known, lower(start), reference, bound, rng)


def _under_a_ceiling(
    found: Synthesis,
    missed: Probe,
    expr: sp.Expr,
    formula: Op,
    bound: float,
    rng: np.random.Generator,
) -> Synthesis:
    """On a narrower domain, if it misses the bound at vast arguments only."""
    power = next((power for power in POWERS if is_beyond(missed, power)), None)
    if power is None:
        return found
    space, programs = below(found.space, missed, power), (found.program, found.shortcut)
    trial = found.trial[space.contains(found.trial.columns)]
    trial += worst_point.hunted(*programs, formula, Reference(expr, space), bound, rng)
    passes = worst_point.errors(trial, *programs).max() <= bound
    return replace(found, space=space, trial=trial) if passes else found


def _hastened(
    found: Synthesis,
    known: Probe,
    formula: Op,
    reference: Reference,
    bound: float,
    rng: np.random.Generator,
) -> Synthesis:
    """With a shortcut that tracks no rounding errors, if that halves the time and is as good."""
    program, usual = found.program, found.shortcut or found.program
    if not (found.space.names and any(op.name == "finite" for op in walk(usual))):
        return found
    worst = worst_point.errors(found.trial, program, found.shortcut).max()
    allowed = np.clip(2 * worst, bound / 2, bound * _MARGIN)
    quick = uncompensated(usual, known := known + found.trial, allowed)
    everyday = values_at(found.space.draw(_SEARCHED, rng, MODERATE))
    time = cost(quick) + np.isnan(everyday(quick)).sum() / _SEARCHED * cost(program)
    if 2 * time > cost(usual) or worst_point.errors(known, program, quick).max() > allowed:
        return found
    trial = found.trial + worst_point.hunted(program, quick, formula, reference, bound, rng)
    # A point at which the program itself does worse counts in any case.
    sound = _shortcut_errors(quick, trial).max() <= allowed
    return replace(found, shortcut=quick if sound else found.shortcut, trial=trial)


def _inner(known: Probe, formula: Op, space: Space) -> Probe:
    """The points for the search, which leaves edges to `edges.mend` unless there is little else."""
    regular = np.isfinite(known.values(formula))
    inner = known.has_value & ~space.on_edge(known.values, regular)
    return known[inner if inner.sum() > len(known) / 4 else known.has_value]


def _work(measured: float, program: Op, arguments: int) -> float:
    """Of one round: the search's forms times its points, and the steps that the hunt runs."""
    steps = max(sum(1 for _ in walk(program)) * (arguments + 3), cost(program) / 2)
    return 1 + measured / _FORMS_PER_UNIT + steps / _STEPS_PER_UNIT


def _shortcut_errors(shortcut: Op | None, probe: Probe) -> Floats:
    if shortcut is None:
        return np.zeros(len(probe))
    return np.where(np.isnan(probe.values(shortcut)), 0, probe.errors(shortcut))


def _finished(
    program: Op,
    shortcut: Op,
    others: list[Op],
    expr: sp.Expr,
    space: Space,
    known: Probe,
    tolerance: float,
) -> tuple[Op, Op | None]:
    """Both programs, right on the edges too. The shortcut stays only if it saves time."""
    program = edges.mend(
        program, known, space.edges, others, lambda op: known.errors(op) > tolerance
    )
    tests = [] if known.has_value.all() else list(_without_value(expr))
    program, shortcut = (edges.without_values(op, known, tests) for op in (program, shortcut))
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


def completed(
    program: Op,
    others: list[Op],
    starts: Sequence[sp.Expr],
    expr: sp.Expr,
    space: Space,
    known: Probe,
    bound: float,
) -> Op:
    """A program from elsewhere, made right on the edges."""
    tolerance = bound * _MARGIN
    others = [
        *others,
        *_on_edges([*starts], space, known, known.errors(program) > tolerance, bound),
    ]
    return _finished(program, program, others, expr, space, known, tolerance)[0]


def _on_edges(
    starts: list[sp.Expr], space: Space, known: Probe, wrong: Mask, bound: float
) -> Iterator[Op]:
    """Programs for each edge that fails. There SymPy drops a term such as 0 log 0."""
    for edge in space.edges:
        here = known.values(edge.test) & known.has_value
        x = space.symbols.get(edge.name, sp.Symbol(edge.name))
        fixed = [_at(form, x, edge.place) for form in starts] if wrong[here].any() else []
        fixed = [form for form in fixed if not form.has(sp.nan, sp.zoo, sp.I)]
        yield from map(lower, fixed)
        if fixed and (here := here & np.isfinite(known.truth[:, 0])).sum() > 10:
            yield Search(fixed, Pool(known[here], bound, cautious=True), _EDGE_BUDGET).run()


def _at(form: sp.Expr, x: sp.Symbol, place: sp.Expr) -> sp.Expr:
    there = forms.substitute(form, {x: place})
    return taylor.limit(form, x, place) if there.has(sp.nan, sp.zoo) else there


def _without_value(expr: sp.Expr) -> Iterator[Op]:
    """For each need of a function in the formula, a test that it fails."""
    for node in dict.fromkeys(written.nodes(expr)):
        for need in needs(node):
            yield call("equal", where(lower(forms.from_expression(need)), 1.0, 0.0), 0.0)
