"""How much was checked, and with what outcome, in the words that every kind of report uses."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sharpen_sym.model.findings import Cause, Finding
from sharpen_sym.model.report import Defined, Erratum, Report
from sharpen_sym.model.verdict import Status


@dataclass(frozen=True)
class Coverage:
    faults: int
    steps: int
    steps_checked: int
    tests: int
    tests_checked: int
    definitions: int
    left_out: int
    crashes: int

    @classmethod
    def of(cls, report: Report) -> Self:
        steps = Counter(report.statuses)
        tests = Counter(f.verdict.status for f in report.findings if is_reported_test(f))
        faults = steps[Status.REFUTED]
        steps -= tests
        defined = sum(isinstance(e, Defined) for d in report.derivations for e in d.entries)
        return cls(
            faults=faults,
            steps=steps.total(),
            steps_checked=steps.total() - steps[Status.UNDECIDED],
            tests=tests.total(),
            tests_checked=tests.total() - tests[Status.UNDECIDED],
            definitions=defined + sum(len(document.premises) for document in report.documents),
            left_out=len(report.omissions) + len(report.left_out),
            crashes=len(crashed(report)),
        )

    def __str__(self) -> str:
        parts = [
            counted(self.faults, "fault"),
            f"{self.steps_checked} of {counted(self.steps, 'derived step')} checked",
            f"{self.tests_checked} of {counted(self.tests, 'reported test')} checked"
            * bool(self.tests),
            counted(self.definitions, "definition"),
            f"{counted(self.left_out, 'part')} left out" * bool(self.left_out),
        ]
        return "; ".join(filter(None, parts))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def is_reported_test(finding: Finding) -> bool:
    return finding.what.startswith("reported") or finding.what == "confidence interval"


def crashed(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.cause is Cause.CRASH]


def bug_notice(crashes: int) -> str:
    return f"A bug in sharpen-sym made it fail on {counted(crashes, 'step')}. Please report it"


def tally(statuses: Iterable[Status]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[s]} {s}" for s in reversed(Status) if counts[s]) or "no claims"


def outcome(report: Report) -> tuple[Status, str, str]:
    """The status that gives the tone, the words that lead, and the rest of the sentence."""
    errata = sum(
        isinstance(entry, Erratum) and derivation.status(entry).holds
        for derivation in report.derivations
        for entry in derivation.entries
    )
    confirmed = f"; {counted(errata, 'erratum', 'errata')} confirmed" * bool(errata)
    rest = f": {tally(report.statuses)}{confirmed}."
    if report.faulty:
        return Status.REFUTED, "Failed", rest
    if report.gaps and report.strict:
        return Status.REFUTED, f"Failed the strict check, as {' and '.join(report.gaps)}", rest
    if report.documents and report.gaps:
        some = any(status.holds for status in report.statuses)
        lead = "No fault found in the part that was checked" if some else "Nothing was checked"
        return Status.UNDECIDED, lead, rest
    return Status.PROVED, "No fault found" if report.documents else "Passed", rest
