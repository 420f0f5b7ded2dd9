import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from sharpen_sym.errors import InputError
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.watching import PaperWatch

pytestmark = pytest.mark.slow

RIGHT, WRONG = "$$ 17 \\times 23 = 391 $$\n", "$$ 17 \\times 23 = 381 $$\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def watching(*paths):
    """Gives a function that makes a change, sees that it is noticed, and checks again."""
    watch = PaperWatch([*map(Path, paths)], Domain(), strict=False)

    def after(change=None):
        if change:
            assert watch._poll() == watch._seen
            change()
            assert watch._poll() != watch._seen
        try:
            watch.check(lambda *_: None)  # which may find new includes
            return [status.holds for status in watch.check(lambda *_: None).statuses]
        except InputError as failure:
            return str(failure)

    return after


def writing(name, text):
    def save():
        Path(name).parent.mkdir(exist_ok=True)
        Path("saving").write_text(text)
        Path("saving").replace(name)

    return save


def test_includes_that_appear_change_and_go():
    Path("main.tex").write_text(r"\input{parts/one}")
    after = watching("main.tex")
    assert after() == []
    assert after(writing("parts/one.tex", RIGHT)) == [True]
    assert "does not exist" in after(lambda: Path("main.tex").rename("away"))
    assert after(lambda: Path("away").rename("main.tex")) == [True]
    assert after(writing("parts/one.tex", WRONG)) == [False]
    assert after(Path("parts/one.tex").unlink) == []


def test_a_folder_gains_papers_and_runs_no_script():
    after = watching(".")
    assert "holds no document" in after()
    assert after(writing("a.md", RIGHT)) == [True]
    assert after(writing("script.py", "open('ran', 'w')")) == [True]
    assert after(writing("more/b.md", "\0")) == [True]
    assert after(writing("more/b.md", WRONG)) == [True, False]
    assert not Path("ran").exists()


@contextmanager
def watched(*names):
    """Run the command until Ctrl-C. Gives a function that waits for its next output."""
    process = subprocess.Popen(
        [sys.executable, "-m", "sharpen_sym", "check", "--watch", "--json", *names],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def shown():
        lines = []
        while (line := process.stdout.readline()) and "Watching" not in line:
            lines.append(line)
        return "".join(lines)

    with process:
        try:
            yield shown
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(60), shown()) == (130, "")
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")


@needs_signals
def test_the_command_goes_on_until_it_is_interrupted():
    Path("paper.tex").write_text(RIGHT)
    with watched("paper.tex") as shown:
        assert json.loads(shown())["passed"]
        writing("paper.tex", "\0")()
        assert shown().startswith("error: paper.tex is not text")
        writing("paper.tex", WRONG)()
        assert not json.loads(shown())["passed"]


@needs_signals
def test_a_derivation_with_its_modules_and_data():
    Path("watched.py").write_text(
        "from sharpen_sym import Derivation\nfrom its_part import left\n"
        "d = Derivation('Mine')\nd.claim(left + ' = 2')"
    )
    writing("data/left.csv", "1 + 1")()
    with watched("watched.py") as shown:
        assert "its_part" in shown()
        writing("its_part.py", "import pathlib\nleft = pathlib.Path('data/left.csv').read_text()")()
        assert json.loads(shown())["passed"]
        writing("data/left.csv", "1 + 2")()
        assert not json.loads(shown())["passed"]
