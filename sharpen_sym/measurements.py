"""Certificates for reports. One that was measured before needs no new search.

Those of the bundled derivations ship with them; `python -m sharpen_sym.measurements` renews them.
All others are kept in the user's cache.
"""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import sympy as sp

from sharpen_sym.derivation import loading
from sharpen_sym.derivation.running import with_those_used
from sharpen_sym.output_files import write_atomically
from sharpen_sym.report.outline.certificates import ErrorPlot, Measurement
from sharpen_sym.results.report import ExportEntry
from sharpen_sym.runtime import cache as disk
from sharpen_sym.symbolic.definition import unfold

SHIPPED = loading.bundled()[0].with_name("measurements.json")


def measured(export: ExportEntry) -> Measurement:
    if record := shipped().get(key := digest(export)):
        return _restored(record)
    version = disk.source_digest(Path(__file__).parent)  # Other code may measure something else.
    if content := disk.read(entry := f"measurement {key} {version}".encode()):
        return _restored(json.loads(content))
    found = _searched(export)
    disk.write(entry, json.dumps(asdict(found)).encode())
    return found


def digest(export: ExportEntry) -> str:
    """Of all that the search is given: the formula as written, its arguments and its domain."""
    conditions = sorted(_spelled(unfold(each)) for each in export.domain.conditions)
    arguments = [arg.name for arg in export.args]
    asked = [_spelled(unfold(export.expr)), arguments, conditions, sorted(export.domain.integers)]
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]


def _spelled(expr: sp.Basic) -> str:
    """Unlike `srepr`, it keeps the order of terms."""
    if not expr.args:
        return str(sp.srepr(expr))
    return f"{type(expr).__name__}({', '.join(map(_spelled, expr.args))})"


@cache
def shipped() -> dict[str, Any]:
    return dict(json.loads(SHIPPED.read_bytes())) if SHIPPED.exists() else {}


def _restored(record: dict[str, Any]) -> Measurement:
    fields = dict(record)
    plot = fields.pop("plot", None)
    return Measurement(**fields, plot=ErrorPlot(**plot) if plot else None)


def _searched(export: ExportEntry) -> Measurement:
    from sharpen_sym.export.building import build

    names = [arg.name for arg in export.args]
    built = build(unfold(export.expr), names, export.domain, name=export.name, strict=False)
    return Measurement.of(built.certificate)


def renew() -> None:
    """Measure the bundled exports that changed. To measure all afresh, delete the file."""
    pages = with_those_used(loading.load(loading.bundled()).pages)
    entries = (entry for page in pages for entry in page.entries)
    exports = {digest(e): e for e in entries if isinstance(e, ExportEntry) and e.name[0] != "_"}
    records = {key: shipped().get(key) or asdict(_searched(e)) for key, e in exports.items()}
    lines = (f'"{key}":{json.dumps(each, separators=(",", ":"))}' for key, each in records.items())
    write_atomically(SHIPPED, "{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    renew()
