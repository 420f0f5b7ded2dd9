"""Pair the brackets among the lexemes of one group."""

import re

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.lexemes import DEEPEST, TOO_DEEP, Form, Lexeme, Lexemes, sign_at, trimmed
from sharpen_sym.syntax.spellings import CELL, QUAD, RELATIONS, ROW, SIDES

_SHAPES = {"|": "|", tex.GIVEN: "|", "‖": "‖", tex.AGAINST: "‖"}
_ALONE = {"|": tex.GIVEN, "‖": tex.AGAINST}
_DOUBLES = re.compile(r"\|x+\||(\|\|)x+(\|\|)|^x+(\|\|)x+$")
_BOUNDARIES = tex.RELATIONS | tex.CONSEQUENCES | {",", ";", ":", tex.QUAD}
_BEFORE_OPERAND = tex.OPERATORS | tex.LAYOUT | tex.LARGE | {tex.GIVEN, tex.AGAINST, "∫"}


def with_bars_paired(lexemes: Lexemes) -> Lexemes:
    """No pair of bars reaches across a relation or a comma."""
    found: Lexemes = []
    start = 0
    for end, lexeme in enumerate(lexemes):
        if lexeme.sign in _BOUNDARIES:
            found += [*_paired(_with_doubles(lexemes[start:end])), lexeme]
            start = end + 1
    return found + _paired(_with_doubles(lexemes[start:]))


def _with_doubles(lexemes: Lexemes) -> Lexemes:
    """`||` is one sign in ||x|| and q || p, but two in |a||b| and |x - |y||."""
    shapes = "".join("|" if _SHAPES.get(x.sign) == "|" else "x" for x in lexemes)
    found: Lexemes = []
    done = 0
    for match in _DOUBLES.finditer(shapes) if "||" in shapes else ():
        for at in filter((-1).__lt__, map(match.start, (1, 2, 3))):
            found += [*lexemes[done:at], sign_at("‖", lexemes[at].start, lexemes[at + 1].end)]
            found[-1].spaced, done = lexemes[at].spaced, at + 2
    return found + lexemes[done:]


def _paired(lexemes: Lexemes) -> Lexemes:
    ahead = {shape: sum(_SHAPES.get(x.sign) == shape for x in lexemes) for shape in "|‖"}
    levels: list[Lexemes] = [[]]  # each but the first starts with its open bar
    for position, bar in enumerate(lexemes):
        level = levels[-1]
        if not (shape := _SHAPES.get(bar.sign)):
            level.append(bar)
            continue
        ahead[shape] -= 1
        before = level[-1] if len(level) > (len(levels) > 1) else None
        wants_operand = before is None or (before.sign in _BEFORE_OPERAND and len(level) != 2)
        wants_operand = wants_operand or (before is not None and _is_waiting(before, levels))
        scripted = [x.form for x in lexemes[position + 1 : position + 2]] == [Form.SCRIPT]
        inside = len(levels) > 1 and _SHAPES[level[0].sign] == shape
        lone = bar.sign != shape or bar.note == "m"
        if inside and not wants_operand and bar.note != "l" and (level[0].sign == bar.sign):
            opener, *inner = levels.pop()
            fence = Lexeme(Form.FENCE, shape * 2, opener.start, bar.end, (inner,))
            fence.spaced = opener.spaced
            levels[-1].append(fence)
        elif scripted and shape == "|":
            level.append(sign_at(tex.AT, bar.start, bar.end))
        elif ahead[shape] and (wants_operand or (not lone and (ahead[shape] % 2 or inside))):
            levels.append([bar])
        else:
            level.append(sign_at(_ALONE[shape], bar.start, bar.end))
    for opener, *inner in levels[1:]:
        levels[0] += [sign_at(_ALONE[_SHAPES[opener.sign]], opener.start, opener.end), *inner]
    return levels[0]


def _is_waiting(before: Lexeme, levels: list[Lexemes]) -> bool:
    r"""After a sign or a function, an operand is due. But the dot of `|\cdot|` is one."""
    if before.sign in _BEFORE_OPERAND:
        return len(levels) == 1 or before.sign not in ("·", "*")
    return before.form is Form.WORD and before.text in tex.FUNCTIONS


_CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", "⟨": "⟩", "⌊": "⌋", "⌈": "⌉"}
_CLOSERS |= {"left|": "right|", "left‖": "right‖", "left.": "right.|"}
_CLOSING = frozenset(_CLOSERS.values())
_HALF_OPEN = (("(", "]"), ("[", ")"))
_ANGLES = {"<": "⟨", ">": "⟩"}
_NOTABLE = frozenset([*_CLOSERS, *_CLOSING, *"|‖∣∥.<>,", r"\over", r"\choose", r"\atop"])
_STACKS = {r"\over": "frac", r"\choose": "binom", r"\atop": "atop"}


def fenced(lexemes: Lexemes, *, in_script: bool = False) -> Lexemes:
    """Each pair of brackets becomes one lexeme. Groups are left for when they are read."""
    notable = _NOTABLE.intersection([lexeme.sign for lexeme in lexemes])
    if not notable:
        return lexemes
    levels: list[Lexemes] = [[]]  # each but the first starts with its open bracket
    lexemes = _with_sized_pairs(lexemes)
    for position, lexeme in enumerate(lexemes):
        if lexeme.sign in _CLOSERS and len(levels) == DEEPEST:
            levels[-1].append(Lexeme(Form.STRAY, TOO_DEEP, lexeme.start, lexeme.end))
        elif lexeme.sign in _CLOSERS:
            levels.append([lexeme])
        elif lexeme.sign in _CLOSING:
            _close(levels, lexeme)
        else:
            if lexeme.sign == ROW and _starts_step(lexemes[position + 1 : position + 5]):
                _abandon(levels, 1)
            levels[-1].append(lexeme)
    _abandon(levels, 1)
    return _finished(levels[0], listing=in_script) if notable - _CLOSERS.keys() else levels[0]


def _starts_step(row: Lexemes) -> bool:
    return next((x.sign in RELATIONS for x in row if x.sign not in (CELL, QUAD)), False)


def _with_sized_pairs(lexemes: Lexemes) -> Lexemes:
    r"""Settle `\left` and `\right`. An unprinted bracket mostly just breaks a row, and goes."""
    found: Lexemes = []
    opened: list[int] = []
    for position, lexeme in enumerate(lexemes):
        if lexeme.note in SIDES and lexeme.sign in _ANGLES:
            lexeme = sign_at(_ANGLES[lexeme.sign], lexeme.start, lexeme.end, lexeme.note)
        found.append(lexeme)
        if lexeme.note == "left":
            opened.append(len(found) - 1)
        elif lexeme.note == "right" and opened:
            left = found[first := opened.pop()]
            pair = left.sign + lexeme.sign
            scripted = [x.form for x in lexemes[position + 1 : position + 2]] == [Form.SCRIPT]
            if pair in ("||", "‖‖") or (pair == ".|" and scripted):
                left.sign, lexeme.sign = "left" + left.sign, "right" + pair.removeprefix(pair[1])
            elif pair in (r"\{.", r".\}") and len(found) - first < 8:
                inner = trimmed(found[first + 1 : -1])
                if [x.form for x in inner] == [Form.TABLE]:
                    found[first:] = [
                        Lexeme(Form.TABLE, "cases", left.start, lexeme.end, inner[0].parts)
                    ]
    return [x for x in found if x.sign != "." or x.note not in SIDES]


def _close(levels: list[Lexemes], closer: Lexeme) -> None:
    top = levels[-1]
    half_open = len(levels) > 1 and (top[0].sign, closer.sign) in _HALF_OPEN
    if not (half_open and sum(lexeme.sign == "," for lexeme in top) == 1):
        nearest = range(len(levels) - 1, max(len(levels) - 4, 0), -1)
        depth = next((k for k in nearest if _CLOSERS[levels[k][0].sign] == closer.sign), 0)
        if not depth:
            stray = Lexeme(Form.STRAY, "this bracket closes nothing", closer.start, closer.end)
            return top.append(stray)
        _abandon(levels, depth + 1)
    opener, *inner = levels.pop()
    pair = opener.text[-1] + closer.text[-1]
    inner = _finished(inner, listing=True)
    return levels[-1].append(
        Lexeme(Form.FENCE, pair, opener.start, closer.end, (inner,), "", opener.spaced)
    )


def _abandon(levels: list[Lexemes], keep: int) -> None:
    for opener, *inner in levels[keep:]:
        stray = Lexeme(Form.STRAY, "this bracket is never closed", opener.start, opener.end)
        levels[keep - 1] += [stray, *inner]
    del levels[keep:]


def _finished(lexemes: Lexemes, *, listing: bool) -> Lexemes:
    signs = {lexeme.sign for lexeme in lexemes}
    if not signs.isdisjoint(_STACKS):
        middle = next(k for k, lexeme in enumerate(lexemes) if lexeme.sign in _STACKS)
        parts, name = (lexemes[:middle], lexemes[middle + 1 :]), _STACKS[lexemes[middle].sign]
        return [Lexeme(Form.COMMAND, name, lexemes[0].start, lexemes[-1].end, parts)]
    if "," in signs:
        lexemes = _with_thousands(lexemes, listing=listing)
    return lexemes if signs.isdisjoint("|‖∣∥") else with_bars_paired(lexemes)


def _with_thousands(lexemes: Lexemes, *, listing: bool) -> Lexemes:
    """`78,100` is one number, but `(10,100)` and `1,10,100` are lists."""
    found: Lexemes = []
    position = 0
    while position < len(lexemes):
        first, end = lexemes[position], position + 1
        while _goes_on(lexemes[end - 1 : end + 2]):
            end += 2
        head, *groups = [number.text for number in lexemes[position:end:2]]
        plain = bool(groups) and head.isdecimal() and len(head) < 4 and head[0] != "0"
        plain = plain and all(len(group.partition(".")[0]) == 3 for group in groups)
        plain = plain and "".join([head, *groups[:-1]]).isdecimal()
        plain = plain and [x.sign for x in lexemes[end + 1 : end + 2]] != ["…"]
        if plain and (not listing or any(group[0] == "0" for group in groups)):
            digits, last = "".join([head, *groups]), lexemes[end - 1]
            found.append(Lexeme(Form.NUMBER, digits, first.start, last.end, (), "", first.spaced))
        else:
            found += lexemes[position:end]
        position = end
    return found


def _goes_on(three: Lexemes) -> bool:
    if len(three) < 3 or three[1].sign != ",":
        return False
    before, _, after = three
    return before.form is after.form is Form.NUMBER and before.end + 1 == after.start
