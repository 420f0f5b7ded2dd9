"""Settle the conditions of a formula's cases that its domain already answers."""

from collections.abc import Mapping

import sympy as sp

from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain

SIDES = {sp.Gt: 1, sp.Ge: 1, sp.Lt: -1, sp.Le: -1}
_STRICT = (sp.Gt, sp.Lt)


class GivenRanges:
    def __init__(self, domain: Domain, spans: Mapping[str, tuple[float, float]]) -> None:
        self._symbols = {}
        for name, (low, _) in spans.items():
            facts = {"real": True, "integer": name in domain.integers, "nonnegative": low >= 0}
            self._symbols[name] = sp.Symbol(name, **{key: True for key in facts if facts[key]})
        self._known = [
            (SIDES[c.func] * gap, c.func in _STRICT)
            for c in domain.conditions
            if c.func in SIDES and (gap := self._gap(c)) is not None
        ]

    def decide(self, condition: sp.Basic) -> bool | None:
        if isinstance(condition, sp.And | sp.Or):
            decisive = isinstance(condition, sp.Or)
            parts = set(map(self.decide, condition.args))
            return decisive if decisive in parts else None if None in parts else not decisive
        if not condition.is_Relational:
            return bool(condition) if condition in (sp.true, sp.false) else None
        if (gap := self._gap(condition)) is None:
            return None
        if condition.func in SIDES:
            gap, strict = SIDES[condition.func] * gap, condition.func in _STRICT
            return self._exceeds(gap, strict) or (
                False if self._exceeds(-gap, not strict) else None
            )
        apart = self._exceeds(gap, True) or self._exceeds(-gap, True)
        return apart == (condition.func is sp.Ne) if apart or gap == 0 else None

    def _gap(self, relation: sp.Basic) -> sp.Expr | None:
        """Left less right, if SymPy is quick and sure about it."""
        gap = written.subtract(*relation.args)
        for node in written.nodes(gap):
            low_power = node.is_Pow and node.exp.is_Integer and abs(node.exp) < 9
            if node.args and not (node.is_Add or node.is_Mul or low_power or node.func is sp.floor):
                return None
        ours = {s: self._symbols.get(s.name, s) for s in gap.free_symbols}
        return written.evaluated(written.substitute(gap, ours))

    def _exceeds(self, gap: sp.Expr, strict: bool) -> bool:
        """Whether the gap is above 0, or at least 0: by its signs, or as a known gap plus more."""
        if gap.is_Mul and all(self._exceeds(factor, strict) for factor in gap.args):
            return True
        if gap.is_Pow and self._exceeds(gap.base, True):
            return True
        return any(
            (rest := gap - known).is_extended_positive
            or (rest.is_nonnegative and strict <= is_strict)
            for known, is_strict in [(sp.S.Zero, False), *self._known]
        ) or (gap.is_Add and all(self._exceeds(term, strict) for term in gap.args))
