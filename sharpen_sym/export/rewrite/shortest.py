"""Look for an accurate program in plain floats whose exported source is short.

The main search aims at accuracy and speed, and its wide arithmetic is long to read. Here a few
forms are written out directly (`_start_forms`), the choices of spelling.py are tuned for each, and
the best is tested on fresh points. If it fails, the caller keeps what the main search found.

A *form* is a SymPy expression that can be rewritten (ir/forms.py), and a *program* is a graph of
float operations. *Wide* arithmetic carries values as m 2^e. A *trial* or *probe* is a set of points
with their true values, and the *corners* are such points near the ends of the range of floats.
Errors are divided by the bound, so one above 1 is a miss. To try another form, yield it from
`_start_forms`. `stirling_factor(x)` is x!/(x/e)^x. For counts and deviances, see special_forms.py.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import sympy as sp

from sharpen_sym.export.backends.jax import flushed
from sharpen_sym.export.backends.python import PYTHON
from sharpen_sym.export.backends.statements import helpers, statements
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import apply, hold, name_of, operand
from sharpen_sym.export.ir.graph import Op, price, walk
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener
from sharpen_sym.export.rewrite import regimes, special_forms
from sharpen_sym.export.rewrite.regimes import Measured, rank
from sharpen_sym.export.rewrite.rewriting import Rewriter
from sharpen_sym.export.rewrite.spelling import Speller
from sharpen_sym.export.rewrite.synthesis import Synthesis, finish_on_edges

_Term = tuple[sp.Expr, sp.Expr]  # a number, and the call that it multiplies

_ROUNDS = 3  # of choosing a program and testing it
_PASSES = 3  # over the choices of one form
_MORE_POINTS = 2_000  # fresh ones, in each round
_REFINED, _FIRST = 4, 6  # forms to tune: the best before tuning, and the first proposed
_MAX_FORM_SIZE, _MAX_STEP_COST = 150, 1_000  # beyond these, no source is short anyway


def shortest(
    expr: sp.Expr, found: Synthesis, corners: TruePoints, bound: float, *, flushes: bool = False
) -> Synthesis | None:
    """Return an accurate program in plain floats, if there is one that beats `found`.

    Its trial also has the points that it was chosen on. If it `flushes`, it is for a machine
    that takes subnormal numbers for 0.
    """
    space, rng = found.space, np.random.default_rng(1)
    start = forms.from_expression(expr, space.symbols, decide=space.decides)
    reference = Reference(expr, space)

    def usable(probe: TruePoints) -> TruePoints:
        return probe.without_subnormals() if flushes else probe

    def errors(probe: TruePoints, program: Op) -> Floats:
        return probe.errors(flushed(program) if flushes else program) / bound

    known = usable(corners + found.trial)
    sign = cache(Rewriter(known.values, Widener(known.values), approximate=False).sign)
    plain = [form for form in found.plain_forms if forms.size(form) <= _MAX_FORM_SIZE]
    starts = list(dict.fromkeys(_start_forms(start, plain, sign)))
    for _ in range(_ROUNDS):
        inner = known[known.has_value]
        ranked = _best_spellings(starts, partial(errors, inner), sign)
        others = [measured.program for measured in ranked]
        joined = regimes.combine(ranked, inner.values, list(inner.columns), lambda op: op)
        finalists = [
            finish_on_edges(op, others, [start], expr, space, known, bound)
            for op in dict.fromkeys([others[0], joined])
        ]
        program = min(finalists, key=lambda op: ((errors(known, op) > 1).sum(), source_length(op)))
        missed, before = (errors(known, op) > 1 for op in (program, found.program))
        better = before.any() or source_length(program) < source_length(found.program)
        if missed.any() or not better:
            return None
        # The search for the worst point does not see into kernels, so add random points.
        fresh = reference.probe(worst_point.typical(space, _MORE_POINTS, rng))
        fresh = usable(
            fresh + worst_point.hunted(program, None, lower(start), reference, bound, rng)
        )
        if errors(fresh, program).max(initial=0) <= 1:
            trial = replace(known + fresh, unsettled=found.trial.unsettled)
            return Synthesis(program, None, space, trial, found.plain_forms)
        known += fresh
    return None


def may_be_short(expr: sp.Expr) -> bool:
    """Whether the formula is small and cheap enough for `shortest` to be worth trying."""
    form = forms.from_expression(expr)
    cheap = max(map(price, walk(lower(form)))) < _MAX_STEP_COST
    return bool(form.free_symbols) and cheap and forms.size(form) <= _MAX_FORM_SIZE


def source_length(program: Op) -> int:
    """Count the characters of the program's source in Python."""
    names = {op.data: op.data for op in walk(program) if op.name == "argument"}
    lines, values = statements([program], names, PYTHON)
    return sum(map(len, [*lines, *values, *helpers([program], PYTHON).values()]))


def _start_forms(start: sp.Expr, found: list[sp.Expr], sign: Sign) -> Iterator[sp.Expr]:
    """Yield the forms to try, likeliest first. `found` are the main search's plain forms."""
    yield start
    split = _bottom_up(
        start, lambda node: algebra.logs(operand(node), sign) if name_of(node) == "log" else node
    )
    if split.is_Add and any(name_of(part) == "lgamma" for part in forms.parts(split)):
        yield from _by_deviances(split, sign)
        yield from _by_pairs(split, sign)
    yield split
    yield from (_bottom_up(start, partial(_by_one_plus, place)) for place in (0, 1))
    for form in (start, split, *found):
        if not forms.has_series(form):
            yield from (form, _bottom_up(form, _max_by_abs))
            yield from (_join_constant_logs(form, inner) for inner in (False, True) if form.is_Add)


def _bottom_up(form: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    return change(forms.rebuild(form, [_bottom_up(arg, change) for arg in form.args]))


def _by_one_plus(place: int, node: sp.Expr) -> sp.Expr:
    """Write each factor a + b inside a logarithm as a (1 + b/a), where a is term `place`."""
    if name_of(node) != "log":
        return node
    product = sp.S.One
    for base, power in algebra.powers_of(operand(node)):
        if len(base.args) == 2 and base.is_Add and all(x.is_positive and x != 1 for x in base.args):
            a, b = base.args if place == 0 else base.args[::-1]
            base = a * (1 + b / a)
        product *= base**power
    return apply("log", product)


def _max_by_abs(node: sp.Expr) -> sp.Expr:
    """Write max(x, 0) as x/2 + |x|/2, of which the first term may cancel."""
    if name_of(node) != "maximum" or sp.S.Zero not in node.args:
        return node
    return sum(node.args) / 2 + apply("abs", sum(node.args)) / 2


def _stirling_with_factor(c: sp.Expr, shift: int, sign: Sign) -> sp.Expr:
    """Write lgamma(c + shift) in a form that holds down to c = 0."""
    return (c - 1 + shift) * algebra.logs(c, sign) - c + apply("log", apply("stirling_factor", c))


def _by_deviances(total: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Yield Loader's form: one logarithm of a product, less a deviance for each count."""

    def deviance(c: sp.Expr, r: sp.Expr) -> sp.Expr:
        gap = algebra.lowest_terms(c * (r - 1)) or c * (r - 1)
        return apply("deviance", hold(c), hold(gap), hold(c * r))

    weights, others = special_forms.collect_logs(total, sign, _stirling_with_factor)
    # Each gamma function below the line has a count, also where its c log(c) cancels.
    below = [-k * operand(f).as_coeff_Add()[1] for k, f in _lgamma_terms(total) if k < 0]
    for counts in filter(None, [below, *special_forms.counts_among(weights)]):
        if (found := special_forms.saddle_form(counts, weights, others, deviance)) is not None:
            yield _join_constant_logs(found, inner=False)


def _lgamma_terms(total: sp.Expr) -> list[_Term]:
    terms = (term.as_coeff_Mul() for term in total.args)
    return [(k, f) for k, f in terms if name_of(f) == "lgamma"]


def _opposite_pair(terms: list[_Term], sign: Sign) -> tuple[_Term, _Term] | None:
    """Find k lgamma(a) and -k lgamma(b) for which a - b is positive and has fewer arguments."""
    for k, f in terms:
        for m, g in terms:
            if k == -m:
                gap = operand(f) - operand(g)
                if sign(gap) > 0 and gap.free_symbols < f.free_symbols:
                    return (k, f), (m, g)
    return None


def _by_pairs(total: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Write each lgamma(a) - lgamma(b) by Stirling's formula, without what cancels in it."""
    terms, paired = _lgamma_terms(total), total
    while pair := _opposite_pair(terms, sign):
        (k, f), (_, g) = pair
        terms = [term for term in terms if term not in pair]
        a, b = operand(f), operand(g)
        factors = apply("stirling_factor", a) / apply("stirling_factor", b)
        rise = b * apply("log1p", (a - b) / b) + (a - b) * (apply("log", a) - 1)
        paired += k * (rise + apply("log", factors * b / a)) - k * f + k * g
    if paired is not total:
        yield from (_join_constant_logs(paired, inner) for inner in (False, True))


def _join_constant_logs(total: sp.Expr, inner: bool) -> sp.Expr:
    """Join the logarithms with constant weights, so that large factors cancel without loss.

    If `inner`, the constant part of any other weight joins them too.
    """
    product, rest = sp.S.One, sp.S.Zero
    for term in sp.Add.make_args(total):
        weight, u = algebra.split_log(term) or (term, None)
        constant, varying = sp.expand_mul(weight).as_coeff_Add(rational=True)
        if u is not None and constant.q <= 2 and (inner or not varying):
            product *= sp.Mul(*(_pull_out_number(f) ** constant for f in sp.Mul.make_args(u)))
            term = varying * apply("log", u)
        rest += term
    # Stirling's factors never leave the range of floats together.
    stirling = sp.Mul(
        *(f for f in product.args if name_of(f.as_base_exp()[0]) == "stirling_factor")
    )
    bundled = product.is_Mul and stirling.is_Mul and stirling != product
    return rest + apply("log", product / stirling * hold(stirling) if bundled else product)


def _pull_out_number(factor: sp.Expr) -> sp.Expr:
    """Take the number out of a sum, so that n/2 + 1/2 and n + 1 are one quantity."""
    base, power = factor.as_base_exp()
    content, rest = base.as_content_primitive(radical=False) if base.is_Add else (1, base)
    return content**power * rest**power


def _best_spellings(
    starts: Sequence[sp.Expr], errors: Callable[[Op], Floats], sign: Sign
) -> list[Measured]:
    """Return the best spelling of each promising form, the best first."""

    @cache
    def measured(program: Op) -> Measured:
        return Measured(program, errors(program), _rough_length(program))

    def refine(form: sp.Expr) -> Measured:
        """Change one choice at a time, for as long as that gains."""
        chosen: dict[Hashable, int] = {}
        speller = Speller(chosen, sign)
        best = measured(speller(form))
        for _ in range(_PASSES):
            before = best
            for key, ways in reversed(speller.ways.items()):  # inner steps before what guards them
                for way in range(ways):
                    other = Speller(chosen | {key: way}, sign)
                    tried = measured(other(form))
                    if rank(tried) < rank(best):
                        best, speller, chosen = tried, other, chosen | {key: way}
            if best is before:
                break
        return best

    promising = sorted(starts, key=lambda form: rank(measured(Speller({}, sign)(form))))
    return sorted(map(refine, dict.fromkeys([*promising[:_REFINED], *starts[:_FIRST]])), key=rank)


def _rough_length(program: Op) -> float:
    """Guess the source's length, on the scale of `Measured.cost`. A shared step needs a line."""
    ops = list(walk(program))
    uses = Counter(arg for op in ops for arg in op.args if arg.args)
    lines = len([op for op in ops if op.name == "where" or uses[op] > 1])
    return 10 * (len(ops) + lines) + sum(_helper_length(op.name, len(op.args)) for op in ops)


@cache
def _helper_length(name: str, count: int) -> int:
    step = Op(name, (lower(sp.Symbol("x")),) * count)
    return sum(map(len, helpers([step], PYTHON).values())) // 2
