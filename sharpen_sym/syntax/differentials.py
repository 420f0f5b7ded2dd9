"""The d and ∂ of derivatives and integrals."""

from typing import NamedTuple

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import fenced
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes
from sharpen_sym.syntax.parser_state import TreeReader
from sharpen_sym.syntax.primaries import scripts_end
from sharpen_sym.syntax.tree import Bracket, Derivative, Empty, Juxtaposed, Node, Number, Sup

_HIGHEST_ORDER = 20
_LONGEST_TOP = 12


class Halves(NamedTuple):
    """The two halves of a derivative, each starting with its d or ∂."""

    top: Lexemes
    bottom: Lexemes


def is_d(lexeme: Lexeme) -> bool:
    return lexeme.text == "d" and lexeme.form is Form.LETTER


def starts_differential(lexemes: Lexemes, at: int) -> bool:
    if at + 1 >= len(lexemes) or not is_d(lexemes[at]):
        return False
    name = lexemes[at + 1]
    if name.form is Form.FENCE:
        # In `\int f \, d(x + 1)`, d is set apart and nothing more follows.
        apart = lexemes[at].spaced or lexemes[at].note == "upright"
        return apart and all(x.sign in tex.PLUSES for x in lexemes[at + 2 : at + 3])
    named = name.form in (Form.LETTER, Form.MARK, Form.WORD, Form.TEXT) and not is_d(name)
    return named and (lexemes[at].note == "upright" or not name.spaced or at + 2 == len(lexemes))


def stacked_quotient(fraction: Lexeme) -> Halves | None:
    top, bottom = fraction.parts
    if not (top and bottom[1:] and top[0].text == bottom[0].text):
        return None
    if top[0].sign != "∂" and not (is_d(top[0]) and is_d(bottom[0])):
        return None
    top, bottom = fenced(top), fenced(bottom)
    if not top[0].sign and (
        any(x.sign in tex.OPERATORS or x.text == "_" for x in top[1:2])
        or any(x.sign in tex.OPERATORS for x in bottom)
        or all(x.form in (Form.SCRIPT, Form.NUMBER) for x in bottom[1:])
        or bottom[1].text == "_"
        # d/(d(d+1)) has a number called d.
        or (bottom[1].form is Form.FENCE and any(map(is_d, bottom[1].parts[0])))
    ):
        return None
    return Halves(top, bottom)


def slashed_quotient(lexemes: Lexemes, at: int) -> Halves | None:
    r"""`\partial f / \partial x` or `dy/dx`, from here on."""
    mark = lexemes[at].text
    for slash in range(at + 1, min(at + _LONGEST_TOP, len(lexemes))):
        if lexemes[slash].sign in tex.OPERATORS or lexemes[slash].text == mark:
            break
    else:
        return None
    if lexemes[slash].sign != "/" or lexemes[at + 1].text == "_":
        return None
    end = slash + 1
    while end + 1 < len(lexemes) and lexemes[end].text == mark:
        if mark == "d" and not starts_differential(lexemes, end):
            break
        name = scripts_end(lexemes, end + 1)
        end = min(scripts_end(lexemes, name + 1), len(lexemes))
        if lexemes[at + 1].text != "^":
            break
    return Halves(lexemes[at:slash], lexemes[slash + 1 : end]) if end > slash + 1 else None


def bracketed_operator(fence: Lexeme) -> Halves | None:
    r"""The operator of `(\partial/\partial x) f`."""
    inner = fence.parts[0]
    if fence.text != "()" or not inner or inner[0].text not in ("d", "∂"):
        return None
    quotient = slashed_quotient(inner, 0)
    if not quotient or len(quotient.top) + len(quotient.bottom) + 1 < len(inner):
        return None
    return quotient if scripts_end(quotient.top, 1) == len(quotient.top) else None


def derivative_parts(quotient: Halves, reader: TreeReader) -> tuple[Node, list[Node]] | None:
    """The body, which may be `Empty`, and a variable for each order; unless the orders disagree."""
    top, bottom = quotient
    order, top = _ordered(top, reader)
    starts = [k for k, x in enumerate(bottom) if x.text == bottom[0].text]
    written: list[Node] = []
    for start, end in zip(starts, [*starts[1:], len(bottom)], strict=True):
        repeats, name = _ordered(bottom[start:end], reader)
        if not name or not (copies := repeated(reader.content(name, 0), repeats)):
            return None
        written += copies
    variables = _variables(written, order)
    return None if variables is None else (reader.content(top, quotient.top[-1].end), variables)


def _ordered(lexemes: Lexemes, reader: TreeReader) -> tuple[Node, Lexemes]:
    """The power of the first lexeme, and what follows that."""
    if lexemes[1:] and lexemes[1].text == "^" and lexemes[1].form is Form.SCRIPT:
        return reader.group(lexemes[1].parts[0], lexemes[1].end), lexemes[2:]
    return Empty(), lexemes[1:]


def _count(order: Node) -> int | None:
    if isinstance(order, Empty):
        return 1
    whole = isinstance(order, Number) and order.text.isdecimal() and len(order.text) < 3
    return int(order.text) if whole and 0 < int(order.text) <= _HIGHEST_ORDER else None


def repeated(variable: Node, order: Node) -> list[Node] | None:
    """The variable once for each order. Derivatives in it would make the tree grow as a power."""
    if any(isinstance(part, Derivative) for part in variable.walk()):
        return None
    return [variable] * (_count(order) or 0) or None


def _variables(written: list[Node], order: Node) -> list[Node] | None:
    """In ∂σ² the power is an order only if the top asks for one."""
    count = _count(order)
    if count is None:
        return written if all(isinstance(variable, Sup) for variable in written) else None
    if len(written) < count:
        written = [
            factor
            for variable in written
            for factor in (variable.args if isinstance(variable, Juxtaposed) else [variable])
        ]
    variables: list[Node] = []
    spare = count - len(written)
    for variable in written:
        copies = repeated(*variable.args) if isinstance(variable, Sup) else None
        if not copies or len(copies) - 1 > spare:
            copies = [variable]
        spare -= len(copies) - 1
        variables += [x.args[0] if isinstance(x, Bracket) and x.text == "()" else x for x in copies]
    return None if spare else variables
