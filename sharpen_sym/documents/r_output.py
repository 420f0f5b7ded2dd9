"""Tests as R prints them, in prose or in code."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sharpen_sym.documents.reported_tests import (
    DEGREES,
    NUMBER,
    ConfidenceInterval,
    ReportedTest,
    plain_number,
)
from sharpen_sym.syntax.source import Source, Token

# R wraps a line at any space, and knitr starts each line with `##` or `#>`.
_GAP = r"(?:[ \t]{1,200}+|[ \t]{0,200}+\n[\s#>]{0,200}+)"


def _wrapped(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", _GAP))


_PRINTOUT = _wrapped(
    rf"(?<![\w-])(?P<kind>t|F|[zZ]|X-squared|[Cc]hi-squared) = (?P<statistic>{NUMBER}), "
    rf"(?:(?:num )?df = (?P<df>{DEGREES}(?:e\+\d\d)?), (?:denom df = (?P<df2>{DEGREES}), )?)?"
    rf"p-value (?P<sign>[=<]) (?P<p>{NUMBER})"
)
_ALTERNATIVE = _wrapped(
    r"[^\n]{0,80}? alternative hypothesis:(?: [^\s:]{1,80}){0,30}? "
    r"(?:(?P<both>two.sided|not equal)|(?P<upper>greater)|(?P<lower>less))\b"
    rf"(?: (?:to|than) (?P<null>{NUMBER}))?"
)
_INTERVAL = _wrapped(
    rf" (?P<level>{DEGREES}) percent confidence interval: (?P<low>{NUMBER}) (?P<high>{NUMBER})"
    rf" sample estimates: mean[^\n]*\n[\s#>]*(?P<first>{NUMBER})(?:[^\S\n]+(?P<second>{NUMBER}))?"
)
_UNSAID = {"chi2": ("upper",), "F": ("upper", "both")}


def printouts(read: Sequence[Token]) -> Iterator[ReportedTest]:
    """Those that start in something that was read, and so not in a comment."""
    for source in dict.fromkeys(token.source for token in read):
        if "p-value" not in source.typed or not (found := list(_PRINTOUT.finditer(source.typed))):
            continue
        spans = sorted((token.start, token.end) for token in read if token.source is source)
        reach = list(accumulate((end for _, end in spans), max, initial=0))
        for match in found:
            if reach[bisect_right(spans, (match.start() + 1, 0))] > match.start():
                yield from _test(source, match)


def _test(source: Source, match: re.Match[str]) -> Iterator[ReportedTest]:
    kind = "chi2" if "squared" in match["kind"] else match["kind"].replace("Z", "z")
    degrees = tuple(filter(None, match.group("df", "df2")))
    if len(degrees) != {"z": 0, "F": 2}.get(kind, 1):
        return
    alternative = _ALTERNATIVE.match(source.typed, match.end())
    tails = tuple(tail for tail in ("both", "upper", "lower") if alternative and alternative[tail])
    if kind == "chi2" and tails:
        # `prop.test` refers the signed root of its statistic to the normal law.
        tails = ("upper",) if tails == ("both",) else ("nearer", "farther")
    yield ReportedTest(
        source.place(match.start()),
        " ".join(re.sub(r"\n[\s#>]*", " ", match[0]).split()),
        kind,
        degrees,
        "=",
        plain_number(match["statistic"]),
        match["sign"],
        plain_number(match["p"]),
        tails or _UNSAID.get(kind, ("both", "upper", "lower")),
        interval=_interval(source, alternative) if alternative and kind == "t" else None,
    )


def _interval(source: Source, alternative: re.Match[str]) -> ConfidenceInterval | None:
    match = _INTERVAL.match(source.typed, alternative.end())
    if not (match and alternative["both"] and alternative["null"]):
        return None
    return ConfidenceInterval(
        source.place(match.start("low")),
        " ".join(match.group("low", "high")),
        match["level"],
        (plain_number(match["low"]), plain_number(match["high"])),
        tuple(plain_number(mean) for mean in match.group("first", "second") if mean),
        plain_number(alternative["null"]),
    )
