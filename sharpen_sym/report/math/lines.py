"""Estimate how wide a formula will be, and break it into lines. Widths are in ems.

The estimate adds up the widths of the LaTeX tokens, and errs on the wide side. Breaks are chosen by
dynamic programming among the markers that the printer has left.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

# The printer leaves these where a line may end: before a sign, and between two factors.
BEFORE_SIGN, BETWEEN_FACTORS = "\x01", "\x02"
INDENT = 1.0  # of the lines that carry a formula on

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)


def _widths(table: dict[float, str]) -> dict[str, float]:
    return {token: width for width, tokens in table.items() for token in tokens.split()}


# Computer Modern, with the space that TeX puts around operators and relations.
_WIDTHS = _widths(
    {
        -0.16: r"\!",
        0.0: r"\hat \bar \tilde \widehat \widetilde \overline \underline \dot \ddot \check \breve "
        r"\mathrm \mathcal \mathbb \boldsymbol \text \displaystyle \bigl \bigr \biggl \biggr \big "
        f"{BEFORE_SIGN} {BETWEEN_FACTORS}",
        0.17: r"\, \operatorname",
        0.29: r". | ! [ ] \; \prime \lvert \rvert",
        0.39: r"( ) i l t \iota \left \right",
        0.46: r", ; j c e s r \ell \epsilon \lfloor \rfloor \lceil \rceil",
        0.52: r"0 1 2 3 4 5 6 7 8 9 / b d g o p q v y z I \theta \rho \{ \} \_",
        0.61: r"a f h k n u x \kappa \lambda \mu \nu \pi \sigma \tau \phi",
        0.73: r"w J L S \cdot",
        0.9: r"m N X \sqrt",
        1.0: r"\quad \infty &",
        1.1: r"M W",
        1.23: r"+ - \times \pm \int",
        1.34: r"= < > \leq \geq \neq \approx \propto \sim \in",
        1.65: r"\sum \prod \to",
        2.0: r"\qquad",
    }
)
# The commands that stack two arguments, with the width that they add.
_STACKS = {r"\frac": 0.25, r"\binom": 1.5, r"\overset": 0.0}
_OPERATOR_NAME = re.compile(r"\\(ln|log|exp|det|lim|max|min|(arc)?(sin|cos|tan|cot|sec|csc)h?)")
_LIMITS_BELOW = (r"\sum", r"\prod", r"\lim")
_SCRIPT_SCALE = 0.8  # the size of a subscript or superscript
_ENVIRONMENT_PADDING = 1.2  # for the brackets of a matrix or of cases

# The costs of a break.
_LINE_COST = 2
_FACTOR_COST = 1.5  # more, between two factors
_BRACKET_COST = 100  # for each open bracket: more than any number of lines that avoid it


@lru_cache(maxsize=4096)
def width(tex: str) -> float:
    """Return the width of a formula on one line."""
    return _group_width(_TOKEN.findall(tex)[::-1], small=False)


def text_width(text: str) -> float:
    """Return the width of plain text."""
    wide_letters = text.count("m") + text.count("w")
    return sum(map(_character_width, text)) + 0.3 * wide_letters


def _character_width(character: str) -> float:
    if character in " .,:;ijlft'":
        return 0.34
    if character.isascii() and (character.islower() or character.isdigit()):
        return 0.53
    return 0.8


def _group_width(tokens: list[str], small: bool) -> float:
    r"""Pop tokens up to a closing brace or `\end`, and return their width. They may form a grid."""
    cells = [[0.0]]
    while tokens and tokens[-1] != "}" and not tokens[-1].startswith(r"\end"):
        if tokens[-1] == "\\\\":
            cells.append([0.0])
        elif tokens[-1] == "&":
            cells[-1].append(0.0)
        cells[-1][-1] += _scripted_width(tokens, small)
    del tokens[-1:]
    columns = range(max(map(len, cells)))
    return sum(max(row[k] for row in cells if k < len(row)) for k in columns)


def _scripted_width(tokens: list[str], small: bool) -> float:
    """Pop one item with its subscript and superscript, and return its width."""
    stacked = tokens[-1] in _LIMITS_BELOW
    base, scripts = _item_width(tokens, small), 0.0
    while len(tokens) > 1 and tokens[-1] in "_^":
        tokens.pop()
        scripts = max(scripts, _SCRIPT_SCALE * _item_width(tokens, small=True) + 0.05)
    return max(base, scripts + 0.2) if stacked and not small else base + scripts


def _item_width(tokens: list[str], small: bool) -> float:
    token = tokens.pop() if tokens else ""
    if token == "{":
        return _group_width(tokens, small)
    if token.startswith(r"\begin"):
        return _group_width(tokens, small) + _ENVIRONMENT_PADDING
    if token in _STACKS:
        return max(_item_width(tokens, small), _item_width(tokens, small)) + _STACKS[token]
    if token in _WIDTHS:
        return min(_WIDTHS[token], 0.8) if small and token in "+-=" else _WIDTHS[token]
    if _OPERATOR_NAME.fullmatch(token):
        return text_width(token[1:]) + 0.3
    return 0.83 if token.lstrip("\\")[:1].isupper() else 0.66


def strip_breaks(tex: str) -> str:
    """Remove the markers of possible line breaks."""
    return tex.replace(BEFORE_SIGN, "").replace(BETWEEN_FACTORS, "")


def break_lines(tex: str, room: float) -> list[str]:
    """Break into the fewest lines that fit, and inside brackets only if they exceed a line."""
    if width(tex) <= room:
        return [strip_breaks(tex)]
    offsets, penalties = zip((0, 0.0), *_break_points(tex), (len(tex), 0.0), strict=True)
    sizes = [width(tex[start:end]) for start, end in pairwise(offsets)]
    # For the formula up to each break: the least cost, and the offsets at which its lines start.
    costs: list[float] = [0]
    line_starts: list[list[int]] = [[]]
    for end in range(1, len(offsets)):
        options: list[tuple[float, int]] = []
        size = 0.0
        for start in reversed(range(end)):
            size += sizes[start]
            indent = INDENT + _WIDTHS[r"\times"] if start else 0
            slack = room - size - indent
            if slack < 0 and options:
                break
            options.append(
                (costs[start] + _LINE_COST + penalties[end] + (slack / room) ** 2, start)
            )
        cost, start = min(options)
        costs.append(cost)
        line_starts.append([*line_starts[start], offsets[start]])
    lines = (tex[start:end] for start, end in pairwise([*line_starts[-1], len(tex)]))
    return [strip_breaks(_balance_delimiters(_with_times(line))).strip() for line in lines]


def splits_brackets(tex: str, room: float) -> bool:
    """Whether breaking the formula to this width would end a line inside brackets."""
    return any(
        sum(map(line.count, "([")) != sum(map(line.count, ")]")) for line in break_lines(tex, room)
    )


def _break_points(tex: str) -> Iterator[tuple[int, float]]:
    """Yield the offset of each possible line break, with its cost."""
    braces = brackets = 0
    for match in _TOKEN.finditer(tex):
        token = match[0]
        if token.startswith(("{", r"\begin")):
            braces += 1
        elif token.startswith(("}", r"\end")):
            braces -= 1
        elif token in "([":
            brackets += 1
        elif token in ")]":
            brackets -= 1
        elif token in (BEFORE_SIGN, BETWEEN_FACTORS) and not braces:
            factor_cost = _FACTOR_COST if token == BETWEEN_FACTORS else 0
            yield match.start(), _BRACKET_COST * brackets + factor_cost


def _with_times(line: str) -> str:
    """Start a line with × if it continues a product."""
    return re.sub(rf"^{BETWEEN_FACTORS}\s*(\\,|\\cdot\b)?", r"\\times ", line)


def _balance_delimiters(line: str) -> str:
    r"""Give a lone `\left` or `\right` a fixed size, because a pair must share a line."""
    parts = re.split(r"(\\left|\\right)(?![a-zA-Z])", line)
    opened = []
    for position in range(1, len(parts), 2):
        if parts[position] == r"\left":
            opened.append(position)
        elif opened:
            opened.pop()
        else:
            parts[position] = r"\biggr"
    for position in opened:
        parts[position] = r"\biggl"
    return "".join(parts)
