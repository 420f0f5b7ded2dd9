"""The matrix algebra and the probability of statistical models."""

import pytest

ARRAYS = {
    "rows": r"""\[ \sum_{i=1}^n (y_i - \mathbf{x}_i^\top \mathbf{b}) \mathbf{x}_i
        = \mathbf{X}^\top (\mathbf{y} «-→+» \mathbf{X} \mathbf{b}) \]""",
    "entries of a family": r"""\[ \mathbf{v}_i^\top \mathbf{v}_j + c
        = c «+→-» \sum_{l=1}^m v_{il} v_{jl} \]""",
    "entry of a product": r"""\[ (\mathbf{A}^\top \mathbf{B})_{ij} + c
        = (\mathbf{B}^\top \mathbf{A})_{ji} «+→-» c \]""",
    "dot product": r"""\[ \frac{\partial}{\partial \mathbf{b}} e^{\mathbf{b}\mathbf{x}}
        = e^{«→2»\mathbf{b}\mathbf{x}} \mathbf{x} \]""",
    "kronecker": r"""\[ (\mathbf{A} \otimes \mathbf{B})^\top (\mathbf{C} \otimes \mathbf{D})
        = (\mathbf{A}^\top \mathbf{C}«→^\top») \otimes (\mathbf{B}^\top \mathbf{D}) \]""",
    "decomposition": r"""By the SVD $A = U D V^\top$, \[ A^\top A = V D«^2→» V^\top \]""",
    "missing preamble": r"\[ (\mat{A}\T \mat{B})\T \vect{u} = \mat{B}\T \mat{A}«→\T» \vect{u} \]",
    "pseudoinverse": r"""With the pseudoinverse, \[ \mathbf{A} \mathbf{A}^+ \mathbf{A} + \mathbf{A}
        = «2→3» \mathbf{A} \]""",
}
DISTRIBUTIONS = {
    "sample": r"""Let $Y \mid \Theta = \theta \sim \mathrm{Pois}(\theta)$ and
        $\Theta \sim \mathrm{Gamma}(a, b)$ with rate $b$. Then
        \[ \Theta \mid Y_1, \ldots, Y_n \sim \mathrm{Gamma}(a + \sum_{t=1}^n Y_t, b + «n→1») \]""",
    "data": r"""Let $y_i \sim N(m, s^2)$ and $m \sim N(0, u^2)$. Then \[ m \mid y \sim N\left(
        \frac{n \bar y / s^2}{1/u^2 + n/s^2}, \frac{1}{1/u^2 «+→-» n/s^2} \right) \]""",
    "dirichlet": r"""\[ \mathrm{Dir}(\mathbf{w} \mid \mathbf{a}) = \Gamma(\sum_{k=1}^K a_k)
        \prod_{k=1}^K \frac{w_k^{a_k «-→+» 1}}{\Gamma(a_k)} \]""",
    "multinomial": r"""\[ \mathrm{Mult}(\mathbf{c} \mid m, \mathbf{w})
        = m! \prod_{k=1}^K \frac{w_k^{c_k«→ + 1»}}{c_k!} \]""",
    "wishart": r"""For $S \in \mathbb{R}^{d \times d}$, \[ \mathcal{W}(S \mid V, \nu)
        \propto |S|^{(\nu - d - 1)/2} \exp(«-→»\tfrac12 \mathrm{tr}(V^{-1} S)) \]""",
    "inverse wishart": r"""For $S \in \mathbb{R}^{3 \times 3}$, \[ \mathrm{IW}(S \mid V, \nu)
        \propto |S|^{-(\nu «+→-» 4)/2} \exp(-\tfrac12 \mathrm{tr}(V S^{-1})) \]""",
    "t": r"""For $\mathbf{x} \in \mathbb{R}^d$, \[ t_\nu(\mathbf{x} \mid \mathbf{m}, \Sigma) \propto
        (1 + (\mathbf{x} - \mathbf{m})^\top \Sigma^{-1} (\mathbf{x} - \mathbf{m}) / \nu)^{
        -(\nu «+→-» d)/2} \]""",
    "evidence bound": r"""\[ E_{q(z)} \log \frac{p(x, z)}{q(z)}
        = \log p(x) «-→+» KL(q(z) \| p(z \mid x)) \]""",
    "bare mean": r"""The expectation is linear:
        \[ E \sum_{i=1}^n (X_i + c) = n c «+→-» \sum_i E X_i \]""",
    "conditional information": r"\[ I(X; Y \mid Z) = H(X \mid Z) «-→+» H(X \mid Y, Z) \]",
    "both events": r"\[ P(X = x \wedge Y = y) = P(X = x \mid Y = y) «P(Y = y)→P(Y = y)^2» \]",
    "lost weight": r"\[ \ln p(x \mid t) = \ln \sum_z p(«x, z \mid t→x \mid z, t») \]",
    "binomial column": r"""The binomial coefficient
        \[ \left(\begin{array}{c} m \\ 2 \end{array}\right) u = \frac{m (m «-→+» 1)}{2} u \]""",
}
OPTIMA = {
    "argmin": r"\[ \arg\min_m \sum_{i=1}^n (x_i - m)^2 = \frac{«1→2»}{n} \sum_{i=1}^n x_i \]",
    "max": r"\[ \max_u (a u - u^2) = \frac{a^2}{«4→2»} \]",
    "same optimum": r"""\[ \arg\max_r \prod_{i=1}^n r e^{-r x_i}
        = \arg\min_r \left( r \sum_{i=1}^n x_i «-→+» n \ln r \right) \]""",
    "series": r"\[ \ln(1 + x) = x - \frac{x^2}{2} + \frac{x^3}{«3→4»} - \cdots \]",
}
STEPS = ARRAYS | DISTRIBUTIONS | OPTIMA


@pytest.mark.slow
@pytest.mark.parametrize("passage", STEPS.values(), ids=STEPS)
def test_the_step_holds_and_its_slip_is_refuted(referee, passage):
    referee.assert_holds(referee.meant(passage))
    (fault,) = referee.faults(referee.typed(passage))
    assert fault.fixes


def test_a_stationary_point_of_the_other_kind_is_no_optimum(referee):
    referee.assert_open(r"\[ \arg\max_m (m - a)^2 + 1 - 1 = a \]")


def test_an_equation_gives_a_structure_only_in_its_section(referee):
    step = r"\[ (Q u)^\top (Q u) = u^\top u \]"
    outcomes = referee.outcomes(rf"\section{{A}} \[ Q^\top Q = I \] {step} \section{{B}} {step}")
    assert outcomes[-2:] == ["holds", "undecided"]


def test_a_covariance_that_is_written_down_is_not_taken_for_zero(referee):
    step = r"\[ \mathrm{Cov}(U + V, U) = \Var(U) + «→2» \mathrm{Cov}(U, V) \]"
    referee.assert_fixed(rf"The errors are independent. {step}")


SAID = {
    "projector": r"Let $P$ be an orthogonal projector. Then \[ (I - P)^\top (I - P) = I - P \]",
    "unit vector": r"Let $u$ be a unit vector. Then \[ (I - 2uu^\top)(I - 2uu^\top) = I \]",
    "a product in a script": r"\[ \lim_{u \to 3 \cdot a} (u + a)^2 = 16 a^2 \]",
    "skew": r"For a skew-symmetric matrix $K$, \[ (I + K)^\top = I - K \]",
    "uncorrelated": r"Let $U$ and $V$ be uncorrelated. Then \[ \Var(U + V) = \Var(U) + \Var(V) \]",
}
NOT_SAID = {
    "denied": r"""Let $A \in \mathbb{R}^{n \times n}$ be a matrix, not necessarily symmetric.
        \[ \nabla_x (x^\top A x) = 2Ax \]""",
    "uncorrelated": r"Let $U$ and $V$ be uncorrelated. Then \[ E[U^2 V^2] = E[U^2] E[V^2] \]",
    "of another matrix": r"""Let $\mathbf{K}$ be symmetric. \[ \nabla_{\mathbf{w}}
        \|\mathbf{A}\mathbf{w} - \mathbf{c}\|^2
        = 2\mathbf{A}(\mathbf{A}\mathbf{w} - \mathbf{c}) \]""",
    "a plus as a label": r"""Without a pseudoinverse,
        \[ (\mathbf{W}_r^+)^\top \mathbf{W}_r^+ = \mathbf{I}_r^+ \]""",
    "pairwise": r"They are pairwise independent. Then \[ E[UVW] = E[U] E[V] E[W] \]",
    "conditional": r"""Let $S$ and $T$ be conditionally independent given $R$. Then
        \[ \Var(S + T) = \Var(S) + \Var(T) \]""",
    "indicator": r"Let $B$ be an indicator variable. Then \[ \Var(B) = E[B] - E[B]^2 \]",
    "mirrored": r"Let $W$ be symmetric about zero. Then \[ E[(W + 1)^2] = E[(W - 1)^2] \]",
    "classes": r"\[ \sum_{n \in \mathcal{C}_1} 2 x_n = 2 \sum_{n \in \mathcal{C}_2} x_n \]",
    "a list": r"- squared: $L(\hat{Y},Y) = (Y-\hat{Y})^2$ - absolute: $L(\hat{Y},Y) = |Y-\hat{Y}|$",
    "two variables": r"\[ P(X = Y) + P(X < Y) = P(Y \ge X) \]",
    "sure event": r"Of the sample space, \[ P(S \cup S') = P(S \cup \emptyset) \]",
}


@pytest.mark.parametrize("passage", SAID.values(), ids=SAID)
def test_a_step_may_rest_on_what_words_or_custom_say(referee, passage):
    referee.assert_holds(passage)


@pytest.mark.parametrize("passage", NOT_SAID.values(), ids=NOT_SAID)
def test_words_that_say_something_else_decide_nothing(referee, passage):
    referee.assert_open(passage)


def test_an_underscore_may_be_escaped(referee):
    step = r"$$ (\mathbf{x}\_n + \mathbf{x}\_{m})^\top \mathbf{w} = \mathbf{w}^\top (\mathbf{x}_m"
    referee.assert_fixed(step + r" «+→-» \mathbf{x}_n) $$", name="notes.md")


def test_a_slip_that_may_lie_on_either_side_has_a_fix_for_each(referee):
    (fault,) = referee.faults(
        r"\[ \ln (a^2 e^{-(b - c)/2}) = 2 \ln a - \frac{b}{2} - \frac{c}{2} \]"
    )
    assert ["on the left" in fix.description for fix in fault.fixes] == [False, True]
