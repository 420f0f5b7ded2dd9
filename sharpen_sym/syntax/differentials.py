r"""Recognises the d and ∂ of derivatives and integrals. A d may also be an ordinary variable.

Three functions find a `Quotient`, one for each way to write it: stacked, with a slash, or in
brackets. `derivative_parts` then parses its body and variables.

The input is *lexemes*: letters, numbers, signs, scripts (`^2`, `_i`) and constructs such as a
fraction, whose `parts` hold more lexemes. For `\frac{∂^2 f}{∂x ∂y}` the quotient's top is `∂^2 f`
and its bottom is `∂x ∂y`. The *order* is 2, the *body* is f, and the variables are [x, y].
"""

from typing import NamedTuple

from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax.brackets import pair_brackets
from sharpen_sym.syntax.lexemes import Form, Lexeme, Lexemes
from sharpen_sym.syntax.primaries import BaseParser, scripts_end
from sharpen_sym.syntax.tree import Bracket, Derivative, Empty, Juxtaposed, Node, Number, Sup

_MAX_ORDER = 20
_MAX_TOP_LEXEMES = 12


class Quotient(NamedTuple):
    """The top and bottom of a derivative, each starting with its d or ∂."""

    top: Lexemes
    bottom: Lexemes


def is_d(lexeme: Lexeme) -> bool:
    return lexeme.text == "d" and lexeme.form is Form.LETTER


def starts_differential(lexemes: Lexemes, at: int) -> bool:
    """Whether the lexeme at `at` is the d of a differential, such as dx."""
    if at + 1 >= len(lexemes) or not is_d(lexemes[at]):
        return False
    name = lexemes[at + 1]
    if name.form is Form.BRACKETS:
        # In `\int f \, d(x + 1)`, d is set apart and nothing more follows.
        apart = lexemes[at].spaced or lexemes[at].note == "upright"
        return apart and all(x.sign in tex.PLUSES for x in lexemes[at + 2 : at + 3])
    named = name.form in (Form.LETTER, Form.MARK, Form.WORD, Form.TEXT) and not is_d(name)
    return named and (lexemes[at].note == "upright" or not name.spaced or at + 2 == len(lexemes))


def stacked_quotient(fraction: Lexeme) -> Quotient | None:
    r"""Return the derivative that a fraction such as `\frac{dy}{dx}` is, or None."""
    top, bottom = fraction.parts
    if not (top and len(bottom) > 1 and top[0].text == bottom[0].text):
        return None
    if top[0].sign != "∂" and not (is_d(top[0]) and is_d(bottom[0])):
        return None
    top, bottom = pair_brackets(top), pair_brackets(bottom)
    # These show that d is a variable: d + 1, d_1 or d².
    if not top[0].sign and (
        any(x.sign in tex.OPERATORS or x.text == "_" for x in top[1:2])
        or any(x.sign in tex.OPERATORS for x in bottom)
        or all(x.form in (Form.SCRIPT, Form.NUMBER) for x in bottom[1:])
        or bottom[1].text == "_"
        # d/(d(d+1)) has a number called d.
        or (bottom[1].form is Form.BRACKETS and any(map(is_d, bottom[1].parts[0])))
    ):
        return None
    return Quotient(top, bottom)


def slashed_quotient(lexemes: Lexemes, at: int) -> Quotient | None:
    r"""Return the derivative such as `\partial f / \partial x` that starts at `at`, or None."""
    mark = lexemes[at].text
    # The top ends at the first operator or the next d or ∂. That must be a slash.
    for slash in range(at + 1, min(at + _MAX_TOP_LEXEMES, len(lexemes))):
        if lexemes[slash].sign in tex.OPERATORS or lexemes[slash].text == mark:
            break
    else:
        return None
    if lexemes[slash].sign != "/" or lexemes[at + 1].text == "_":
        return None
    end = slash + 1
    # Each turn takes one ∂x with its scripts. Only a top with a power, as in ∂²f/∂x∂y, takes more.
    while end + 1 < len(lexemes) and lexemes[end].text == mark:
        if mark == "d" and not starts_differential(lexemes, end):
            break
        name = scripts_end(lexemes, end + 1)
        end = min(scripts_end(lexemes, name + 1), len(lexemes))
        if lexemes[at + 1].text != "^":
            break
    return Quotient(lexemes[at:slash], lexemes[slash + 1 : end]) if end > slash + 1 else None


def bracketed_operator(brackets: Lexeme) -> Quotient | None:
    r"""Return the operator of `(\partial/\partial x) f`, or None if the brackets hold no such."""
    inner = brackets.parts[0]
    if brackets.text != "()" or not inner or inner[0].text not in ("d", "∂"):
        return None
    quotient = slashed_quotient(inner, 0)
    if not quotient or len(quotient.top) + len(quotient.bottom) + 1 < len(inner):
        return None
    return quotient if scripts_end(quotient.top, 1) == len(quotient.top) else None


def derivative_parts(quotient: Quotient, parser: BaseParser) -> tuple[Node, list[Node]] | None:
    """Return the body, perhaps `Empty`, and a variable for each order; None if orders differ."""
    top, bottom = quotient
    order, top = _split_order(top, parser)
    starts = [k for k, x in enumerate(bottom) if x.text == bottom[0].text]
    written: list[Node] = []
    for start, end in zip(starts, [*starts[1:], len(bottom)], strict=True):
        repeats, name = _split_order(bottom[start:end], parser)
        copies = repeat_variable(parser.content(name, 0), repeats) if name else None
        if not copies:
            return None
        written += copies
    variables = _match_order(written, order)
    return None if variables is None else (parser.content(top, quotient.top[-1].end), variables)


def _split_order(lexemes: Lexemes, parser: BaseParser) -> tuple[Node, Lexemes]:
    """Return the power of the leading d or ∂, and the lexemes after it."""
    if len(lexemes) > 1 and lexemes[1].text == "^" and lexemes[1].form is Form.SCRIPT:
        return parser.group(lexemes[1].parts[0], lexemes[1].end), lexemes[2:]
    return Empty(), lexemes[1:]


def _order_as_int(order: Node) -> int | None:
    """Return an order as a number, or None if it is not a small positive integer."""
    if isinstance(order, Empty):
        return 1
    whole = isinstance(order, Number) and order.text.isdecimal() and len(order.text) < 3
    return int(order.text) if whole and 0 < int(order.text) <= _MAX_ORDER else None


def repeat_variable(variable: Node, order: Node) -> list[Node] | None:
    """Return the variable once for each order, or None if that cannot be done.

    A variable that holds derivatives is refused, as the tree would grow exponentially.
    """
    if any(isinstance(part, Derivative) for part in variable.walk()):
        return None
    count = _order_as_int(order)
    return [variable] * count if count else None


def _match_order(written: list[Node], order: Node) -> list[Node] | None:
    """Return as many variables as the top's order asks for, or None if there are not as many.

    The power in ∂σ² is an order only if the top asks for one: ∂²f/∂σ² gives [σ, σ], and
    ∂f/∂σ² gives [σ²].
    """
    count = _order_as_int(order)
    if count is None:  # ∂ⁿf/∂xⁿ gives [xⁿ].
        return written if all(isinstance(variable, Sup) for variable in written) else None
    if len(written) < count:  # ∂²f/∂xy gives [x, y].
        written = [
            factor
            for variable in written
            for factor in (variable.args if isinstance(variable, Juxtaposed) else [variable])
        ]
    variables: list[Node] = []
    missing = count - len(written)
    for variable in written:
        copies = repeat_variable(*variable.args) if isinstance(variable, Sup) else None
        if not copies or len(copies) - 1 > missing:
            copies = [variable]
        missing -= len(copies) - 1
        variables += [x.inner if isinstance(x, Bracket) and x.text == "()" else x for x in copies]
    return None if missing else variables
