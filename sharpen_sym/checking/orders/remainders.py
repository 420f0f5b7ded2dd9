"""The error of an expansion, as a multiple of its O(...), on the way to the limit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise

import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.checking.sampling import SMALL, Sampler
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.precise.values import NoValue, Point, Undefined, Unsettled, Unsupported, ball

# The powers of ten at which to look. Sums and integrals can afford only the near ones.
_FAR, _NEAR = (8, 16, 32, 64), (1, 2, 3, 4)
_SETTLING = 0.6  # Each change must be this much of the last at most, which log log n is not.
_SHARPNESS = 1e-9


@dataclass(frozen=True)
class Approach:
    """The error over its bound, at points ever nearer to the limit."""

    side: int
    points: list[Point]
    ratios: list[arb]

    @property
    def settles(self) -> bool:
        *_, before, last = (abs(b - a) for a, b in pairwise(self.ratios))
        return bool(last.contains(0) or last < before * _SETTLING)

    @property
    def grows(self) -> bool:
        return all(abs(b) > abs(a) * 1.1 for a, b in pairwise(self.ratios[1:]))


class Remainder:
    """An O on the left stands for any such term, and one on the right for some."""

    def __init__(self, relation: sp.Basic, domain: Domain) -> None:
        limits = {pair for order in relation.atoms(sp.Order) for pair in order.args[1:]}
        if len(limits) != 1:
            raise Unsupported("O(...) needs one variable and one limit, as in O(1/n, (n, oo))")
        if not (isinstance(relation, sp.Eq) and relation.rhs.has(sp.Order)):
            raise Unsupported("O(...) is judged only in an equation whose right side has one")
        ((self.variable, self.target),) = limits
        self.relation, self.domain, name = relation, domain, self.variable.name
        if name in domain.integers and self.target.is_finite:
            raise Unsupported(
                f"the integer {name} cannot approach a number: write O(..., ({name}, oo))"
            )
        left, right = relation.args
        self.centre = _filled(right)
        changes = (written.subtract(each, self.centre) for each in _one_at_a_time(right))
        self.bound = written.add(sp.S.Zero, *(written.build(sp.Abs, [each]) for each in changes))
        self.lefts = [_filled(left), *_one_at_a_time(left)]
        whole = sp.Tuple(self.lefts[0], self.bound, self.variable, self.target)
        self.sampler = Sampler(whole, domain)
        self.is_costly = is_estimated(whole) or whole.has(sp.Sum, sp.Product)
        # A constant of the formula may hold the limit off until the variable has passed it.
        self.start = max(
            (len(str(max(abs(c.p), c.q))) // 4 for c in whole.atoms(sp.Rational)), default=0
        )

    def error(self, left: sp.Expr) -> sp.Expr:
        return written.subtract(left, self.centre)

    def bases(self) -> Iterator[Point]:
        """Values for the other symbols."""
        others = [name for name in self.sampler.names if name != self.variable.name]
        styles = ("simple", "negative", "generic", "generic", "generic")
        yield (first := self.sampler.draw(styles[0]))
        if others or first.data:
            yield from map(self.sampler.draw, styles[1 : 3 if self.is_costly else None])
        for name in others * (not self.is_costly):
            yield from self.sampler.along(
                name, first, SMALL + self.sampler.ends(name, first.values)
            )

    def approaches(self, left: sp.Expr, base: Point) -> Iterator[Approach]:
        """From each side that the domain allows, and on which the formula has values."""
        for side in (1, -1) if self.target.is_finite else (int(sp.sign(self.target)),):
            failure = None
            for powers in (_FAR, _NEAR)[self.is_costly :]:
                points = [self._near(base, side, k, parity) for parity, k in enumerate(powers)]
                try:
                    if all(map(self.sampler.admits, points)):
                        yield Approach(side, points, [self._ratio(left, at) for at in points])
                except Unsupported:
                    raise
                except Undefined:
                    pass
                except NoValue as unsettled:
                    failure = unsettled
                    continue
                break
            else:
                raise Unsettled(str(failure))

    def _near(self, base: Point, side: int, power: int, offset: int) -> Point:
        far = fmpq(10 ** (power * (1 + self.start * (not self.is_costly))) + offset)
        far *= 1 if self.variable.name in self.domain.integers else fmpq(8, 7)
        if not self.target.is_finite:
            return Point({**base.values, self.variable.name: side * far}, base.data)
        return Point(
            {**base.values, self.variable.name: self.target_at(base) + side / far}, base.data
        )

    def target_at(self, point: Point) -> fmpq:
        if type(target := evaluate(self.target, point)) is not fmpq:
            raise Unsupported("O(...) is judged only at a rational or infinite limit")
        return target

    def _ratio(self, left: sp.Expr, point: Point) -> arb:
        for bits in (96, 160) if is_estimated(left) or is_estimated(self.centre) else (1024, 8192):
            with ctx.workprec(bits):
                error, bound = (
                    ball(evaluate(each, point)) for each in (self.error(left), self.bound)
                )
                if bound.is_zero() and error.contains(0):
                    return arb(0)
                if bound.is_zero():
                    raise Undefined("the bound is zero")
                if (ratio := error / bound).rad() < _SHARPNESS * (1 + abs(ratio.mid())):
                    return ratio
        raise Unsettled("the error could not be computed precisely enough")

    def require_small_or_linear(self, point: Point) -> None:
        """In exp(O(log n)) the hidden constant changes the order."""
        for order in (each for side in self.relation.args for each in _inside_functions(side)):
            if not abs(ball(evaluate(order.expr, point))) < 0.1:
                raise Unsupported(f"{order} stands inside a function, and does not vanish")


def _filled(side: sp.Expr, kept: sp.Basic | None = None) -> sp.Expr:
    values = {order: order.expr if order == kept else sp.S.Zero for order in side.atoms(sp.Order)}
    return written.substitute(side, values)


def _one_at_a_time(side: sp.Expr) -> list[sp.Expr]:
    """A single value for two O's would let them cancel, so each is made a different multiple."""
    apart = _relabelled(side, count(1))
    return [_filled(apart, order) for order in sorted(apart.atoms(sp.Order), key=str)]


def _relabelled(node: sp.Basic, counter: Iterator[int]) -> sp.Basic:
    if isinstance(node, sp.Order):
        size = written.multiply(sp.Integer(next(counter)), node.expr)
        return written.build(sp.Order, [size, *node.args[1:]])
    if not node.has(sp.Order):
        return node
    return written.build(node.func, [_relabelled(arg, counter) for arg in node.args])


def _inside_functions(node: sp.Basic) -> Iterator[sp.Order]:
    if node.is_Add or node.is_Mul:
        for arg in node.args:
            yield from _inside_functions(arg)
    elif not node.is_Order:
        yield from node.atoms(sp.Order)
