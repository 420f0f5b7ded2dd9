"""One row of the table of functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from sharpen_sym.model.functions.code import Code


@dataclass(frozen=True)
class Row:
    """All that the product knows about one function.

    In templates, `#1` stands for the first argument.
    """

    head: type[sp.Function]
    names: str  # as typed in plain text or in \operatorname, the usual one first
    enclose: Callable[..., Any]  # Arb balls to a ball; not finite where there is no real value
    latex: str | None = None  # a template; by default, the upright name and its arguments
    defined: Callable[..., list[sp.Basic]] = lambda *args: []  # conditions for a finite real value
    exact: Callable[..., Any] | None = None  # rationals to a rational, or None to use the ball
    switches: Callable[..., list[sp.Expr]] = lambda *args: []  # zero at its kinks and jumps
    code: Code | None = None  # its compiled kernel, and how each language computes it
    expansion: Callable[..., sp.Expr | None] = lambda *args: None  # for export, by other functions

    @property
    def name(self) -> str:
        return self.names.split()[0]
