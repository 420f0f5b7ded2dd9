r"""Pairs the brackets among the lexemes of one group.

`pair_brackets` pairs ordinary brackets first. Within each pair it then resolves `\over`,
separators of thousands, and bars, which need their context because one sign both opens and closes.
Both kinds of pairing keep a stack, `levels`. Its first list holds the result, and each later list
starts with a bracket that is still open.

A *lexeme* is a number, letter, sign or larger construct, and its `form` says which. A *group* is a
formula or a TeX argument. The six lexemes of `f(x+1)` become two: f, and one of the form BRACKETS
whose `parts` hold x, + and 1. A bracket's `note` is the side that the author gave it: "left" or
"right" for certain, "l" or "r" as a hint (`\bigl`), or "m" for the middle. A new pair of brackets
goes in `_CLOSERS`.
"""

import re

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import (
    MAX_DEPTH,
    TOO_DEEP,
    Form,
    Lexeme,
    Lexemes,
    sign_at,
    strip_signs,
)
from sharpen_sym.syntax.spellings import CELL, QUAD, RELATIONS, ROW, SIDES

_BAR_SHAPES = {"|": "|", tex.GIVEN: "|", "‖": "‖", tex.PARALLEL: "‖"}
_LONE_BARS = {"|": tex.GIVEN, "‖": tex.PARALLEL}
# Matched against one character for each lexeme: "|" for a bar and "x" for any other. The groups are
# the double bars. The first alternative skips a pair of single bars.
_DOUBLE_BARS = re.compile(r"\|x+\||(\|\|)x+(\|\|)|^x+(\|\|)x+$")
_BOUNDARIES = tex.RELATIONS | tex.IMPLICATIONS | {",", ";", ":", tex.QUAD}
_BEFORE_OPERAND = tex.OPERATORS | tex.LAYOUT | tex.BIG_OPERATORS | {tex.GIVEN, tex.PARALLEL, "∫"}


_CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", "⟨": "⟩", "⌊": "⌋", "⌈": "⌉"}
# `_resolve_left_right` gives these signs to sized bars, so that they pair as brackets do.
_CLOSERS |= {"left|": "right|", "left‖": "right‖", "left.": "right.|"}
_CLOSING = frozenset(_CLOSERS.values())
_HALF_OPEN = (("(", "]"), ("[", ")"))
_ANGLES = {"<": "⟨", ">": "⟩"}
# Without one of these signs there is nothing to do.
_NOTABLE = frozenset([*_CLOSERS, *_CLOSING, *"|‖∣∥.<>,", r"\over", r"\choose", r"\atop"])
_STACKS = {r"\over": "frac", r"\choose": "binom", r"\atop": "atop"}


def pair_brackets(lexemes: Lexemes, *, in_script: bool = False) -> Lexemes:
    """Replace each pair of brackets by one lexeme. Those in the `parts` of a lexeme are left."""
    notable = _NOTABLE.intersection([lexeme.sign for lexeme in lexemes])
    if not notable:
        return lexemes
    levels: list[Lexemes] = [[]]
    lexemes = _resolve_left_right(lexemes)
    for position, lexeme in enumerate(lexemes):
        if lexeme.sign in _CLOSERS and len(levels) == MAX_DEPTH:
            levels[-1].append(Lexeme(Form.UNMATCHED, TOO_DEEP, lexeme.start, lexeme.end))
        elif lexeme.sign in _CLOSERS:
            levels.append([lexeme])
        elif lexeme.sign in _CLOSING:
            _close_bracket(levels, lexeme)
        else:
            if lexeme.sign == ROW and _starts_step(lexemes[position + 1 : position + 5]):
                _mark_unclosed(levels, 1)
            levels[-1].append(lexeme)
    _mark_unclosed(levels, 1)
    return _finish_content(levels[0], in_list=in_script) if notable - _CLOSERS.keys() else levels[0]


def _starts_step(row: Lexemes) -> bool:
    """Whether a row starts with a relation. No bracket stays open across such a row."""
    return next((x.sign in RELATIONS for x in row if x.sign not in (CELL, QUAD)), False)


def _resolve_left_right(lexemes: Lexemes) -> Lexemes:
    r"""Resolve `\left` and `\right`. An invisible bracket mostly breaks a row, and is dropped."""
    found: Lexemes = []
    opened: list[int] = []
    for position, lexeme in enumerate(lexemes):
        if lexeme.note in SIDES and lexeme.sign in _ANGLES:
            lexeme = sign_at(_ANGLES[lexeme.sign], lexeme.start, lexeme.end, lexeme.note)
        found.append(lexeme)
        if lexeme.note == "left":
            opened.append(len(found) - 1)
        elif lexeme.note == "right" and opened:
            first = opened.pop()
            left = found[first]
            pair = left.sign + lexeme.sign
            # `\left| x \right|`, or `\left. F \right|_0^1`. A dot is an invisible bracket.
            if pair in ("||", "‖‖") or (pair == ".|" and _has_script(lexemes, position)):
                left.sign = "left" + left.sign
                lexeme.sign = _CLOSERS[left.sign]
            elif pair in (r"\{.", r".\}") and len(found) - first < 8:
                # A table with a brace on one side only is a list of cases.
                inner = strip_signs(found[first + 1 : -1])
                if [x.form for x in inner] == [Form.TABLE]:
                    found[first:] = [
                        Lexeme(Form.TABLE, "cases", left.start, lexeme.end, inner[0].parts)
                    ]
    return [x for x in found if x.sign != "." or x.note not in SIDES]


def _close_bracket(levels: list[Lexemes], closer: Lexeme) -> None:
    """Pair a closing bracket with one of the last three open ones, or mark it as unmatched."""
    top = levels[-1]
    # An interval such as (0, 1] is a pair too, if it holds exactly one comma.
    half_open = len(levels) > 1 and (top[0].sign, closer.sign) in _HALF_OPEN
    if not (half_open and sum(lexeme.sign == "," for lexeme in top) == 1):
        nearest = range(len(levels) - 1, max(len(levels) - 4, 0), -1)
        depth = next((k for k in nearest if _CLOSERS[levels[k][0].sign] == closer.sign), 0)
        if not depth:
            stray = Lexeme(Form.UNMATCHED, "this bracket closes nothing", closer.start, closer.end)
            return top.append(stray)
        _mark_unclosed(levels, depth + 1)
    opener, *inner = levels.pop()
    pair = opener.text[-1] + closer.text[-1]  # `\{` and `\}` give "{}"
    inner = _finish_content(inner, in_list=True)
    return levels[-1].append(
        Lexeme(Form.BRACKETS, pair, opener.start, closer.end, (inner,), "", opener.spaced)
    )


def _mark_unclosed(levels: list[Lexemes], keep: int) -> None:
    """Keep this many levels, and mark the brackets that opened the others as unmatched."""
    for opener, *inner in levels[keep:]:
        stray = Lexeme(Form.UNMATCHED, "this bracket is never closed", opener.start, opener.end)
        levels[keep - 1] += [stray, *inner]
    del levels[keep:]


def _finish_content(lexemes: Lexemes, *, in_list: bool) -> Lexemes:
    r"""Resolve `\over`, thousands and bars in the content of a group or a pair of brackets."""
    signs = {lexeme.sign for lexeme in lexemes}
    if not signs.isdisjoint(_STACKS):
        middle = next(k for k, lexeme in enumerate(lexemes) if lexeme.sign in _STACKS)
        parts, name = (lexemes[:middle], lexemes[middle + 1 :]), _STACKS[lexemes[middle].sign]
        return [Lexeme(Form.COMMAND, name, lexemes[0].start, lexemes[-1].end, parts)]
    if "," in signs:
        lexemes = _join_thousands(lexemes, in_list=in_list)
    return lexemes if signs.isdisjoint("|‖∣∥") else _pair_bars(lexemes)


def _pair_bars(lexemes: Lexemes) -> Lexemes:
    """Pair the bars. No pair reaches across a relation or a comma."""
    found: Lexemes = []
    start = 0
    for end, lexeme in enumerate(lexemes):
        if lexeme.sign in _BOUNDARIES:
            found += [*_pair_bars_in_run(_join_double_bars(lexemes[start:end])), lexeme]
            start = end + 1
    return found + _pair_bars_in_run(_join_double_bars(lexemes[start:]))


def _join_double_bars(lexemes: Lexemes) -> Lexemes:
    """Make one sign of the `||` in ||x|| and q || p, but not in |a||b| and |x - |y||."""
    shapes = "".join("|" if _BAR_SHAPES.get(x.sign) == "|" else "x" for x in lexemes)
    if "||" not in shapes:
        return lexemes
    found: Lexemes = []
    done = 0
    for match in _DOUBLE_BARS.finditer(shapes):
        for at in [match.start(group) for group in (1, 2, 3) if match[group]]:
            double = sign_at("‖", lexemes[at].start, lexemes[at + 1].end)
            double.spaced = lexemes[at].spaced
            found += [*lexemes[done:at], double]
            done = at + 2
    return found + lexemes[done:]


def _pair_bars_in_run(lexemes: Lexemes) -> Lexemes:
    """Decide whether each bar closes a pair, means "evaluated at", opens a pair or stands alone."""
    # How many single and double bars are still to come.
    ahead = {shape: sum(_BAR_SHAPES.get(x.sign) == shape for x in lexemes) for shape in "|‖"}
    levels: list[Lexemes] = [[]]
    for position, bar in enumerate(lexemes):
        level = levels[-1]
        if not (shape := _BAR_SHAPES.get(bar.sign)):
            level.append(bar)
            continue
        ahead[shape] -= 1
        wants_operand = _wants_operand(levels)
        inside = len(levels) > 1 and _BAR_SHAPES[level[0].sign] == shape
        is_middle = bar.sign != shape or bar.note == "m"  # typed as `\mid` or `\middle|`
        if inside and not wants_operand and bar.note != "l" and level[0].sign == bar.sign:
            opener, *inner = levels.pop()  # the second bar of |x|
            brackets = Lexeme(Form.BRACKETS, shape * 2, opener.start, bar.end, (inner,))
            brackets.spaced = opener.spaced
            levels[-1].append(brackets)
        elif shape == "|" and _has_script(lexemes, position):  # F(x)|_0^1
            level.append(sign_at(tex.EVALUATED_AT, bar.start, bar.end))
        elif ahead[shape] and (wants_operand or (not is_middle and (ahead[shape] % 2 or inside))):
            levels.append([bar])  # the first bar of |x|
        else:
            level.append(_lone_bar(bar))  # P(A | B)
    for opener, *inner in levels[1:]:
        levels[0] += [_lone_bar(opener), *inner]
    return levels[0]


def _wants_operand(levels: list[Lexemes]) -> bool:
    """Whether an operand must come next: at the start, or after an operator or a function."""
    level, in_bars = levels[-1], len(levels) > 1
    if len(level) <= (1 if in_bars else 0):
        return True
    before = level[-1]
    if before.sign in _BEFORE_OPERAND:
        is_placeholder = in_bars and len(level) == 2 and before.sign in ("·", "*")  # as in |·|
        return not is_placeholder
    return before.form is Form.WORD and before.text in tex.FUNCTIONS


def _has_script(lexemes: Lexemes, position: int) -> bool:
    return position + 1 < len(lexemes) and lexemes[position + 1].form is Form.SCRIPT


def _lone_bar(bar: Lexeme) -> Lexeme:
    return sign_at(_LONE_BARS[_BAR_SHAPES[bar.sign]], bar.start, bar.end)


def _join_thousands(lexemes: Lexemes, *, in_list: bool) -> Lexemes:
    """Make one number of `78,100`, but not of the lists `(10,100)` and `1,10,100`."""
    found: Lexemes = []
    position = 0
    while position < len(lexemes):
        first, end = lexemes[position], position + 1
        while _is_tight_comma(lexemes[end - 1 : end + 2]):
            end += 2
        head, *groups = [number.text for number in lexemes[position:end:2]]
        before_dots = end + 1 < len(lexemes) and lexemes[end + 1].sign == "…"
        if groups and not before_dots and _is_one_number(head, groups, in_list=in_list):
            digits, last = "".join([head, *groups]), lexemes[end - 1]
            found.append(Lexeme(Form.NUMBER, digits, first.start, last.end, (), "", first.spaced))
        else:
            found += lexemes[position:end]
        position = end
    return found


def _is_one_number(head: str, groups: list[str], *, in_list: bool) -> bool:
    """Whether these are groups of thousands. Where a list may stand, one must start with 0."""
    return (
        len(head) <= 3
        and head.isdecimal()
        and head[0] != "0"
        and all(len(group.partition(".")[0]) == 3 for group in groups)
        and "".join([head, *groups[:-1]]).isdecimal()
        and (not in_list or any(group[0] == "0" for group in groups))
    )


def _is_tight_comma(three: Lexemes) -> bool:
    """Whether these are two numbers with only a comma between them."""
    if len(three) < 3 or three[1].sign != ",":
        return False
    before, _, after = three
    return before.form is after.form is Form.NUMBER and before.end + 1 == after.start
