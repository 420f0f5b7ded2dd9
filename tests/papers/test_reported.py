import pytest

from sharpen_sym.documents.reading import read_document
from sharpen_sym.papers.reported import check_test
from sharpen_sym.results.report import Cause


@pytest.fixture
def check(tmp_path):
    def check(text, name="paper.md"):
        (tmp_path / name).write_text(text, "utf-8")
        return [f for test in read_document(tmp_path / name).tests for f in check_test(test)]

    return check


def statuses(findings):
    return [finding.verdict.status.value for finding in findings]


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("z = -1.95, p = .052", "proved", "0.0506 to 0.0518"),
        ("t(25) = 2, p = .03", "proved", "0.0193 to 0.146"),
        ("t(50) = 2.50, p = -.40", "refuted", "impossible"),
        ("t(0) = 2.50, p = .40", "refuted", "impossible"),
        ("t(28) = 1.50, p < .05", "refuted", "the decision at 0.05 changes"),
        (r"\textit{F}(2, 57) = 4.10, \textit{p} = .022", "proved", "0.0216"),
        (r"$F_{2,57} = 4.10$, $p = .22$", "refuted", "0.0216"),
        (r"$\chi^2(1, N = 90) = 0.89$, $p = .53$", "refuted", "0.344 to 0.347"),
        (r"$\chi^2_{1} = 0.89, p = .35$", "proved", "0.344"),
        (r"$\chi_1^2 = 0.89, p = .35$", "proved", "0.344"),
        (r"$\chi^2(90000) = 90000.0, p = .50$", "proved", "0.499"),
        ("$Q_B(1) = 0.89$, $p = .35$", "proved", "0.344"),
        ("r(48) = .30, p < .05", "proved", "0.0313"),
        ("t(40) = 1.10, n.s.", "proved", "consistent"),
        (r"t(40) = 2.90, \emph{ns}", "refuted", "decision"),
        (r"\newcommand\ttest[3]{$t(#1)=#2$, $p=#3$} \ttest{40}{1.80}{.50}", "refuted", "0.0786"),
        ("Bonferroni: t(40) = 2.80, p = .04", "undecided", "correction"),
    ],
)
def test_apa(check, text, status, words):
    (finding,) = check(text, "paper.tex")
    assert finding.verdict.status.value == status
    assert words in finding.verdict.reason
    assert finding.verdict.claim is not None
    assert finding.cause is (Cause.WORDS if status == "undecided" else None)


@pytest.mark.parametrize(
    "power",
    [
        *("e-{}", " × 10^-{}^", " x 10<sup>&minus;{}</sup>", r" $\times 10^{{-{}}}$", "·10^(-{})"),
        *(" × 10−{}", " * 10^-{}"),
    ],
)
def test_powers_of_ten(check, power):
    text = "\n\n".join(f"*z* = 5.00, *p* = 5.7{power.format(n)}." for n in (7, 5))
    assert statuses(check(text)) == ["proved", "refuted"]


@pytest.mark.parametrize("test", ["t₄₀", "t~40~", "_t_<sub>(40)</sub>", "$t_{40}$", "t(df = 40)"])
def test_degrees_of_freedom(check, test):
    assert statuses(check(f"{test} = 1.80, p = .079")) == ["proved"]


@pytest.mark.parametrize(
    ("test", "p"),
    [
        ("χ²(2,050, N = 9,000) = 2,150.0", ".061"),
        (r"$\chi^2(2{,}050) = 2150.0$", ".061"),
        (r"$\chi^2_{2\,050} = 2\,150.0$", ".061"),
        ("χ²(2,500) = 2600.0", ".080"),  # 2500 degrees
        ("χ²(2,500) = 5.00", ".082"),  # 2 degrees, and a sample of 500
        ("Q(2,500) = 2600.0", ".080"),
        ("t(3,004) = 1.70", ".089"),
        ("t(1,100) = 1.70", ".092"),
        ("r(2,498) = .0300", ".134"),
        ("F(2, 1,500) = 2.50", ".082"),
        ("F(2,1,500) = 2.50", ".082"),
        ("F(1,100) = 2.89", ".092"),
    ],
)
def test_thousands(check, test, p):
    assert statuses(check(f"{test}, p = {p}")) == ["proved"]
    assert statuses(check(f"{test}, p = .6")) == ["refuted"]


def test_a_stated_size_leaves_one_reading(check):
    assert statuses(check("χ²(2,500, N = 9,000) = 5.00, p = .082")) == ["refuted"]


@pytest.mark.parametrize(
    "text",
    [
        "A peak (x = 12 mm, y = −8 mm, z = 1, p < .001).",
        "$t_1 = 0.5$, $p = 0.1$, and $r_{12} = .10$, $p = .01$",
        "t(9) = 1.0, p = 1/3",
        "F(1,024) = 4.00, p = .046",
        "`t(9) = 1.0, p = .01` <!-- t = 1, df = 9, p-value = 0.01 -->",
        "<!-- sharpen: skip -->\nt(9) = 1.0, p = .01",
    ],
)
def test_is_not_a_test(check, text):
    assert check(text) == []


ONE, TWO = "t(40) = 1.80, p = .04", "t(40) = 1.80, p = .08"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"It rose, {ONE}, one-tailed. It fell, {ONE}.", ["proved", "refuted"]),
        (f"It rose, {TWO}, one-tailed.", ["refuted"]),
        (f"All tests are one-sided.\n# Results\n{ONE}. Two-sided, {ONE}.", ["proved", "refuted"]),
        (f"# A\nWe use a one-sided test.\n\n{ONE}\n# B\n{ONE}", ["proved", "refuted"]),
        (f"The effect is unidirectional, {ONE}.", ["refuted"]),
    ],
)
def test_tails_come_from_the_sentence_or_its_scope(check, text, expected):
    assert statuses(check(text)) == expected


def test_suggests_one_side(check):
    assert check(ONE)[0].verdict.repairs[0].description == "the test is one-sided"


@pytest.mark.parametrize(("high", "holds"), [("2.4598858", True), ("2.6598858", False)])
def test_a_wrapped_printout_with_its_interval(check, high, holds):
    test, interval = check(
        f"""```
## t = 4.0621, df = 9, p-value =
## 0.002833
## alternative hypothesis: true mean difference is not
## equal to 0
## 95 percent confidence interval:
##  0.7001142 {high}
## sample estimates:
## mean difference
##      1.58
```"""
    )
    assert (test.place.line, test.verdict.status.holds) == (2, True)
    assert (interval.place.line, interval.verdict.status.holds) == (7, holds)


@pytest.mark.parametrize(
    ("p", "alternative", "status"),
    [
        ("0.02275", "true p is less than 0.3", "proved"),
        ("0.9772", "greater", "proved"),
        ("0.0455", "two.sided", "proved"),
        ("0.0455", "less", "refuted"),
    ],
)
def test_prop_test(check, p, alternative, status):
    text = f"X-squared = 4.000, df = 1, p-value = {p}\nalternative hypothesis: {alternative}"
    assert statuses(check(text, "out.txt")) == [status]
