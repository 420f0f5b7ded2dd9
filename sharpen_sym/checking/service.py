"""Judge claims in worker processes, so that a hang can be ended and all cores work."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from sharpen_sym.checking import verdicts, workers
from sharpen_sym.errors import InputError
from sharpen_sym.results.claim import Claim, ObjectClaim
from sharpen_sym.results.verdict import Repair, Status, Verdict
from sharpen_sym.symbolic import written

# The share of `timeout` that is allowed as work: the kill timer must not end an ordinary search.
_WORK_SHARE = 0.6
_GRACE_SECONDS = 0.5
_MOST_SECONDS_FOR_REPAIRS = 5


# These two import late, so that only a worker pays for loading the checker.
def _judge(claim: Claim, seconds: float, proof_seconds: float) -> Verdict:
    from sharpen_sym.checking.judge import judge

    return judge(claim, seconds=seconds, proof_seconds=proof_seconds)


def _find_repairs(claim: Claim, seconds: float) -> list[Repair]:
    from sharpen_sym.checking.repair.of_numbers import find_repairs

    return find_repairs(claim, seconds)


class Checker(NamedTuple):
    """What a worker calls for one kind of claim, with nominal seconds of work."""

    judge: Callable[[Any, float, float], Verdict]
    repair: Callable[[Any, float], list[Repair]]


OF_NUMBERS = Checker(_judge, _find_repairs)


@dataclass
class LazyRepairs(Sequence[Repair]):
    """Repairs that are searched for when they are first looked at."""

    claim: Claim | ObjectClaim
    seconds: float
    checker: Checker = OF_NUMBERS

    @cached_property
    def found(self) -> list[Repair]:
        job = workers.submit(
            self.checker.repair, self.claim, _WORK_SHARE * self.seconds, timeout=2 * self.seconds
        )
        try:
            return workers.result(job)
        except workers.OutOfTime:
            pass
        except Exception as failure:  # A bug of ours, which is shown. The verdict stands.
            warnings.warn(f"the search for repairs crashed: {failure!r}", RuntimeWarning, 2)
        return []

    def __getitem__(self, index: Any) -> Any:
        return self.found[index]

    def __len__(self) -> int:
        return len(self.found)

    def __iter__(self) -> Iterator[Repair]:
        return iter(self.found)

    def __repr__(self) -> str:
        return repr(self.found)


@dataclass
class Pending:
    """A claim that is sent to a worker as this object is made. `verdict` waits for the result."""

    claim: Claim | ObjectClaim
    seconds: float
    proof_seconds: float
    checker: Checker = OF_NUMBERS
    shown: sp.Basic | None = None  # the author's relation, if the claim is a translation of it

    def __post_init__(self) -> None:
        if isinstance(self.claim, Claim) and any(
            map(written.is_confusable, written.nodes(self.claim.relation))
        ):
            raise InputError(
                "SymPy may have confused a Subs whose coordinates coincide with another; "
                "give each coordinate a symbol of its own, or call .doit() on the Subs at once"
            )
        self.job: Future[Verdict] = workers.submit(
            self.checker.judge,
            self.claim,
            _WORK_SHARE * self.seconds,
            self.proof_seconds,
            timeout=self.seconds + _GRACE_SECONDS,
        )

    def verdict(self) -> Verdict:
        try:
            verdict = workers.result(self.job)
        except InputError:
            raise
        except workers.OutOfTime as failure:
            return verdicts.undecided(
                f"{failure} (the limit is {self.seconds:g} s)", self.claim.relation
            )
        except Exception as failure:
            return verdicts.crashed(failure, self.claim.relation)
        if self.shown is not None:
            verdict = replace(verdict, claim=self.shown)
        if verdict.status is not Status.REFUTED:
            return verdict
        seconds = min(self.seconds, _MOST_SECONDS_FOR_REPAIRS)
        return replace(verdict, repairs=LazyRepairs(self.claim, seconds, self.checker))
