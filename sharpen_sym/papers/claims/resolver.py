"""Turn the syntax tree of a lone claim (one outside any document) into terms.

`ClaimResolver` is a `Resolver` in which the claim's assumptions override the usual conventions.
For example, given "A is n by n", `A^T` is a transpose and `A(x + y)` is a product, not a call.

To read a new notation, add a case to `ClaimResolver.term`. To change whether a name before a
bracket is a call or a factor, see `ClaimResolver._is_factor`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

from sharpen_sym.checking.worlds import distributions
from sharpen_sym.expr import calls, conventions, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.symbols import lone_usage
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

# Any other name may be a function that the reader knows and we do not, such as adj or λ_max.
_ARBITRARY = frozenset("fgh")
# A lone claim is read as if its text had these words, so that Φ, ψ and others mean the usual.
_WORDS = "standard normal, sigmoid, beta, digamma, zeta, incomplete, entropy"
Size = tuple[Node, Node]
_VARIABLE = t.letter("ξ″")


def unbolded(node: Node) -> Node:
    """Remove bold type and split subscript words into letters, so that a name has one spelling."""
    if isinstance(node, s.Sub) and type(label := node.script) is s.Word and label.text.isalpha():
        return s.Sub(unbolded(node.base), s.Juxtaposed(*(s.Letter(text=c) for c in label.text)))
    if isinstance(node, s.Marked) and node.text == "bold":
        return unbolded(node.inner)
    return node.having(*map(unbolded, node.args))


def is_family(name: Node) -> bool:
    """Whether the name has a running index, as x_i does, and so stands for x_1, x_2 and so on."""
    letters = queries.letters(name.script) if isinstance(name, s.Sub) else set()
    return bool(letters - {"k"}) and letters <= set("ijkt")


class ClaimResolver(Resolver):
    """Resolves the notation of a claim with the help of its assumptions.

    `trees` starts with the claim. `declared` holds the names that the assumptions describe.
    `arrays` maps each vector or matrix to its size, if one is given. `random` holds the letters
    of the random variables.
    """

    def __init__(
        self,
        trees: Sequence[Node],
        declared: Collection[Node],
        arrays: Mapping[Node, Size | None],
        random: set[str],
    ) -> None:
        self.arrays = {unbolded(name) for name in arrays}
        self.random = random
        self.written = {node for tree in trees for node in tree.walk()}
        # A_1 and A_2 may have different shapes, so neither is a member of a family A_i.
        self.declared: Mapping[Node, Sym] = {
            name: Sym(stem=Stem(queries.core(name).text, below=as_written(name.script)))
            for name in self.arrays
            if isinstance(name, s.Sub) and type(name.base) is s.Letter and not is_family(name)
        }
        self.names = {unbolded(name) for name in declared}
        usage = lone_usage(trees, _WORDS, self.names)
        if s.Sign(text="…") in self.written:  # as in x_1 + … + x_n
            usage.indices |= {n.script.text for n in self.written if type(n) is s.Sub} - {""}
        for index, last in _ranges(trees[0], arrays):
            usage.ranges.setdefault(index, (s.Number(text="1"), last))
        usage.indices |= {*_last_indices(self.written, arrays)}
        self.families = {queries.core(name) for name in self.names if is_family(name)}
        super().__init__(usage, trees[0], frozenset(queries.core(name).text for name in arrays))

    def symbol(self, node: Node) -> Sym | None:
        if (plain := unbolded(node)) in self.declared:
            return self.declared[plain]
        if isinstance(node, s.Sup) and plain not in self.names:
            base, above = node.args
            is_label = isinstance(above, s.Bracket | s.Word)
            if above.text in ("+", "†") or (self._is_array(base) and not is_label):
                return None
        is_declared = plain in self.names or queries.core(plain) in self.families
        return super().symbol(plain if is_declared and queries.is_bold(node) else node)

    def compares_variables(self, equation: Node) -> bool:
        variable, _, value = equation.args
        name = queries.core(variable).text
        own = {name.lower()} if name.isupper() else set()  # the x of X = x
        if variable == value or not queries.is_name(variable):  # P(y = y) is 1.
            return True
        return bool(self.random & queries.letters(value) - own)

    def _entry(self, array: Node, below: Node) -> Sequence[Term]:
        """Return the indices of an entry such as (Ax)_i. Sizes are known, so any array will do."""
        entry = self.symbol(s.Sub(s.Letter(text="A"), below))
        return entry.args if entry and not entry.stem.below else ()

    def _may_invert(self) -> bool:
        return bool(self.arrays) or super()._may_invert()

    def _is_array(self, node: Node) -> bool:
        return queries.is_bold(node) or node in self.arrays

    def transposes(self, base: Node, above: Node) -> bool:
        if above.text == "′" and not any(type(p) is s.Given for p in self.tree.walk()):
            if self.is_function(base):
                return False
            has_array = any(map(self._is_array, base.walk()))
            return has_array or type(base) is s.Applied or super().transposes(base, above)
        is_sign = above.text in ("T", "′") or (above.text == "t" and not self._has_t)
        is_certain = is_sign and any(map(self._is_array, base.walk()))
        return is_certain or super().transposes(base, above)

    @cached_property
    def _has_t(self) -> bool:
        """Whether the letter t is declared, or is used other than as a superscript."""
        if any(name.text == "t" for name in self.names):
            return True
        for node in self.written:
            parts = (node.base,) if type(node) is s.Sup else node.args
            if any(part.text == "t" for part in parts):
                return True
        return False

    def is_function(self, node: Node) -> bool:
        return node.text in _ARBITRARY and node not in self.arrays

    def in_factors(self, node: Node) -> Node:
        return super().in_factors(self._settled(node))

    def law(self, node: Node, variable: Term) -> Term | None:
        """Return the density of a distribution. Its name is never a factor, even in t(5)."""
        if isinstance(node, s.Applied):
            node = node.having(node.name, self.in_factors(node.bracket))
        return probability.law(node, self, variable)

    def _settled(self, node: Node) -> Node:
        """Mark each name before a bracket as a factor or a call, where the declarations tell."""
        node = node.having(*map(self._settled, node.args))
        match node:
            case s.Applied((head, s.Bracket((inner,)))) if self._is_factor(head, inner):
                return s.Applied(*node.args, text=calls.PRODUCT)
            case s.Applied((s.Sub((_, s.Word())) as head, _)) if head not in self.names:
                return s.Applied(*node.args, text=calls.CALL)  # as λ_max(AB) is
        return node

    def _is_factor(self, head: Node, inner: Node) -> bool:
        """Whether `head(inner)` is a product and not a call."""
        if isinstance(inner, s.Listed | s.Given | s.RelationChain):
            return False
        while isinstance(head, s.Sup):
            head = head.base
        name = queries.core(head)
        is_worded = type(head) is s.Sub and type(head.script) is s.Word
        if head not in self.names and (is_worded or self._is_array(inner)):
            return self._is_array(head)
        is_letter = type(name) is s.Letter and name.text not in {*_ARBITRARY, *"EPpqHIVFMΓΦϕφσψ"}
        return self._is_array(head) or (is_letter and (head in self.names or name.text.islower()))

    def term(self, node: Node) -> Term:
        match node:
            case s.Applied(
                (head, s.Bracket((s.Given((one, other)) | s.Listed((one, other)),)))
            ) if "KL" in as_written(head).upper():
                first, second = (probability.law(each, self, _VARIABLE) for each in (one, other))
                if first and second:
                    return _divergence(first, second)
                if isinstance(first := self.term(one), t.Density) and type(other) is s.Juxtaposed:
                    total: Term = t.Times(
                        first, t.builtin("ln", t.Quotient(first, self.term(other)))
                    )
                    for slot in first.outcome.args:
                        total = t.Integral(cast(t.Slot, slot).value, total, name="∑")
                    return total
            case s.Grid(rows) if all(len(row.args) == len(rows) for row in rows):
                # Blocks of I and 0 alone take the shape that fits, as a whole.
                cells = (
                    (i == j, unbolded(cell).text)
                    for i, row in enumerate(rows)
                    for j, cell in enumerate(row.args)
                )
                if (kinds := {*cells}) == {(True, "I"), (False, "0")}:
                    return t.letter("I")
                if {text for _, text in kinds} == {"0"}:
                    return t.ZERO
        return super().term(node)

    def require_known(
        self, tree: Node, parts: Sequence[Term], functions: Collection[Stem | None]
    ) -> None:
        """Raise `Unsupported` if a part of the claim is not understood.

        A document may keep such a part as an unknown, but it could wrongly refute a claim.
        """
        spelt = {node.text for node in self.written} | {"p", "n", "x", "1"}
        customary = {part.notation for part in parts if isinstance(part, t.Customary)}
        for part in parts:
            stem = part.function.stem if isinstance(part, t.Call) else part.stem
            if isinstance(part, t.Opaque):
                raise Unsupported(f"{part.name} is not evaluated")
            is_known = stem in functions or (stem.letter in _ARBITRARY and not stem.above)
            if isinstance(part, t.Call) and not (is_known or part in customary):
                raise Unsupported(f"the function {stem.shown()} is not known")
            is_internal = stem.letter.endswith(("′", "″"))
            if isinstance(part, Sym) and stem.letter not in spelt and not is_internal:
                raise Unsupported(f"{part!r} is not evaluated")
        for node in tree.walk():
            if type(node) is not s.Given or node.text != "|":
                continue
            for each in queries.items(node.right):
                if isinstance(each, s.Sup) and isinstance(each.script, s.Number):
                    raise Unsupported(f"conditioning on {as_written(each)} is not evaluated")


def _last_indices(written: Collection[Node], arrays: Mapping[Node, Size | None]) -> Iterator[str]:
    """Yield the subscript letters that are a last index and not a label.

    Examples are the n of X_n beside X_i, and the n of x_n in a vector of length n.
    """
    members = [node for node in written if type(node) is s.Sub and node not in arrays]
    families = {node.base for node in members if is_family(node)}
    for base, script in (node.args for node in members):
        size = arrays.get(base)
        is_length = False
        if size is not None:
            rows, columns = size
            is_length = columns.text == "1" and script == rows
        # The x_m beside data x_i is more often a parameter, such as their least value.
        is_last = script.text == "n" or (script.text == "m" and base.text.isupper())
        if is_length or (is_last and base in families):
            yield from queries.letters(script)


def _ranges(tree: Node, arrays: Mapping[Node, Size | None]) -> Iterator[tuple[str, Node]]:
    """Yield each index of an array with its last value, for sums that have no bounds."""
    for node in (each for each in tree.walk() if isinstance(each, s.Sub)):
        letter, script = queries.core(node).text, node.script
        size = arrays.get(s.Letter(text=letter)) or arrays.get(s.Letter(text=letter.upper()))
        indices = script.args if isinstance(script, s.Juxtaposed | s.Listed) else (script,)
        yield from ((index.text, last) for index, last in zip(indices, size or (), strict=False))


def _divergence(first: Term, second: Term) -> Term:
    """Return the Kullback-Leibler divergence KL(first ‖ second) of two densities."""
    if not (first.name == second.name == "normal" and len(first.args) == len(second.args) == 3):
        law = distributions.law_of(first, conventions.USUAL)
        body = t.Times(first, t.builtin("ln", t.Quotient(first, second)))
        if law.discrete:
            return t.Ranged(_VARIABLE, body, law.low, law.high, name="∑")
        return t.Integral(_VARIABLE, body, law.low, law.high)
    # The mean of log(first/second), which is quadratic in the variable.
    (_, mean, variance), (_, centre, spread) = first.args, second.args
    gap = mean if centre is t.ZERO else t.minus(mean, centre)
    ratio = t.Times(inverse := t.Power(spread, t.MINUS_ONE), variance)
    doubled = t.Plus(
        t.builtin("trace", ratio),
        t.Times(t.builtin("transpose", gap), inverse, gap) if gap is not t.ZERO else gap,
        t.negated(t.builtin("rows", ratio)),
        t.negated(t.builtin("ln", t.builtin("det", ratio))),
    )
    return t.Times(t.HALF, doubled)
