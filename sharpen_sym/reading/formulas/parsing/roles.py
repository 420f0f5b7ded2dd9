"""What each operand or operator does in its sum."""

from dataclasses import dataclass
from enum import Enum, auto

from sharpen_sym.model.trees.syntax import Letter, Marked, Node, Sub, Sup, Word
from sharpen_sym.reading.formulas.lexing import spellings as tex
from sharpen_sym.reading.formulas.lexing.lexemes import Lexeme

_EXPECTATIONS = (Marked(Letter(text="E"), text="bb"), Marked(Letter(text="V"), text="bb"))


class Role(Enum):
    VALUE = auto()
    PLUS = auto()
    TIMES = auto()
    FUNCTION = auto()  # `text` is "wide" if it takes the rest of the product
    BIG = auto()
    INTEGRAL = auto()
    DIFFERENTIAL = auto()  # `node` is its variable
    SLOPE = auto()  # a derivative that waits for its body; `extras` are its variables
    BAR = auto()
    END = auto()


@dataclass(slots=True)
class Operand:
    role: Role
    node: Node
    start: int
    end: int
    text: str = ""
    extras: tuple[Node, ...] = ()  # of a big operator, an integral or a bar: below and above
    spaced: bool = False
    paired: bool = False  # an integral that has a differential, or the reverse

    @property
    def is_value(self) -> bool:
        return self.role is Role.VALUE


def reach_of(name: Node, first: Lexeme) -> str:
    """How far the name reaches as an operator; "" if it is none."""
    ranges = isinstance(name, Sub) and name.args[0].text not in tex.FUNCTIONS
    while isinstance(name, Sub | Sup):
        name = name.args[0]
    if isinstance(name, Letter):
        return "wide" if name.text == "E" and first.note == "upright" else ""
    if name in _EXPECTATIONS or (isinstance(name, Word) and name.text in tex.WIDE):
        return "wide"
    operator = first.note == "operator" or name.text in tex.FUNCTIONS
    return ("wide" if ranges else "narrow") if operator else ""
