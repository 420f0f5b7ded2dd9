"""Turn a syntax tree, which is how a formula is written, into a term, which is what it means.

For example, `a/b + 2x` becomes `Plus(Quotient(a, b), Times(2, x))`. A part that is not understood
becomes an `Opaque` term.

To read a new kind of node, add a case to `Resolver._read`. New notation with a subscript goes in
`_scripted`, and with a superscript in `_raised`. A test that chooses between two meanings of one
notation goes in `ContextResolver`.

`s.` names a syntax node and `t.` a term. `self.tree` is the whole statement. `self.usage` records
how the document uses its letters, and `usage.says(pattern)` searches its prose. A *stem* is a
symbol without the values of its indices: x_1 and x_i share one.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from sharpen_sym.expr import binders, calls, conventions, dots, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.symbols import SymbolResolver, Usage
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node


class ContextResolver(SymbolResolver):
    """Decides what ambiguous notation means, from the rest of the statement and the document."""

    def _is_any_constant(self, letter: Node) -> bool:
        """Whether the letter is an arbitrary constant, like the C of `log p(x) = … + C`."""
        sides = self.tree.sides if isinstance(self.tree, s.RelationChain) else ()
        ends = sum(type(side) is s.Terms and side.args[-1] == letter for side in sides)
        nodes = list(self.tree.walk())
        is_log = bool(sides) and any(node.text in ("log", "ln") for node in sides[0].walk())
        is_log &= not any(node.text == "E" for node in nodes)  # A mean may leave no variable.
        return is_log and ends == nodes.count(letter) and self.usage.says("constant")

    def _is_dot_product(self, factors: Sequence[Node]) -> bool:
        """Whether the factors are two bold vectors that the document never transposes."""
        letters = [queries.core(factor).text for factor in factors]
        are_vectors = all(map(queries.is_bold, factors)) and all(map(self.symbol, factors))
        is_pair = are_vectors and len(factors) == 2 and all(map(str.islower, letters))
        return is_pair and self.usage.transposed.isdisjoint(letters)

    def _counts_choices(self, column: Node) -> bool:
        """Whether a column of two is a binomial coefficient: it is a factor among numbers."""
        nodes = list(self.tree.walk())
        is_factor = any(type(n) in (s.Juxtaposed, s.Infix) and column in n.args for n in nodes)
        is_alone = all(n == column for n in nodes if type(n) is s.Grid)
        has_arrays = self._shows_arrays()
        return is_factor and is_alone and not has_arrays and self.usage.says("binomial|choose")

    @cached_property
    def _has_determinants(self) -> bool:
        """Whether ‖Σ‖ stands as in a normal density: in a logarithm, or to the power ±1/2."""
        for node in self.tree.walk():
            match node:
                case s.Operation((s.Word(text="log" | "ln"), s.Bracket(text="‖‖"))):
                    return True
                case s.Sup((s.Bracket(text="‖‖"), above)) if s.Fraction in map(type, above.walk()):
                    return True
        return False

    def _may_invert(self) -> bool:
        """Whether (a - b)⁺ may be a pseudoinverse. If not, it is a positive part."""
        return self._shows_arrays() or self.usage.says(conventions.PSEUDOINVERSE)

    def _indicates(self, base: Node, below: Node) -> bool:
        """Whether this is an indicator: 1_{x > 0}, or 1_A where A is used as an event."""
        if queries.core(base).text not in conventions.INDICATORS:
            return False
        return is_event(below) or not queries.letters(below).isdisjoint(
            probability.events_in(self.tree)
        )

    def _is_unit(self, number: Node, word: Node) -> bool:
        """Whether the word is the unit of a final result, as in `= 1.25 bits`."""
        if not isinstance(self.tree, s.RelationChain):
            return False
        is_result = self.tree.sides[-1].args == (number, word)
        if self.usage.is_lone:
            return False
        return is_result and "." in number.text and sum(n == word for n in self.tree.walk()) == 1

    def _is_constant(self, letter: str) -> bool:
        """Whether π or e is the constant. The 2π of a density is, even if π is redefined."""
        if letter == "e":
            return letter not in self.usage.own and not self._has_own_e()
        nodes = list(self.tree.walk())
        pi, rows = s.Letter(text="π"), (n.args for n in nodes if type(n) is s.Juxtaposed)
        doubled = sum(row[:2] == (s.Number(text="2"), pi) for row in rows)
        alone = nodes.count(pi) - sum(type(n) is s.Sub and n.base == pi for n in nodes)
        has_exp = any(node.text in ("exp", "log", "ln", "e") for node in nodes)
        return letter not in self.usage.own or (has_exp and doubled == alone)

    def _has_kronecker(self) -> bool:
        return self.usage.says("kronecker") or s.Derivative in map(type, self.tree.walk())

    def _has_own_e(self) -> bool:
        """Whether e is used as a variable here: transposed, as a last factor or in a list."""
        e = s.Letter(text="e")
        for node in self.tree.walk():
            if isinstance(node, s.Sup) and node.base == e and node.script.text in ("T", "⊤", "′"):
                return True
            if isinstance(node, s.Juxtaposed):
                first, last = node.args[0], node.args[-1]
                if last == e and first.text != "2" and "π" not in queries.letters(node):
                    return True
            if isinstance(node, s.Listed | s.Given) and e in node.args:
                return True
        return False

    def _shows_arrays(self) -> bool:
        return any(node.text in ("bold", "⊤", "T") for node in self.tree.walk())


def is_event(node: Node) -> bool:
    """Whether the node is a relation or a list of relations, with or without a bracket."""
    inner = node.inner if isinstance(node, s.Bracket) else node
    return all(isinstance(item, s.RelationChain) for item in queries.items(inner) or [inner])


_BRACKETS = {"||": "bars", "‖‖": "norm", "⌊⌋": "floor", "⌈⌉": "ceil"}
_INFIXES = {"⊗": "kronecker", "⊙": "hadamard", "∘": "hadamard", "mod": "mod"}
_POSTFIXES = {"!": "factorial", "!!": "factorial2"}
_DELTA = s.Letter(text="Δ")
_CONSTANT = t.builtin("constant")


class Resolver(ContextResolver):
    """Turns the nodes of one statement, and of its edited copies, into terms."""

    def __init__(self, usage: Usage, tree: Node, arrays: frozenset[str] = frozenset()) -> None:
        super().__init__(usage, tree, arrays)
        self._known: dict[Node, Term] = {}
        self.places: dict[Term, Node] = {}  # where each term was first written
        self._value: Term | None = None

    def read_as_densities(self, left: Node, density: Term, variable: Term) -> None:
        """Read each side of `θ | y ~ Beta(a, b)` as a density at the variable."""
        self._known, self._value = {left: density}, variable

    def term(self, node: Node) -> Term:
        if (term := self._known.get(node)) is None:
            term = self._known[node] = self._read(node) or self.opaque(node)
            self.places.setdefault(term, node)
        return term

    def is_call(self, node: s.Applied) -> bool:
        return calls.is_call(node, self)

    def _read(self, node: Node) -> Term | None:
        """Return the term for the node, or None if the node is not understood."""
        match node:
            case s.Number():
                return t.Const(name=node.text)
            case s.Sign():
                return {"∞": t.INFINITY, "…": dots.DOTS}.get(node.text)
            case s.Computed():
                return t.Opaque(name=node.text, stem=t.Stem(f"{node.text}{node.span}"))
            case s.Terms():
                return self._read_sum(node)
            case s.Signed():
                return self._read_signed(node)
            case s.Juxtaposed():
                return self._read_juxtaposed(node)
            case s.Infix():
                return self._read_infix(node)
            case s.Fraction((top, bottom)):
                return t.Quotient(self.term(top), self.term(bottom))
            case s.Radical((radicand, *degree)):
                order = self.term(degree[0]) if degree else t.TWO
                return t.Power(self.term(radicand), t.Quotient(t.ONE, order))
            case s.Binomial():
                return self._read_binomial(node)
            case s.Bracket((inner,)):
                return self._bracket(node.text, inner)
            case s.Applied():
                return self._read_applied(node)
            case s.Operation((head, operand)):
                return calls.call(head, operand, self)
            case s.Big() | s.Integral() | s.Derivative() | s.Evaluated():
                return self._read_binder(node)
            case s.Cases(rows):
                return t.Cases(*(part for row in rows for part in self._case(*row.args)))
            case s.Grid():
                return self._read_grid(node)
            case s.RelationChain():
                return probability.event(node, self)
            case s.Postfix() | s.Sup() | s.Sub() | s.Marked() | s.Letter() | s.Word():
                return self._scripted(node)
        return None

    def _read_sum(self, node: s.Terms) -> Term | None:
        match node:
            case s.Terms((*args, last)) if self.term(last) is dots.DOTS:
                return t.Plus(*dots.continued([*map(self.term, args)]))
            case s.Terms((*args, s.Letter(text="C") as last)) if self._is_any_constant(last):
                return t.Plus(self.term(s.Terms(*args) if args[1:] else args[0]), _CONSTANT)
        return _joined(t.Plus, dots.filled([*map(self.term, node.args)], "∑"))

    def _read_signed(self, node: s.Signed) -> Term:
        term = self.term(node.operand)
        if node.text != "-":
            sign = t.builtin("±", t.ONE if node.text == "±" else t.MINUS_ONE)
            return t.Times(sign, term)
        if isinstance(term, t.Const) and term.name[0].isdigit():
            return term if term is t.ZERO else t.Const(name=f"-{term.name}")
        return term if term is dots.DOTS else t.negated(term)

    def _read_juxtaposed(self, node: s.Juxtaposed) -> Term | None:
        args = node.args
        match args:
            case (s.Number() as number, s.Word() as word) if self._is_unit(number, word):
                return self.term(number)
        if self.usage.has_increments and _DELTA in args[:-1]:
            at = args.index(_DELTA)
            joined = (*args[:at], _increment(args[at + 1]), *args[at + 2 :])
            return self.term(node.having(*joined) if joined[1:] else joined[0])
        if self._is_dot_product(args):
            return t.Times(*map(self.term, args), name="·")
        return _joined(t.Times, dots.filled([*self._factors(args)], "∏"))

    def _read_infix(self, node: s.Infix) -> Term | None:
        if node.text in ("·", "×"):
            factors = dots.filled([*map(self.term, node.args)], "∏")
            return t.Times(*factors, name="·") if factors else None
        if node.text in _INFIXES:
            return t.builtin(_INFIXES[node.text], *map(self.term, node.args))
        return None

    def _read_binomial(self, node: s.Binomial) -> Term | None:
        if not isinstance(node.bottom, s.Listed):
            return t.builtin("binomial", *map(self.term, node.args))
        factorials = [
            dots.DOTS if part.text == "…" else t.builtin("factorial", self.term(part))
            for part in node.bottom.args
        ]
        below = dots.filled(factorials, "∏")
        total = t.builtin("factorial", self.term(node.top))
        return t.Quotient(total, t.Times(*below)) if below else None

    def _read_applied(self, node: s.Applied) -> Term | None:
        if self._value and (pdf := probability.law(node, self, self._value)):
            return pdf
        if self.is_call(node):
            return calls.call(node.name, queries.in_bracket(node), self)
        return t.Times(self.term(node.name), self.term(node.bracket))

    def _read_binder(self, node: s.Big | s.Integral | s.Derivative | s.Evaluated) -> Term | None:
        match node:
            case s.Big():
                return binders.big(node, self)
            case s.Integral():
                return binders.integral(node, self)
            case s.Derivative():
                return binders.derivative(node, self)
            case s.Evaluated():
                return binders.evaluated(node.body, node.below, node.above, self)

    def _read_grid(self, node: s.Grid) -> Term | None:
        match node.args:
            case (s.GridRow((top,)), s.GridRow((bottom,))) if self._counts_choices(node):
                return t.builtin("binomial", self.term(top), self.term(bottom))
        return self._cells([row.args for row in node.args])

    def _factors(self, nodes: Sequence[Node]) -> Iterable[Term]:
        """Yield the factors of a product. An E with no bracket takes the mean of those after it."""
        starts = [
            k
            for k, node in enumerate(nodes[:-1])
            if probability.is_bare_mean(node, nodes[k + 1], self)
        ]
        before_mean = nodes[: starts[0]] if starts else nodes
        for node, after in zip(before_mean, [*nodes[1:], None], strict=False):
            term = self.term(node)
            if after and term.name == "tuple" and isinstance(node, s.Bracket):  # a row
                yield term.operand
            # The 1 of an indicator such as 𝟙{x > 0} is dropped: the event is already 0 or 1.
            elif not (after and queries.core(node).text == "1" and node.args and is_event(after)):
                is_inner = type(term) is t.Times and not term.name
                is_negation = is_inner and term.operand is t.MINUS_ONE and node is not nodes[0]
                yield from term.args if is_inner and not is_negation else (term,)
        if starts:  # A mean ends at the next E, unless that E follows at once.
            start = starts[0]
            end = next((k for k in starts[1:] if k - 1 not in starts), len(nodes))
            body = s.Juxtaposed(*nodes[start + 1 : end]) if end > start + 2 else nodes[start + 1]
            yield self.term(s.Operation(nodes[start], body))
            yield from self._factors(nodes[end:])

    def _case(self, value: Node, condition: Node) -> tuple[Term, Term]:
        if isinstance(condition, s.Empty):
            return self.term(value), t.ONE
        stated = all(isinstance(item, s.RelationChain) for item in queries.items(condition))
        if stated:
            return self.term(value), probability.event(condition, self)
        return self.term(value), self.opaque(condition)

    def _bracket(self, pair: str, inner: Node) -> Term | None:
        if pair == "⟨⟩":
            parts = [self.term(item) for item in queries.items(inner)]
            if len(parts) == 2:
                return t.builtin("inner", *parts)
            return t.Mean(t.NOTHING, parts[0]) if len(parts) == 1 else None
        if pair == "‖‖" and self._has_determinants:
            pair = "||"
        if pair in _BRACKETS:
            return t.builtin(_BRACKETS[pair], self.term(inner))
        if isinstance(inner, s.Listed):
            is_tuple = inner.text == "," and pair in ("()", "[]")
            if is_tuple and (cells := self._cells([inner.args])):
                return t.builtin("tuple", cells)
            return None
        return None if isinstance(inner, s.Given) else self.term(inner)

    def _cells(self, rows: list[tuple[Node, ...]]) -> Term | None:
        """Return the matrix with these rows, or None if its dots are unclear."""
        lines: list[Term] = []
        runs = (dots.filled([*map(self.term, row)], "…", "κ″") or () for row in rows)
        ranges = (cell for run in runs for cell in run if isinstance(cell, t.Ranged))
        usual = next((cell for cell in ranges if cell.name == "…"), None)
        for row in rows:
            cells = [t.ZERO if isinstance(cell, s.Empty) else self.term(cell) for cell in row]
            is_dots_or_blank = dots.DOTS in cells and set(cells) <= {dots.DOTS, t.ZERO}
            has_sign = any(type(cell) is s.Sign for cell in row)
            has_written_zero = any(cell.text == "0" for cell in row)
            if is_dots_or_blank and has_sign and not has_written_zero:
                lines.append(dots.DOTS)
            elif (line := dots.filled(cells, "…", "κ″", usual)) is not None:
                lines.append(t.Matrix(*line, name="row"))
            else:
                return None
        return _joined(t.Matrix, dots.filled(lines, "…"))

    def _scripted(self, node: Node) -> Term | None:
        """Read a name, or anything that has a mark, a script or a postfix sign."""
        if isinstance(node, s.Sub) and self._indicates(node.base, node.script):
            return probability.event(node.script, self)
        if (symbol := self.symbol(node)) is not None:
            return self._named(symbol)
        base, *_ = node.args
        if isinstance(node, s.Sub) and queries.is_size(node.script):
            return self.term(base)
        if (split := self._split_product(node)) is not None:
            return t.Times(*map(self.term, split))
        match node:
            case s.Postfix(text="%"):
                return t.Quotient(self.term(base), t.whole(100), name="%")
            case s.Postfix():  # n! or n!!
                return t.builtin(_POSTFIXES[node.text], self.term(base))
            case s.Sub((s.Bracket(text="‖‖") as bars, order)):  # ‖x‖_2
                kind = order.text if order.text in ("1", "2", "F", "∞") else None
                return t.builtin(f"norm {kind}", self.term(bars.inner)) if kind else None
            # (a - b)⁺ or (a - b)₊
            case Node((s.Bracket((s.Terms(),)), s.Sign(text="+"))) if not self._may_invert():
                return t.builtin("max", self.term(base), t.ZERO)
            case s.Sub((s.Bracket((inner,)), s.RelationChain() as below)):  # [f]_{x=a}
                return binders.evaluated(inner, below, s.Empty(), self)
            case s.Sub((s.Bracket((inner,), text="()" | "[]"), below)) if indices := self._entry(
                inner, below
            ):
                return t.builtin("entry", self.term(inner), *indices)  # (AB)_{ij}
            case s.Sub((_, below)):  # Any other base with a subscript becomes one new symbol.
                name = self.fresh(base)
                whole = self.symbol(s.Sub(s.Word(text=name.stem.letter), below))
                assert whole
                indices = (*name.args, *whole.args)
                return Sym(*indices, stem=whole.stem._replace(arity=len(indices)))
            case s.Sup((_, above)):
                return self._raised(base, above)
        return None

    def _entry(self, array: Node, below: Node) -> Sequence[Term]:
        """Return the indices of (AB)_{ij} or (Ax)_i. Return none for (AB)_i: it may be a row."""
        names = [queries.core(factor).text for factor in array.args]
        is_vector = type(array) is s.Juxtaposed and names[0].isupper() and names[-1].islower()
        entry = self.symbol(s.Sub(s.Letter(text="A"), below))
        index_count = 1 if is_vector else 2
        is_entry = entry and len(entry.args) == index_count and not entry.stem.below
        indices = queries.letters(below)
        is_free = indices and indices.isdisjoint(queries.letters(array))
        return entry.args if entry and is_entry and is_free else ()

    def in_factors(self, node: Node) -> Node:
        """Rewrite each name that stands before a bracket, and is not called, as a factor."""
        if split := self._split_product(node):
            node = s.Juxtaposed(*split, span=node.span)
        args = [self.in_factors(arg) for arg in node.args]
        if isinstance(node, s.Juxtaposed):
            args = [
                part for arg in args for part in (arg.args if type(arg) is s.Juxtaposed else [arg])
            ]
        return node if self.symbol(node) else node.having(*args)

    def _split_product(self, node: Node) -> tuple[Node, Node] | None:
        """Split `c[F]_a^b` or `n(n - 1)!` in two factors. The bracket keeps the scripts."""
        if isinstance(node, s.Applied):
            return None if self.is_call(node) else (node.name, node.bracket)
        if not isinstance(node, s.Sub | s.Sup | s.Postfix):
            return None
        base, *scripts = node.args
        if (split := self._split_product(base)) is None:
            return None
        factor, bracket = split
        span = (bracket.span[0], node.span[1])
        return factor, type(node)(bracket, *scripts, text=node.text, span=span)

    def _named(self, symbol: Sym) -> Term:
        """Return the usual meaning of a symbol such as π, δ_ij or x̄, or else the symbol."""
        stem = symbol.stem
        if stem == t.Stem(stem.letter) and stem.letter in ("π", "e"):
            if self._is_constant(stem.letter):
                return t.Const(name=stem.letter)
        elif stem == t.Stem("δ", arity=2) and self._has_kronecker():
            return t.Customary(symbol, t.Indicator(*symbol.args, name="="))
        elif stem.letter.lower().strip(".") in conventions.CONSTANTS:
            return _CONSTANT
        elif stem.letter == "0" or (stem.letter == "O" and "bold" in stem.marks):
            return t.ZERO
        elif "bar" in stem.marks and (mean := binders.mean_of_data(symbol, self)):
            return t.Customary(symbol, mean)
        return symbol

    def _raised(self, base: Node, above: Node) -> Term | None:
        """Read a superscript as an upper limit, a transpose, a pseudoinverse or a power."""
        if isinstance(base, s.Sub) and isinstance(base.base, s.Bracket):  # [F]_a^b
            bracket, below = base.base, base.script
            is_value = not isinstance(above, s.Sign) or above.text == "∞"
            takes_limits = bracket.text in ("[]", "{}", "||") and not self.transposes(base, above)
            has_limits = is_value and takes_limits
            if has_limits and (found := binders.evaluated(bracket.inner, below, above, self)):
                return found
        if self.transposes(base, above):
            inner = self.term(base)
            return inner if inner.name == "tuple" else t.builtin("transpose", inner)
        if (
            isinstance(above, s.Signed)
            and above.operand.text in ("T", "⊤")
            and self.transposes(base, above.operand)
        ):
            return t.Power(t.builtin("transpose", self.term(base)), t.MINUS_ONE)  # A^{-T}
        if isinstance(above, s.Sign) and above.text != "∞":  # A⁺, A† or A⁻
            return t.builtin("pseudoinverse", self.term(base)) if above.text in "+†-" else None
        if isinstance(base, s.Letter) and base.text == "e" and above.text != "2":
            return t.builtin("exp", self.term(above))
        return t.Power(self.term(base), self.term(above))


def _increment(name: Node) -> Node:
    """Return Δx as one name, with the scripts and arguments of x."""
    if isinstance(name, s.Sub | s.Sup | s.Applied):
        base, attached = name.args
        return name.having(_increment(base), attached)
    return s.Word(text=f"Δ{as_written(name)}")


def _joined(kind: type[Term], parts: list[Term] | None) -> Term | None:
    return kind(*parts) if parts else None
