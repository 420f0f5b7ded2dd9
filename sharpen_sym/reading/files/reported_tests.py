"""Reported tests, in APA style or as R prints them."""

from collections.abc import Iterator

from sharpen_sym.model.claim import Place
from sharpen_sym.model.document import Directive
from sharpen_sym.reading.files.apa import in_prose
from sharpen_sym.reading.files.printouts import printouts
from sharpen_sym.reading.files.results import ReportedTest
from sharpen_sym.reading.tex.transcript import Transcript


def reported_tests(out: Transcript) -> Iterator[ReportedTest]:
    """All but those on the line of a `sharpen: skip`, or on the line after it."""
    skipped = {
        Place(part.place.file, part.place.line + below)
        for part in out.parts
        if isinstance(part, Directive) and part.verb == "skip"
        for below in (0, 1)
    }
    printed = list(printouts([*out.trail, *out.code]))
    seen = {(test.place, test.statistic) for test in printed}
    written = [test for test in in_prose(out.trail) if (test.place, test.statistic) not in seen]
    return (test for test in (*written, *printed) if test.place not in skipped)
