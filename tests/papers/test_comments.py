"""`% sharpen:` comments and `--assume`."""

import json

import pytest

from sharpen_sym.results.report import Cause

NEGATIVE_ROOT = r"\[ \sqrt{w^2} = -w \]"


@pytest.mark.parametrize(
    ("condition", "step"),
    [
        ("w < 0", NEGATIVE_ROOT),
        (r"w \le -1", NEGATIVE_ROOT),
        ("$w < 0$", NEGATIVE_ROOT),
        ("-3 < w < -1", NEGATIVE_ROOT),
        (r"w \in (-3, -1)", NEGATIVE_ROOT),
        ("theta < 0", r"\[ |\theta| = -\theta \]"),
        (r"\theta < 0", r"\[ |\theta| = -\theta \]"),
        ("θ < 0", r"\[ |\theta| = -\theta \]"),
        ("beta_0 < 0", r"\[ |\beta_0| = -\beta_0 \]"),
        ("beta_hat < 0", r"\[ |\hat\beta| = -\hat\beta \]"),
        ("a < 0, b < 0", r"\[ |a| + |b| = -a - b \]"),
        ("a > b", r"\[ |a - b| + b = a \]"),
        ("u integer", r"\[ \cos(2 \pi u) + u = 1 + u \]"),
        (r"u \in \mathbb{Z}", r"\[ \cos(2 \pi u) + u = 1 + u \]"),
        ("a = 2*b", r"\[ a + b = 3b \]"),
        ("a + b = 1", r"\[ a^2 + ab = a \]"),
    ],
)
def test_assume_is_plain_text_or_latex(referee, condition, step):
    assert referee.outcomes(step) != ["holds"]
    assert referee.outcomes(f"% sharpen: assume {condition}\n{step}") == ["holds"]


@pytest.mark.parametrize(
    ("definition", "step"),
    [
        ("r = 1 - t", r"\[ r^2 + t = 1 - t + t^2 \]"),
        (r"r = \frac{1}{1 + t}", r"\[ r + rt = 1 \]"),
        ("lambda = 1/mu", r"\[ \lambda^2 \mu = \lambda \]"),
        ("g(x) = x^2 + 1", r"\[ g(2t) - 1 = 4t^2 \]"),
        (r"g(x) = \sqrt{x}", r"\[ g(4t) = 2 \sqrt{t} \]"),
        (r"r := 1 - t", r"\[ r^2 + t = 1 - t + t^2 \]"),
    ],
)
def test_define_gives_what_the_text_leaves_to_words(referee, definition, step):
    assert referee.outcomes(step) != ["holds"]
    (finding,) = referee.findings(f"% sharpen: define {definition}\n{step}")
    assert finding.verdict.status.holds
    assert finding.assumed


def test_a_slip_is_found_through_a_definition(referee):
    referee.assert_fixed("% sharpen: define r = 1 - t\n" r"\[ r^2 + t = 1 «-→+» t + t^2 \]")


def test_a_bare_define_makes_the_next_equation_a_premise(referee):
    first, second = r"\[ u(t) = (t + 1)^2 \]", r"\[ u(t) = t^2 + 3t + 1 \] \[ u(t) - 1 = t(t+3) \]"
    document = referee.document(f"{first}\n% sharpen: define\n{second}")
    assert [premise.place.line for premise in document.premises] == [1, 3]
    assert [finding.verdict.status.holds for finding in document.findings] == [True]


def test_a_bare_define_leaves_the_rest_of_a_chain_checked(referee):
    referee.assert_fixed("% sharpen: define\n" r"\[ u = (t + 1)^2 = t^2 + «2→3»t + 1 \]")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("paper.tex", "% sharpen: skip\n\\[ 1 + 1 = 3 \\]\n$2 + 2 = 5$"),
        ("paper.tex", "\n$1 + 1 = 3$ % sharpen: skip\n$2 + 2 = 5$"),
        ("paper.md", "<!-- sharpen: skip -->\n$$1 + 1 = 3$$\n$2 + 2 = 5$"),
        ("paper.md", "\n$1 + 1 = 3$ <!-- sharpen: skip -->\n$2 + 2 = 5$"),
    ],
)
def test_skip_passes_over_one_formula(referee, name, text):
    assert [finding.source for finding in referee.findings(text, name=name)] == ["2 + 2 = 5"]


@pytest.mark.parametrize(
    "rows",
    [
        ("1 + 1 &= 3 \\\\", "2 + 2 &= 5 \\\\ % sharpen: skip", "3 + 3 &= 7"),
        ("1 + 1 &= 3 \\\\", "2 + 2 &= 5 % sharpen: skip", "\\\\ 3 + 3 &= 7"),
    ],
)
def test_skip_at_the_end_of_a_row_passes_over_that_row(referee, rows):
    text = "\n".join([r"\begin{align}", *rows, r"\end{align}"])
    assert [fault.place.line for fault in referee.faults(text)] == [2, 4]


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("asume t > 0", "asume"),
        ("assume t >", "t >"),
        ("assume", ""),
        ("define t + 1", "t + 1"),
        ("define t > 1", "t > 1"),
    ],
)
def test_a_mistyped_comment_is_listed_and_costs_nothing_else(referee, comment, words):
    mistyped, step = referee.findings(f"\n% sharpen: {comment}\n$2 + 2 = 4$")
    assert (mistyped.place.line, mistyped.cause) == (2, Cause.COMMENT)
    assert words in mistyped.verdict.reason
    assert step.verdict.status.holds


@pytest.mark.parametrize(
    ("name", "section", "subsection", "comment"),
    [
        ("paper.tex", r"\section{A}", r"\subsection{B}", "% sharpen: assume w < 0"),
        ("paper.md", "## A", "### B", "<!-- sharpen: assume w < 0 -->"),
    ],
)
def test_assume_holds_to_the_end_of_its_section(referee, name, section, subsection, comment):
    step = r"$$\sqrt{w^2} = -w$$"

    def holding(*parts):
        return [each == "holds" for each in referee.outcomes("\n\n".join(parts), name=name)]

    parts = (section, subsection, comment, step, subsection, step, section, step)
    assert holding(*parts) == [True, True, False]
    assert holding(comment, section, step, section, step) == [True, True]
    assert holding(section, step, comment, step) == [False, True]


def test_define_holds_to_the_end_of_its_section(referee):
    step = r"\[ r^2 + t = 1 - t + t^2 \]"
    text = f"\\section{{A}}\n% sharpen: define r = 1 - t\n{step}\n\\section{{B}}\n{step}"
    assert referee.outcomes(text) == ["holds", "undecided"]


@pytest.mark.parametrize(
    ("condition", "step"),
    [
        ("s < 0", r"\[ \sqrt{4 s^2} = 2s \]"),
        ("s > -1", r"\[ \sqrt{4 s^2} = 2s \]"),
        ("s > 0", r"\[ s^2 + 1 \ge 3s \]"),
    ],
)
def test_a_step_must_hold_in_all_of_an_assumed_domain(referee, condition, step):
    referee.assert_no_fault(step)
    assert referee.outcomes(step, assume=[condition]) == ["refuted"]
    assert referee.outcomes(f"% sharpen: assume {condition}\n{step}") == ["refuted"]


def test_real_symbols_may_be_negative(referee):
    assert referee.outcomes("% sharpen: assume s real\n" r"\[ \sqrt{4 s^2} = 2s \]") == ["refuted"]
    assert referee.outcomes(r"\[ \sqrt{4 s^2} = 2s \]", assume=["s real"]) == ["refuted"]


def test_the_command_passes_its_assumptions_on(command, tmp_path):
    (tmp_path / "paper.tex").write_text(f"\\section{{A}} \\section{{B}} {NEGATIVE_ROOT}")
    result = command("check", tmp_path / "paper.tex", "--assume", "w < 0", "--json", "--strict")
    assert result.exit_code == 0
    assert [claim["assumed"] for claim in json.loads(result.output)["claims"]] == [["w < 0"]]
