import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from sharpen_sym.catalog.functions import BY_NAME
from sharpen_sym.errors import FormulaError
from sharpen_sym.expr.to_sympy import from_latex
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.nodes import Approx, Rounded

a, b, i, j, k, m, n, p, x, y, X = sp.symbols("a b i j k m n p x y X")
sigma, gamma, lam = sp.symbols("sigma gamma lambda")
xs, ys = sp.IndexedBase("x"), sp.IndexedBase("y")
f = sp.Function("f")

READINGS = {
    r"p\,(1-p)": p * (1 - p),
    r"p(1-p) + n(n-1)": p * (1 - p) + n * (n - 1),
    r"f(x+1)": f(x + 1),
    r"{n \choose x}": sp.binomial(n, x),
    r"\binom nk + {a \over b}": sp.binomial(n, k) + a / b,
    r"\exp[-y]\cdot\frac{1}{b}": sp.exp(-y) / b,
    r"\gamma+1": gamma + 1,
    r"X-x": X - x,
    r"\log x": sp.log(x),
    r"\log_2 x": sp.log(x) / sp.log(2),
    r"\ln 2\pi\sigma^2": sp.log(2 * sp.pi * sigma**2),
    r"x \ln x \cdot y": x * y * sp.log(x),
    r"\ln \lambda e^{\lambda}": sp.log(lam) * sp.exp(lam),
    r"\ln x!": sp.log(sp.factorial(x)),
    r"\log{\left(x \right)}^{2}": sp.log(x) ** 2,
    r"\ln\left(\frac{a}{b}\right)^{-n/2}": sp.log((a / b) ** (-n / 2)),
    r"\sin^2 x \cos^{-1}(y)": sp.sin(x) ** 2 * sp.acos(y),
    r"exp(x)": sp.exp(x),
    r"\hat{\sigma}_0 + 1": sp.Symbol("sigma_hat_0") + 1,
    r"\bar{x} s_{xy} \sigma^2_1": sp.Symbol("x_bar")
    * sp.Symbol("s_xy")
    * sp.Symbol("sigma_1") ** 2,
    r"2^{-80}": sp.Rational(1, 2**80),
    r"x^23 + \frac12": 3 * x**2 + sp.S.Half,
    r"2{a+b}": 2 * a + b,
    r"1/2\pi": 1 / (2 * sp.pi),
    r"1/2 \, x": x / 2,
    r"1{,}000 + 0.25 + 1e-2": sp.Rational(100026, 100),
    r"|x - |y|| \left| a \right|": abs(x - abs(y)) * abs(a),
    r"\left( a \right. \\ &\left. + b \right) x": (a + b) * x,
    r"\sqrt[3]{x} \lfloor y \rfloor": sp.cbrt(x) * sp.floor(y),
    "σ² − √2·π": sigma**2 - sp.sqrt(2) * sp.pi,
    r"\mathrm{B}(a,b) \Gamma\!\left(x\right)": sp.beta(a, b) * sp.gamma(x),
    r"\Phi(x)": sp.erfc(-x / sp.sqrt(2)) / 2,
    r"\sum_i x_i": sp.Sum(xs[i], (i, 1, n)),
    r"\sum_{k \ge 0} x^k": sp.Sum(x**k, (k, 0, sp.oo)),
    r"z_{1-\alpha/2}": sp.Symbol("z_1_minus_alpha_over_2"),
    r"\mathrm{pnorm}(x, \mathrm{sd} = 2)": sp.erfc(-x / sp.sqrt(8)) / 2,
    r"\psi'(x)": sp.polygamma(1, x),
    r"\sum_{i=1}^n y_i": sp.Sum(ys[i], (i, 1, n)),
    r"\sum_{i=1}^n x_i + y_i - 3": sp.Sum(xs[i] + ys[i], (i, 1, n)) - 3,
    r"\sum_{i=1}^n x_i - x_1": sp.Sum(xs[i], (i, 1, n)) - xs[1],
    r"\sum_{i=1}^n \sum_{j=1}^m x_{ij}": sp.Sum(xs[i, j], (j, 1, m), (i, 1, n)),
    r"\prod_{i=1}^n x_i \cdot \lambda": lam * sp.Product(xs[i], (i, 1, n)),
    r"\prod_{i=1}^n a \cdot x_i": sp.Product(a * xs[i], (i, 1, n)),
    r"x_1^2 + \dots + x_n^2": sp.Sum(xs[k] ** 2, (k, 1, n)),
    r"\int_0^1 x + x^2 \, \mathrm{d}x \cdot y": y * sp.Integral(x + x**2, (x, 0, 1)),
    r"\int_0^1 dx\, x + 1": sp.Integral(x, (x, 0, 1)) + 1,
    r"\int_0^1 \frac{dx}{1+x}": sp.Integral(1 / (1 + x), (x, 0, 1)),
    r"\int_0^1 \int_0^x y \,dy\,dx": sp.Integral(y, (y, 0, x), (x, 0, 1)),
    r"[a x^2]_0^b": sp.Subs(a * x**2, x, b) - sp.Subs(a * x**2, x, 0),
    r"e^{-x} \Big|_{x=0}^{\infty}": sp.Limit(sp.exp(-x), x, sp.oo) - sp.Subs(sp.exp(-x), x, 0),
    r"\lim_{x \to 0^+} x \ln x": sp.Limit(x * sp.log(x), x, 0, "+"),
    r"\frac{d^2}{dx^2} x^3 + 1": sp.Derivative(x**3, x, 2) + 1,
    r"\frac{dy}{dx}": sp.Derivative(sp.Function("y")(x), x),
    r"\begin{cases} 0 & \text{if } x < 0 \\ x, & \text{otherwise.} \end{cases}": sp.Piecewise(
        (0, x < 0), (x, True)
    ),
    "$x = 1$": sp.Eq(x, 1),
}


@pytest.mark.parametrize("text", READINGS)
def test_reads(text):
    assert written.evaluated(unfold(from_latex(text))) == written.evaluated(READINGS[text])


@pytest.mark.parametrize(
    ("text", "offset", "problem"),
    [
        (r"a \pm b", 2, r"\pm"),
        (r"(a + b", 0, "never closed"),
        (r"a + b}", 5, "closes nothing"),
        (r"a +", 3, "ends too soon"),
        (r"2 3", 2, "two numbers"),
        (r"x^2^3", 3, "double superscript"),
        (r"X^\mathrm{T} X", 2, "matrix"),
        (r"\mathbf{x}", 0, "matrix"),
        (r"\sum_x x", 0, "bounds"),
        (r"\int_0^1 x", 0, "differential"),
        (r"1 + 3 + \dots + n", 16, "dots"),
        (r"x \text{ apples}", 2, "words"),
        ("(" * 10_000, 59, "nest"),
        (r"\sqrt" * 3_000 + "2", None, "nest"),
        ("x" * 30_000, 20_000, "at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refuses_with_the_place(text, offset, problem):
    with pytest.raises(FormulaError) as refusal:
        from_latex(text)
    assert problem in refusal.value.problem
    assert offset in (None, refusal.value.offset)


def test_keeps_the_written_form():
    assert from_latex(r"\frac{x}{x}") == written.divide(x, x)
    assert from_latex("9^{9^{9^9}}").is_Pow


def test_only_approximate_decimals_are_rounded():
    assert from_latex(r"0.5 x \approx 1.65") == Approx(
        written.multiply(sp.S.Half, x), Rounded("1.65")
    )
    assert from_latex("x = 1.65").rhs == sp.Rational(33, 20)


@pytest.mark.parametrize("name", ["erfc", "LambertW", "sgn", "loggamma"])
def test_reads_functions_by_name(name):
    assert from_latex(rf"\operatorname{{{name}}}\left(x\right)").func is BY_NAME[name].head


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("a, b > 0", {a > 0, b > 0}),
        (r"p \in (0, 1]", {p > 0, p <= 1}),
        (r"k = 0, 1, \ldots, n", {k >= 0, k <= n, sp.Eq(k, sp.floor(k))}),
        (r"a > 0 \text{ and } b < 1", {a > 0, b < 1}),
    ],
)
def test_reads_conditions(text, conditions):
    (case,) = from_latex(rf"\begin{{cases}} x & {text} \end{{cases}}").args
    assert set(case.cond.args) == conditions


PIECES = r"""x y i n d e f 1 0 . , + - = < ^ _ ' ! | / { } ( ) [ ] & \\ \frac \sqrt \sum_{i=1}^n
\prod \int \int_0^1 dx \lim_{x\to0} \lim \ln \exp \hat \left \right \left. \right| \infty \dots
\partial \frac{d}{dx} \Gamma \max \text{if} \mathrm \choose \begin{cases} \end{cases} ]_0^1 ² √"""


@pytest.mark.slow
@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=9).map(" ".join))
def test_any_text_is_read_or_refused(text):
    try:
        assert isinstance(from_latex(text), sp.Basic)
    except FormulaError as refusal:
        assert 0 <= refusal.offset <= len(text)
