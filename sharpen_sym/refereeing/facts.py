"""What a document's equations say that a name stands for, as rules that rewrite a step."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.printing import as_text
from sharpen_sym.reading.latex import from_latex
from sharpen_sym.reading.latex.data import INDEX_LETTERS, as_element
from sharpen_sym.reading.latex.series import DOTS, UNSAID
from sharpen_sym.refereeing.shapes import calls, is_call, is_name, size, split_given
from sharpen_sym.refereeing.steps import EQUALS, Chain

# The letter alone does not say which function is meant: p(x) and p(y) are different densities.
_OVERLOADED = re.compile(r"(p|P|Pr|pi|E|Var|Cov|E_.*)$")
_DOUBTED = ("?", r"\times")  # above an equals sign
_SIZES = ("n", "N", "m", "M", "k", "K", "J", "T")


@dataclass(frozen=True)
class Fact:
    name: sp.Expr  # a symbol, an element of data, a call, or a larger expression
    value: sp.Expr
    chain: Chain | None = None  # that states it
    solved: bool = False  # the author wrote an equation, which was solved for the name
    line: int | None = None  # of the comment that states it

    def __str__(self) -> str:
        line = self.chain.links[0].place.line if self.chain else self.line
        where = f"line {line}" if line else "by custom"
        return f"{as_text(self.name)} = {as_text(self.value)} ({where})"

    def rewrite(self, expr: sp.Basic) -> sp.Basic:
        if self.name.is_Symbol:
            return written.substitute(expr, {self.name: self.value})
        moved = (x for slope in expr.atoms(sp.Derivative) for x, _ in slope.variable_count)
        return (
            expr
            if key(self.name) in map(key, moved)
            else written.transform(expr, self._rewrite_node)
        )

    def _rewrite_node(self, node: sp.Basic) -> sp.Basic:
        if node == self.name:
            return self.value
        if node.is_Symbol and isinstance(self.name, sp.Indexed):
            element = as_element(node, INDEX_LETTERS)
            return node if (new := self._rewrite_element(element)) is element else new
        return self._rewrite_element(node)

    def _rewrite_element(self, node: sp.Basic) -> sp.Basic:
        if not is_name(node) or node.is_Symbol or key(node) != key(self.name):
            return node
        patterns, args = _arguments(self.name), _arguments(node)
        if len(patterns) != len(args):
            # ∂ℓ/∂μ leaves out the other arguments of ℓ(μ, σ).
            shortened = (
                set(args) < set(patterns) and is_call(node) and not _OVERLOADED.match(node.name)
            )
            return self.value if shortened else node
        changes = {old: new for old, new in zip(patterns, args, strict=True) if old != new}
        used = written.names(self.value)
        general = isinstance(node, sp.Indexed) or not _OVERLOADED.match(node.name)
        filled = all(str(old) in used and isinstance(new, sp.Expr) for old, new in changes.items())
        # A number in the place of the variable still means the same density.
        same = general or (len(changes) == 1 and all(new.is_Number for new in changes.values()))
        matches = filled and same and all(old.is_Symbol for old in changes)
        return written.substitute(self.value, changes) if matches else node


def key(expr: sp.Basic) -> object:
    """What a fact is filed under."""
    if isinstance(expr, sp.Indexed):
        return f"{expr.base.name}[]"
    if is_call(expr):
        return f"{expr.name}()"
    return expr


def _arguments(name: sp.Basic) -> list[sp.Basic]:
    if isinstance(name, sp.Indexed):
        return list(name.indices)
    before, after = split_given(name)
    return [part for arg in before + after for part in (arg.args if arg.is_Equality else [arg])]


def stated(chain: Chain) -> Iterator[Fact]:
    """Each name in a chain of equalities stands for the expressions that it is equal to."""
    asserted = [link.sign in EQUALS and link.remark not in _DOUBTED for link in chain.links]
    count = asserted.index(False) if False in asserted else None
    sides = [side.expr for side in chain.sides[: None if count is None else count + 1]]
    if sides[0] is None and len(sides) < 3:
        return
    exprs = [expr for expr in sides if expr is not None and expr not in (sp.oo, -sp.oo)]
    for position, name in enumerate(exprs):
        others = exprs[:position] + exprs[position + 1 :]
        if others and (is_name(name) or (position == 0 and name.args)):
            explicit = [other for other in others if not is_name(other)]
            for value in dict.fromkeys([others[-1], *explicit[:1], others[0]]):
                if not value.has(name):
                    yield from with_elements(Fact(name, value, chain))
                if name.is_Symbol and not value.has(name) and value.args and position == 0:
                    # The y of dy/dx is read as a function.
                    variables = map(sp.Symbol, sorted(written.names(value)))
                    yield Fact(sp.Function(name.name)(*variables, DOTS), value, chain)
    if len(exprs) > 1 and not exprs[-1].has(exprs[0]) and size(exprs[0]) + size(exprs[-1]) < 60:
        for whole, other in ((exprs[0], exprs[-1]), (exprs[-1], exprs[0])):
            for name, value in _solutions(whole, other) if not is_name(whole) else ():
                if sum(node == name for node in written.nodes(sp.Tuple(whole, other))) == 1:
                    wrapped = whole.is_Pow or isinstance(whole, sp.log)
                    solved = not (wrapped and whole is exprs[0] and whole.args[0] == name)
                    yield from with_elements(Fact(name, value, chain, solved))


def _solutions(expr: sp.Expr, value: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Solve `expr = value` for each name that can be peeled free."""
    if is_name(expr):
        yield expr, value
    elif expr.is_Add or expr.is_Mul:
        undo = written.subtract if expr.is_Add else written.divide
        for position, arg in enumerate(expr.args):
            rest = written.build(expr.func, expr.args[:position] + expr.args[position + 1 :])
            yield from _solutions(arg, undo(value, rest))
    elif expr.is_Pow and expr.exp.is_Integer and expr.exp != 0:
        yield from _solutions(expr.base, written.power(value, 1 / expr.exp))
    elif isinstance(expr, sp.log | sp.exp) and len(expr.args) == 1:
        inverse = sp.exp if isinstance(expr, sp.log) else sp.log
        yield from _solutions(expr.args[0], written.build(inverse, [value]))


def with_elements(fact: Fact) -> Iterator[Fact]:
    """What is said of `y_i` holds for every element of `y`."""
    element = as_element(fact.name, INDEX_LETTERS) if fact.name.is_Symbol else fact.name
    if element is fact.name:
        yield fact
        return
    indices = [index.name for index in element.indices]
    symbols = map(sp.Symbol, written.names(fact.value))
    value = written.substitute(fact.value, {s: as_element(s, indices) for s in symbols})
    yield replace(fact, name=element, value=value)


@cache
def _customary_functions() -> list[Fact]:
    spelled = {
        r"\mathrm{B}": "ab",
        r"\gamma": "ab",
        **dict.fromkeys([r"\Phi", r"\Phi^{-1}", r"\phi", r"\varphi", r"\psi", r"\zeta"], "x"),
    }
    return [
        Fact(
            sp.Function(re.sub(r"\\mathrm|[\\{}]", "", letter))(*map(sp.Symbol, arguments)),
            from_latex(f"{letter}({','.join(arguments)})"),
        )
        for letter, arguments in spelled.items()
    ]


def customary(relation: sp.Basic) -> Iterator[Fact]:
    """What goes without saying: Φ is the normal distribution function, and x̄ is a mean."""
    called = {key(call) for call in calls(relation)}
    yield from (fact for fact in _customary_functions() if key(fact.name) in called)
    free = written.names(relation)
    unsaid = sorted(name for name in free if name.startswith(UNSAID))
    for position, name in enumerate(unsaid):
        for count in [*unsaid[:position], *(letter for letter in _SIZES if letter in free)]:
            yield Fact(sp.Symbol(name), sp.Symbol(count))
    sums = sorted(relation.atoms(sp.Sum), key=str)
    for total in sums:
        index, low, high = total.limits[0]
        for element in sorted(total.function.atoms(sp.Indexed), key=str):
            first, _, rest = element.base.name.partition("_")
            mean = "_".join(filter(None, [first, "bar", rest]))
            if mean in free and element.indices == (index,) and low == 1:
                added = written.build(sp.Sum, [element, (index, low, high)])
                yield Fact(sp.Symbol(mean), written.divide(added, high))
    if {"p", "q"} <= free:
        yield Fact(sp.Symbol("q"), written.subtract(sp.S.One, sp.Symbol("p")))
