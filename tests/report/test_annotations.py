"""Checks in an author's repository: annotations for GitHub, and the pre-commit hook."""

import shlex
from pathlib import Path

import pytest
import yaml


@pytest.fixture(autouse=True)
def in_a_repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "text").mkdir()
    monkeypatch.chdir(tmp_path / "text")


def commands(result):
    first, *lines = result.stdout.splitlines()
    return lines[lines.index(f"::{first.removeprefix('::stop-commands::')}::") + 1 :]


def test_a_fault_is_an_error_on_its_line(command):
    Path("a,5%.tex").write_text("\\input{gone}\n$$ (a - b)^2 = a^2 + 2ab + b^2 $$ % 100%0A")
    result = command("check", "--github", "a,5%.tex")
    fault, gap = commands(result)
    assert result.exit_code == 1
    assert fault.startswith("::error file=text/a%2C5%25.tex,line=2,title=sharpen-sym%3A refuted")
    assert "%0A  because" in fault
    assert "100%250A" in fault
    assert gap.startswith("::warning file=text/a%2C5%25.tex,line=1,")


def test_an_open_step_is_an_error_only_if_strict(command):
    Path("a.tex").write_text("$$ 2 + 3 = 5 $$ $$ p - p^2 = p q $$")
    assert commands(command("check", "--github", ".")) == []
    (undecided,) = commands(command("check", "--github", "--strict", "."))
    assert undecided.startswith("::error file=text/a.tex,line=1,title=sharpen-sym%3A undecided")


def test_the_hook_checks_papers_and_runs_no_script(command):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    Path("a.tex").write_text("$$ 2 + 3 = 6 $$")
    Path("script.py").write_text("open('ran', 'w')")
    assert hook["pass_filenames"] is False
    assert "a.tex:1: refuted" in command(*shlex.split(hook["entry"])[1:], "--strict").stdout
    assert not Path("ran").exists()
