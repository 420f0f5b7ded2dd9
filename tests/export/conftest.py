import os
import shutil
import subprocess

import pytest

from sharpen_sym.export.backends.stan import STAN

STANC = STAN.find_tool() or shutil.which("stanc")


@pytest.fixture(autouse=True, scope="package")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHARPEN_SYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("CMDSTAN", raising=False)  # a build takes half a minute
        yield


@pytest.fixture
def stanc(tmp_path):
    """Pass source through Stan's compiler, which must have nothing to say."""
    if not STANC and os.environ.get("CI") != "true":
        pytest.skip("stanc is not installed")

    def check(source):
        (path := tmp_path / "model.stan").write_text(source, encoding="utf-8")
        done = subprocess.run([STANC, path], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")

    return check
