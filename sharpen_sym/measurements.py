"""Measure the error of exports for reports, and keep the results, as the search is slow.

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

from sharpen_sym.derivation import running
from sharpen_sym.derivation.running import with_dependencies
from sharpen_sym.output_files import write_atomically
from sharpen_sym.report.outline.certificates import ErrorPlot, Measurement
from sharpen_sym.results.report import ExportEntry
from sharpen_sym.runtime import cache as disk
from sharpen_sym.symbolic.definition import unfold

SHIPPED = running.bundled()[0].with_name("measurements.json")


def measured(export: ExportEntry) -> Measurement:
    """Return the export's measurement: a shipped one, a cached one, or else a new one."""
    key = digest(export)
    if record := shipped().get(key):
        return _from_record(record)
    version = disk.source_digest(Path(__file__).parent)  # Other code may measure something else.
    entry = f"measurement {key} {version}".encode()
    if content := disk.read(entry):
        return _from_record(json.loads(content))
    found = _measure(export)
    disk.write(entry, json.dumps(asdict(found)).encode())
    return found


def digest(export: ExportEntry) -> str:
    """Hash all that the search is given: the formula as written, its arguments and its domain."""
    conditions = sorted(_serialise(unfold(each)) for each in export.domain.conditions)
    arguments = [arg.name for arg in export.args]
    asked = [_serialise(unfold(export.expr)), arguments, conditions, sorted(export.domain.integers)]
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]


def _serialise(expr: sp.Basic) -> str:
    """Return text that identifies the expression. Unlike `srepr`, it keeps the order of terms."""
    if not expr.args:
        return str(sp.srepr(expr))
    return f"{type(expr).__name__}({', '.join(map(_serialise, expr.args))})"


@cache
def shipped() -> dict[str, Any]:
    return dict(json.loads(SHIPPED.read_bytes())) if SHIPPED.exists() else {}


def _from_record(record: dict[str, Any]) -> Measurement:
    fields = dict(record)
    plot = fields.pop("plot", None)
    return Measurement(**fields, plot=ErrorPlot(**plot) if plot else None)


def _measure(export: ExportEntry) -> Measurement:
    from sharpen_sym.export.building import build

    names = [arg.name for arg in export.args]
    built = build(unfold(export.expr), names, export.domain, name=export.name, strict=False)
    return Measurement.of(built.certificate)


def renew() -> None:
    """Measure the bundled exports that changed. To measure all afresh, delete the file."""
    derivations = with_dependencies(running.load(running.bundled()).derivations)
    entries = (entry for derivation in derivations for entry in derivation.entries)
    exports = {digest(e): e for e in entries if isinstance(e, ExportEntry) and e.name[0] != "_"}
    records = {key: shipped().get(key) or asdict(_measure(e)) for key, e in exports.items()}
    lines = (f'"{key}":{json.dumps(each, separators=(",", ":"))}' for key, each in records.items())
    write_atomically(SHIPPED, "{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    renew()
