"""Break a formula and its derivatives into named sums, integrals and roots, and what joins them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import combinations_with_replacement

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.errors import InputError
from sharpen_sym.numerics.breakpoints import STEPPED, kinks
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import as_text

# The variables of a derivative. By an element, such as x_i, it is the sum of those by each element.
By = tuple[str, ...]

_NOUNS = {sp.Sum: "total", sp.Product: "product", sp.Integral: "area", Root: "root"}
_JUMPING = (sp.Piecewise, sp.sign, sp.Heaviside, *STEPPED)


@dataclass(frozen=True)
class Part:
    """`node`, with its body differentiated by each of the `orders`."""

    node: ExprWithLimits
    orders: tuple[str, ...] = ()

    @cached_property
    def body(self) -> sp.Expr:
        return reduce(partial_slope, self.orders, self.node.function)

    @property
    def expr(self) -> sp.Expr:
        return written.build(self.node.func, [self.body, *self.node.limits])


@lru_cache(maxsize=1_000)
def partial_slope(expr: sp.Expr, name: str) -> sp.Expr:
    """At a kink it is the mean of both sides."""
    if name not in written.names(expr):
        return sp.S.Zero
    slope = written.real(expr).diff(sp.Symbol(name, real=True))
    slope = slope.replace(sp.DiracDelta, lambda *args: sp.S.Zero)
    for unknown in sorted(slope.atoms(sp.Derivative, sp.meijerg), key=str):
        raise InputError(f"there is no code for the derivative by {name}, which needs {unknown}")
    return written.substitute(slope, {s: sp.Symbol(s.name) for s in slope.atoms(sp.Symbol)})


class Breakdown:
    """Each part stands as a symbol, in the formula and in later parts."""

    def __init__(self, formula: sp.Expr, wrt: Sequence[str]) -> None:
        self.parts: dict[str, Part] = {}
        self._wrt = wrt
        self._outputs = {(): written.transform(formula, self._named)}

    def up_to(self, order: int) -> list[By]:
        """The value; then the gradient; then the upper triangle of the Hessian, by rows."""
        return [by for k in range(order + 1) for by in combinations_with_replacement(self._wrt, k)]

    def outputs(self, wanted: Iterable[By]) -> list[sp.Expr]:
        return [self._output(by) for by in wanted]

    def needed(self, outputs: Iterable[sp.Expr]) -> dict[str, Part]:
        """The parts behind the outputs, each after those that it uses."""
        names = set().union(*map(written.names, outputs))
        for name, part in reversed(self.parts.items()):
            names |= written.names(part.node) if name in names else set()
        return {name: part for name, part in self.parts.items() if name in names}

    def _output(self, names: tuple[str, ...]) -> sp.Expr:
        if names not in self._outputs:
            self._outputs[names] = self._slope(self._output(names[:-1]), names[-1])  # type: ignore[index]
        return self._outputs[names]  # type: ignore[index]

    def _named(self, node: sp.Basic) -> sp.Basic:
        return self._symbol(Part(node)) if isinstance(node, ExprWithLimits) else node

    def _symbol(self, part: Part) -> sp.Symbol:
        """No user's name has a space."""
        known = (name for name, other in self.parts.items() if other == part)
        name = next(known, f"{_NOUNS[part.node.func]} {len(self.parts) + 1}")
        self.parts[name] = part
        return sp.Symbol(name)

    def _slope(self, expr: sp.Expr, by: str) -> sp.Expr:
        """The chain rule, through the parts."""
        terms = [partial_slope(expr, by)]
        for name in [name for name in self.parts if name in written.names(expr)]:
            for inner in sorted(written.names(self.parts[name].node)):
                if (rate := self._slope(sp.Symbol(inner), by)) != 0:
                    terms.append(partial_slope(expr, name) * self._partial(name, inner) * rate)
        return sp.Add(*terms)

    def _partial(self, name: str, by: str) -> sp.Expr:
        part, own = self.parts[name], sp.Symbol(name)
        node, ((x, low, high),) = part.node, part.node.limits
        if isinstance(node, Root):
            slope = -partial_slope(node.function, by) / partial_slope(node.function, x.name)
            return written.substitute(slope, {x: own})
        if isinstance(node, sp.Product):
            logs = written.build(sp.Sum, [written.build(sp.log, [node.function]), *node.limits])
            return own * self._symbol(Part(logs, (by,)))
        inner = Part(node, tuple(sorted([*part.orders, by])))
        terms = [self._symbol(inner)] if by in written.names(node.function) - {x.name} else []
        if isinstance(node, sp.Integral):
            _require_smooth(inner, x.name, by)
            rates = ((high, partial_slope(high, by)), (low, -partial_slope(low, by)))
            terms += [written.substitute(part.body, {x: end}) * k for end, k in rates if k != 0]
        return sp.Add(*terms)


def _require_smooth(part: Part, x: str, by: str) -> None:
    """A jump that moves adds a term that differentiating under the integral would miss."""
    for node in written.nodes(part.node.function):
        jumps = isinstance(node, _JUMPING) or len(part.orders) > 1
        if jumps and any({x, by} <= written.names(kink) for kink in kinks(node)):
            raise InputError(
                f"{as_text(node)} breaks at a place that moves with {by}; "
                "split the integral there, and it can be differentiated"
            )
