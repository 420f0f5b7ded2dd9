"""Check one document."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sharpen_sym.checking.rulings import crashed, undecided
from sharpen_sym.model.document import Words
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.findings import Cause, CheckedDocument, Finding
from sharpen_sym.model.verdict import Status
from sharpen_sym.reading.files import read_document
from sharpen_sym.refereeing.blame import telling
from sharpen_sym.refereeing.premises import assumptions, comments
from sharpen_sym.refereeing.reported import check_test
from sharpen_sym.refereeing.scopes import declarations
from sharpen_sym.refereeing.scopes.context import Context
from sharpen_sym.refereeing.scopes.mentions import Instruction, Mention, mentions
from sharpen_sym.refereeing.symbols import conventions
from sharpen_sym.refereeing.symbols.resolving import table
from sharpen_sym.refereeing.trying.expansions import stated_limits
from sharpen_sym.refereeing.trying.judgement import Judgement
from sharpen_sym.refereeing.walk import Walk
from sharpen_sym.refereeing.worlds.balls import precision


def check_document(path: Path, assume: Domain) -> CheckedDocument:
    document = read_document(path)
    words = " ".join(part.text for part in document.parts if isinstance(part, Words))
    with precision():
        walk, others = best_walk(mentions(document.parts), words, assume)
        findings = [*_once_each(walk.judgements), *others]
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


def best_walk(
    items: Sequence[Mention | Instruction], words: str, assume: Domain
) -> tuple[Walk, list[Finding]]:
    """What the text leaves open is settled by the reading under which most steps hold."""
    found = [item for item in items if isinstance(item, Mention)]
    described = {each.mention: each for each in declarations.descriptions(found)}
    own = (
        name for each in described.values() if declarations.taken_over(each) for name in each.names
    )
    usage = table.survey([mention.statement.tree for mention in found], words, own)

    def walked(choices: conventions.Choices) -> tuple[Walk, list[Finding]]:
        context = Context(usage, choices, stated_limits(found))
        assumptions.note_conventions(usage.words, context, conventions.BASE.subject)
        comments.assume(assume, context)
        walk = Walk(context, described)
        return walk, [finding for item in items for finding in _step(walk, item)]

    def held(walk: Walk) -> int:
        return sum(judgement.status.holds for judgement in walk.judgements)

    best = walked(conventions.USUAL)
    wished = (
        j.attempt.model.choices
        for j in best[0].judgements
        if j.attempt and j.cause is Cause.CONVENTION
    )
    choices = conventions.USUAL
    for convention, option in dict.fromkeys(pair for each in wished for pair in each.items()):
        if option != choices[convention] and held(
            (other := walked(choices | {convention: option}))[0]
        ) > held(best[0]):
            best, choices = other, choices | {convention: option}
    return best


def _step(walk: Walk, item: Mention | Instruction) -> Iterator[Finding]:
    """Findings for what goes wrong with the walk itself."""
    if isinstance(item, Instruction):
        directive = item.directive
        walk.context.ledger.move_to(item.section, walk.context.ledger.paragraph)
        try:
            comments.obey(directive, walk.context)
        except InputError as failure:
            typed = f"sharpen: {directive.verb} {directive.text}"
            yield Finding(
                directive.place, typed, undecided(str(failure)), "comment", cause=Cause.COMMENT
            )
        return
    try:
        walk.see(item)
    except Exception as failure:  # It is reported as a bug of ours, and costs only this statement.
        tree = item.statement.tree
        verdict = crashed(failure)
        yield Finding(
            item.place(tree.span), item.typed(tree.span), verdict, step=tree, cause=Cause.CRASH
        )


def _once_each(judgements: Sequence[Judgement]) -> Iterator[Finding]:
    """A fault is reported where it is first made, and not where it is copied."""
    lines: dict[object, int] = {}
    for judgement in judgements:
        link = judgement.link
        if judgement.status is Status.REFUTED:
            line = lines.setdefault(link.tree, link.place.line)
            if line != link.place.line:
                reason = f"it repeats the fault on line {line}"
                judgement = replace(
                    judgement, status=Status.UNDECIDED, reason=reason, cause=Cause.ECHO, mends=()
                )
        yield telling.finding(judgement)
