import subprocess
import sys

DERIVATION = """from sharpen_sym import Derivation
d = Derivation("Squares")
x = d.symbol("x")
(d.chain((x + 1) ** 2)
    .eq(x**2 + 2 * x + 1, "expand")
    .eq(x * (x + 3) + 1, "gather"))
d.erratum(x + x, printed=x**2, corrected=2 * x, at="page 1")
"""
PAPER = r"""$$(a + b)^2 = a^2 + 2ab + b^2$$

$$X^\top X = I$$
"""
TEST = """from sharpen_sym.testing import as_test
test_steps = as_test("squares.py", "paper.md")
"""


def test_one_line_gives_a_case_for_each_step(tmp_path):
    (folder := tmp_path / "maths").mkdir()
    for name, text in {"squares.py": DERIVATION, "paper.md": PAPER, "test_it.py": TEST}.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120).stdout
    assert "1 failed, 3 passed, 1 skipped" in said
    assert "test_steps[squares.py:6]" in said and "squares.py:6: refuted: gather" in said
    assert "holds if" in said and "Traceback" not in said
