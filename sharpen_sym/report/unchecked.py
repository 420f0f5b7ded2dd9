"""The undecided steps by their cause, each group with the one thing that would unlock most."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sharpen_sym.documents.document import Omission
from sharpen_sym.report.wording import where
from sharpen_sym.results.findings import Cause, CheckedDocument, Finding
from sharpen_sym.results.verdict import Status

# What is typed to bring in a file, whose macros or definitions the steps after it may lack.
_INCLUSION = re.compile(
    r"input|include|import|subfile|package|documentclass|child|\.(tex|sty|ya?ml|html)$",
    re.IGNORECASE,
)
_FOR_WANT_OF_A_FILE = (Cause.UNREAD, Cause.UNDEFINED)
_TEX = (".tex", ".rnw", ".sty", ".cls")


@dataclass(frozen=True)
class Unchecked:
    cause: Cause | None
    findings: Sequence[Finding]
    key: str | Omission | None  # a remedy, or a file that could not be read
    unlocked: Sequence[Finding]  # those that wait for the key

    @property
    def title(self) -> str:
        return f"Steps that {self.cause or 'were not decided'} ({len(self.findings)})"

    def advice(self) -> tuple[str, str, str] | None:
        """A sentence in three parts, of which the second is to be set as code."""
        share = (
            f"could unlock {len(self.unlocked)} of them" if self.findings[1:] else "could unlock it"
        )
        if isinstance(self.key, Omission):
            return "Supplying the file of ", self.key.typed, f" at {where(self.key.place)} {share}."
        if not self.key:
            return None
        first = self.unlocked[0]
        return "Adding ", comment(first), f" before {where(first.place)} {share}."


def comment(finding: Finding) -> str:
    """Its remedy, as it is typed in its kind of file."""
    is_tex = Path(finding.place.file).suffix.lower() in _TEX
    return f"% {finding.remedy}" if is_tex else f"<!-- {finding.remedy} -->"


def groups(documents: Sequence[CheckedDocument]) -> list[Unchecked]:
    """The largest comes first."""
    found: dict[Cause | None, list[Finding]] = defaultdict(list)
    waiting: dict[Cause | None, dict[tuple[str, str | Omission], list[Finding]]] = defaultdict(dict)
    for document in documents:
        files = list(filter(_is_inclusion, document.omissions))
        for finding in document.findings:
            if finding.verdict.status is Status.UNDECIDED:
                found[finding.cause].append(finding)
                if key := finding.remedy or _missing_file(finding, files):
                    # A comment reaches no further than its own document.
                    waiting[finding.cause].setdefault((document.file, key), []).append(finding)
    result = []
    for cause, findings in sorted(found.items(), key=lambda item: -len(item[1])):
        best = max(waiting[cause].items(), key=lambda item: len(item[1]), default=None)
        result.append(Unchecked(cause, findings, *((best[0][1], best[1]) if best else (None, ()))))
    return result


def _is_inclusion(omission: Omission) -> bool:
    # A file that is its own place was passed over whole, and no step asked for it.
    return bool(_INCLUSION.search(omission.typed)) and not omission.place.file.endswith(
        omission.typed
    )


def _missing_file(finding: Finding, files: Sequence[Omission]) -> Omission | None:
    earlier = (
        each
        for each in files
        if each.place.file != finding.place.file or each.place < finding.place
    )
    return next(earlier, None) if finding.cause in _FOR_WANT_OF_A_FILE else None
