"""Check whole documents: read each step in its context, and report only what is plainly wrong."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from sharpen_sym.checking import workers
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.report import CheckedDocument, Finding
from sharpen_sym.model.verdict import Status
from sharpen_sym.reading.documents import SUFFIXES, Document, Link, read_document
from sharpen_sym.reading.documents.reported import ReportedTest
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.referee import STEP_SECONDS, Checked, check_chain
from sharpen_sym.refereeing.significance import check_test

__all__ = ["SUFFIXES", "check_documents"]

_LINKS_PER_JOB = 25


@dataclass(frozen=True)
class _Job:
    """A stretch of a document. The worker reads the file itself, once for all of its jobs."""

    path: Path
    assume: Domain
    run: str  # so that a worker never uses what it read in an earlier run
    formulas: range
    tests: range

    def submit(self, document: Document) -> "Future[list[Checked]]":
        steps = sum(_links(document, number) for number in self.formulas) + len(self.tests)
        reading = 30 + len(document.formulas) / 20
        return workers.submit(_do, self, timeout=reading + STEP_SECONDS * (1 + min(steps, 10)))


def check_documents(
    paths: Sequence[Path], assume: Domain, on_progress: Callable[[int, int], None]
) -> list[CheckedDocument]:
    """A file that another of the files includes is reported only as a part of that one."""
    documents = _outermost({path: read_document(path) for path in paths})
    run = uuid.uuid4().hex
    jobs = [
        (job, job.submit(document))
        for path, document in documents.items()
        for job in _jobs(document, _Job(path, assume, run, range(0), range(0)))
    ]
    checked: dict[Path, list[Checked]] = {path: [] for path in documents}
    for done, (job, future) in enumerate(jobs, 1):
        checked[job.path] += _collect(job, future, documents[job.path])
        on_progress(done, len(jobs))
    return [_report(document, checked[path]) for path, document in documents.items()]


def _outermost(documents: dict[Path, Document]) -> dict[Path, Document]:
    covered: set[Path] = set()
    kept = set()
    for path, document in sorted(documents.items(), key=lambda item: -len(item[1].files)):
        if path.resolve() not in covered:
            kept.add(path)
            covered.update(Path(file).resolve() for file in document.files)
    return {path: document for path, document in documents.items() if path in kept}


def _links(document: Document, number: int) -> int:
    return sum(len(statement.links) for statement in document.formulas[number].statements)


def _jobs(document: Document, blank: _Job) -> Iterator[_Job]:
    start = links = 0
    for number in range(len(document.formulas)):
        links += _links(document, number)
        if links >= _LINKS_PER_JOB or number + 1 == len(document.formulas):
            yield replace(blank, formulas=range(start, number + 1))
            start, links = number + 1, 0
    for start in range(0, len(document.tests), _LINKS_PER_JOB):
        yield replace(blank, tests=range(len(document.tests))[start : start + _LINKS_PER_JOB])


@lru_cache(maxsize=2)
def _context(path: Path, assume: Domain, run: str) -> Context:
    return Context(read_document(path), assume)


def _do(job: _Job) -> list[Checked]:
    context = _context(job.path, job.assume, job.run)
    found = [Checked(f) for number in job.tests for f in check_test(context.document.tests[number])]
    for number in job.formulas:
        for directive, problem in context.faulty.get(number, []):
            typed = f"sharpen: {directive.verb} {directive.text}"
            found.append(Checked(Finding(directive.place, typed, undecided(problem), "comment")))
        for chain in context.by_formula.get(number, []):
            found += check_chain(chain, context)
    return found


def _collect(job: _Job, future: "Future[list[Checked]]", document: Document) -> list[Checked]:
    """If a worker is lost, its stretch is checked again in pieces, to lose as little as can be."""
    try:
        return workers.result(future)
    except Exception as failure:
        verdict = undecided(f"not checked: {failure}")
    pieces = [replace(job, formulas=range(n, n + 1)) for n in job.formulas if _links(document, n)]
    pieces += [replace(job, tests=range(n, n + 1)) for n in job.tests]
    if len(pieces) > 1:
        futures = [piece.submit(document) for piece in pieces]
        return [c for pair in zip(pieces, futures, strict=True) for c in _collect(*pair, document)]
    statements = (s for number in job.formulas for s in document.formulas[number].statements)
    lost: list[Link | ReportedTest] = [
        *(link for s in statements for link in s.links),
        *(document.tests[n] for n in job.tests),
    ]
    return [Checked(Finding(each.place, each.typed, verdict)) for each in lost]


def _report(document: Document, checked: list[Checked]) -> CheckedDocument:
    findings = list(_once_each(checked))
    findings += [
        Finding(place, typed, undecided(reason), "command")
        for place, typed, reason in document.problems
    ]
    order = {file: position for position, file in enumerate(document.files)}
    findings.sort(key=lambda finding: (order[finding.place.file], finding.place.line))
    return CheckedDocument(document.files[0], tuple(findings))


def _once_each(checked: list[Checked]) -> Iterator[Finding]:
    """Report a fault where it is made, and not again where it is used or repeated."""
    refuted = [each for each in checked if each.finding.verdict.status is Status.REFUTED]
    # Of two steps that contradict each other, one that was derived is the likelier to be right.
    refuted.sort(key=lambda each: (bool(each.rests_on), each.derived))
    faults: dict[object, int] = {}
    echoes: dict[int, int] = {}
    for each in refuted:
        finding = each.finding
        causes = [faults[key] for key in (finding.verdict.claim, *each.rests_on) if key in faults]
        if causes and finding.verdict.claim is not None and not finding.what.startswith("reported"):
            echoes[id(each)] = min(causes)
        else:
            faults[finding.place] = faults[finding.verdict.claim] = finding.place.line
    for each in checked:
        if id(each) in echoes:
            reason = f"it fails through a fault reported elsewhere: line {echoes[id(each)]}"
            yield replace(each.finding, verdict=undecided(reason, each.finding.verdict.claim))
        else:
            yield each.finding
