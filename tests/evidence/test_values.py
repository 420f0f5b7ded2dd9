"""The ready-made functions against the papers' formulas, evaluated apart from them by mpmath."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from sharpen_sym import evidence

EFFECTS, ERRORS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
P_VALUES = [5e-324, 1e-300, 1e-100, 1e-17, 1e-5, 0.003, 0.05, 0.3, 0.4, 0.99]


@pytest.fixture(autouse=True)
def forty_digits():
    with mp.workdps(40):
        yield


def close(got, true, relative):
    assert got == pytest.approx(float(true), rel=relative, abs=1e-320)


def score(p):
    return mp.findroot(lambda z: mp.log(mp.erfc(z / mp.sqrt(2)) / p), mp.sqrt(-2 * mp.log(p)))


def factor(z, sigma, kappa):
    return sigma**kappa * mp.npdf(z) / mp.npdf(z, 0, sigma)


def sharpened(p, kappa):
    return factor(z := score(p), max(1, z), kappa)


def posterior(b, prior):
    return b * prior / (b * prior + 1 - prior)


@pytest.mark.parametrize("p", P_VALUES)
def test_closed_forms(p):
    z, b = score(p), sharpened(p, 1.5)
    close(evidence.z_score(p), z, 1e-14)
    close(evidence.bayes_factor(p, 1.5), b, 1e-12)
    close(evidence.bayes_factor_from_z(-float(z), 1.5), b, 1e-12)
    assert evidence.weight_of_evidence(p, 1.5) == pytest.approx(
        float(-mp.log(b, 2)), rel=1e-13, abs=1e-14
    )
    close(evidence.posterior_null(p, 0.9, 1.5), posterior(b, mp.mpf(0.9)), 1e-12)
    close(evidence.sellke_bound(p), -mp.e * p * mp.log(p) if p < 1 / mp.e else 1, 1e-13)
    close(
        evidence.held_ott_bound(p), -mp.e * (1 - mp.mpf(p)) * mp.log1p(-p) if p < 0.6 else 1, 1e-13
    )
    close(evidence.universal_bound(p), mp.exp(-z * z / 2), 1e-12)
    close(
        evidence.two_point_bayes_factor(p),
        min(1, 2 * mp.npdf(z) / (mp.npdf(0) + mp.npdf(2 * z))),
        1e-12,
    )
    spread = z / (mp.sqrt(2) * mp.erfinv(0.2))
    close(evidence.fiducial_bayes_factor(p, 0.2), factor(z, spread, 0) if z >= 1 else 1, 1e-12)


def test_limits_at_zero():
    assert (evidence.z_score(0), evidence.bayes_factor(0)) == (np.inf, 0)
    assert (evidence.weight_of_evidence(0), evidence.posterior_null(0)) == (np.inf, 0)
    assert (evidence.fiducial_posterior_null(0), evidence.equivalent_alpha(0)) == (0, 0)


def test_beyond_the_range_of_p():
    close(evidence.weight_of_evidence_from_z(100), -mp.log(factor(100, 100, 1), 2), 1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("kappa", [-0.5, 0, 1, 3])
@pytest.mark.parametrize("weight", [-5, -0.1, 0, 0.5, 7, 900])
def test_the_threshold_is_the_largest_p_below_which_the_weight_is_reached(weight, kappa):
    p = evidence.p_threshold(weight, kappa)
    assert (evidence.weight_of_evidence(p * np.linspace(0, 1 - 1e-9, 200), kappa) >= weight).all()
    assert p == 1 or evidence.weight_of_evidence(p * (1 + 1e-6), kappa) < weight


@pytest.mark.parametrize("alpha", [1e-100, 1e-8, 0.005, 0.05, 0.3])
def test_equivalent_alpha(alpha):
    z = mp.findroot(lambda z: mp.log(factor(z, z, 1) / sharpened(alpha, 0)), score(alpha) + 1)
    close(evidence.equivalent_alpha(alpha), mp.erfc(z / mp.sqrt(2)), 1e-12)


@pytest.mark.parametrize("p", [1e-300, 1e-9, 0.05, 0.3, 1])
def test_hyperprior(p):
    priors, weights, b = (
        [mp.mpf(x) for x in (0, 0.2, 0.9, 1)],
        [1, 2, 1, 3],
        sharpened(p, 0) if p < 1 else 1,
    )
    masses = [
        w * (x**x * (1 - x) ** (1 - x)) ** 2 * (x * b + 1 - x)
        for x, w in zip(priors, weights, strict=True)
        if x < 1
    ]
    true = (sum(m * posterior(b, x) for m, x in zip(masses, priors, strict=False)) + 3 * b) / (
        sum(masses) + 3 * b
    )
    close(evidence.hyperprior_posterior_null(p, [0, 0.2, 0.9, 1], weights, kappa=2), true, 1e-12)


def test_local_fdr_with_a_missing_test():
    p = [1e-100, 1e-4, 0.3, 0.99]
    scores = [score(each) for each in p]
    spread = mp.sqrt(sum(z * z for z in scores) / 4)
    *got, missing = evidence.local_fdr([*p, np.nan], prior=0.9)
    assert np.isnan(missing)
    for value, z in zip(got, scores, strict=True):
        close(value, posterior(factor(z, spread, 1), mp.mpf(0.9)), 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("p", "prior", "kappa"),
    [
        (0.3, 0.5, 1),
        (0.05, 0.999, 0),
        (1e-4, 0.5, 0),
        (1e-12, 0.01, 0.3),
        (1e-300, 0.5, 0),
        (1e-300, 0.9, 2),
        (1e-6, 0.5, 40),
    ],
)
def test_fiducial_posterior(p, prior, kappa):
    z = score(p)

    def integrand(v):
        c = mp.exp(v)
        return 2 * c * mp.npdf(c) * posterior(factor(z, z / c, kappa), mp.mpf(prior))

    turn = mp.log(z) + (mp.log(prior / (1 - prior)) - z * z / 2) / (1 + kappa)
    near = [turn + k / (1 + kappa) for k in (-64, -16, -4, -1, 0, 1, 4, 16, 64)]
    far = [mp.log(z + k / z) for k in (-1, 0, 1, 4, 8, 16, 32, 64)] + [
        mp.log(z) - k / z**2 for k in (4, 8, 16, 64)
    ]
    cuts = sorted(v for v in [min(turn, 0) - 60, -40, -8, -2, 0, 1, 2, *near, *far] if v < 5)
    with mp.workdps(30):
        size = max(map(integrand, cuts))
        true = size * mp.quad(lambda v: integrand(v) / size, [*cuts, 5])
    close(evidence.fiducial_posterior_null(p, prior, kappa), true, 1e-11)


@pytest.mark.parametrize(("t", "df"), [(1e-9, 5), (2.6839, 99), (-40, 99), (3, 1e9), (1e100, 1)])
def test_t_p_value(t, df):
    close(evidence.t_p_value(t, df), 2 * stats.t.sf(abs(t), df), 1e-11)


def test_optional_stopping():
    c = mp.sqrt(2) * mp.erfinv(0.99)
    survives = mp.quad(
        lambda x: mp.npdf(x) * (mp.ncdf(2 * c, x, mp.sqrt(3)) - mp.ncdf(-2 * c, x, mp.sqrt(3))),
        [-c, c],
    )
    close(evidence.optional_stopping_rate(5, 20, 15, alpha=0.01), 1 - survives, 1e-10)
    assert evidence.optional_stopping_rate(10, 10) == 0.05
    assert evidence.optional_stopping_rate(10, 1000, 10) == pytest.approx(0.3736187390, abs=1e-10)


@pytest.mark.slow
def test_partial_pooling_agrees_with_the_derivation(bundled_report):
    schools = next(each for each in bundled_report.derivations if each.title == "The eight schools")
    cells = [
        cell for entry in schools.entries for row in getattr(entry, "cells", ()) for cell in row
    ]
    fit = evidence.partial_pooling(EFFECTS, ERRORS)
    got = [fit.tau, fit.tau_sd, fit.mu, fit.mu_sd, fit.means[0], fit.sds[0], *fit.means[1:]]
    assert got == pytest.approx([float(schools.verdicts[cell].value) for cell in cells], rel=1e-8)


@pytest.mark.slow
def test_partial_pooling_with_other_priors():
    effects = [28.39, 7.94, -2.75, 6.82, -0.64, 0.63, 18.01, 12.16]
    errors = [14.9, 10.2, 16.3, 11.0, 9.4, 11.4, 10.4, 17.6]
    fit = evidence.partial_pooling(effects, errors, mu=(0, 50), tau=stats.halfcauchy(scale=25))
    assert (fit.tau, fit.tau_sd) == pytest.approx((5.884511, 4.869904), abs=1e-6)
    assert evidence.partial_pooling(EFFECTS, ERRORS, tau=0).means == pytest.approx(
        7.685617, abs=1e-6
    )
    assert evidence.partial_pooling(EFFECTS, ERRORS, tau=1e9).means == pytest.approx(EFFECTS)
    assert evidence.partial_pooling(
        EFFECTS, ERRORS, tau=stats.uniform(5, 0.01)
    ).tau == pytest.approx(5.005, abs=1e-4)


# The mean and sd of tau, by QUADPACK over the quantiles of the prior.
@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (stats.gamma(0.05, scale=100), (0.44193092285, 1.6382519267)),
        (stats.gamma(0.001, scale=1000), (0.0096366147871, 0.25102873854)),
        (stats.gamma(0.1, loc=2, scale=10), (2.4773356760, 1.3665026316)),
        (stats.beta(0.5, 0.05, scale=20), (10.381017929, 8.1178178777)),
        (stats.halfnorm(scale=1e-40), (7.9788456080e-41, 6.0281027499e-41)),
        (stats.triang(0.3, 0, 30), (8.1650259839, 4.2903800963)),
        (stats.cauchy(0, 5), (3.6338672859, 3.2625564580)),
    ],
)
def test_partial_pooling_keeps_all_of_the_prior(prior, expected):
    fit = evidence.partial_pooling(EFFECTS, ERRORS, tau=prior)
    assert (fit.tau, fit.tau_sd) == pytest.approx(expected, rel=1e-8, abs=0)


def test_partial_pooling_with_a_slow_tail():
    # One group says nothing of tau, so its posterior is the prior.
    def fit(shape):
        found = evidence.partial_pooling([1], [1], tau=stats.invgamma(shape))
        return found.tau, found.tau_sd

    assert fit(0.1) == (np.inf, np.inf)
    assert fit(1.1) == pytest.approx((10, np.inf), rel=1e-8)
    assert fit(2.1) == pytest.approx((1 / 1.1, 10**0.5 / 1.1), rel=1e-8)


def test_a_number_fixes_mu():
    fixed, narrow = (evidence.partial_pooling(EFFECTS, ERRORS, mu=mu) for mu in (0, (0, 1e-9)))
    assert (fixed.mu, fixed.mu_sd) == (0, 0)
    assert fixed.means == pytest.approx(narrow.means, rel=1e-9)
    one = evidence.partial_pooling([4], [1], mu=0, tau=1)
    assert (one.means[0], one.sds[0]) == pytest.approx((2, 0.5**0.5))
    assert evidence.partial_pooling(EFFECTS[:4], ERRORS[:4], mu=(0, np.inf)).mu_sd == np.inf
    with pytest.raises(ValueError, match="mu = "):
        evidence.partial_pooling(EFFECTS, ERRORS, mu=())


def test_partial_pooling_of_few_groups_and_of_many():
    with pytest.raises(ValueError, match="improper"):
        evidence.partial_pooling(EFFECTS[:2], ERRORS[:2])
    assert evidence.partial_pooling(EFFECTS[:3], ERRORS[:3]).tau == np.inf
    four = evidence.partial_pooling(EFFECTS[:4], ERRORS[:4])
    assert np.isfinite(four.tau) and four.tau_sd == np.inf
    many = evidence.partial_pooling(np.random.default_rng(1).normal(3, 5, 20_000), 4)
    assert abs(many.tau - 3) < 4 * many.tau_sd < 0.2


def test_grades():
    assert list(evidence.evidence_grade([-1, 0, 3.65, np.inf, np.nan])) == [
        "favours the null",
        "negligible",
        "strong",
        "overwhelming",
        None,
    ]


def test_a_grade_does_not_depend_on_how_many_are_asked_for():
    weights = [-np.inf, -1.0, np.nextafter(-1, 0), 1.0, 2.5, 7.0, np.inf, np.nan]
    each = [evidence.evidence_grade(float(weight)) for weight in weights]
    assert evidence.evidence_grade(weights).tolist() == each
    assert evidence.evidence_grade(weights * 100).tolist() == each * 100


def test_a_large_p_has_one_grade():
    weights = evidence.weight_of_evidence(np.linspace(0.05, 1, 96))
    assert set(evidence.evidence_grade(weights)) == {"negligible"}
    assert repr(evidence.weight_of_evidence(0.9)) == "0.0"


def test_the_weight_is_accurate_where_it_is_least():
    z, kappa = 1.0000026350833378, 5.270173600232143e-06
    with mp.workdps(40):
        wanted = ((mp.mpf(z) ** 2 - 1) / 2 - (1 + mp.mpf(kappa)) * mp.log(z)) / mp.ln2
    assert abs(evidence.weight_of_evidence_from_z(z, kappa) / wanted - 1) < 1e-14


def test_jeffreys_grades_say_their_direction():
    grade = evidence.jeffreys_grade
    assert grade(for_null=evidence.bayes_factor(1e-6)) == "decisive against the null"
    factors = np.array([0.01, 0.1, 0.5, 1, 3, 5, 100, np.nan])
    expected = ["decisive against the null", "strong against the null"]
    expected += ["barely worth mentioning"] * 3
    expected += ["substantial for the null", "decisive for the null", None]
    assert list(grade(for_null=factors)) == list(grade(against_null=1 / factors)) == expected
    with pytest.raises(TypeError, match="exactly one"):
        grade(for_null=2, against_null=2)


def test_odds_without_a_direction_are_graded_with_a_warning():
    with pytest.warns(FutureWarning, match="for_null=bayes_factor"):
        grades = evidence.jeffreys_grade([0.5, 5, 100])
    assert list(grades) == ["negative", "substantial", "decisive"]
