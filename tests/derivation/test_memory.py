import os
import subprocess
import sys

import pytest
import sympy as sp

from sharpen_sym import Derivation
from sharpen_sym.checking import workers
from sharpen_sym.derivation import verdict_cache
from sharpen_sym.derivation.verdict_cache import Memo
from sharpen_sym.syntax.source import Place


@pytest.fixture(autouse=True)
def steps(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARPEN_SYM_CACHE", str(tmp_path))
    return tmp_path / "entries"


def verdicts(condition):
    d = Derivation("Twice")
    x = d.symbol("x", condition)
    d.differentiate(d.define("f", x, x**3)(x), x)
    d.claim("sqrt(x^2) = x")
    return [(str(each), str(each.claim)) for each in d.check().verdicts.values()]


def test_a_second_run_needs_no_worker_and_a_changed_domain_does(monkeypatch):
    first = verdicts("x > 0")
    with monkeypatch.context() as patched:
        patched.delattr(workers, "submit")
        assert verdicts("x > 0") == first
    assert verdicts("x > -1")[1][0].startswith("refuted")


def test_what_is_undecided_is_not_kept(steps):
    d = Derivation("No time")
    d.claim("integral(exp(-x^4), x, 0, 1) < 1")
    assert [*d.check(timeout=1e-5).statuses] == ["undecided"]
    assert not steps.exists()


@pytest.mark.slow
def test_a_question_is_the_same_in_any_process_and_on_any_line(steps):
    code = (
        "import sympy, sys; from sharpen_sym.derivation.verdict_cache import Memo, Place\n"
        "Memo(frozenset('abcdef'), sympy.Dummy('u'), Place('a.py', 1)).write(7)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert Memo(frozenset("fedcba"), sp.Dummy("u"), Place("b.py", 2)).read() == 7


def test_an_answer_speaks_of_the_dummies_of_its_reader():
    old, new, other = (sp.Dummy("u") for _ in range(3))
    Memo(old, old).write(old + 1)
    assert (Memo(new, new).read(), Memo(new, other).read()) == (new + 1, None)


def test_the_authors_own_code_is_not_remembered():
    Memo(verdicts).write(1)
    assert Memo(verdicts).read() is None


def test_an_answer_of_another_engine_or_user_or_a_damaged_one_is_not_read(steps, monkeypatch):
    Memo("q").write("answer")
    for owner, name, value in ((verdict_cache, "_ENGINE", b"new"), (os, "getuid", lambda: -1)):
        with monkeypatch.context() as patched:
            patched.setattr(owner, name, value)
            assert Memo("q").read() is None
    assert Memo("q").read() == "answer"
    (file,) = steps.iterdir()
    file.write_bytes(file.read_bytes().replace(b"answer", b"anSwer"))
    assert Memo("q").read() is None


def test_a_folder_that_cannot_be_made_costs_only_time(steps):
    steps.touch()
    Memo("q").write(1)
    assert Memo("q").read() is None


def test_code_that_cannot_be_sent_to_a_worker_is_named_as_the_cause():
    class Own(sp.Function):
        pass

    d = Derivation("Own code")
    d.chain(Own(x := d.symbol("x"))).eq(3 * x)
    with pytest.raises(ValueError, match="Python code of your own"):
        d.check()
