import pickle
import re
from pathlib import Path

import pytest
import sympy as sp
from flint import ctx

from sharpen_sym import stats
from sharpen_sym.catalog.distributions import families
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.values import Point, ball
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, unfold

x, a, b = sp.symbols("x a b")
normal = stats.normal
MANUAL = (Path(__file__).parents[2] / "docs" / "distributions.md").read_text(encoding="utf-8")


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


def test_the_manual_lists_each_law_with_its_parameters_and_defaults():
    listed = re.findall(r"(?m)^\| `(\w+)` \| `(.*?)` \|.*\| (yes|no) \|$", MANUAL)
    expected = []
    for name, family in families().items():
        assert getattr(stats, name).family is family
        defaults = [""] * len(family.parameters) + [f"={value}" for value in family.defaults]
        pairs = zip(family.parameters, defaults[len(family.defaults) :], strict=True)
        signature = ", ".join(each.name + default for each, default in pairs)
        expected.append((name, signature, "no" if family.inverse is None else "yes"))
    assert listed == expected


def test_the_manual_gives_each_laws_mean():
    for name, mean in re.findall(r"(?m)^\| `(\w+)` \|.*\| `(.*?)` \| \w+ \|$", MANUAL):
        family = families()[name]
        values = [
            sp.Rational(2, 7) if p.name in ("p", "low") else 3 + k
            for k, p in enumerate(family.parameters)
        ]
        named = {sp.Symbol(p.name): sp.S(v) for p, v in zip(family.parameters, values, strict=True)}
        ends = (family.at(end, 0, *values) for end in family.support)
        over = sp.Sum if family.discrete else sp.Integral
        moment = written.build(over, [x * family.at(family.density, x, *values), (x, *ends)])
        with ctx.workprec(48):
            found, stated = (
                ball(evaluate(e, Point({})))
                for e in (moment, written.substitute(read_formula(mean), named))
            )
        assert found.overlaps(stated) and found.rad() < 1e-4 * (1 + abs(stated)), name
