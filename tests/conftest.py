import os
import tempfile

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
# For the properties on which soundness rests: CI runs them with the first of these.
settings.register_profile("longer", settings.get_profile("quick"), max_examples=300)
settings.register_profile("long", settings.get_profile("quick"), max_examples=4_000)
settings.load_profile("quick")


def pytest_configure(config):
    # One cache for the whole run; xdist's workers inherit it.
    if "PYTEST_XDIST_WORKER" not in os.environ:
        cache = tempfile.TemporaryDirectory(prefix="sharpen-sym-")
        config.add_cleanup(cache.cleanup)
        os.environ["SHARPEN_SYM_CACHE"] = cache.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # Checking the bundled derivations is slow, so one worker does it, once.
    for item in items:
        if "bundled_report" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("bundled"))


@pytest.fixture(scope="session")
def bundled_report():
    import sharpen_sym

    return sharpen_sym.check()


@pytest.fixture
def command():
    """Run `sharpen-sym` in this process. A traceback fails the test."""
    from sharpen_sym.cli import main

    return lambda *args: CliRunner().invoke(main, [*map(str, args)], catch_exceptions=False)
