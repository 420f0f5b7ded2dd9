"""The public functions. They join reading, checking, rendering and export."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from sharpen_sym.checking.service import Pending
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.definition import unfold
from sharpen_sym.model.domain import declared_by
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import is_relation
from sharpen_sym.model.verdict import Verdict
from sharpen_sym.reading.plain import read_domain, read_formula

if TYPE_CHECKING:
    from sharpen_sym.export.function import NumericFunction

Assumptions = Iterable[str | sp.Basic] | str | sp.Basic
# The share of `timeout` that SymPy may spend on proving what has passed every test.
_PROOF_SHARE = 0.05


def verify(claim: sp.Basic | str, assume: Assumptions = (), timeout: float = 10) -> Verdict:
    """Judge a SymPy relation, or plain text such as "ln(x^2) = 2 ln(x)".

    `assume` holds conditions such as "0 <= x <= n" and "n integer". Symbols are real.
    """
    relation = read_formula(claim) if isinstance(claim, str) else claim
    if isinstance(relation, bool) or relation in (sp.true, sp.false):
        raise InputError(
            f"the claim is already {relation}: write Eq(lhs, rhs, evaluate=False), or pass text"
        )
    if not all(map(is_relation, relation.args if isinstance(relation, sp.And) else [relation])):
        raise InputError(f"the claim needs a relation such as =, ≤, ≈ or ∝, but it is {claim}")
    if not timeout > 0:
        raise InputError(f"timeout must be a positive number of seconds, not {timeout}")
    return Pending(Claim(relation, read_domain(assume)), timeout, timeout * _PROOF_SHARE).verdict()


def from_latex(text: str) -> sp.Basic:
    """The expression or relation that LaTeX spells, as written. Raises a ValueError if unsure."""
    from sharpen_sym.reading import latex

    return latex.from_latex(text)


def numeric(
    expr: sp.Expr | str,
    args: Sequence[sp.Symbol | str] | sp.Symbol | str | None = None,
    assume: Assumptions = (),
    strict: bool = True,
    *,
    name: str = "f",
    bound: float = 16,
) -> "NumericFunction":
    """An accurate, compiled function of `args` (by default, its symbols in alphabetical order).

    With `strict`, a function whose measured error exceeds `bound` is refused.
    """
    from sharpen_sym.export.function import build

    formula = unfold(read_formula(expr) if isinstance(expr, str) else sp.sympify(expr, strict=True))
    if not isinstance(formula, sp.Expr):
        raise InputError(f"{expr} is not an expression with a numeric value")
    if args is None:
        args = sorted(written.names(formula))
    elif isinstance(args, str | sp.Symbol):
        args = str(args).replace(",", " ").split()
    symbols = [sp.Symbol(str(arg)) for arg in args]
    domain = read_domain(assume) & declared_by(
        sp.Tuple(formula, *(a for a in args if isinstance(a, sp.Symbol)))
    )
    return build(formula, symbols, domain, name=name, bound=bound, strict=strict)
