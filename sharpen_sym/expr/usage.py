"""What a whole document's usage shows about its letters."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sharpen_sym.expr import vocabulary
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.queries import core, is_name, items, letters, subscripts
from sharpen_sym.syntax.tree import Node


def data_in(tree: Node, usage: "Usage") -> dict[str, tuple[str, ...]]:
    """The letters that have only running indices for a subscript, each with its longest."""
    found: dict[str, tuple[str, ...]] = {}
    for node in tree.walk():
        if isinstance(node, s.Sub) and not any(part.text == "bar" for part in node.walk()):
            base, script = node.args
            parts = script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)
            if all(
                part.text in vocabulary.USUALLY_INDICES or part.text in usage.ranges
                for part in parts
            ):
                name, indices = core(base).text, tuple(part.text for part in parts)
                found[name] = max(found.get(name, ()), indices, key=len)
    return found


@dataclass
class Usage:
    words: str  # all the prose, in lower case
    indices: set[str] = field(default_factory=lambda: set(vocabulary.USUALLY_INDICES))
    ranges: dict[str, tuple[Node, Node]] = field(default_factory=dict)  # of each index, at first
    runs: dict[str, tuple[Node, Node]] = field(default_factory=dict)  # of x, from x_1, ..., x_n
    uses: Counter[Node] = field(default_factory=Counter)  # of each letter, with a subscript
    functions: set[str] = field(default_factory=lambda: set(vocabulary.USUALLY_FUNCTIONS))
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
        if pattern not in self._says:
            self._says[pattern] = bool(re.search(pattern, self.words))
        return self._says[pattern]


def survey(trees: Sequence[Node], words: str, introduced: Iterable[Node]) -> Usage:
    """`introduced` are the names that the prose gives a meaning of its own."""
    usage = Usage(words.lower())
    usage.own = {core(n.args[0] if isinstance(n, s.Applied) else n).text for n in introduced}
    for tree in trees:
        for node in tree.walk():
            _note(node, usage)
        if isinstance(tree, s.RelationChain) and tree.signs[0] in ("=", ":=", "≡", "←"):
            _note_defined(tree.sides[0], tree.sides[1], usage)
    nodes = [node for tree in trees for node in tree.walk()]
    deltas = (
        type(node) is s.Juxtaposed and is_name(after.args[0] if type(after) is s.Applied else after)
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
    """The usage of one claim. Its `words` stand in for the prose that gives Φ or ψ a meaning."""
    usage = survey(trees, words, introduced)
    usage.is_lone = True
    usage.labelled.clear()
    return usage


def _note(node: Node, usage: Usage) -> None:
    if isinstance(node, s.Sub):
        usage.uses[node.args[0]] += 1
    match node:
        case s.Sup((base, s.Sign() as above)) if core(base).text == "I":
            usage.labelled.add(("I", above))
        case s.Big((below, above, body)) if node.text in "∑∏":
            first = below.args[0] if isinstance(below, s.RelationChain) else below
            usage.indices |= letters(first) & subscripts(body)
            if (
                isinstance(below, s.RelationChain)
                and below.signs == ("=",)
                and type(above) is not s.Empty
            ):
                usage.ranges.setdefault(first.text, (below.args[2], above))
                usage.indices |= {above.text} if isinstance(above, s.Letter) else set()
        case s.RelationChain((index, _, listed)) if isinstance(listed, s.Listed):
            values = listed.args
            if any(value.text == "…" for value in values[:-1]) and type(values[0]) is s.Number:
                for each in items(index):
                    usage.indices.add(each.text)
                    usage.ranges.setdefault(each.text, (values[0], values[-1]))
        case s.Listed((*_, s.Sign(text="…"), s.Sub((base, s.Letter() as last)))):
            usage.runs.setdefault(core(base).text, (s.Number(text="1"), last))
            usage.indices.add(last.text)
        case s.Terms((s.Number(text="1"), s.Signed((s.Letter(text="π"),)))):
            usage.own.add("π")
        case s.Terms(args) | s.Juxtaposed(args) | s.Infix(args) | s.GridRow(args) | s.Grid(args):
            squares = (s.Sup(after, s.Letter(text="t")) == each for each, after in pairwise(args))
            usage.t_transposes |= isinstance(node, s.Juxtaposed) and any(squares)
            for first, dots, last in zip(args, args[1:], args[2:], strict=False):
                if "…" in (dots.text, *(each.text for each in dots.args[:1])):
                    usage.indices |= subscripts(last) - subscripts(first)
        case s.Sub((_, s.Terms((s.Letter() as index, _)))):
            usage.indices.add(index.text)
        case s.Applied((head, s.Bracket((inner,), text="()"))):
            plain = is_name(inner) and not isinstance(inner, s.Sup)
            if plain or isinstance(inner, s.Listed | s.Given):
                usage.functions.add(core(head).text)
        case s.Sup((base, exponent)) if exponent.text in ("T", "⊤", "′", *"t" * usage.t_transposes):
            usage.transposed.add(core(base).text)
        case s.Sup((s.Bracket((s.Juxtaposed((s.Sup((first, top)), *_, last)),)), s.Signed())):
            if first == last and core(first).text.isupper() and top.text in ("T", "⊤", "′"):
                usage.oblong.add(core(first).text)


def _note_defined(left: Node, right: Node, usage: Usage) -> None:
    match left.args[0] if isinstance(left, s.Applied) else left:
        case s.Letter(text="π" | "e") if letters(right) and not any(
            isinstance(part, s.Big) for part in right.walk()
        ):
            usage.own.add(left.text)
        case s.Sup((base, above)) if is_name(base) and base.text != "e":
            if isinstance(above, s.Terms) and letters(above) <= usage.indices and letters(above):
                usage.iterated.add(core(base).text)
            elif isinstance(above, s.Letter | s.Juxtaposed) and above.text != "T":
                spelt = all(isinstance(p, s.Letter | s.Juxtaposed) for p in above.walk())
                if spelt and (isinstance(base, s.Sub) or not letters(above) & letters(right)):
                    usage.labelled.add((core(base).text, above))
