"""A finding rests on what the author wrote, and its witness meets the conditions."""

import pytest

from sharpen_sym.results.report import Cause

ABOVE_5 = r"\[ \sum_{i=1}^n |y_i - 5| = \sum_{i=1}^n (y_i - 5) \]"
ABOVE_3 = r"\[ |x - 3| + 1 = x - 2 \]"


@pytest.mark.parametrize(
    "text",
    [
        rf"Let $y_n > 5$. Then {ABOVE_5}",
        rf"Let $y_1 > 5$. Then {ABOVE_5}",
        r"Let $y_{i,1} > 5$. Then \[ \sum_{i=1}^n |y_{i,2} - 5| = \sum_{i=1}^n (y_{i,2} - 5) \]",
        r"""With \[ s = \sum_{i=1}^n y_i \] let $y_m = 0$. Then
        \[ \sum_{i=1}^m (y_i + 1) = m \]""",
    ],
)
def test_a_condition_on_one_element_is_not_one_on_all(referee, text):
    assert referee.outcomes(text) in (["undecided"], ["refuted"])


@pytest.mark.parametrize(
    "text",
    [
        rf"Let $y_i > 5$. Then {ABOVE_5}",
        r"Let $y_1 > 7$ and $y_2 < 1$. Then \[ |y_1 - 7| + |y_2 - 1| = y_1 - y_2 - 6 \]",
        rf"Let $x > 3$ and $x + y > 0$. Then {ABOVE_3}",
        rf"Let $\ln(x - 3) > 0$. Then {ABOVE_3}",
    ],
)
def test_conditions_hold_together(referee, text):
    referee.assert_holds(text)


@pytest.mark.parametrize(
    "text",
    [
        rf"Let $x > y$ and $y > 3$. {ABOVE_3}",
        rf"Let $g(x) = x - 3$ and $g(x) > 0$. {ABOVE_3}",
        rf"Let $c = x - 3$ and $c > 0$. {ABOVE_3}",
        r"Let $z_i \ge x$. \[ \sum_{i=1}^n |z_i - x| = \sum_{i=1}^n (z_i - x) \]",
    ],
)
def test_no_witness_breaks_a_condition(referee, text):
    referee.assert_no_fault(text, assume=["x > 0", "n > 0"])


def test_a_witness_meets_a_condition_on_every_element(referee):
    text = r"Let $z_i \ge c$. \[ \sum_{i=1}^n (z_i - c)^2 = \sum_{i=1}^n (z_i^2 + 2 c z_i + c^2) \]"
    (fault,) = referee.faults(text)
    point = {name: float(value) for name, value in fault.verdict.witness.point.items()}
    assert min(value for name, value in point.items() if name.startswith("z")) >= point["c"]


def test_the_sum_behind_a_mean_is_not_blamed(referee):
    text = r"""We see $w_{ij}$ for $i = 1, \dots, r_l$ and $j = 1, \dots, q$.
    Let \[ c = \bar w + d \]"""
    referee.assert_no_fault(text)


@pytest.mark.parametrize(
    "text",
    [
        r"The data are $y_i$, $i = 1, \dots, n$. \[ a^2 + 1 = \bar y + a \]",
        r"The data are $y_t$, $t = 1, \dots, n$. \[ a^2 + 1 = y_{t+1} + a \]",
    ],
)
def test_a_reason_has_no_names_of_ours(referee, text):
    (finding,) = referee.findings(text)
    said = finding.verdict.reason + finding.remedy
    assert "″" not in said
    assert "Plus" not in said


FAULT = "Let \\[ g(x) = x^4. \\] Then\n\\[ g'(x) = 3 x^3. \\]\n"


def test_a_later_step_rests_on_the_definition_and_not_on_our_fix(referee):
    fault, later = referee.findings(FAULT + r"Hence \[ x g'(x) = 4 x^4. \]")
    assert fault.verdict.status == "refuted"
    assert later.verdict.status.holds
    assert later.assumed == ("g(x) = x⁴ (line 1)",)


def test_a_step_that_carries_a_fault_on_quotes_it_as_written(referee):
    _, later = referee.findings(FAULT + r"Hence \[ x g'(x) = 3 x^4. \]")
    assert later.cause is Cause.ECHO
    assert "3x³" in later.verdict.reason


@pytest.mark.parametrize("factor", ["2", "3"])
def test_nothing_is_decided_on_a_definition_that_we_fixed(referee, factor):
    text = rf"Let \[ s = \sum_{{j=1}}^n w_i. \] Then \[ 2 s = \sum_{{j=1}}^n {factor} w_j. \]"
    assert referee.outcomes(text) == ["refuted", "undecided"]
