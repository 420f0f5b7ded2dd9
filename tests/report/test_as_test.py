import subprocess
import sys
from dataclasses import replace

import pytest

from sharpen_sym import api
from sharpen_sym.results.report import CheckedDocument, Report
from sharpen_sym.testing import as_test

DERIVATION = """from sharpen_sym import Derivation
d = Derivation("Squares")
x = d.symbol("x")
(d.chain((x + 1) ** 2)
    .eq(x**2 + 2 * x + 1, "expand")
    .eq(x * (x + 3) + 1, "gather"))
d.erratum(x + x, printed=x**2, corrected=2 * x, at="page 1")
"""
TEST = """from sharpen_sym.testing import as_test
test_steps = as_test("squares.py")
"""


@pytest.mark.slow
def test_one_line_gives_a_case_for_each_step(tmp_path):
    (folder := tmp_path / "maths").mkdir()
    for name, text in {"squares.py": DERIVATION, "test_it.py": TEST}.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120).stdout
    assert "1 failed, 2 passed" in said
    assert "test_steps[squares.py:6]" in said and "squares.py:6: refuted: gather" in said
    assert "holds if" in said and "Traceback" not in said


def outcomes(report, strict, monkeypatch):
    monkeypatch.setattr(api, "check", lambda *_, **__: replace(report, strict=strict))
    test = as_test("paper.tex", strict=strict)
    found = {}
    for case in test.pytestmark[0].args[1]:
        try:
            found[case.id] = "skipped" if case.marks else test(*case.values) or "passed"
        except pytest.fail.Exception as failure:
            found[case.id] = str(failure)
    return found


@pytest.mark.parametrize("strict", [False, True])
def test_a_paper_has_a_case_for_each_step_and_omission(paper, strict, monkeypatch):
    with pytest.warns(UserWarning, match="A bug in sharpen-sym.*paper.tex:14"):
        found = outcomes(paper, strict, monkeypatch)
    assert (len(found), found["paper.tex:4"]) == (11, "passed")
    assert r"5 + &= \frac{2}{\lambda^2}." in found["paper.tex:5"]
    assert ("undecided" if strict else "skipped") in found["paper.tex:11"]
    assert ("does not exist" if strict else "skipped") in found["paper.tex:2-left-out"]


def test_a_paper_without_steps_is_no_pass(monkeypatch):
    report = Report((), (CheckedDocument("paper.tex", ()),))
    assert outcomes(report, False, monkeypatch) == {"nothing": "skipped"}
    assert outcomes(report, True, monkeypatch) == {"nothing": "nothing was checked"}
