"""What every kind of report says alike: how much was checked, places, formulas and numbers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

from sharpen_sym.results.findings import Cause, Finding
from sharpen_sym.results.report import Defined, Erratum, Report, Step
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.source import Place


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


def recomputed(step: Step, verdict: Verdict, extra: int = 4) -> str:
    """The value with a few more digits than were printed, or "?" if there is none."""
    if verdict.value is None:
        return "?"
    value, printed = Decimal(verdict.value), Decimal(step.claim.relation.rhs.text)
    wanted = value.adjusted() - int(printed.as_tuple().exponent) + 1 + extra
    digits = max(1, min(max(wanted, 3), len(value.as_tuple().digits)))
    return (
        f"{value:.{digits}g}"
        if not 0 <= value.adjusted() < 9
        else f"{value:.{max(0, digits - value.adjusted() - 1)}f}"
    )


def only_as_rounded(step: Step, verdict: Verdict, bound: str | None) -> bool:
    """Whether a cell printed as "≥ x" (or "≤ x") rounds to x but lies on its other side."""
    if bound is None or verdict.value is None or not verdict.status.holds:
        return False
    value, printed = Decimal(verdict.value), Decimal(step.claim.relation.rhs.text)
    return value < printed if bound == "≥" else value > printed


MOST_REPAIRS = 3


def file_name(file: Path | str, *, whole: bool = False) -> str:
    """Unless it is `whole`, without the folders of whoever made the report."""
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return path.name if path.is_absolute() and not whole else str(path)


def where(place: Place, *, whole: bool = False) -> str:
    return f"{file_name(place.file, whole=whole)}:{place.line}"


def shortened(text: str, most: int = 600) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def reading(finding: Finding) -> str | None:
    """How the step was read, if it was."""
    if finding.cause is Cause.UNREAD:
        return None
    if finding.step is not None:
        return as_written(finding.step)
    return None if finding.verdict.claim is None else as_text(finding.verdict.claim)
