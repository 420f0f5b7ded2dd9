"""Judge claims in worker processes, so that time limits hold and all cores work."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sharpen_sym.checking import rulings, workers
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.verdict import Repair, Status, Verdict

# Time for a worker to wind up before it is killed.
_GRACE = 0.5


def _judge(claim: Claim, seconds: float, proof_seconds: float) -> Verdict:
    from sharpen_sym.checking.judge import judge

    return judge(claim, seconds=seconds, proof_seconds=proof_seconds)


def _find_repairs(claim: Claim, seconds: float) -> list[Repair]:
    from sharpen_sym.checking.repairs import find_repairs

    return find_repairs(claim, seconds)


@dataclass
class LazyRepairs(Sequence[Repair]):
    """Repairs that are searched for when they are first looked at."""

    claim: Claim
    seconds: float

    @cached_property
    def found(self) -> list[Repair]:
        job = workers.submit(_find_repairs, self.claim, self.seconds, timeout=self.seconds + _GRACE)
        try:
            return workers.result(job)
        except Exception:  # The verdict stands, whatever becomes of the search.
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
    """A claim on its way to a verdict."""

    claim: Claim
    seconds: float
    proof_seconds: float

    def __post_init__(self) -> None:
        self.job: Future[Verdict] = workers.submit(
            _judge, self.claim, self.seconds, self.proof_seconds, timeout=self.seconds + _GRACE
        )

    def verdict(self) -> Verdict:
        try:
            verdict = workers.result(self.job)
        except InputError:
            raise
        except workers.WorkerLost as failure:
            return rulings.undecided(
                f"{failure} (the limit is {self.seconds:g} s)", self.claim.relation
            )
        except Exception as failure:
            return rulings.undecided(f"the checker failed with {failure!r}", self.claim.relation)
        if verdict.status is not Status.REFUTED:
            return verdict
        return replace(verdict, repairs=LazyRepairs(self.claim, min(self.seconds, 5)))
