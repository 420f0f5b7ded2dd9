import re

import pytest

from sharpen_sym.expr.domains import read_domain
from sharpen_sym.papers.referee import check_document
from sharpen_sym.results.report import Cause

# In a passage, «a→b» is a slip: the author meant a, and typed b.
SLIP = re.compile(r"«(.*?)→(.*?)»")


def _outcome(finding):
    return "holds" if finding.verdict.status.holds else finding.verdict.status.value


class Referee:
    """Checks passages in this process. A crash of the checker fails the test."""

    def __init__(self, folder):
        self.folder = folder

    def document(self, text, name="paper.tex", assume=()):
        (self.folder / name).write_text(text, "utf-8")
        document = check_document(self.folder / name, read_domain(assume))
        assert [f.verdict.reason for f in document.findings if f.cause is Cause.CRASH] == []
        return document

    def findings(self, text, **options):
        return self.document(text, **options).findings

    def outcomes(self, text, **options):
        """Of each step: "holds", "refuted" or "undecided"."""
        return [_outcome(finding) for finding in self.findings(text, **options)]

    def faults(self, text, **options):
        return [f for f in self.findings(text, **options) if f.verdict.status == "refuted"]

    def assert_holds(self, text, posed=0, **options):
        """Every step does, but for the first few, which the text only poses."""
        outcomes = self.outcomes(text, **options)
        assert outcomes[:posed] == ["undecided"] * posed
        assert set(outcomes[posed:]) == {"holds"}

    def read_outcomes(self, text, **options):
        """As `outcomes`, of a text that was read whole and has a step or a premise."""
        document = self.document(text, **options)
        assert [f.place.line for f in document.findings if f.cause is Cause.UNREAD] == []
        assert document.findings or document.premises
        return [_outcome(finding) for finding in document.findings]

    def assert_no_fault(self, text, **options):
        assert "refuted" not in self.read_outcomes(text, **options)

    def assert_no_pass(self, text, **options):
        assert "holds" not in self.read_outcomes(text, **options)

    def assert_open(self, text, **options):
        """Nothing is a fault, and the last step, if there is one, does not pass."""
        outcomes = self.read_outcomes(text, **options)
        assert "refuted" not in outcomes
        assert outcomes[-1:] != ["holds"]

    def assert_refuted(self, passage, posed=0, **options):
        """What was meant holds, and what was typed has one fault, on the line of the slip."""
        self.assert_holds(self.meant(passage), posed, **options)
        faults = self.faults(self.typed(passage), **options)
        assert [f.place.line for f in faults] == [passage.partition("«")[0].count("\n") + 1]
        return faults[0]

    def assert_fixed(self, passage, posed=0, **options):
        """And its fix, written back into the file, makes every step hold."""
        fault = self.assert_refuted(passage, posed, **options)
        self.assert_holds(self.fixed(self.typed(passage), fault), posed, **options)
        return fault

    @staticmethod
    def meant(passage):
        return SLIP.sub(r"\1", passage)

    @staticmethod
    def typed(passage):
        return SLIP.sub(r"\2", passage)

    @staticmethod
    def fixed(text, fault):
        fix, lines = fault.fixes[0], text.split("\n")
        edited = slice(fix.place.line - 1, fix.place.line + fix.before.count("\n"))
        assert "\n".join(lines[edited]) == fix.before
        lines[edited] = [fix.after]
        return "\n".join(lines)


@pytest.fixture(scope="session")
def referee(tmp_path_factory):
    return Referee(tmp_path_factory.mktemp("passages"))
