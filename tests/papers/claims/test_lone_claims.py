from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from sharpen_sym import verify
from sharpen_sym.errors import InputError
from sharpen_sym.expr.claims import read_objects
from sharpen_sym.papers.claims.deciding import decide
from sharpen_sym.papers.claims.remedies import find_remedies

CLAIMS = Path(__file__).with_name("lone_claims.txt").read_text().splitlines()


def read(text):
    claim, _, assumed = text.partition("::")
    return read_objects(claim, [*filter(str.strip, assumed.split(";;"))], latex="\\" in claim)


@pytest.mark.slow
@pytest.mark.parametrize("line", CLAIMS)
def test_true_claims_hold_and_false_ones_are_refuted(line):
    truth, text = line.split(maxsplit=1)
    if truth == "false":
        assert decide(read(text), 6).status == "refuted"
    else:  # The tests can afford only the first few worlds.
        verdicts = (decide(read(text), seconds) for seconds in (0.1, 1, 6))
        assert next(v.status for v in verdicts if v.status != "undecided") == "tested"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "repair"),
    [
        ("inv(AB) = inv(A) inv(B) :: A, B are n by n", "A⁻¹B⁻¹ on the right is B⁻¹A⁻¹"),
        ("x'Ay = y'Ax :: A is n by n ;; x, y are vectors of length n", "A is symmetric"),
        ("(XB)' = B'X :: X is n by p ;; B is p by k", "X on the right is Xᵀ"),
        ("inv(B) inv(A) = inv(A) inv(B) :: A, B are n by n", "A⁻¹B⁻¹ on the right is B⁻¹A⁻¹"),
        ("Cov(X, Y) = 0", "X and Y are independent"),
        ("E[1/X] <= 1/E[X] :: X > 0", "≤ is ≥"),
    ],
)
def test_repairs(text, repair):
    assert repair in [each.description for each in find_remedies(read(text), 1)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Var(X + Y) = 2 :: X ~ N(0, 1) ;; Y ~ N(0, 1)", "X and Y independent"),
        ("A adj(A) = det(A) I :: A is n by n", "adj is not known"),
        ("det(2A) = 2^n det(A) :: A square", "n is the size"),
        ("A + B >= A :: A, B are n by n positive definite", "⪰"),
        ("(A + B)^2 = A^2 + 2AB + B^2 :: A, B are n by n ;; AB = BA", "only by chance"),
        ("E[X | X^2] = X", "conditioning on X²"),
        ("inv(I - A) = I + A + A^2 + ... :: A is n by n", "ends in dots"),
        ("P(X = 0) = 0 :: X ~ N(0, 1)", "continuous law"),
        ("pinv(A) = inv(A'A) A' :: A is n by p", "singular"),
        ("det(xx') = 0 :: x is a vector of length n", "assume n > 1"),
        ("H(X, Y) < H(X) + H(Y) :: H(X) > 0 ;; H(Y) > 0", "strict"),
        ("E[X^+] >= 0", "pseudoinverse"),
    ],
)
def test_what_cannot_be_judged_is_undecided(text, reason):
    verdict = decide(read(text), 0.3)
    assert verdict.status == "undecided"
    assert reason in verdict.reason


def test_no_repair_leaves_only_the_zero_matrix():
    repairs = find_remedies(read("det(A) = 0 :: A is n by n skew-symmetric"), 1)
    assert [each.description for each in repairs] == ["= is ≥"]


def test_a_reader_can_check_a_matrix_witness():
    witness = verify(r"(AB)^T = A^T B^T", ["A is n by n", "B is n by n"], latex=True).witness

    def matrix(text):
        return np.array([row.split() for row in text.strip("[]").split(";")], dtype=int)

    a, b = matrix(witness.point["A"]), matrix(witness.point["B"])
    assert (matrix(witness.left) == (a @ b).T).all()
    assert (matrix(witness.right) == a.T @ b.T).all()
    assert witness.left != witness.right


def test_a_reader_can_check_a_joint_table():
    witness = verify("E[XY] = 0").witness
    cells = witness.point["p(X, Y)"].strip("{}(").split(", (")
    rows = [[*map(Fraction, cell.replace("):", ",").split(","))] for cell in cells]
    assert sum(mass for *_, mass in rows) == 1
    assert sum(x * y * mass for x, y, mass in rows) == Fraction(witness.left) != 0


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        ("(1 + r)^T > 0", ["r > 0"]),
        ("x^T x = x^(T + 1)", []),
        ("p(1 - p) <= 1/4", []),
        ("p(sqrt(x)) = sqrt(x) p", []),
        ("z sd x = sd z x", ["sd > 0"]),
        ("|a||b||c| >= 0", []),
    ],
)
def test_claims_about_numbers_are_left_to_the_scalar_checker(claim, assume):
    assert read_objects(claim, assume) is None


def test_a_limit_leaves_a_free_variable_outside():
    claim = r"\frac12 \lim_{x \to 0} \cos x + x = \frac12 + x"
    assert verify(claim, latex=True).status.holds


def test_a_scalar_claim_in_latex_is_proved():
    assert verify(r"\frac{x^2 - 1}{x + 1} = x - 1", ["x > 0"], latex=True).status == "proved"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A = A' :: A is n by n hermitian", "'hermitian' is not understood"),
        ("A = A' :: A is n by n ;; A is n by p", "two sizes"),
        ("tr(A) :: A is n by n", "needs a relation"),
        ("tr(A = 1 :: A is n by n", "never closed"),
    ],
)
def test_bad_input_is_named(text, message):
    with pytest.raises(InputError, match=message):
        decide(read(text), 1)
