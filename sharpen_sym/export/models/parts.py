"""Break a formula and its derivatives into named sums, integrals and roots, and what joins them.

Each of those is a *part*, and stands in the formula as a symbol. For example, the logarithm of the
sum of (y_i - mu)^2 becomes log(`total 1`). Its derivative by mu is `total 2`/`total 1`, where the
new part `total 2` is the sum of -2 (y_i - mu). The rule for each kind is in `Breakdown._partial`.
"""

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
    """A sum, product, integral or root, with its body differentiated by each of the `orders`."""

    node: ExprWithLimits
    orders: tuple[str, ...] = ()

    @cached_property
    def body(self) -> sp.Expr:
        return reduce(partial_derivative, self.orders, self.node.function)

    @property
    def expr(self) -> sp.Expr:
        return written.build(self.node.func, [self.body, *self.node.limits])


@lru_cache(maxsize=1_000)
def partial_derivative(expr: sp.Expr, name: str) -> sp.Expr:
    """The derivative by the named symbol. At a kink it is the mean of both sides."""
    if name not in written.names(expr):
        return sp.S.Zero
    derivative = written.real(expr).diff(sp.Symbol(name, real=True))
    derivative = derivative.replace(sp.DiracDelta, lambda *args: sp.S.Zero)
    if unknowns := derivative.atoms(sp.Derivative, sp.meijerg):
        unknown = min(unknowns, key=str)
        raise InputError(f"there is no code for the derivative by {name}, which needs {unknown}")
    return written.substitute(
        derivative, {s: sp.Symbol(s.name) for s in derivative.atoms(sp.Symbol)}
    )


class Breakdown:
    """A formula and its derivatives, in which each part stands as a symbol such as `total 1`.

    A part may hold the symbols of earlier parts. Differentiating adds further parts.
    """

    def __init__(self, formula: sp.Expr, wrt: Sequence[str]) -> None:
        self.parts: dict[str, Part] = {}
        self._wrt = wrt
        self._outputs = {(): written.transform(formula, self._replace_by_symbol)}

    def up_to(self, order: int) -> list[By]:
        """The value; then the gradient; then the upper triangle of the Hessian, by rows."""
        return [by for k in range(order + 1) for by in combinations_with_replacement(self._wrt, k)]

    def outputs(self, wanted: Iterable[By]) -> list[sp.Expr]:
        """The wanted derivatives, in the symbols of the parts. `()` asks for the value."""
        return [self._output(by) for by in wanted]

    def needed(self, outputs: Iterable[sp.Expr]) -> dict[str, Part]:
        """The parts behind the outputs, each after those that it uses."""
        names = set().union(*map(written.names, outputs))
        for name, part in reversed(self.parts.items()):
            if name in names:
                names |= written.names(part.node)
        return {name: part for name, part in self.parts.items() if name in names}

    def _output(self, names: tuple[str, ...]) -> sp.Expr:
        if names not in self._outputs:
            self._outputs[names] = self._total_derivative(self._output(names[:-1]), names[-1])  # type: ignore[index]
        return self._outputs[names]  # type: ignore[index]

    def _replace_by_symbol(self, node: sp.Basic) -> sp.Basic:
        return self._symbol(Part(node)) if isinstance(node, ExprWithLimits) else node

    def _symbol(self, part: Part) -> sp.Symbol:
        """The symbol of a part. Its name has a space, so that it cannot be a user's."""
        known = (name for name, other in self.parts.items() if other == part)
        name = next(known, f"{_NOUNS[part.node.func]} {len(self.parts) + 1}")
        self.parts[name] = part
        return sp.Symbol(name)

    def _total_derivative(self, expr: sp.Expr, by: str) -> sp.Expr:
        """Differentiate by the chain rule, through the parts."""
        terms = [partial_derivative(expr, by)]
        for name in [name for name in self.parts if name in written.names(expr)]:
            for inner in sorted(written.names(self.parts[name].node)):
                if (rate := self._total_derivative(sp.Symbol(inner), by)) != 0:
                    terms.append(partial_derivative(expr, name) * self._partial(name, inner) * rate)
        return sp.Add(*terms)

    def _partial(self, name: str, by: str) -> sp.Expr:
        """The derivative of the named part, by a symbol that stands in it."""
        part, own = self.parts[name], sp.Symbol(name)
        node = part.node
        ((x, low, high),) = node.limits
        if isinstance(node, Root):  # implicit differentiation
            derivative = -partial_derivative(node.function, by) / partial_derivative(
                node.function, x.name
            )
            return written.substitute(derivative, {x: own})
        if isinstance(node, sp.Product):  # the product times the derivative of its logarithm
            logs = written.build(sp.Sum, [written.build(sp.log, [node.function]), *node.limits])
            return own * self._symbol(Part(logs, (by,)))
        inner = Part(node, tuple(sorted([*part.orders, by])))
        terms = [self._symbol(inner)] if by in written.names(node.function) - {x.name} else []
        if isinstance(node, sp.Integral):  # Leibniz's rule adds a term for each end that moves
            _require_smooth(inner, x.name, by)
            rates = ((high, partial_derivative(high, by)), (low, -partial_derivative(low, by)))
            terms += [written.substitute(part.body, {x: end}) * k for end, k in rates if k != 0]
        return sp.Add(*terms)


def _require_smooth(part: Part, x: str, by: str) -> None:
    """Refuse a jump that moves with `by`: differentiating under the integral would miss it."""
    for node in written.nodes(part.node.function):
        jumps = isinstance(node, _JUMPING) or len(part.orders) > 1
        if jumps and any({x, by} <= written.names(kink) for kink in kinks(node)):
            raise InputError(
                f"{as_text(node)} breaks at a place that moves with {by}; "
                "split the integral there, and it can be differentiated"
            )
