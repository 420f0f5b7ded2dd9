"""Check whole documents, each in a worker process.

`check_document` reads a file, walks through its statements (see `Walk`), and turns the judgements
into findings. It adds those of the reported tests, such as "t(28) = 2.2, p = .036".
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from sharpen_sym.checking import workers
from sharpen_sym.checking.verdicts import crashed, undecided
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.documents.document import Words
from sharpen_sym.documents.reading import SUFFIXES, read_document
from sharpen_sym.errors import InputError
from sharpen_sym.expr import conventions
from sharpen_sym.expr.usage import survey
from sharpen_sym.papers.context import assumptions, comments, declarations
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.mentions import Instruction, Mention, mentions
from sharpen_sym.papers.faults.findings import finding_of
from sharpen_sym.papers.reported import check_test
from sharpen_sym.papers.steps.expansions import stated_limits
from sharpen_sym.papers.steps.judgement import Judgement, undecided_step
from sharpen_sym.papers.walk import Walk
from sharpen_sym.results.findings import Cause, CheckedDocument, Finding
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax.source import Place

__all__ = ["SUFFIXES", "check_documents", "outermost"]

# Work is counted, so this only ends a hang inside a library.
_KILL_SECONDS = 3600


def check_documents(
    paths: Sequence[Path], assume: Domain, on_progress: Callable[[int, int], None]
) -> list[CheckedDocument]:
    jobs = {
        path: workers.submit(check_document, path, assume, timeout=_KILL_SECONDS) for path in paths
    }
    documents = {}
    for done, (path, job) in enumerate(jobs.items(), 1):
        try:
            documents[path] = workers.result(job)
        except workers.WorkerLost as failure:
            documents[path] = _lost(path, failure)
        on_progress(done, len(jobs))
    return outermost(documents)


def outermost(documents: Mapping[Path, CheckedDocument]) -> list[CheckedDocument]:
    """Drop each document that another one includes: it is reported as a part of that one."""
    covered: set[Path] = set()
    kept = set()
    for path, document in sorted(documents.items(), key=lambda item: -len(item[1].files)):
        if path.resolve() not in covered:
            kept.add(path)
            covered.update(Path(file).resolve() for file in document.files)
    return [document for path, document in documents.items() if path in kept]


def _lost(path: Path, failure: workers.WorkerLost) -> CheckedDocument:
    """Return the report on a document whose worker died."""
    verdict = undecided(f"the document was not checked: {failure}")
    lost = Finding(Place(str(path), 1), "", verdict, "document", cause=Cause.CRASH)
    return CheckedDocument(str(path), (lost,), files=(str(path),))


def check_document(path: Path, assume: Domain) -> CheckedDocument:
    document = read_document(path)
    words = " ".join(part.text for part in document.parts if isinstance(part, Words))
    with precision():
        walk, others = _best_walk(mentions(document.parts), words, assume)
        findings = [*_findings(walk.judgements), *others]
    findings += (finding for test in document.tests for finding in check_test(test))
    order = {file: position for position, file in enumerate(document.files)}
    findings.sort(key=lambda finding: (order.get(finding.place.file, 0), finding.place.line))
    return CheckedDocument(
        document.files[0],
        tuple(findings),
        tuple(walk.premises),
        document.omissions,
        document.files,
        document.sought,
    )


def _best_walk(
    items: Sequence[Mention | Instruction], words: str, assume: Domain
) -> tuple[Walk, list[Finding]]:
    """Walk the document under the conventions with which most steps hold.

    Returns the walk, and the findings that are not about a step.
    """
    found = [item for item in items if isinstance(item, Mention)]
    described = {each.mention: each for each in declarations.descriptions(found)}
    overrides = filter(declarations.overrides_usual_meaning, described.values())
    own_names = (name for description in overrides for name in description.names)
    usage = survey([mention.statement.tree for mention in found], words, own_names)

    def walk_with(choices: conventions.Choices) -> tuple[Walk, list[Finding]]:
        context = Context(usage, choices, stated_limits(found))
        assumptions.note_conventions(usage.words, context, conventions.BASE.subject)
        comments.assume(assume, context)
        walk = Walk(context, described)
        return walk, [finding for item in items for finding in _visit(walk, item)]

    choices = conventions.USUAL
    best, problems = walk_with(choices)
    for convention, option in _wanted_options(best):
        if option == choices[convention]:
            continue
        other_choices = choices | {convention: option}
        other, other_problems = walk_with(other_choices)
        if _count_holding(other) > _count_holding(best):
            best, problems, choices = other, other_problems, other_choices
    return best, problems


def _wanted_options(walk: Walk) -> list[tuple[conventions.Convention, str]]:
    """List the options of conventions under which some undecided step would hold."""
    options: list[tuple[conventions.Convention, str]] = []
    for judgement in walk.judgements:
        if judgement.attempt and judgement.cause is Cause.CONVENTION:
            options += judgement.attempt.model.choices.items()
    return list(dict.fromkeys(options))


def _count_holding(walk: Walk) -> int:
    return sum(judgement.status.holds for judgement in walk.judgements)


def _visit(walk: Walk, item: Mention | Instruction) -> Iterator[Finding]:
    """Pass one item to the walk. Yield a finding if it is a bad comment, or if we crash on it."""
    if isinstance(item, Instruction):
        directive = item.directive
        walk.context.ledger.move_to(item.section, walk.context.ledger.paragraph)
        try:
            comments.apply_directive(directive, walk.context)
        except InputError as failure:
            typed = f"sharpen: {directive.verb} {directive.text}"
            yield Finding(
                directive.place, typed, undecided(str(failure)), "comment", cause=Cause.COMMENT
            )
        return
    try:
        walk.visit(item)
    except Exception as failure:  # It is reported as a bug of ours, and costs only this statement.
        tree = item.statement.tree
        verdict = crashed(failure)
        yield Finding(
            item.place(tree.span), item.typed(tree.span), verdict, step=tree, cause=Cause.CRASH
        )


def _findings(judgements: Sequence[Judgement]) -> Iterator[Finding]:
    """Yield the findings. A fault is reported where it is first made, not where it is copied."""
    lines: dict[object, int] = {}
    for judgement in judgements:
        link = judgement.link
        if judgement.status is Status.REFUTED:
            line = lines.setdefault(link.tree, link.place.line)
            if line != link.place.line:
                reason = f"it repeats the fault on line {line}"
                judgement = undecided_step(link, Cause.ECHO, reason, judgement.attempt)
        yield finding_of(judgement)
