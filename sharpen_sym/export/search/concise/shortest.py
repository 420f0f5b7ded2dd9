"""Choose among the spellings of a formula by their errors and their length, and hunt the best."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import sympy as sp

from sharpen_sym.export.accuracy import fresh_points, hunt
from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.truth import Probe, Reference
from sharpen_sym.export.languages import xla
from sharpen_sym.export.languages.dialects import PYTHON
from sharpen_sym.export.languages.statements import helpers, statements
from sharpen_sym.export.program import forms
from sharpen_sym.export.program.algebra import Sign
from sharpen_sym.export.program.graph import Op, walk
from sharpen_sym.export.program.instructions import price
from sharpen_sym.export.program.lowering import lower
from sharpen_sym.export.program.wide import Widener
from sharpen_sym.export.search import regimes
from sharpen_sym.export.search.concise.outlines import outlines
from sharpen_sym.export.search.concise.spelling import Speller
from sharpen_sym.export.search.regimes import Measured, rank
from sharpen_sym.export.search.rewrites.rewriting import Rewriter
from sharpen_sym.export.search.synthesis import Synthesis, completed

_ROUNDS, _PASSES, _MORE_POINTS = 3, 3, 2_000
_REFINED, _FIRST = 4, 6  # forms: the best as first spelt, and the likeliest
_LARGEST_FORM, _DEAREST_STEP = 150, 1_000  # beyond these, no source is short anyway


def shortest(
    expr: sp.Expr, found: Synthesis, corners: Probe, bound: float, *, flushes: bool = False
) -> Synthesis | None:
    """An accurate program in plain floats, if there is one that is better than what was found.

    Its trial also has the points that it was chosen on.
    If it `flushes`, it is for a machine that takes subnormal numbers for 0.
    """
    space, rng = found.space, np.random.default_rng(1)
    start = forms.from_expression(expr, space.symbols, decide=space.decides)
    reference = Reference(expr, space)

    def usable(probe: Probe) -> Probe:
        return probe.without_subnormals() if flushes else probe

    def errors(probe: Probe, program: Op) -> Floats:
        return probe.errors(xla.flushed(program) if flushes else program) / bound

    known = usable(corners + found.trial)
    sign = cache(Rewriter(known.values, Widener(known.values), approximate=False).sign)
    plain = [form for form in found.plain_forms if forms.size(form) <= _LARGEST_FORM]
    starts = list(dict.fromkeys(outlines(start, plain, sign)))
    for _ in range(_ROUNDS):
        inner = known[known.has_value]
        ranked = _spelt(starts, partial(errors, inner), sign)
        others = [measured.program for measured in ranked]
        joined = regimes.combine(ranked, inner.values, list(inner.columns), lambda op: op)
        finalists = [
            completed(op, others, [start], expr, space, known, bound)
            for op in dict.fromkeys([others[0], joined])
        ]
        program = min(finalists, key=lambda op: ((errors(known, op) > 1).sum(), length(op)))
        missed, before = (errors(known, op) > 1 for op in (program, found.program))
        better = before.any() or length(program) < length(found.program)
        if missed.any() or not better:
            return None
        # A hunt does not see into kernels, of which such a program is largely made.
        fresh = reference.probe(fresh_points.typical(space, _MORE_POINTS, rng))
        fresh = usable(fresh + hunt.hunted(program, None, lower(start), reference, bound, rng))
        if errors(fresh, program).max(initial=0) <= 1:
            trial = replace(known + fresh, unsettled=found.trial.unsettled)
            return Synthesis(program, None, space, trial, found.plain_forms)
        known += fresh
    return None


def may_be_short(expr: sp.Expr) -> bool:
    form = forms.from_expression(expr)
    cheap = max(map(price, walk(lower(form)))) < _DEAREST_STEP
    return bool(form.free_symbols) and cheap and forms.size(form) <= _LARGEST_FORM


def length(program: Op) -> int:
    """Of its source, in characters."""
    names = {op.data: op.data for op in walk(program) if op.name == "argument"}
    lines, values = statements([program], names, PYTHON)
    return sum(map(len, [*lines, *values, *helpers([program], PYTHON).values()]))


def _spelt(starts: Sequence[sp.Expr], errors: Callable[[Op], Floats], sign: Sign) -> list[Measured]:
    """The best spelling of each form that has promise, the best first."""

    @cache
    def measured(program: Op) -> Measured:
        return Measured(program, errors(program), _weight(program))

    def refined(form: sp.Expr) -> Measured:
        """One choice at a time, for as long as that gains."""
        chosen: dict[Hashable, int] = {}
        best = measured((speller := Speller(chosen, sign))(form))
        for _ in range(_PASSES):
            before = best
            for key, ways in reversed(speller.ways.items()):  # inner steps before what guards them
                for way in range(ways):
                    other = Speller(chosen | {key: way}, sign)
                    if rank(tried := measured(other(form))) < rank(best):
                        best, speller, chosen = tried, other, chosen | {key: way}
            if best is before:
                break
        return best

    promising = sorted(starts, key=lambda form: rank(measured(Speller({}, sign)(form))))
    return sorted(map(refined, dict.fromkeys([*promising[:_REFINED], *starts[:_FIRST]])), key=rank)


def _weight(program: Op) -> float:
    """A quick guess at its length, on the scale of `Measured.cost`. A shared step needs a line."""
    ops = list(walk(program))
    uses = Counter(arg for op in ops for arg in op.args if arg.args)
    lines = sum(op.name == "where" or uses[op] > 1 for op in ops)
    return 10 * (len(ops) + lines) + sum(_helper_length(op.name, len(op.args)) for op in ops)


@cache
def _helper_length(name: str, count: int) -> int:
    probe = Op(name, (lower(sp.Symbol("x")),) * count)
    return sum(map(len, helpers([probe], PYTHON).values())) // 2
