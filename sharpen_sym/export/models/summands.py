"""Find the programs for the term of a sum over data, and for its derivatives.

A *predictor* such as a + b x_i counts as one variable, so that one search serves the derivatives by
both a and b. A *piece* is a derivative of the term by its predictors and its other variables. The
chain rule combines the pieces into the derivatives that are wanted.

For example, the term exp(a + b x_i) becomes exp(p). Its derivative by a is the piece ("p",), and
that by b is the same piece times x_i. `Orders` are such tuples of names, and () is the term itself.

An *element* such as x_i stands for one observation. A *form* is a SymPy expression that the search
can rewrite, and the *starts* are the equal forms from which it begins. A *program* (`Op`) is the
float code that `Fitter` finds.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.export.error.space import space_of
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.graph import Op, argument, replace
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import smooth
from sharpen_sym.export.models.fitting import Fitter, Survey
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

Orders = tuple[str, ...]


class Summand:
    """The term of one sum, with the programs found for it so far."""

    def __init__(self, body: sp.Expr, domain: Domain, elements: Collection[str]) -> None:
        self.survey = survey = Survey(body, domain)
        self._elements = frozenset(elements)
        self._predictors: dict[sp.Symbol, sp.Expr] = {}
        self._starts = list(dict.fromkeys([survey.with_cases(elements), survey.form]))
        while self._take_predictor(elements):
            pass
        self._merge_mirrored_cases()
        varying = {*elements, *map(str, self._predictors)}
        self._fitter = Fitter(
            space_of(written.names(self._starts[-1]), survey.space.domain), varying, 0
        )
        self._pieces: dict[Orders, Op] = {}

    @property
    def predictors(self) -> list[Op]:
        return [lower(form) for form in self._predictors.values()]

    def programs(self, wanted: Sequence[Orders], budget: float) -> list[tuple[Op, Op]]:
        """A thorough and a quick program for the derivative by each tuple of names."""
        combinations = [reduce(self._chain_rule, orders, _piece(())) for orders in wanted]
        fresh = sorted(
            {o for combination in combinations for o in _orders(combination)} - self._pieces.keys()
        )
        for orders in sorted(fresh, key=len):
            self._fitter.budget = budget / max(len(fresh), 3)
            starts = [
                reduce(smooth.derivative, orders, start) for start in self._starts_for(orders)
            ]
            self._pieces[orders] = self._fitter.fit([*starts, algebra.cancelled(starts[-1])])
            if not orders and (best := self._fitter.best_form) and smooth.is_smooth(best):
                self._starts.append(best)  # its derivatives share its work
        pieces = {argument(_piece(orders).name): op for orders, op in self._pieces.items()}
        quick = {piece: self._fitter.quicker.get(op, op) for piece, op in pieces.items()}
        return [
            (self._assemble(combination, pieces), self._assemble(combination, quick))
            for combination in combinations
        ]

    def _starts_for(self, orders: Orders) -> list[sp.Expr]:
        """The forms to differentiate.

        One with a case for a single value of an element, such as 0 for 0 log 0, has no derivative
        by that element.
        """
        varying = self._elements.intersection(orders)
        starts = [start for start in self._starts if not varying & _tested_as_equal(start)]
        if not starts:
            raise InputError(f"the term has a case for one value of {min(varying)}")
        return starts

    def _assemble(self, combination: sp.Expr, pieces: Mapping[Op, Op]) -> Op:
        """The program for a combination of pieces, with the predictors written out."""
        inner = {argument(v.name): lower(form) for v, form in self._predictors.items()}
        return replace(replace(lower(smooth.to_computable(combination)), pieces), inner)

    def _chain_rule(self, combination: sp.Expr, by: str) -> sp.Expr:
        """Differentiate a combination of pieces."""
        rates = {v.name: smooth.derivative(form, by) for v, form in self._predictors.items()}
        rates[by] = sp.S.One if by in self._fitter.space.names else sp.S.Zero
        terms = (
            combination.diff(_piece(orders)) * _piece(tuple(sorted([*orders, name]))) * rate
            for orders in _orders(combination)
            for name, rate in rates.items()
        )
        return sp.Add(smooth.derivative(combination, by), *terms)

    def _merge_mirrored_cases(self) -> None:
        """If two cases differ only in the sign of a predictor, the predictor takes the sign."""
        if forms.name_of(cases := self._starts[0]) == "where":
            test, first, second = cases.args
            for symbol, meaning in self._predictors.items():
                if not test.has(symbol) and forms.substitute(first, {symbol: -symbol}) == second:
                    sign = forms.apply("where", test, -sp.S.One, sp.S.One)
                    self._starts, self._predictors[symbol] = [second], sign * forms.hold(meaning)
                    return

    def _take_predictor(self, elements: Collection[str]) -> bool:
        """Make an inner sum a predictor, if that removes all its parameters from the term.

        Returns whether one was found.
        """
        form, new = self._starts[-1], sp.Symbol(f"predictor {len(self._predictors) + 1}")
        sums = (node for node in forms.parts(form) if node.is_Add and node is not form)
        linear = (sp.Add(*(t for t in total.args if t.is_polynomial())) for total in sums)
        for total in sorted(filter(lambda x: x.is_Add, linear), key=forms.size):
            parameters = {s for s in total.free_symbols if s.name not in elements}
            if parameters & self._predictors.keys():
                continue
            for symbol in sorted(parameters, key=str):
                if (weight := total.diff(symbol)).free_symbols:
                    continue
                # For p = a + b x_i, put p - b x_i in place of a, and see whether b vanishes too.
                meaning = sp.expand_mul(total / weight)
                starts = [
                    _substitute(start, symbol, symbol + new - meaning) for start in self._starts
                ]
                left = set().union(*(start.free_symbols for start in starts))
                if len(left) < len(form.free_symbols) and not left & parameters:
                    self._starts, self._predictors[new] = starts, meaning
                    return True
        return False


def _substitute(form: sp.Expr, symbol: sp.Symbol, value: sp.Expr) -> sp.Expr:
    """Substitute, and multiply out each sum from which a variable then vanishes."""
    if form == symbol:
        return value
    if not form.has(symbol):
        return form
    new = forms.rebuild(form, [_substitute(arg, symbol, value) for arg in form.args])
    flat = sp.Add(*algebra.terms_of(new)) if new.is_Add else new
    return flat if flat.free_symbols < new.free_symbols else new


def _tested_as_equal(form: sp.Expr) -> set[str]:
    tests = (node for node in forms.parts(form) if forms.name_of(node) == "equal")
    return {name for test in tests for name in written.names(test)}


def _piece(orders: Orders) -> sp.Symbol:
    """The symbol for a piece. Its name holds the orders, and `_orders` reads them back."""
    return sp.Symbol("|".join(["piece ", *orders]))


def _orders(combination: sp.Expr) -> list[Orders]:
    names = sorted(name for name in written.names(combination) if name.startswith("piece "))
    return [tuple(name.split("|")[1:]) for name in names]
