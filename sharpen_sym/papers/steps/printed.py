"""Check worked numbers, such as 2/3 = 0.67.

A printed result stands for all that rounds to it, and a short input is exact. Each number that may
be rounded is widened to an interval, and the step holds if the sides then overlap.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.draws import Style
from sharpen_sym.checking.worlds.frame import World
from sharpen_sym.checking.worlds.generate import worlds
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Fact
from sharpen_sym.expr.terms import Const, Term
from sharpen_sym.numerics.values import NoValue, Unsettled
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.steps import second_opinion
from sharpen_sym.papers.steps.trials import Attempt

# The half-width of a printed number, in units of its last digit.
_TO_NEAREST, _EITHER_WAY = "0.5", "0.999"
_HUNDRED = t.whole(100)
_UNITS = (_HUNDRED, t.whole(1000), t.whole(10**6), t.whole(10**9))


def _is_number(term: Term) -> bool:
    return isinstance(term, Const) and term.name[-1].isdigit()


def _is_decimal(term: Term) -> bool:
    return _is_number(term) and not term.name.lstrip("-").isdecimal()


def _printed_number(term: Term) -> Term | None:
    """Return the number in a side that only prints one: 1.65, 36% or 2 × 10⁵."""
    match term:
        case t.Quotient((inner, t.Const(name="100"))) if term.name == "%":
            return _printed_number(inner)
        case t.Times((inner, t.Power((t.Const(name="10"), _)))) | t.Times((t.MINUS_ONE, inner)):
            return _printed_number(inner)
    return term if _is_number(term) else None


def _count_digits(number: Term) -> int:
    return len(Decimal(number.name).as_tuple().digits)


def _interval(number: Term, units: str = _TO_NEAREST, round_figure: bool = False) -> Term:
    """Return the number as an interval. In a round figure, trailing zeros are no digits."""
    printed = Decimal(number.name)
    exponent = int((printed.normalize() if round_figure else printed).as_tuple().exponent)
    return t.builtin("rounded", number, Const(name=f"{units}e{exponent}"))


def _widen(term: Term, is_rounded: Callable[[Term], bool]) -> Term:
    """Widen each decimal for which `is_rounded` is true, except in exponents."""
    if isinstance(term, t.Power):
        return term.having(_widen(term.base, is_rounded), term.exponent)
    if _is_decimal(term):
        return _interval(term) if is_rounded(term) else term
    return term.having(*(_widen(arg, is_rounded) for arg in term.args))


def _is_long(number: Term) -> bool:
    return _count_digits(number) >= 3


def _may_be_rounded(number: Term) -> bool:
    """Whether it is anything but a single digit of tenths, such as 0.5."""
    return _count_digits(number) >= 2 or Decimal(number.name).as_tuple().exponent != -1


def has_decimals(result: Attempt) -> bool:
    terms = [*result.question.sides, *(fact.right for fact in result.used)]
    return any(_is_decimal(part) or part.name == "%" for term in terms for part in term.walk())


class WorkedNumbers:
    """A step between numbers, whose sides differ if every digit is taken as exact."""

    def __init__(self, result: Attempt, approximate: bool, work: Work) -> None:
        self.result, self.approximate, self.work = result, approximate, work
        self.formula, self.printed = result.question.sides
        if _printed_number(self.printed) is None and _printed_number(self.formula) is not None:
            self.formula, self.printed = self.printed, self.formula

    def _may_equal(self, is_rounded: Callable[[Term], bool], printed: Term, *scales: Term) -> bool:
        """Whether the formula may equal `printed`, or that times one of the scales.

        `is_rounded` says which of the formula's inputs are widened.
        """
        facts: Sequence[Fact] = [
            replace(f, right=_widen(f.right, is_rounded)) for f in self.result.facts
        ]
        sides = (_widen(self.formula, is_rounded), printed)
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

    def _widened_result(self, units: str = _TO_NEAREST) -> Term:
        """Return the printed side, widened by so many units of its last digit."""
        if (number := _printed_number(self.printed)) is None:
            return _widen(self.printed, lambda each: self.approximate or _may_be_rounded(each))
        is_exact = not (self.approximate or has_decimals(self.result))
        if is_exact and not _is_long(number):
            return self.printed
        is_round = self.approximate and not _is_decimal(number)
        return self.printed.replaced({number: _interval(number, units, is_round)})

    def assumption_to_hold(self) -> str | None:
        """Return what must be assumed for it to hold ("" if nothing), or None if it fails."""
        if self._may_equal(lambda _: False, self._widened_result()):
            return ""
        if self._may_equal(_is_long, self._widened_result()):
            return "inputs of three digits or more are rounded"
        is_scaled = self.printed.name == "%" and _HUNDRED in self.formula.walk()
        if is_scaled and self._may_equal(_is_long, self._widened_result(), _HUNDRED):
            return "the left side is in per cent"
        return None

    def excuse(self) -> str | None:
        """Return a reason not to call it a fault, if a looser reading makes it hold."""
        if self._may_equal(_may_be_rounded, self._widened_result()):
            return "it holds only if short inputs are rounded too"
        is_number = _printed_number(self.printed) is not None
        if is_number and self._may_equal(_may_be_rounded, self._widened_result(_EITHER_WAY)):
            return "the last digit is cut off or rounded up, not rounded to the nearest"
        scales = (scale for unit in _UNITS for scale in (unit, t.Quotient(t.ONE, unit)))
        if self._may_equal(_may_be_rounded, self._widened_result(), *scales):
            return "the sides differ by a change of unit"
        if self.approximate and not is_number:
            return "≈ states no accuracy here"
        if _printed_number(self.formula) is not None:
            return "it compares two printed numbers"
        return None
