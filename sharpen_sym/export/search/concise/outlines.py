"""The forms from which a short program may be spelt."""

from collections.abc import Callable, Iterator
from functools import partial

import sympy as sp

from sharpen_sym.export.program import algebra, forms
from sharpen_sym.export.program.algebra import Sign
from sharpen_sym.export.program.forms import apply, hold, name_of
from sharpen_sym.export.search.rewrites import saddles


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

    weights, others = saddles.logarithms(total, sign, _by_factor)
    terms = (term.as_coeff_Mul() for term in total.args)
    # Each gamma function below the line has a count, also where its c log(c) cancels.
    below = [-k * f.args[0].as_coeff_Add()[1] for k, f in terms if name_of(f) == "lgamma" and k < 0]
    for counts in filter(None, [below, *saddles.counts_among(weights)]):
        if (found := saddles.around(counts, weights, others, deviance)) is not None:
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
