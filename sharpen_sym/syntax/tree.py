"""A formula as it was written. What the notation leaves open stays open, as a node."""

from collections.abc import Iterator
from typing import Any, Generic, Self, TypeVar

Span = tuple[int, int]
NOWHERE: Span = (0, 0)


class Node:
    """Immutable. Nodes are equal if they are written alike, wherever they stand.

    `span` is the range of the formula's tokens that spell the node.
    """

    __slots__ = ("_hash", "args", "span", "text")
    __match_args__ = ("args",)

    def __init__(self, *args: "Node", text: str = "", span: Span = NOWHERE) -> None:
        self.args, self.text, self.span = args, text, span
        self._hash = hash((type(self).__name__, text, args))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is type(self)
            and isinstance(other, Node)
            and (self._hash, self.text, self.args) == (other._hash, other.text, other.args)
        )

    def __repr__(self) -> str:
        parts = [repr(part) for part in (self.text, *self.args) if part]
        return f"{type(self).__name__}({', '.join(parts)})"

    def __reduce__(self) -> tuple[object, ...]:
        # Hashes of strings differ between processes.
        return _restored, (type(self), self.args, self.text, self.span)

    def having(self, *args: "Node") -> Self:
        return type(self)(*args, text=self.text, span=self.span)

    def walk(self) -> Iterator["Node"]:
        """Every node, parents first."""
        stack: list[Node] = [self]
        while stack:
            yield (node := stack.pop())
            stack.extend(reversed(node.args))


def _restored(kind: type[Node], args: tuple[Node, ...], text: str, span: Span) -> Node:
    return kind(*args, text=text, span=span)


T = TypeVar("T")


class Child(Generic[T]):
    """A name for one of the `args` of a node."""

    def __init__(self, position: int) -> None:
        self._position = position

    def __get__(self, node: Any, owner: type) -> T:
        return node.args[self._position]  # type: ignore[no-any-return]


class Empty(Node):
    """A part that was left out, such as the bounds of a sum."""


class Opaque(Node):
    """A part that was not understood. `text` is its tokens, so that it equals its own copies.

    Its args are the letters in it.
    """


class Computed(Node):
    r"""A value that the document computes when it is built, as `\Sexpr{...}` does."""


class Number(Node):
    """`text` is its digits as printed, without separators of thousands: "78100", "0.50", "1e-3"."""


class Letter(Node):
    r"""`text` is one character, such as "x", "α" or "ℓ". `\mathrm{E}` is the letter E."""


class Word(Node):
    r"""A name of several letters: `\log`, `\text{Var}`, `SS` in `\mathrm`, or an unknown macro."""


class Name(Word):
    """A whole name in plain text, such as `x`, `mu_hat` or `log`. It is spelled as in SymPy."""


class Sign(Node):
    """A relation in a `RelationChain`, or a sign that stands alone: ∞ … ∅ · ′ ⊤ * + - † ⊥."""


class Marked(Node):
    """A letter with an accent or a type face. `text` is hat, bar, tilde, dot, ddot, check, breve,
    under, bold, cal, bb or frak."""

    inner = Child[Node](0)


class Sub(Node):
    """An index or a label. `x_{ij}` has the subscript `Juxtaposed(i, j)`."""

    base = Child[Node](0)
    script = Child[Node](1)


class Sup(Node):
    """A power, transpose, derivative or label. It stands outside a `Sub`.

    Each prime is a `Sup` of its own, with the sign ′.
    """

    base = Child[Node](0)
    script = Child[Node](1)


class Terms(Node):
    """A sum of two or more. A term after a minus sign is `Signed`."""


class Signed(Node):
    """A term after its sign. `text` is -, ± or ∓; the span starts at the sign."""

    operand = Child[Node](0)


class Juxtaposed(Node):
    """Two or more factors side by side, in their order."""


class Infix(Node):
    """Two or more operands. `text` is · (also for `*`), ×, ⊗, ⊙, ∘, ⊕, ∪, ∩, ∖, ∧, ∨ or mod."""


class Postfix(Node):
    """`text` is !, !! or %."""

    operand = Child[Node](0)


class Fraction(Node):
    r"""`text` is "/" for a slash, whose reach is in doubt, and "" for `\frac`."""

    top = Child[Node](0)
    bottom = Child[Node](1)


class Radical(Node):
    """A root. Its degree is a second arg, if it is written."""

    radicand = Child[Node](0)


class Binomial(Node):
    """The bottom of a multinomial coefficient is `Listed`."""

    top = Child[Node](0)
    bottom = Child[Node](1)


class Bracket(Node):
    """`text` is the pair: (), [], {}, (], [), ⟨⟩, ⌊⌋, ⌈⌉, || or ‖‖."""

    inner = Child[Node](0)


class Listed(Node):
    """Two or more items. `text` is "," or ";", which binds less tightly."""


class Given(Node):
    """A bar in a bracket, a script or before `~`. `text` is |, ‖ or ":".

    It binds less tightly than `Listed`, and that less tightly than `RelationChain`.
    """

    left = Child[Node](0)
    right = Child[Node](1)


class RelationChain(Node):
    """(side, Sign, side, Sign, side, ...). The first side is `Empty` if it goes on from before."""

    @property
    def sides(self) -> tuple[Node, ...]:
        return self.args[::2]

    @property
    def signs(self) -> tuple[str, ...]:
        return tuple(sign.text for sign in self.args[1::2])


class Applied(Node):
    """A call or a product. The name may have marks and scripts.

    The bracket is (), [] or {}. `text` is " " if the author put a space command between the two.
    """

    name = Child[Node](0)
    bracket = Child[Bracket](1)


class Operation(Node):
    r"""A name such as `\log`, `\det` or `\mathbb{E}_q`, with no bracket."""

    name = Child[Node](0)
    operand = Child[Node](1)


class Big(Node):
    """`text` is ∑, ∏, lim, max, min, sup, inf, argmax, argmin, ⋃, ⋂, ⊕ or ⊗."""

    below = Child[Node](0)
    above = Child[Node](1)
    body = Child[Node](2)


class Integral(Node):
    """The variable is what follows d, and may be `Empty`."""

    below = Child[Node](0)
    above = Child[Node](1)
    variable = Child[Node](2)
    body = Child[Node](3)


class Derivative(Node):
    """A body, and a variable for each order. `text` is d, ∂ or ∇.

    The variable of ∇ may be `Empty`. An order that is no number stays a `Sup` on its variable.
    """

    body = Child[Node](0)

    @property
    def variables(self) -> tuple[Node, ...]:
        return self.args[1:]


class Evaluated(Node):
    """A bar with scripts after an expression. `[F]_a^b` is `Sup` of `Sub`."""

    body = Child[Node](0)
    below = Child[Node](1)
    above = Child[Node](2)


class Cases(Node):
    """Rows of (value, condition). The condition of "otherwise" is `Empty`."""


class Grid(Node):
    """The rows of a matrix, without its brackets. A blank cell is `Empty`."""


class GridRow(Node):
    """The cells of one row of `Cases` or of a `Grid`."""
