"""Translate scalar terms into SymPy expressions, so that `numerics` can evaluate them too.

A *world* is a small seeded model that gives values to the symbols of a formula. A *term* is a
node of that formula. A *frame* is a scope in a world, such as one value of a sum's index. The
*setting* holds the stated definitions and distributions (*laws*). A *stem* is a symbol without its
indices. A term *varies* if it depends on one of the `variables`, which stay symbolic.

For example, in a world where a is 2, `Translation(world).at_root` turns ∫ exp(-ax) dx from 0 to 1
into the SymPy integral of exp(-2 v0) over v0. A part with no translation takes the world's value,
unless it varies: then `Untranslatable` is raised. To cover another kind of term, add a case to
`Translation._translated`.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count

import sympy as sp
from flint import arb

from sharpen_sym.catalog import functions
from sharpen_sym.checking.worlds import distributions, named_variables
from sharpen_sym.checking.worlds.analysis import arbitrary_parts, random_variable
from sharpen_sym.checking.worlds.draws import exact
from sharpen_sym.checking.worlds.evaluation import index_frames
from sharpen_sym.checking.worlds.frame import Frame, World
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.expr.to_sympy import ALIASES, SIDES
from sharpen_sym.numerics.values import NoValue, Unsettled, Value, rational, to_sympy
from sharpen_sym.numerics.work import Work
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold

# The symbols that stay variables, as that of an integral does, and what stands for each.
Variables = Mapping[Term, sp.Expr]

_WORK = 100_000
_CONSTANTS = {t.PI: sp.pi, t.EULER: sp.E, t.INFINITY: sp.oo, t.negated(t.INFINITY): -sp.oo}
RELATIONS = {"=": sp.Eq, "≠": sp.Ne, "<": sp.Lt, "≤": sp.Le, ">": sp.Gt, "≥": sp.Ge}
_X = sp.Symbol("x")
# By name and sign of the argument: the limit on that side, and the tail as a term of its own.
_TAILS = {
    ("Φ", 1): 1 - sp.erfc(_X / sp.sqrt(2)) / 2,
    ("expit", 1): 1 - 1 / (1 + sp.exp(_X)),
    ("erf", 1): 1 - sp.erfc(_X),
    ("erf", -1): sp.erfc(sp.Abs(_X)) - 1,
    ("erfc", -1): 2 - sp.erfc(sp.Abs(_X)),
    ("tanh", 1): 1 - 2 / (1 + sp.exp(2 * _X)),
    ("tanh", -1): 2 / (1 + sp.exp(-2 * _X)) - 1,
}


class Untranslatable(Unsettled):
    """The term is an array, or needs something that only a world can compute."""


def summands(expr: sp.Expr) -> Iterator[sp.Expr]:
    """Its terms, with a rational factor multiplied into a bracket."""
    if expr.is_Add:
        for term in expr.args:
            yield from summands(term)
    elif expr.is_Mul and len(expr.args) == 2 and expr.args[0].is_Rational:
        factor, rest = expr.args
        for term in summands(rest):
            yield factor * term if term.is_Rational else written.multiply(factor, term)
    else:
        yield expr


def split_constant(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The exact sum of its rational terms, and the rest."""
    terms = list(summands(expr))
    others = [term for term in terms if not term.is_Rational]
    constant = sp.Add(*(term for term in terms if term.is_Rational))
    return constant, written.add(*others) if others else sp.S.Zero


def _sum(*terms: sp.Expr) -> sp.Expr:
    """Rational terms cancel first, so that 1 - (1 - tail) keeps its digits."""
    constant, rest = split_constant(written.add(*terms))
    return written.add(constant, rest) if constant else rest


def _cases(*pairs: tuple[sp.Expr, sp.Basic]) -> sp.Expr:
    return sp.Piecewise(*pairs, evaluate=False)


class Translation:
    """A part that has no translation, such as x'Ax, becomes a symbol with the world's value."""

    def __init__(self, world: World) -> None:
        self.setting, self.ranges = world.setting, world.ranges
        self.world = world.again(Work(_WORK))
        self.world.is_careful = True
        self.values: dict[str, Value] = {}
        self._serials = count()
        self._unfolding: set[Term] = set()

    def expr(self, term: Term, frame: Frame, variables: Variables) -> sp.Expr:
        self.world.work.spend(5)
        try:
            return self._translated(term, frame, variables)
        except Untranslatable:
            if self._varies(term, variables):
                raise
        return self._of_the_world(term, frame)

    def at_root(self, term: Term) -> sp.Expr:
        return self.expr(term, self.world.root, {})

    def symbol(self) -> sp.Symbol:
        return sp.Symbol(f"v{next(self._serials)}")

    def _of_the_world(self, term: Term, frame: Frame) -> sp.Expr:
        value = frame.value(term)
        if self.world.estimated or not isinstance(value, arb):
            raise Untranslatable("a part is an array, or has only one estimate")
        if value.is_exact():
            return to_sympy(rational(value))
        if isinstance(term, t.Sym):
            drawn = self.world.draws.number(term.stem, repr(term))
            if value.overlaps(arb(drawn)):
                return to_sympy(drawn)
        symbol = self.symbol()
        self.values[symbol.name] = value
        return symbol

    def _varies(self, term: Term, variables: Variables) -> bool:
        return any(each.stem in self.setting.reach(term) for each in variables)

    def _translated(self, term: Term, frame: Frame, variables: Variables) -> sp.Expr:
        inner = partial(self.expr, frame=frame, variables=variables)
        if term in _CONSTANTS:
            return _CONSTANTS[term]
        if term in self.setting.values and term not in self._unfolding:
            self.world.used[self.setting.values[term]] = None
            return self._unfolded(term, self.setting.values[term].right, frame, variables)
        match term:
            case t.Const() | t.Quotient() if (number := exact(term)) is not None:
                return to_sympy(number)
            case t.Sym() | t.Call() | t.Density() | t.Customary():
                return self._named(term, frame, variables)
            case t.Plus(args):
                return _sum(*map(inner, args))
            case t.Times(args):
                return written.multiply(*map(inner, args))
            case t.Quotient((top, bottom)):
                return written.divide(inner(top), inner(bottom))
            case t.Power((base, exponent)):
                return written.power(inner(base), inner(exponent))
            case t.Builtin():
                return self._builtin(term, frame, variables)
            case t.Indicator() if self._varies(term, variables):
                condition = self._condition(term, frame, variables)
                return _cases((sp.S.One, condition), (sp.S.Zero, sp.true))
            case t.Cases() if self._varies(term, variables):
                conditions = (self._condition(test, frame, variables) for test in term.conditions)
                return _cases(*zip(map(inner, term.values), conditions, strict=True))
            case t.Ranged() if term.name in ("∑", "∏"):
                return self._ranged(term, frame, variables)
            case t.Integral():
                return self._integral(term, frame, variables)
            case t.Derivative((variable, body)) if not self.setting.moving:
                return self._derivative(variable, body, frame, variables)
            case t.Substituted((variable, body, value)) if not term.name:
                return self.expr(body, frame, self._with(frame, variables, variable, inner(value)))
            case t.Substituted():  # a limit
                return self._limit(term, frame, variables)
            case t.Pdf():
                return self._pdf(term, frame, variables)
            case t.Mean((t.NOTHING, body)):  # E[body], given nothing
                return self._mean(body, frame, variables)
            case t.Covariance((t.NOTHING, one, other)):  # E[XY] - E[X] E[Y]
                means = (t.Mean(t.NOTHING, each) for each in (one, other))
                return inner(t.minus(t.Mean(t.NOTHING, t.Times(one, other)), t.Times(*means)))
        raise Untranslatable("a part has no formula")

    def _with(
        self, frame: Frame, variables: Variables, variable: Term, value: sp.Expr
    ) -> Variables:
        if variable.stem in self.setting.shapes.ranks or variable.stem in self.setting.arrays:
            raise Untranslatable("a variable is an array")
        if not isinstance(variable, t.Sym) or any(
            self._varies(i, variables) for i in variable.args
        ):
            raise Untranslatable("a variable is no fixed symbol")
        return {**variables, frame.canonical(variable): value}

    def _unfolded(self, term: Term, body: Term, frame: Frame, variables: Variables) -> sp.Expr:
        if term in self._unfolding:
            raise Untranslatable("a definition is recursive")
        self._unfolding.add(term)
        try:
            return self.expr(body, frame, variables)
        finally:
            self._unfolding.remove(term)

    def _named(self, term: Term, frame: Frame, variables: Variables) -> sp.Expr:
        name = facts.named(term)
        if any(self._varies(index, variables) for index in facts.indices(name)):
            raise Untranslatable("data have no formula")
        name = frame.canonical(name) if isinstance(name, t.Sym) else name
        if name in variables:
            return variables[name]
        if name in frame.bound:
            raise Untranslatable("the frame has its value")
        if found := frame.definition(name):
            self.world.used[found.fact] = None
            inside = variables
            for parameter, argument in found.arguments:
                value = self.expr(argument, frame, variables)
                if isinstance(parameter, t.Power):  # as in f(μ, σ²)
                    parameter, value = parameter.base, written.power(value, sp.S.Half)
                inside = self._with(frame, inside, parameter, value)
            return self._unfolded(name, found.body, frame, inside)
        match term:
            case t.Sym():  # It is constant, even if another element of its data varies.
                return self._of_the_world(name, frame)
            case t.Customary((_, meaning)):
                return self.expr(meaning, frame, variables)
            case t.Density((t.JOINT, t.Slots((t.Slot((variable, value)),)), t.NOTHING)):  # P(X = x)
                pdf = self._law(variable, frame)
                return self.expr(pdf.having(value, *pdf.parameters), frame, variables)
            case t.Density((t.JOINT, events, t.NOTHING)) if not events.has(t.Slot):  # P(X > c)
                return self._mean(t.Times(*events.args), frame, variables)
        raise Untranslatable("a name has no formula")

    def _builtin(self, term: Term, frame: Frame, variables: Variables) -> sp.Expr:
        name = term.name
        if name == "constant":
            return sp.S.Zero
        if name in ("transpose", "datum"):
            return self.expr(term.operand, frame, variables)
        if functions.function_name(ALIASES.get(name, name)) is None:
            raise Untranslatable(f"{name} has no formula")
        args = [self.expr(arg, frame, variables) for arg in term.args]
        if name == "any log":
            base = self.setting.model.choices[conventions.BASE]
            natural = written.build(sp.log, args)
            return natural if base == "e" else written.divide(natural, sp.log(int(base)))
        has_tail = (name, 1) in _TAILS or (name, -1) in _TAILS
        if has_tail and not self._varies(term.operand, variables):
            sign = 1 if frame.number(term.operand) > 0 else -1
            if (name, sign) in _TAILS:
                return written.substitute(_TAILS[name, sign], {_X: args[0]})
        try:
            return unfold(functions.apply(ALIASES.get(name, name), args))
        except (TypeError, ValueError):
            raise Untranslatable(f"{name} has other arguments than usual") from None

    def _ranged(self, term: t.Ranged, frame: Frame, variables: Variables) -> sp.Expr:
        index, body, first, last = term.args
        is_sum = term.name == "∑"
        if any(isinstance(part, t.Density) for part in arbitrary_parts(frame, term)):
            raise Untranslatable("the sum may be over the few values of a variable")
        if last is t.INFINITY or self._varies(first, variables) or self._varies(last, variables):
            k = self.symbol()
            limits = (k, self.expr(first, frame, variables), self.expr(last, frame, variables))
            each = self.expr(body, frame, self._with(frame, variables, index, k))
            return written.build(sp.Sum if is_sum else sp.Product, [each, sp.Tuple(*limits)])
        outer = {symbol: value for symbol, value in variables.items() if symbol is not index}
        terms = [self.expr(body, at, outer) for at in index_frames(frame, term)]
        return _sum(sp.S.Zero, *terms) if is_sum else written.multiply(sp.S.One, *terms)

    def _natural_range(self, term: t.Integral) -> tuple[Term, Term] | None:
        """The one that a world chooses for an integral without limits."""
        if term in self.ranges:
            return self.ranges[term]
        other = self.world.again(self.world.work)
        with suppress(NoValue):
            other.root.value(term)
        return other.ranges.get(term)

    def _integral(self, term: t.Integral, frame: Frame, variables: Variables) -> sp.Expr:
        ends, head = term.limits or self._natural_range(term), sp.Integral
        if not ends:
            pdf = self._law(random_variable(frame, term), frame)
            law = distributions.law_of(pdf, self.setting.model.choices)
            ends, head = (law.low, law.high), sp.Sum if law.discrete else sp.Integral
        x = self.symbol()
        body = self.expr(term.body, frame, self._with(frame, variables, term.variable, x))
        limits = sp.Tuple(x, *(self.expr(end, frame, variables) for end in ends))
        return written.build(head, [body, limits])

    def _derivative(
        self, variable: Term, body: Term, frame: Frame, variables: Variables
    ) -> sp.Expr:
        x = self.symbol()
        function = self.expr(body, frame, self._with(frame, variables, variable, x))
        return written.At(sp.Derivative(function, x), x, self.expr(variable, frame, variables))

    def _limit(self, term: Term, frame: Frame, variables: Variables) -> sp.Expr:
        variable, body, target = term.args
        x = self.symbol()
        function = self.expr(body, frame, self._with(frame, variables, variable, x))
        if not written.names(function).isdisjoint(self.values):
            raise Untranslatable("only a limit with exact constants can be confirmed")
        return sp.Limit(function, x, self.expr(target, frame, variables), SIDES[term.name])

    def _law(self, variable: Term, frame: Frame) -> t.Pdf:
        """Its named law, if that has no random parameter."""
        pdf = named_variables.stated_pdf(frame, variable)
        if pdf is None:
            raise Untranslatable("a variable has no named law")
        if any(self.setting.reach(each) & self.setting.random for each in pdf.parameters):
            raise Untranslatable("a parameter of a law is random")
        # It raises `Undefined` if a parameter is out of its range.
        named_variables.support(frame, pdf)
        return pdf

    def _pdf(self, pdf: t.Pdf, frame: Frame, variables: Variables) -> sp.Expr:
        inner = partial(self.expr, frame=frame, variables=variables)
        value, *_ = map(inner, pdf.args)
        law = distributions.law_of(pdf, self.setting.model.choices)
        if not any(self._varies(each, variables) for each in pdf.parameters):
            named_variables.support(frame, pdf)
        if pdf.value.name == "datum":
            return inner(law.density)
        if law.discrete:
            raise Untranslatable("a mass function is 0 between the integers")
        outside = [
            (sp.S.Zero, written.build(beyond, [value, end]))
            for beyond, end in ((sp.Lt, inner(law.low)), (sp.Gt, inner(law.high)))
            if end not in (sp.oo, -sp.oo)
        ]
        return _cases(*outside, (inner(law.density), sp.true)) if outside else inner(law.density)

    def _mean(self, body: Term, frame: Frame, variables: Variables) -> sp.Expr:
        """Over one random variable with a named law."""
        random = [each for each in self.setting.leaves(body) if each.stem in self.setting.random]
        if len(random) != 1:
            raise Untranslatable("a mean is not over one variable")
        law = distributions.law_of(self._law(random[0], frame), self.setting.model.choices)
        kind = t.Ranged if law.discrete else t.Integral
        weighted = t.Times(law.density, body)
        mean = kind(random[0], weighted, law.low, law.high, name="∑" if law.discrete else "")
        return self._translated(mean, frame, variables)

    def _condition(self, test: Term, frame: Frame, variables: Variables) -> sp.Basic:
        if test is t.ONE:
            return sp.true
        if isinstance(test, t.Times):
            parts = (self._condition(each, frame, variables) for each in test.args)
            return written.build(sp.And, parts)
        if not isinstance(test, t.Indicator) or test.name not in RELATIONS:
            raise Untranslatable("a case has no formula")
        for side in test.args:
            if not self._varies(side, variables):
                frame.value(side)  # Without a value, `numerics` would take the case to be false.
        sides = (self.expr(side, frame, variables) for side in test.args)
        return written.build(RELATIONS[test.name], sides)
