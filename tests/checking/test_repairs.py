"""A repair must not hold for want of anything to check."""

import sympy as sp

from sharpen_sym import Derivation
from sharpen_sym.checking.repair.of_numbers import find_repairs
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic.printing import as_text

i, n, p, x = sp.symbols("i n p x")


def repairs(left, right, *conditions):
    claim = Claim(sp.Eq(left, right, evaluate=False), read_domain(conditions, ()))
    return [repair.description for repair in find_repairs(claim, seconds=1)]


def test_no_edit_cancels_a_symbol():
    found = repairs(x, x * (1 + p - n))
    assert found[0] == "the factor 1 + p - n on the right is dropped"
    assert not [words for words in found if words.endswith((" is p", " is n"))]


def test_no_repair_empties_a_sum():
    found = repairs(sp.Sum(2 * i - n - 1, (i, 1, n - 1)), 0, "n integer", "n >= 2")
    assert "the term -1 in n - 1 on the left is dropped" in found
    assert not [words for words in found if words.endswith(("-n", "-(n - 1)"))]


def test_a_region_leaves_out_an_end_without_a_value():
    assert repairs(1 / abs(p - x), 1 / (p - x), "p > 0", "x > 0")[0] == "p > x"


def test_known_data_is_not_edited_or_overrun():
    y = Derivation("A test").data("y")
    known = sp.Sum(y[i], (i, 1, 2)).subs(y, (3, 5))
    assert as_text(known) == "Sum((3, 5)[i], (i, 1, 2))"
    assert not [words for words in repairs(known, 9) if "in (3, 5)" in words]


def test_the_search_stops_when_its_work_is_spent():
    symbols = sp.symbols("x:6")
    claim = Claim(sp.Eq(sum(symbols), sum(symbols[1:]), evaluate=False), read_domain([]))
    assert find_repairs(claim, seconds=5)
    assert not find_repairs(claim, seconds=0.001)
