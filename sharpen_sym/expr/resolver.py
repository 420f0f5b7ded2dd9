"""Syntax trees to terms."""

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


class Clues(SymbolResolver):
    def _is_any_constant(self, letter: Node) -> bool:
        """As the C of `log p(x) = … + C` is: it only ever ends a side."""
        sides = self.tree.sides if isinstance(self.tree, s.RelationChain) else ()
        ends = sum(type(side) is s.Terms and side.args[-1] == letter for side in sides)
        nodes = list(self.tree.walk())
        is_log = bool(sides) and any(node.text in ("log", "ln") for node in sides[0].walk())
        is_log &= not any(node.text == "E" for node in nodes)  # A mean may leave no variable.
        return is_log and ends == nodes.count(letter) and self.usage.says("constant")

    def _is_dot_product(self, factors: Sequence[Node]) -> bool:
        """As βx is, in a document that transposes neither vector."""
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
        """Or else (a - b)⁺ is a positive part."""
        return self._shows_arrays() or self.usage.says(conventions.PSEUDOINVERSE)

    def _indicates(self, base: Node, below: Node) -> bool:
        """As 1_{x > 0} does, and 1_A where the statement shows A to be an event."""
        if queries.core(base).text not in conventions.INDICATORS:
            return False
        return is_event(below) or not queries.letters(below).isdisjoint(
            probability.events_in(self.tree)
        )

    def _is_unit(self, number: Node, word: Node) -> bool:
        """As in 1.25 bits."""
        is_result = isinstance(self.tree, s.RelationChain) and self.tree.sides[-1].args == (
            number,
            word,
        )
        if self.usage.is_lone:
            return False
        return is_result and "." in number.text and sum(n == word for n in self.tree.walk()) == 1

    def _is_constant(self, letter: str) -> bool:
        """π or e. Even an author with a π of their own keeps the 2π of a density."""
        if letter == "e":
            return letter not in self.usage.own and not self._has_own_e()
        nodes = list(self.tree.walk())
        pi, rows = s.Letter(text="π"), (n.args for n in nodes if type(n) is s.Juxtaposed)
        doubled = sum(row[:2] == (s.Number(text="2"), pi) for row in rows)
        alone = nodes.count(pi) - sum(type(n) is s.Sub and n.args[0] == pi for n in nodes)
        has_exp = any(node.text in ("exp", "log", "ln", "e") for node in nodes)
        return letter not in self.usage.own or (has_exp and doubled == alone)

    def _has_kronecker(self) -> bool:
        return self.usage.says("kronecker") or s.Derivative in map(type, self.tree.walk())

    def _has_own_e(self) -> bool:
        """Whether e is transposed or set equal to something here, as a residual is."""
        e = s.Letter(text="e")
        return any(
            (isinstance(node, s.Sup) and node.args[0] == e and node.args[1].text in ("T", "⊤", "′"))
            or (
                isinstance(node, s.Juxtaposed)
                and node.args[-1] == e
                and node.args[0].text != "2"
                and "π" not in queries.letters(node)
            )
            or (isinstance(node, s.Listed | s.Given) and e in node.args)
            for node in self.tree.walk()
        )

    def _shows_arrays(self) -> bool:
        return any(node.text in ("bold", "⊤", "T") for node in self.tree.walk())


def is_event(node: Node) -> bool:
    """Whether it is made of relations, as what an indicator indicates is."""
    inner = node.args[0] if isinstance(node, s.Bracket) else node
    return all(isinstance(item, s.RelationChain) for item in queries.items(inner) or [inner])


_BRACKETS = {"||": "bars", "‖‖": "norm", "⌊⌋": "floor", "⌈⌉": "ceil"}
_INFIXES = {"⊗": "kronecker", "⊙": "hadamard", "∘": "hadamard", "mod": "mod"}
_POSTFIXES = {"!": "factorial", "!!": "factorial2"}
_DELTA = s.Letter(text="Δ")
_CONSTANT = t.builtin("constant")


class Resolver(Clues):
    """The terms of one statement, and of its edited copies."""

    def __init__(self, usage: Usage, tree: Node, arrays: frozenset[str] = frozenset()) -> None:
        super().__init__(usage, tree, arrays)
        self._known: dict[Node, Term] = {}
        self.places: dict[Term, Node] = {}  # where each term was first written
        self._value: Term | None = None

    def read_as_densities(self, left: Node, density: Term, variable: Term) -> None:
        """Of `θ | y ~ Beta(a, b)`: each side stands for a density at the variable."""
        self._known, self._value = {left: density}, variable

    def term(self, node: Node) -> Term:
        if (term := self._known.get(node)) is None:
            term = self._known[node] = self._read(node) or self.opaque(node)
            self.places.setdefault(term, node)
        return term

    def is_call(self, node: s.Applied) -> bool:
        return calls.is_call(node, self)

    def _read(self, node: Node) -> Term | None:
        match node:
            case s.Number():
                return t.Const(name=node.text)
            case s.Sign():
                return {"∞": t.INFINITY, "…": dots.DOTS}.get(node.text)
            case s.Computed():
                return t.Opaque(name=node.text, stem=t.Stem(f"{node.text}{node.span}"))
            case s.Terms((*args, last)) if self.term(last) is dots.DOTS:
                return t.Plus(*dots.continued([*map(self.term, args)]))
            case s.Terms((*args, s.Letter(text="C") as last)) if self._is_any_constant(last):
                return t.Plus(self.term(s.Terms(*args) if args[1:] else args[0]), _CONSTANT)
            case s.Terms(args):
                return _joined(t.Plus, dots.filled([*map(self.term, args)], "∑"))
            case s.Signed((operand,), text="-"):
                term = self.term(operand)
                if isinstance(term, t.Const) and term.name[0].isdigit():
                    return term if term is t.ZERO else t.Const(name=f"-{term.name}")
                return term if term is dots.DOTS else t.negated(term)
            case s.Signed((operand,)):
                sign = t.builtin("±", t.ONE if node.text == "±" else t.MINUS_ONE)
                return t.Times(sign, self.term(operand))
            case s.Juxtaposed((s.Number() as number, s.Word() as word)) if self._is_unit(
                number, word
            ):
                return self.term(number)
            case s.Juxtaposed(args) if self.usage.has_increments and _DELTA in args[:-1]:
                at = args.index(_DELTA)
                joined = (*args[:at], _increment(args[at + 1]), *args[at + 2 :])
                return self.term(node.having(*joined) if joined[1:] else joined[0])
            case s.Juxtaposed(args) if self._is_dot_product(args):
                return t.Times(*map(self.term, args), name="·")
            case s.Juxtaposed(args):
                return _joined(t.Times, dots.filled([*self._factors(args)], "∏"))
            case s.Infix(args, text="·" | "×"):
                factors = dots.filled([*map(self.term, args)], "∏")
                return t.Times(*factors, name="·") if factors else None
            case s.Infix(args) if node.text in _INFIXES:
                return t.builtin(_INFIXES[node.text], *map(self.term, args))
            case s.Fraction((top, bottom)):
                return t.Quotient(self.term(top), self.term(bottom))
            case s.Radical((radicand, *degree)):
                order = self.term(degree[0]) if degree else t.TWO
                return t.Power(self.term(radicand), t.Quotient(t.ONE, order))
            case s.Binomial((top, s.Listed(parts))):
                below = dots.filled(
                    [
                        t.builtin("factorial", self.term(p)) if p.text != "…" else dots.DOTS
                        for p in parts
                    ],
                    "∏",
                )
                total = t.builtin("factorial", self.term(top))
                return t.Quotient(total, t.Times(*below)) if below else None
            case s.Binomial(args):
                return t.builtin("binomial", *map(self.term, args))
            case s.Bracket((inner,)):
                return self._bracket(node.text, inner)
            case s.Applied((head, bracket)):
                if self._value and (pdf := probability.law(node, self, self._value)):
                    return pdf
                if self.is_call(node):
                    return calls.call(head, bracket.args[0], self)
                return t.Times(self.term(head), self.term(bracket))
            case s.Operation((head, operand)):
                return calls.call(head, operand, self)
            case s.Big():
                return binders.big(node, self)
            case s.Integral():
                return binders.integral(node, self)
            case s.Derivative():
                return binders.derivative(node, self)
            case s.Evaluated((body, below, above)):
                return binders.evaluated(body, below, above, self)
            case s.Cases(rows):
                return t.Cases(*(part for row in rows for part in self._case(*row.args)))
            case s.Grid((s.GridRow((top,)), s.GridRow((bottom,)))) if self._counts_choices(node):
                return t.builtin("binomial", self.term(top), self.term(bottom))
            case s.Grid(rows):
                return self._cells([row.args for row in rows])
            case s.RelationChain():
                return probability.event(node, self)
            case s.Postfix() | s.Sup() | s.Sub() | s.Marked() | s.Letter() | s.Word():
                return self._scripted(node)
        return None

    def _factors(self, nodes: Sequence[Node]) -> Iterable[Term]:
        starts = [
            k
            for k, node in enumerate(nodes[:-1])
            if probability.is_bare_mean(node, nodes[k + 1], self)
        ]
        for node, after in zip(
            nodes[: starts[0] if starts else None], [*nodes[1:], None], strict=False
        ):
            term = self.term(node)
            if after and term.name == "tuple" and isinstance(node, s.Bracket):  # a row
                yield term.args[0]
            elif not (after and queries.core(node).text == "1" and node.args and is_event(after)):
                is_inner = type(term) is t.Times and not term.name
                is_negation = is_inner and term.operand is t.MINUS_ONE and node is not nodes[0]
                yield from term.args if is_inner and not is_negation else (term,)
        if starts:  # It reaches up to the next, unless that follows at once.
            start = starts[0]
            end = next((k for k in starts[1:] if k - 1 not in starts), len(nodes))
            body = s.Juxtaposed(*nodes[start + 1 : end]) if end > start + 2 else nodes[start + 1]
            yield self.term(s.Operation(nodes[start], body))
            yield from self._factors(nodes[end:])

    def _case(self, value: Node, condition: Node) -> tuple[Term, Term]:
        if isinstance(condition, s.Empty):
            return self.term(value), t.ONE
        stated = all(isinstance(item, s.RelationChain) for item in queries.items(condition))
        return self.term(value), probability.event(condition, self) if stated else self.opaque(
            condition
        )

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
            return (
                t.builtin("tuple", cells)
                if is_tuple and (cells := self._cells([inner.args]))
                else None
            )
        return None if isinstance(inner, s.Given) else self.term(inner)

    def _cells(self, rows: list[tuple[Node, ...]]) -> Term | None:
        lines: list[Term] = []
        runs = (dots.filled([*map(self.term, row)], "…", "κ″") or () for row in rows)
        usual = next(
            (
                cell
                for run in runs
                for cell in run
                if isinstance(cell, t.Ranged) and cell.name == "…"
            ),
            None,
        )
        for row in rows:
            cells = [t.ZERO if isinstance(cell, s.Empty) else self.term(cell) for cell in row]
            if (
                dots.DOTS in cells
                and set(cells) <= {dots.DOTS, t.ZERO}
                and any(type(c) is s.Sign for c in row)
                and all(c.text != "0" for c in row)
            ):
                lines.append(dots.DOTS)
            elif (line := dots.filled(cells, "…", "κ″", usual)) is not None:
                lines.append(t.Matrix(*line, name="row"))
            else:
                return None
        return _joined(t.Matrix, dots.filled(lines, "…"))

    def _scripted(self, node: Node) -> Term | None:
        if isinstance(node, s.Sub) and self._indicates(*node.args):
            return probability.event(node.args[1], self)
        if (symbol := self.symbol(node)) is not None:
            return self._named(symbol)
        base = node.args[0]
        if isinstance(node, s.Sub) and queries.is_size(node.args[1]):
            return self.term(base)
        if (split := self._split_product(node)) is not None:
            return t.Times(*map(self.term, split))
        match node:
            case s.Postfix(text="%"):
                return t.Quotient(self.term(base), t.whole(100), name="%")
            case s.Postfix():
                return t.builtin(_POSTFIXES[node.text], self.term(base))
            case s.Sub((s.Bracket(text="‖‖"), order)):
                kind = order.text if order.text in ("1", "2", "F", "∞") else None
                return t.builtin(f"norm {kind}", self.term(base.args[0])) if kind else None
            case Node((s.Bracket((s.Terms(),)), s.Sign(text="+"))) if not self._may_invert():
                return t.builtin("max", self.term(base), t.ZERO)
            case s.Sub((s.Bracket((inner,)), s.RelationChain() as below)):
                return binders.evaluated(inner, below, s.Empty(), self)
            case s.Sub((s.Bracket((inner,), text="()" | "[]"), below)) if indices := self._entry(
                inner, below
            ):
                return t.builtin("entry", self.term(inner), *indices)
            case s.Sub((_, below)):
                whole = self.symbol(
                    s.Sub(s.Word(text=(name := self.fresh(base)).stem.letter), below)
                )
                assert whole
                indices = (*name.args, *whole.args)
                return Sym(*indices, stem=whole.stem._replace(arity=len(indices)))
            case s.Sup((_, above)):
                return self._raised(base, above)
        return None

    def _entry(self, array: Node, below: Node) -> Sequence[Term]:
        """The indices of (AB)_{ij} or (Ax)_i. But (AB)_i may be a row or a block."""
        names = [queries.core(factor).text for factor in array.args]
        is_vector = type(array) is s.Juxtaposed and names[0].isupper() and names[-1].islower()
        entry = self.symbol(s.Sub(s.Letter(text="A"), below))
        is_entry = entry and len(entry.args) == 2 - is_vector and not entry.stem.below
        is_free = queries.letters(below) and queries.letters(below).isdisjoint(
            queries.letters(array)
        )
        return entry.args if entry and is_entry and is_free else ()

    def in_factors(self, node: Node) -> Node:
        """With each name that stands before a bracket, and is not called, as a factor."""
        node = (
            s.Juxtaposed(*split, span=node.span) if (split := self._split_product(node)) else node
        )
        args = [self.in_factors(arg) for arg in node.args]
        if isinstance(node, s.Juxtaposed):
            args = [
                part for arg in args for part in (arg.args if type(arg) is s.Juxtaposed else [arg])
            ]
        return node if self.symbol(node) else node.having(*args)

    def _split_product(self, node: Node) -> tuple[Node, Node] | None:
        """In `c[F]_a^b` and `n(n - 1)!` the scripts belong to the bracket alone."""
        if isinstance(node, s.Applied):
            return None if self.is_call(node) else (node.args[0], node.args[1])
        if not isinstance(node, s.Sub | s.Sup | s.Postfix):
            return None
        inner = self._split_product(node.args[0])
        return inner and (
            inner[0],
            type(node)(
                inner[1], *node.args[1:], text=node.text, span=(inner[1].span[0], node.span[1])
            ),
        )

    def _named(self, symbol: Sym) -> Term:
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
        if isinstance(base, s.Sub) and isinstance(base.args[0], s.Bracket):
            limits = not isinstance(above, s.Sign) or above.text == "∞"
            limits &= base.args[0].text in ("[]", "{}", "||") and not self.transposes(base, above)
            if limits and (
                found := binders.evaluated(base.args[0].args[0], base.args[1], above, self)
            ):
                return found
        if self.transposes(base, above):
            inner = self.term(base)
            return inner if inner.name == "tuple" else t.builtin("transpose", inner)
        if (
            isinstance(above, s.Signed)
            and above.args[0].text in ("T", "⊤")
            and self.transposes(base, above.args[0])
        ):
            return t.Power(t.builtin("transpose", self.term(base)), t.MINUS_ONE)
        if isinstance(above, s.Sign) and above.text != "∞":
            return t.builtin("pseudoinverse", self.term(base)) if above.text in "+†-" else None
        if isinstance(base, s.Letter) and base.text == "e" and above.text != "2":
            return t.builtin("exp", self.term(above))
        return t.Power(self.term(base), self.term(above))


def _increment(name: Node) -> Node:
    """Δx is one symbol, with the scripts and arguments of x."""
    if isinstance(name, s.Sub | s.Sup | s.Applied):
        return name.having(_increment(name.args[0]), *name.args[1:])
    return s.Word(text=f"Δ{as_written(name)}")


def _joined(kind: type[Term], parts: list[Term] | None) -> Term | None:
    return kind(*parts) if parts else None
