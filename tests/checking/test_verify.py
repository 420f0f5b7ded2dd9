import pytest
import sympy as sp

from sharpen_sym import Proportional, verify

x, y = sp.symbols("x y")


def judged(line, **options):
    claim, *assume = line.split(";")
    return verify(claim, assume, **options)


PROVED = [
    "(a + b)^2 = a^2 + 2a b + b^2",
    "sqrt(x^2) = -x; x <= 0",
    "ln(x y) = ln(-x) + ln(-y); x, y < 0",
    "x^(a + 1/2) sqrt(x) = x^(a + 1); x > 0",
    "gamma(x + 2) = x (x + 1) gamma(x); x > 0",
    "binomial(n, k) = n!/(k! (n - k)!); n integer; k integer; 0 <= k <= n",
    "0 <= p(1 - p) <= 1/4; p in [0, 1]",
    "x^2 + y^2 >= 2x y",
    "ln(1 + x) < x; x > 0",
    "sin(x)^2 + cos(x)^2 = 1",
    "sum(k, k, 1, n) = n(n + 1)/2",
    "integral(exp(-x^2), x, -oo, oo) = sqrt(pi)",
    "limit((1 + x/n)^n, n, oo) = exp(x)",
    "diff(Phi(x), x) = normal_pdf(x)",
    "sqrt(e) ≈ 1.65",
    "chi2_quantile(0.95, 1) ≈ 3.84",
    "pi < 22/7",
]
HOLDS = [
    "sum(ln(y_i), i, 1, n) = ln(product(y_i, i, 1, n)); y_i > 0",
    "product(1 - 1/k^2, k, 2, oo) = 1/2",
    "sum((-1)^k/(2k + 1), k, 0, oo) = pi/4",
    "sum(1/k, k, 1, oo) = oo",
    "1 - erf(x) = erfc(x); 30 <= x <= 100",
    "diff(exp(t x), (t, n)) = x^n exp(t x); n integer; 0 <= n <= 4",
    "integral((1 - cos(t))/t^2, t, 0, oo) = pi/2",
    "sum(sin(k)/k, k, 1, oo) = (pi - 1)/2",
    "integral(sqrt(tan(t)), t, 0, pi/2) = pi/sqrt(2)",
    "limit(1/ln(n), n, oo) = 0",
    "integral(cos(x t)/(1 + t^2), t, -oo, oo) = pi exp(-|x|)",
    "integral(sin(t)/t, t, 0, oo) = pi/2",
    "integral(gamma_pdf(x, a, b), x, 0, t) = gamma_cdf(t, a, b); a, b, t > 0",
    "integral(x (gamma_pdf(x, 2) + gamma_pdf(x, 3000))/2, x, 0, oo) = 1501",
    "integral(integral(x y, y, 0, x), x, 0, 1) = 1/8",
    "diff(integral(sin(a t)/t, t, 0, oo), a) + 1 = 1; a > 1",
    "besselk(1/2, x) = sqrt(pi/(2x)) exp(-x); x > 0",
    "hyper([1, 1], [2], -x) = ln(1 + x)/x; x > 0",
    "floor(x) + floor(x + 1/2) = floor(2x)",
    "cases((x, x > 0), (-x, otherwise)) = |x|",
    "erf(x) < 1",
    "sqrt(e) z ≈ 1.65 z; z > 0",
    "binomial(n, k) p^k (1 - p)^(n - k) ∝ p^k (1 - p)^(n - k); 0 < p < 1; k integer; 0 <= k <= n",
]
REFUTED = [
    "sqrt(x^2) = x; x > -1/1000",
    "max(0, 1e-9 - |x - 0.7|) = 0; x in [0, 1]",
    "floor(p) = 0; p in [0, 1]",
    "max(0, 1e-6 - (x - 3.4)^2 - (y + 1.3)^2) = 0",
    "tanh(x) = 1; x > 1000",
    "integral(sin(t), t, 0, oo) = 1",
    "sign(sin(x)) = 1; 0 < x <= pi",
    "(x^2 - 2)/(x^2 - 2) = 1",
    "max(exp(x/500), x^8) = x^8; x >= 2",
    "erf(x) + erfc(x) = 1 + 10^-90",
    "1 + exp(-x) = 1; x > 500",
    "exp(x) - 3x + 0.2958 > 0",
    "ln(1 + x) < x; x > -1",
    "limit(|x|/x, x, 0) = 1",
    "limit(p^n, n, oo) = 0; p in [0, 1]",
    "integral(1/(t - x)^2, t, 0, 1) = -1/(1 - x) - 1/x; 0 < x < 1",
    "integral(normal_pdf(t) + normal_pdf(t, 9000, 1/100), t, -oo, oo) = 1",
    "sum((y_i - m)^2, i, 1, n) = sum(y_i^2 - 2m y_i, i, 1, n) + m^2",
    "sqrt(e) ≈ 1.64",
    "sqrt(e) = 1.65",
    "normal_pdf(x, m, s) ∝ exp(-(x - m)^2/s^2); s > 0",
]
# Inputs on which SymPy, mpmath or Arb give a wrong answer: the right value, then theirs.
PITFALLS = [
    ("integral(exp(-x^4), x, -1, 1)", "≈ 1.68968", "= 0"),
    ("integral(1/(2 + cos(x)), x, 0, 2pi)", "= 2pi/sqrt(3)", "= 0"),
    ("sum(k^2 binomial(3, k), k, 0, 2)", "= 15", "= 24"),
    ("sum(binomial(3, k) (3 - k)!, k, 0, 3)", "= 16", "≈ 16.31"),
    ("-LambertW(-1/10, -1)", "≈ 3.5772", "≈ 0.1118"),
    ("integral(x^2 * 2(x/2)^3/(1 + (x/2)^4)^2, x, 0, oo) - (pi/sqrt(2))^2", "≈ 1.3484", "≈ 2.2214"),
    ("log(1 + 10^-30)", "≈ 1e-30", "= 0"),
    ("erfinv(1 - 10^-25)", "≈ 7.41484204", "= oo"),
    ("erfcinv(10^-25)", "≈ 7.41484204", "= oo"),
    ("x/x", None, "= 1"),
    ("integral(1/t, t, 1, oo) - integral(1/t, t, 1, oo)", None, "= 0"),
    ("integral(normal_pdf(x, 1000, 1), x, -oo, oo)", "= 1", "= 0"),
    ("integral(t^(1/100 - 1)/100, t, 0, 1)", "= 1", "≈ 0.7135"),
    ("sum(poisson_pmf(k, 500), k, 0, oo)", "= 1", "≈ 4e-199"),
    ("sum(2^k, k, 0, oo)", "= oo", "= -1"),
    ("integral(x cauchy_pdf(x), x, -oo, oo)", None, "= 0"),
    ("integral(sqrt(x), x, 1, 4)", "= 14/3", "≈ 4.6694"),
    ("(sin(1)^2 + cos(1)^2 - 1)^2 + 1", "= 1", "= 2"),
    ("sqrt(-2)", None, "= 1"),
]


@pytest.mark.parametrize("line", PROVED)
def test_proved(line):
    assert judged(line, timeout=60).status == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("line", HOLDS)
def test_holds(line):
    assert judged(line).status.holds


@pytest.mark.parametrize("line", REFUTED)
def test_refuted_with_a_witness(line):
    verdict = judged(line)
    assert verdict.status == "refuted"
    assert verdict.witness.left and verdict.witness.right


@pytest.mark.slow
@pytest.mark.parametrize(("left", "right", "wrong"), PITFALLS)
def test_pitfalls(left, right, wrong):
    assert verify(f"{left} {wrong}").status == "refuted"
    assert right is None or verify(f"{left} {right}").status.holds


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("x ≈ sin(x)", "printed number"),
        ("sum(sin(k)^2/k^2, k, 1, oo) = 1", "slowly"),
        ("sqrt(-1 - x^2) = log(-1 - x^2)", "no point"),
    ],
)
def test_undecided_says_why(line, cause):
    verdict = judged(line)
    assert verdict.status == "undecided"
    assert cause in verdict.reason


def test_the_witness_is_simple_and_exact():
    witness = verify("(a + b)^2 = a^2 + b^2").witness
    assert (witness.point, witness.left, witness.right) == ({"a": 2, "b": 3}, "25", "13")


def test_an_estimate_says_so():
    assert "bounds on the whole range" in verify("integral(x, x, 0, 1) = 1").reason
    assert "two methods" in verify("limit(1/x, x, oo) = 1").reason


def test_sympy_claims_keep_their_written_form_and_assumptions():
    ratio = sp.Mul(x, sp.Pow(x, -1), evaluate=False)
    assert verify(sp.Eq(ratio, 1, evaluate=False)).witness.point == {"x": 0}
    positive = sp.Symbol("x", positive=True)
    assert (
        verify(sp.Eq(sp.Abs(positive, evaluate=False), positive, evaluate=False)).status == "proved"
    )
    assert verify(sp.Eq(sp.Abs(x), x), [positive > 1]).status == "proved"
    assert verify(sp.Eq(0.1 * x, x / 10, evaluate=False)).status == "proved"


def test_proportional_in_a_named_variable():
    assert verify(Proportional(x * y**2, x * y, x)).status.holds
    assert verify(Proportional(x * y**2, x * y, y)).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "assume", "cause"),
    [
        ("x = 1", ["x > 2", "x < 1"], "domain is empty"),
        ("n = 1", ["n integer", "0 < n < 1"], "domain is empty"),
        ("x + 1", [], "needs a relation"),
        (sp.Eq(x, x), [], "evaluate=False"),
        ("x = 1", ["x + 1"], "not a condition"),
    ],
)
def test_bad_input(claim, assume, cause):
    with pytest.raises(ValueError, match=cause):
        verify(claim, assume)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "repair"),
    [
        (
            "integral(x^2 exp(-k x), x, 0, oo) = 2/k^2; k > 0",
            "the exponent 2 in k^2 on the right is 3",
        ),
        ("(a - b)^2 = a^2 + 2a b + b^2", "is -2*a*b"),
        ("(a + b)^2 = a^2 + b^2", "gains the term 2*a*b"),
        ("a/b = (1/b)/(1/b); a, b > 0", "is a"),
        ("sqrt(x^2) = x", "x >= 0"),
        ("x/x = 1", "x != 0"),
        ("z^(kappa + 1) = z^2; z > 1", "kappa = 1"),
        ("x^2 > 0", "> is ≥"),
        ("sqrt(e) ≈ 1.64", "1.64 is 1.65"),
    ],
)
def test_repairs_are_found_and_hold(line, repair):
    repairs = judged(line).repairs
    assert any(repair in each.description for each in repairs[:3]), repairs
    for each in repairs:
        assert verify(each.claim, [*line.split(";")[1:], *each.conditions]).status.holds
