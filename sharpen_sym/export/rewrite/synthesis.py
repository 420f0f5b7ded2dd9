"""Find an accurate program for a formula: search, test on fresh points, and search again.

Each round of `synthesise` searches on the known points (best_first.py), corrects the result on the
edges of the domain (edges.py), and looks for its worst point (error/worst_point.py). The points at
which it fails become known for the next round. If it still fails, but only at huge arguments, the
domain gets a ceiling. Errors and bounds are in the units of error/truth.py.

A *form* is a SymPy expression that can be rewritten, and a *program* is a graph of float
operations. A *wide* program avoids overflow (ir/wide.py), and a *compensated* one corrects its own
rounding (ir/compensated.py). A *shortcut* is a cheaper program that is tried first, and gives NaN
to decline. An *edge* is a place where the formula may have only a limit (error/space.py).

The loop of `synthesise` keeps these sets of points, with their true values:

- `known`: a first random sample, and the hard points that each round adds.
- `searched`: the known points that the search sees. See `_search_points`.
- `missed`: the known points at which the round's program or shortcut exceeds the bound. They decide
  whether the domain gets a ceiling. After the loop, it holds the failures in the best trial.
- `unfixed`: a mask of the known points that still fail, once any beyond the ceiling are dropped.
- `trial`: fresh points that test the round's result. `Synthesis.trial` has the unfixed ones too.

The loop ends when no known point fails and the trial is within `_MARGIN` of the bound. It gives up
when it is stuck, when the third or a later round repeats the last result, or when the rounds or the
work run out. Giving up only saves time: the failures stay in the trial.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from sharpen_sym.catalog.functions import needs
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.floats import Floats, Mask, affordable, joined, values_at
from sharpen_sym.export.error.singularities import where_defined
from sharpen_sym.export.error.space import MODERATE, Space
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import Op, call, cost, number, walk, where
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.progress import Say
from sharpen_sym.export.rewrite import edges, series
from sharpen_sym.export.rewrite.best_first import Pool, Search
from sharpen_sym.export.rewrite.fast_paths import guarded, uncompensated, with_near_kernels
from sharpen_sym.export.rewrite.regimes import pruned
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

_SEARCH_POINTS = 400
_GUARD_POINTS = 50_000  # on which a shortcut's range tests are chosen
_BUDGETS = (700, 500, 300, 200, 100)  # forms for each round
_EDGE_BUDGET = 100  # forms for each edge
_MARGIN = 0.8  # of the bound: each language rounds a little differently
_HOPELESS = 100  # times the bound: after such a failure, a worse point would tell nothing new
_FORMS_PER_UNIT, _STEPS_PER_UNIT = 150_000, 1_000  # of work: see `_work`
_MAX_WORK = 15  # no round starts beyond this
# The search is stuck if more than this share of the known points fail in the second round. The
# limit falls to 6% in the third and 3% in the fourth. A higher one spends longer on hopeless cases.
_STUCK_SHARE = 0.25
_CEILINGS = (300, 200, 150, 100)  # powers of ten, tried in turn as limits to the arguments


@dataclass(frozen=True)
class Synthesis:
    """A program, the domain on which it holds, and the points that test it."""

    program: Op
    shortcut: Op | None  # a cheaper program, which gives NaN where it cannot be trusted
    space: Space
    trial: TruePoints  # points that the search never saw, and those at which it failed
    plain_forms: tuple[sp.Expr, ...] = ()  # from which a stable SymPy expression may be made


def synthesise(
    expr: sp.Expr,
    names: list[str],
    domain: Domain,
    bound: float,
    say: Say,
    budgets: Sequence[int] = _BUDGETS,
) -> Synthesis:
    """Search in rounds, until the program is within `bound` or more work would not help.

    The result may miss the bound, and its `trial` then shows where. `say` reports progress.
    """
    rng = np.random.default_rng(2018)
    say("computing true values")
    reference, known = where_defined(expr, Space(names, domain), _SEARCH_POINTS, rng)
    space = reference.space
    start = forms.compare_with_zero(
        forms.from_expression(expr, space.symbols, decide=space.decides)
    )
    starts, tolerance, work = [start], bound * _MARGIN, 0.0
    best: Synthesis | None = None
    for attempt, budget in enumerate(budgets):
        stage = f"round {attempt + 1} of at most {len(budgets)}"
        say(f"{stage}, searching for accurate code")
        searched = _search_points(known, lower(start), space)
        search = Search(starts, Pool(searched, bound, cautious=attempt > 0), budget)
        found = search.run()
        plain = _plain_shortcut(found, search.pool, space, known, rng)
        starts = [start, *search.promising(12)]
        others = [m.program for m in search.pool.ranked()[:12]]
        others += _edge_programs(starts[:3], space, known, known.errors(found) > tolerance, bound)
        program, shortcut = _finish(found, plain, others, expr, space, known, tolerance)
        if attempt > 1 and best and (best.program, best.shortcut) == (program, shortcut):
            break
        say(f"{stage}, hunting for the worst point")
        missed = known[worst_point.errors(known, program, shortcut) > bound]
        if (lower_space := with_ceiling(space, missed, _CEILINGS[0])) is not space:
            space, reference = lower_space, Reference(expr, lower_space)
            known = known[space.contains(known.columns)]
        # A failure counts against the certificate, even if it is not found again.
        known_errors = worst_point.errors(known, program, shortcut)
        unfixed = known_errors > bound
        if (known_errors > _HOPELESS * bound).any():
            trial = reference.probe(worst_point.typical(space, _SEARCH_POINTS, rng))
        else:
            trial = worst_point.hunted(program, shortcut, lower(start), reference, bound, rng)
        errors = worst_point.errors(trial, program, shortcut)
        work += _work((budget - search.budget) * len(searched), program, len(names))
        best = Synthesis(
            program, shortcut, space, trial + known[unfixed], (start, *search.plainest(8))
        )
        # More rounds fix what the search had not seen, but not what it saw and could not fix.
        stuck = attempt > 0 and unfixed.mean() > _STUCK_SHARE / attempt**2
        if stuck or work > _MAX_WORK or not ((errors > tolerance).any() or unfixed.any()):
            break
        known += _hard_points(trial, errors, reference, bound, rng)
    assert best is not None
    if (_shortcut_errors(best.shortcut, best.trial) > bound).any():
        best = replace(best, shortcut=None)  # Slow is better than refused.
    missed = best.trial[worst_point.errors(best.trial, best.program, best.shortcut) > bound]
    if len(missed):
        return _retry_with_ceiling(best, missed, expr, lower(start), bound, rng)
    return _add_fast_shortcut(best, known, lower(start), reference, bound, rng)


def _plain_shortcut(
    program: Op, pool: Pool, space: Space, known: TruePoints, rng: np.random.Generator
) -> Op:
    """Return the program without its wide range, giving NaN where that is needed."""
    plain = pool.narrowed(program)
    if plain is program or not space.names:
        return plain
    drawn = space.draw(affordable(_GUARD_POINTS, program), rng)
    return guarded(plain, program, values_at(joined(known.columns, drawn)))


def _hard_points(
    trial: TruePoints, errors: Floats, reference: Reference, bound: float, rng: np.random.Generator
) -> TruePoints:
    """Choose points for the next round: some with large errors, the worst, and their neighbours."""
    wrong = trial[rng.permutation(np.flatnonzero(errors > bound / 2))[:60]]
    wrong += trial[np.argsort(-errors)[:10]]
    return wrong + reference.probe(reference.space.near(wrong.columns, 150 // len(wrong), rng))


def is_beyond(missed: TruePoints, power: int) -> bool:
    """Whether every point has an argument larger in size than 10^power."""
    return bool((abs(missed.points) > 10.0**power).any(axis=1).all())


def with_ceiling(space: Space, missed: TruePoints, power: int) -> Space:
    """Limit to 10^power the size of each argument that passes it at a missed point."""
    ceiling, conditions = sp.Pow(10, power, evaluate=False), []
    for name, column in missed.columns.items():
        if np.any(column > 10.0**power):
            conditions.append(sp.Le(sp.Symbol(name), ceiling, evaluate=False))
        if np.any(column < -(10.0**power)):
            floor = sp.Mul(-1, ceiling, evaluate=False)
            conditions.append(sp.Ge(sp.Symbol(name), floor, evaluate=False))
    if not conditions:
        return space
    # An edge with side 0 lies inside the domain, as a = b does in x/(a - b). The new space finds
    # its own ends from the conditions, but must be given these.
    gaps = [edge for edge in space.edges if not edge.side]
    return Space(space.names, space.domain.given(*conditions), gaps)


def _retry_with_ceiling(
    found: Synthesis,
    missed: TruePoints,
    expr: sp.Expr,
    formula: Op,
    bound: float,
    rng: np.random.Generator,
) -> Synthesis:
    """Narrow the domain, if the program misses the bound at huge arguments only."""
    power = next((power for power in _CEILINGS if is_beyond(missed, power)), None)
    if power is None:
        return found
    space, programs = with_ceiling(found.space, missed, power), (found.program, found.shortcut)
    trial = found.trial[space.contains(found.trial.columns)]
    trial += worst_point.hunted(*programs, formula, Reference(expr, space), bound, rng)
    passes = worst_point.errors(trial, *programs).max() <= bound
    return replace(found, space=space, trial=trial) if passes else found


def _add_fast_shortcut(
    found: Synthesis,
    known: TruePoints,
    formula: Op,
    reference: Reference,
    bound: float,
    rng: np.random.Generator,
) -> Synthesis:
    """Add a shortcut without compensation, if that halves the time and is as accurate."""
    program, usual = found.program, found.shortcut or found.program
    # Compensation adds each correction through a "finite" step, which turns inf and NaN into 0.
    # Without such a step there is nothing to drop, so this test saves time.
    if not (found.space.names and any(op.name == "finite" for op in walk(usual))):
        return found
    worst = worst_point.errors(found.trial, program, found.shortcut).max()
    # The shortcut may err twice as much as the worst so far, but must keep the margin.
    allowed = np.clip(2 * worst, bound / 2, bound * _MARGIN)
    known = known + found.trial
    quick = uncompensated(usual, known, allowed)
    everyday = values_at(found.space.draw(_SEARCH_POINTS, rng, MODERATE))
    time = cost(quick) + np.isnan(everyday(quick)).sum() / _SEARCH_POINTS * cost(program)
    if 2 * time > cost(usual) or worst_point.errors(known, program, quick).max() > allowed:
        return found
    trial = found.trial + worst_point.hunted(program, quick, formula, reference, bound, rng)
    # A point at which the program itself does worse counts in any case.
    sound = _shortcut_errors(quick, trial).max() <= allowed
    return replace(found, shortcut=quick if sound else found.shortcut, trial=trial)


def _search_points(known: TruePoints, formula: Op, space: Space) -> TruePoints:
    """Leave out the points on edges, which `edges.repair` handles, unless there is little else."""
    regular = np.isfinite(known.values(formula))
    inner = known.has_value & ~space.on_edge(known.values, regular)
    return known[inner if inner.sum() > len(known) / 4 else known.has_value]


def _work(measured: float, program: Op, arguments: int) -> float:
    """Count a round's work: the search's forms times its points, and the steps of its test."""
    steps = max(sum(1 for _ in walk(program)) * (arguments + 3), cost(program) / 2)
    return 1 + measured / _FORMS_PER_UNIT + steps / _STEPS_PER_UNIT


def _shortcut_errors(shortcut: Op | None, probe: TruePoints) -> Floats:
    if shortcut is None:
        return np.zeros(len(probe))
    return np.where(np.isnan(probe.values(shortcut)), 0, probe.errors(shortcut))


def _finish(
    program: Op,
    shortcut: Op,
    others: list[Op],
    expr: sp.Expr,
    space: Space,
    known: TruePoints,
    tolerance: float,
) -> tuple[Op, Op | None]:
    """Correct both programs on the edges. The shortcut stays only if it saves time."""
    program = edges.repair(
        program, known, space.edges, others, lambda op: known.errors(op) > tolerance
    )
    tests = [] if known.has_value.all() else list(_undefined_tests(expr))
    program, shortcut = (edges.nan_where_undefined(op, known, tests) for op in (program, shortcut))
    allowed = np.maximum(known.errors(program), tolerance)
    shortcut = edges.repair(
        shortcut,
        known,
        space.edges,
        [number(np.nan)],
        lambda op: _shortcut_errors(op, known) > allowed,
    )
    program, shortcut = pruned(program, space), with_near_kernels(pruned(shortcut, space))
    sound = (_shortcut_errors(shortcut, known) <= allowed).all()
    return program, shortcut if sound and cost(shortcut) < 0.9 * cost(program) else None


def finish_on_edges(
    program: Op,
    others: list[Op],
    starts: Sequence[sp.Expr],
    expr: sp.Expr,
    space: Space,
    known: TruePoints,
    bound: float,
) -> Op:
    """Correct on the edges a program that did not come from `synthesise`."""
    tolerance = bound * _MARGIN
    wrong = known.errors(program) > tolerance
    others = [*others, *_edge_programs([*starts], space, known, wrong, bound)]
    return _finish(program, program, others, expr, space, known, tolerance)[0]


def _edge_programs(
    starts: list[sp.Expr], space: Space, known: TruePoints, wrong: Mask, bound: float
) -> Iterator[Op]:
    """Yield programs for each edge that fails. There SymPy drops a term such as 0 log 0."""
    for edge in space.edges:
        here = known.values(edge.test) & known.has_value
        x = space.symbols.get(edge.name, sp.Symbol(edge.name))
        fixed = [_value_at(form, x, edge.place) for form in starts] if wrong[here].any() else []
        fixed = [form for form in fixed if not form.has(sp.nan, sp.zoo, sp.I)]
        yield from map(lower, fixed)
        finite = here & np.isfinite(known.true_values)
        if fixed and finite.sum() > 10:
            yield Search(fixed, Pool(known[finite], bound, cautious=True), _EDGE_BUDGET).run()


def _value_at(form: sp.Expr, x: sp.Symbol, place: sp.Expr) -> sp.Expr:
    """Substitute the place for x, or take the limit if that gives no value."""
    there = forms.substitute(form, {x: place})
    return series.limit(form, x, place) if there.has(sp.nan, sp.zoo) else there


def _undefined_tests(expr: sp.Expr) -> Iterator[Op]:
    """Yield, for each condition that a function in the formula needs, a test that it fails."""
    for node in dict.fromkeys(written.nodes(expr)):
        for need in needs(node):
            yield call("equal", where(lower(forms.from_expression(need)), 1.0, 0.0), 0.0)
