"""A language is one subclass, and its line in the registry."""

import subprocess
import sys

import numpy as np
import pytest

from sharpen_sym import numeric
from sharpen_sym.export.backends import LANGUAGES, language_named
from sharpen_sym.export.backends.c import C99
from sharpen_sym.export.backends.language import Lacking
from sharpen_sym.output_files import Origin, origin, sealed

pytestmark = pytest.mark.slow


class Tabbed(C99):
    """C with tabs and constants, a logarithm of its own, and no sine."""

    name = "tabbed"
    title = "Tabbed C"
    spelt_like = "c"
    spellings = {"log": "natural_log", "sin": None}
    support = {**C99.support, "natural_log(": "#define natural_log(x) log(x)"}
    indentation = "\t"
    assignment = "const double #1 = #2;"


TABBED = Tabbed()


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setitem(LANGUAGES, "tabbed", f"{__name__}:TABBED")


def test_it_prints_and_runs_a_formula(registered):
    function = numeric("log(abs(x))", "x", ["-9 < x < -2"])
    source = function.source("tabbed")
    assert "\treturn natural_log(" in source
    assert function.certificate_in("tabbed").passed
    got = TABBED.evaluate(source, "f", np.array([[-3.0], [3.0]]))
    np.testing.assert_allclose(got, [np.log(3), np.nan])
    assert origin(sealed(source, "tabbed")) is Origin.OURS


def test_it_prints_and_runs_a_likelihood(registered):
    model = numeric("sum(y_i*log(mu) - mu, i, 1, n)", "y, mu", ["mu > 0", "y_i >= 0"], wrt="mu")
    assert "\tconst double log_mu = natural_log(mu);" in model.source("tabbed")
    assert model.certificate_in("tabbed").passed
    got = model._outline.run(TABBED, [{"y_i": (1.0, 5.0), "mu": 2.0}])
    np.testing.assert_allclose(got, [[6 * np.log(2) - 4, 1]])


def test_where_its_spellings_come_from():
    assert TABBED.template("log") == "natural_log"  # its own
    assert TABBED.template("abs") == "fabs"  # the row's for C
    assert TABBED.template("exp") == "exp"  # the row's default
    assert TABBED.template("erfcx") == "ss_erfcx"  # a portable kernel
    with pytest.raises(Lacking, match="Tabbed C has no sin"):
        TABBED.template("sin")


def test_each_language_is_registered_under_its_name():
    assert [language_named(name).name for name in LANGUAGES] == list(LANGUAGES)


def test_the_command_lists_the_languages_without_importing_them():
    code = "import sys, sharpen_sym.cli; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
