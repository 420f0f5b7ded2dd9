"""Finds the significance tests that a document reports. Numbers are kept as they are printed.

There are two forms, each found by one regular expression: APA style, such as
`t(28) = 1.50, p < .05` (`_APA`), and R's output, in prose or in code (`_PRINTOUT`).
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from sharpen_sym.documents.document import PARAGRAPH_END, SECTION_END, Directive, DocumentBuilder
from sharpen_sym.syntax.source import Place, Source, Token

_DEGREES = r"\d{1,12}(?:\.\d{1,12})?"
_NUMBER = r"(?:[-−–]\s?)?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-−+]?\d{1,3})?"


@dataclass(frozen=True)
class ConfidenceInterval:
    """What `t.test` prints below its p value."""

    place: Place
    typed: str
    level: str  # in percent
    ends: tuple[str, str]
    means: tuple[str, ...]
    null: str  # the mean under the null hypothesis


@dataclass(frozen=True)
class ReportedTest:
    """A test statistic and its p value, as the document gives them."""

    place: Place
    typed: str
    kind: str  # t, F, chi2, Q, z or r
    degrees: tuple[str, ...]  # of freedom
    statistic_sign: str  # =, <, >, ≤ or ≥
    statistic: str
    sign: str  # likewise, before p
    p: str
    # The readings that the text allows, the likeliest first: "both", "upper", "lower", and for a
    # one-sided test of unknown direction, "nearer" and "farther".
    tails: tuple[str, ...]
    adjusted: bool = False  # the text nearby speaks of a correction
    interval: ConfidenceInterval | None = None
    # A comma may part thousands or two numbers, so that χ²(1,234) has a second reading.
    other_degrees: tuple[tuple[str, ...], ...] = ()


def find_reported_tests(out: DocumentBuilder) -> Iterator[ReportedTest]:
    """Return all tests but those on the line of a `sharpen: skip`, or on the line after it."""
    skipped = {
        Place(part.place.file, part.place.line + below)
        for part in out.parts
        if isinstance(part, Directive) and part.verb == "skip"
        for below in (0, 1)
    }
    printed = list(_r_tests([*out.text_tokens, *out.code]))
    seen = {(test.place, test.statistic) for test in printed}
    written = [
        test for test in _apa_tests(out.text_tokens) if (test.place, test.statistic) not in seen
    ]
    return (test for test in (*written, *printed) if test.place not in skipped)


def _plain_number(number: str) -> str:
    return re.sub(r"[\s,]", "", re.sub("[−–]", "-", number))


# Tests in APA style.

_SIDEDNESS = re.compile(
    r"\b(?:(?P<two>(?:two|2)[-‐‑– ](?:tail|side)|non-?directional)"
    r"|(?:one|1|single|left|right|upper|lower)[-‐‑– ](?:tail|side)d?(?:ed)?\b"
    r"|directional\s+(?:test|hypothes|predict))",
    re.IGNORECASE,
)
# Words that make a mention of sides apply to many tests.
_GENERAL = re.compile(
    r"\b(?:all|every|throughout|unless|tests|p[- ]values|hypotheses|analyses)\b", re.IGNORECASE
)
_SENTENCE, _PARAGRAPH, _SECTION = range(3)
_SCOPE_ENDS = (
    rf"[.?!]\s+(?=[A-Z])|[{PARAGRAPH_END}{SECTION_END}]",
    f"[{PARAGRAPH_END}{SECTION_END}]",
    SECTION_END,
)
_ONE_SIDED, _TWO_SIDED, _EITHER = ("nearer", "farther"), ("both",), ("both", "nearer")
_GENERAL_DISTANCE = 300  # characters


class _Sidedness:
    """Finds what the text says of one-sided and two-sided tests, and which tests that is about."""

    def __init__(self, text: str, tests: Sequence[re.Match[str]]) -> None:
        self._ends = [
            [0, *(end.end() for end in re.finditer(pattern, text)), len(text)]
            for pattern in _SCOPE_ENDS
        ]
        self._tests = [test.start() for test in tests]
        # The offsets of all mentions, and of those that reach beyond their sentence.
        self._mentions: dict[str, list[int]] = {"one": [], "two": []}
        self._rules: dict[str, list[int]] = {"one": [], "two": []}
        self._generally_one_sided = False
        for mention in _SIDEDNESS.finditer(text):
            at, sides = mention.start(), "two" if mention["two"] else "one"
            start, end = self._around(at, _SENTENCE)
            general = _GENERAL.search(
                text, max(start, at - _GENERAL_DISTANCE), min(end, at + _GENERAL_DISTANCE)
            )
            self._mentions[sides].append(at)
            if general and sides == "one":
                self._generally_one_sided = True
            # What is said beside a test is about that test alone, unless it speaks of many.
            if general or not _count_between(self._tests, start, end):
                self._rules[sides].append(at)

    def _around(self, offset: int, scope: int) -> tuple[int, int]:
        """Return the range of the sentence, paragraph or section that holds the offset."""
        ends = self._ends[scope]
        position = bisect_right(ends, offset)
        return ends[position - 1], ends[position]

    def tails(self, test: re.Match[str]) -> tuple[str, ...]:
        """Return `ReportedTest.tails`, from the smallest scope that mentions the sides."""
        for scope in (_SENTENCE, _PARAGRAPH, _SECTION):
            span = self._around(test.start(), scope)
            mentions = self._mentions if scope == _SENTENCE else self._rules
            one = _count_between(mentions["one"], *span)
            two = _count_between(mentions["two"], *span)
            if one and not two and scope == _SENTENCE and _count_between(self._tests, *span) == 1:
                return _ONE_SIDED
            if one or two:
                return _EITHER if one else _TWO_SIDED
        return _EITHER if self._generally_one_sided else _TWO_SIDED


def _count_between(offsets: Sequence[int], start: int, end: int) -> int:
    return bisect_left(offsets, end) - bisect_left(offsets, start)


_PLAIN_TEXT = {r"\chi": "χ", r"\times": "×", r"\cdot": "×", r"\%": "%", r"\alpha": "α"}
_PLAIN_TEXT |= {r"\le": "≤", r"\leq": "≤", r"\leqslant": "≤", r"\lt": "<", r"\eta": "η"}
_PLAIN_TEXT |= {r"\ge": "≥", r"\geq": "≥", r"\geqslant": "≥", r"\gt": ">", r"\omega": "ω"}
_PLAIN_TEXT |= dict.fromkeys(["{", "}", "$", r"\left", r"\right", r"\it", r"\rm", r"\!"], "")
_PLAIN_TEXT |= dict.fromkeys(["~", "\\ ", r"\,", r"\;", r"\:", r"\quad", r"\qquad", "&"], " ")
_FONT = re.compile(r"\\(?:text|math|emph|mbox|operatorname)[a-z]*")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–", "0123456789---")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉₍₎", "0123456789()")

# White space that does not end a paragraph or a section.
_GAP = r"[^\S\v\f]{0,40}+"
_SIGN = r"<=|>=|[=<>≤≥]"
_THOUSANDS = r"[,'’\ \u00a0\u2009\u202f]"
# A number with separators of thousands.
_GROUPED = rf"[1-9]\d{{0,2}}(?:{_THOUSANDS}\d{{3}}){{1,5}}(?:\.\d{{1,30}})?"
_COMMA = re.compile(rf"{_GAP}[,;]{_GAP}")
_DEGREE = re.compile(rf"(?:{_GROUPED}|(?!0\d){_DEGREES})")
# One or two degrees of freedom.
_DF = rf"(?:df{_GAP}={_GAP})?(?P<df>{_DEGREE.pattern}(?:{_COMMA.pattern}{_DEGREE.pattern})?)"
# A negative power of ten.
_POWER = (
    rf"10{_GAP}(?:(?:\^|\*\*){_GAP}\(?{_GAP}[-−–]{_GAP}\d{{1,3}}|[−–-]\d{{1,3}}|⁻[⁰¹²³⁴-⁹]{{1,3}})"
)
# In order: the test's name with its degrees of freedom and sample size, the statistic, up to two
# other values such as an effect size, and then "ns" or the p value. `late` is a χ whose square
# comes after its degrees of freedom.
_APA = re.compile(
    rf"""(?<![^\W_])(?<![_^])(?:
        (?: (?P<t>t) | (?P<r>r) | (?P<F>F) | (?P<Q>Q(?:_?(?:[bwBWEM]|between|within))?)
          | (?P<chi2>(?:χ|[Cc]hi|X){_GAP}(?:\^?{_GAP}2\^?|²|[- ]squared?)) )
        {_GAP}(?P<opener>[_~]?[(\[]|[_~]|(?<=[tF²])(?=\d)){_GAP}{_DF}
        (?P<size>{_GAP},{_GAP}[Nn]{_GAP}={_GAP}(?:\d|{_THOUSANDS}){{1,20}})?{_GAP}[)\]]?(?:~|\^2)?
      | (?P<late>χ)_\(?(?P<late_df>{_GROUPED}|\d{{1,9}})\)?(?:\^2|²)
      | (?P<z>[zZ])
    ){_GAP}(?P<statistic_sign>{_SIGN}){_GAP}
    (?P<statistic>[-−–]?{_GROUPED}|{_NUMBER}){_GAP}[,;]{_GAP}
    (?:[^\s=,;.]{{1,12}}{_GAP}={_GAP}{_NUMBER}{_GAP}[,;]{_GAP}){{0,2}}?
    (?: (?P<ns>n\.?\ ?s\b\.?|N\.?S\b\.?|[pP]{_GAP}={_GAP}n\.?s\b\.?)(?!{_GAP}[=<>≤≥])
      | [pP](?:[- ]value)?{_GAP}(?P<sign>{_SIGN}){_GAP}
        (?: (?:(?P<factor>{_NUMBER}){_GAP}[×x*·⋅∙]{_GAP})?(?P<power>{_POWER}) | (?P<p>{_NUMBER}) )
        (?!\d|[.,]\d|{_GAP}(?:[%×/⁻]|[x*·]{_GAP}10)|(?(p){_GAP}\^|(?!))) )""",
    re.VERBOSE,
)
_KINDS = ("t", "r", "F", "Q", "chi2", "z")
# After `y = 12,` a z is a coordinate.
_COORDINATES = re.compile(rf"\b[yY]{_GAP}={_GAP}{_NUMBER}(?:\ ?mm)?{_GAP}[,;]{_GAP}\Z", re.VERBOSE)
# Words that say that p values are corrected.
_ADJUSTED = re.compile(
    r"bonferroni|holm|tukey|scheff|[sš]id[aá]k|greenhouse|huynh|FDR|FWE|corrected|adjusted"
    r"|permutation",
    re.IGNORECASE,
)
_LEVEL = re.compile(r"(?:α|alpha|significance level)(?: level)?(?: of| was| =|=) ?(0?\.\d{1,6})")
_ADJUSTED_DISTANCE = 250  # characters


def _plain_text(text: str) -> str:
    if text in _PLAIN_TEXT:
        return _PLAIN_TEXT[text]
    return "" if text[0] == "\\" and _FONT.fullmatch(text) else text


def _place(token: Token, within: int) -> Place:
    """Return the place of the character at offset `within` in the token's text."""
    literal = token.end - token.start == len(token.text)
    return token.source.place(token.start + within if literal else token.start)


def _p_value(match: re.Match[str]) -> str:
    if not match["power"]:
        return _plain_number(match["p"])
    exponent = re.sub(r"\D", "", match["power"][2:].translate(_SUPERSCRIPTS))
    return f"{_plain_number(match['factor'] or '1')}e-{exponent}"


def _without_thousands(number: str) -> str:
    return _plain_number(re.sub(_THOUSANDS, "", number))


def _as_two_numbers(text: str) -> Iterator[tuple[str, str]]:
    """Yield each way to read the text as two numbers."""
    for comma in _COMMA.finditer(text):
        first, second = text[: comma.start()], text[comma.end() :]
        if _DEGREE.fullmatch(first) and _DEGREE.fullmatch(second):
            yield _without_thousands(first), _without_thousands(second)


def _read_degrees(match: re.Match[str], kind: str) -> list[tuple[str, ...]]:
    """Return each reading of the test's degrees of freedom, the likeliest first."""
    if kind == "z":
        return [()]
    text = match["df"] or match["late_df"]
    readings: list[tuple[str, ...]] = []
    if kind == "F":
        readings += _as_two_numbers(text)
    elif _DEGREE.fullmatch(text):
        readings.append((_without_thousands(text),))
    if kind == "chi2" and not match["size"]:  # The second number may be the sample's size.
        readings += ((degrees,) for degrees, _ in _as_two_numbers(text))
    if kind == "t" and readings:  # Some write t(1,128), as they would for F.
        readings += ((degrees,) for one, degrees in _as_two_numbers(text) if one == "1")
    # A subscript of r or Q names a variable, and that of t may be a level or number the tests.
    if readings and match["opener"] in ("_", "~", ""):
        least = 3 if kind == "t" else 1
        if kind in "rQ" or float(readings[0][0]) < least:
            return []
    return readings


def _apa_tests(text_tokens: Sequence[Token]) -> Iterator[ReportedTest]:
    """Yield the tests in APA style, however they are typeset."""
    pieces = [_plain_text(token.text) for token in text_tokens]
    text = "".join(pieces).translate(_SUBSCRIPTS).replace("--", " −")
    if not (matches := list(_APA.finditer(text))):
        return
    starts, sidedness = list(accumulate(map(len, pieces), initial=0)), _Sidedness(text, matches)
    level = min([".05", *_LEVEL.findall(text)], key=float)  # that `ns` must exceed
    for match in matches:
        kind = next((kind for kind in _KINDS if match[kind]), "chi2")
        before = text[max(0, match.start() - _ADJUSTED_DISTANCE) : match.start()]
        readings = _read_degrees(match, kind)
        if not readings or (kind == "z" and _COORDINATES.search(before[-60:])):
            continue
        signs = [{"<=": "≤", ">=": "≥"}.get(s, s) for s in match.group("statistic_sign", "sign")]
        position = bisect_right(starts, match.start()) - 1
        yield ReportedTest(
            _place(text_tokens[position], match.start() - starts[position]),
            " ".join(match[0].split()),
            kind,
            readings[0],
            signs[0],
            _without_thousands(match["statistic"]),
            ">" if match["ns"] else signs[1],
            level if match["ns"] else _p_value(match),
            sidedness.tails(match) if kind in ("t", "r", "z") else ("upper",),
            bool(_ADJUSTED.search(before + text[match.start() : match.end() + _ADJUSTED_DISTANCE])),
            other_degrees=tuple(readings[1:]),
        )


# Tests as R prints them.

# R wraps a line at any space, and knitr starts each line with `##` or `#>`.
_R_GAP = r"(?:[ \t]{1,200}+|[ \t]{0,200}+\n[\s#>]{0,200}+)"


def _r_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern in which each space may also be a line break."""
    return re.compile(pattern.replace(" ", _R_GAP))


# The line `t = 1.5, df = 28, p-value = 0.14`, and the two that may follow it.
_PRINTOUT = _r_pattern(
    rf"(?<![\w-])(?P<kind>t|F|[zZ]|X-squared|[Cc]hi-squared) = (?P<statistic>{_NUMBER}), "
    rf"(?:(?:num )?df = (?P<df>{_DEGREES}(?:e\+\d\d)?), (?:denom df = (?P<df2>{_DEGREES}), )?)?"
    rf"p-value (?P<sign>[=<]) (?P<p>{_NUMBER})"
)
_ALTERNATIVE = _r_pattern(
    r"[^\n]{0,80}? alternative hypothesis:(?: [^\s:]{1,80}){0,30}? "
    r"(?:(?P<both>two.sided|not equal)|(?P<upper>greater)|(?P<lower>less))\b"
    rf"(?: (?:to|than) (?P<null>{_NUMBER}))?"
)
_INTERVAL = _r_pattern(
    rf" (?P<level>{_DEGREES}) percent confidence interval: (?P<low>{_NUMBER}) (?P<high>{_NUMBER})"
    rf" sample estimates: mean[^\n]*\n[\s#>]*(?P<first>{_NUMBER})(?:[^\S\n]+(?P<second>{_NUMBER}))?"
)
_DEFAULT_TAILS = {"chi2": ("upper",), "F": ("upper", "both")}


def _r_tests(read: Sequence[Token]) -> Iterator[ReportedTest]:
    """Yield the tests that R printed, if they start in one of these tokens and so in no comment."""
    for source in dict.fromkeys(token.source for token in read):
        if "p-value" not in source.typed or not (found := list(_PRINTOUT.finditer(source.typed))):
            continue
        spans = sorted((token.start, token.end) for token in read if token.source is source)
        furthest_end = list(accumulate((end for _, end in spans), max, initial=0))
        for match in found:
            if furthest_end[bisect_right(spans, (match.start() + 1, 0))] > match.start():
                yield from _r_test(source, match)


def _r_test(source: Source, match: re.Match[str]) -> Iterator[ReportedTest]:
    """Yield the test, unless it has the wrong number of degrees of freedom for its kind."""
    kind = "chi2" if "squared" in match["kind"] else match["kind"].replace("Z", "z")
    degrees = tuple(filter(None, match.group("df", "df2")))
    if len(degrees) != {"z": 0, "F": 2}.get(kind, 1):
        return
    alternative = _ALTERNATIVE.match(source.typed, match.end())
    tails = tuple(tail for tail in ("both", "upper", "lower") if alternative and alternative[tail])
    if kind == "chi2" and tails:
        # `prop.test` refers the signed root of its statistic to the normal distribution.
        tails = ("upper",) if tails == ("both",) else ("nearer", "farther")
    yield ReportedTest(
        source.place(match.start()),
        " ".join(re.sub(r"\n[\s#>]*", " ", match[0]).split()),
        kind,
        degrees,
        "=",
        _plain_number(match["statistic"]),
        match["sign"],
        _plain_number(match["p"]),
        tails or _DEFAULT_TAILS.get(kind, ("both", "upper", "lower")),
        interval=_r_interval(source, alternative) if alternative and kind == "t" else None,
    )


def _r_interval(source: Source, alternative: re.Match[str]) -> ConfidenceInterval | None:
    match = _INTERVAL.match(source.typed, alternative.end())
    if not (match and alternative["both"] and alternative["null"]):
        return None
    return ConfidenceInterval(
        source.place(match.start("low")),
        " ".join(match.group("low", "high")),
        match["level"],
        (_plain_number(match["low"]), _plain_number(match["high"])),
        tuple(_plain_number(mean) for mean in match.group("first", "second") if mean),
        _plain_number(alternative["null"]),
    )
