r"""The lowest level of the parser: the tree of one lexeme, and of the scripts on it.

A *primary* is a letter, number, fraction, pair of brackets, matrix or the like. What it holds is a
formula again, so these functions call back into the whole parser through `BaseParser`.

A *lexeme* is one such item before it is parsed. Its `form` is its kind, its `parts` are the lexemes
inside it, and its `sign` is "" unless it is a sign. A *script* is a subscript or superscript, and a
*mark* is an accent or a type face. `\hat{x}_i^2` has a MARK and two SCRIPT lexemes: `parse_primary`
makes Marked(x) of the first, and `attach_scripts` makes that Sup(Sub(Marked(x), i), 2). What cannot
be read becomes an `Opaque` node.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import replace

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.brackets import pair_brackets
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes, Tape, split_at, strip_signs
from sharpen_sym.syntax.tree import (
    Bracket,
    Cases,
    Empty,
    Grid,
    GridRow,
    Letter,
    Listed,
    Marked,
    Node,
    Opaque,
    Sign,
    Sub,
    Sup,
)

ENDS_TOO_SOON = "the formula ends too soon"
_UNPRINTED = (tex.SPACES | tex.IGNORED | {tex.QUAD}) - {" "}
_LEAVES: dict[Form, type[Node]] = {
    Form.LETTER: Letter,
    Form.NUMBER: tree.Number,
    Form.WORD: tree.Word,
    Form.TEXT: tree.Word,
    Form.NAME: tree.Name,
    Form.COMPUTED: tree.Computed,
    Form.SYMBOL: Sign,
}
_COMMANDS: dict[str, type[Node]] = {
    "frac": tree.Fraction,
    "binom": tree.Binomial,
    "sqrt": tree.Radical,
}
# Signs that are a superscript of their own, beside others.
_DECORATIONS = frozenset("′*†⊤")
_MAX_SCRIPTS = 8
_INDEX_LOOKAHEAD = 20  # lexemes of a subscript that are searched, which keeps the time linear
_ARITHMETIC = tex.PLUSES | tex.RELATIONS  # in a script, beside which a dot multiplies
_MATRIX_BARS = {"vmatrix": "||", "Vmatrix": "‖‖"}
_OTHERWISE = re.compile(r"(?:otherwise|else|o\.?/?w\b|sonst|sinon)", re.IGNORECASE)
_IF = re.compile(r"(?:if|for|when|where|whenever|for all)[,:]?", re.IGNORECASE)


class BaseParser(ABC):
    """What the lower levels of the parser need from the whole. `parser.Parser` implements it."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.depth = 0
        self.problems: dict[Node, tuple[int, str]] = {}  # of each `Opaque`: where, and what

    @abstractmethod
    def group(self, lexemes: Lexemes, at: int, *, in_script: bool = False) -> Node:
        """Parse the content of a TeX group. If it has none, the result is `Empty` at token `at`."""

    @abstractmethod
    def content(self, lexemes: Lexemes, at: int) -> Node:
        """Parse as `group` does, for lexemes whose brackets are already paired."""

    @abstractmethod
    def clause(self, lexemes: Lexemes) -> Node:
        """Parse lexemes that stand in no bracket, where a list may be a side of a relation."""

    def opaque(self, start: int, end: int, problem: str = "", at: int | None = None) -> Node:
        """Make an `Opaque` of a range of tokens, and record the problem, found at token `at`."""
        tape, text = self.tape, ""
        texts = [piece for piece in tape.texts[start:end] if piece not in _UNPRINTED]
        for piece, following in zip(texts, [*texts[1:], ""], strict=False):
            if piece != " " or (text[-1:].isalpha() and following[:1].isalpha()):
                text += piece
                if piece[0] == "\\" and following.isalpha():
                    text += " "
        letters = [
            Letter(text=tape.letters[k], span=(k, k + 1))
            for k in range(start, end)
            if k in tape.letters
        ]
        node = Opaque(*letters, text=text, span=(start, end))
        problem = problem or f"cannot read {text[:30]} here"
        self.problems.setdefault(node, (start if at is None else at, problem))
        return node


def parse_primary(lexeme: Lexeme, parser: BaseParser) -> Node:
    """Return the tree of one lexeme, without its scripts."""
    form, text, span = lexeme.form, lexeme.text, (lexeme.start, lexeme.end)
    if leaf := _LEAVES.get(form):
        return leaf(text=text, span=span)
    if form is Form.BRACKETS:
        return _parse_brackets(lexeme, parser)
    if form is Form.TABLE:
        return _parse_environment(lexeme, parser)
    if form is Form.SIGN and text in tex.SYMBOLS:
        return Sign(text=text.replace("⋮", "…"), span=span)
    if form not in (Form.MARK, Form.COMMAND, Form.GROUP):
        return parser.opaque(*span, text if form is Form.ERROR else "")
    multinomial = text == "binom"
    parts = [parser.group(part, lexeme.end, in_script=multinomial) for part in lexeme.parts]
    if any(isinstance(part, Empty) for part in parts):
        return parser.opaque(*span, ENDS_TOO_SOON, lexeme.end)
    if form is Form.MARK:
        return _apply_mark(text, parts[0], span)
    if text == "atop":
        return Listed(*parts, text=",", span=span)
    return parts[0] if form is Form.GROUP else _COMMANDS[text](*parts, span=span)


def _parse_brackets(brackets: Lexeme, parser: BaseParser) -> Node:
    span, inside = (brackets.start, brackets.end), brackets.parts[0]
    if brackets.text in ("()", "[]") and (row := _parse_spaced_row(inside, parser)):
        return Grid(row, span=span)
    inner = parser.content(inside, brackets.start + 1)
    if len(inside) == 1 and brackets.text in ("()", "[]"):
        if isinstance(inner, Grid) and inside[0].text in ("array", "matrix", "smallmatrix"):
            return Grid(*inner.args, span=span)
        if inside[0].text == "atop":
            return tree.Binomial(*inner.args, span=span) if len(inner.args) == 2 else inner
    return Bracket(inner, text=brackets.text, span=span)


def _apply_mark(mark: str, inner: Node, span: tree.Span) -> Node:
    """Put an accent or face on the letter inside any scripts. But a bar over x² stays over both."""
    passes_script = isinstance(inner, Sub) or (
        isinstance(inner, Sup) and (mark in ("hat", "tilde") or not _is_power(inner.script))
    )
    if passes_script and isinstance(stem(inner), Letter | tree.Word):
        base, script = inner.args
        return type(inner)(_apply_mark(mark, base, base.span), script, span=span)
    return Marked(inner, text=mark, span=span)


def _is_power(script: Node) -> bool:
    return not isinstance(script, Sign | Bracket)


def stem(node: Node) -> Node:
    """Return the node without its marks and scripts."""
    while isinstance(node, Sub | Sup | Marked):
        node = node.inner if isinstance(node, Marked) else node.base
    return node


def scripts_end(lexemes: Lexemes, at: int) -> int:
    """Return the position after the scripts and primes that start at `at`."""
    while at < len(lexemes) and (lexemes[at].form is Form.SCRIPT or lexemes[at].sign == "′"):
        at += 1
    return at


def attach_scripts(base: Node, start: int, scripts: Lexemes, parser: BaseParser) -> Node:
    """Attach subscripts, and then superscripts, to a base that starts at token `start`."""
    end = scripts[-1].end
    # A "closed" script has `{}` after it, so another may follow: `x^a{}^b`.
    raised = [script for script in scripts if script.text == "^" and script.note != "closed"]
    if len(raised) > 1 or len(scripts) > _MAX_SCRIPTS:
        at = (raised[1:] or scripts)[0].start
        return parser.opaque(start, end, "a double superscript is not read", at)
    reached = base.span[1]
    for script in scripts:
        if script.text == "_":
            reached = script.end
            base = _attach_subscript(base, parse_subscript(script, parser), (start, reached))
    for script in scripts:
        if script.text != "_":
            above = _parse_superscripts(script, parser)
            for node in above:
                stop = script.end if node is above[-1] else node.span[1]
                base = Sup(base, node, span=(start, max(reached, stop)))
    return base


def _attach_subscript(node: Node, script: Node, span: tree.Span) -> Node:
    """Attach a subscript, inside any superscript that a letter already has."""
    if isinstance(node, Sup) and isinstance(node.base, Letter | Marked):
        return Sup(Sub(node.base, script, span=span), node.script, span=span)
    return Sub(node, script, span=span)


def parse_subscript(script: Lexeme, parser: BaseParser) -> Node:
    """Parse a subscript, where a sign may hold an index's place: `y_{i.}`, `X_{:j}`, `n_{+j}`."""
    inner = script.parts[0]
    if len(inner) > 1 or (inner and inner[0].sign in (":", "…")):
        inner = [part for k in range(len(inner)) for part in _as_index(inner, k)]
    return parser.group(inner, script.end, in_script=True)


def _as_index(inner: Lexemes, position: int) -> Lexemes:
    """Return one lexeme of a subscript, made into symbols if it holds the place of indices."""
    lexeme = inner[position]
    if not (sign := lexeme.sign):
        return [lexeme]
    # Each end of the subscript counts as a comma.
    before = inner[position - 1].sign if position else ","
    after = inner[position + 1].sign if position + 1 < len(inner) else ","
    lacks_operand = after in (",", "+") or (before in (",", "+") and sign != "-")
    if sign == "…":  # Outside a list, each dot that was typed singly stands for one index.
        in_list = any(other.sign == "," for other in inner[:_INDEX_LOOKAHEAD])
        dots = 0 if in_list else lexeme.note.count(".")
        return [_placeholder(lexeme)] * dots if dots else [lexeme]
    if sign == "." or (sign in (":", "·") and lacks_operand):  # y_{i.}, X_{:j}
        return [_placeholder(lexeme)]
    if sign == "·" and not any(other.sign in _ARITHMETIC for other in inner[1:_INDEX_LOOKAHEAD]):
        return [_placeholder(lexeme)]  # y_{i·k}, but not y_{i·k+1}
    if sign in tex.OPERATORS and lacks_operand:  # n_{+j}
        return [replace(lexeme, form=Form.SYMBOL, sign="")]
    return [lexeme]


def _placeholder(sign: Lexeme) -> Lexeme:
    return replace(sign, form=Form.SYMBOL, text="·", sign="")


def _parse_superscripts(script: Lexeme, parser: BaseParser) -> list[Node]:
    r"""Parse a superscript into one or more: `x^{*\top}` and `x^{\prime 2}` have two each."""
    if script.sign:
        return [Sign(text="′", span=(script.start, script.end))]
    inner = script.parts[0]
    if inner and inner[-1].text == "T" and inner[-1].note == "upright":
        last = inner[-1]
        inner = [*inner[:-1], replace(last, form=Form.SIGN, text="⊤", sign="⊤")]
    # inner[first:last_kept] stays one superscript. Each decoration outside it becomes its own.
    first, last_kept = 0, len(inner)
    while first < min(last_kept, 4) and inner[first].sign in _DECORATIONS:
        first += 1
    # The minus of X^{-⊤} belongs to the transpose.
    if last_kept > first + 1 and inner[-1].sign in _DECORATIONS and not inner[-2].sign:
        is_primed_letter = inner[-1].sign == "′" and inner[-2].form is Form.LETTER
        if not is_primed_letter:
            last_kept -= 1
    runs = [*([x] for x in inner[:first]), inner[first:last_kept], inner[last_kept:]]
    found = [parser.group(run, script.end, in_script=True) for run in runs if run]
    return found or [Empty(span=(script.end, script.end))]


def _parse_environment(table: Lexeme, parser: BaseParser) -> Node:
    """Parse a matrix, a list of cases, or an environment that only arranges rows."""
    name, span = table.text, (table.start, table.end)
    if name in tex.ARRANGEMENTS:
        return parser.group(strip_signs(table.parts[0]), table.end)
    rows = [row for row in split_at(table.parts[0], [tex.ROW]) if strip_signs(row)]
    if not rows:
        return parser.opaque(*span)
    if name == "subarray":
        items = [parser.group(strip_signs(row), table.end, in_script=True) for row in rows]
        return Listed(*items, text=",", span=span) if len(items) > 1 else items[0]
    if "cases" in name:
        return Cases(
            *(_parse_case(strip_signs(pair_brackets(row)) or row, parser) for row in rows),
            span=span,
        )
    if not name.endswith(("matrix", "array")):
        return parser.opaque(*span, f"cannot read the environment {name}")
    rows = [row for row in rows if not _is_row_of_bars(row)] or rows
    grid = Grid(*(_parse_row(row, parser) for row in rows), span=span)
    return Bracket(grid, text=_MATRIX_BARS[name], span=span) if name in _MATRIX_BARS else grid


def _is_row_of_bars(row: Lexemes) -> bool:
    """Whether a row has only the bars that show that a matrix's entries are columns."""
    signs = {lexeme.sign for lexeme in row} - tex.LAYOUT - {"…"}
    return bool(signs) and signs <= {"|", tex.GIVEN, "↑", "↓"}


def _parse_spaced_row(inside: Lexemes, parser: BaseParser) -> Node | None:
    r"""Parse the blocks of `[X \quad Z]`. Return None if the content is not of that form."""
    if not any(lexeme.sign == tex.QUAD for lexeme in inside):
        return None
    cells = [cell for cell in split_at(inside, [tex.QUAD]) if cell]
    if len(cells) < 2 or any(
        x.is_connective or x.sign not in ("", "′", "…", tex.QUAD) for x in inside
    ):
        return None
    return GridRow(
        *(parser.content(cell, 0) for cell in cells), span=(inside[0].start, inside[-1].end)
    )


def _parse_row(row: Lexemes, parser: BaseParser) -> Node:
    cells = [_parse_cell(cell, row[-1].end, parser) for cell in split_at(row, [tex.CELL])]
    return GridRow(*cells, span=(row[0].start, row[-1].end))


def _parse_cell(cell: Lexemes, at: int, parser: BaseParser) -> Node:
    paired = pair_brackets(cell)
    return parser.content(strip_signs(paired) or paired[:1], at)


def _parse_case(row: Lexemes, parser: BaseParser) -> Node:
    """Parse a value and its condition, split at `&` or a word, or else at a wide space or comma."""
    ends = [k for k, x in enumerate(row) if x.sign == tex.CELL or x.is_connective]
    ends = ends or [k for k, x in enumerate(row) if x.sign in (tex.QUAD, ",", ";")] or [len(row)]
    end, span = ends[0], (row[0].start, row[-1].end)
    value, rest = parser.content(strip_signs(row[:end]), span[0]), strip_signs(row[end:])
    rest = strip_signs(rest, [":"])
    if rest and rest[0].form in (Form.TEXT, Form.WORD) and _OTHERWISE.match(rest[0].text):
        return GridRow(value, Empty(span=(rest[0].start, rest[-1].end)), span=span)
    if rest and rest[0].form is Form.TEXT and _IF.fullmatch(rest[0].text):
        rest = strip_signs(rest[1:])
    elif [x.text for x in rest[:2]] == ["i", "f"]:
        rest = strip_signs(rest[2:])
    if not rest:
        return GridRow(value, parser.opaque(*span, "this case has no condition"), span=span)
    return GridRow(value, _parse_condition(rest, parser), span=span)


def _parse_condition(lexemes: Lexemes, parser: BaseParser) -> Node:
    """Parse a condition. As outside brackets, one relation may have a list: `k = 0, 1, 2`."""
    links = sum(lexeme.sign in tex.RELATIONS for lexeme in lexemes)
    if links == 1 and not any(lexeme.is_connective for lexeme in lexemes):
        return parser.clause(lexemes)
    return parser.content(lexemes, lexemes[0].start)
