import pytest

from sharpen_sym.model.domain import Domain
from sharpen_sym.reading.plain import read_domain
from sharpen_sym.refereeing import check_documents


@pytest.fixture
def check(tmp_path):
    def check(text, assume=()):
        (tmp_path / "paper.tex").write_text(text, "utf-8")
        (document,) = check_documents([tmp_path / "paper.tex"], read_domain(assume), print)
        return document.findings

    return check


def faults(findings):
    return [finding for finding in findings if finding.verdict.status == "refuted"]


# A right text, and the slip that makes its last step wrong.
SLIPS = [
    (r"\[ (a+b)^3 = a^3 + 3a^2b + 3ab^2 + b^3 \]", "3ab", "2ab"),
    (r"\[ \sum_{k=1}^n k = \frac{n(n+1)}{2} \]", "n+1", "n-1"),
    (r"\[ \int x \cos x \, dx = x \sin x + \cos x + C \]", r"+ \cos", r"- \cos"),
    (r"\[ \sum_{i=1}^n (x_i - \bar x)^2 = \sum_i x_i^2 - n \bar x^2 \]", "- n", "+ n"),
    (r"Let $g(t) = t^2 e^{-t}$. Then \[ g'(t) = (2t - t^2) e^{-t} \]", "2t -", "2t +"),
    (r"Let $X \sim \mathrm{Exp}(\lambda)$. Then \[ \Var(X) = 1/\lambda^2 \]", "^2", "^3"),
    (r"\[ \Var(X-Y) = \Var(X) + \Var(Y) - 2\Cov(X,Y) \]", r"+ \Var", r"- \Var"),
    (r"\[ \int f(x) \ln\frac{f(x)}{g(x)} dx = \int f(x) [\ln f(x) - \ln g(x)] dx \]", "- ", "+ "),
    (r"\[ e^x \ge 1 + x \quad \text{for all } x > 0 \]", "1 + x", "1 + 2x"),
    (r"\[ p(t|y) = c t^y t^{a-1} \propto t^{y+a-1} \]", "y+a-1", "y+a+1"),
    (r"$\sqrt{e} \approx 1.65$", "1.65", "1.56"),
    (r"With $n = 25$ and $s = 10$, $1.96\, s/\sqrt{n} = 3.92$.", "3.92", "3.29"),
    (
        r"\begin{align} y/p &= (n-y)/(1-p) \\ y(1-p) &= p(n-y) \\ y - yp &= np - yp \end{align}",
        "y - yp",
        "y + yp",
    ),
]


@pytest.mark.parametrize(("text", "right", "wrong"), SLIPS, ids=range(len(SLIPS)))
def test_confirms_a_step_and_finds_its_slip(check, text, right, wrong):
    findings = check(text)
    assert findings[-1].verdict.status.holds
    assert not faults(findings)
    (fault,) = faults(check(text.replace(right, wrong)))
    assert fault.verdict.witness
    assert fault.verdict.repairs or r"\ge" in text


NO_IDENTITIES = [
    r"The roots of \[ x^2 - 3x + 2 = 0 \]",
    r"Solving \[ x^2 + 2x + 1 = (x+2)^2 \]",
    r"\[ MR = 10 - 2q = 2 + 2q = MC \]",
    r"\[ \int_0^m e^{-x}\,dx = \int_m^\infty e^{-x}\,dx \]",
    r"\[ \sum_{i=1}^n w_i (x_i - c) = \sum_{i=1}^n w_i x_i - c \]",
    r"\[ s = \frac1n \sum_i (x_i-m)^2 \] Or, \[ s = \frac1{n-1} \sum_i (x_i-m)^2 \]",
    r"\[ L = -\frac{(y-t)^2}{2} - \frac{t^2}{2} + C = -t^2 + yt + C \]",
    r"\[ c = \frac{1}{1-it} = \frac{1+it}{1+t^2} \]",
    r"\[ \frac{d}{dx}\left(x^2+y^2\right) = 2x + 2y\frac{dy}{dx} \]",
    r"For the projection matrix, \[ H^2 = HH = H \]",
    r"The errors have mean zero: \[ v = \E[X^2] - \E[X]^2 = \E[X^2] \]",
    r"\begin{align} x + 2y + z &= 3 \\ x - 2y + z &= 3 \\ x + 2y - z &= 3 \end{align}",
    r"\[ n! \approx \sqrt{2\pi n}\,(n/e)^n, \quad f(x+y) = f(x) + f(y) \]",
]


@pytest.mark.parametrize("text", NO_IDENTITIES, ids=range(len(NO_IDENTITIES)))
def test_what_is_no_identity_is_left_open(check, text):
    findings = check(text)
    assert not faults(findings)
    assert findings[-1].verdict.status == "undecided"


def test_any_reasonable_reading_will_do(check):
    findings = check(r"$\log 100 = 2$, $1\frac12 = 1.5$, $2^{10} \approx 1000$, $1/3 = 33\%$")
    assert [finding.verdict.status.holds for finding in findings] == [True] * 4


def test_reports_a_slip_once_and_at_its_line(check):
    rows = [r"f &= (x+1)^2 - 1", "&= x^2 + 3x + 1 - 1", "&= x^2 + 2x", "&= x(x + 2)"]
    findings = check("\\begin{align}\\label{sq}\n" + "\\\\\n".join(rows) + "\n\\end{align}")
    assert [(f.place.line, f.what) for f in faults(findings)] == [(3, "step 2 of equation (sq)")]
    assert all(finding.verdict.status.holds for finding in findings[2:])


def test_a_theorem_is_compared_with_its_proof(check):
    theorem = r"Theorem. \[ v = \frac{a^2 + a}{b^3} \] "
    proof = r"Proof. \[ v = \frac ab \frac{a+1}b = \frac{a^2+a}{b^2} \]"
    (fault,) = faults(check(theorem + proof))
    assert "b^3" in fault.source


def test_shows_what_it_assumed_and_proves_nothing_from_examples(check):
    root, moment = check(r"\[ \sqrt{4 s^2} = 2s \] \[ \E[aX] = a \E[X] \]")
    assert root.assumed == ("s > 0",)
    assert moment.verdict.status == "tested"


def test_a_condition_beside_a_step_adds_to_what_was_stated(check):
    (finding,) = check(r"Throughout, $d > 0$. \[ \frac{x}{d} \geq 1 \quad \text{for } x > d \]")
    assert finding.verdict.status.holds


def test_the_users_assumptions_are_firm(check):
    assert faults(check(r"\[ \sqrt{4 s^2} = 2s \]", assume=["s < 0"]))


def test_obeys_comments(check):
    findings = check(
        r"""% sharpen: assume w < 0
        \[ \sqrt{w^2} = -w \]
        % sharpen: skip
        \[ 1 + 1 = 3 \]
        % sharpen: define
        \[ u(t) = t + 1 \]
        % sharpen: define r = 1 - t
        \[ u(t) + r = 2 \]
        $2 + 2 = 5$ % sharpen: skip
        % sharpen: asume t > 0
        """
    )
    assert [(f.place.line, f.verdict.status.holds) for f in findings] == [
        (2, True),
        (8, True),
        (10, False),
    ]
    assert "asume" in findings[-1].verdict.reason


def test_lists_what_it_cannot_check_and_goes_on(check):
    findings = check(r"\[ X^\top y = b \] \[ a \pm b = c + 1 \] \[ (a = b \] $2 + 2 = 5$")
    assert findings[0].verdict.reason.startswith("matrix algebra")
    assert findings[1].verdict.reason.startswith("not read")
    assert faults(findings) == [findings[-1]]


def test_an_included_file_is_reported_once(tmp_path):
    (tmp_path / "a.tex").write_text("$2 + 2 = 5$")
    (tmp_path / "main.tex").write_text(r"\input{a}")
    progress = []
    documents = check_documents(sorted(tmp_path.iterdir()), Domain(), lambda *p: progress.append(p))
    assert [(d.file[-8:], len(d.findings)) for d in documents] == [("main.tex", 1)]
    assert progress == [(1, 1)]


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("z = -1.95, p = .052", "proved", "0.0506 to 0.0518"),
        ("t(25) = 2, p = .03", "proved", "0.0193 to 0.146"),
        ("t(50) = 2.50, p = -.40", "refuted", "impossible"),
        ("t(28) = 1.50, p < .05", "refuted", "the decision at 0.05 changes"),
        (r"\textit{F}(2, 57) = 4.10, \textit{p} = .022", "proved", "0.0216"),
        (r"$\chi^2(1, N = 90) = 0.89$, $p = .53$", "refuted", "0.344 to 0.347"),
        ("r(48) = .30, p < .05", "proved", "0.0313"),
        ("one-tailed, t(40) = 1.80, p = .04", "proved", "0.0393"),
        ("Bonferroni: t(40) = 2.80, p = .04", "undecided", "correction"),
    ],
)
def test_reported_tests(check, text, status, words):
    (finding,) = check(text)
    assert finding.verdict.status == status
    assert words in finding.verdict.reason


@pytest.mark.parametrize(("low", "holds"), [("0.7001142", True), ("0.7010142", False)])
def test_r_printouts_with_their_interval(check, low, holds):
    test, interval = check(
        rf"""\begin{{verbatim}}
        ## t = 4.0621, df = 9, p-value = 0.002833
        ## alternative hypothesis: true mean is not equal to 0
        ## 95 percent confidence interval:
        ##  {low} 2.4598858
        ## sample estimates:
        ## mean of x
        ##      1.580000
        \end{{verbatim}}"""
    )
    assert test.verdict.status.holds
    assert (interval.place.line, interval.verdict.status.holds) == (5, holds)
