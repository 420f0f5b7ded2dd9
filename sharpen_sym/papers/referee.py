"""Walk through the statements of a document, and check whole documents in worker processes.

`check_document` reads a file, walks through its statements (see `Walk`), and turns the judgements
into findings. It adds those of the reported tests, such as "t(28) = 2.2, p = .036".

A `Mention` is one statement with the words around it. The *chain* a = b = c has two `Link`s. `Walk`
takes each link as a *premise* or as a *step*. A premise (a definition, distribution or condition)
is recorded in the `Context`. A step is judged against what the context holds so far, by
`faults.judging`. To change which relations are judged, see `_is_claim`.

A *convention* is a choice such as the base of log. If a step would hold under another choice,
`_best_walk` walks the document again with it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from sharpen_sym.checking import workers
from sharpen_sym.checking.verdicts import crashed, undecided
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.documents.document import Words
from sharpen_sym.documents.reading import SUFFIXES, read_document
from sharpen_sym.errors import InputError
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.symbols import survey
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import assumptions, cues, declarations, definitions
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.declarations import Description
from sharpen_sym.papers.context.mentions import (
    EQUALS,
    FORMULA,
    ORDERS,
    Instruction,
    Link,
    Mention,
    Side,
    mentions,
)
from sharpen_sym.papers.faults import judging
from sharpen_sym.papers.faults.findings import finding_of
from sharpen_sym.papers.faults.posteriors import judge_posterior
from sharpen_sym.papers.reported import check_test
from sharpen_sym.papers.steps.expansions import stated_limits
from sharpen_sym.papers.steps.judgement import Judgement, undecided_step
from sharpen_sym.results.report import Cause, CheckedDocument, Finding, Premise
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.source import Math, Place

_JUDGED = (*EQUALS, "≈", "∝", "<", "≤", ">", "≥")


class Walk:
    """One pass through a document. Call `visit` on each statement in turn."""

    def __init__(self, context: Context, described: Mapping[Mention, Description]) -> None:
        self.context, self.described = context, described
        self.judgements: list[Judgement] = []
        self.premises: list[Premise] = []
        self._last: list[Side] = []  # the sides of the last display's chain
        self._subject: list[Term] = []  # what the sentence last named
        self._math: Math | None = None  # the formula of the last statement

    def visit(self, mention: Mention) -> None:
        self._move_to(mention)
        links = self._read_links(mention)
        if any(each.verb == "skip" and not each.inside for each in mention.directives):
            self._note(mention, "skipped")
        elif not links:
            self._note(mention, "expression")
        elif any(map(_is_claim, links)):
            self._check([link for link in links if link.sign in _JUDGED])
        else:
            self._assume(links)
        for node in mention.statement.tree.walk():
            if isinstance(node, s.Letter | s.Sub | s.Sup):
                self.context.last_seen[node] = mention.paragraph

    def _read_links(self, mention: Mention) -> list[Link]:
        """Split a statement into links, and read the prose about its first side.

        A statement that starts with a sign continues the chain of the last display.
        """
        tree, is_display = mention.statement.tree, mention.math.display
        if self._last and self._last[-1].mention.paragraph < mention.paragraph and not is_display:
            self._last = []
        nodes, signs = (
            (tree.sides, tree.signs) if isinstance(tree, s.RelationChain) else ((tree,), ())
        )
        continues = isinstance(tree, s.RelationChain) and type(nodes[0]) is s.Empty and self._last
        whole = s.RelationChain(self._last[-1].node, *tree.args[1:]) if continues else tree
        resolver = Resolver(self.context.usage, whole, self.context.declared.arrays)
        sides = [Side(node, mention, resolver) for node in nodes]
        self._read_prose(sides[0])
        if continues:
            sides = [*self._last, *sides[1:]]
        if is_display:
            self._last = sides
        length = len(sides) - 1  # in links, with those of the chain that is continued
        return [
            Link(sides[k], sign, sides[k + 1], sides[0], k, length)
            for k, sign in enumerate(signs, start=length - len(signs))
            if s.Empty not in (type(sides[k].node), type(sides[k + 1].node))
        ]

    def _move_to(self, mention: Mention) -> None:
        context, statement = self.context, mention.statement
        context.move_to(mention.scope, mention.paragraph)
        prose = f"{mention.earlier} {mention.after}" if mention.math is not self._math else ""
        assumptions.note_cues(f"{prose} {statement.lead} {statement.remarks}", mention, context)
        self._math = mention.math

    def _read_prose(self, first: Side) -> None:
        """Record what the sentence says that the formula is."""
        mention = first.mention
        if kind := declarations.moment_named(mention):
            for variable in self._subject:
                assumptions.add_moment(variable, kind, first, self.context)
        if mention in self.described:
            named = assumptions.add_description(
                self.described[mention], first.resolver, self.context
            )
            if not kind:
                self._subject = [] if declarations.is_moment(self.described[mention]) else named
        elif FORMULA not in mention.sentence:
            self._subject = []

    def _note(self, mention: Mention, what: str) -> None:
        """List a statement among the premises of the report. Inline, only a distribution is."""
        if mention.math.display or what == "law":
            span = mention.statement.tree.span
            self.premises.append(Premise(mention.place(span), mention.typed(span), what))

    def _assume(self, links: Sequence[Link]) -> None:
        """Record relations that claim nothing. But a posterior distribution is checked."""
        for link in links:
            if link.sign in (*ORDERS, "∈", "="):
                assumptions.add_condition(link, self.context, link.place)
            elif link.sign == "~":
                if judgement := judge_posterior(link, self.context):
                    self.judgements.append(judgement)
                    return
                assumptions.add_distribution(link, self.context)
        self._note(links[0].mention, "law" if links[0].sign == "~" else "assumption")

    def _check(self, links: Sequence[Link]) -> None:
        """Judge the links of a chain, list each as a step or a premise, and record them."""
        mention = links[0].mention
        judged = judging.judge_chain(links, self.context)
        skipped = {each.place for each in mention.directives if each.verb == "skip"}
        for judgement in judged:
            link = judgement.link
            is_named = facts.head(link.left.term) is not None
            if link.place in skipped:
                self.premises.append(Premise(link.place, link.typed, "skipped"))
                continue
            if judgement.is_premise and (is_named or mention.math.display):
                what = "definition" if is_named else "assumption"
                self.premises.append(Premise(link.place, link.typed, what))
            is_step = not (judgement.is_premise or _is_aside(link))
            if is_step or judgement.status is not Status.UNDECIDED:
                self.judgements.append(judgement)
        definitions.record_chain(judged[: len(links)], self.context)
        sides = [links[0].left.term, *(link.right.term for link in links)]
        assumptions.note_usage(sides, self.context)


def _is_simple(term: Term) -> bool:
    return isinstance(facts.named(term), Sym | t.Const | t.Call | t.Opaque)


def _is_claim(link: Link) -> bool:
    """Whether the link can be checked. "x > 0" and "i = 1, ..., n" only give a domain."""
    mention, terms = link.mention, link.terms
    if link.sign not in _JUDGED or s.Listed in (type(link.left.node), type(link.right.node)):
        return False
    if mention.statement.remarks.strip().lower() in ("d", "p"):
        return False  # The sides are equal in distribution, or in the limit.
    if link.sign not in ORDERS:
        return True
    varying = [term.has(Sym, t.Opaque) for term in terms]
    if not any(varying):  # 1/3 < 1/2 is a claim, but 0 < 1 is not.
        return not all(map(_is_simple, terms))
    is_posed = not mention.math.display and cues.POSED(mention.before)
    is_condition = is_posed or cues.SIDE_CONDITION(mention.statement.lead)
    return all(varying) and not any(map(_is_simple, terms)) and not is_condition


def _is_aside(link: Link) -> bool:
    """Whether running text only names or sets a thing, which is not worth listing as unchecked."""
    return any(map(_is_simple, link.terms)) and not link.mention.math.display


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
        assumptions.assume(assume, context)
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
            assumptions.apply_directive(directive, walk.context)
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
