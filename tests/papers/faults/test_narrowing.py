"""A fault is found in the part where two sides differ, whatever they carry along."""

import pytest

CARRIED = {
    "beside a name": r"(n + q) \ln v + \frac{(a - b)^2 + b^2}{v} = (n «+→-» q) \ln v + \frac{r}{v}",
    "in an exponent": r"u^{k} (1 - u)^{n - k} = r^{k} (1 - r)^{n «-→+» k}",
    "a transpose": r"G \Var(\mathbf{z}) G^\top + 2 Q = G \Lambda G«^\top→» + 2 Q",
}


@pytest.mark.parametrize("step", CARRIED.values(), ids=CARRIED)
def test_what_a_step_only_carries_along_may_not_change(referee, step):
    referee.assert_open(referee.meant(rf"\[ {step} \]"))
    typed = referee.typed(rf"\[ {step} \]")
    (fault,) = referee.faults(typed)
    assert "carried along" in fault.verdict.reason
    referee.assert_no_fault(referee.fixed(typed, fault))


@pytest.mark.parametrize(
    "step",
    [
        r"a^2 + b^2 - 2 u v + c w = s - u v + c w",
        r"\frac12 (a + b)^2 \ln(u v w) = \frac14 s \ln(u v w)",
        r"e^{-a} b \sum_{k=0}^m (k + 1) a^k c = e^{-a} b z \sum_{k=0}^m (k - 1) a^k c",
    ],
)
def test_a_new_name_may_take_up_a_term_or_a_factor(referee, step):
    referee.assert_open(rf"\[ {step} \]")


def test_a_part_is_judged_where_the_whole_has_no_value(referee):
    outside = r"\int_0^1 \ln(-1 - t^2) \, dt + "
    (fault,) = referee.faults(rf"\[ {outside} (a + b)^2 = {outside} (a^2 - 2ab + b^2) \]")
    assert "+ 2ab" in fault.fixes[0].after


def test_a_side_is_wrong_if_its_neighbours_agree(referee):
    referee.assert_fixed(
        r"""Let $r = e^v$ and $s = e^u$. \begin{align} \frac{\partial s}{\partial u} r^d
        &= e^{«u→v»} r^d \\ &= s r^d \end{align}"""
    )
