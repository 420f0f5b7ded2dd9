"""The tree of one lexeme, and of the scripts on it."""

from dataclasses import replace

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.environments import read_table, spaced_row
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes
from sharpen_sym.syntax.parser_state import ENDS_TOO_SOON, TreeReader
from sharpen_sym.syntax.tree import Bracket, Empty, Grid, Marked, Node, Sign, Sub, Sup

_LEAVES: dict[Form, type[Node]] = {
    Form.LETTER: tree.Letter,
    Form.NUMBER: tree.Number,
    Form.WORD: tree.Word,
    Form.TEXT: tree.Word,
    Form.UNKNOWN: tree.Computed,
    Form.SYMBOL: Sign,
}
_COMMANDS: dict[str, type[Node]] = {
    "frac": tree.Fraction,
    "binom": tree.Binomial,
    "sqrt": tree.Radical,
}
_DECORATIONS = frozenset("′*†⊤")
_MOST_SCRIPTS = 8
_COMPUTING = tex.PLUSES | tex.RELATIONS  # in a script, beside which a dot multiplies


def primary(lexeme: Lexeme, reader: TreeReader) -> Node:
    form, text, span = lexeme.form, lexeme.text, (lexeme.start, lexeme.end)
    if leaf := _LEAVES.get(form):
        return leaf(text=text, span=span)
    if form is Form.FENCE:
        return _bracket(lexeme, reader)
    if form is Form.TABLE:
        return read_table(lexeme, reader)
    if form is Form.SIGN and text in tex.SYMBOLS:
        return Sign(text=text.replace("⋮", "…"), span=span)
    if form not in (Form.MARK, Form.COMMAND, Form.GROUP):
        return reader.opaque(*span, text if form is Form.JUNK else "")
    multinomial = text == "binom"
    parts = [reader.group(part, lexeme.end, in_script=multinomial) for part in lexeme.parts]
    if any(isinstance(part, Empty) for part in parts):
        return reader.opaque(*span, ENDS_TOO_SOON, lexeme.end)
    if form is Form.MARK:
        return _marked(text, parts[0], span)
    if text == "atop":
        return tree.Listed(*parts, text=",", span=span)
    return parts[0] if form is Form.GROUP else _COMMANDS[text](*parts, span=span)


def _bracket(fence: Lexeme, reader: TreeReader) -> Node:
    span, inside = (fence.start, fence.end), fence.parts[0]
    if fence.text in ("()", "[]") and (row := spaced_row(inside, reader)):
        return Grid(row, span=span)
    inner = reader.content(inside, fence.start + 1)
    if len(inside) == 1 and fence.text in ("()", "[]"):
        if isinstance(inner, Grid) and inside[0].text in ("array", "matrix", "smallmatrix"):
            return Grid(*inner.args, span=span)
        if inside[0].text == "atop":
            return tree.Binomial(*inner.args, span=span) if len(inner.args) == 2 else inner
    return Bracket(inner, text=fence.text, span=span)


def _marked(mark: str, inner: Node, span: tree.Span) -> Node:
    """A mark goes to its letter. But a bar over a square is no square of a mean."""
    through = isinstance(inner, Sub) or (
        isinstance(inner, Sup) and (mark in ("hat", "tilde") or not _is_power(inner.args[1]))
    )
    if through and isinstance(stem(inner), tree.Letter | tree.Word):
        base, script = inner.args
        return type(inner)(_marked(mark, base, base.span), script, span=span)
    return Marked(inner, text=mark, span=span)


def _is_power(script: Node) -> bool:
    return not isinstance(script, Sign | Bracket)


def stem(node: Node) -> Node:
    """What is left without marks and scripts."""
    while isinstance(node, Sub | Sup | Marked):
        node = node.args[0]
    return node


def scripts_end(lexemes: Lexemes, at: int) -> int:
    while at < len(lexemes) and (lexemes[at].form is Form.SCRIPT or lexemes[at].sign == "′"):
        at += 1
    return at


def scripted(base: Node, start: int, scripts: Lexemes, reader: TreeReader) -> Node:
    """The base, which starts at `start`, with its subscripts and then its superscripts."""
    end = scripts[-1].end
    raised = [script for script in scripts if script.text == "^" and script.note != "closed"]
    if raised[1:] or len(scripts) > _MOST_SCRIPTS:
        at = (raised[1:] or scripts)[0].start
        return reader.opaque(start, end, "a double superscript is not read", at)
    reached = base.span[1]
    for script in scripts:
        if script.text == "_":
            reached = script.end
            base = _lowered(base, subscript(script, reader), (start, reached))
    for script in scripts:
        if script.text != "_":
            above = _superscripts(script, reader)
            for node in above:
                stop = script.end if node is above[-1] else node.span[1]
                base = Sup(base, node, span=(start, max(reached, stop)))
    return base


def _lowered(base: Node, script: Node, span: tree.Span) -> Node:
    if isinstance(base, Sup) and isinstance(base.args[0], tree.Letter | Marked):
        return Sup(Sub(base.args[0], script, span=span), base.args[1], span=span)
    return Sub(base, script, span=span)


def subscript(script: Lexeme, reader: TreeReader) -> Node:
    """A dot, a colon or a spare sign holds the place of an index: `y_{i.}`, `X_{:j}`, `n_{+j}`."""
    inner = script.parts[0]
    if len(inner) > 1 or (inner and inner[0].sign in (":", "…")):
        inner = [part for k in range(len(inner)) for part in _as_index(inner, k)]
    return reader.group(inner, script.end, in_script=True)


def _as_index(inner: Lexemes, position: int) -> Lexemes:
    lexeme = inner[position]
    if not (sign := lexeme.sign):
        return [lexeme]
    before = inner[position - 1].sign if position else ","
    after = inner[position + 1].sign if position + 1 < len(inner) else ","
    spare = after in (",", "+") or (before in (",", "+") and sign != "-")
    listed = sign == "…" and any(other.sign == "," for other in inner[:20])
    dots = 0 if listed or sign != "…" else lexeme.note.count(".")
    computed = sign == "·" and any(other.sign in _COMPUTING for other in inner[1:20])
    if dots or (sign in (".", "·") and not computed) or (sign in (":", "·") and spare):
        return [replace(lexeme, form=Form.SYMBOL, text="·", sign="")] * (dots or 1)
    return [
        replace(lexeme, form=Form.SYMBOL, sign="") if sign in tex.OPERATORS and spare else lexeme
    ]


def _superscripts(script: Lexeme, reader: TreeReader) -> list[Node]:
    r"""`x^{*\top}` and `x^{\prime 2}` have two superscripts each."""
    if script.sign:
        return [Sign(text="′", span=(script.start, script.end))]
    inner = script.parts[0]
    if inner and inner[-1].text == "T" and inner[-1].note == "upright":
        last = inner[-1]
        inner = [*inner[:-1], replace(last, form=Form.SIGN, text="⊤", sign="⊤")]
    first, last_kept = 0, len(inner)
    while first < min(last_kept, 4) and inner[first].sign in _DECORATIONS:
        first += 1
    # The minus of X^{-⊤} belongs to the transpose.
    if last_kept > first + 1 and inner[-1].sign in _DECORATIONS and not inner[-2].sign:
        last_kept -= inner[-1].sign != "′" or inner[-2].form is not Form.LETTER
    runs = [*([x] for x in inner[:first]), inner[first:last_kept], inner[last_kept:]]
    found = [reader.group(run, script.end, in_script=True) for run in runs if run]
    return found or [Empty(span=(script.end, script.end))]
