"""Check, typeset and export the formulas of statistics papers."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sharpen_sym import evidence
    from sharpen_sym.api import check, exported, from_latex, numeric, render, to_latex, verify
    from sharpen_sym.derivation.chain import entropy
    from sharpen_sym.derivation.derivation import Derivation
    from sharpen_sym.derivation.inputs import rounded
    from sharpen_sym.symbolic.nodes import Approx, Proportional

__all__ = [
    "Approx",
    "Derivation",
    "Proportional",
    "check",
    "entropy",
    "evidence",
    "exported",
    "from_latex",
    "numeric",
    "render",
    "rounded",
    "to_latex",
    "verify",
]


def __getattr__(name: str) -> Any:
    # SymPy takes a third of a second to import, and `evidence` does without it.
    if name in ("evidence", "stats", "testing"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(importlib.import_module("sharpen_sym.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
