"""Decide what each bar and unprinted bracket does, and drop what only lays out the rows."""

from sharpen_sym.model.errors import FormulaError
from sharpen_sym.reading.latex.tokens import Kind, Token
from sharpen_sym.reading.latex.vocabulary import BRACKETS, CLOSERS, RELATION_SIGNS

DEEPEST = 40
LAYOUT_SIGNS = frozenset(["&", "\\\\", r"\quad"])
EVALUATED_AT = r"\at"  # the bar of `F(x) \big|_a^b`

_BEFORE_OPERAND = {*BRACKETS, *RELATION_SIGNS, "+", "-", "*", "/", ",", "^", "_", "∣", "&"}


def resolve(tokens: list[Token], text: str) -> list[Token]:
    """Tokens in which every bracket has a partner, and `|` is a bracket, `∣` or `EVALUATED_AT`."""
    tokens = _without_layout(tokens)
    levels: list[tuple[int, list[int]]] = [(-1, [])]  # each open bracket, and the bars inside it
    for position, token in enumerate(tokens):
        opener = tokens[levels[-1][0]].text if levels[1:] else ""
        if token.text == "|" and opener == r"\lvert" and token.note.endswith("r"):
            token = tokens[position] = token._replace(text=r"\rvert")
        if token.text == r"\rvert" and opener not in (r"\lvert", r"\left."):
            token = tokens[position] = token._replace(text="|")
        if token.text in BRACKETS:
            levels.append((position, []))
        elif token.text in CLOSERS:
            if not opener or (opener == "{") != (token.text == "}"):
                raise FormulaError("this bracket closes nothing", text, token.start)
            _resolve_bars(tokens, levels.pop()[1])
        elif token.text == "|":
            levels[-1][1].append(position)
        if len(levels) > DEEPEST:
            raise FormulaError(f"brackets nest more than {DEEPEST} deep", text, token.start)
    if levels[1:]:
        raise FormulaError("this bracket is never closed", text, tokens[levels[-1][0]].start)
    _resolve_bars(tokens, levels[0][1])
    return tokens


def _without_layout(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    environments, broken = 0, False
    for token in tokens:
        environments += (token.text == r"\begin") - (token.text == r"\end")
        previous = kept[-1].text if kept else ""
        if token.text == r"\quad" or (token.text in LAYOUT_SIGNS and not environments):
            broken = True
            continue
        if broken and (previous, token.text) == (r"\right.", r"\left."):
            kept.pop()  # one pair of brackets, broken over two rows
            continue
        if (
            token.text == r"\left."
            and [t.text for t in kept[-2:-1]] == [r"\right."]
            and kept[-1].spaced
        ):
            del kept[-2]  # likewise, with the sign outside
            continue
        # A sign may be repeated on the next row.
        if not (broken and token.text == previous and previous in ("+", "*")):
            kept.append(token._replace(spaced=True) if broken else token)
        broken = False
    return kept


def _resolve_bars(tokens: list[Token], bars: list[int]) -> None:
    opened: list[int] = []
    roles: dict[int, str] = {}
    for count, position in enumerate(bars, 1):
        before = roles.get(position - 1, tokens[position - 1].text) if position else "("
        after = tokens[position + 1].text if position + 1 < len(tokens) else ""
        wants_operand = before in _BEFORE_OPERAND or tokens[position - 1].kind is Kind.PROSE
        if opened and not wants_operand:
            opened.pop()
            roles[position] = r"\rvert"
        elif after in ("_", "^"):
            roles[position] = EVALUATED_AT
        elif (
            count < len(bars)
            and (wants_operand or (len(bars) - count) % 2)
            and (wants_operand or after != "|")
        ):
            opened.append(position)
            roles[position] = r"\lvert"
    for position in bars:
        role = "∣" if position in opened else roles.get(position, "∣")
        tokens[position] = tokens[position]._replace(text=role)
