"""Read a letter with its marks and scripts as one symbol.

For example, `x̂_i` becomes `Sym(i, stem=Stem("x", marks=("hat",), arity=1))`. Whether a script is
an index, a label or a power depends on the whole document. `survey` records how the document uses
its letters in a `Usage`, and `SymbolResolver` consults that for each statement.

A *script* is a subscript or a superscript. An *index* takes values, as the i of x_i does. A *label*
is part of the name, as in x_max or x*. A *stem* is a symbol without the values of its indices, and
its `arity` is their number. `core(node)` is the letter under all the marks and scripts.

To record a new fact, add a field to `Usage` and a case to `_note`. To read a new kind of
superscript as part of a name, change `SymbolResolver._is_label`.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sharpen_sym.expr import conventions
from sharpen_sym.expr.terms import Const, Opaque, Stem, Substituted, Sym, Term, letter, symbols
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.queries import core, is_bold, is_name, is_primed, items, letters, subscripts
from sharpen_sym.syntax.tree import Node

# What a whole document's usage shows about its letters.


def data_in(tree: Node, usage: "Usage") -> dict[str, tuple[str, ...]]:
    """Map each letter whose subscript is all running indices to its longest such subscript."""
    found: dict[str, tuple[str, ...]] = {}
    for node in tree.walk():
        if isinstance(node, s.Sub) and not any(part.text == "bar" for part in node.walk()):
            base, script = node.args
            parts = script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)
            if all(
                part.text in conventions.USUALLY_INDICES or part.text in usage.ranges
                for part in parts
            ):
                name, indices = core(base).text, tuple(part.text for part in parts)
                found[name] = max(found.get(name, ()), indices, key=len)
    return found


@dataclass
class Usage:
    """Records how a whole document uses its letters."""

    words: str  # all the prose, in lower case
    indices: set[str] = field(default_factory=lambda: set(conventions.USUALLY_INDICES))
    ranges: dict[str, tuple[Node, Node]] = field(default_factory=dict)  # of each index, at first
    runs: dict[str, tuple[Node, Node]] = field(default_factory=dict)  # of x, from x_1, ..., x_n
    uses: Counter[Node] = field(default_factory=Counter)  # of each letter, with a subscript
    functions: set[str] = field(default_factory=lambda: set(conventions.USUALLY_FUNCTIONS))
    labelled: set[tuple[str, Node]] = field(default_factory=set)  # superscripts that are no powers
    iterated: set[str] = field(default_factory=set)  # letters whose superscript is an index
    own: set[str] = field(default_factory=set)  # such as π and Γ, where the author took them over
    t_is_a_label: bool = False  # T counts something, and another sign transposes
    t_transposes: bool = False  # as XᵗX shows
    has_increments: bool = False  # Δ only ever stands before a name
    transposed: set[str] = field(default_factory=set)
    oblong: set[str] = field(default_factory=set)  # as the X of (XᵀWX)⁻¹ is
    data: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a letter's usual indices
    letters: set[str] = field(default_factory=set)  # all that its formulas have
    is_lone: bool = False  # it is of one claim, and the words are ours
    _says: dict[str, bool] = field(default_factory=dict)

    def says(self, pattern: str) -> bool:
        """Whether the document's prose matches the regular expression."""
        if pattern not in self._says:
            self._says[pattern] = bool(re.search(pattern, self.words))
        return self._says[pattern]


def survey(trees: Sequence[Node], words: str, introduced: Iterable[Node]) -> Usage:
    """Record how a document uses its letters. `introduced` are the names its prose defines."""
    usage = Usage(words.lower())
    usage.own = {core(n.name if isinstance(n, s.Applied) else n).text for n in introduced}
    for tree in trees:
        for node in tree.walk():
            _note(node, usage)
        if isinstance(tree, s.RelationChain) and tree.signs[0] in ("=", ":=", "≡", "←"):
            _note_defined(tree.sides[0], tree.sides[1], usage)
    nodes = [node for tree in trees for node in tree.walk()]
    deltas = (
        type(node) is s.Juxtaposed and is_name(after.name if type(after) is s.Applied else after)
        for node in nodes
        for each, after in zip(node.args, (*node.args[1:], s.Empty()), strict=False)
        if each.text == "Δ"
    )
    usage.has_increments = all(deltas) and "Δ" not in usage.own
    usage.letters = {node.text for node in nodes if isinstance(node, s.Letter)}
    has_top = any(node.text == "⊤" for node in nodes)
    usage.t_is_a_label = has_top and any(last.text == "T" for _, last in usage.ranges.values())
    for tree in trees:
        for name, indices in data_in(tree, usage).items():
            usage.data[name] = max(usage.data.get(name, ()), indices, key=len)
    return usage


def lone_usage(trees: Sequence[Node], words: str, introduced: Iterable[Node]) -> Usage:
    """Record the usage of one claim. Its `words` replace the prose that defines Φ or ψ."""
    usage = survey(trees, words, introduced)
    usage.is_lone = True
    usage.labelled.clear()
    return usage


def _note(node: Node, usage: Usage) -> None:
    """Record in `usage` what one node shows about its letters."""
    if isinstance(node, s.Sub):
        usage.uses[node.base] += 1
    match node:
        case s.Sup((base, s.Sign() as above)) if core(base).text == "I":  # I⁺
            usage.labelled.add(("I", above))
        case s.Big() if node.text in "∑∏":
            _note_range(node, usage)
        case s.RelationChain((index, _, listed)) if isinstance(listed, s.Listed):  # i = 1, …, n
            values = listed.args
            if any(value.text == "…" for value in values[:-1]) and type(values[0]) is s.Number:
                for each in items(index):
                    usage.indices.add(each.text)
                    usage.ranges.setdefault(each.text, (values[0], values[-1]))
        case s.Listed((*_, s.Sign(text="…"), s.Sub((base, s.Letter() as last)))):  # x_1, …, x_n
            usage.runs.setdefault(core(base).text, (s.Number(text="1"), last))
            usage.indices.add(last.text)
        case s.Terms((s.Number(text="1"), s.Signed((s.Letter(text="π"),)))):  # 1 - π
            usage.own.add("π")
        case s.Terms(args) | s.Juxtaposed(args) | s.Infix(args) | s.GridRow(args) | s.Grid(args):
            # Look for XᵗX, and then for the n of x_1 + … + x_n.
            squares = (s.Sup(after, s.Letter(text="t")) == each for each, after in pairwise(args))
            usage.t_transposes |= isinstance(node, s.Juxtaposed) and any(squares)
            for first, dots, last in zip(args, args[1:], args[2:], strict=False):
                if "…" in (dots.text, *(each.text for each in dots.args[:1])):
                    usage.indices |= subscripts(last) - subscripts(first)
        case s.Sub((_, s.Terms((s.Letter() as index, _)))):  # x_{t-1}
            usage.indices.add(index.text)
        case s.Applied((head, s.Bracket((inner,), text="()"))):  # h(x) or h(x, y)
            plain = is_name(inner) and not isinstance(inner, s.Sup)
            if plain or isinstance(inner, s.Listed | s.Given):
                usage.functions.add(core(head).text)
        case s.Sup((base, exponent)) if exponent.text in ("T", "⊤", "′"):
            usage.transposed.add(core(base).text)
        case s.Sup((base, exponent)) if exponent.text == "t" and usage.t_transposes:
            usage.transposed.add(core(base).text)
        # (XᵀWX)⁻¹
        case s.Sup((s.Bracket((s.Juxtaposed((s.Sup((first, top)), *_, last)),)), s.Signed())):
            if first == last and core(first).text.isupper() and top.text in ("T", "⊤", "′"):
                usage.oblong.add(core(first).text)


def _note_range(big: s.Big, usage: Usage) -> None:
    """Record the index of a sum or product, and its range if both ends are written."""
    below, above, body = big.args
    index = below.sides[0] if isinstance(below, s.RelationChain) else below
    usage.indices |= letters(index) & subscripts(body)
    if isinstance(below, s.RelationChain) and below.signs == ("=",) and type(above) is not s.Empty:
        _, start = below.sides
        usage.ranges.setdefault(index.text, (start, above))
        if isinstance(above, s.Letter):
            usage.indices.add(above.text)


def _note_defined(left: Node, right: Node, usage: Usage) -> None:
    """Record in `usage` what the definition `left = right` shows about its letters."""
    match left.name if isinstance(left, s.Applied) else left:
        case s.Letter(text="π" | "e") if letters(right) and not any(
            isinstance(part, s.Big) for part in right.walk()
        ):
            usage.own.add(left.text)
        case s.Sup((base, above)) if is_name(base) and base.text != "e":
            if isinstance(above, s.Terms) and letters(above) <= usage.indices and letters(above):
                usage.iterated.add(core(base).text)  # x^{t+1} = …
            elif isinstance(above, s.Letter | s.Juxtaposed) and above.text != "T":
                spelt = all(isinstance(p, s.Letter | s.Juxtaposed) for p in above.walk())
                if spelt and (isinstance(base, s.Sub) or not letters(above) & letters(right)):
                    usage.labelled.add((core(base).text, above))  # x^{new} = …


# Letters with their marks and scripts, as symbols.


class SymbolResolver(ABC):
    """Reads the symbols of one statement, where a prime, a T or a 0 may mean several things."""

    reads_probability = True  # or else E[X] and p(x | y) are calls like any other

    def __init__(self, usage: Usage, tree: Node, arrays: frozenset[str]) -> None:
        self.usage, self.tree = usage, tree
        self.standing = {each.text for each in queries.standing(tree)}
        nodes = list(tree.walk())
        self.primes_transpose = any(_shows_transposing(node, arrays, usage) for node in nodes)
        # The bases that the statement raises to a power. Their ⁰ and ¹ are no labels.
        self.raised = {
            node.base
            for node in nodes
            if isinstance(node, s.Sup)
            and node.script.text not in ("0", "1", "′")
            and (isinstance(node.script, s.Number) or not isinstance(node.base, s.Sub))
        }

    @abstractmethod
    def term(self, node: Node) -> Term:
        """Return what the node means. What is not understood becomes an `Opaque`."""

    @abstractmethod
    def is_call(self, node: s.Applied) -> bool:
        """Whether the node is a call such as `f(x)`, and not a product such as `p(1 - p)`."""

    def opaque(self, node: Node) -> Term:
        """Return an `Opaque` that depends on the node's letters, so that it varies in a sum."""
        text = as_written(node)
        return Opaque(*map(letter, sorted(queries.letters(node))), name=text, stem=Stem(text))

    def fresh(self, node: Node) -> Sym:
        """Make one symbol for a whole expression, such as the one under a long bar."""
        indices = sorted(queries.subscripts(node) & self.usage.indices)
        return Sym(*map(letter, indices), stem=Stem(as_written(node), arity=len(indices)))

    def arguments(self, inner: Node) -> list[Term] | None:
        """List a function's arguments. L(θ; x_1, …, x_n) has only θ: its formula has the rest."""
        first, rest = queries.split_given(inner)
        is_sample = any(part.text in ("…", "{}") for item in rest for part in item.walk())
        items = first if is_sample else first + rest
        if not items or any(type(item) is s.RelationChain or item.text == "…" for item in items):
            return None
        return [self.term(item) for item in items]

    def is_index_of(self, variable: Term, body: Term) -> bool:
        """Whether the variable stands in a subscript of the body."""
        return any(variable in index.walk() for each in symbols(body) for index in each.args)

    def at_end(self, variable: Term, body: Term, end: Term, side: str) -> Term:
        """Return the value at one end of [F]_a^b as a limit, since F may be undefined there."""
        return Substituted(variable, body, end, name=side)

    def compares_variables(self, equation: Node) -> bool:
        """Whether it is an event such as X = Y, and not a variable with one of its values."""
        return all(
            queries.is_name(side) and core(side).text in conventions.USUALLY_VARIABLES
            for side in equation.args[::2]
        )

    def transposes(self, base: Node, above: Node) -> bool:
        """Whether the superscript `above` transposes the base."""
        if isinstance(above, s.Letter) and above.text in "Tt":
            if self.usage.t_is_a_label and isinstance(base, s.Sub):
                return False
            if above.text == "t" and self.usage.t_transposes and not self._has_own_t():
                return not isinstance(base, s.Number) and base.text != "e"
            plain = above.text in self.standing or above.text == "t" or base.text == "e"
            if base.text == "e" and "e" in self.usage.own and above.text == "T":
                return True
            if isinstance(base, s.Number):
                return False
            return not plain or (above.text == "T" and any(map(is_bold, base.walk())))
        return above.text == "⊤" or (above.text == "′" and self.primes_transpose)

    def _has_own_t(self) -> bool:
        """Whether the statement uses t anywhere other than as a whole superscript."""
        places = (
            (type(n), k) for n in self.tree.walk() for k, x in enumerate(n.args) if x.text == "t"
        )
        return any(place != (s.Sup, 1) for place in places)

    def symbol(self, node: Node) -> Sym | None:
        """Return the symbol that the whole node spells, or None if it is not one symbol."""
        if isinstance(node, s.Letter | s.Word):
            return Sym(stem=Stem(node.text))
        if not isinstance(node, s.Marked | s.Sub | s.Sup):
            return None
        base = node.inner if isinstance(node, s.Marked) else node.base
        if isinstance(node, s.Marked):
            inner = self.symbol(base) or self.fresh(base)
            marks = tuple(sorted({*inner.stem.marks, node.text}))
            return Sym(*inner.args, stem=inner.stem._replace(marks=marks))
        if (named := self.symbol(base)) is None:
            return None
        script = node.script
        if isinstance(node, s.Sub) and queries.is_size(script) and queries.is_name(base):
            return named
        if isinstance(node, s.Sup):
            if not self._is_label(base, script):
                return None
            script = script.inner if isinstance(script, s.Bracket) else script
        indices, label = self._split(script)
        stem = named.stem._replace(arity=len(named.args) + len(indices))
        if isinstance(node, s.Sub):
            stem = stem._replace(below=stem.below + label)
        else:
            stem = stem._replace(above=stem.above + (label or "()"))
            return Sym(*indices, *named.args, stem=stem)  # x_j^{(i)} is an entry of x^{(i)}.
        return Sym(*named.args, *indices, stem=stem)

    def _is_label(self, base: Node, above: Node) -> bool:
        """Whether the superscript is part of the name, and not a power or a transpose."""
        name = core(base).text
        if self.transposes(base, above) or (base.text == "e" and isinstance(base, s.Letter)):
            return False
        is_t_label = above.text == "T" and isinstance(base, s.Sub) and self.usage.t_is_a_label
        if isinstance(above, s.Word) or is_t_label:  # x^\text{new}
            return True
        if isinstance(above, s.Sign):  # x* is a name, but A⁺ may be a pseudoinverse.
            is_inverse = (
                above.text in "+†"
                and name.isupper()
                and ("I", above) not in self.usage.labelled  # Nobody inverts the identity.
                and self.usage.says(conventions.PSEUDOINVERSE)
            )
            return above.text != "∞" and not is_inverse
        if isinstance(above, s.Bracket) and above.text in ("()", "[]"):  # x^{(i)}
            inner = above.inner
            counts = queries.letters(inner) <= self.usage.indices and not any(
                isinstance(part, s.Fraction | s.Juxtaposed) for part in inner.walk()
            )
            is_simple = isinstance(inner, s.Letter | s.Word | s.Number | s.Listed)
            return is_simple or (counts and not isinstance(inner, s.Signed))
        if isinstance(above, s.Number):  # x⁰ or x¹
            return above.text in ("0", "1") and base not in self.raised and not self._counts(above)
        if name in self.usage.iterated and queries.letters(above) <= self.usage.indices:  # x^t
            return bool(queries.letters(above))
        return (name, above) in self.usage.labelled

    def _counts(self, above: Node) -> bool:
        """Whether this 0 or 1 stands among other powers, as in p⁰(1 - p)³."""
        return any(
            isinstance(node, s.Sup)
            and isinstance(node.base, s.Bracket | s.Applied)
            and isinstance(node.script, s.Number)
            and node.script.text != "2"
            for node in self.tree.walk()
        )

    def _split(self, script: Node) -> tuple[list[Term], str]:
        """Return the indices of a script, and the rest of it as text."""
        indices: list[Term] = []
        label = ""
        for item in queries.items(script):
            pieces = item.args if isinstance(item, s.Juxtaposed) else (item,)
            others = [p for p in pieces if isinstance(p, s.Letter) and not self._is_index(p)]
            if len(others) > 1:  # a word such as "tot"
                label += as_written(item)
                continue
            for piece in pieces:
                if isinstance(piece, s.Number) and piece.text.isdecimal():
                    # Two digits are two indices, as in a_{12}.
                    digits = piece.text if len(piece.text) == 2 else [piece.text]
                    indices += [Const(name=digit) for digit in digits]
                elif self._is_index(piece):
                    index = self.index(piece)
                    if index.has(Opaque):
                        label += as_written(piece)
                    else:
                        indices.append(index)
                else:
                    if piece.text == "·":  # The means y_{i·} and y_{·i} differ.
                        label += "·" * len(indices)
                    label += as_written(piece)
        return indices, label

    def index(self, node: Node) -> Term:
        if is_primed(node):
            base, _ = node.args
            if isinstance(inner := self.index(base), Sym):
                return Sym(*inner.args, stem=inner.stem._replace(above=inner.stem.above + "′"))
        return self.term(node)

    def _is_index(self, node: Node) -> bool:
        if isinstance(node, s.Terms):
            plain = (s.Terms, s.Signed, s.Letter, s.Number)
            return all(isinstance(part, plain) and "." not in part.text for part in node.walk())
        if isinstance(node, s.Sub) or is_primed(node):
            base, _ = node.args
            return self._is_index(base)
        return isinstance(node, s.Letter) and node.text in self.usage.indices


def _shows_transposing(node: Node, arrays: frozenset[str], usage: Usage) -> bool:
    """Whether a prime here can only be a transpose, as in X'X."""

    def is_array(factor: Node) -> bool:
        return is_bold(factor) or core(factor).text in arrays

    if not isinstance(node, s.Juxtaposed | s.Infix):
        return (
            isinstance(node, s.Sup)
            and is_primed(node)
            and isinstance(node.base, s.Bracket)
            and any(is_array(part) or isinstance(part, s.Grid) for part in node.walk())
        )
    for first, second in zip(node.args, node.args[1:], strict=False):
        for primed, other in ((first, second), (second, first)):
            if isinstance(primed, s.Applied) and is_array(primed.name):
                primed = primed.name
            if not is_primed(primed):
                continue
            name, beside = core(primed), core(other)
            if name.text.islower() and name.text in usage.functions and not is_array(primed):
                continue
            capital = name.text.isupper() or (beside.text.isupper() and primed is first)
            bracketed = isinstance(name, s.Bracket) and not isinstance(beside, s.Number)
            if is_array(primed) or capital or bracketed or name == beside:
                return True
    return False
