import pickle

import pytest
import sympy as sp

from sharpen_sym import stats
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.definition import Definition, unfold
from sharpen_sym.model.laws.distributions import families

x, a, b = sp.symbols("x a b")
normal = stats.normal


def test_a_law_opens_to_its_formula_after_substitution_and_pickling():
    call = stats.gamma.pdf(x, a).subs(a, b + 1)
    for copy in (pickle.loads(written.dumps(call)), pickle.loads(pickle.dumps(call))):
        assert copy == call
        assert unfold(copy) == families()["gamma"].pdf(x, b + 1, 1)


def test_sympy_takes_a_law_for_its_formula():
    assert sp.Integral(x**2 * normal.pdf(x), (x, -sp.oo, sp.oo)).doit() == 1
    assert sp.simplify(normal.cdf(x).diff(x) - normal.pdf(x)) == 0
    assert sp.limit(normal.cdf(x), x, sp.oo) == 1
    assert sp.solve(stats.logistic.cdf(x) - sp.Rational(1, 2), x) == [0]
    assert normal.pdf(x).series(x, 0, 2).removeO() == 1 / sp.sqrt(2 * sp.pi)
    assert normal.cdf(1) > 0.84


@pytest.mark.parametrize("module", [None, "math", "mpmath", "scipy"])
def test_a_folded_call_has_a_value(module):
    tail = Definition("sin", (x, a), 1 - normal.cdf(x / a), shown=1)
    assert sp.lambdify((x, a), 2 * tail(x), module)(2, 2) == pytest.approx(0.3173105079)
    assert float(tail(2).subs(a, 2)) == pytest.approx(0.1586552539)
