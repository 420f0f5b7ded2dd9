"""A repair must not hold for want of anything to check."""

import pytest
import sympy as sp

from sharpen_sym import Derivation
from sharpen_sym.checking.edits import edits
from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.numerics.work import OutOfWork, allowance
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic.printing import as_text

i, n, p, x = sp.symbols("i n p x")


def repairs(left, right, *conditions):
    claim = Claim(sp.Eq(left, right, evaluate=False), read_domain(conditions, ()))
    return [repair.description for repair in find_repairs(claim, seconds=1)]


def test_no_edit_cancels_a_symbol():
    assert "p - p" not in {as_text(edit.new) for edit in edits(p * x, [p, x])}


def test_no_repair_empties_a_sum():
    found = repairs(sp.Sum(2 * i - n - 1, (i, 1, n - 1)), 0, "n integer", "n >= 2")
    assert "the term -1 on the left is dropped" in found
    assert not [words for words in found if words.endswith(("-n", "-(n - 1)"))]


def test_a_region_leaves_out_an_end_without_a_value():
    assert repairs(1 / abs(p - x), 1 / (p - x), "p > 0", "x > 0")[0] == "p > x"


def test_known_data_is_not_edited_or_overrun():
    y = Derivation("A test").data("y")
    known = sp.Sum(y[i], (i, 1, 2)).subs(y, (3, 5))
    assert as_text(known) == "Sum((3, 5)[i], (i, 1, 2))"
    assert not [words for words in repairs(known, 9) if "in (3, 5)" in words]


def test_making_edits_counts_as_work():
    symbols = sp.symbols("x:60")
    with pytest.raises(OutOfWork), allowance(0.01):
        list(edits(sp.Add(*symbols), symbols))
