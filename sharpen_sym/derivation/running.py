"""Check the steps of derivations, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sharpen_sym.checking import verdicts, workers
from sharpen_sym.derivation.base import DerivationBase
from sharpen_sym.derivation.verdict_cache import Memo
from sharpen_sym.errors import InputError
from sharpen_sym.papers.claims import submitted
from sharpen_sym.results import report
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status, Verdict

Progress = Callable[[int, int], None]  # is told how many are done, and of how many


def with_dependencies(derivations: Iterable[DerivationBase]) -> Iterator[DerivationBase]:
    """Yield each derivation after those that it uses. One may come more than once."""
    for derivation in derivations:
        yield from with_dependencies(derivation.uses)
        yield derivation


def check_derivations(
    derivations: Iterable[DerivationBase],
    timeout: float = 30,
    on_progress: Progress = lambda done, total: None,
) -> list[report.CheckedDerivation]:
    """Check these derivations and those that they use, which come first in the result."""
    derivations = list(dict.fromkeys(with_dependencies(derivations)))
    steps = [
        step for derivation in derivations for entry in derivation.entries for step in entry.steps
    ]
    pending = {step: start_check(step, timeout) for step in steps if not step.problem}
    verdict_of = {step: _not_computed(step) for step in steps if step.problem}
    try:
        for step, waiting in pending.items():
            verdict_of[step] = _verdict(step, waiting)
            on_progress(len(verdict_of), len(steps))
    except InputError:
        workers.stop()
        raise
    checked: dict[DerivationBase, report.CheckedDerivation] = {}
    for derivation in derivations:
        own = {step: verdict_of[step] for entry in derivation.entries for step in entry.steps}
        used = tuple(checked[other] for other in derivation.uses)
        checked[derivation] = report.CheckedDerivation(
            derivation.title,
            derivation.source,
            tuple(derivation.entries),
            derivation.notation,
            derivation.domain,
            own,
            used,
        )
    return list(checked.values())


def start_check(step: report.Step, timeout: float) -> Callable[[], Verdict]:
    """Start checking a step, unless its verdict is cached. Return a function that waits for it."""
    question = (_claim(step), timeout, timeout * _proof_share(step))
    memo = Memo(*question)
    if (known := memo.read()) is not None:
        return lambda: known
    pending = submitted(*question)

    def verdict() -> Verdict:
        if (found := pending.verdict()).status is not Status.UNDECIDED:
            memo.write(found)
        return found

    return verdict


def _not_computed(step: report.Step) -> Verdict:
    return verdicts.crashed(step.crash) if step.crash else verdicts.undecided(step.problem)


def _claim(step: report.Step) -> Claim:
    return replace(step.claim, proof_first=step.needs_proof, is_computed=step.computed)


def _proof_share(step: report.Step) -> float:
    """Return the share of the timeout that SymPy may spend on a proof."""
    if step.computed:  # To repeat the call that gave the result would prove nothing.
        return 0
    return 0.4 if step.needs_proof else 0.02


def _verdict(step: report.Step, waiting: Callable[[], Verdict]) -> Verdict:
    """Wait for the verdict, and weaken it if the step needs a proof or rests on outside code."""
    try:
        verdict = waiting()
    except InputError as failure:
        raise InputError(f"{step.place}: {failure}") from None
    if step.needs_proof and verdict.status is Status.TESTED:
        reason = f"no argument for the whole domain was found, though it {verdict.reason}"
        return verdicts.undecided(f"{reason}; local=True claims less", verdict.claim)
    if step.method and verdict.status.holds:
        return replace(verdict, status=Status.TESTED, reason=f"computed by {step.method}")
    return verdict
