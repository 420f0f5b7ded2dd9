"""The small edits by which a formula may differ from what its author meant."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import product
from typing import NamedTuple

from sharpen_sym.model import syntax as s
from sharpen_sym.model.syntax import Node
from sharpen_sym.refereeing.symbols import calls, table
from sharpen_sym.refereeing.symbols.naming import Naming
from sharpen_sym.refereeing.symbols.terms import Density

# From the top of a side down to a node: each parent, and the position in it.
Path = tuple[tuple[Node, int], ...]


class Slip(Enum):
    READING = auto()  # no slip of the author's: the notation allows this reading too
    SIGN = auto()
    NUMBER = auto()
    POWER = auto()
    TRANSPOSE = auto()
    ORDER = auto()
    FUNCTION = auto()
    INDEX = auto()
    SYMBOL = auto()
    EXTRA = auto()
    MISSING = auto()


OF_SYMBOLS = (Slip.SYMBOL, Slip.EXTRA, Slip.MISSING)


class Change(NamedTuple):
    """`spelling` is the new source: text, and nodes for what the author typed there."""

    slip: Slip
    new: Node
    spelling: Sequence[str | Node] = ()
    old: Node | None = None  # the part whose source is replaced, if that is less than the node
    with_sign: bool = False  # the plus sign before it goes too


@dataclass(frozen=True)
class Edit:
    change: Change
    node: Node  # the one that `change.new` replaces
    path: Path

    @cached_property
    def side(self) -> Node:
        """All of the edited side."""
        node = self.change.new
        for parent, k in reversed(self.path):
            node = parent.having(*parent.args[:k], node, *parent.args[k + 1 :])
        return node


@dataclass(frozen=True)
class Material:
    """What the step offers to an edit."""

    naming: Naming
    symbols: Sequence[Node]
    indices: Sequence[Node]
    terms: Sequence[Node]  # of the other side
    has_arrays: bool
    carried: frozenset[Node]  # long parts that the other side has too, and so are no slip


_ONE, _TWO = s.Number(text="1"), s.Number(text="2")
_MINUS_ONE = s.Signed(_ONE, text="-")
_SWAPS = {"sin": "cos", "cos": "sin", "max": "min", "min": "max", "exp": "log", "∑": "∏", "∏": "∑"}
_COMMANDS = {"∑": r"\sum", "∏": r"\prod"}


def _negative(node: Node) -> Node:
    return (
        node.args[0]
        if node.text == "-" and isinstance(node, s.Signed)
        else s.Signed(node, text="-")
    )


def _bracketed(node: Node) -> list[str | Node]:
    return ["(", node, ")"] if isinstance(node, s.Terms | s.Signed) else [node]


def _with(node: Node, position: int, *new: Node) -> Node:
    args = (*node.args[:position], *new, *node.args[position + 1 :])
    return args[0] if len(args) == 1 else node.having(*args)


def _signs(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Terms):
        for k, term in enumerate(node.args):
            flipped = _negative(term)
            spelling = ["+ " * bool(k), flipped] if flipped in term.args else ["- ", term]
            yield Change(Slip.SIGN, _with(node, k, flipped), spelling, term, with_sign=bool(k))
        if len(node.args) == 2:
            yield Change(Slip.SIGN, node.having(*map(_negative, node.args[::-1])))
    match node:
        case s.Signed((s.Applied((head, s.Bracket((inner,)) as bracket)) as call,), text="-"):
            yield Change(Slip.SIGN, call.having(head, bracket.having(_negative(inner))))
        case s.Grid(rows):
            cells = [cell for row in rows for cell in row.args]
            for cell in (each for each, count in Counter(cells).items() if count == 2):
                both = (
                    row.having(*(_negative(c) if c == cell else c for c in row.args))
                    for row in rows
                )
                yield Change(Slip.SIGN, node.having(*both))


def _numbers(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Number) and node.text.isdecimal() and len(node.text) < 6:
        n = int(node.text)
        for other in dict.fromkeys([n + 1, n - 1, 2 * n, n // 2, n * n, n + 2, n - 2, 1, 2, 6, 24]):
            if other > 0 and other != n:
                yield Change(Slip.NUMBER, s.Number(text=str(other)), [str(other)])


def _powers(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Sup) and material.naming.symbol(node) is None:
        base, above = node.args
        is_transpose = material.naming.transposes(base, above)
        yield Change(Slip.TRANSPOSE if is_transpose else Slip.POWER, base, [base])
    elif isinstance(node, s.Root):
        yield Change(Slip.POWER, s.Bracket(node.args[0], text="()"), _bracketed(node.args[0]))
    if isinstance(node, s.Sup) and node.args[1] == _TWO:
        yield Change(Slip.POWER, node.having(node.args[0], _MINUS_ONE), [node.args[0], "^{-1}"])


def _of_factor(node: Node, material: Material) -> Iterator[Change]:
    """A factor that has lost its power, its root or its transpose."""
    yield Change(Slip.POWER, s.Sup(node, _TWO), [node, "^2"])
    yield Change(Slip.POWER, s.Sup(node, _MINUS_ONE), [node, "^{-1}"])
    yield Change(Slip.POWER, s.Root(node), [r"\sqrt{", node, "}"])
    if material.has_arrays:
        yield Change(Slip.TRANSPOSE, s.Sup(node, s.Sign(text="⊤")), [node, r"^\top"])


def _orders(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Fraction | s.Given):
        top, bottom = node.args
        between = (
            [r"\frac{", bottom, "}{", top, "}"]
            if type(node) is s.Fraction
            else [bottom, r" \mid ", top]
        )
        yield Change(Slip.ORDER, node.having(bottom, top), between)
    if isinstance(node, s.Fraction) and isinstance(node.args[0], s.Juxtaposed | s.Infix):
        top, bottom = node.args
        for k, factor in enumerate(top.args):
            yield Change(Slip.ORDER, node.having(_with(top, k, bottom), factor))
    if isinstance(node, s.Given) and isinstance(node.args[1], s.Listed):
        first, rest = node.args
        for k, item in enumerate(rest.args):
            yield Change(Slip.ORDER, node.having(item, _with(rest, k, first)))
    if isinstance(node, s.Juxtaposed | s.Infix) and material.has_arrays:
        for k, (one, other) in enumerate(zip(node.args, node.args[1:], strict=False)):
            yield Change(Slip.ORDER, node.having(*node.args[:k], other, one, *node.args[k + 2 :]))
    if isinstance(node, s.Juxtaposed | s.Infix) and len(node.args) == 2 and node.text in "·×":
        yield Change(
            Slip.ORDER, s.Fraction(*node.args), [r"\frac{", node.args[0], "}{", node.args[1], "}"]
        )
        yield Change(Slip.FUNCTION, s.Terms(*node.args), [node.args[0], " + ", node.args[1]])
    if isinstance(node, s.Fraction | s.Terms) and len(node.args) == 2:
        one, other = (s.Bracket(arg, text="()") for arg in node.args)
        spelling = [*_bracketed(node.args[0]), r" \cdot ", *_bracketed(node.args[1])]
        yield Change(Slip.FUNCTION, s.Infix(one, other, text="·"), spelling)


def _functions(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Word) and node.text in _SWAPS:
        yield Change(Slip.FUNCTION, s.Word(text=_SWAPS[node.text]), [f"\\{_SWAPS[node.text]}"])
    elif isinstance(node, s.Big) and node.text in _COMMANDS:
        yield Change(Slip.FUNCTION, s.Big(*node.args, text=_SWAPS[node.text]))
    elif isinstance(node, s.Applied | s.Operation) and node.args[0].text in ("log", "ln", "exp"):
        yield Change(Slip.FUNCTION, node.args[1], [node.args[1]])
    elif isinstance(node, s.Applied) and node.args[0].text in ("p", "q", "P"):
        yield Change(Slip.FUNCTION, s.Operation(s.Word(text="log"), node), [r"\log ", node])


def _densities(node: Node, material: Material) -> Iterator[Change]:
    """A bar for a comma, or one variable for another throughout p_X(x)."""
    if not (isinstance(node, s.Applied) and isinstance(material.naming.term(node), Density)):
        return
    head, bracket = node.args
    first, *rest = table.items(bracket.args[0])
    if rest and isinstance(table.core(head), type(head)):
        after = s.Listed(*rest, text=",") if rest[1:] else rest[0]
        for inner in (s.Listed(first, *rest, text=","), s.Given(first, after, text="|")):
            yield Change(Slip.FUNCTION, node.having(head, bracket.having(inner)))
    own = {each.lower() for each in table.subscripts(head)}
    others = {table.core(each).text.lower() for each in material.symbols}
    for one, other in product(sorted(own), sorted(others)) if own else ():
        yield Change(Slip.ORDER, _exchanged(node, one, other))


def _exchanged(node: Node, one: str, other: str) -> Node:
    if not isinstance(node, s.Letter):
        return node.having(*(_exchanged(arg, one, other) for arg in node.args))
    swapped = {one: other, other: one, one.upper(): other.upper(), other.upper(): one.upper()}
    return s.Letter(text=swapped.get(node.text, node.text))


def _extras(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Terms | s.Juxtaposed | s.Infix):
        for k, part in enumerate(node.args):
            is_number = not any(map(table.is_name, part.walk())) and not isinstance(node, s.Terms)
            drop = Slip.NUMBER if is_number or part in (_ONE, _MINUS_ONE) else Slip.EXTRA
            yield Change(
                drop, _with(node, k), [""], part, with_sign=bool(k) and type(node) is s.Terms
            )
    elif isinstance(node, s.Fraction):
        slip = Slip.EXTRA if table.letters(node.args[1]) else Slip.NUMBER
        yield Change(slip, s.Bracket(node.args[0], text="()"), _bracketed(node.args[0]))


def _of_term(node: Node, material: Material, is_whole: bool) -> Iterator[Change]:
    """A term, a side or an argument that has lost a factor; or as a whole, a sign or a term."""
    inner = s.Bracket(node, text="()")
    for factor in (_TWO, *material.symbols):
        slip = Slip.NUMBER if factor is _TWO else Slip.MISSING
        yield Change(
            slip,
            s.Infix(factor, inner, text="·"),
            [factor if factor is not _TWO else "2", " ", *_bracketed(node)],
        )
        yield Change(
            slip,
            s.Fraction(inner, factor),
            [r"\frac{", node, "}{", factor if factor is not _TWO else "2", "}"],
        )
    if not is_whole:
        return
    yield Change(
        Slip.SIGN,
        _negative(inner if isinstance(node, s.Terms) else node),
        [node.args[0]] if node.text == "-" else ["-", *_bracketed(node)],
    )
    for term in (
        *[_ONE] * (not isinstance(node, s.Number)),
        *material.terms,
        *material.symbols * isinstance(node, s.Terms | s.Letter),
    ):
        slip = Slip.NUMBER if term is _ONE else Slip.MISSING
        text = "1" if term is _ONE else term
        yield Change(slip, s.Terms(inner, term), [node, " + ", text])
        yield Change(slip, s.Terms(inner, _negative(term)), [node, " - ", text])


def _readings(node: Node, material: Material) -> Iterator[Change]:
    """Other reaches for a slash, a sum or a logarithm, and the other sense of f(x)."""
    match node:
        case s.Applied((head, s.Bracket((inner,)))) if not isinstance(inner, s.Listed | s.Given):
            if isinstance(table.core(head), s.Letter) or type(inner) is s.Terms:
                other = calls.PRODUCT if calls.is_call(node, material.naming) else calls.CALL
                yield Change(Slip.READING, s.Applied(*node.args, text=other))
        case s.Fraction((top, s.Juxtaposed((first, *rest))), text="/"):
            yield Change(Slip.READING, s.Juxtaposed(node.having(top, first), *rest))
        case s.Fraction((top, s.Applied((head, bracket))), text="/"):
            yield Change(Slip.READING, s.Juxtaposed(node.having(top, head), bracket))
        case s.Sup((s.Applied((head, bracket)), above)) if (
            isinstance(head, s.Word) or head.text == "E"
        ):
            inner = s.Bracket(s.Sup(bracket, above), text="()")
            yield Change(Slip.READING, s.Applied(head, inner))
        case s.Juxtaposed((s.Number() as whole, s.Fraction((s.Number(), s.Number())) as part)):
            yield Change(Slip.READING, s.Terms(whole, part))
    if isinstance(node, s.Big | s.Operation | s.Derivative):
        at = 0 if isinstance(node, s.Derivative) else len(node.args) - 1
        body = node.args[at]
        for k in (
            range(1, len(body.args)) if isinstance(body, s.Terms | s.Juxtaposed | s.Infix) else ()
        ):
            inside = body.having(*body.args[:k]) if k > 1 else body.args[0]
            shrunk = node.having(*node.args[:at], inside, *node.args[at + 1 :])
            yield Change(Slip.READING, body.having(shrunk, *body.args[k:]))
    if isinstance(node, s.Terms | s.Juxtaposed | s.Infix):
        for k, part in enumerate(node.args[:-1]):
            for end in range(k + 2, len(node.args) + 1):
                if (wider := _extended(part, node, node.args[k + 1 : end])) is not None:
                    args = (*node.args[:k], wider, *node.args[end:])
                    yield Change(Slip.READING, node.having(*args) if args[1:] else wider)


def _extended(part: Node, whole: Node, more: Sequence[Node]) -> Node | None:
    """The part, with the operator at its right end reaching over more of the whole."""
    match part:
        case s.Big((below, above, body)):
            return part.having(below, above, whole.having(body, *more))
        case s.Derivative((body, *variables)):
            return part.having(whole.having(body, *more), *variables)
        case s.Operation((head, body)) | s.Applied((s.Word() as head, body)) if (
            type(whole) is not s.Terms
        ):
            return s.Operation(head, whole.having(body, *more))
        case s.Fraction((top, bottom), text="/") if type(whole) is not s.Terms:
            return part.having(top, whole.having(bottom, *more))
        case s.Signed((*first, last)) | s.Juxtaposed((*first, last)) | s.Infix((*first, last)):
            wider = _extended(last, whole, more)
            return wider and part.having(*first, wider)
    return None


Finder = Callable[[Node, Material], Iterator[Change]]
_FINDERS: tuple[Finder, ...] = (_signs, _numbers, _powers, _orders, _functions, _densities, _extras)


def _places(node: Node, material: Material, path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """The innermost first, so that the smallest edit is found first."""
    is_closed = isinstance(node, s.Opaque) or node in material.carried
    if not is_closed and material.naming.symbol(node) is None:
        for k, arg in enumerate(node.args):
            if (type(node), k) not in ((s.Integral, 2), (s.Sub, 1)):
                yield from _places(arg, material, (*path, (node, k)))
    yield node, path


def readings(side: Node, material: Material) -> Iterator[Edit]:
    for node, path in _places(side, material):
        yield from (Edit(change, node, path) for change in _readings(node, material))


def _changes(
    node: Node, parent: Node | None, position: int, material: Material
) -> Iterator[Change]:
    is_symbol = material.naming.symbol(node) is not None
    is_head = isinstance(parent, s.Applied | s.Operation) and position == 0
    if not is_symbol or isinstance(node, s.Word):
        for finder in _FINDERS:
            yield from finder(node, material)
    if is_symbol:
        others = (each for each in material.symbols if each != node)
        yield from (Change(Slip.SYMBOL, each, [each]) for each in others if not is_head)
        yield from _index_changes(node, material)
    if is_head and isinstance(parent, s.Applied) and not calls.is_call(parent, material.naming):
        for change in _of_factor(node, material):
            yield change._replace(new=s.Bracket(change.new, text="()"), spelling=change.spelling)
    if is_head or isinstance(node, s.Listed | s.Given | s.Chain | s.Empty | s.Sign | s.Row):
        return
    is_base = isinstance(parent, s.Sup) and position == 0
    is_operand = is_symbol or isinstance(node, s.Bracket | s.Applied)
    if (
        is_operand
        and not is_base
        and not (isinstance(parent, s.Applied) and calls.is_call(parent, material.naming))
    ):
        yield from _of_factor(node, material)
    is_whole = (
        parent is None
        or isinstance(parent, s.Bracket | s.Fraction | s.Root | s.Row | s.Listed)
        or (
            isinstance(parent, s.Sup)
            and position == 1
            and not material.naming.transposes(*parent.args)
        )
    )
    is_body = isinstance(parent, s.Big | s.Integral) and position == len(parent.args) - 1
    if (
        is_whole
        or is_body
        or (isinstance(parent, s.Terms | s.Signed) and not isinstance(node, s.Signed))
    ):
        yield from _of_term(node, material, is_whole)


def _index_changes(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Sub):
        base, script = node.args
        parts = script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)
        for k, part in enumerate(parts):
            for index in (
                each for each in material.indices if each != part and part in material.indices
            ):
                new = _with(script, k, index) if parts[1:] else index
                yield Change(Slip.INDEX, node.having(base, new), [index], part)
        if len(parts) == 2 and parts[0] != parts[1]:
            yield Change(Slip.INDEX, node.having(base, script.having(*parts[::-1])))


def edits(side: Node, material: Material) -> Iterator[Edit]:
    for node, path in _places(side, material):
        parent, position = path[-1] if path else (None, 0)
        yield from (Edit(each, node, path) for each in _changes(node, parent, position, material))


def material_of(
    side: Node, other: Node, naming: Naming, has_arrays: bool, sizes: Sequence[str] = ()
) -> Material:
    def symbols(node: Node) -> Iterator[Node]:
        if naming.symbol(node) is not None:
            yield node
        elif not isinstance(node, s.Opaque):
            is_call = isinstance(node, s.Operation) or (
                type(node) is s.Applied and calls.is_call(node, naming)
            )
            for k, arg in enumerate(node.args[is_call:]):
                if not (isinstance(node, s.Sup) and k and naming.transposes(*node.args)):
                    yield from symbols(arg)

    def scripts(node: Node) -> Iterator[Node]:
        for part in node.walk():
            if isinstance(part, s.Sub):
                script = part.args[1]
                yield from script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)

    indices = [
        each
        for node in (side, other)
        for each in scripts(node)
        if table.letters(each) <= naming.usage.indices and not isinstance(each, s.Word | s.Sign)
    ]
    terms = (
        [each.args[0] if each.text == "-" else each for each in other.args]
        if isinstance(other, s.Terms)
        else []
    )
    found = dict.fromkeys(
        (*symbols(side), *symbols(other), *(s.Letter(text=size) for size in sizes))
    )
    return Material(
        naming,
        list(found),
        list(dict.fromkeys(indices)),
        [t for t in terms if t not in found],
        has_arrays,
        frozenset(n for n in other.walk() if other is not side and len(table.letters(n)) > 2),
    )
