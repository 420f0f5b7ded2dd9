"""The examples in the docs run, and print what the docs say."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block that follows a line ending in "`name`:" is saved under that name.
BLOCK = re.compile(r"(?:`([\w-]+\.\w+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def run_session(text, command):
    """Each line after a `$ sharpen-sym` command must be in its output; "..." skips some."""
    for session in text.split("$ sharpen-sym ")[1:]:
        call, *lines = session.splitlines()
        output = " ".join(command(*shlex.split(call)).output.split())
        for part in (part for line in lines for part in line.split("...")):
            assert " ".join(part.split()) in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for name, language, text in BLOCK.findall(page.read_text("utf-8")):
        if name:
            Path(name).write_text(text, "utf-8")
        if language == "console":
            run_session(text, command)
        elif language == "python" and ">>>" in text:
            example = doctest.DocTestParser().get_doctest(text, namespace, page.name, None, 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            assert not runner.run(example, clear_globs=False).failed
            namespace = example.globs
        elif language == "python":
            exec(compile(text, name or page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([\w./-]+\.\w+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
