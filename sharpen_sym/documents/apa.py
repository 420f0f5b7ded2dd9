"""Tests in APA style, such as `t(28) = 1.50, p < .05`, however they are typeset."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sharpen_sym.documents.reported_tests import DEGREES, NUMBER, ReportedTest, plain_number
from sharpen_sym.documents.tex.transcript import PARAGRAPH_END, SECTION_END
from sharpen_sym.syntax.source import Place, Token

_SAID = re.compile(
    r"\b(?:(?P<two>(?:two|2)[-‐‑– ](?:tail|side)|non-?directional)"
    r"|(?:one|1|single|left|right|upper|lower)[-‐‑– ](?:tail|side)d?(?:ed)?\b"
    r"|directional\s+(?:test|hypothes|predict))",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"\b(?:all|every|throughout|unless|tests|p[- ]values|hypotheses|analyses)\b", re.IGNORECASE
)
_ENDS = (
    rf"[.?!]\s+(?=[A-Z])|[{PARAGRAPH_END}{SECTION_END}]",
    f"[{PARAGRAPH_END}{SECTION_END}]",
    SECTION_END,
)
_ONE, _TWO = ("nearer", "farther"), ("both",)
_NEARBY_OF_TAILS = 300


class Sidedness:
    def __init__(self, text: str, tests: Sequence[re.Match[str]]) -> None:
        # The ends of sentences, of paragraphs and of sections.
        self._ends = [[0, *(m.end() for m in re.finditer(e, text)), len(text)] for e in _ENDS]
        self._tests = [test.start() for test in tests]
        self._said: dict[bool, list[int]] = {True: [], False: []}  # by whether it says "two"
        self._rules: dict[bool, list[int]] = {True: [], False: []}
        self._general: set[bool] = set()
        for said in _SAID.finditer(text):
            at, two = said.start(), bool(said["two"])
            start, end = self._around(at, 0)
            general = _GENERAL.search(
                text, max(start, at - _NEARBY_OF_TAILS), min(end, at + _NEARBY_OF_TAILS)
            )
            self._said[two].append(at)
            self._general |= {two} if general else set()
            # What is said beside a test is about that test alone, unless it speaks of many.
            if general or not _count(self._tests, start, end):
                self._rules[two].append(at)

    def _around(self, offset: int, scope: int) -> tuple[int, int]:
        ends = self._ends[scope]
        position = bisect_right(ends, offset)
        return ends[position - 1], ends[position]

    def tails(self, test: re.Match[str]) -> tuple[str, ...]:
        for scope in range(len(_ENDS)):
            span = self._around(test.start(), scope)
            said = self._rules if scope else self._said
            one, two = _count(said[False], *span), _count(said[True], *span)
            if one and not two and scope == 0 and _count(self._tests, *span) == 1:
                return _ONE
            if one or two:
                return (*_TWO, "nearer") if one else _TWO
        return (*_TWO, "nearer") if False in self._general else _TWO


def _count(offsets: Sequence[int], start: int, end: int) -> int:
    return bisect_left(offsets, end) - bisect_left(offsets, start)


_SPELLINGS = {r"\chi": "χ", r"\times": "×", r"\cdot": "×", r"\%": "%", r"\alpha": "α"}
_SPELLINGS |= {r"\le": "≤", r"\leq": "≤", r"\leqslant": "≤", r"\lt": "<", r"\eta": "η"}
_SPELLINGS |= {r"\ge": "≥", r"\geq": "≥", r"\geqslant": "≥", r"\gt": ">", r"\omega": "ω"}
_SPELLINGS |= dict.fromkeys(["{", "}", "$", r"\left", r"\right", r"\it", r"\rm", r"\!"], "")
_SPELLINGS |= dict.fromkeys(["~", "\\ ", r"\,", r"\;", r"\:", r"\quad", r"\qquad", "&"], " ")
_FONT = re.compile(r"\\(?:text|math|emph|mbox|operatorname)[a-z]*")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–", "0123456789---")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉₍₎", "0123456789()")

_GAP = r"[^\S\v\f]{0,40}+"
_SIGN = r"<=|>=|[=<>≤≥]"
_THOUSANDS = r"[,'’\ \u00a0\u2009\u202f]"
_GROUPED = rf"[1-9]\d{{0,2}}(?:{_THOUSANDS}\d{{3}}){{1,5}}(?:\.\d{{1,30}})?"
_COMMA = re.compile(rf"{_GAP}[,;]{_GAP}")
_DEGREE = re.compile(rf"(?:{_GROUPED}|(?!0\d){DEGREES})")
_FREEDOM = rf"(?:df{_GAP}={_GAP})?(?P<df>{_DEGREE.pattern}(?:{_COMMA.pattern}{_DEGREE.pattern})?)"
_POWER = (
    rf"10{_GAP}(?:(?:\^|\*\*){_GAP}\(?{_GAP}[-−–]{_GAP}\d{{1,3}}|[−–-]\d{{1,3}}|⁻[⁰¹²³⁴-⁹]{{1,3}})"
)
_APA = re.compile(
    rf"""(?<![^\W_])(?<![_^])(?:
        (?: (?P<t>t) | (?P<r>r) | (?P<F>F) | (?P<Q>Q(?:_?(?:[bwBWEM]|between|within))?)
          | (?P<chi2>(?:χ|[Cc]hi|X){_GAP}(?:\^?{_GAP}2\^?|²|[- ]squared?)) )
        {_GAP}(?P<opener>[_~]?[(\[]|[_~]|(?<=[tF²])(?=\d)){_GAP}{_FREEDOM}
        (?P<size>{_GAP},{_GAP}[Nn]{_GAP}={_GAP}(?:\d|{_THOUSANDS}){{1,20}})?{_GAP}[)\]]?(?:~|\^2)?
      | (?P<late>χ)_\(?(?P<late_df>{_GROUPED}|\d{{1,9}})\)?(?:\^2|²)
      | (?P<z>[zZ])
    ){_GAP}(?P<statistic_sign>{_SIGN}){_GAP}
    (?P<statistic>[-−–]?{_GROUPED}|{NUMBER}){_GAP}[,;]{_GAP}
    (?:[^\s=,;.]{{1,12}}{_GAP}={_GAP}{NUMBER}{_GAP}[,;]{_GAP}){{0,2}}?
    (?: (?P<ns>n\.?\ ?s\b\.?|N\.?S\b\.?|[pP]{_GAP}={_GAP}n\.?s\b\.?)(?!{_GAP}[=<>≤≥])
      | [pP](?:[- ]value)?{_GAP}(?P<sign>{_SIGN}){_GAP}
        (?: (?:(?P<factor>{NUMBER}){_GAP}[×x*·⋅∙]{_GAP})?(?P<power>{_POWER}) | (?P<p>{NUMBER}) )
        (?!\d|[.,]\d|{_GAP}(?:[%×/⁻]|[x*·]{_GAP}10)|(?(p){_GAP}\^|(?!))) )""",
    re.VERBOSE,
)
_KINDS = ("t", "r", "F", "Q", "chi2", "z")
_COORDINATES = re.compile(rf"\b[yY]{_GAP}={_GAP}{NUMBER}(?:\ ?mm)?{_GAP}[,;]{_GAP}\Z", re.VERBOSE)
_ADJUSTED = re.compile(
    r"bonferroni|holm|tukey|scheff|[sš]id[aá]k|greenhouse|huynh|FDR|FWE|corrected|adjusted"
    r"|permutation",
    re.IGNORECASE,
)
_LEVEL = re.compile(r"(?:α|alpha|significance level)(?: level)?(?: of| was| =|=) ?(0?\.\d{1,6})")
_NEARBY = 250


def _spelled(text: str) -> str:
    if text in _SPELLINGS:
        return _SPELLINGS[text]
    return "" if text[0] == "\\" and _FONT.fullmatch(text) else text


def _place(token: Token, within: int) -> Place:
    literal = token.end - token.start == len(token.text)
    return token.source.place(token.start + within * literal)


def _p_value(match: re.Match[str]) -> str:
    if not match["power"]:
        return plain_number(match["p"])
    exponent = re.sub(r"\D", "", match["power"][2:].translate(_SUPERSCRIPTS))
    return f"{plain_number(match['factor'] or '1')}e-{exponent}"


def _ungrouped(number: str) -> str:
    return plain_number(re.sub(_THOUSANDS, "", number))


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    """Each way to read the text as two numbers."""
    for comma in _COMMA.finditer(text):
        first, second = text[: comma.start()], text[comma.end() :]
        if _DEGREE.fullmatch(first) and _DEGREE.fullmatch(second):
            yield _ungrouped(first), _ungrouped(second)


def _degrees(match: re.Match[str], kind: str) -> list[tuple[str, ...]]:
    """Each reading of its degrees of freedom, the likeliest first."""
    if kind == "z":
        return [()]
    text = match["df"] or match["late_df"]
    readings: list[tuple[str, ...]] = []
    if kind == "F":
        readings += _pairs(text)
    elif _DEGREE.fullmatch(text):
        readings.append((_ungrouped(text),))
    if kind == "chi2" and not match["size"]:  # The second number may be the sample's size.
        readings += ((degrees,) for degrees, _ in _pairs(text))
    if kind == "t" and readings:  # Some write t(1,128), as they would for F.
        readings += ((degrees,) for one, degrees in _pairs(text) if one == "1")
    # A subscript of r or Q names a variable, and that of t may be a level or number the tests.
    if readings and match["opener"] in ("_", "~", ""):
        least = 3 if kind == "t" else 1
        if kind in "rQ" or float(readings[0][0]) < least:
            return []
    return readings


def in_prose(trail: Sequence[Token]) -> Iterator[ReportedTest]:
    pieces = [_spelled(token.text) for token in trail]
    text = "".join(pieces).translate(_SUBSCRIPTS).replace("--", " −")
    if not (matches := list(_APA.finditer(text))):
        return
    starts, sidedness = list(accumulate(map(len, pieces), initial=0)), Sidedness(text, matches)
    level = min([".05", *_LEVEL.findall(text)], key=float)  # that `ns` must exceed
    for match in matches:
        kind = next((kind for kind in _KINDS if match[kind]), "chi2")
        before = text[max(0, match.start() - _NEARBY) : match.start()]
        readings = _degrees(match, kind)
        if not readings or (kind == "z" and _COORDINATES.search(before[-60:])):
            continue
        signs = [{"<=": "≤", ">=": "≥"}.get(s, s) for s in match.group("statistic_sign", "sign")]
        position = bisect_right(starts, match.start()) - 1
        yield ReportedTest(
            _place(trail[position], match.start() - starts[position]),
            " ".join(match[0].split()),
            kind,
            readings[0],
            signs[0],
            _ungrouped(match["statistic"]),
            ">" if match["ns"] else signs[1],
            level if match["ns"] else _p_value(match),
            sidedness.tails(match) if kind in ("t", "r", "z") else ("upper",),
            bool(_ADJUSTED.search(before + text[match.start() : match.end() + _NEARBY])),
            other_degrees=tuple(readings[1:]),
        )
