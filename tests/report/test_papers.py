"""The report on a paper, on the terminal and as JSON."""

import json
from dataclasses import replace

import pytest
from rich.console import Console

from sharpen_sym import api
from sharpen_sym.documents.document import Omission
from sharpen_sym.report.terminal import report_parts
from sharpen_sym.results.report import Cause, Report
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.source import Place

SUMMARY = (
    "2 faults; 3 of 8 derived steps checked; 1 of 1 reported test checked; 2 definitions; "
    "2 parts left out"
)


@pytest.fixture
def check(command, monkeypatch):
    def run(report, *options):
        monkeypatch.setattr(api, "check", lambda *_, strict, **__: replace(report, strict=strict))
        return command("check", *options)

    return run


def part(paper, lines, omissions=0):
    (document,) = paper.documents
    findings = tuple(each for each in document.findings if each.place.line in lines)
    kept = replace(document, findings=findings, omissions=document.omissions[:omissions])
    return Report((), (kept,))


def test_the_report_says_first_how_much_was_checked_and_then_our_bugs(check, paper):
    lines = check(paper).stdout.splitlines()
    assert lines[0] == SUMMARY
    assert lines[2].startswith("A bug in sharpen-sym made it fail on 1 step")
    assert lines[3].startswith("paper.tex:14")


@pytest.mark.parametrize(
    ("lines", "omissions", "last", "strict"),
    [
        ([4], 0, "No fault found: 1 tested.", ""),
        ([4], 1, "No fault found in the part that was checked: 1 tested.", "a part was left out"),
        (
            [4, 11],
            0,
            "No fault found in the part that was checked: 1 tested, 1 undecided.",
            "a step is undecided",
        ),
        ([11], 0, "Nothing was checked: 1 undecided.", "nothing was checked"),
        ([], 0, "Nothing was checked: no claims.", "nothing was checked"),
    ],
)
def test_a_gap_is_said_and_fails_the_strict_check(check, paper, lines, omissions, last, strict):
    report = part(paper, lines, omissions)
    lenient, severe = check(report), check(report, "--strict")
    assert (lenient.exit_code, lenient.stdout.splitlines()[-1]) == (0, last)
    assert severe.exit_code == bool(strict)
    assert (f"Failed the strict check, as {strict}" if strict else last) in severe.stdout


def test_a_fault_is_in_the_authors_notation_with_an_edit_of_the_source(check, paper):
    lines = [line.strip() for line in check(paper).stdout.splitlines()]
    start = lines.index("paper.tex:5: refuted: step 3 of equation (4)")
    assert lines[start + 1 : start + 9] == [
        f"read as   {as_written(paper.documents[0].findings[1].step)}",
        "assuming  λ > 0",
        "at        λ = 2, Σ = [1 2; 3 4]: left 0.5, right 1",
        "because   the sides differ",
        "holds if  λ on the right is λ²",
        r"5 - &= \frac{2}{\lambda}.",
        r"5 + &= \frac{2}{\lambda^2}.",
        "^^",
    ]
    assert "in        b.tex:120" in lines
    assert lines[lines.index("or if     the macro is another") + 1] == ""


def test_the_unchecked_are_grouped_with_what_would_unlock_most(check, paper, awkward):
    said = check(paper).stdout.partition("Not checked (--all lists each step)\n")[2]
    assert [line.strip() for line in said.splitlines()[:9]] == [
        "Steps that use a symbol that no formula defines (3): paper.tex:11, 12; b.tex:3",
        "Adding % sharpen: define q = ... before paper.tex:12 could unlock 2 of them.",
        "Steps that could not be read (1): paper.tex:10",
        r"Supplying the file of \input{macros} at paper.tex:2 could unlock it.",
        "Steps that made the checker fail, which is a bug (1): paper.tex:14",
        "",
        "Left out",
        r"paper.tex:2: \input{macros}: it does not exist",
        rf"paper.tex:20: \odd: {awkward}",
    ]


@pytest.mark.parametrize(
    ("file", "line", "typed", "advised"),
    [
        ("paper.tex", 1, "header.tex", True),
        ("paper.tex", 99, r"\input{later}", False),
        ("paper.tex", 1, r"\loop", False),
        ("other.tex", 1, "other.tex", False),
    ],
)
def test_only_a_file_that_a_step_may_lack_is_advised(check, paper, file, line, typed, advised):
    (document,) = part(paper, [10]).documents
    document = replace(document, omissions=(Omission(Place(file, line), typed, "not read"),))
    assert ("Supplying" in check(Report((), (document,))).stdout) == advised


def test_all_lists_every_step_and_premise_in_order(check, paper):
    lines = check(paper, "--all").stdout.partition("Not checked")[0].splitlines()
    places = [line.partition(": ")[0] for line in lines if line.startswith(("paper.tex", "b.tex"))]
    assert places == [*(f"paper.tex:{k}" for k in (14, 3, 4, 5, 6, 7, 9, 10, 11, 12)), "b.tex:3"]
    assert "paper.tex:3: definition" in lines


def test_a_document_cannot_drive_the_terminal(paper):
    text = "[red]\x1b]0;title\x07\x9b2J"
    (document,) = paper.documents
    fault = document.findings[1]
    fix = replace(fault.fixes[0], description=text, before=text, after=f"{text}!")
    findings = (
        replace(fault, what=text, assumed=(text,), fixes=(fix,)),
        replace(document.findings[5], source=text, step=None, remedy=text),
    )
    omissions = (replace(document.omissions[0], typed=text, reason=text),)
    premises = (replace(document.premises[0], source=text),)
    odd = replace(document, file=text, findings=findings, omissions=omissions, premises=premises)
    console = Console(width=100, color_system=None)
    with console.capture() as captured:
        console.print(*report_parts(Report((), (odd, odd)), everything=True))
    assert "[red]" in captured.get() and captured.get().replace("\n", "").isprintable()


def test_json(check, paper):
    found = json.loads(check(paper, "--json").stdout)
    assert list(found) == ["passed", "counts", "claims", "summary", "premises", "left_out"]
    assert found["counts"] == {"tested": 2, "refuted": 2, "undecided": 5}
    assert (found["summary"]["text"], found["summary"]["crashes"]) == (SUMMARY, 1)
    claims = {claim["line"]: claim for claim in found["claims"]}
    assert [claim["cause"] for claim in claims.values() if claim["claim"] is None] == ["unread"]
    assert (claims[4]["cause"], claims[14]["cause"]) == (None, Cause.CRASH.name.lower())
    assert claims[5]["claim"] == as_written(paper.documents[0].findings[1].step)
    assert claims[5]["witness"]["point"] == {"λ": "2", "Σ": "[1 2; 3 4]"}
    assert claims[5]["repairs"][0] == {
        "description": "λ on the right is λ²",
        "file": "paper.tex",
        "line": 5,
        "before": r"  &= \frac{2}{\lambda}.",
        "after": r"  &= \frac{2}{\lambda^2}.",
    }
    assert claims[5]["repairs"][2]["line"] is None
    assert claims[9]["repairs"][0]["claim"] == claims[9]["claim"] == "p_t(1.50, 28) < .05"
    assert [premise["line"] for premise in found["premises"]] == [3, 7]
    assert found["left_out"][0] == {
        "file": "paper.tex",
        "line": 2,
        "source": r"\input{macros}",
        "reason": "it does not exist",
    }


def test_the_faults_of_derivations_count_in_the_summary(check, paper, faulty):
    report = replace(part(paper, [4]), derivations=faulty.derivations)
    assert check(report).stdout.startswith("3 faults; 5 of 5 derived steps checked")
