"""An author's definition. It stays folded, so that typeset steps show the author's symbols."""

from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.model import written
from sharpen_sym.model.relations import expression


@dataclass(frozen=True)
class Definition:
    """`name(parameters) = body`. Each use is a call that carries its definition with it."""

    name: str
    parameters: tuple[sp.Symbol, ...]  # every free symbol of the body
    body: sp.Expr
    shown: int  # how many of the parameters, from the first, are typeset as arguments
    latex: str | None = None  # "#1" places the first argument, as in r"\widehat{B}_{#2}(#1)"

    def __call__(self, *args: sp.Expr | float | str) -> sp.Expr:
        """The folded call. Parameters that are left out stand for themselves."""
        if len(args) > len(self.parameters):
            raise TypeError(f"{self.name} takes {len(self.parameters)} arguments, not {len(args)}")
        head = sp.Function(self.name, definition=self)
        return head(*map(expression, args), *self.parameters[len(args) :])


def definition_of(node: sp.Basic) -> Definition | None:
    return getattr(node, "definition", None) if isinstance(node, AppliedUndef) else None


def unfold(expr: sp.Basic) -> sp.Basic:
    """Replace each use of a definition by its body, as written."""

    def opened(node: sp.Basic) -> sp.Basic:
        if (definition := definition_of(node)) is None:
            return node
        pairs = zip(definition.parameters, node.args, strict=True)
        return written.substitute(unfold(definition.body), {p: a for p, a in pairs if p != a})

    return written.transform(expr, opened)
