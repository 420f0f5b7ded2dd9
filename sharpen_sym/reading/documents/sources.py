"""A file as text in which comments and code are hidden, and every character keeps its line."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sharpen_sym.model.claim import Place
from sharpen_sym.model.errors import InputError

LARGEST_BYTES = 50_000_000
HIDDEN = "\0"

_CODE_ENVIRONMENTS = "verbatim|Verbatim|lstlisting|minted|alltt|Sinput|Soutput|Code[a-zA-Z]*"
_NOT_TEX = re.compile(
    rf"""\\begin\{{(?P<name>(?:{_CODE_ENVIRONMENTS})\*?)\}} .*? (?:\\end\{{(?P=name)\}}|\Z)
    | ^[ \t]*<<[^\n]*>>= .*? (?:^[ \t]*@|\Z)
    | \\(?:verb\*?|lstinline)(?P<mark>[^\w\s{{[])[^\n]*?(?P=mark)
    | \\(?:url|href|lstinline)\{{[^{{}}\n]*\}}
    | (?P<comment>%[^\n]*\n?
        | \\begin\{{comment\}} .*? (?:\\end\{{comment\}}|\Z)
        | (?<![a-zA-Z=])\\iffalse\b .*? (?:\\fi\b|\\else\b|\Z)
        | ^[ \t]*\\end\{{document\}} .*)
    | (?P<kept>\\.)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_NOT_MARKDOWN = re.compile(
    r"""(?P<comment>\A---[ \t]*\n(?=\S) .*? ^(?:---|\.\.\.)[ \t]*$ | <!-- .*? (?:-->|\Z))
    | (?P<math>^[ \t]*```+[ \t]*\{?math\}?[ \t]*\n .*? ^[ \t]*```+ | \$`[^`\n]+`\$)
    | ^[ \t>]*(?P<fence>```+|~~~+)[^`\n]*\n .*? (?:^[ \t>]*(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`{1,2})(?!`)[^\n]{1,500}?(?P=ticks)
    | <(?P<tag>pre|code|script|style)\b .*? (?:</(?P=tag)>|\Z)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_QUOTATION = re.compile(r"(?:\A|(?<=\n\n))(?: {0,3}>.*\n?)+")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    typed: str
    shown: str  # as long as `typed`, with comments and code `HIDDEN`
    with_code: str  # likewise, with only the comments hidden
    line_starts: tuple[int, ...]
    line_numbers: tuple[int, ...]

    def place(self, offset: int) -> Place:
        return Place(self.file, self.line_numbers[bisect_right(self.line_starts, offset) - 1])


def read_source(path: Path) -> Source:
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"{path} is larger than {LARGEST_BYTES // 10**6} MB")
        # An accent in an older encoding harms no formula: at worst, one is not read.
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as failure:
        raise InputError(f"cannot read {path}: {failure.strerror}") from None
    if HIDDEN in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return READERS.get(path.suffix.lower(), _tex)(str(path), text)


def _hide(text: str) -> str:
    return HIDDEN * len(text)


def _source(
    file: str, text: str, hidden: re.Pattern[str], numbers: list[int] | None = None
) -> Source:
    def shown(match: re.Match[str]) -> str:
        if match.lastgroup == "math":
            marks = re.compile(r"\A(\$`|.*)|`\$?\Z|`")
            opener, closer = ("$", "$") if match[0][0] == "$" else ("$$", "$$")
            inner = marks.sub(lambda mark: _hide(mark[0]), match[0])
            return opener + inner[len(opener) : -len(closer)] + closer
        return match[0] if match.lastgroup == "kept" else _hide(match[0])

    def with_code(match: re.Match[str]) -> str:
        return _hide(match[0]) if match.lastgroup == "comment" else match[0]

    starts = (0, *(newline.end() for newline in re.finditer("\n", text)))
    lines = tuple(numbers or range(1, len(starts) + 1))
    views = hidden.sub(shown, text), hidden.sub(with_code, text)
    return Source(file, text, *views, starts, lines)


def _tex(file: str, text: str) -> Source:
    return _source(file, text, _NOT_TEX)


def _markdown(file: str, text: str, numbers: list[int] | None = None) -> Source:
    def unquoted(quotation: re.Match[str]) -> str:
        return re.sub(r"(?m)^ {0,3}>", lambda mark: " " * len(mark[0]), quotation[0])

    return _source(file, _QUOTATION.sub(unquoted, text), _NOT_MARKDOWN, numbers)


def _notebook(file: str, text: str) -> Source:
    """The Markdown cells, with the lines that they have in the file."""
    try:
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown"]
        sources = [cell["source"] for cell in cells]
        pieces = [[source] if isinstance(source, str) else list(source) for source in sources]
        whole = "\n\n".join("".join(cell) for cell in pieces)
    except (ValueError, KeyError, TypeError, RecursionError) as failure:
        raise InputError(f"{file} is not a Jupyter notebook: {failure}") from None
    strings = (
        (number, json.loads(string))
        for number, line in enumerate(text.split("\n"), 1)
        for string in _JSON_STRING.findall(line)
    )
    numbers: list[int] = []
    for cell in pieces:
        number, starts_line = (numbers or [1])[-1], True
        for piece in cell:
            number = next((n for n, string in strings if string == piece), number)
            numbers += [number] * (piece.count("\n") + starts_line - piece.endswith("\n"))
            starts_line = piece.endswith("\n")
        numbers += [number] * (1 + starts_line)
    return _markdown(file, whole, [*numbers, 1])


READERS: dict[str, Callable[[str, str], Source]] = {
    **dict.fromkeys([".tex", ".rnw"], _tex),
    **dict.fromkeys([".md", ".markdown", ".qmd", ".rmd", ".txt"], _markdown),
    ".ipynb": _notebook,
}
