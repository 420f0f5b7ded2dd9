"""Worked numbers. A printed result stands for all that rounds to it; a short input is exact."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.draws import Style
from sharpen_sym.checking.worlds.frame import TooCostly, Work, World
from sharpen_sym.checking.worlds.generate import worlds
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Const, Term
from sharpen_sym.numerics.values import NoValue, Unsettled
from sharpen_sym.papers.steps import second_opinion
from sharpen_sym.papers.steps.trials import Attempt

_HUNDRED = t.whole(100)
_UNITS = (_HUNDRED, t.whole(1000), t.whole(10**6), t.whole(10**9))


def _is_number(term: Term) -> bool:
    return isinstance(term, Const) and term.name[-1].isdigit()


def _is_decimal(term: Term) -> bool:
    return _is_number(term) and not term.name.lstrip("-").isdecimal()


def digits_of(term: Term) -> Term | None:
    """The number that a side prints, if that is all it does: 1.65, 36% or 2 × 10⁵."""
    match term:
        case t.Quotient((inner, t.Const(name="100"))) if term.name == "%":
            return digits_of(inner)
        case t.Times((inner, t.Power((t.Const(name="10"), _)))) | t.Times((t.MINUS_ONE, inner)):
            return digits_of(inner)
    return term if _is_number(term) else None


def _significant(number: Term) -> int:
    return len(Decimal(number.name).as_tuple().digits)


def _rounded(number: Term, units: str = "0.5", round_figure: bool = False) -> Term:
    printed = Decimal(number.name)
    exponent = int((printed.normalize() if round_figure else printed).as_tuple().exponent)
    return t.builtin("rounded", number, Const(name=f"{units}e{exponent}"))


def _blurred(term: Term, is_rounded: Callable[[Term], bool]) -> Term:
    if isinstance(term, t.Power):
        return term.having(_blurred(term.args[0], is_rounded), term.args[1])
    if _is_decimal(term):
        return _rounded(term) if is_rounded(term) else term
    return term.having(*(_blurred(arg, is_rounded) for arg in term.args))


def _is_long(number: Term) -> bool:
    return _significant(number) >= 3


def _may_be_rounded(number: Term) -> bool:
    return _significant(number) >= 2 or Decimal(number.name).as_tuple().exponent != -1


def has_decimals(result: Attempt) -> bool:
    terms = [*result.question.sides, *(fact.right for fact in result.used)]
    return any(_is_decimal(part) or part.name == "%" for term in terms for part in term.walk())


class Worked:
    """A step that has nothing left to draw, and whose sides differ if taken at their word."""

    def __init__(self, result: Attempt, approximate: bool, work: Work) -> None:
        self.result, self.approximate, self.work = result, approximate, work
        self.formula, self.printed = result.question.sides
        if digits_of(self.printed) is None and digits_of(self.formula) is not None:
            self.formula, self.printed = self.printed, self.formula

    def _meet(self, inputs: Callable[[Term], bool], printed: Term, *scales: Term) -> bool:
        facts: Sequence[Fact] = [
            replace(f, right=_blurred(f.right, inputs)) for f in self.result.facts
        ]
        sides = (_blurred(self.formula, inputs), printed)
        if sides == (self.formula, self.printed) and not scales and not has_decimals(self.result):
            return False
        world = next(worlds(Setting(sides, facts, self.result.model), self.work, [Style.UNIT]))
        return any(self._may_vanish(world, *sides, scale) for scale in scales or [t.ONE])

    def _may_vanish(self, world: World, formula: Term, printed: Term, scale: Term) -> bool:
        difference = t.minus(formula, t.Times(scale, printed))
        try:
            return bool(second_opinion.value(world, difference).contains(0))
        except Unsettled:
            if self.result.is_precise:  # The world's own value was not to be trusted.
                raise TooCostly from None
        except NoValue:
            pass
        try:
            return all(each.contains(0) for each in balls.entries(world.root.value(difference)))
        except NoValue:  # A rounded denominator may be zero.
            return True

    def _shown(self, units: str = "0.5") -> Term:
        if (number := digits_of(self.printed)) is None:
            return _blurred(self.printed, lambda each: self.approximate or _may_be_rounded(each))
        is_exact = not (self.approximate or has_decimals(self.result))
        if is_exact and not _is_long(number):
            return self.printed
        is_round = self.approximate and not _is_decimal(number)
        return self.printed.replaced({number: _rounded(number, units, is_round)})

    def holding(self) -> str | None:
        """What must be assumed for it to hold, if it does."""
        if self._meet(lambda _: False, self._shown()):
            return ""
        if self._meet(_is_long, self._shown()):
            return "inputs of three digits or more are rounded"
        is_scaled = _HUNDRED in self.formula.walk()
        if self.printed.name == "%" and is_scaled and self._meet(_is_long, self._shown(), _HUNDRED):
            return "the left side is in per cent"
        return None

    def excuse(self) -> str | None:
        if self._meet(_may_be_rounded, self._shown()):
            return "it holds only if short inputs are rounded too"
        if digits_of(self.printed) is not None and self._meet(
            _may_be_rounded, self._shown("0.999")
        ):
            return "the last digit is cut off or rounded up, not rounded to the nearest"
        scales = (scale for unit in _UNITS for scale in (unit, t.Quotient(t.ONE, unit)))
        if self._meet(_may_be_rounded, self._shown(), *scales):
            return "the sides differ by a change of unit"
        if self.approximate and digits_of(self.printed) is None:
            return "≈ states no accuracy here"
        if digits_of(self.formula) is not None:
            return "it compares two printed numbers"
        return None
