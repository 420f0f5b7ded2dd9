"""Check the steps of derivations, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sharpen_sym.checking import verdicts as rulings
from sharpen_sym.checking import workers
from sharpen_sym.derivation.page import Page
from sharpen_sym.derivation.verdict_cache import Memo
from sharpen_sym.errors import InputError
from sharpen_sym.papers.claims import submitted
from sharpen_sym.results import report
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict

Progress = Callable[[int, int], None]  # is told how many are done, and of how many


def with_those_used(pages: Iterable[Page]) -> Iterator[Page]:
    for page in pages:
        yield from with_those_used(page.uses)
        yield page


def check_derivations(
    pages: Iterable[Page],
    timeout: float = 30,
    on_progress: Progress = lambda done, total: None,
) -> list[report.CheckedDerivation]:
    """Each derivation comes after those that it uses."""
    pages = list(dict.fromkeys(with_those_used(pages)))
    steps = [step for page in pages for entry in page.entries for step in entry.steps]
    pending = {step: started(step, timeout) for step in steps if not step.problem}
    verdicts = {step: _not_computed(step) for step in steps if step.problem}
    try:
        for step, waiting in pending.items():
            verdicts[step] = _verdict(step, waiting)
            on_progress(len(verdicts), len(steps))
    except InputError:
        workers.stop()
        raise
    checked: dict[Page, report.CheckedDerivation] = {}
    for page in pages:
        own = {step: verdicts[step] for entry in page.entries for step in entry.steps}
        used = tuple(checked[other] for other in page.uses)
        checked[page] = report.CheckedDerivation(
            page.title, page.source, tuple(page.entries), page.notation, page.domain, own, used
        )
    return list(checked.values())


def started(step: report.Step, timeout: float) -> Callable[[], Verdict]:
    """Set the check going, unless an earlier run has decided it. The function waits for it."""
    memo = Memo(*(question := (_claim(step), timeout, timeout * _proof_share(step))))
    if (known := memo.read()) is not None:
        return lambda: known
    pending = submitted(*question)

    def verdict() -> Verdict:
        if (found := pending.verdict()).status is not Status.UNDECIDED:
            memo.write(found)
        return found

    return verdict


def _not_computed(step: report.Step) -> Verdict:
    return rulings.crashed(step.crash) if step.crash else rulings.undecided(step.problem)


def _claim(step: report.Step) -> Claim:
    return replace(step.claim, proof_first=step.needs_proof, is_computed=step.computed)


def _proof_share(step: report.Step) -> float:
    """What SymPy may spend on a proof. To repeat the call that gave the result would be none."""
    return 0 if step.computed else 0.4 if step.needs_proof else 0.02


def _verdict(step: report.Step, waiting: Callable[[], Verdict]) -> Verdict:
    try:
        verdict = waiting()
    except InputError as failure:
        raise InputError(f"{step.place}: {failure}") from None
    if step.needs_proof and verdict.status is Status.TESTED:
        reason = f"no argument for the whole domain was found, though it {verdict.reason}"
        return rulings.undecided(f"{reason}; local=True claims less", verdict.claim)
    if step.method and verdict.status.holds:
        return replace(verdict, status=Status.TESTED, reason=f"computed by {step.method}")
    return verdict
