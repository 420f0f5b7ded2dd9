"""Check whole documents: settle what each means, and then compute its steps."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sharpen_sym.checking.pool import workers
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model.claim import Place
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.findings import Cause, CheckedDocument, Finding
from sharpen_sym.reading.files import SUFFIXES

__all__ = ["SUFFIXES", "check_documents", "outermost"]

# Work is counted, so this only ends a hang inside a library.
_KILL_SECONDS = 3600


def _check(path: Path, assume: Domain) -> CheckedDocument:
    from sharpen_sym.refereeing.one_document import check_document

    return check_document(path, assume)


def check_documents(
    paths: Sequence[Path], assume: Domain, on_progress: Callable[[int, int], None]
) -> list[CheckedDocument]:
    jobs = {path: workers.submit(_check, path, assume, timeout=_KILL_SECONDS) for path in paths}
    documents = {}
    for done, (path, job) in enumerate(jobs.items(), 1):
        try:
            documents[path] = workers.result(job)
        except workers.WorkerLost as failure:
            documents[path] = _lost(path, failure)
        on_progress(done, len(jobs))
    return outermost(documents)


def outermost(documents: Mapping[Path, CheckedDocument]) -> list[CheckedDocument]:
    """A file that another of the files includes is reported only as a part of that one."""
    covered: set[Path] = set()
    kept = set()
    for path, document in sorted(documents.items(), key=lambda item: -len(item[1].files)):
        if path.resolve() not in covered:
            kept.add(path)
            covered.update(Path(file).resolve() for file in document.files)
    return [document for path, document in documents.items() if path in kept]


def _lost(path: Path, failure: workers.WorkerLost) -> CheckedDocument:
    verdict = undecided(f"the document was not checked: {failure}")
    lost = Finding(Place(str(path), 1), "", verdict, "document", cause=Cause.CRASH)
    return CheckedDocument(str(path), (lost,), files=(str(path),))
