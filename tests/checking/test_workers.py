import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sharpen_sym import verify
from sharpen_sym.checking import workers

pytestmark = pytest.mark.slow


def test_a_hang_in_c_is_ended_and_the_pool_goes_on():
    with pytest.raises(workers.WorkerLost, match="ran out of time"):
        workers.submit(pow, 9, 9**11, timeout=0.3).result()
    assert workers.submit(pow, 2, 3, timeout=10).result() == 8


def test_a_worker_follows_the_caller_into_another_folder(tmp_path, monkeypatch):
    workers.submit(os.getcwd, timeout=10).result()
    monkeypatch.chdir(tmp_path)
    assert workers.submit(Path.cwd, timeout=10).result() == tmp_path.resolve()


def test_a_killed_worker_is_reported_and_replaced():
    with pytest.raises(workers.WorkerLost, match="died"):
        workers.submit(signal.raise_signal, signal.SIGKILL, timeout=10).result()
    assert verify("1 + 1 = 2").status == "proved"


def test_a_claim_that_takes_too_long_is_undecided():
    verdict = verify(
        "integral(integral(integral(exp(-x y z), x, 0, 1), y, 0, 1), z, 0, 1) = 1", timeout=1
    )
    assert verdict.status == "undecided"
    assert "ran out" in verdict.reason


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="reads the process table")
def test_a_script_without_a_guard_works_and_ctrl_c_leaves_no_worker(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, signal\n"
        # A suite that is started in the background passes on that SIGINT is ignored.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from sharpen_sym import verify\n"
        "from sharpen_sym.checking import workers\n"
        "print(verify('x + x = 2x').status, workers.submit(os.getpid, "
        "timeout=9).result(), flush=True)\n"
        "workers.result(workers.submit(pow, 9, 9**11, timeout=600))\n"
    )
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as run:
        status, worker = run.stdout.readline().split()
        time.sleep(0.2)
        os.kill(run.pid, signal.SIGINT)
    assert status == "proved"
    assert not Path("/proc", worker).exists()
