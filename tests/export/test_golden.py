"""Exported source is what it was. To accept a change, delete its file and run this twice."""

import re
from pathlib import Path

import pytest

from sharpen_sym import numeric

pytestmark = pytest.mark.slow

GOLDEN = Path(__file__).with_name("golden")
LANGUAGES = ["python", "c", "r", "stan", "jax"]
FORMULAS = {
    "formula": ("log(1 + x)/x", "x", ["x > 0"], ""),
    "likelihood": ("sum(y_i*log(mu) - mu, i, 1, n)", "y, mu", ["mu > 0", "y_i >= 0"], "mu"),
    "root": ("root(x + exp(x) = a, x, -oo, oo)", "a", [], ""),
}
# It holds measured errors, which depend on the machine's mathematical library.
HEADER = re.compile(r"\A((#|//).*\n)+")


@pytest.fixture(scope="module", params=FORMULAS)
def function(request):
    formula, args, assume, wrt = FORMULAS[request.param]
    return numeric(formula, args, assume, name=request.param, wrt=wrt)


@pytest.mark.parametrize("language", LANGUAGES)
def test_source_is_unchanged(function, language):
    source = HEADER.sub("", function.source(language))
    path = GOLDEN / f"{function.name}.{language}.txt"
    if not path.exists():
        path.write_text(source, "utf-8")
        pytest.fail(f"{path.name} was missing, and has been written")
    assert source == path.read_text("utf-8")
