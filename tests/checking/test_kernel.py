"""What a verdict needs: a real proof, a finished plan, and agreement between the libraries."""

import os
import re
import select
import subprocess
import sys
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import pytest
import sympy as sp

import sharpen_sym
from sharpen_sym import Derivation, verify
from sharpen_sym.checking import verdicts, workers
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.proof.proving import Proof, quick_proof
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.numerics import mpmath_values
from sharpen_sym.numerics.external import ask
from sharpen_sym.numerics.work import OutOfWork, allowance, attempt, spend, spent
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic.domain import Domain

TRUE, FALSE = read_formula("x + x = 2x"), read_formula("x + x = 3x")


def statuses(d):
    return [str(verdict.status) for verdict in d.check().verdicts.values()]


def test_a_proof_cannot_be_made_or_edited():
    with pytest.raises(TypeError, match="make proofs"):
        Proof(FALSE, Domain(), "trust me", object())
    with pytest.raises((TypeError, ValueError), match="seal"):
        replace(quick_proof(TRUE, Domain()), relation=FALSE)


@pytest.mark.parametrize(
    "proof", ["words", quick_proof(FALSE, read_domain("x = 0")), quick_proof(TRUE, Domain())]
)
def test_the_kernel_takes_only_a_proof_of_this_very_claim(proof):
    with pytest.raises(TypeError, match="not a proof of this claim"):
        verdicts.rule(FALSE, verdicts.Evidence(FALSE, Domain(), proof=proof))


def test_less_work_gives_the_same_verdict_or_none():
    claim = Claim(read_formula("sum(1/k, k, 1, n) < 6"))
    found = [judge(claim, seconds=2.0**k).status for k in range(-12, 1, 2)]
    assert set(found) == {"undecided", "refuted"}


def test_a_claim_costs_the_same_work_with_warm_caches():
    claim = Claim(read_formula("x^2/integral(exp(-t^6), t, 0, 7) + gamma(x^2 + 1) > 1/2"))
    runs = []
    for _ in range(2):
        start = spent()
        runs.append((judge(claim), spent() - start))
    assert runs[0] == runs[1]


def test_an_inner_attempt_does_not_swallow_an_outer_limit():
    with attempt(0.01):
        spend(10**6)
        pytest.fail("the limit was lost")
    with pytest.raises(OutOfWork), allowance(0.01), attempt(100):
        spend(10**6)


def test_sympy_may_fail_or_run_on_but_a_bug_of_ours_is_raised():
    assert ask(0.001, sp.expand, sum(sp.symbols("x:4")) ** 8) is None
    assert ask(1, sp.Poly, sp.S.One) is None
    with pytest.raises(AttributeError):
        ask(1, Domain().about(["x"]).given(sp.Symbol("x") > 0).__and__, None)


def test_a_crash_is_shown_as_one(monkeypatch):
    (job := Future()).set_exception(KeyError("x"))
    monkeypatch.setattr(workers, "submit", lambda *args, timeout: job)
    verdict = verify("x = x")
    assert verdict.status == "undecided"
    assert verdict.reason.startswith("INTERNAL ERROR") and "KeyError" in verdict.crash


def test_a_printed_number_does_not_pass_if_mpmath_disagrees(monkeypatch):
    claim = Claim(read_formula("sqrt(2) ≈ 1.414"))
    assert "mpmath gives the same" in judge(claim).reason
    monkeypatch.setattr(mpmath_values, "_value", lambda node, values: 1.4142)
    assert judge(claim).status == "undecided"


@pytest.mark.slow
def test_a_computed_row_is_not_proved_by_computing_it_again():
    d = Derivation("A test")
    x = d.symbol("x", "x > 0")
    area = sp.Integral(x * (t := d.symbol("t")), (t, 0, 2))
    d.chain(area).compute()
    d.chain(area).eq(2 * x)
    d.chain((x**2 - 1) / (x + 1)).compute()
    assert statuses(d) == ["tested", "proved", "proved"]


def test_proportional_in_several_variables():
    d = Derivation("A test")
    mu, s = d.symbol("mu"), d.symbol("s", "s > 0")
    d.chain(sp.exp(-mu) / s).proportional(sp.exp(-mu), mu, s)
    d.chain(sp.exp(-mu) / s).proportional(sp.exp(-mu), mu, "s is fixed")
    assert statuses(d) == ["refuted", "proved"]
    with pytest.raises(ValueError, match="must be text"):
        d.chain(mu).eq(mu, s)


def test_conditions_on_pi_and_e_are_kept():
    d = Derivation("A test")
    pi, e = d.symbol("pi", "0 < pi < 1"), d.symbol("e")
    d.chain(pi**2).lt(pi)
    d.chain(sp.Abs(e), where="e < -pi").eq(-e)
    d.claim("e > 1")
    assert statuses(d) == ["proved", "proved", "refuted"]
    with pytest.raises(ValueError, match="the claim has the constant"):
        verify(sp.Lt(sp.pi, 1, evaluate=False), "0 < pi < 1")


def test_the_assumptions_of_sympy_data_are_kept():
    y, (i, n) = sp.IndexedBase("y", positive=True), sp.symbols("i n")
    assert verify(sp.Gt(sp.Sum(y[i], (i, 1, n)), 0, evaluate=False)).status == "proved"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker ends with its job")
def test_a_worker_that_hangs_in_c_ends_with_a_killed_parent(tmp_path):
    # The worker holds a pipe open for as long as it lives.
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / "job.py").write_text(
        "def hang(path):\n"
        "    with open(path, 'w') as held:\n"
        "        pow(9, 9**11)\n"
        "        held.write('done')\n"
    )
    script = (
        "import job, sys\n"
        "from sharpen_sym.checking import workers\n"
        "workers.submit(job.hang, sys.argv[1], timeout=600).result()\n"
    )
    with (
        subprocess.Popen([sys.executable, "-c", script, pipe], cwd=tmp_path) as parent,
        pipe.open() as held,
    ):
        parent.kill()
        assert select.select([held], [], [], 60)[0] and held.read() == ""


def test_one_module_issues_verdicts():
    package = Path(sharpen_sym.__file__).parent
    calls = re.compile(r"\bVerdict\(")
    issuers = [file for file in package.rglob("*.py") if calls.search(file.read_text("utf-8"))]
    assert issuers == [package / "checking" / "verdicts.py"]
