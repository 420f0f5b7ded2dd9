"""Which failures are faults, where they lie, and what fixes them."""

import pytest

from sharpen_sym.checking.repair.edit import Slip
from sharpen_sym.papers.faults import doubts, excuses, findings
from sharpen_sym.papers.referee import check_documents
from sharpen_sym.results.report import Cause
from sharpen_sym.symbolic.domain import Domain

SLIPS = [
    (Slip.SIGN, r"(a - b)^2 = a^2 «-→+» 2ab + b^2"),
    (Slip.SIGN, r"(a + b)^2 = a^2 «+→-» 2ab + b^2"),
    (Slip.SIGN, r"\frac{d}{dt} e^{-at} = «-→»a e^{-at}"),
    (Slip.SIGN, r"\frac{a}{b} - 1 = \frac{«a - b→b - a»}{b}"),
    (Slip.NUMBER, r"(a+b)^3 = a^3 + 3a^2b + «3→2»ab^2 + b^3"),
    (Slip.NUMBER, r"(a + b)^2 - (a - b)^2 = 2 \cdot «2→» ab"),
    (Slip.NUMBER, r"\int_0^a t \, dt = «\frac{a^2}{2}→a^2»"),
    (Slip.NUMBER, r"\int_0^a t \, dt = \frac1«2→3» a^2"),
    (Slip.NUMBER, r"(a^5)^2 b = b a^«{10}→5»"),
    (Slip.NUMBER, r"a^k (1 - a)^{1 - k} = (1 - a) a^k / (1 - a)^{«→1 - »k}"),
    (Slip.NUMBER, r"\ln \prod_{i=1}^n x_i = \sum_{i=«1→2»}^n \ln x_i"),
    (Slip.POWER, r"(a + b)(a - b) = a^2 - b«^2→»"),
    (Slip.POWER, r"a (a + b) = a^2 + a b«→^2»"),
    (Slip.POWER, r"\frac{\sigma}{\sqrt{m}} \cdot m = \sigma «\sqrt{m}→m»"),
    (Slip.TRANSPOSE, r"(A^\top B + B^\top)^\top u = B«^\top→» A u + B u"),
    (Slip.TRANSPOSE, r"(A^\top B)^\top u = B^\top A«→^\top» u"),
    (Slip.ORDER, r"\frac{1/a}{1/b} + 1 = 1 + «\frac{b}{a}→\frac{a}{b}»"),
    (Slip.ORDER, r"(A^\top B)^{-1} = «B^{-1} (A^\top)^{-1}→(A^\top)^{-1} B^{-1}»"),
    (Slip.FUNCTION, r"\frac{d}{dt} \sin(at) = a «\cos→\sin»(at)"),
    (Slip.FUNCTION, r"\ln \prod_{i=1}^n x_i = «\sum→\prod»_{i=1}^n \ln x_i"),
    (Slip.FUNCTION, r"\ln(a b^2) = \ln a + 2 \ln «→\ln »b"),
    (Slip.INDEX, r"\sum_{i=1}^n \sum_{j=1}^n w_{ij} x_i = \sum_k \sum_j w_{«kj→jk»} x_k"),
    (Slip.SYMBOL, r"(x_i - x_j)^2 = x_i^2 - 2 x_i x_j + x_«j→i»^2"),
    (Slip.SYMBOL, r"(a + b)(a + c) = a^2 + ab + ac + b«c→a»"),
    (Slip.SYMBOL, r"(\mu + b)(\mu + c) = \mu^2 + «\mu →c»b + \mu c + bc"),
    (Slip.EXTRA, r"(a + b)^2 = a^2 + 2ab + b^2«→ + a»"),
    (Slip.EXTRA, r"(a + b)(a + c) = a^2 + ab + ac + «→a»bc"),
    (Slip.MISSING, r"\sum_{i=1}^n (x_i + c) = «n →»c + \sum_{i=1}^n x_i"),
    (Slip.MISSING, r"\frac{d}{dt} e^{at} = «a →»e^{at}"),
]


@pytest.mark.parametrize(("slip", "step"), SLIPS, ids=[slip.name for slip, _ in SLIPS])
def test_each_kind_of_slip_is_found_and_fixed(referee, monkeypatch, slip, step):
    kinds, fix = [], findings.source_fix
    monkeypatch.setattr(
        findings,
        "source_fix",
        lambda edit, *more: kinds.append(edit.change.slip) or fix(edit, *more),
    )
    fault = referee.assert_fixed(f"We have\n\\[\n  {step}. % as before\n\\]")
    assert kinds[0] is slip
    assert fault.fixes[0].after.endswith(". % as before")


def test_every_kind_of_slip_has_an_example():
    assert {slip for slip, _ in SLIPS} == set(Slip) - {Slip.READING}


def test_another_reading_is_no_slip_and_is_shown(referee):
    (finding,) = referee.findings(r"\[ \frac{a + a}{4} = 1/2a \]")
    assert finding.verdict.status.holds
    assert finding.assumed


def test_a_fix_keeps_the_authors_macros(referee):
    macros = r"\newcommand{\sq}[1]{\left(#1\right)^2} \newcommand{\m}{\mu}" "\n"
    fault = referee.assert_fixed(macros + r"\[ \sq{\m «-→+» b} = \m^2 - 2 \m b + b^2 + 0 \]")
    assert r"\sq{\m" in fault.fixes[0].after


def test_a_slip_inside_a_macro_is_described_and_not_edited(referee):
    (fault,) = referee.faults(r"\def\sq{a^2 + 3ab + b^2}" "\n" r"\[ (a + b)^2 = \sq \]")
    assert (fault.place.line, fault.fixes[0].place) == (2, None)
    assert fault.fixes[0].description == "3 on the right is 2"


def test_markdown_is_fixed_too(referee):
    passage = "# Title\n\n> So\n> $$(a - b)^2 = a^2 «-→+» 2ab + b^2$$\n"
    referee.assert_fixed(passage, name="paper.md")


def test_a_slip_is_reported_once_and_at_its_line(referee):
    fault = referee.assert_fixed(
        r"""\begin{align}\label{sq}
        f &= (x+1)^2 - 1 \\
          &= x^2 + «2→3»x + 1 - 1 \\
          &= x^2 + 2x \\
          &= x(x + 2)
        \end{align}"""
    )
    assert fault.what == "step 2 of equation (sq)"
    assert fault.verdict.witness.left != fault.verdict.witness.right


@pytest.mark.parametrize(
    "later",
    [r"\[ g'(t) = 2t + 3 \]", r"\[ (t + 1)^2 = t^2 + 3t + 1 \]"],
    ids=["carried on", "repeated"],
)
def test_a_fault_is_reported_where_it_is_made(referee, later):
    fault, echo = referee.findings(r"\[ g(t) = (t + 1)^2 = t^2 + 3t + 1 \]" f"\nSo {later}")
    assert fault.verdict.status == "refuted"
    assert echo.cause is Cause.ECHO


NO_IDENTITIES = [
    r"The roots of \[ x^2 - 3x + 2 = 0 \]",
    r"Solving \[ x^2 + 2x + 1 = (x+2)^2 \]",
    r"\[ MR = 10 - 2q = 2 + 2q = MC \]",
    r"\[ \int_0^m e^{-x}\,dx = \int_m^\infty e^{-x}\,dx \]",
    r"\[ \sum_{i=1}^n w_i (x_i - c) = \sum_{i=1}^n w_i x_i - c \]",
    r"\[ s = \frac1n \sum_i (x_i-m)^2 \] Or, \[ s = \frac1{n-1} \sum_i (x_i-m)^2 \]",
    r"For the projection matrix, \[ H^2 = HH = H \]",
    r"The errors have mean zero: \[ v = \E[X^2] - \E[X]^2 = \E[X^2] \]",
    r"\begin{align} x + 2y + z &= 3 \\ x - 2y + z &= 3 \\ x + 2y - z &= 3 \end{align}",
    r"\[ f(x+y) = f(x) + f(y) \]",
    r"\[ w = E[X^2 - 2 a X + a^2] = a^2 - 2 a m + E[X^2] \]",
    r"By symmetry, \[ g(a - b) = g(b - a) \]",
    r"It is tempting to write \[ (a + b)^2 = a^2 + ab + b^2 \]",
]


@pytest.mark.parametrize("text", NO_IDENTITIES)
def test_what_is_no_identity_is_left_open(referee, text):
    referee.assert_open(text)


@pytest.mark.parametrize(
    "text",
    [
        r"\[ L = -\frac{(y-t)^2}{2} - \frac{t^2}{2} + C = -t^2 + yt + C \]",
        r"\[ \frac{d}{dx}\left(x^2+y^2\right) = 2x + 2y\frac{dy}{dx} \]",
        r"\[ \sum_{i=1}^n c = n c \]",
        r"\[ w = X b \] where $X$ is the $n \times p$ design matrix and $b$ holds the slopes.",
        r"\[ \mathrm{Re}\{u\} = \mathrm{Re}\{v\}, \quad \mathrm{Im}\{u\} = -\mathrm{Im}\{v\} \]",
        r"\[ 0.5 \quad 0.25 + 0.5 = 0.75 \]",
        "\\[ v = 0.8^2 = 0.64. \\]\n\nNext, take the upper limit ($= 9$ if none is given).",
        r"\[ \begin{array}{cccc} 1 & 0.5 & 9 - 2 = 7 & 1 - 1/7 = 6/7 \\ 2 & & \end{array} \]",
        r"\[ \begin{array}{cc} 3 & 2 + 2 = 4 \\ 5 & 3 + 3 = 6 \end{array} \]",
        r"The density is \[ f(t) = a e^{-a t} \ \ \ t > 0 \]",
        r"Its generating function is \[ P_M(z) = 1 + \frac{b}{1 + b} (z - 1) \]",
        r"\[ \sum_{k=1}^1 f_U(k) f_V(1 - k) = f_U(1) f_V(0) \]",
        r"\begin{align} a &= (1, 2) \\ 90\% \text{ interval for } 2a &= (2, 4) \end{align}",
        r"\begin{align} &\text{(a) } u &&= 2 + 1 \\ &\text{(b) } v &&= 4 + 1 \end{align}",
        r"\[ c_j = \prod_{k=1, k \ne j}^m (u_k - u_j) \]",
        r"\[ L = \sum_{k=1}^m P(y_j, z_{jk} = 1) \]",
        r"For a signal $W(t)$, \[ |W[a/2 + b]| = |W[a/2 - b]| \]",
        r"\[ x = \int_0^x \infty \, dt \] \[ y_i \propto \sum_{i=1}^{\bar y} 2 \]",
    ],
)
def test_what_is_loosely_right_is_no_fault(referee, text):
    referee.assert_no_fault(text)


# For each doubt, a text that would be refuted but for it.
DOUBTED = {
    "_only_reorders": r"\[ a - b = b + a \]",
    "_is_posed": r"Solving \[ x^2 + 2x + 1 = (x+2)^2 \]",
    "_sets_a_value": r"\[ \frac{w}{2w + 6} \cdot \frac{w + 3}{w^2} \cdot w^2 = 1/2 \]",
    "_is_of_a_special_variable": r"As $z$ is binary, \[ (z + c)^2 = z + 2zc + c^2 \]",
    "_is_loose_notation": r"\[ (a \pm b)^2 - a^2 = b^2 - 2 (\pm a) b \]",
    "_may_call_a_function": r"\[ t = 1 - 2 s(-2a) = 1 - 2 (1 - s(2a)) \]",
    "_undoes_a_guess": r"Let $g(u) = 1/u$ and $v = g(u)$. \[ u = g^{-1}(v) = 1/v \]",
    "_may_be_implicit": r"\[ \frac{dx}{dy} = -\frac{dx}{dz} \frac{dz}{dy} \]",
    "_drops_terms": r"\[ w = c^2 + a c / b + c b^{-1} a = c^2 \]",
    "_misses_a_dependence": r"""\[ w = a^2 + a b + \frac{d^2}{dx^2} (b x)
        = a (a + 2b) + 2 \frac{d^2}{dx^2} (x b) \]""",
    "joins_distributions": r"""Let $U \sim N(a, 1)$ and $V \sim N(a, 1)$.
        \[ E[UV] = 2 a^2 \]""",
    "_updates": r"""\[ L(w) = \sum_{k=1}^n w_k^2 \]
        \[ w_j = w_j - a \frac{\partial}{\partial w_j} L(w) \]""",
    "_sets_in_passing": "\\[ c = \\frac{1}{2 w} \\]\n\nNext.\n\nThe penalty is $w = 1/c$.",
    "_borrows_a_number": r"Let $c = 7$. \[ (a + 2)(a + 5) = a^2 + a + 3 + c \]",
    "_is_an_approximation": r"\[ \ln(1 + h) \approx h^2 \]",
    "_moves_an_event": r"\[ P(X^2 \le Y) = 1 - P(X > Y) \]",
    "_leaves_its_distribution": (
        r"Let $W \sim \mathrm{Exp}(r)$. Once truncated, \[ E[W] = \frac{2}{r} \]"
    ),
    "_guesses_a_range": r"Let $g(t) = t e^{-at}$. Then \[ \int g(t) \, dt = \frac{2}{a^2} \]",
    "_states_a_distribution": r"With a flat prior, \[ p(u \mid w) \propto p(w \mid u) \]",
    "_changes_parameters": r"""\begin{proof} \[ g(a, v^2) = a \ln v^2 + \frac{a^2}{v^2} \]
        which, applying $w = 1/v^2$, becomes \[ g(a, w) = -a \ln w + a^2 w \] \end{proof}""",
    "_may_reach_further": r"""Setting the slope to zero, \[ \sum_{i=1}^n u_i - m = 0 \]
        Thus \[ m = \frac{1}{n} \sum_{i=1}^n u_i \]""",
    "_moves_what_is_fixed": r"""\[ J(w) = w^2 v \] \[ w \propto v \] The slope is
        \[ \frac{d}{dw} J(w) = \frac{d}{dw} (-w^2 v) \]""",
    "_lists_cases": r"\[ \frac{u - m}{s} = z \quad \text{and} \quad \frac{u - m}{s} = -z \]",
    "_renames_a_variable": r"\[ p(u, w = w_0) / p(w_0) = p(u, w = w_0) / \int p(u, w = w_0) du \]",
    "_states_anew": r"""\[ h = a^2 + ab + b^2 \] Hence \[ h = a^2 + ab + a^2 \]""",
    "_changes_what_it_is_about": r"\[ (a + m)^2 - b (1 + b) = a^2 + 2am + m^2 \]",
    "_defines_anew": r"""\[ s = \frac1n \sum_i (x_i-m)^2 \]
        Alternatively, \[ s = \frac1{n-1} \sum_i (x_i-m)^2 \]""",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "doubt", [*excuses.EXEMPTIONS, *doubts.DOUBTS], ids=lambda doubt: doubt.__name__
)
def test_each_doubt_keeps_a_step_open(referee, monkeypatch, doubt):
    text = DOUBTED[doubt.__name__]
    referee.assert_open(text)
    for module, name in ((doubts, "DOUBTS"), (excuses, "EXEMPTIONS")):
        monkeypatch.setattr(module, name, [each for each in getattr(module, name) if each != doubt])
    assert referee.faults(text)


@pytest.mark.parametrize(
    "passage",
    [
        r"\[ e^x \ge 1 + «→2»x \quad \text{for all } x > 0 \]",
        r"For every real $u$, \[ \sqrt{9 u^2} = «3|u|→3u» \]",
        r"\[ E[X^2] «\ge→\le» E[X]^2 \]",
    ],
)
def test_a_claim_about_all_values_needs_no_edit(referee, passage):
    assert referee.assert_refuted(passage).verdict.witness


@pytest.mark.parametrize(
    "passage",
    [
        r"$\sqrt{e} \approx «1.65→1.56»$",
        r"$17 \times 23 = «391→381»$",
        r"$3/8 = «37.5→35.7»\%$",
        r"$0.5 \times 0.3 = «0.15→0.17»$",
        r"$e^{-12} = 6.1 \times 10^{«-6→-5»}$",
        r"$\binom{30}{4} = «27,405→27,450»$",
        r"With $n = 25$ and $s = 10$, $1.96\, s/\sqrt{n} = «3.92→3.29»$.",
        r"Let $K \sim \mathrm{Bin}(5, 0.2)$. Then $P(K \le 1) = «0.737→0.773»$.",
    ],
)
def test_worked_numbers(referee, passage):
    referee.assert_refuted(passage)


@pytest.mark.parametrize(
    "step",
    [
        r"1\frac12 = 1.5",
        r"2^{10} \approx 1000",
        r"1/3 = 33\%",
        r"1000 \sqrt{2} = 1414",
        r"0. 5 + 2 = 2.5",
        r"3.14 \times 2.72 = 8.55",
    ],
)
def test_a_printed_number_stands_for_all_that_rounds_to_it(referee, step):
    referee.assert_holds(f"${step}$")


def test_only_arithmetic_is_proved(referee):
    findings = referee.findings(r"\[ 2/3 = 0.67 \] \[ (a + 1)^2 = a^2 + 2a + 1 \]")
    assert [finding.verdict.status for finding in findings] == ["proved", "tested"]


ILL_FORMED = {
    "but its term has": r"\[ s = \sum_{j=1}^m w_i^2 \] \[ t = \sum_{i=1}^m w_i \]",
    "do not conform": r"""Let $U \in \mathbb{R}^{m \times k}$ and $v \in \mathbb{R}^m$, and
        \[ w = U v \]""",
    "only if Z is square": r"""With $M = (Z^\top W Z)^{-1}$, the estimate is \[ b = M Z W u \]""",
    "a variance is symmetric": r"""As $\mathbf{G}^\top$ is known,
        \[ \Var(\mathbf{u}) = \mathbf{GSG} \]""",
    "has k and no i": r"For data $u_i$, \[ L = \prod_{i=1}^n \sum_{k=1}^m (u_k - c)^2 \]",
    "mass is not 1": r"The exponential density is \[ f(t) = \lambda e^{-t/\lambda} \]",
}


@pytest.mark.parametrize(("words", "text"), ILL_FORMED.items(), ids=ILL_FORMED)
def test_an_ill_formed_definition_is_a_fault(referee, words, text):
    (fault,) = referee.faults(text)
    assert words in fault.verdict.reason
    referee.assert_no_fault(referee.fixed(text, fault))


@pytest.mark.slow
@pytest.mark.parametrize(
    "passage",
    [
        r"\[ w = (1 - a) B K^a L^{-a} = (1 - a) B (K / «L→B»)^a \]",
        r"\[ \Var[«g→X»(X)] = E[g(X)^2] - (E[g(X)])^2 \]",
        r"\[ w = E[X - E[X]] = «0→1» \]",
        r"\[ g = \frac{dL}{dw} = «→2 »\frac{dL}{dz} \frac{dz}{dw} \]",
        r"\[ w = \frac{d}{dx} (x f'(x)) = f'(x) + x f'«'→»(x) \]",
        r"\[ w = \sum_{i=1}^n (x^{(i)} + 1)^2 = \sum_{i=1}^n x^{(i)} (x^{(«i→j»)} + 2) + n \]",
        r"\[ w = (a + b)^3 = a^3 + 3a^2 b «+ 3 a b^2→» + b^3 = a^3 + b^3 + 3ab(a + b) \]",
        r"\[ w = \int_0^\infty e^{-r «t→r»} dt = 1/r \]",
        r"Let $m = c \bar Y$ and $c = 1$. \[ \Var(m) = c«^2→» \Var(\bar Y) \]",
        r"For a random sample $Y_1, \dots, Y_n$, \[ \Var(\bar Y) = \frac{\Var(Y)}{n«→^2»} \]",
        r"For a normal score, \[ w = P(-1 \le Z \le 1) = \Phi(«1→2») - \Phi(-1) \]",
    ],
)
def test_what_no_words_could_explain_is_a_fault(referee, passage):
    referee.assert_refuted(passage)


@pytest.mark.parametrize(
    "passage",
    [
        r"\[ w = E[XY] = «→2 »E[X] E[Y] \]",
        r"\[ w = E[x (x + c) + c^2] = «→2 »E[(a z + v) ((a z + v) + c) + c^2] \]",
        r"\[ m = \frac{k}{k + n} a + \frac{n}{k + n} b = \frac{«→2 »k}{K} a + \frac{n}{K} b \]",
        r"For data $x_i$, \[ g = \sum_{i=1}^n (f(x_i) - y_i) x_«i→j» = X u \]",
    ],
)
def test_a_slip_is_found_in_a_step_that_rests_on_words(referee, passage):
    referee.assert_open(referee.meant(passage))
    (fault,) = referee.faults(typed := referee.typed(passage))
    assert referee.fixed(typed, fault).replace(" ", "") == referee.meant(passage).replace(" ", "")


def test_a_law_ends_a_value_of_its_variable(referee):
    referee.assert_holds(r"A miss is $X = 0$. Let $X \sim \mathrm{Bern}(r)$. \[ E[X^2] = r \]")


def test_a_name_may_hold_a_matrix(referee):
    referee.assert_open(r"\[ w = c + m^\top B^{-1} m = c + (u + v)^\top B (u + v) \]")


def test_a_structure_ends_with_its_section(referee):
    step = r"\[ (A B)^\top u = B^\top A u \]"
    here, later = referee.findings(
        rf"\section{{One}} Let $A$ be a symmetric matrix. {step} \section{{Two}} {step}"
    )
    assert "A is symmetric" in here.assumed
    assert later.verdict.reason == "it holds only if A is still symmetric"


def test_a_root_at_which_all_vanishes_passes_nothing(referee):
    referee.assert_open(r"\[ s (u + v) = s u^2 \] Hence \[ s u + s v^3 = 7 s^2 v \]")


def test_a_variable_of_integration_may_not_escape(referee):
    referee.assert_fixed(r"\[ \int_0^c 2 a t \, dt = a «c→t»^2 \]")


CAUSES = {
    Cause.UNREAD: r"\[ a + b = c + \frac{a} \]",
    Cause.UNDEFINED: r"\[ a^2 + a = a \kappa^3 + 7 \]",
    Cause.WORDS: r"\[ a^3 + b = 7 b^2 - e^a \]",
    Cause.INDEPENDENCE: r"\[ E[UV] = E[U] E[V] \]",
    Cause.REGION: r"\[ |a - 1| + 2a = a + 1 \]",
    Cause.APPROXIMATE: r"\[ 2/3 = 0.66 \]",
}


@pytest.mark.parametrize(("cause", "text"), CAUSES.items(), ids=[each.name for each in CAUSES])
def test_an_open_step_says_why_and_costs_no_other(referee, cause, text):
    first, second = referee.findings(text + " $2 + 2 = 5$")
    assert (first.verdict.status, first.cause) == ("undecided", cause)
    assert second.verdict.status == "refuted"


def test_an_included_file_is_reported_once(tmp_path):
    (tmp_path / "a.tex").write_text("$2 + 2 = 5$")
    (tmp_path / "main.tex").write_text(r"\input{a}")
    progress = []
    documents = check_documents(sorted(tmp_path.iterdir()), Domain(), lambda *p: progress.append(p))
    assert [(d.file[-8:], len(d.findings)) for d in documents] == [("main.tex", 1)]
    assert progress[-1] == (2, 2)
