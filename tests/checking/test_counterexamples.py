"""Claims that are easy to misjudge. A line is a claim and its assumptions."""

import pytest

from sharpen_sym.checking.judge import judge
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.results.claim import Claim


def judged(line):
    claim, *assume = line.split(";")
    domain = read_domain(assume)
    return judge(Claim(read_formula(claim, domain.names), domain), proof_seconds=0.05)


FALSE = {
    "reversed bounds": "sum(2, k, n, 500) = 2(501 - n); n positive integer",
    "reversed product": "product(2, k, n, 70) = 2^(71 - n); n positive integer",
    "a term with no value": "sum((k - 90)/(k - 90), k, 1, n) = n; n positive integer",
    "an integrand with no value": "integral(sqrt(x + 90)^2, x, a, 0) = (90^2 - (a + 90)^2)/2",
    "a condition with no value": "cases((1, sqrt(x + 50) >= 0), (0, otherwise)) = 1",
    "a function's domain": "besseli(1/3, x + 20)^2 >= 0",
    "gamma at its poles": "binomial(n + 90, n + 90) = 1; n integer",
    "a derivative of order n": "diff(exp(3x), x, n) = 0; n positive integer",
    "mass between integers": "poisson_pmf(k, 3) = 3^k exp(-3)/k!; k >= 0",
    "a variable named e": "e > 1; e > 0",
    "divergence in a corner": "sum((a b)^k, k, 0, oo) = 1/(1 - a b); 0 < a < 1; 0 < b < 2",
    "a distant peak": "integral(normal_pdf(x) + sech(x - 900), x, -oo, oo) = 1",
    "a distant term": "sum(2^-k + 1/(2^(k - 700) + 2^(700 - k)), k, 0, oo) = 2",
    "a large count": "sum(1/k, k, 1, n) < 6; n positive integer",
    "a vast count": "sum(1/k, k, 1, n) < 15; n positive integer",
    "scattered integers": "n^2 + m^2 != 625; n, m integer; n, m > 0",
    "large data": "sum(min(y_i, 1000), i, 1, n) = sum(y_i, i, 1, n)",
    "small data": "sum(p_i (1 - p_i), i, 1, n) >= n/100; 0 < p_i < 1",
    "a name that is no element": "sum(y_i^3, i, 1, n) + y_max >= 0; y_max > 0",
    "tied data": "sum(y_i, i, 1, n)/n > product(y_i, i, 1, n)^(1/n); y_i > 0; n >= 2",
    "tied variables": "x^2 + y^2 + z^2 > x y + y z + z x; x, y, z > 0",
    "a constraint": "x y z < 1/27; x + y + z = 1; x, y, z > 0",
    "an outlier": "(y_1 - sum(y_i, i, 1, n)/n)^2 <= 0.96 sum(y_i^2, i, 1, n); n positive integer",
    "a limit that is passed late": "f_quantile(0.95, 3, m) > 2.605; m >= 1",
    "a small region": "(x - 70)^2 + (y + 110)^2 > 1",
    "a curved valley": "100(y - x^2)^2 + (1 - x)^2 > 1/100",
    "a far parameter": "integral(1/sqrt(t), t, 1, x) < 100; x > 1",
    "the formula's constant": "limit((a/50)^n, n, oo) = 0; a > 0",
    "odd terms": "limit(cos(pi n)^3, n, oo) = 1; n integer",
    "a period": "limit(frac(x), x, oo) = 0",
    "growth of both signs": "limit(n (-1)^n, n, oo) = oo",
    "an irrational peak": "x exp(-x) < 1/e",
    "an irrational pole": "sec(x)^2 - tan(x)^2 = 1",
    "a crossing": "cos(x) != x",
    "a jump": "floor(x + 1/1000) = floor(x); x > 100",
    "an exact logarithm": "floor(ln(n)/ln(5)) != ln(n)/ln(5); n integer; n > 10",
    "another support": "x ∝ cases((x, x > 0), (0, otherwise))",
}
TRUE = {
    "bounds in order": "sum(k, k, m, n) = (n - m + 1)(n + m)/2; m, n integer; m <= n",
    "a distant peak": "integral(normal_pdf(x) + 1/cosh(x - 900), x, -oo, oo) = 1 + pi",
    "a peak with no landmark": "sum(2^-k + binomial_pmf(k, 3000, 9/10), k, 0, oo) = 3",
    "a slow series with a peak": "sum(1/((k - 400)^2 + 1), k, -oo, oo) = pi coth(pi)",
    "a square of a wave": "integral(sin(2t)^2/t^2, t, 0, oo) = pi",
    "steps": "integral(floor(x), x, 0, 5) = 10",
    "a negative shape": "betainc(1/2, -1/2, 0, x) = 2 sqrt(x/(1 - x)); 0 < x < 1",
    "shapes of zero": "betainc(0, 0, 1/4, 1/2) = ln(3)",
    "Catalan's constant": "Catalan ≈ 0.915966",
    "a derivative of order n": "diff(sin(x), x, n) = sin(x + n pi/2); n positive integer",
    "no mass between integers": "poisson_pmf(1/2, 3) = 0",
    "a variable named pi": "pi (1 - pi) <= 1/4; 0 < pi < 1",
    "a sequence": "limit(sin(pi n), n, oo) = 0; n integer",
    "a pole is no crossing": "1/sinh(x - 1/3) != 0; x != 1/3",
    "a jump is no crossing": "floor(x) != 1/2",
    "tight at a tie": "sum(y_i, i, 1, n)/n >= product(y_i, i, 1, n)^(1/n); y_i > 0",
}


@pytest.mark.slow
@pytest.mark.parametrize("line", FALSE.values(), ids=FALSE)
def test_refuted(line):
    assert judged(line).status == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize("line", TRUE.values(), ids=TRUE)
def test_holds(line):
    assert judged(line).status.holds


def test_a_peak_beyond_reach_decides_nothing():
    for value in ("pi", "pi coth(pi)"):
        assert judged(f"sum(1/((k - 10^6)^2 + 1), k, -oo, oo) = {value}").status == "undecided"


def test_what_fails_only_in_the_limit_does_not_pass():
    assert "n → ∞" in judged("sum(1/k^2, k, 1, n) < 1.644934; n positive integer").reason


def test_a_crossing_is_given_by_its_digits():
    assert float(judged("x^3 != 5").witness.point["x"]) == pytest.approx(5 ** (1 / 3))


def test_the_reason_says_how_large_the_counts_were():
    reason = judged("sum(1/k^3, k, 1, n) < zeta(3); n positive integer").reason
    assert float(reason.split("counts up to ")[1].split(",")[0]) >= 100


def test_an_order_that_is_also_a_variable_is_refused():
    with pytest.raises(ValueError, match=r"diff\(f, \(x, n\)\)"):
        read_formula("diff(x^n, x, n)")
