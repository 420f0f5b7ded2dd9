import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from sharpen_sym.export import function

HEAD = (
    "from sympy import *\nfrom sharpen_sym import Derivation\nd = Derivation('Mine')\n"
    "x = d.symbol('x', 'x > 0')\n"
)


def test_verify_prints_witness_and_repair(command):
    result = command("verify", "-(a + b) = -a + b", "--assume", "a > 0")
    assert result.exit_code == 1
    assert "a = 2, b = 3: left -5, right 1" in result.stdout
    assert "holds if" in result.stdout


def test_verify_latex_as_json(command):
    result = command("verify", "--latex", "--json", r"\frac{x}{2} + \frac{x}{2} = x")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["claims"][0]["status"] == "proved"


@pytest.mark.parametrize(
    ("name", "body", "status", "message"),
    [
        ("good.py", "print('noise'); d.claim('x + x = 2x')", 0, '"proved"'),
        ("statistics.py", "d.claim('x > 1')", 1, '"line": 5'),
        ("my file-2.py", "d.solve(x, -1, x)", 1, "no solution"),
        ("raises.py", "1 / 0", 2, "raises.py:5: ZeroDivisionError"),
        ("exits.py", "raise SystemExit(0)", 2, "exits.py:5"),
        ("syntax.py", "d.claim(", 2, "syntax.py:5"),
        (
            "empty_domain.py",
            "d.claim('x = 1', where='x < 0')",
            2,
            "empty_domain.py:5: the domain is empty",
        ),
        ("nothing.py", "del d", 2, "defines no Derivation"),
        ("table.csv", "", 2, "neither a derivation"),
    ],
)
def test_check_a_file(command, tmp_path, name, body, status, message):
    (tmp_path / name).write_text(HEAD + body)
    result = command("check", "--json", tmp_path / name)
    assert result.exit_code == status
    assert message in result.output
    assert status == 2 or json.loads(result.stdout)["passed"] == (status == 0)


def test_files_of_one_name_in_two_folders_are_both_checked(command, tmp_path):
    for folder, claim in (("a", "x > 0"), ("b", "x < 0")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "same.py").write_text(f"{HEAD}d.claim({claim!r})")
    claims = json.loads(command("check", "--json", *sorted(tmp_path.glob("*/*.py"))).stdout)[
        "claims"
    ]
    assert [claim["status"] for claim in claims] == ["proved", "refuted"]


@pytest.mark.slow
def test_export_from_a_derivation_only_if_it_passes(command, tmp_path):
    source, output = tmp_path / "exporting.py", tmp_path / "out.c"
    source.write_text(f"{HEAD}d.claim('x > 0'); d.export('shifted_log', log(1 + x))")
    assert command("export", source, "--to", "c", "-o", output).exit_code == 0
    assert "double shifted_log(double x)" in (written := output.read_text())
    source.write_text(source.read_text().replace("claim('x > 0')", "claim('x > 1')"))
    assert command("export", source, "--to", "c", "-o", output).exit_code == 1
    assert output.read_text() == written


@pytest.mark.parametrize(
    ("output", "cause"),
    [("paper.tex", "also an input"), ("missing/out.tex", "does not exist"), ("out.docx", ".docx")],
)
def test_render_refuses_a_bad_output(command, tmp_path, output, cause):
    (paper := tmp_path / "paper.tex").write_text("$1 + 1 = 2$")
    result = command("render", paper, "-o", tmp_path / output)
    assert (result.exit_code, paper.read_text()) == (2, "$1 + 1 = 2$")
    assert cause in result.stderr


def test_help_does_not_import_sympy():
    code = "import sys, sharpen_sym.cli; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.slow
def test_a_pipe_gets_utf8_whatever_its_encoding(tmp_path):
    (tmp_path / "a.md").write_text(r"The test gave $\chi^2(1) = 2.2$, p = .01.")
    arguments = [sys.executable, "-m", "sharpen_sym", "check", tmp_path / "a.md"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "χ" in subprocess.run(arguments, env=environment, capture_output=True).stdout.decode()


@pytest.fixture
def lose_ctrl_c(monkeypatch):
    """Press Ctrl-C as a function is called, and drop the exception as a library might."""

    def within(module, name):
        function = getattr(module, name)

        def interrupted(*args, **named):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            return function(*args, **named)

        monkeypatch.setattr(module, name, interrupted)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield within
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_a_lost_ctrl_c_still_ends_an_export(command, lose_ctrl_c, tmp_path):

    lose_ctrl_c(function, "source_file")
    result = command("export", "x + 1", "--to", "python", "-o", tmp_path / "f.py")
    assert (result.exit_code, (tmp_path / "f.py").exists()) == (130, False)


def test_a_lost_ctrl_c_still_ends_numeric(lose_ctrl_c):
    from sharpen_sym import numeric
    from sharpen_sym.export import building

    lose_ctrl_c(building, "synthesise")
    with pytest.raises(KeyboardInterrupt):
        numeric("x + 1")
