"""A law's density, distribution function and quantile as definitions, so that they stay folded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import sympy as sp

from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.family import Family, X
from sharpen_sym.symbolic.definition import Definition, FoldedCall
from sharpen_sym.symbolic.nodes import with_own_erfcinv


class LawCall(FoldedCall):
    """To SymPy's calculus and solvers, it is the formula that it stands for."""

    @property
    def is_number(self) -> bool:
        return all(arg.is_number for arg in self.args)

    def doit(self, **hints: Any) -> sp.Expr:
        return with_own_erfcinv(self.definition.opened(self.args).doit(**hints))

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return with_own_erfcinv(self.definition.opened(self.args).diff(x))

    def _eval_nseries(self, *args: Any, **options: Any) -> sp.Expr:
        return self.value._eval_nseries(*args, **options)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any, cdir: int) -> sp.Expr:
        return self.value.as_leading_term(x, logx=logx, cdir=cdir)

    def _eval_rewrite(self, rule: Any, args: Sequence[sp.Expr], **hints: Any) -> sp.Expr:
        return self.definition.opened(args).rewrite(rule, **hints)

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self.value.simplify(**options)


@dataclass(frozen=True, kw_only=True)
class LawFormula(Definition):
    family: str  # by name, since each process has placeholders of its own
    kind: str  # "pdf", "cdf" or "quantile"
    as_written: bool

    @property
    def kind_of_call(self) -> type[FoldedCall]:
        return LawCall

    @property
    def density_word(self) -> str:
        return "mass function" if families()[self.family].discrete else "density"

    def opened(self, args: Sequence[sp.Basic]) -> sp.Basic:
        family = replace(families()[self.family], as_written=self.as_written)
        return getattr(family, self.kind)(*args)


@cache
def _formula(law: "FoldedLaw", kind: str) -> LawFormula:
    family, parameters = law.family, (X, *law.family.parameters)
    body = getattr(family, kind)(*parameters)
    details: dict[str, Any] = {"family": family.name, "kind": kind, "as_written": law.as_written}
    return LawFormula(f"{family.name}_{kind}", parameters, body, len(parameters), **details)


@dataclass(frozen=True)
class FoldedLaw:
    family: Family
    as_written: bool = False  # as in `Family`

    def pdf(self, x: Any, *values: Any) -> sp.Expr:
        return _formula(self, "pdf")(x, *self.family.completed(values))

    def cdf(self, x: Any, *values: Any) -> sp.Expr:
        return _formula(self, "cdf")(x, *self.family.completed(values))

    def quantile(self, p: Any, *values: Any) -> sp.Expr:
        return _formula(self, "quantile")(p, *self.family.completed(values))
