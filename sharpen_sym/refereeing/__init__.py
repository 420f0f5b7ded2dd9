"""Check whole documents: settle what each means, and then compute its steps."""

import gc
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sharpen_sym.checking.pool import workers
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model.claim import Place
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.findings import Cause, CheckedDocument, Finding
from sharpen_sym.reading.files import SUFFIXES, read_document

__all__ = ["SUFFIXES", "check_documents", "outermost", "recheck", "tidy_up"]

# Work is counted, so this only ends a hang inside a library.
_KILL_SECONDS = 3600


def _check(path: Path, assume: Domain) -> CheckedDocument:
    from sharpen_sym.refereeing.one_document import check_document

    return check_document(path, assume)


def _recheck(path: Path, assume: Domain) -> tuple[CheckedDocument, frozenset[Path]]:
    from sharpen_sym.refereeing import one_document, recall

    gc.set_threshold(1_000_000)  # `tidy_up` collects the garbage, when nobody waits.
    document = read_document(path)
    with recall.using(recall.OF_PROCESS):
        return one_document.refereed(document, assume), document.sought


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


def recheck(path: Path, assume: Domain) -> tuple[CheckedDocument, frozenset[Path]]:
    """With what the worker recalls of earlier checks. Also gives the includes that it sought."""
    try:
        return workers.result(workers.submit(_recheck, path, assume, timeout=_KILL_SECONDS))
    except workers.WorkerLost as failure:
        return _lost(path, failure), frozenset()


def tidy_up() -> None:
    """For a pause between rechecks."""
    with suppress(workers.WorkerLost):
        workers.result(workers.submit(gc.collect, 1, timeout=_KILL_SECONDS))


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
