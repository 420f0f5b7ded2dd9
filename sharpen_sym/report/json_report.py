"""Write reports as JSON, with one record for each claim."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from sharpen_sym.report.wording import Coverage, only_as_rounded, parsed_text
from sharpen_sym.results.report import (
    Cause,
    CheckedDerivation,
    Erratum,
    Finding,
    Fix,
    Report,
    Table,
)
from sharpen_sym.results.verdict import Verdict
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.syntax.source import Place

Record = dict[str, Any]


def _place_record(place: Place | None) -> Record:
    return {"file": place and place.file, "line": place and place.line}


def verdict_record(verdict: Verdict, place: Place | None = None, *, repairs: bool = True) -> Record:
    """Return the fields that the records of all kinds of claim share."""
    witness = verdict.witness
    record: Record = {
        **_place_record(place),
        "status": str(verdict.status),
        "claim": None if verdict.claim is None else as_text(verdict.claim),
        "reason": verdict.reason,
    }
    if isinstance(printed := getattr(verdict.claim, "rhs", None), Rounded):
        record["printed"] = printed.text
    if verdict.value is not None:
        record["value"] = verdict.value
    if witness:
        point = {name: str(value) for name, value in witness.point.items()}
        record["witness"] = {"point": point, "left": witness.left, "right": witness.right}
    if witness and repairs:
        record["repairs"] = [
            {"description": r.description, "claim": as_text(r.claim)} for r in verdict.repairs
        ]
    return record


def _erratum_record(derivation: CheckedDerivation, erratum: Erratum) -> Record:
    """Both forms share one record, so that "refuted" always means that something failed."""
    details: Record = {"at": erratum.at, "note": erratum.note}
    for name, step in (("printed", erratum.printed), ("corrected", erratum.corrected)):
        form = verdict_record(derivation.verdicts[step], repairs=False)
        del form["file"], form["line"]
        details[name] = form
    return verdict_record(derivation.verdicts[erratum.corrected], erratum.corrected.place) | {
        "status": str(derivation.status(erratum)),
        "derivation": derivation.title,
        "erratum": details,
    }


def _derivation_records(derivation: CheckedDerivation) -> Iterator[Record]:
    for entry in derivation.entries:
        if isinstance(entry, Erratum):
            yield _erratum_record(derivation, entry)
            continue
        for step in entry.steps:
            verdict = derivation.verdicts[step]
            record = verdict_record(verdict, step.place) | {"derivation": derivation.title}
            if isinstance(entry, Table):
                record |= {
                    "table": entry.title,
                    "only_as_rounded": only_as_rounded(step, verdict, entry.bound),
                }
            details = {
                "label": step.label,
                "at": getattr(entry, "at", ""),
                "name": getattr(entry, "name", ""),
            }
            yield record | {key: value for key, value in details.items() if value}


def as_json(records: list[Record], passed: bool, **more: Any) -> str:
    """Return the whole JSON document. `more` adds top-level keys."""
    counts = Counter(record["status"] for record in records)
    return json.dumps({"passed": passed, "counts": counts, "claims": records, **more}, indent=1)


def _finding_record(finding: Finding) -> Record:
    record: Record = verdict_record(finding.verdict, finding.place) | {
        # A step that was read has a claim, even if all that is left of it is its source.
        "claim": None if finding.cause is Cause.UNREAD else parsed_text(finding) or finding.source,
        "what": finding.what,
        "source": finding.source,
        "assumed": finding.assumed,
        "cause": finding.cause and finding.cause.name.lower(),
    }
    if finding.fixes:
        record["repairs"] = record.get("repairs", []) + list(map(_fix_record, finding.fixes))
    return record | ({"remedy": finding.remedy} if finding.remedy else {})


def _fix_record(fix: Fix) -> Record:
    before, after = (fix.before, fix.after) if fix.place else (None, None)
    return {
        "description": fix.description,
        **_place_record(fix.place),
        "before": before,
        "after": after,
    }


def report_json(report: Report) -> str:
    records = [record for each in report.derivations for record in _derivation_records(each)]
    records += map(_finding_record, report.findings)
    premises = [
        _place_record(premise.place) | {"source": premise.source, "what": premise.what}
        for document in report.documents
        for premise in document.premises
    ]
    left_out = [
        _place_record(e.place) | {"source": e.typed, "reason": e.reason} for e in report.omissions
    ]
    left_out += [
        {"file": str(each.file), "line": None, "source": None, "reason": each.reason}
        for each in report.left_out
    ]
    coverage = Coverage.of(report)
    summary = {"text": str(coverage), **asdict(coverage)}
    return as_json(records, report.passed, summary=summary, premises=premises, left_out=left_out)
