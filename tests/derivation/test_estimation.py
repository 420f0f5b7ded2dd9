import pytest
import sympy as sp
from scipy import stats as scipys

from sharpen_sym import Derivation, stats

pytestmark = pytest.mark.slow

i, n = sp.symbols("i n")


@pytest.fixture
def d():
    return Derivation("A test")


def total(term):
    return sp.Sum(term, (i, 1, n))


def statuses(d):
    return [str(verdict.status) for verdict in d.check().verdicts.values()]


def test_a_maximum_over_data_is_proved(d):
    y, rate = d.data("y", "y_i > 0"), d.symbol("rate", "rate > 0")
    assert d.argmax(n * sp.log(rate) - rate * total(y[i]), rate) == n / total(y[i])
    assert set(statuses(d)) == {"proved"}


def test_results_speak_of_the_authors_statistics(d):
    x, y, a, b = d.data("x"), d.data("y"), d.symbol("a"), d.symbol("b")
    x_bar, y_bar = d.define("x_bar", total(x[i]) / n), d.define("y_bar", total(y[i]) / n)
    sxx = d.define("S_xx", total((x[i] - x_bar) ** 2))
    sxy = d.define("S_xy", total((x[i] - x_bar) * (y[i] - y_bar)))
    fit = d.argmin(total((y[i] - a - b * x[i]) ** 2), (a, b), where=sxx > 0)
    assert fit == (y_bar - x_bar * sxy / sxx, sxy / sxx)
    assert set(statuses(d)) == {"proved"}


def test_an_estimate_that_may_leave_the_domain_says_what_it_needs(d):
    y, rate = d.data("y", "y_i >= 0"), d.symbol("rate", "rate > 0")
    d.argmax(total(y[i]) * sp.log(rate) - n * rate, rate)
    (verdict,) = d.check().verdicts.values()
    assert verdict.status == "undecided"
    assert "only if Sum(y[i], (i, 1, n))/n > 0" in verdict.reason


def test_an_end_that_fails_is_never_the_estimate(d):
    x, t = d.symbol("x"), d.symbol("t", "t >= 0")
    assert "only if x >= 0" in d.argmin((x - t) ** 2, t).problem
    assert d.argmin((x - t) ** 2, t, where=x < 0) == 0


@pytest.mark.parametrize("local", [False, True])
def test_a_saddle_is_no_maximum(d, local):
    x, y = d.symbol("x"), d.symbol("y")
    assert str(d.argmax(3 * x * y - x**2 - y**2, (x, y), local=local)) == "(?, ?)"
    assert statuses(d) == ["undecided"]


def test_one_variable_may_bound_another(d):
    p, q = d.symbol("p", "0 < p < 1 - q"), d.symbol("q", "0 < q < 1")
    shares = d.argmax(sp.log(p) + 2 * sp.log(q) + 3 * sp.log(1 - p - q), (p, q))
    assert shares == (sp.Rational(1, 6), sp.Rational(1, 3))
    assert set(statuses(d)) == {"proved"}


def test_a_local_maximum_passes_as_such(d):
    x, y = d.symbol("x"), d.symbol("y")
    assert d.argmax(x**3 - 3 * x - (y - x) ** 2, (y, x), local=True) == (-1, -1)
    checked = d.check()
    assert checked.passed
    assert "local maximum" in [*checked.verdicts][-1].reason


def test_a_solution_without_a_closed_form_is_a_root(d):
    a, s = d.symbol("a", "a > 0"), d.symbol("s")
    root = d.solve(sp.log(a) - sp.digamma(a), s, a)
    assert float(root.subs(s, sp.EulerGamma)) == pytest.approx(1, rel=1e-14)
    d.chain(root.subs(s, sp.Rational(1, 2))).approx("1.138")
    d.chain(root.subs(s, sp.Rational(1, 2))).approx("1.139")
    d.chain(sp.Derivative(root, s).subs(s, sp.EulerGamma)).approx("-1.5505")  # 1/(1 - π²/6)
    assert statuses(d) == ["proved", "tested", "refuted", "tested"]


@pytest.mark.parametrize("gap", [lambda x: sp.cos(x) - x / 9, lambda x: sp.floor(x) + x - 1.5])
def test_several_roots_or_a_jump_are_not_one_root(d, gap):
    d.solve(gap(x := d.symbol("x")), 0, x)
    assert statuses(d) == ["undecided"]


def test_two_estimates_may_be_roots(d):
    y, a, b = d.data("y", "0 < y_i < 1"), d.symbol("a", "a > 0"), d.symbol("b", "b > 0")
    fit = d.argmax(total(sp.log(stats.beta.pdf(y[i], a, b))), (a, b), local=True)
    sample = [0.1, 0.5, 0.3]
    expected = scipys.beta.fit(sample, floc=0, fscale=1)[:2]
    assert sp.lambdify((y, n), fit)(sample, 3) == pytest.approx(expected)


def test_the_information_gives_a_variance(d):
    k, rate = d.symbol("k"), d.symbol("rate", "rate > 0")
    information = d.information(stats.poisson.pdf(k, rate), rate, (k, 0, sp.oo), discrete=True)
    assert information == 1 / rate
    assert d.delta_method(sp.sqrt(rate), rate, 9 * information) == sp.Rational(1, 36)
    assert d.delta_method(k * rate, (k, rate), sp.Matrix([[2, 1], [1, 1]])).equals(
        rate**2 - 2 * k * rate + 2 * k**2
    )
    assert statuses(d) == ["tested", "proved", "proved"]
    with pytest.raises(ValueError, match="must be 2 by 2"):
        d.delta_method(rate, (k, rate), information)


def test_a_positive_result_has_no_minus_in_front(d):
    p, m = d.symbol("p", "0 < p < 1"), d.symbol("m", "m > 0")
    assert d.delta_method(sp.log(p), p, m * (1 - p) / p**2) == 1 / m / (1 - p)
