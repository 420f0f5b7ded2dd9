"""Generate the small edits by which a formula may differ from what its author meant.

A finder takes one node, and yields the `Change`s that it may need. To add a kind of slip, write one
and list it in `_FINDERS`, or in `_changes_by_role` if it depends on where the node stands.

A *slip* is a kind of mistake, such as a wrong sign. A *side* is the syntax tree of one side of a
relation, and `edits` is the entry. `Material` holds the symbols and terms that an edit may use.
`Change(slip, new, spelling, old)` replaces the node by `new`. `spelling` is the new source, as text
and nodes, and `old` is the part whose source it replaces, if that is less than the node.

Among the nodes, `Terms` is a + b, `Signed` -a, `Juxtaposed` ab, `Infix` a · b, `Sup` a^b, `Given`
a | b, `Applied` f(x), `Operation` log x, `Big` a ∑ or the like, and `Grid` a matrix.
In the examples below, "a → b" means that a is written and b is proposed.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations, product

from sharpen_sym.checking.repair.edit import (
    Change,
    Edit,
    Material,
    Path,
    Slip,
    affordable,
    cost_to_apply,
    cost_to_make,
    material_of,
    places,
    script_parts,
)
from sharpen_sym.expr.symbols import SymbolResolver
from sharpen_sym.expr.terms import Density
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_ONE, _TWO = s.Number(text="1"), s.Number(text="2")
_MINUS_ONE = s.Signed(_ONE, text="-")
_SWAPS = {"sin": "cos", "cos": "sin", "max": "min", "min": "max", "exp": "log", "∑": "∏", "∏": "∑"}
_PAIRS = (
    "erf erfc",
    "gamma factorial",
    "floor ceil",
    "lowergamma uppergamma",
    "sinh cosh",
    "erfinv erfcinv",
)
_CONFUSED = {one: other for pair in _PAIRS for one, other in permutations(pair.split())}
_NEXT = {"0": "1", "1": "2", "2": "1"}
_LOGS = ("log", "ln")
_TURNED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}
_COMMANDS = {"∑": r"\sum", "∏": r"\prod"}
_NO_VALUES = (s.Listed, s.Given, s.RelationChain, s.Empty, s.Sign, s.GridRow)


def _negative(node: Node) -> Node:
    if isinstance(node, s.Signed) and node.text == "-":
        return node.operand
    return s.Signed(node, text="-")


def _bracketed(node: Node) -> list[str | Node]:
    return ["(", node, ")"] if isinstance(node, s.Terms | s.Signed) else [node]


def _with(node: Node, position: int, *new: Node) -> Node:
    """Replace one arg of the node by none or more. If only one arg is left, return that."""
    args = (*node.args[:position], *new, *node.args[position + 1 :])
    return args[0] if len(args) == 1 else node.having(*args)


def _signs(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Terms):  # a + b → a - b
        for k, term in enumerate(node.args):
            flipped = _negative(term)
            plus = "+ " if k else ""
            spelling: list[str | Node] = [plus, flipped] if flipped in term.args else ["- ", term]
            yield Change(Slip.SIGN, _with(node, k, flipped), spelling, term, with_sign=bool(k))
        if len(node.args) == 2:  # a - b → b - a
            yield Change(Slip.SIGN, node.having(*map(_negative, node.args[::-1])))
    match node:
        case s.Signed((s.Applied((head, s.Bracket((inner,)) as bracket)) as call,), text="-"):
            # -f(x) → f(-x)
            yield Change(Slip.FUNCTION, call.having(head, bracket.having(_negative(inner))))
        case s.Grid(rows):  # Negate both copies of a cell that occurs twice.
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
            if other >= 0 and other != n:
                yield Change(Slip.NUMBER, s.Number(text=str(other)), [str(other)])
        yield from (Change(Slip.NUMBER, size, [size]) for size in material.sizes if n == 1)


def _complements(node: Node, material: Material) -> Iterator[Change]:
    """1 - p for p, and p for 1 - p."""
    if material.resolver.symbol(node):
        yield Change(Slip.NUMBER, s.Terms(_ONE, _negative(node)), ["1 - ", node])
    elif isinstance(node, s.Terms) and len(node.args) == 2:
        first, second = node.args
        if first == _ONE:
            yield Change(Slip.NUMBER, _negative(second), [_negative(second)])


def _powers(node: Node, material: Material) -> Iterator[Change]:
    if isinstance(node, s.Sup) and material.resolver.symbol(node) is None:  # x^k → x
        base, above = node.args
        is_transpose = material.resolver.transposes(base, above)
        if is_transpose or not isinstance(above, s.Sign):  # A + or a * may be a label.
            yield Change(Slip.TRANSPOSE if is_transpose else Slip.POWER, base, [base])
    elif isinstance(node, s.Radical):  # √x → x
        yield Change(Slip.POWER, s.Bracket(node.radicand, text="()"), _bracketed(node.radicand))
    if isinstance(node, s.Sup) and node.script == _TWO:  # x^2 → x^{-1}
        yield Change(Slip.POWER, node.having(node.base, _MINUS_ONE), [node.base, "^{-1}"])


def _primes(node: Node, material: Material) -> Iterator[Change]:
    """A derivative of one order too many or too few."""
    if type(node) is s.Applied and queries.is_primed(head := node.name):
        lower, prime = head.args
        yield Change(Slip.POWER, _with(node, 0, s.Sup(head, prime)), [head, "'"], head)
        if queries.is_primed(lower):
            yield Change(Slip.POWER, _with(node, 0, lower), [lower], head)


def _of_factor(node: Node, material: Material) -> Iterator[Change]:
    """A factor that has lost its power, its root or its transpose."""
    yield Change(Slip.POWER, s.Sup(node, _TWO), [node, "^2"])
    yield Change(Slip.POWER, s.Sup(node, _MINUS_ONE), [node, "^{-1}"])
    yield Change(Slip.POWER, s.Radical(node), [r"\sqrt{", node, "}"])
    if material.has_arrays:
        yield Change(Slip.TRANSPOSE, s.Sup(node, s.Sign(text="⊤")), [node, r"^\top"])


def _orders(node: Node, material: Material) -> Iterator[Change]:
    """Parts that have changed places, or a product for a sum or a quotient."""
    if isinstance(node, s.Fraction | s.Given):  # a/b → b/a, and a | b → b | a
        top, bottom = node.args
        between: list[str | Node] = (
            [r"\frac{", bottom, "}{", top, "}"]
            if type(node) is s.Fraction
            else [bottom, r" \mid ", top]
        )
        yield Change(Slip.ORDER, node.having(bottom, top), between)
    if isinstance(node, s.Fraction) and isinstance(node.top, s.Juxtaposed | s.Infix):  # ab/c → cb/a
        top, bottom = node.args
        for k, factor in enumerate(top.args):
            yield Change(Slip.ORDER, node.having(_with(top, k, bottom), factor))
    if isinstance(node, s.Given) and isinstance(node.right, s.Listed):  # a | b, c → b | a, c
        first, rest = node.args
        for k, item in enumerate(rest.args):
            yield Change(Slip.ORDER, node.having(item, _with(rest, k, first)))
    if isinstance(node, s.Juxtaposed | s.Infix) and material.has_arrays:  # AB → BA
        for k, (one, other) in enumerate(zip(node.args, node.args[1:], strict=False)):
            yield Change(Slip.ORDER, node.having(*node.args[:k], other, one, *node.args[k + 2 :]))
    if isinstance(node, s.Juxtaposed | s.Infix) and len(node.args) == 2 and node.text in "·×":
        first, second = node.args
        # ab → a/b, and ab → a + b
        yield Change(Slip.ORDER, s.Fraction(first, second), [r"\frac{", first, "}{", second, "}"])
        yield Change(Slip.FUNCTION, s.Terms(first, second), [first, " + ", second])
    if isinstance(node, s.Fraction | s.Terms) and len(node.args) == 2:  # a/b or a + b → a · b
        one, other = (s.Bracket(arg, text="()") for arg in node.args)
        first, second = node.args
        spelling = [*_bracketed(first), r" \cdot ", *_bracketed(second)]
        yield Change(Slip.FUNCTION, s.Infix(one, other, text="·"), spelling)


def _functions(node: Node, material: Material) -> Iterator[Change]:
    """One function or relation for its opposite, or a logarithm that has come, gone or moved."""
    if isinstance(node, s.Word) and node.text in _SWAPS:  # sin → cos
        yield Change(Slip.FUNCTION, type(node)(text=_SWAPS[node.text]), [f"\\{_SWAPS[node.text]}"])
    elif isinstance(node, s.Big) and node.text in _COMMANDS:  # ∑ → ∏, and ∑ log x → log ∑ x
        yield Change(Slip.FUNCTION, s.Big(*node.args, text=_SWAPS[node.text]))
        below, above, body = node.args
        if isinstance(body, s.Applied | s.Operation) and body.name.text in _LOGS:
            log, operand = body.args
            yield Change(Slip.FUNCTION, s.Operation(log, node.having(below, above, operand)))
    elif isinstance(node, s.RelationChain) and len(node.args) == 3 and node.signs[0] in _TURNED:
        turned = s.Sign(text=_TURNED[node.signs[0]])  # x < c → x > c
        _, sign, _ = node.args
        yield Change(Slip.FUNCTION, _with(node, 1, turned), [turned], sign)
    elif isinstance(node, s.Applied | s.Operation) and node.name.text in (*_LOGS, "exp"):
        _, operand = node.args  # log x → x
        yield Change(Slip.FUNCTION, operand, [operand])
    elif isinstance(node, s.Applied) and node.name.text in ("p", "q", "P"):  # p(x) → log p(x)
        yield Change(Slip.FUNCTION, s.Operation(s.Word(text="log"), node), [r"\log ", node])


def _densities(node: Node, material: Material) -> Iterator[Change]:
    """A bar that has moved, a lost weight, or one variable for another throughout p_X(x)."""
    term = material.resolver.term(node) if isinstance(node, s.Applied) else None
    if term is None or not (isinstance(term, Density) or term.name == "chance"):
        return
    head, bracket = node.args
    (inside,) = bracket.args
    items = queries.items(inside)
    # p(x, y) → p(x | y)
    for k in range(1, len(items) + 1) if isinstance(queries.core(head), type(head)) else ():
        before = _listed(items[:k])
        inner = s.Given(before, _listed(items[k:]), text="|") if items[k:] else before
        yield Change(Slip.FUNCTION, node.having(head, bracket.having(inner)))
    conditions = queries.items(inside.right) if type(inside) is s.Given else ()
    for given in conditions:  # p(x | y) → p(x | y) p(y)
        variable = given
        if isinstance(given, s.RelationChain) and given.signs != ("=",):
            variable = given.sides[0]
        weight = s.Applied(queries.core(head), bracket.having(variable))
        yield Change(Slip.FUNCTION, s.Juxtaposed(node, weight), [node, " ", weight])
    own = {each.lower() for each in queries.subscripts(head)}
    others = {queries.core(each).text.lower() for each in material.symbols}
    for one, other in product(sorted(own), sorted(others)) if own else ():  # p_X(x) → p_Y(y)
        yield Change(Slip.ORDER, _exchanged(node, one, other))


def _listed(items: Sequence[Node]) -> Node:
    return s.Listed(*items, text=",") if items[1:] else items[0]


def _exchanged(node: Node, one: str, other: str) -> Node:
    if not isinstance(node, s.Letter):
        return node.having(*(_exchanged(arg, one, other) for arg in node.args))
    swapped = {one: other, other: one, one.upper(): other.upper(), other.upper(): one.upper()}
    return s.Letter(text=swapped.get(node.text, node.text))


def _extras(node: Node, material: Material) -> Iterator[Change]:
    """A term, a factor or a divisor too many."""
    if isinstance(node, s.Terms | s.Juxtaposed | s.Infix):
        for k, part in enumerate(node.args):
            is_number = not any(map(queries.is_name, part.walk())) and not isinstance(node, s.Terms)
            drop = Slip.NUMBER if is_number or part in (_ONE, _MINUS_ONE) else Slip.EXTRA
            yield Change(
                drop, _with(node, k), [""], part, with_sign=bool(k) and type(node) is s.Terms
            )
    elif isinstance(node, s.Fraction):
        slip = Slip.EXTRA if queries.letters(node.bottom) else Slip.NUMBER
        yield Change(slip, s.Bracket(node.top, text="()"), _bracketed(node.top))


def _rare(node: Node, material: Material) -> Iterator[Change]:
    """Slips that only a thorough search can afford: n - 1 for n, |x| for x, √2 for 2."""
    if isinstance(node, s.Word) and node.text in _CONFUSED:
        yield Change(Slip.FUNCTION, type(node)(text=_CONFUSED[node.text]))
    elif node in material.symbols:
        for term in (_ONE, _MINUS_ONE):
            yield Change(Slip.NUMBER, s.Bracket(s.Terms(node, term), text="()"))
        yield Change(Slip.POWER, s.Sup(node, s.Number(text="3")))
    elif isinstance(node, s.Sup) and node.script == _TWO:
        yield Change(Slip.POWER, s.Radical(node.base))
    elif node == _TWO:
        yield Change(Slip.POWER, s.Radical(node))
    elif isinstance(node, s.Applied) and type(node.bracket.inner) not in _NO_VALUES:
        yield Change(Slip.FUNCTION, node.bracket)
    if node in material.symbols or isinstance(node, s.Terms):
        yield Change(Slip.MISSING, s.Bracket(node, text="||"))


def _typed(node: Node) -> str | Node:
    return node.text if node in (_ONE, _TWO) else node


def _of_term(node: Node, material: Material) -> Iterator[Change]:
    """A term, a side or an argument that has lost a factor or a divisor."""
    inner = node if type(node) in (s.Letter, s.Applied) else s.Bracket(node, text="()")
    for factor in (_TWO, *material.symbols):
        slip, typed = Slip.NUMBER if factor is _TWO else Slip.MISSING, _typed(factor)
        yield Change(slip, s.Infix(factor, inner, text="·"), [typed, " ", *_bracketed(node)])
        yield Change(slip, s.Fraction(inner, factor), [r"\frac{", node, "}{", typed, "}"])


def _of_whole(node: Node, material: Material) -> Iterator[Change]:
    """A side or an argument that has lost its sign or a term."""
    spelling: list[str | Node] = [node.args[0]] if node.text == "-" else ["-", *_bracketed(node)]
    yield Change(
        Slip.SIGN,
        _negative(s.Bracket(node, text="()") if type(node) is s.Terms else node),
        spelling,
    )
    terms: list[Node] = [*material.terms] if isinstance(node, s.Number) else [_ONE, *material.terms]
    terms += material.symbols if isinstance(node, s.Terms | s.Letter | s.Name) else ()
    before = node.args if isinstance(node, s.Terms) else (node,)
    for term in terms:
        slip = Slip.NUMBER if term is _ONE else Slip.MISSING
        yield Change(slip, s.Terms(*before, term), [node, " + ", _typed(term)])
        yield Change(slip, s.Terms(*before, _negative(term)), [node, " - ", _typed(term)])


Finder = Callable[[Node, Material], Iterator[Change]]
_FINDERS: tuple[Finder, ...] = (
    _signs,
    _numbers,
    _powers,
    _primes,
    _orders,
    _functions,
    _densities,
    _extras,
)


def _changes(
    node: Node, parent: Node | None, position: int, material: Material
) -> Iterator[Change]:
    """Yield all the changes of a node, which is arg `position` of `parent`."""
    resolver = material.resolver
    is_symbol = resolver.symbol(node) is not None
    in_call = type(parent) is s.Operation or (
        type(parent) is s.Applied and resolver.is_call(parent)
    )
    is_head = isinstance(parent, s.Applied | s.Operation) and position == 0
    if not is_symbol or isinstance(node, s.Word):
        yield from (change for finder in _FINDERS for change in finder(node, material))
    if material.is_thorough:
        yield from _rare(node, material)
    if is_symbol:
        # A function may be mistyped as one of the step's values.
        is_stray = queries.core(node) in map(queries.core, material.symbols)
        others = material.symbols
        if is_head:
            others = material.functions if is_stray else ()
        yield from (Change(Slip.SYMBOL, each, [each]) for each in others if each != node)
        yield from _index_changes(node, material)
    if is_head and not in_call:  # In brackets it stays a factor, whatever is done to it.
        yield from (c._replace(new=s.Bracket(c.new, text="()")) for c in _of_factor(node, material))
    if not is_head and not isinstance(node, _NO_VALUES):
        yield from _changes_by_role(node, parent, position, material, in_call)


def _changes_by_role(
    node: Node, parent: Node | None, position: int, material: Material, in_call: bool
) -> Iterator[Change]:
    """Yield the changes of a value as a factor, as a term, and as a whole side or argument."""
    resolver = material.resolver
    is_symbol = resolver.symbol(node) is not None
    is_base = isinstance(parent, s.Sup) and position == 0
    is_argument = in_call and isinstance(parent, s.Applied)
    if (is_symbol or isinstance(node, s.Bracket | s.Applied)) and not (is_base or is_argument):
        yield from _of_factor(node, material)
    is_exponent = isinstance(parent, s.Sup) and position and not resolver.transposes(*parent.args)
    is_whole = is_exponent or isinstance(
        parent, s.Bracket | s.Fraction | s.Radical | s.GridRow | s.Listed | None
    )
    is_body = isinstance(parent, s.Big | s.Integral) and position == len(parent.args) - 1
    is_term = isinstance(parent, s.Terms | s.Signed) and type(node) is not s.Signed
    if is_whole or is_body or is_term:
        yield from _of_term(node, material)
    if is_whole:
        yield from _of_whole(node, material)
    if is_whole and parent is not None:  # p = 1 - p is an equation to solve.
        yield from _complements(node, material)


def _scripted(node: Node, indices: Sequence[Node], path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """Yield the indices in the scripts of a name, however deep."""
    if node in indices and any(k for _, k in path):
        yield node, path
    else:
        for k, arg in enumerate(node.args):
            yield from _scripted(arg, indices, (*path, (node, k)))


def _index_changes(node: Node, material: Material) -> Iterator[Change]:
    for part, path in _scripted(node, material.indices):
        for index in (each for each in material.indices if each != part):
            new = Edit(Change(Slip.INDEX, index), part, path).side
            yield Change(Slip.INDEX, new, [index], part)
    if isinstance(node, s.Sub):
        base, script = node.args
        parts = script_parts(script)
        if script.text in _NEXT and type(script) is s.Number:
            following = s.Number(text=_NEXT[script.text])
            yield Change(Slip.INDEX, node.having(base, following), [following], script)
        if len(parts) == 2 and parts[0] != parts[1]:
            yield Change(Slip.INDEX, node.having(base, script.having(*parts[::-1])))


def edits(side: Node, material: Material) -> Iterator[Edit]:
    """Yield the edits of a side. Of a very long side, only the first are made."""
    return affordable(_all_edits(side, material), cost_to_make)


def _all_edits(side: Node, material: Material) -> Iterator[Edit]:
    for node, path in places(side, material):
        parent, position = path[-1] if path else (None, 0)
        changes = _changes(node, parent, position, material)
        calls_around = (
            material.resolver.term(above) for above, _ in path if type(above) is s.Applied
        )
        in_density = any(isinstance(term, Density) for term in calls_around)
        # A density's arguments are variables, and only a density has a bar to turn round.
        if in_density and isinstance(node, s.RelationChain) and node.sides[-1].text in ("0", "1"):
            other = s.Number(text=str(1 - int(node.sides[-1].text)))
            new = _with(node, len(node.args) - 1, other)
            yield Edit(Change(Slip.NUMBER, new, [other], node.sides[-1]), node, path)
        if in_density or isinstance(node, s.Given):
            changes = (
                c for c in changes if in_density and c.slip in (Slip.SYMBOL, Slip.INDEX, Slip.ORDER)
            )
        yield from (Edit(each, node, path) for each in changes)


def of_kinds(side: Node, resolver: SymbolResolver, *kinds: Slip, index: str = "") -> Iterator[Edit]:
    """Yield the edits of these kinds for a side on its own. `index` is one that it may lack."""
    material = material_of(side, side, resolver, Slip.TRANSPOSE in kinds)
    if index:
        material = replace(material, indices=[*material.indices, s.Letter(text=index)])
    chosen = (edit for edit in edits(side, material) if edit.change.slip in kinds)
    return affordable(chosen, cost_to_apply)
