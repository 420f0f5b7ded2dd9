"""What every exported function has: a signature, a certificate, and source with its own."""

from abc import ABC
from functools import cached_property
from inspect import Parameter, Signature
from typing import Any

import sympy as sp

from sharpen_sym.export.languages.captions import identifiers
from sharpen_sym.export.languages.dialects import PYTHON
from sharpen_sym.model.certificate import Certificate
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import Refused
from sharpen_sym.model.printing import as_text


class BoundMissed(Refused):
    """No program was found that is accurate on the whole domain."""


def by_position(name: str, arguments: tuple[str, ...], args: Any, named: dict[str, Any]) -> Any:
    """The arguments of a call, which may be given by name."""
    spellings = identifiers(arguments, PYTHON.reserved)
    given = {spellings.get(key, key): value for key, value in named.items()}
    try:
        return _signature(arguments).bind(*args, **given).args
    except TypeError as failure:
        raise TypeError(f"{name}{_signature(arguments)}: {failure}") from None


def _signature(arguments: tuple[str, ...]) -> Signature:
    names = identifiers(arguments, PYTHON.reserved).values()
    return Signature([Parameter(x, Parameter.POSITIONAL_OR_KEYWORD) for x in names])


class Exported(ABC):
    domain: Domain

    def __init__(
        self, name: str, formula: sp.Expr, arguments: tuple[str, ...], bound: float, strict: bool
    ) -> None:
        self.__name__ = self.name = name
        self.formula, self.arguments, self.bound, self.strict = formula, arguments, bound, strict
        self.not_run: dict[str, str] = {}  # for each language without a certificate, why

    @cached_property
    def __signature__(self) -> Signature:
        return _signature(self.arguments)

    def __repr__(self) -> str:
        return f"<{self.name}({', '.join(self.arguments)}) = {as_text(self.formula)}>"

    def insist(self, certificate: Certificate) -> None:
        """Under `strict`, refuse a certificate that misses the bound."""
        if self.strict and not certificate.passed:
            where = str(certificate.worst) if certificate.samples else "everywhere"
            raise BoundMissed(
                f"the best code for {self.name} misses the bound of {self.bound:g} units "
                f"{where}. Narrow the domain, or raise the bound"
            )
