"""The terms of a formula in numbers, which is to become a SymPy expression.

It is the `Resolver` of documents with a stricter policy. A symbol has its SymPy name, nothing is
read as a matrix or a probability, and what a document would carry as unknown is refused.

For example, `n(n + 1)` is a product, `sqrt(x)` is a call, and the plain text `1/2x` is refused as
ambiguous. `is_plain` is true for plain text and false for LaTeX. `self.standing` holds the names
that the formula uses as values. `s.` names a syntax node and `t.` a term.

To refuse more input, add a test to `_require_unambiguous` (plain text) or `_require_value` (LaTeX).
To change what is a call, see `_is_plain_call` (plain text) or `is_call` (LaTeX).
"""

import difflib
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NoReturn

from sharpen_sym.catalog.formulas import formula_named
from sharpen_sym.catalog.functions import BY_NAME, function_name, function_names
from sharpen_sym.catalog.traits import Trait
from sharpen_sym.errors import Unreadable
from sharpen_sym.expr import binders, calls, conditions, conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.elements import split_element
from sharpen_sym.expr.parsing import Parsed
from sharpen_sym.expr.resolver import Resolver
from sharpen_sym.expr.symbols import lone_usage
from sharpen_sym.expr.sympy_names import MATRIX_ALGEBRA, name_of
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.results.claim import Assumption, Attribution
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.syntax import plain_calls, queries
from sharpen_sym.syntax import spellings as tex
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.plain_lexer import GREEK
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.queries import bound_by
from sharpen_sym.syntax.tree import Node

# The constants, by their names. LaTeX has the first two.
CONSTANTS = {"pi": t.PI, "e": t.EULER, "E": t.EULER, "inf": t.INFINITY, "infinity": t.INFINITY}
CONSTANTS |= {name: t.Const(name=name) for name in ("EulerGamma", "Catalan", "GoldenRatio")}
_IN_LATEX = ("pi", "e")
# What a document would have to mention for Φ, ϕ, B, ψ, ζ and Γ(a, x) to have their usual meanings.
_WORDS = "standard normal, beta, digamma, zeta, incomplete"
_UPRIGHT = tex.UPRIGHT | tex.OPERATOR_MAKERS | tex.TEXTS | set(tex.SWITCHES)
_MATRIX_SIGNS = ("⊤", "†", "∇")
_USUAL_FUNCTIONS = conventions.USUALLY_FUNCTIONS | {"h", "G"}


def _refuse(problem: str, node: Node) -> NoReturn:
    raise Unreadable(problem, node.span[0])


class ScalarResolver(Resolver):
    """`variables` are no constants, whatever their names. `defined` are the author's functions."""

    reads_probability = False

    def __init__(
        self, formula: Parsed, variables: Collection[str], defined: Mapping[str, Definition]
    ) -> None:
        self.formula, self.defined, self.is_plain = formula, defined, formula.tokens is None
        usage = lone_usage([formula.tree], _WORDS, ())
        usage.own.clear()
        usage.has_increments = False
        usage.functions |= _USUAL_FUNCTIONS
        super().__init__(usage, formula.tree)
        nodes = list(formula.tree.walk())
        bound = (name_of(each, formula) for node in nodes for each in _bound_by(node))
        self.variables = {*variables, *defined, *(name.text for name in bound if name)}
        self._dotted = {base for node in nodes for base in _run_through_by_dots(node)}

    def symbol(self, node: Node) -> Sym | None:
        is_element = isinstance(node, s.Sub) and node.base in self._dotted
        if isinstance(node, s.Sub) and is_element and type(node.script) in (s.Letter, s.Number):
            node = s.Sub(s.Name(text=self._name(node.base)), node.script)
        if (name := name_of(node, self.formula)) is None:
            return None
        return Sym(*map(self.term, name.indices), stem=Stem(name.text, arity=len(name.indices)))

    def _name(self, node: Node) -> str:
        name = name_of(node, self.formula)
        return name.text if name else ""

    def _named(self, symbol: Sym) -> Term:
        name = symbol.stem.letter
        if name == "delta" and len(symbol.args) == 2 and not self.is_plain:
            return t.builtin("KroneckerDelta", *symbol.args)
        return CONSTANTS[name] if self._is_constant(name) and not symbol.args else symbol

    def _is_constant(self, letter: str) -> bool:
        return (
            letter in (CONSTANTS if self.is_plain else _IN_LATEX) and letter not in self.variables
        )

    def is_index_of(self, variable: Term, body: Term) -> bool:
        names = (each.stem.letter for each in t.symbols(body))
        in_names = any(split_element(name, [variable.stem.letter])[1] for name in names)
        return in_names or super().is_index_of(variable, body)

    def transposes(self, base: Node, above: Node) -> bool:
        return False

    def opaque(self, node: Node) -> Term:
        if any(part.text == "…" for part in node.walk()):
            raise Unreadable("cannot tell what the dots stand for", node.span[1] - 1)
        if isinstance(node, s.Big) and node.text in "∑∏":
            _refuse("a sum or product needs its index and its bounds", node)
        if isinstance(node, s.Listed | s.Empty):
            _refuse("expected a number, not a list" if node.args else "the formula is empty", node)
        _refuse(f"cannot read {as_written(node)[:30]} here", node)

    def fresh(self, node: Node) -> Sym:
        _refuse("a subscript is read only on a name", node)

    def at_end(self, variable: Term, body: Term, end: Term, side: str) -> Term:
        is_infinite = t.INFINITY in end.walk()
        return t.Substituted(variable, body, end, name="lim" if is_infinite else "")

    def condition(self, node: Node) -> Term:
        """Return `Indicator`s, which the builtins "and" and "or" join."""
        return self.all_of(conditions.simple_parts(node))

    def all_of(self, parts: Sequence[Assumption]) -> Term:
        return t.builtin("and", *map(self._simple_condition, parts))

    def _simple_condition(self, part: Assumption) -> Term:
        if isinstance(part, Attribution):
            if part.size or part.traits - {Trait.REAL, Trait.INTEGER}:
                _refuse("this is no condition on numbers", part.names[0])
            whole = map(self.term, part.names if Trait.INTEGER in part.traits else ())
            return t.builtin(
                "and", *(t.Indicator(x, t.builtin("floor", x), name="=") for x in whole)
            )
        if isinstance(part, s.Infix):
            return t.builtin("or", *map(self.condition, part.args))
        left, sign, right = part.args
        relation = t.Indicator(self.term(left), self.term(right), name=sign.text)
        self.places.setdefault(relation, sign)
        return relation

    def _case(self, value: Node, condition: Node) -> tuple[Term, Term]:
        return self.term(value), t.ONE if type(condition) is s.Empty else self.condition(condition)

    def _read(self, node: Node) -> Term | None:
        if node.text in _MATRIX_SIGNS:
            _refuse(MATRIX_ALGEBRA, node)
        if self.is_plain:
            self._require_unambiguous(node)
        else:
            self._require_value(node)
        match node:
            case s.Applied((s.Name(), _)) if self.is_call(node):
                return self._plain_call(node)
            case s.RelationChain():
                _refuse("expected a number, not a condition", node)
            case s.Derivative():
                return self._derivative(node)
            case s.Sup((_, s.Sign() as sign)) if sign.text in _MATRIX_SIGNS:
                _refuse(MATRIX_ALGEBRA, sign)
            case s.Sup((s.Letter(text="e") as base, above)) if "e" in self.variables:
                return t.Power(self.term(base), self.term(above))
            case s.Sup((s.Applied((name, bracket)), *rest)) | s.Postfix(
                (s.Applied((name, bracket)), *rest)
            ) if not self.is_plain and _is_inside_logarithm(name, rest):
                return calls.call(name, node.having(bracket, *rest), self)
        return super()._read(node)

    def _require_value(self, node: Node) -> None:
        """Refuse LaTeX that a document would take for a symbol."""
        if isinstance(node, s.Word) and node.text in tex.FUNCTIONS | tex.EXTREMES:
            if calls.builtin_name(node.text, self) and node.text not in self.variables:
                _refuse(f"{node.text} needs its argument in brackets", node)
        elif node == s.Letter(text="d") and self._is_upright(node):
            _refuse("a differential is read only as the dx of an integral or a derivative", node)
        elif isinstance(node, s.Integral) and isinstance(node.variable, s.Empty):
            _refuse("the integral needs one differential, such as dx", node)

    def _require_unambiguous(self, node: Node) -> None:
        """Refuse plain text such as `1/2x`, `x 2` and `ln x`."""
        if isinstance(node, s.Fraction) and node.text:
            is_product = type(node.bottom) is s.Juxtaposed or self._split_product(node.bottom)
            if is_product:
                _refuse("ambiguous: write a/(b*c) or (a/b)*c", node.bottom)
        if isinstance(node, s.Sub) and node.base.text == "E" and self._is_constant("E"):
            _refuse("a mean cannot stand here; for Euler's number, write e*(...)", node)
        for before, after in pairwise(node.args if isinstance(node, s.Juxtaposed) else ()):
            if isinstance(before, s.Fraction):
                _refuse("ambiguous: write a/(b*c) or (a/b)*c", after)
            if isinstance(queries.core(after), s.Number):
                _refuse("expected an operator before this number", after)
            if isinstance(before, s.Name) and _needs_brackets(before.text):
                _refuse(f"write {before.text}(...), with brackets", before)

    def _is_upright(self, node: Node) -> bool:
        return not _UPRIGHT.isdisjoint(self.formula.typed(node))

    def is_call(self, node: s.Applied) -> bool:
        if isinstance(node.name, s.Name):
            return self._is_plain_call(node)
        if self.is_plain:
            return False
        head, inner = node.name, node.bracket.inner
        if isinstance(inner, s.Listed | s.Given | s.RelationChain):  # f(x, y), p(x | y)
            return True
        # `node.text` is not empty if the author put a space before the bracket.
        if isinstance(queries.core(head), s.Word) and super().is_call(node):
            return not node.text or bool(calls.builtin_name(queries.core(head).text, self))
        if node.text or queries.core(head).text == "e" or not queries.is_name(head):
            return False
        is_alone = isinstance(head, s.Letter) and head.text in self.standing
        if is_alone and head.text not in _USUAL_FUNCTIONS:  # n(n + 1)
            return False
        return self._is_upright(queries.core(head)) or super().is_call(node)

    def _is_plain_call(self, node: s.Applied) -> bool:
        """`n(n + 1)` is a product, but `f(x)` and `sqr(x + 1)` were meant as calls."""
        name, inner = node.name.text, node.bracket.inner
        if name in self.defined:
            return bool(self.defined[name].shown) and node.bracket.text == "()"
        if node.bracket.text != "()" or (node.text and not _needs_brackets(name)):
            return False
        if name == "E" and self._is_constant(name):
            _refuse("a mean cannot stand here; for Euler's number, write e*(...)", node)
        is_factor = name == "phi" and (name in self.standing or name in self.variables)
        if name in ("O", "root") or (function_name(name) and not is_factor):
            return True
        if isinstance(inner, s.RelationChain) and name in conventions.INDICATORS:  # I(x > 0)
            return True
        # A letter such as n, x1, a_0 or alpha is a factor, but f, g, F and G are not.
        stem = name.partition("_")[0]
        is_letter = len(stem.rstrip("0123456789")) == 1 and stem not in "fgFG"
        is_letter = is_letter or stem in GREEK.values()
        if self._is_constant(name) or (is_letter and inner.args and type(inner) is not s.Listed):
            return False
        known = [*function_names(), *plain_calls.NAMES]
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
        advice = f"did you mean {close[0]}?" if close and not is_factor else ""
        _refuse(f"unknown function {name} ({advice or f'write {name}*(...) for a product'})", node)

    def _plain_call(self, node: s.Applied) -> Term:
        name, inner = node.name.text, node.bracket.inner
        items = queries.items(inner)
        if isinstance(inner, s.Given) and name not in conventions.INDICATORS:
            _refuse(f"cannot call {name}: commas separate its arguments", node)
        if name in self.defined:
            return t.Call(t.letter(name), *map(self.term, items))
        if name == "root":
            equation, variable, *ends = items
            left, _, right = equation.args
            return t.Solution(*map(self.term, (variable, left, right, *ends)))
        if name == "O":
            return t.Builtin(*map(self.term, items), name="order", stem=Stem(name))
        term = calls.call(node.name, inner, self)
        if term is None or isinstance(term, t.Call):
            formula = formula_named(name)
            listed = formula.parameters.replace(" ", ", ") if formula else "numbers"
            _refuse(f"cannot call {name}: its arguments are {listed}", node)
        return term

    def arguments(self, inner: Node) -> list[Term] | None:
        """`p(x | a, b)` and `p(x; a, b)` are read as `p(x, given(a, b))`."""
        first, rest = queries.split_given(inner)
        if not first:
            return None
        found = [*map(self._argument, first)]
        return [*found, t.Call(t.letter("given"), *map(self._argument, rest))] if rest else found

    def _argument(self, node: Node) -> Term:
        return self.condition(node) if isinstance(node, s.RelationChain) else self.term(node)

    def _derivative(self, node: s.Derivative) -> Term | None:
        """An order that is no small number is a third arg of the `Derivative`."""
        variables = [each.base if type(each) is s.Sup else each for each in node.variables]
        body = self.term(node.body)
        if not self.is_plain and type(body) is Sym and node.body not in variables:
            body = t.Call(body, *map(self.term, dict.fromkeys(variables)))  # the y of dy/dx
        for written in node.variables:
            order = written.script if isinstance(written, s.Sup) else None
            if order is None or isinstance(order, s.Number | s.Sign):
                found = binders.differentiated(body, written, self)
            else:
                found = t.Derivative(self.term(written.args[0]), body, self.term(order))
            if found is None:
                return None
            body = found
        return body


def _needs_brackets(name: str) -> bool:
    """Whether the name can only be a function. `gamma` and `df` are often variables."""
    formula = formula_named(name)
    if name in GREEK.values() or (formula and formula.r_kind):
        return False
    return name in BY_NAME or formula is not None or name.lower() in plain_calls.NAMES


def _is_inside_logarithm(name: Node, exponent: list[Node]) -> bool:
    r"""`\ln(x)^{-n}` and `\ln(n)!` are the logarithms of a power and of a factorial."""
    is_count = bool(exponent) and exponent[0].text.isdecimal()
    return queries.core(name).text in ("ln", "log") and type(name) is not s.Sup and not is_count


def _bound_by(node: Node) -> list[Node]:
    if isinstance(node, s.Big):
        return bound_by(node.below)
    if isinstance(node, s.Integral):
        return [node.variable]
    return list(node.variables) if isinstance(node, s.Derivative) else []


def _run_through_by_dots(node: Node) -> list[Node]:
    """Return the x of `x_1 + … + x_n`."""
    found = []
    for before, dots, after in zip(node.args, node.args[1:], node.args[2:], strict=False):
        if "…" in (dots.text, *(each.text for each in dots.args[:1])):
            elements = (part for part in after.walk() if isinstance(part, s.Sub))
            found += [each.base for each in elements if each not in before.walk()]
    return found
