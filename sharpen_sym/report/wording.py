"""What all the reports share: words for coverage, outcomes and places, and the diff of a fix.

A report covers derivations (Python programs) and documents (such as papers). A *finding* is one
step of a document with its verdict, and a *fault* is a refuted step. An undecided finding may have
a *remedy*: a comment that the author could add to get it decided. A refuted one may have a *fix*:
a small edit under which it holds. An *omission* is a file, macro or display that could not be read.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path
from textwrap import dedent
from typing import Self

from sharpen_sym.documents.document import Omission
from sharpen_sym.report.blocks import EditedLine, SourceEdit
from sharpen_sym.report.text import one_line
from sharpen_sym.results.report import (
    Cause,
    CheckedDocument,
    Defined,
    Erratum,
    Finding,
    Fix,
    Report,
    Step,
)
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.source import Place

MOST_REPAIRS = 3  # that are shown for one step


@dataclass(frozen=True)
class Coverage:
    """Counts of what was checked. Reported statistical tests are counted apart from steps."""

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
            crashes=len(crashed_findings(report)),
        )

    def __str__(self) -> str:
        parts = [
            count_noun(self.faults, "fault"),
            f"{self.steps_checked} of {count_noun(self.steps, 'derived step')} checked",
        ]
        if self.tests:
            parts.append(
                f"{self.tests_checked} of {count_noun(self.tests, 'reported test')} checked"
            )
        parts.append(count_noun(self.definitions, "definition"))
        if self.left_out:
            parts.append(f"{count_noun(self.left_out, 'part')} left out")
        return "; ".join(parts)


def count_noun(count: int, one: str, many: str = "") -> str:
    """Return the count with its noun, as in "1 fault" or "2 faults"."""
    return f"{count} {one if count == 1 else many or one + 's'}"


def is_reported_test(finding: Finding) -> bool:
    return finding.what.startswith("reported") or finding.what == "confidence interval"


def crashed_findings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.cause is Cause.CRASH]


def bug_notice(crashes: int) -> str:
    return f"A bug in sharpen-sym made it fail on {count_noun(crashes, 'step')}. Please report it"


def tally(statuses: Iterable[Status]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[s]} {s}" for s in reversed(Status) if counts[s]) or "no claims"


def outcome(report: Report) -> tuple[Status, str, str]:
    """Return the report's closing sentence: a status for its colour, its lead, and the rest."""
    errata = sum(
        isinstance(entry, Erratum) and derivation.status(entry).holds
        for derivation in report.derivations
        for entry in derivation.entries
    )
    confirmed = f"; {count_noun(errata, 'erratum', 'errata')} confirmed" if errata else ""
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


def format_recomputed(step: Step, verdict: Verdict, extra: int = 4) -> str:
    """Return the value with `extra` more digits than were printed, or "?" if there is none.

    If 1.65 was printed and the value is 1.64485363, this gives "1.644854".
    """
    if verdict.value is None:
        return "?"
    value, printed = Decimal(verdict.value), Decimal(step.claim.relation.rhs.text)
    wanted = value.adjusted() - int(printed.as_tuple().exponent) + 1 + extra
    digits = max(1, min(max(wanted, 3), len(value.as_tuple().digits)))
    if 0 <= value.adjusted() < 9:  # From 1 to a billion, no exponent is used.
        decimals = max(0, digits - value.adjusted() - 1)
        return f"{value:.{decimals}f}"
    return f"{value:.{digits}g}"


def only_as_rounded(step: Step, verdict: Verdict, bound: str | None) -> bool:
    """Whether a cell printed as "≥ x" (or "≤ x") rounds to x but lies on its other side."""
    if bound is None or verdict.value is None or not verdict.status.holds:
        return False
    value, printed = Decimal(verdict.value), Decimal(step.claim.relation.rhs.text)
    return value < printed if bound == "≥" else value > printed


def file_name(file: Path | str, *, whole: bool = False) -> str:
    """Return the path to show. Unless `whole`, one outside the current folder loses its folders."""
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return path.name if path.is_absolute() and not whole else str(path)


def format_place(place: Place, *, whole: bool = False) -> str:
    return f"{file_name(place.file, whole=whole)}:{place.line}"


def abbreviate(text: str, most: int = 600) -> str:
    """Replace the middle of a text that is longer than `most` with an ellipsis."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def parsed_text(finding: Finding) -> str | None:
    """Return the step as it was read, in plain text, or None if it could not be read."""
    if finding.cause is Cause.UNREAD:
        return None
    if finding.step is not None:
        return as_written(finding.step)
    return None if finding.verdict.claim is None else as_text(finding.verdict.claim)


# What is typed to bring in a file, whose macros or definitions the steps after it may lack.
_INCLUSION = re.compile(
    r"input|include|import|subfile|package|documentclass|child|\.(tex|sty|ya?ml|html)$",
    re.IGNORECASE,
)
_CAUSED_BY_MISSING_FILE = (Cause.UNREAD, Cause.UNDEFINED)
_TEX_SUFFIXES = (".tex", ".rnw", ".sty", ".cls")


@dataclass(frozen=True)
class UndecidedGroup:
    """The undecided steps that share a cause, and the one change that would help most of them."""

    cause: Cause | None
    findings: Sequence[Finding]
    remedy: str | Omission | None  # a comment to add, or a file that could not be read
    helped: Sequence[Finding]  # those that the remedy could decide

    @property
    def title(self) -> str:
        return f"Steps that {self.cause or 'were not decided'} ({len(self.findings)})"

    def advice(self) -> tuple[str, str, str] | None:
        """Return a sentence in three parts, of which the second is set as code, or None."""
        count = f"{len(self.helped)} of them" if len(self.findings) > 1 else "it"
        effect = f"could unlock {count}"
        if isinstance(self.remedy, Omission):
            place = format_place(self.remedy.place)
            return "Supplying the file of ", self.remedy.typed, f" at {place} {effect}."
        if not self.remedy:
            return None
        first = self.helped[0]
        return "Adding ", remedy_comment(first), f" before {format_place(first.place)} {effect}."


def remedy_comment(finding: Finding) -> str:
    """Return the finding's remedy as a comment in the syntax of its file."""
    is_tex = Path(finding.place.file).suffix.lower() in _TEX_SUFFIXES
    return f"% {finding.remedy}" if is_tex else f"<!-- {finding.remedy} -->"


def group_undecided(documents: Sequence[CheckedDocument]) -> list[UndecidedGroup]:
    """Group the undecided steps by their cause, with the largest group first."""
    by_cause: dict[Cause | None, list[Finding]] = defaultdict(list)
    by_remedy: dict[Cause | None, dict[tuple[str, str | Omission], list[Finding]]] = defaultdict(
        dict
    )
    for document in documents:
        files = list(filter(_is_inclusion, document.omissions))
        for finding in document.findings:
            if finding.verdict.status is Status.UNDECIDED:
                by_cause[finding.cause].append(finding)
                if key := finding.remedy or _missing_file(finding, files):
                    # A comment reaches no further than its own document.
                    by_remedy[finding.cause].setdefault((document.file, key), []).append(finding)
    result = []
    for cause, findings in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        if by_remedy[cause]:
            (_, remedy), helped = max(by_remedy[cause].items(), key=lambda item: len(item[1]))
            result.append(UndecidedGroup(cause, findings, remedy, helped))
        else:
            result.append(UndecidedGroup(cause, findings, None, ()))
    return result


def _is_inclusion(omission: Omission) -> bool:
    """Whether the omission is a command that includes a file which could not be read."""
    # A file that is its own place was skipped whole, and no step asked for it.
    is_whole_file = omission.place.file.endswith(omission.typed)
    return bool(_INCLUSION.search(omission.typed)) and not is_whole_file


def _missing_file(finding: Finding, files: Sequence[Omission]) -> Omission | None:
    """Return the first unread file that may hold what the step lacks, if there is one."""
    earlier = (
        each
        for each in files
        if each.place.file != finding.place.file or each.place < finding.place
    )
    return next(earlier, None) if finding.cause in _CAUSED_BY_MISSING_FILE else None


# Show a fix as a diff of the author's source, with the changed part of each line marked.

_TOKEN = re.compile(r"\\[a-zA-Z]+|\d+|.", re.DOTALL)


def diff_of(fix: Fix, columns: int) -> SourceEdit | None:
    """Return the diff of a fix, cut to `columns`. A fix with no place or no change has none."""
    if fix.place is None:
        return None
    old = list(map(_printable, fix.before.split("\n")))
    new = list(map(_printable, fix.after.split("\n")))
    dedented = dedent("\n".join(old + new)).split("\n")
    old, new = dedented[: len(old)], dedented[len(old) :]
    lines: list[EditedLine] = []
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            removed, added = old[old_start:old_end], new[new_start:new_end]
            head, tail = _common_ends("\n".join(removed), "\n".join(added))
            lines += _split_lines("-", fix.place.line + old_start, removed, head, tail)
            lines += _split_lines("+", fix.place.line + new_start, added, head, tail)
    return SourceEdit(_shorten_lines(lines, columns)) if lines else None


def _printable(line: str) -> str:
    return "".join(map(one_line, line)).rstrip()


def _common_ends(old: str, new: str) -> tuple[int, int]:
    """Return how many characters the two share at the start and at the end, in whole tokens."""

    def common(a: Sequence[str], b: Sequence[str]) -> int:
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))
        return sum(len(token) for token, _ in pairs)

    head = common(_TOKEN.findall(old), _TOKEN.findall(new))
    return head, common(_TOKEN.findall(old[head:])[::-1], _TOKEN.findall(new[head:])[::-1])


def _split_lines(
    sign: str, first: int, texts: list[str], head: int, tail: int
) -> Iterator[EditedLine]:
    """Split lines around the change: all but their first `head` and last `tail` characters."""
    start, end = head, len("\n".join(texts)) - tail
    for number, text in enumerate(texts, first):
        left, right = max(start, 0), max(end, 0)
        yield EditedLine(sign, number, text[:left], text[left:right], text[right:])
        start, end = start - len(text) - 1, end - len(text) - 1


def _shorten_lines(lines: Sequence[EditedLine], columns: int) -> list[EditedLine]:
    """Shorten all lines in the same way, so that their changes stay one above the other."""
    if all(len(line.head + line.changed + line.tail) <= columns for line in lines):
        return list(lines)
    middle = min(max(len(line.changed) for line in lines), columns // 2)
    free = columns - middle
    # The head gets half of the free columns, or more if the tails are short.
    left = min(
        max(len(line.head) for line in lines),
        max(free // 2, free - max(len(line.tail) for line in lines)),
    )

    def short(text: str, most: int, before: int) -> str:
        """Shorten the text to `most` characters, with an ellipsis after the first `before`."""
        after = len(text) - (most - before - 1)
        return text if len(text) <= most else f"{text[:before]}…{text[after:]}"

    return [
        line._replace(
            head=short(line.head, left, 0),
            changed=short(line.changed, middle, middle // 2),
            tail=short(line.tail, free - left, free - left - 1),
        )
        for line in lines
    ]
