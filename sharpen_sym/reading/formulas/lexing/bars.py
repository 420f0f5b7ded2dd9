"""Decide what each bar does: it encloses, it says "given", or it evaluates."""

import re

from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lexemes import Form, Lexeme, Lexemes, sign_at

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
