"""What a document means by its notation."""

import pytest

from sharpen_sym.results.report import Cause

NOTATION = {
    "product": r"\[ p(1-p) + p = 2p «-→+» p^2 \]",
    "call": r"Let $h(u) = u^2$. Then \[ h(a+1) = a^2 + «2→3»a + 1 \]",
    "prime": r"Let $g(t) = t^2 e^{-t}$. Then \[ g'(t) = (2t «-→+» t^2) e^{-t} \]",
    "mean": r"\[ \sum_{i=1}^n (x_i - \bar x)^2 = \sum_i x_i^2 «-→+» n \bar x^2 \]",
    "dots": r"\[ 1 + 2 + \cdots + m = \frac{m(m «+→-» 1)}{2} \]",
    "gamma": r"\[ \Gamma(a + 2) = a (a + «1→2») \Gamma(a) \]",
    "binomial": r"\[ \binom{m}{2} = \frac{m (m «-→+» 1)}{2} \]",
    "bracket": r"\[ \left[ u^3 \right]_{u=a}^{b} = b^3 «-→+» a^3 \]",
    "unknown macro": r"\[ (\gain + 2)^2 = \gain^2 + «4→2» \gain + 4 \]",
    "carried along": r"\[ 3 (\inf_{u \in U} h(u) + k) = 3 \inf_{u \in U} h(u) + «3→2»k \]",
    "T as a power": r"\[ (1 + r)^T (1 + r) = (1 + r)^{T «+→-» 1} \]",
    "no backslash": r"\[ log(u^2 w) = «2→3»logU + logW \] where $U = u$ and $W = w$.",
    "no differential": r"\[ \int (g(x) + 2c h(x)) = \int g(x) «+→-» 2c \int h(x) \]",
    "falling dots": r"\[ m(m-1) \cdots (m-k+1) = \frac{m!}{(m «-→+» k)!} \]",
    "dots to a new end": r"\[ b_1 u_1 + \dots + b_D u_D = \sum_{j=1}^D b_j u_j«→^2» \]",
    "indicator": r"\[ \sum_{k=1}^n a_k^2 \mathbf{1}_{\{k = j\}} = a_j^«2→3» \]",
    "row": r"\[ (1, 0, 2)(b_1, b_2, b_3)^\top = b_1 «+→-» 2 b_3 \]",
    "slope of a slope": r"\[ \frac{d}{dx} \frac{g'(x)}{x} = \frac{g''(x)}{x} «-→+» g'(x)/x^2 \]",
    "double integral": r"""\[ \int_0^a \int_0^\infty (x + y)^2 e^{-x - y} dx dy =
        \int_0^a \int_0^\infty (x^2 + «2→3»xy + y^2) e^{-x} e^{-y} dx dy \]""",
    "cases": r"\[ P(A, C) = \sum_{i=1}^n P(A, C | B_i) P(B_i)«→^2» \]",
    "range of a variable": r"\[ \int_z 2 p(x | z) p(z) dz = «2→3» p(x) \]",
    "stretches": r"\[ 2p(x_1, \dots, x_t) = «2→3» p(x_t | x_{1:t-1}) p(x_{1:t-1}) \]",
    "parameter left out": r"\[ \int 2 p_\theta(x | z) p(z) dz = «2→3» p_\theta(x) \]",
    "variance under q": r"\[ Var_{q(b)}[b] = E_{q(b)}[b^2] «-→+» E_{q(b)}[b]^2 \]",
    "event put otherwise": r"\[ 2P(X \le c) = «2→3»P((X - m)/4 \le (c - m)/4) \]",
    "indicator of an event": r"\[ E[X 1_A] «+→-» E[X 1_{A^c}] = E[X] \]",
    "series of data": r"""\[ \sum_{k=0}^\infty g^k r_{t+k} =
        r_t «+→-» g \sum_{k=0}^\infty g^k r_{t+k+1} \]""",
    "largest of data": r"\[ \max_i (a_i + 2c) = \max_i a_i «+→-» 2c \]",
    "measure": r"\[ E[(X + 1)^2] = \int (x^2 + «2→3»x + 1) dF(x) \]",
    "positive part": r"\[ (a - b)^+ - (b - a)_+ = a «-→+» b \]",
    "slope at a point": r"\[ \frac{d}{dx} [x^3]_{x = a} = «3→2» a^2 \]",
    "two classes": r"\[ E[Y] = E[Y | D = 1] P(D = 1) «+→-» E[Y | D = 0] P(D = 0) \]",
    "increment": r"\[ \lim_{\Delta x \to 0} \frac{(x + \Delta x)^3 - x^3}{\Delta x} = «3→2»x^2 \]",
}


@pytest.mark.slow
@pytest.mark.parametrize("passage", NOTATION.values(), ids=NOTATION)
def test_notation(referee, passage):
    referee.assert_fixed(passage)


@pytest.mark.parametrize(
    "text",
    [
        r"Let $\pi$ be the share of smokers. Here \[ 2\pi = 0.6. \]",
        r"The error $e$ is small, and \[ 10 e = 0.3. \]",
        r"Let $\Gamma(k)$ be the lagged covariance. We find $\Gamma(2) = 0.3$.",
        r"\[ c = \frac{1}{1-it} = \frac{1+it}{1+t^2} \]",
    ],
)
def test_the_authors_letters_are_the_authors(referee, text):
    referee.assert_open(text)


@pytest.mark.parametrize(
    "step",
    [
        r"E_q[b^2] = E_q[b]^2",
        r"\sum_{i=1}^n P(B_i) = 1",
        r"p_\theta(x) = p(x)",
        r"\lim_{t \to \infty} D(t)/t = 2 \lim_{t \to \infty} D(t)/t",
        r"\sum_{j=0}^\infty a_j b_j = \sum_{j=1}^\infty a_j b_j",
        r"\frac{\partial \log x_j}{\partial x_k} = x_j \delta_{jk}",
        r"a_1 u_1 + a_2 u_2 + \dots = b_1 u_2 + a_2 u_2 + \dots + a_m u_m",
        r"P(X = 0) + P(X = 1) = 1",
        r"1 + u^\top \Sigma u \ge 1.01",
        r"1 + \frac{\Delta y}{\Delta x} = 1 + \frac{y}{x}",
        r"p(x_{1:t}) = p(x_t) p(x_{1:t-1})",
    ],
)
def test_no_reading_makes_a_step_empty(referee, step):
    referee.assert_no_pass(rf"\[ {step} \]")


def test_a_last_capital_c_is_any_constant(referee):
    text = r"With a constant, \[ \log (3 x^2 e^{-x}) = 2 \log x - x + C \]"
    referee.assert_holds(text)
    referee.assert_no_pass(text.replace("- x +", "+ x +"))


def test_a_matrix_that_doubles_with_each_call_runs_out_of_work(referee):
    text = r"Let $g(u) = (g(u + 1), g(u + 1))$. Then \[ g(1) + g(1) = 3 g(2) \]"
    referee.assert_open(text)


def test_other_letters_keep_their_custom(referee):
    referee.assert_refuted(r"The area is $4\pi = «12.57→12.75»$.")


def test_a_guess_is_shown(referee):
    root, moment = referee.findings(r"\[ \sqrt{4 s^2} = 2s \] \[ E[aX] = a E[X] \]")
    assert root.assumed == ("the symbols are positive",)
    assert (moment.verdict.status, moment.assumed) == ("tested", ("X random",))


# A law or a function, and a step that holds under its unusual convention only.
CONVENTIONS = {
    "base 2": ("", r"\[ \log 32 = 5 \]", r"Throughout, $\log$ is the natural logarithm."),
    "base 10": ("", r"\[ \log 1000 = 3 \]", "All logarithms are to base 2."),
    "standard deviation": (
        r"Let $W \sim N(1, 3)$",
        r"\[ \mathrm{Var}(W) = 9 \]",
        "with variance 3",
    ),
    "scale": (r"Let $W \sim \mathrm{Gamma}(2, 5)$", r"\[ E[W] = 10 \]", "with rate 5"),
    "mean": (r"Let $W \sim \mathrm{Exp}(4)$", r"\[ E[W] = 4 \]", "with rate 4"),
    "starts at 0": (
        r"Let $W \sim \mathrm{Geom}(1/4)$",
        r"\[ E[W] = 3 \]",
        "be the number of trials",
    ),
}


@pytest.mark.parametrize("choice", CONVENTIONS)
def test_an_open_convention_is_settled_and_shown(referee, choice):
    law, step, _ = CONVENTIONS[choice]
    (finding,) = referee.findings(f"{law}. Then {step}")
    assert finding.verdict.status.holds
    assert any(words.endswith(choice) for words in finding.assumed)


@pytest.mark.slow
@pytest.mark.parametrize(("law", "step", "words"), CONVENTIONS.values(), ids=CONVENTIONS)
def test_the_text_outranks_a_convention_that_would_fit(referee, law, step, words):
    assert referee.outcomes(f"{law} {words}. Then {step}") == ["refuted"]


def test_a_document_has_one_convention(referee):
    *most, odd = referee.findings(r"\[ \log 4 = 2 \] \[ \log 16 = 4 \] \[ \log 100 = 2 \]")
    assert [finding.verdict.status.holds for finding in most] == [True, True]
    assert odd.cause is Cause.CONVENTION


MATRICES = {
    "transpose": r"For matrices $A$ and $B$, \[ (AB)^\top = «B^\top A^\top→A^\top B^\top» \]",
    "square": r"\[ (u - Av)^\top (u - Av) = u^\top u «-→+» 2 u^\top A v + v^\top A^\top A v \]",
    "gradient": r"\[ \nabla_w (w^\top A w + c^\top w) = (A + A^\top) w «+→-» c \]",
    "trace": r"\[ \mathrm{tr}(A B^\top C) = \mathrm{tr}(C A B«^\top→») \]",
    "Woodbury": r"\[ (I + AB^\top)^{-1} = I «-→+» A (I + B^\top A)^{-1} B^\top \]",
    "determinant": r"""\[ \det \begin{pmatrix} a & b \\ c & d \end{pmatrix} = ad «-→+» bc \]""",
    "stated symmetry": r"""Let $S$ be a symmetric matrix. Then
        \[ (u + v)^\top S (u + v) = u^\top S u + «2→3» u^\top S v + v^\top S v \]""",
    "orthogonal": r"""Let $Q$ be an orthogonal matrix. Then
        \[ (Qu + v)^\top (Qu + v) = u^\top u + «2→4» v^\top Q u + v^\top v \]""",
    "slope in an inverse": r"""\[ \frac{\partial}{\partial \Sigma^{-1}}
        (\log \|\Sigma\| + u^\top \Sigma^{-1} u) = u u^\top «-→+» \Sigma \]""",
    "weights": r"""\[ \sum_i W_i (\mathbf{u}_i \mathbf{b}^\top + \mathbf{b} \mathbf{u}_i^\top) =
        \sum_i W_i \mathbf{u}_i \mathbf{b}^\top «+→-» \mathbf{b} \sum_i W_i \mathbf{u}_i^\top \]""",
    "gradient elsewhere": r"""\[ (h + u)^\top \nabla g(u + h) =
        \nabla g(u + h)^\top h «+→-» u^\top \nabla g(u + h) \]""",
    "no preamble": r"\[ (\bx + \by)^t (\bx + \by) = \bx^t \bx + «2→3» \bx^t \by + \by^t \by \]",
    "one slope": r"""\[ \frac{\partial}{\partial b_j} \sum_{i=1}^n (y_i - x_i^\top b)^2 =
        «-→»2 \sum_{i=1}^n x_{ij} (y_i - x_i^\top b) \]""",
    "entry": r"\[ (Au)_i + 2 u^\top u = \sum_{j=1}^n A_{ij} u_j «+→-» 2 \|u\|^2 \]",
    "size below": r"\[ (A_{n \times p} u)^\top A u = «→-»u^\top A^\top A u \]",
    "covariance": r"""Let the random vector $z$ have mean $m$ and covariance $\Sigma$. Then
        \[ E[z z^\top] = \Sigma «+→-» m m^\top \]""",
}


@pytest.mark.parametrize("passage", MATRICES.values(), ids=MATRICES)
def test_matrices(referee, passage):
    referee.assert_fixed(passage)


def test_a_dropped_transpose_does_not_pass_for_symmetry(referee):
    (finding,) = referee.findings(r"\[ (A^\top B)^\top u = B A u \]")
    assert finding.cause is Cause.INDEPENDENCE


def test_matrices_do_not_commute(referee):
    text = r"Let $A$ and $B$ be matrices. Then \[ (A + B)^2 = A^2 + 2AB + B^2 \]"
    assert referee.outcomes(text) != ["holds"]
    referee.assert_holds(text.replace("matrices", "numbers"))
