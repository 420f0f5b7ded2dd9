"""SymPy's erfcinv has no numerical value, so the results that we hand out hold a subclass."""

import sympy as sp

from sharpen_sym.model.expressions import written


class erfcinv(sp.erfcinv):  # type: ignore[misc]
    """`precise.for_sympy` gives it a value and code. `unfold` turns it back into SymPy's."""


def with_own_erfcinv(expr: sp.Basic) -> sp.Basic:
    def own(node: sp.Basic) -> sp.Basic:
        return written.build(erfcinv, node.args) if type(node) is sp.erfcinv else node

    return written.transform(expr, own) if expr.has(sp.erfcinv) else expr
