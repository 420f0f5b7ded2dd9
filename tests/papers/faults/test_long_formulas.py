"""The search for edits stays small, however long the formula is."""

import pytest

from sharpen_sym.checking.repair.edit import MOST_NODES
from sharpen_sym.expr.claims import read_objects
from sharpen_sym.papers.claims.remedies import find_remedies
from sharpen_sym.syntax.tree import Node

pytestmark = pytest.mark.slow


def built_arguments(monkeypatch):
    """Gets the number of arguments of each node that is rebuilt."""
    counts, having = [], Node.having

    def counting(node, *args):
        counts.append(len(args))
        return having(node, *args)

    monkeypatch.setattr(Node, "having", counting)
    return counts


def test_a_slip_beside_a_long_sum_is_fixed(referee):
    (fault,) = referee.faults(rf"We have \[ {'+'.join('x' * 3000)} = 3001x \]")
    assert fault.fixes[0].description == "3001 on the right is 3000"


def test_the_edits_of_a_long_sum_are_not_all_built(referee, monkeypatch):
    counts = built_arguments(monkeypatch)
    assert referee.outcomes(rf"We have \[ {'+'.join('1' * 3000)} = 7 \]") == ["refuted"]
    assert sum(counts) < 3 * MOST_NODES  # All of them would take 3000² for each kind.


def test_work_bounds_the_repairs_of_a_long_claim(monkeypatch):
    claim = read_objects("+".join("A" * 1000) + " = 7A", ["A is n by n"])
    counts = built_arguments(monkeypatch)
    assert find_remedies(claim, 0.5) == []
    assert sum(counts) < 3 * MOST_NODES
