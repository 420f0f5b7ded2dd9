from dataclasses import replace

import pytest
import sympy as sp

from sharpen_sym import measurements
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.report.outline.certificates import Measurement
from sharpen_sym.results.report import ExportEntry
from sharpen_sym.symbolic.nodes import Rounded

pytestmark = pytest.mark.slow

x, y = sp.symbols("x y")
EXPORT = ExportEntry("f", read_formula("1 + x - y"), (x, y), read_domain("x > 0"))


def test_a_certificate_is_reused_only_for_the_same_question(tmp_path, monkeypatch):
    searched = []

    def search(export):
        searched.append(export)
        return Measurement(True, 16, len(searched), 0)

    monkeypatch.setattr(measurements, "_measure", search)
    monkeypatch.setenv("SHARPEN_SYM_CACHE", str(tmp_path))
    others = [replace(EXPORT, expr=read_formula(text)) for text in ("2 + x - y", "x - y + 1")]
    others += [replace(EXPORT, expr=x + Rounded(text)) for text in ("0.5", "0.6")]
    others += [replace(EXPORT, domain=read_domain(a)) for a in ("x >= 0", ["x > 0", "x integer"])]
    asked = [EXPORT, *others, replace(EXPORT, name="g")]
    assert [measurements.measured(each).points for each in asked] == [1, 2, 3, 4, 5, 6, 7, 1]
    for file in tmp_path.glob("*/*"):
        file.write_text("[1")
    assert measurements.measured(EXPORT).points == 8


def test_the_bundled_exports_need_no_search(bundled_report, monkeypatch):
    def search(export):
        pytest.fail("run python -m sharpen_sym.measurements")

    monkeypatch.setattr(measurements, "_measure", search)
    entries = [entry for each in bundled_report.derivations for entry in each.entries]
    exports = [entry for entry in entries if isinstance(entry, ExportEntry)]
    assert exports and all(measurements.measured(export).passed for export in exports)
