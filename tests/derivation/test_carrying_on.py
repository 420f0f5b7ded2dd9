"""A step that cannot be computed, and a cell that is run again."""

import sys
from types import SimpleNamespace

import pytest
import sympy as sp

from sharpen_sym import Derivation, check

PAGE = """from sharpen_sym import Derivation
d = Derivation("A test")
x = d.symbol("x")
root = d.solve(x**2, 4, x)
twice = d.define("twice", 2 * root)
d.chain(twice).eq(4)
d.integrate(twice, (x, 0, 1))
d.chain(x * (x + 1)).eq(x**2 + x)
d.chain(x * (x + 1)).eq(x**2)
d.export("f", twice * x, [x])
"""


@pytest.mark.parametrize("last_line", ["", "float(root)"])
def test_only_what_needs_a_failed_step_is_undecided(tmp_path, last_line):
    (file := tmp_path / "page.py").write_text(PAGE + last_line)
    (page,) = check(file).derivations
    found = {step.place.line: str(verdict) for step, verdict in page.verdicts.items()}
    assert found[4].startswith("undecided: SymPy found several solutions")
    assert found[6] == found[7] == f"undecided: it needs the result of {file}:4, which is unknown"
    assert found[8].startswith("proved") and found[9].startswith("refuted")
    assert ("the rest of the file was not run" in found.get(11, "")) == bool(last_line)


def test_an_integral_without_a_closed_form_stands_for_itself():
    d = Derivation("A test")
    x = d.symbol("x")
    d.chain(d.integrate(x**x, (x, 0, 1))).approx("0.7834")
    assert [v.status for v in d.check().verdicts.values()] == ["undecided", "tested"]


@pytest.fixture
def run(monkeypatch):
    """Run a cell as IPython does, as far as a derivation can see."""
    hook, scope = SimpleNamespace(), {"d": Derivation("A test"), "x": sp.Symbol("x")}
    shell = SimpleNamespace(displayhook=hook)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))

    def run(text, cell_id=None):
        hook.exec_result = SimpleNamespace(info=SimpleNamespace(raw_cell=text, cell_id=cell_id))
        exec(text, scope)
        return [step.claim.relation.args for entry in scope["d"].entries for step in entry.steps]

    return run


def test_an_edited_cell_replaces_its_steps_in_their_place(run):
    run("d.chain(1).eq(2); d.chain(3).eq(4)", "first")
    run("d.chain(5).eq(6)", "second")
    assert run("d.chain(1).eq(7)", "first") == [(1, 7), (5, 6)]


def test_without_ids_a_cell_is_known_by_its_text(run):
    run("for _ in range(2): d.chain(1).eq(2)")
    run("d.chain(1).eq(3)")
    assert run("for _ in range(2): d.chain(1).eq(2)") == [(1, 2), (1, 2), (1, 3)]


def test_a_chain_that_goes_on_in_another_cell_is_taken_back(run):
    run("chain = d.chain(1).eq(2)", "first")
    run("chain.eq(3).eq(4)", "second")
    assert run("chain.eq(5)", "second") == [(1, 2), (2, 5)]
