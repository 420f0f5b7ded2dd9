"""Write `evidence/generated.py` from the bundled derivations, once all their steps hold."""

from collections.abc import Iterable
from pathlib import Path

from sharpen_sym import api
from sharpen_sym.export import package
from sharpen_sym.model.definition import unfold
from sharpen_sym.model.files import write_atomically
from sharpen_sym.model.report import CheckedDerivation, Export

TARGET = Path(__file__).parent / "evidence" / "generated.py"


def exports(derivations: Iterable[CheckedDerivation]) -> list[package.Export]:
    return [
        package.Export(e.name, unfold(e.expr), e.args, e.domain, e.defaults, e.summary, d.source)
        for d in derivations
        for e in d.entries
        if isinstance(e, Export)
    ]


if __name__ == "__main__":
    report = api.check()
    if not report.passed:
        raise SystemExit("a step of the bundled derivations fails; see `sharpen-sym check`")
    summary = "The closed forms that the bundled derivations export."
    command = "python -m sharpen_sym.generate_evidence"
    write_atomically(TARGET, package.module_source(exports(report.derivations), summary, command))
