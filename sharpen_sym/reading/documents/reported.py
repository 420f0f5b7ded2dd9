"""Find reported tests: APA style in the text, and R's printouts in the text or in code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sharpen_sym.model.claim import Place
from sharpen_sym.reading.documents.sources import Source

_NUMBER = r"[-−–]?\s?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-−+]?\d{1,3})?"
_STATISTIC = rf"(?:\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|{_NUMBER})"
_DEGREES = r"\d+(?:\.\d+)?"
_SIGN = r"<=|>=|[=<>≤≥]"
_POWER = r"(?:\s*(?:×|x|\\times|\\cdot)\s*10\s*\^\s*(?P<power>[-−]\d{1,3}))?"
_APA = re.compile(
    rf"""(?<![^\W_])(?:
        (?P<t>t)\s*\(\s*(?P<t_df>{_DEGREES})\s*\)
      | (?P<r>r)\s*\(\s*(?P<r_df>{_DEGREES})\s*\)
      | (?P<F>F)\s*\(\s*(?P<F_df>{_DEGREES})\s*,\s*(?P<df2>{_DEGREES})\s*\)
      | (?P<chi2>(?:χ|\\chi|[Cc]hi|X)\s*(?:\^?\s*2\^?|²|-squared?))
        \s*\(\s*(?P<chi2_df>{_DEGREES})\s*(?:,\s*[Nn]\s*=\s*[\d, ]+)?\)
      | (?P<z>[zZ])
    )\s*(?P<statistic_sign>{_SIGN})\s*(?P<statistic>{_STATISTIC})\s*[,;]\s*
    (?:[^\s=,;.]{{1,12}}\s*=\s*{_NUMBER}\s*[,;]\s*){{0,2}}?
    [pP](?:[- ]value)?\s*(?P<sign>{_SIGN})\s*(?P<p>{_NUMBER}){_POWER}
    (?!\d|[.,]\d|\s*\^|\s*\\?%)""",
    re.VERBOSE,
)
_PRINTOUT = re.compile(
    rf"""(?<![\w-])(?P<kind>t|F|z|X-squared|chi-squared)\ =\ (?P<statistic>{_NUMBER}),\s+
    (?:(?:num\ )?df\ =\ (?P<df>{_DEGREES}),\s+ (?:denom\ df\ =\ (?P<df2>{_DEGREES}),\s+)?)?
    p-value\ (?P<sign>[=<])\s+(?P<p>{_NUMBER})""",
    re.VERBOSE,
)
_GAP = r"[\s#>]+"
_ALTERNATIVE = re.compile(rf"{_GAP}alternative hypothesis: (?P<said>.*)")
_INTERVAL = re.compile(
    rf"""{_GAP}(?P<level>[\d.]+)\ percent\ confidence\ interval:
    {_GAP}(?P<low>{_NUMBER}){_GAP}(?P<high>{_NUMBER}){_GAP}sample\ estimates:
    {_GAP}mean[^\n]*\n[\s#>]*(?P<first>{_NUMBER})(?:[ \t]+(?P<second>{_NUMBER}))?""",
    re.VERBOSE,
)
_MARKUP = re.compile(
    r"\\(?:text[a-z]*|emph|math[a-z]+|it|left|right)\b|</?[a-z]+>|\\[,;! ()]|[${}*_~]"
)
_ESCAPED_SIGNS = {r"\leq": "≤", r"\le": "≤", r"\geq": "≥", r"\ge": "≥", "&lt;": "<", "&gt;": ">"}
_ESCAPED_SIGNS |= {r"\textless": "<", r"\textgreater": ">", r"\<": "<", r"\>": ">", "--": "-"}
_ESCAPED_SIGN = re.compile("|".join(re.escape(sign) + "(?![a-z])" for sign in _ESCAPED_SIGNS))
_ONE_SIDED = re.compile(r"(?:one|1)[- ](?:tailed|sided)|directional", re.IGNORECASE)
_ADJUSTED = re.compile(
    r"bonferroni|holm|tukey|scheff|[sš]id[aá]k|greenhouse|huynh|FDR|corrected|adjusted|permutation",
    re.IGNORECASE,
)
_NEARBY = 250


@dataclass(frozen=True)
class Interval:
    """What `t.test` prints below its p value. Numbers are as printed."""

    place: Place
    typed: str
    level: str  # in percent
    ends: tuple[str, str]
    means: tuple[str, ...]
    null: str


@dataclass(frozen=True)
class ReportedTest:
    """Numbers are as printed."""

    place: Place
    typed: str
    kind: str  # t, F, chi2, z or r
    degrees: tuple[str, ...]
    statistic_sign: str
    statistic: str
    sign: str
    p: str
    tails: tuple[str, ...]  # the readings that the text allows: "both", "upper", "lower", "nearer"
    adjusted: bool = False  # the text nearby speaks of a correction
    interval: Interval | None = None


def reported_tests(source: Source) -> Iterator[ReportedTest]:
    yield from _in_prose(source)
    yield from _printouts(source)


def _plain(number: str) -> str:
    return re.sub("[ ,\n]", "", re.sub("[−–]", "-", number)).strip()


def _in_prose(source: Source) -> Iterator[ReportedTest]:
    text = _ESCAPED_SIGN.sub(lambda m: _ESCAPED_SIGNS[m[0]].rjust(len(m[0])), source.shown)
    text = _MARKUP.sub(lambda markup: " " * len(markup[0]), text)
    one_sided = bool(_ONE_SIDED.search(text))
    for match in _APA.finditer(text):
        kind = next(kind for kind in ("t", "r", "F", "chi2", "z") if match[kind])
        if kind == "z" and "p-value" in match[0] and _PRINTOUT.match(text, match.start()):
            continue
        degrees = (match.groupdict().get(f"{kind}_df"), match["df2"])
        nearby = text[max(0, match.start() - _NEARBY) : match.end() + _NEARBY]
        signs = [{"<=": "≤", ">=": "≥"}.get(s, s) for s in match.group("statistic_sign", "sign")]
        yield ReportedTest(
            source.place(match.start()),
            " ".join(match[0].split()),
            kind,
            tuple(filter(None, degrees)),
            signs[0],
            _plain(match["statistic"]),
            signs[1],
            _plain(match["p"] + (f"e{match['power']}" if match["power"] else "")),
            ("upper",) if kind in ("F", "chi2") else ("both", "nearer")[: 1 + one_sided],
            bool(_ADJUSTED.search(nearby)),
        )


def _printouts(source: Source) -> Iterator[ReportedTest]:
    text = source.with_code
    for match in _PRINTOUT.finditer(text):
        kind = "chi2" if "squared" in match["kind"] else match["kind"]
        degrees = tuple(filter(None, match.group("df", "df2")))
        if len(degrees) != {"z": 0, "F": 2}.get(kind, 1):
            continue
        alternative = _ALTERNATIVE.match(text, match.end())
        said = alternative["said"] if alternative else ""
        tails = {"not equal": ("both",), "greater": ("upper",), "less": ("lower",)}
        unsaid = {"chi2": ("upper",), "F": ("upper", "both")}.get(kind, ("both", "upper", "lower"))
        yield ReportedTest(
            source.place(match.start()),
            match[0],
            kind,
            degrees,
            "=",
            _plain(match["statistic"]),
            match["sign"],
            _plain(match["p"]),
            next((tail for words, tail in tails.items() if words in said), unsaid),
            interval=_interval(source, alternative) if alternative and kind == "t" else None,
        )


def _interval(source: Source, alternative: re.Match[str]) -> Interval | None:
    null = re.search(rf"not equal to ({_NUMBER})", alternative["said"])
    match = _INTERVAL.match(source.with_code, alternative.end())
    if not (null and match):
        return None
    return Interval(
        source.place(match.start("low")),
        " ".join(match.group("low", "high")),
        match["level"],
        (_plain(match["low"]), _plain(match["high"])),
        tuple(_plain(mean) for mean in match.group("first", "second") if mean),
        _plain(null[1]),
    )
