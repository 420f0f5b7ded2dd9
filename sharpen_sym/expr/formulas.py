"""Formulas in numbers, from plain text or LaTeX to SymPy. No text is ever run as code.

The steps are those of every formula: `parsing` gives a tree, a resolver gives its terms, and
`to_sympy` gives the expression.
"""

from collections.abc import Collection, Mapping

import sympy as sp

from sharpen_sym.expr import conditions
from sharpen_sym.expr.elements import join_data
from sharpen_sym.expr.parsing import Parsed, parse_latex, parse_plain, require_clear_inequality
from sharpen_sym.expr.scalar_resolver import ScalarResolver
from sharpen_sym.expr.to_sympy import Lowering
from sharpen_sym.symbolic.definition import Definition


def read_formula(
    text: str, variables: Collection[str] = (), defined: Mapping[str, Definition] = {}
) -> sp.Basic:
    """An expression, a relation, or the `And` of the links of a chain such as `a < b < c`.

    A name such as `pi` is a constant unless it is among the `variables`.
    """
    formula = parse_plain(text, defined)
    require_clear_inequality(text)
    return _lowered(formula, variables, defined)


def from_latex(text: str, variables: Collection[str] = ()) -> sp.Basic:
    """As `read_formula`, for LaTeX."""
    return join_data(_lowered(parse_latex(text), variables, {}))


def _lowered(
    formula: Parsed, variables: Collection[str], defined: Mapping[str, Definition]
) -> sp.Basic:
    with formula.locating_errors():
        resolver = ScalarResolver(formula, variables, defined)
        if conditions.is_condition(formula.tree):
            return Lowering(resolver).condition(resolver.condition(formula.tree))
        return Lowering(resolver).expr(resolver.term(formula.tree))
