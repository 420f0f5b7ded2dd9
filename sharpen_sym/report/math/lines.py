"""How wide a formula will be, and where to break it. Widths are in ems, and are generous."""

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
_STACKS = {r"\frac": 0.25, r"\binom": 1.5, r"\overset": 0.0}
_SPELLED = re.compile(r"\\(ln|log|exp|det|lim|max|min|(arc)?(sin|cos|tan|cot|sec|csc)h?)")
_LIMITS_BELOW = (r"\sum", r"\prod", r"\lim")
_SCRIPT = 0.8
_INSIDE = 100  # the cost of ending a line in brackets: more than any number of lines that avoid it


@lru_cache(maxsize=4096)
def width(tex: str) -> float:
    return _group(_TOKEN.findall(tex)[::-1], small=False)


def text_width(text: str) -> float:
    return sum(
        0.34
        if c in " .,:;ijlft'"
        else 0.53
        if c.isascii() and (c.islower() or c.isdigit())
        else 0.8
        for c in text
    ) + 0.3 * (text.count("m") + text.count("w"))


def _group(tokens: list[str], small: bool) -> float:
    """Consume tokens, from the end of the list, up to a closing brace."""
    cells = [[0.0]]
    while tokens and tokens[-1] != "}" and not tokens[-1].startswith(r"\end"):
        if tokens[-1] == "\\\\":
            cells.append([0.0])
        elif tokens[-1] == "&":
            cells[-1].append(0.0)
        cells[-1][-1] += _scripted(tokens, small)
    del tokens[-1:]
    columns = range(max(map(len, cells)))
    return sum(max(row[k] for row in cells if row[k:]) for k in columns)


def _scripted(tokens: list[str], small: bool) -> float:
    stacked = tokens[-1] in _LIMITS_BELOW
    base, scripts = _item(tokens, small), 0.0
    while tokens[1:] and tokens[-1] in "_^":
        tokens.pop()
        scripts = max(scripts, _SCRIPT * _item(tokens, small=True) + 0.05)
    return max(base, scripts + 0.2) if stacked and not small else base + scripts


def _item(tokens: list[str], small: bool) -> float:
    token = tokens.pop() if tokens else ""
    if token == "{" or token.startswith(r"\begin"):
        return _group(tokens, small) + 1.2 * (token != "{")
    if token in _STACKS:
        return max(_item(tokens, small), _item(tokens, small)) + _STACKS[token]
    if token in _WIDTHS:
        return min(_WIDTHS[token], 0.8) if small and token in "+-=" else _WIDTHS[token]
    if _SPELLED.fullmatch(token):
        return text_width(token[1:]) + 0.3
    return 0.83 if token.lstrip("\\")[:1].isupper() else 0.66


def unbroken(tex: str) -> str:
    return tex.replace(BEFORE_SIGN, "").replace(BETWEEN_FACTORS, "")


def broken(tex: str, room: float) -> list[str]:
    """As few lines as will fit. One ends in brackets only if they are wider than a line."""
    if width(tex) <= room:
        return [unbroken(tex)]
    cuts = [(0, 0.0), *_cuts(tex), (len(tex), 0.0)]
    sizes = [width(tex[a:b]) for (a, _), (b, _) in pairwise(cuts)]
    best: list[tuple[float, list[int]]] = [(0, [])]  # for the formula up to each cut
    for end in range(1, len(cuts)):
        options: list[tuple[float, int]] = []
        size = 0.0
        for start in reversed(range(end)):
            size += sizes[start]
            slack = room - size - (INDENT + _WIDTHS[r"\times"]) * bool(start)
            if slack < 0 and options:
                break
            options.append((best[start][0] + 2 + cuts[end][1] + (slack / room) ** 2, start))
        cost, start = min(options)
        best.append((cost, [*best[start][1], cuts[start][0]]))
    starts = best[-1][1]
    lines = (tex[a:b] for a, b in zip(starts, [*starts[1:], len(tex)], strict=True))
    return [unbroken(_balanced(_with_times(line))).strip() for line in lines]


def splits_brackets(tex: str, room: float) -> bool:
    return any(
        sum(map(line.count, "([")) != sum(map(line.count, ")]")) for line in broken(tex, room)
    )


def _cuts(tex: str) -> Iterator[tuple[int, float]]:
    """Each place where a line may end, with what it costs to end there."""
    braces = brackets = 0
    for match in _TOKEN.finditer(tex):
        token = match[0]
        braces += token.startswith(("{", r"\begin")) - token.startswith(("}", r"\end"))
        brackets += (token in "([") - (token in ")]")
        if token in (BEFORE_SIGN, BETWEEN_FACTORS) and not braces:
            yield match.start(), _INSIDE * brackets + 1.5 * (token == BETWEEN_FACTORS)


def _with_times(line: str) -> str:
    return re.sub(rf"^{BETWEEN_FACTORS}\s*(\\,|\\cdot\b)?", r"\\times ", line)


def _balanced(line: str) -> str:
    r"""`\left` and `\right` must share a line, so a lone one gets a fixed size."""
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
