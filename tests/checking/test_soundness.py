"""Properties of the checker on random expressions."""

from contextlib import suppress

import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sharpen_sym import verify
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.proof.known_bounds import covering_facts
from sharpen_sym.checking.proof.proving import quick_proof
from sharpen_sym.checking.repair.edit import material_of
from sharpen_sym.checking.repair.slips import edits
from sharpen_sym.errors import Unreadable
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.editable_trees import EditableTrees
from sharpen_sym.results.claim import Claim

pytestmark = pytest.mark.slow

x, y = sp.symbols("x y")
DOMAIN = read_domain(["x > 0", "0 < y < 1"])
POINTS = [
    {x: sp.Rational(a, 7), y: sp.Rational(b, 11)} for a, b in [(1, 9), (7, 1), (17, 4), (29, 10)]
]

positive = st.recursive(
    st.sampled_from([x, y, 1 - y, sp.Integer(2), sp.Rational(1, 3)]),
    lambda inner: st.one_of(
        st.builds(lambda a, b: a + b, inner, inner),
        st.builds(lambda a, b: a * b, inner, inner),
        st.builds(lambda a, b: a / b, inner, inner),
        st.builds(lambda a, k: a**k, inner, st.sampled_from([2, sp.S.Half, -y])),
        st.builds(lambda a: sp.exp(-a), inner),
        st.builds(lambda a: sp.log(1 + a), inner),
        st.builds(lambda a: sp.gamma(a + y), inner),
    ),
    max_leaves=5,
)
real = st.one_of(
    positive, st.builds(lambda a, b: a - b, positive, positive), st.builds(sp.log, positive)
)
rewritings = st.sampled_from(
    [
        sp.expand,
        sp.together,
        sp.factor_terms,
        sp.expand_func,
        lambda e: sp.expand_log(e, force=True),
    ]
)


def value(expr, point):
    return sp.N(expr.subs(point), 30)


@given(real, rewritings)
def test_a_valid_rewriting_is_never_refuted(expr, rewrite):
    other = rewrite(expr)
    assume(
        all(value(other, point).is_real for point in POINTS) and not other.has(sp.log(y - 1), sp.I)
    )
    verdict = judge(Claim(sp.Eq(expr, other, evaluate=False), DOMAIN), seconds=3)
    assert verdict.status != "refuted", verdict


def edited(expr, other):
    """Each expression that one edit gives, with the symbols of `other` at hand."""
    trees = EditableTrees(expr, other)
    material = material_of(*trees.trees, trees.resolver, has_arrays=False)
    found = []
    for edit in edits(trees.trees[0], material):
        with suppress(Unreadable):
            found.append(trees.expr(edit.side))
    return found


@settings(max_examples=100)
@given(real, st.integers(0, 10**6))
def test_a_real_mutation_is_never_proved(expr, choice):
    options = edited(expr, x * y)
    claim = sp.Eq(expr, options[choice % len(options)], evaluate=False)
    gaps = [abs(value(claim.lhs, point) - value(claim.rhs.doit(), point)) for point in POINTS]
    assume(any(gap.is_comparable and gap > 1e-12 for gap in gaps))
    assert quick_proof(claim, DOMAIN) is None
    assert judge(Claim(claim, DOMAIN), seconds=3).status == "refuted"


@settings(max_examples=100)
@given(real, real)
def test_the_signs_found_include_the_true_ones(first, second):
    expr = first - second
    (facts,) = covering_facts(DOMAIN)
    found = [value(expr, point) for point in POINTS]
    assert {int(sp.sign(v)) for v in found if abs(v) > 1e-20} <= facts.signs(expr)


def test_the_exponent_of_e_is_read():
    bump = "max(0, 1 - abs(x - 37))"
    assert verify(f"{bump}/e = {bump}*exp(e)").status == "refuted"
