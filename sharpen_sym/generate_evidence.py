"""Write the generated modules of `evidence` from the bundled derivations, if all their steps hold.

A module that is current stays as it is. To search for its code afresh, delete its second line.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import sympy as sp

from sharpen_sym import api
from sharpen_sym.export import package
from sharpen_sym.output_files import write_atomically
from sharpen_sym.results.report import CheckedDerivation, ExportEntry
from sharpen_sym.symbolic.definition import unfold

_FOLDER = Path(__file__).parent / "evidence"
# About 1e-9. What rounding could do to the logarithm of an integrand grows with the number of
# predictors, and the usual bound would decline an F test with thousands.
_INTEGRAL_BOUND = 2**22


def modules(derivations: Iterable[CheckedDerivation]) -> dict[Path, list[package.Export]]:
    """Return the exports of the derivations, by the module that they are written to."""
    exports = defaultdict(list)
    for derivation in derivations:
        for entry in derivation.entries:
            if not isinstance(entry, ExportEntry):
                continue
            formula = unfold(entry.expr)
            # Integrals are slow to search for, so a change to a closed form leaves them alone.
            integral = formula.has(sp.Integral)
            path = _FOLDER / ("generated_integrals.py" if integral else "generated.py")
            bound = _INTEGRAL_BOUND if integral else None
            exports[path].append(
                package.Export(
                    entry.name,
                    formula,
                    entry.args,
                    entry.domain,
                    entry.defaults,
                    entry.summary,
                    derivation.source,
                    bound,
                )
            )
    return exports


def write(derivations: Iterable[CheckedDerivation]) -> None:
    summary = "Functions that the bundled derivations export."
    command = "python -m sharpen_sym.generate_evidence"
    for path, exports in modules(derivations).items():
        if not (path.exists() and package.is_current(path.read_text("utf-8"), exports)):
            write_atomically(path, package.module_source(exports, summary, command))


if __name__ == "__main__":
    report = api.check()
    if not report.passed:
        raise SystemExit("a step of the bundled derivations fails; see `sharpen-sym check`")
    write(report.derivations)
