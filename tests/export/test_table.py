"""Every row of the table of functions, in every back end, against ball arithmetic."""

import inspect

import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx

from sharpen_sym.catalog.enclosures import lower_beta
from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.errors import InputError
from sharpen_sym.export import select_program
from sharpen_sym.export.backends.language import Lacking
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.error.truth import Reference
from sharpen_sym.export.function import NumericFunction
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite.synthesis import Synthesis
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

x, y, z = sp.symbols("x y z")
HALF = sp.S.Half
NOT_EXPORTED = {"factorial2", "hyper", "polylog"}
POSITIVE = {"besseli", "besselj", "besselk", "bessely", "lowergamma", "uppergamma", "Ci", "zeta"}
POSITIVE |= {"gammainc", "gammaincc", "gammaincinv", "betainc"}
ARGUMENTS = {
    "max": (x, y, z),
    "min": (x, y, z),
    "log": (x,),
    "atan2": (x, y),
    "Heaviside": (x, HALF),
    "KroneckerDelta": (sp.floor(x), sp.floor(y)),
    "beta": (x, y),
    "rf": (x, y),
    "polygamma": (sp.Integer(2), abs(x)),
    "trigamma": (abs(x),),
    "harmonic": (x,),
    "expint": (sp.Integer(2), x),
    "zeta": (x + 1,),
    "LambertW": (x,),
    "betainc": (x, y, sp.S.Zero, z),
    "betainc_regularized": (x, y, z, sp.S.One),
    "beta_tail": (x, y, z, 1 - z),
    "log_beta_tail": (x, y, z, 1 - z),
    **dict.fromkeys(["noncentral_density", "log_noncentral_density"], (abs(x), abs(y), abs(z))),
    "nctdtr": (abs(x), y, z),
    "chndtr": (abs(x), abs(y), abs(z)),
    "ncfdtr": (abs(x), abs(y), sp.S.One, abs(z)),
    "hurwitz": (1 + abs(x), abs(y)),
    **dict.fromkeys(["ive", "log_ive", "log_gammainc", "log_gammaincc"], (abs(x), abs(y))),
    **dict.fromkeys(["normal_mass", "normal_mean", "normal_variance"], (x, y, y - x)),
}
# Only these may be missing from a language.
LACKS = {
    "c": "besselj bessely betaincinv erfi zeta Ei expint Si Ci dtr",
    "r": "erfi zeta Ei expint Si Ci dtr",
    "python": "",
}


def call_of(row):
    count = len(inspect.signature(row.enclose).parameters) if inspect.isfunction(row.enclose) else 1
    return written.build(row.head, ARGUMENTS.get(row.name, (x, y, z)[:count]))


@pytest.mark.slow
@pytest.mark.parametrize("row", ROWS.values(), ids=lambda row: row.name)
def test_row(row, monkeypatch):
    monkeypatch.setattr(select_program, "may_be_short", lambda expr: False)  # the row's own code
    if row.name in NOT_EXPORTED:
        assert row.code is None
        return
    expr = call_of(row)
    space = Space(sorted(written.names(expr)), Domain())
    rng = np.random.default_rng(1)
    columns = {n: rng.choice([-1, 1, 1], 90) * 2 ** rng.uniform(-3, 2, 90) for n in space.names}
    if row.name in POSITIVE:
        columns = {name: abs(column) for name, column in columns.items()}
    probe = Reference(expr, space).probe(columns)
    probe = probe[probe.has_value][:40]
    assert len(probe) >= 15
    unsearched = Synthesis(lower(forms.from_expression(expr)), None, space, probe)
    # SciPy's own functions lose more digits than the kernels do.
    bound = 256 if row.code and not row.code.kernel else 64
    function = NumericFunction("f", expr, unsearched, bound=bound, strict=False)
    got = np.array(list(map(function, *probe.columns.values())))  # scalars compile soonest
    assert probe.errors_of(got).max() <= bound
    for language in LACKS:
        try:
            certificate = function.certificate_in(language)
        except Lacking:
            assert any(part in row.name for part in LACKS[language].split())
        else:
            assert certificate is not None, f"the tests need the tools of {language}"
            assert certificate.passed, (language, certificate.worst)


def test_a_function_without_code_is_named():
    with pytest.raises(InputError, match="no float64 code for polylog"):
        forms.from_expression(sp.polylog(3, x))


@pytest.mark.parametrize(("a", "b", "at"), [(2, 1000, 0.001), (0.3, 0.7, 0.9), (50, 60, 0.45)])
def test_the_incomplete_beta_agrees_with_arbs_own(a, b, at):
    with ctx.workprec(100):
        ours = lower_beta(arb(a), arb(b), arb(at))
        assert ours.rel_accuracy_bits() > 75
        assert ours.overlaps(arb(at).beta_lower(a, b, regularized=1))
