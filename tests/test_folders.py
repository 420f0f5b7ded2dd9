"""What is taken from a folder, and what is listed as left out."""

import json
import subprocess
from pathlib import Path

import pytest

from sharpen_sym.documents import file_access
from sharpen_sym.papers import referee
from sharpen_sym.results.report import CheckedDocument, Finding
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.syntax.source import Place

DERIVATION = """from pathlib import Path
from sharpen_sym import Derivation
Path("ran").touch()
d = Derivation("Mine")
d.claim("1 + 1 = 2")
"""


@pytest.fixture(autouse=True)
def papers(tmp_path, monkeypatch):
    """The names of the files that reach the referee."""
    seen = []

    def check_documents(paths, assume, on_progress):
        seen.extend(map(str, paths))
        step = Finding(Place(seen[0], 1), "1 = 1", Verdict(Status.PROVED, "alike"))
        return [CheckedDocument(seen[0], (step,))]

    monkeypatch.setattr(referee, "check_documents", check_documents)
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(DERIVATION)
    return seen


def left_out(result):
    return [each["file"] for each in json.loads(result.stdout)["left_out"]]


def test_a_folder_of_scripts_runs_none_and_says_how_to(command):
    result = command("check", ".")
    assert (result.exit_code, Path("ran").exists()) == (2, False)
    assert "mine.py: a derivation is a program, and is run only if it is named" in result.stderr
    assert (command("check", ".", "mine.py").exit_code, Path("ran").exists()) == (0, True)


def test_a_readme_hides_no_derivation(command):
    Path("README.md").touch()
    Path("plot.py").touch()
    assert "mine.py" in command("check", ".").stdout
    assert left_out(command("check", "--json", ".")) == ["mine.py"]
    assert [command("check", ".", *more).exit_code for more in ([], ["--strict"])] == [0, 1]
    assert not Path("ran").exists()


def test_a_derivation_that_another_imports_is_not_left_out(command):
    Path("contents.py").write_text("from mine import d")
    assert left_out(command("check", "--json", ".", "contents.py")) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.zip", "a.v2.tar.gz", "A.TGZ"])
def test_an_archive_is_read_only_if_named(command, papers, name):
    Path(name).touch()
    Path("paper.tex").touch()
    result = command("check", "--json", "--strict", ".", "mine.py")
    assert (result.exit_code, left_out(result), papers) == (0, [name], ["paper.tex"])
    assert (command("check", name).exit_code, papers[1:]) == (0, [name])


def test_a_folder_can_hold_its_own_report(command, papers):
    Path("paper.tex").touch()
    assert [command("render", ".", "-o", "report.md").exit_code for _ in range(2)] == [0, 0]
    assert papers == ["paper.tex"] * 2


def test_a_broken_link_is_listed(command):
    Path("paper.tex").touch()
    Path("gone.tex").symlink_to("nowhere")
    assert left_out(command("check", "--json", ".")) == ["gone.tex", "mine.py"]


@pytest.mark.parametrize(("name", "content"), [("new.ipynb", b""), ("dump.txt", b"a\0b")])
def test_an_unreadable_file_is_listed_unless_it_is_named(command, papers, name, content):
    Path("paper.tex").touch()
    Path(name).write_bytes(content)
    result = command("check", "--json", ".")
    assert (result.exit_code, papers) == (0, ["paper.tex"])
    assert name in left_out(result)
    command("check", ".", name)
    assert papers[1:] == ["paper.tex", name]


def test_a_file_that_is_too_large_is_listed(command, monkeypatch):
    monkeypatch.setattr(file_access, "LARGEST_BYTES", 10)
    Path("paper.tex").touch()
    Path("paper.synctex.gz").touch()
    Path("data.txt").write_text("1 " * 10)
    assert left_out(command("check", "--json", ".")) == ["data.txt", "mine.py"]


@pytest.mark.parametrize(
    ("folder", "checked"),
    [
        (".", ["repo/a/paper.tex", "repo/kept.md"]),
        ("repo", ["repo/a/paper.tex", "repo/kept.md"]),
        ("repo/a", ["repo/a/paper.tex"]),
        ("repo/build", ["repo/build/more/copy.tex"]),
        ("repo/build/more", ["repo/build/more/copy.tex"]),
    ],
)
def test_what_git_ignores_is_passed_over_unless_it_is_named(command, papers, folder, checked):
    for name in ["a/paper.tex", "a/knitted é.md", "kept.md", "build/more/copy.tex"]:
        Path("repo", name).parent.mkdir(parents=True, exist_ok=True)
        Path("repo", name).touch()
    Path("repo/.gitignore").write_text("build/\n*.md\n")
    for arguments in (["init", "-q"], ["add", "-f", "kept.md"]):
        subprocess.run(["git", *arguments], cwd="repo", check=True)
    command("check", folder)
    assert papers == checked
