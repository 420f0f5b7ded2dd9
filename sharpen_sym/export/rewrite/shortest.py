"""Choose among the spellings of a formula by their errors and their length, and hunt the best."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import sympy as sp

from sharpen_sym.export.backends.jax import flushed
from sharpen_sym.export.backends.python import PYTHON
from sharpen_sym.export.backends.statements import helpers, statements
from sharpen_sym.export.error import test_points, worst_point
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.truth import Probe, Reference
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import apply, hold, name_of
from sharpen_sym.export.ir.graph import Op, walk
from sharpen_sym.export.ir.instructions import price
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener
from sharpen_sym.export.rewrite import regimes, saddle_point
from sharpen_sym.export.rewrite.regimes import Measured, rank
from sharpen_sym.export.rewrite.rewriting import Rewriter
from sharpen_sym.export.rewrite.spelling import Speller
from sharpen_sym.export.rewrite.synthesis import Synthesis, completed


def outlines(start: sp.Expr, found: list[sp.Expr], sign: Sign) -> Iterator[sp.Expr]:
    """`found` are the plain forms of the main search."""
    yield start
    split = _bottom_up(
        start, lambda node: algebra.logs(node.args[0], sign) if name_of(node) == "log" else node
    )
    if split.is_Add and any(name_of(part) == "lgamma" for part in forms.parts(split)):
        yield from _by_deviances(split, sign)
        yield from _by_pairs(split, sign)
    yield split
    yield from (_bottom_up(start, partial(_by_one_plus, place)) for place in (0, 1))
    for form in (start, split, *found):
        if not any(name_of(part) == "polynomial" for part in forms.parts(form)):
            yield from (form, _bottom_up(form, _by_size))
            yield from (_joined(form, sign, inner) for inner in (False, True) if form.is_Add)


def _bottom_up(form: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    return change(forms.rebuild(form, [_bottom_up(arg, change) for arg in form.args]))


def _by_one_plus(place: int, node: sp.Expr) -> sp.Expr:
    """Each factor a + b of a logarithm's argument as a (1 + b/a), with a at that place."""
    if name_of(node) != "log":
        return node
    product = sp.S.One
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(node.args[0])):
        if len(base.args) == 2 and base.is_Add and all(x.is_positive and x != 1 for x in base.args):
            base = base.args[place] * (1 + base.args[1 - place] / base.args[place])
        product *= base**power
    return apply("log", product)


def _by_size(node: sp.Expr) -> sp.Expr:
    """max(x, 0) by x and |x|, of which the first may cancel."""
    if name_of(node) != "maximum" or sp.S.Zero not in node.args:
        return node
    return sum(node.args) / 2 + apply("abs", sum(node.args)) / 2


def _by_factor(c: sp.Expr, shift: int, sign: Sign) -> sp.Expr:
    """lgamma(c + shift), in a form that holds down to c = 0."""
    return (c - 1 + shift) * algebra.logs(c, sign) - c + apply("log", apply("stirling_factor", c))


def _by_deviances(total: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Loader's form: one logarithm of a product, less a deviance for each count."""

    def deviance(c: sp.Expr, r: sp.Expr) -> sp.Expr:
        gap = algebra.lowest_terms(c * (r - 1)) or c * (r - 1)
        return apply("deviance", hold(c), hold(gap), hold(c * r))

    weights, others = saddle_point.logarithms(total, sign, _by_factor)
    terms = (term.as_coeff_Mul() for term in total.args)
    # Each gamma function below the line has a count, also where its c log(c) cancels.
    below = [-k * f.args[0].as_coeff_Add()[1] for k, f in terms if name_of(f) == "lgamma" and k < 0]
    for counts in filter(None, [below, *saddle_point.counts_among(weights)]):
        if (found := saddle_point.around(counts, weights, others, deviance)) is not None:
            yield _joined(found, sign, inner=False)


def _by_pairs(total: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Each lgamma(a) - lgamma(b) whose a - b has fewer arguments, without what cancels in it."""
    calls = [(t.as_coeff_Mul()) for t in total.args if name_of(t.as_coeff_Mul()[1]) == "lgamma"]
    paired = total
    while pair := next(
        (
            ((k, f), (m, g))
            for k, f in calls
            for m, g in calls
            if k == -m
            and sign(gap := f.args[0] - g.args[0]) > 0
            and gap.free_symbols < f.free_symbols
        ),
        None,
    ):
        (k, f), (_, g) = pair
        calls = [call for call in calls if call not in pair]
        a, b = f.args[0], g.args[0]
        factors = apply("stirling_factor", a) / apply("stirling_factor", b)
        rise = b * apply("log1p", (a - b) / b) + (a - b) * (apply("log", a) - 1)
        paired += k * (rise + apply("log", factors * b / a)) - k * f + k * g
    if paired is not total:
        yield from (_joined(paired, sign, inner) for inner in (False, True))


def _joined(total: sp.Expr, sign: Sign, inner: bool) -> sp.Expr:
    """The logarithms with constant weights as one, in which large factors cancel without loss.

    If `inner`, so is the constant part of any other weight.
    """
    product, rest = sp.S.One, sp.S.Zero
    for term in sp.Add.make_args(total):
        weight, u = algebra.split_log(term) or (term, None)
        constant, varying = sp.expand_mul(weight).as_coeff_Add(rational=True)
        if u is not None and constant.q <= 2 and (inner or not varying):
            product *= sp.Mul(*(_unscaled(f) ** constant for f in sp.Mul.make_args(u)))
            term = varying * apply("log", u)
        rest += term
    # Stirling's factors never leave the range of floats together.
    tame = sp.Mul(*(f for f in product.args if name_of(f.as_base_exp()[0]) == "stirling_factor"))
    bundled = product.is_Mul and tame.is_Mul and tame != product
    return rest + apply("log", product / tame * hold(tame) if bundled else product)


def _unscaled(factor: sp.Expr) -> sp.Expr:
    """With the number taken out of a sum, so that n/2 + 1/2 and n + 1 are one quantity."""
    base, power = factor.as_base_exp()
    content, rest = base.as_content_primitive(radical=False) if base.is_Add else (1, base)
    return content**power * rest**power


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
        return probe.errors(flushed(program) if flushes else program) / bound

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
        fresh = reference.probe(test_points.typical(space, _MORE_POINTS, rng))
        fresh = usable(
            fresh + worst_point.hunted(program, None, lower(start), reference, bound, rng)
        )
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
