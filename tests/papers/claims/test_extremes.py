"""Missing moments, extreme parameters and rare outcomes."""

from fractions import Fraction

import pytest
from scipy import stats

from sharpen_sym.catalog.distributions import families, family_names
from sharpen_sym.checking.worlds.operations import LOG_DENSITIES
from sharpen_sym.expr.claims import read_objects
from sharpen_sym.papers.claims.deciding import decide
from sharpen_sym.papers.claims.remedies import find_conditions

DISTRIBUTIONS = {
    "N(1, 4)": stats.norm(1, 2),
    "LogNormal(1, 1/2)": stats.lognorm(0.5, scale=2.718281828459045),
    "Uniform(1, 5)": stats.uniform(1, 4),
    "Exponential(4)": stats.expon(scale=1 / 4),
    "Gamma(3, 2)": stats.gamma(3, scale=1 / 2),
    "InvGamma(8, 2)": stats.invgamma(8, scale=2),
    "ChiSq(3)": stats.chi2(3),
    "Beta(2, 3)": stats.beta(2, 3),
    "t(9)": stats.t(9),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "Logistic(1, 2)": stats.logistic(1, 2),
    "Weibull(2, 3)": stats.weibull_min(2, scale=3),
    "Bernoulli(1/4)": stats.bernoulli(1 / 4),
    "Binomial(8, 1/4)": stats.binom(8, 1 / 4),
    "Poisson(3)": stats.poisson(3),
    "Geometric(1/4)": stats.geom(1 / 4),
}


def judged(claim, *assumptions):
    return decide(read_objects(claim, assumptions), 10)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_closed_forms_agree_with_scipy(distribution):
    witness = judged("E[(X + 1)^6] = 0", f"X ~ {distribution}").witness
    expected = DISTRIBUTIONS[distribution].expect(lambda x: (x + 1.0) ** 6)
    assert float(Fraction(witness.left)) == pytest.approx(expected, rel=1e-5)


def test_each_family_of_numbers_has_its_moments():
    with_moments = [name for name, family in families().items() if family.moment]
    of_arrays = LOG_DENSITIES.keys() - {"t"}
    assert {*family_names().values()} - of_arrays == {"cauchy", *with_moments}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "distribution", "condition"),
    [
        ("E[X^4] = 3 nu^2/((nu - 2)(nu - 4))", "t(nu)", "ν > 4"),
        ("E[1/X] = 1/(k - 2)", "ChiSq(k)", "k > 2"),
        ("E[exp(tX)] = (1 - t/b)^(-a)", "Gamma(a, b)", "t < b"),
        ("E[exp(tX)] = 1/(1 - b^2 t^2)", "Laplace(0, b)", "|t| < 1/b"),
    ],
)
def test_the_repair_names_where_a_moment_exists(claim, distribution, condition):
    (repair,) = find_conditions(read_objects(claim, [f"X ~ {distribution}"]), 10)
    assert repair.description == condition


def test_no_bound_repairs_a_wrong_formula():
    assert find_conditions(read_objects("Var(X) = nu/(nu - 3)", ["X ~ t(nu)"]), 10) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "assumptions"),
    [
        ("E[exp(X)] >= exp(E[X])", ["X ~ Exponential(a)"]),  # ∞ is larger than any number
        ("Var(aX) = a^2 Var(X)", ["X ~ t(nu)"]),  # 0·∞
        ("E[log(X)] = digamma(a) - log(b)", ["X ~ Gamma(a, b)"]),  # a slow decay
        ("E[sqrt(X)] = exp(s^2/8)", ["X ~ LogNormal(0, s^2)"]),
        ("P(X < 2) = Phi((log(2) - m)/s)", ["X ~ LogNormal(m, s^2)", "s > 0"]),
        (
            "E[1 + exp(-(X - c)^2)] = 1 + exp(-c^2/(1 + 2 s^2))/sqrt(1 + 2 s^2)",
            ["X ~ N(0, s^2)"],
        ),
        ("P((X - 5)^2 < 1) = Phi(6/s) - Phi(4/s)", ["X ~ N(0, s^2)", "s > 0"]),
        ("P(X = 0 or X > 20) = P(X = 0) + P(X > 20)", ["X ~ Poisson(a)"]),
        ("Var(X) <= 0.21", ["0 <= X <= 1", "E[X] = 0.3"]),
        ("sum(w_i x_i, i, 1, n)^2 <= x'x", ["x is a vector of length n", "w_i = 1/n"]),
    ],
)
def test_true_claims_survive_all_extreme_worlds(claim, assumptions):
    assert judged(claim, *assumptions).status == "tested"


def test_a_rare_outcome_is_a_witness_that_a_reader_can_check():
    witness = judged("Var(X) <= 0.249", "0 < X < 1").witness
    cells = (cell.split(": ") for cell in witness.point["p(X)"].strip("{}").split(", "))
    distribution = {Fraction(value): Fraction(mass) for value, mass in cells}
    mean = sum(value * mass for value, mass in distribution.items())
    assert all(0 < value < 1 for value in distribution)
    assert sum((value - mean) ** 2 * mass for value, mass in distribution.items()) > 0.249


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "assumptions", "reason"),
    [
        ("Var(sum(X_i, i, 1, n)) <= 50", ["X_i iid N(0, 1)"], "may cross"),
        ("Var(X_2) = 0", ["X_1 constant"], "cannot be kept apart"),
        ("E[sum(y_i, i, 1, n)] = sum(y_i, i, 1, n)", [], "nothing is taken as random"),
        ("Var(X_2) = 0", ["X_1 = 0"], "cannot be kept apart"),
        (
            "x + y - y ~ N(0, I)",
            ["x, y are random vectors of length 2", "x ~ N(0, I)", "x, y independent"],
            "do not determine",
        ),
    ],
)
def test_what_no_world_settles_is_undecided(claim, assumptions, reason):
    verdict = judged(claim, *assumptions)
    assert verdict.status == "undecided"
    assert reason in verdict.reason


def test_a_distribution_cannot_depend_on_its_own_variable():
    with pytest.raises(ValueError, match="its own variable"):
        judged("E[X] = 0", "X ~ Normal(E[X], 1)")
