import pytest
import sympy as sp
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from sharpen_sym import stats
from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.errors import InputError
from sharpen_sym.expr.to_sympy import from_latex, read_formula
from sharpen_sym.report.math.lines import break_lines, strip_breaks, width
from sharpen_sym.report.math.printer import Printer, to_latex
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.nodes import Approx, Proportional, Rounded

a, b, e, i, k, n, p, x, z, mu, sigma = sp.symbols("a b e i k n p x z mu sigma")
y, X, Y = sp.IndexedBase("y"), sp.MatrixSymbol("X", n, p), sp.MatrixSymbol("Y", n, p)


@pytest.mark.parametrize(
    ("expr", "latex"),
    [
        (1 - p, "1 - p"),
        (n + 1, "n + 1"),
        (x - mu, r"x - \mu"),
        (sp.expand((a - b) ** 2), "a^2 - 2 a b + b^2"),
        (1 + x + x**2 / 2, r"1 + x + \frac{x^2}{2}"),
        (n * p * (1 - p), r"n p\,(1 - p)"),
        (sp.binomial(n, k) * p**k * (1 - p) ** (n - k), r"\binom{n}{k} p^k\,(1 - p)^{n - k}"),
        (sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi), r"\frac{e^{-z^2/2}}{\sqrt{2 \pi}}"),
        (z / sp.sqrt(2), r"\frac{z}{\sqrt{2}}"),
        (sp.Sum(y[i], (i, 1, n)) / n, r"\frac{1}{n} \sum_{i=1}^{n} y_i"),
        (-p * sp.log(p), r"-p \ln p"),
        (sp.log(x) ** 2, r"(\ln x)^2"),
        (sp.factorial(n - 1), "(n - 1)!"),
        (sp.Rational(1, 200), "0.005"),
        (sp.Rational(49, 25) * sigma, r"1.96 \sigma"),
        (sp.Rational(1, 10**30), "10^{-30}"),
        (2 * 3**x, r"2 \cdot 3^x"),
        (written.multiply(sp.S.One, x), "x"),
        (sp.gamma(sp.Symbol("Gamma")), r"\operatorname{gamma}(\Gamma)"),
        (sp.E * e, r"\mathrm{e}\,e"),
        (2 * sp.Subs(x + z, x, 0), r"2 \left. (x + z) \right|_{x = 0}"),
        (Approx(x, Rounded("2.70e-3")), r"x \approx 2.70 \times 10^{-3}"),
        (sp.And(p > 0, p <= 1), r"0 < p \leq 1"),
        (sp.Symbol("x1") + sp.Symbol("σ̂₀"), r"x_1 + \hat{\sigma}_0"),
        (sp.Symbol("x1") * sp.Symbol("x_1"), r"\mathrm{x1}\,x_1"),
        (read_formula("z + b*a - 1"), "z + b a - 1"),
        (x ** (-(n + 1) / 2), "x^{-(n + 1)/2}"),
        (x ** (a + n / 2 - sp.S.Half), "x^{a + (n - 1)/2}"),
        (-(n + 1) / 2 * sp.log(x), r"-\frac{n + 1}{2} \ln x"),
        (Proportional(x * z, z, z), r"x z \propto_z z"),
        (read_formula("Phi(x) + t_quantile(p, n)"), r"\Phi(x) + t_{p, n}"),
        (stats.normal.pdf(x, mu, 1 / sp.sqrt(n)), r"\mathcal{N}(x; \mu, 1/n)"),
        (stats.normal.cdf(x, mu, sigma), r"\Phi\!\left(\frac{x - \mu}{\sigma}\right)"),
        (stats.normal.pdf(sp.Symbol("phi")), r"\mathcal{N}(\phi; 0, 1)"),
        (sp.log(stats.gamma.pdf(x, a)), r"\ln \mathrm{Ga}(x; a, 1)"),
        (1 + x + sp.O(x**2), "1 + x + O(x^2)"),
        (n + 1 / n + sp.O(n**-2, (n, sp.oo)), r"n + \frac{1}{n} + O(n^{-2})"),
        (a * x**3 / 6 + x**2 / 2, r"\frac{x^2}{2} + \frac{a x^3}{6}"),
        (a * sp.sqrt(n / 2) * (n / sp.E) ** n, r"a \sqrt{\frac{n}{2}}\,\left(\frac{n}{e}\right)^n"),
        ((X - 2 * Y).T * X, r"(X - 2 Y)^{\top} X"),
        ((X.T * X + a * sp.Identity(p)).inv() * X.T, r"(X^{\top} X + a I_p)^{-1} X^{\top}"),
        (sp.Identity(n) - X * X.T / a, r"I_n - \frac{1}{a} X X^{\top}"),
        (sp.Trace(X.T * X) * X[0, 1], r"X_{1,2} \operatorname{tr}(X^{\top} X)"),
    ],
    ids=str,
)
def test_reads_as_an_author_writes(expr, latex):
    assert to_latex(expr) == latex


def test_a_document_is_quoted_in_its_own_order():
    latex = r"-1 + 1 x + \frac{1}{2} x^{-2} \cdot 3"
    assert strip_breaks(Printer(as_written=True).tex(from_latex(latex))) == latex


def test_an_authors_symbol_is_bracketed_where_it_would_fall_apart():
    notation = {"a": r"1-\alpha", "b": r"\sigma^2"}
    assert to_latex(a * b**2, notation) == r"(1-\alpha)(\sigma^2)^2"


def test_definitions_stay_folded_and_hide_no_changed_argument():
    B = Definition("B", (z, k, mu), z * k + mu, shown=2, latex=r"\widehat{B}_{#2}(#1)")
    assert to_latex(B(z / 2, k / 2)) == r"\widehat{B}_{k/2}(z/2)"
    assert to_latex(B(z, 1, 0)) == r"\left. \widehat{B}_{1}(z) \right|_{\mu = 0}"
    with pytest.raises(InputError, match="places an argument"):
        to_latex(Definition("C", (z,), z, shown=1, latex="C_#2")(z))


def test_text_is_not_evaluated():
    with pytest.raises(InputError, match="SymPy expression"):
        to_latex("x + 1")


NAMES = "x p d f B E lambda Gamma sigma_hat_0 x_bar s_xy theta_star mu_prime prior x_max n_eff"


@pytest.mark.parametrize("name", [*NAMES.split(), "beta_tilde_12", "f_alpha", "x_up_2", "L_cal"])
def test_names_read_back(name):
    assert from_latex(to_latex(sp.Symbol(name))) == sp.Symbol(name)


@pytest.mark.parametrize("head", [h for h in ROWS if h not in (sp.hyper, sp.loggamma)], ids=str)
def test_every_function_reads_back(head):
    counts = [2] if head in (sp.Max, sp.Min, sp.KroneckerDelta, sp.beta) else head.nargs
    for count in counts:
        call = written.build(head, [a, b, x, z][:count])
        assert written.evaluated(from_latex(to_latex(call))) == written.evaluated(call)


SYMBOLS = sp.symbols(NAMES)
POINT = {symbol: sp.Rational(3 + 2 * j, 17) for j, symbol in enumerate(SYMBOLS)}
NUMBERS = [
    *map(sp.Rational, ["1", "2", "3", "-1", "-2", "1/2", "-2/3", "0.05", "3e-9"]),
    sp.pi,
    sp.E,
]
EXPONENTS = [*map(sp.Rational, ["2", "-1", "-2", "1/2", "-1/2", "1/3"]), *SYMBOLS[:2], -x / 2]
FUNCTIONS = [sp.exp, sp.log, sp.sin, sp.Abs, sp.erfc, sp.factorial, sp.gamma, sp.sqrt]


def _apply(head, argument):
    return (
        written.power(argument, sp.S.Half) if head is sp.sqrt else written.build(head, [argument])
    )


def _compounds(inner):
    several = st.lists(inner, min_size=2, max_size=3)
    return st.one_of(
        several.map(lambda terms: written.add(*terms)),
        several.map(lambda factors: written.multiply(*factors)),
        st.builds(written.subtract, inner, inner),
        st.builds(written.divide, inner, inner),
        st.builds(written.power, inner, st.sampled_from(EXPONENTS)),
        st.builds(_apply, st.sampled_from(FUNCTIONS), inner),
        st.builds(
            lambda head, factors: written.build(head, [written.multiply(k, *factors), (k, 1, 2)]),
            st.sampled_from([sp.Sum, sp.Product]),
            st.lists(inner, max_size=2),
        ),
    )


FORMULAS = st.recursive(st.sampled_from([*SYMBOLS, *NUMBERS]), _compounds, max_leaves=12)


def value(expr):
    if isinstance(expr, sp.Sum | sp.Product):
        terms = [expr.function]
        for index, low, high in expr.limits:
            terms = [
                written.substitute(t, {index: j}) for t in terms for j in sp.Range(low, high + 1)
            ]
        return (sp.Add if isinstance(expr, sp.Sum) else sp.Mul)(*map(value, terms))
    args = list(map(value, expr.args))
    assume(not (isinstance(expr, sp.gamma | sp.factorial) and args[0] <= 0))  # near the poles
    found = (expr.func(*args) if args else POINT.get(expr, expr)).evalf(40)
    assume(found.is_real and (found == 0 or 1e-25 < abs(found) < 1e6))
    return found


@pytest.mark.slow
@settings(
    max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(FORMULAS, st.sampled_from(["quoted", "written", "evaluated"]), st.sampled_from([9, 40]))
def test_formulas_read_back_to_the_same_value(formula, form, room):
    expected = value(formula)
    formula = written.evaluated(formula) if form == "evaluated" else formula
    tex = Printer(as_written=form == "quoted", room=room).with_names_from([formula]).tex(formula)
    found = value(from_latex(r" \\ &\quad ".join(break_lines(tex, room))))
    assert abs(found - expected) <= 1e-12 * abs(expected), tex


@pytest.mark.parametrize(
    "expr",
    [
        sp.Integral(sp.Symbol("d") * x + 1, (x, -sp.oo, a / 2)),
        sp.Integral(x * sp.log(z), (x, 0, 1), (z, 1, 2)) * sp.Integral(x, x),
        sp.Limit(sp.sin(x) / x + 1, x, 0, "+") + 1,
        sp.Limit(1 / x, x, -a, "-"),
        sp.Derivative(x**2 + a, (x, 2)) * sp.Derivative(x * z, x, z),
        sp.Sum((y[i] - mu) ** 2, (i, 1, n)) / sp.Product(y[i] * y[i + 1], (i, 1, n - 1)),
        sp.Piecewise((1 / x, sp.And(x > 0, x < 1)), (0, True)),
        sp.Subs(x + z, x, a / 2) ** 2,
        sp.Function("f")(x + 1) * sp.Function("g")(x, z),
    ],
    ids=str,
)
def test_calculus_reads_back(expr):
    found = written.evaluated(from_latex(to_latex(expr)))
    assert sp.srepr(found) == sp.srepr(expr) or found.doit() == expr.doit()


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.sampled_from([1, -1, 3, -3, 2]), min_size=3, max_size=3), FORMULAS)
def test_halves_over_one_denominator_keep_their_value(signs, other):
    halves = sum(s * term / 2 for s, term in zip(signs, [x, p**2, sp.S.One], strict=True))
    value(other)
    for formula in (halves * written.evaluated(other), halves + p, -halves * p / 3, p**halves):
        expected = value(formula)
        assert abs(value(from_latex(to_latex(formula))) - expected) <= 1e-12 * abs(expected)


def test_a_variance_is_shown_only_if_the_spread_cannot_be_negative():
    printer = Printer(maybe_negative=frozenset(["a"]))
    assert printer.tex(stats.normal.pdf(x, 0, a)) == r"\mathcal{N}(x; 0, \mathrm{sd} = a)"
    assert printer.tex(stats.normal.pdf(x, 0, sp.sqrt(a))) == r"\mathcal{N}(x; 0, a)"


def test_no_line_ends_inside_an_argument_that_fits():
    call = sp.Function("f")(sp.expand((a + b) ** 3))
    lines = break_lines(Printer().tex(written.add(x * z, call, x * z)), width(to_latex(call)) + 3.6)
    assert any(to_latex(call) in line for line in lines) and len(lines) > 1


def test_a_wide_fraction_is_broken_to_fit():
    top = sp.expand((a + b + 1) ** 5)
    lines = break_lines(Printer(room=20).tex(sp.sqrt(top) / (top + sp.exp(top))), 24)
    assert len(lines) > 3
    assert max(map(width, lines)) <= 24
