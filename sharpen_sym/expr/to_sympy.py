"""Turn formulas in numbers, as text, LaTeX or terms, into SymPy. No text is ever run.

`read_formula` and `from_latex` take three steps: `parsing` gives a syntax tree, `ScalarResolver`
gives a *term*, which is a tree of what the formula means, and `Lowering` gives the expression. For
example, "x^2 + 1" becomes the term `Plus(Power(x, 2), 1)`, and then `x**2 + 1`. The helpers in
`written` build expressions as they were written, without SymPy's simplification.

To convert a new kind of term, add a case to `Lowering._lower`, or to `_binder` if it has a
variable. A new function belongs in `catalog/functions.py`.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import sympy as sp

from sharpen_sym.catalog import functions
from sharpen_sym.errors import InputError, Unreadable
from sharpen_sym.expr import conditions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.elements import join_data, split_element
from sharpen_sym.expr.parsing import Parsed, parse_latex, parse_plain, require_clear_inequality
from sharpen_sym.expr.scalar_resolver import ScalarResolver
from sharpen_sym.expr.sympy_names import MATRIX_ALGEBRA
from sharpen_sym.expr.terms import Term
from sharpen_sym.symbolic import nodes, written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.nodes import MOST_DIGITS, RELATIONS, Approx, Root, Rounded

LARGEST_POWER_DIGITS = 10**6
CONSTANTS = {"π": sp.pi, "e": sp.E, "∞": sp.oo}
CONSTANTS |= {str(each): each for each in (sp.EulerGamma, sp.Catalan, sp.GoldenRatio)}
SIDES = {"lim": "+-", "lim+": "+", "lim-": "-"}
# The builtins that the catalogue has under another name.
ALIASES = {"any log": "log", "bars": "abs"}
_SERIES = {"∑": sp.Sum, "∏": sp.Product}
_UNREAD = {
    "rest": "cannot tell what the dots stand for",
    "±": r"cannot read \pm here",
    "tuple": "expected a number, not a list",
    "occurs": "cannot read this condition",
}
_SPARE_LETTERS = "kjlirsuvw"


class Lowering:
    """Turns the terms of one formula into SymPy. Raises `Unreadable` for what has no such form."""

    def __init__(self, resolver: ScalarResolver) -> None:
        self.resolver = resolver
        self._indices: list[str] = []  # of the sums and products around the present term
        self._is_rounded = False  # whether decimals stand for intervals, as on the right of ≈
        self._node = resolver.tree  # the innermost that is known to hold the present term

    def condition(self, term: Term) -> sp.Basic:
        if term is t.ONE:
            return sp.true
        if term.name in ("and", "or"):
            parts = [part for part in map(self.condition, term.args) if part is not sp.true]
            if term.name == "or" and len(parts) < len(term.args):
                return sp.true
            head = sp.And if term.name == "and" else sp.Or
            return head(*parts, evaluate=False) if len(parts) > 1 else next(iter(parts), sp.true)
        with self._at(term):
            if term.name not in RELATIONS:
                raise self._unreadable(f"cannot read {term.name} here")
            left, right = term.args
            if term.name == "≈":
                return self._approximation(left, right)
            return written.build(RELATIONS[term.name], [self.expr(left), self.expr(right)])

    def _approximation(self, left: Term, right: Term) -> sp.Basic:
        """Decimals on the right are rounded. So is a side that is only a printed number."""
        sides = [self.expr(left), self._with_rounding(right, is_rounded=True)]
        if (number := _printed(sides[1])) is not None:
            sides[1] = number
        elif not sides[1].has(Rounded):
            number = _printed(self._with_rounding(left, is_rounded=True))
            sides[0] = sides[0] if number is None else number
        return Approx(*sides)

    def _with_rounding(self, term: Term, *, is_rounded: bool) -> sp.Expr:
        before, self._is_rounded = self._is_rounded, is_rounded
        found = self.expr(term)
        self._is_rounded = before
        return found

    @contextmanager
    def _at(self, term: Term) -> Iterator[None]:
        before, self._node = self._node, self.resolver.places.get(term, self._node)
        yield
        self._node = before

    def _unreadable(self, problem: str) -> Unreadable:
        return Unreadable(problem, self._node.span[0])

    def expr(self, term: Term) -> sp.Expr:
        with self._at(term):
            return self._lower(term)

    def _lower(self, term: Term) -> sp.Expr:
        match term:
            case t.Const():
                return self._number(term.name)
            case t.Sym():
                return self._symbol(term)
            case t.Plus(args):
                return written.add(*map(self.expr, args))
            case t.Times((t.MINUS_ONE, operand)):
                return written.negate(self.expr(operand))
            case t.Times(args):
                return written.multiply(*(factor for arg in args for factor in self._factors(arg)))
            case t.Quotient((top, _), name="%"):
                return written.multiply(self.expr(top), sp.Rational(1, 100))
            case t.Quotient((top, bottom)):
                return written.divide(self.expr(top), self.expr(bottom))
            case t.Power((base, exponent)):
                return self._power(self.expr(base), self._with_rounding(exponent, is_rounded=False))
            case t.Builtin(name="and" | "or"):
                return self.condition(term)  # an argument of the author's function
            case t.Builtin():
                return self._builtin(term)
            case t.Call():
                return self._call(term)
            case t.Customary((_, meaning)):
                return self.expr(meaning)
            case t.Indicator():
                return self._cases(t.Cases(t.ONE, term, t.ZERO, t.ONE))
            case t.Cases():
                return self._cases(term)
            case t.Binder() | t.Derivative() | t.Solution():
                return self._binder(term)
            case t.Opaque():
                raise self._unreadable("cannot tell what the dots stand for")
        raise self._unreadable(
            MATRIX_ALGEBRA if isinstance(term, t.Matrix) else "cannot read this here"
        )

    def _cases(self, term: t.Cases) -> sp.Expr:
        values, tests = [*map(self.expr, term.values)], [*map(self.condition, term.conditions)]
        try:
            return sp.Piecewise(*zip(values, tests, strict=True), evaluate=False)
        except (TypeError, ValueError, NotImplementedError) as failure:  # from cases in a test
            raise self._unreadable(f"cannot read these cases: {failure}") from None

    def _factors(self, term: Term) -> tuple[sp.Expr, ...]:
        """Those of an inner product or quotient are kept in one product, as SymPy keeps them."""
        found = self.expr(term)
        is_negation = isinstance(term, t.Times) and term.operand is t.MINUS_ONE
        is_inner = isinstance(term, t.Times | t.Quotient) and not is_negation
        return sp.Mul.make_args(found) if is_inner else (found,)

    def _number(self, text: str) -> sp.Expr:
        if text in CONSTANTS:
            return CONSTANTS[text]
        digits = text.removeprefix("-")
        try:
            number = Rounded(digits)
        except InputError:
            raise self._unreadable(f"a number has at most {MOST_DIGITS} digits") from None
        size = number if self._is_rounded and not digits.isdecimal() else number.centre
        return size if digits == text else written.negate(size)

    def _name(self, symbol: Term) -> str:
        """A letter that the resolver supplied, such as the index behind dots, gets a spare one."""
        if not t.is_supplied(t.letter(symbol.stem.letter)) or symbol.stem.letter == "constant":
            return symbol.stem.letter
        if symbol is t.ARGUMENT:
            return "ξ"
        used = {node.text for node in self.resolver.tree.walk()}
        return next((letter for letter in _SPARE_LETTERS if letter not in used), "k_")

    def _symbol(self, symbol: Term) -> sp.Expr:
        name, defined = self._name(symbol), self.resolver.defined
        if name in defined and name not in self._indices and not symbol.args:
            return defined[name]()
        base, inner = split_element(name, self._indices)
        indices = (*map(sp.Symbol, inner), *map(self.expr, symbol.args))
        return sp.IndexedBase(base)[indices] if indices else sp.Symbol(name)

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        found = written.power(base, exponent)
        if _digits(found) > LARGEST_POWER_DIGITS and self.resolver.is_plain:
            raise self._unreadable(f"this power has more than {LARGEST_POWER_DIGITS:,} digits")
        return (
            written.build(sp.exp, [exponent]) if base is sp.E and exponent != sp.S.Half else found
        )

    def _builtin(self, term: Term) -> sp.Expr:
        name = ALIASES.get(term.name, term.name)
        is_order = name == "order" and term.stem.letter == "O"
        if not is_order and functions.function_name(name) is None:
            raise self._unreadable(
                _UNREAD.get(name, MATRIX_ALGEBRA if name != "order" else "o(…) is not read")
            )
        args = [self.expr(arg) for arg in term.args]
        try:
            return nodes.order(*args) if is_order else functions.apply(name, args)
        except (TypeError, ValueError, NotImplementedError) as failure:
            reason = "wrong number of arguments" if "positional" in str(failure) else failure
            problem = f"cannot call {'O' if is_order else name}: {reason}"
            raise self._unreadable(problem) from None

    def _call(self, call: t.Call) -> sp.Expr:
        name, args = call.function.stem.letter, [*map(self.expr, call.arguments)]
        if definition := self.resolver.defined.get(name):
            if len(args) > definition.shown:
                raise self._unreadable(f"cannot call {name}: too many arguments")
            return definition(*args)
        element = self._symbol(call.function)
        if element.is_Indexed:  # Each term of a sum over `f_i(x)` has a function of its own.
            name, args = f"{element.base.name}_", [*element.indices, *args]
        return sp.Function(name + ("^-1" if call.function.stem.above else ""))(*args)

    def _binder(self, term: Term) -> sp.Expr:
        if not isinstance(term.operand, t.Sym) or term.operand.args:
            raise self._unreadable("the variable must be a plain name")
        x = sp.Symbol(self._name(term.operand))
        match term:
            case t.Ranged((_, body, *ends), name="∑" | "∏"):
                limits = (x, *map(self.expr, ends))
                self._indices.append(x.name)
                each = self.expr(body)
                self._indices.pop()
                return written.build(_SERIES[term.name], [each, limits])
            case t.Integral(name="∑"):
                raise self._unreadable("a sum or product needs its index and its bounds")
            case t.Integral((_, body, *ends)):
                limits = (x,) if term.name == "∫" else (x, *map(self.expr, ends))
                return written.build(sp.Integral, [self.expr(body), limits])
            case t.Derivative((_, body, *order)):
                return sp.Derivative(self.expr(body), (x, self.expr(order[0]) if order else 1))
            case t.Substituted((_, body, value)):
                return self._substituted(term.name, x, self.expr(body), self.expr(value))
            case t.Solution((_, left, right, *ends)):
                gap = written.subtract(self.expr(left), self.expr(right))
                return Root(gap, (x, *(map(self.expr, ends) if ends else (-sp.oo, sp.oo))))
        raise self._unreadable(f"cannot read {term.name} here")

    def _substituted(self, kind: str, x: sp.Symbol, body: sp.Expr, value: sp.Expr) -> sp.Expr:
        if kind and value.has(x):
            raise self._unreadable("cannot read what this limit tends to")
        if kind:
            return sp.Limit(body, x, value, SIDES[kind])
        if x.name == "ξ" and value.is_Symbol and not body.has(value):  # as in f′(x)
            return body.xreplace({x: value})
        return sp.Subs(body, x, value)


def _printed(side: sp.Expr) -> sp.Expr | None:
    """The side as a rounded number, if it is only that: `1.65`, `-3`, `2 × 10^5` or `36%`."""
    if side.is_Integer or isinstance(side, Rounded):
        return Rounded(str(side))
    if not side.is_Mul:
        return None
    factors = list(side.args)
    places = [k for k, factor in enumerate(factors) if not _is_scale(factor)]
    if len(places) != 1 or (number := _printed(factors[places[0]])) is None:
        return None
    factors[places[0]] = number
    return written.multiply(*factors)


def _is_scale(factor: sp.Expr) -> bool:
    if factor.is_Pow:
        return bool(factor.base == 10 and factor.exp.is_Integer)
    return factor in (sp.S.NegativeOne, sp.Rational(1, 100))


def _digits(expr: sp.Expr) -> float:
    """About how many digits a tower of numbers has; 0 for anything else."""
    if expr.is_Rational:
        return math.log10(max(abs(expr.p), expr.q))
    if expr.is_Pow:
        return _digits(expr.base) * 10 ** min(_digits(expr.exp), 20)
    return sum(map(_digits, expr.args)) if expr.is_Mul else 0


def read_formula(
    text: str, variables: Collection[str] = (), defined: Mapping[str, Definition] = {}
) -> sp.Basic:
    """An expression, a relation, or the `And` of the links of a chain such as `a < b < c`.

    A name such as `pi` is a constant unless it is among the `variables`.
    """
    formula = parse_plain(text, defined)
    require_clear_inequality(text)
    return _lowered(formula, variables, defined)


def from_latex(text: str, variables: Collection[str] = ()) -> sp.Basic:
    """As `read_formula`, for LaTeX."""
    return join_data(_lowered(parse_latex(text), variables, {}))


def _lowered(
    formula: Parsed, variables: Collection[str], defined: Mapping[str, Definition]
) -> sp.Basic:
    with formula.locating_errors():
        resolver = ScalarResolver(formula, variables, defined)
        if conditions.is_condition(formula.tree):
            return Lowering(resolver).condition(resolver.condition(formula.tree))
        return Lowering(resolver).expr(resolver.term(formula.tree))
