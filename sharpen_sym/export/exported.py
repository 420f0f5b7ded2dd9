"""What every exported function has: a signature, a certificate, and source with its own."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cache
from inspect import Parameter, Signature
from typing import Any

import sympy as sp

from sharpen_sym.errors import InputError, Refused
from sharpen_sym.export.backends import description, language_named
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.functions import Printed
from sharpen_sym.export.backends.language import Language
from sharpen_sym.export.backends.python import PYTHON
from sharpen_sym.results.certificate import Certificate
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.printing import as_text

# What a certificate of the function itself names as its language. A message does not repeat it.
_RUN_HERE = ("numba", "python")


class BoundMissed(Refused):
    """No program was found that is accurate on the whole domain."""


class Exported(ABC):
    """The base of `NumericFunction` and `Model`. Under `strict`, a missed bound is an error."""

    domain: Domain

    def __init__(
        self, name: str, formula: sp.Expr, arguments: tuple[str, ...], bound: float, strict: bool
    ) -> None:
        self.__name__ = self.name = name
        self.formula, self.arguments, self.bound, self.strict = formula, arguments, bound, strict
        self.not_run: dict[str, str] = {}  # for each language without a certificate, why

    @property
    def __signature__(self) -> Signature:
        return _signature(self.arguments)

    def __repr__(self) -> str:
        return f"<{self.name}({', '.join(self.arguments)}) = {as_text(self.formula)}>"

    @property
    @abstractmethod
    def certificate(self) -> Certificate:
        """What calling this function gave."""

    @abstractmethod
    def certificate_in(self, language: str) -> Certificate | None:
        """What running its source gave; None if this machine cannot run that language."""

    @abstractmethod
    def printed(self, language: Language, name: str, taken: Sequence[str]) -> Printed:
        """Its source under `name`. `taken` are the names of all functions in the file."""

    def source(self, language: str = "python") -> str:
        """A standalone file in "python", "c", "r", "jax" or "stan", headed by its certificate."""
        return source_file([self], language)

    def header(self, language: str) -> list[str]:
        """The paragraphs of the comment above its source."""
        certificate, target = self.certificate_in(language), language_named(language)
        if certificate is None:
            why = self.not_run[target.name]
            return [*description.subject(self.certificate), description.absence(why)]
        self.require_bound(certificate)
        summary = description.summary(certificate, target.caveats)
        return description.subject(certificate) + summary

    def require_bound(self, certificate: Certificate) -> None:
        """Under `strict`, refuse a certificate that misses the bound."""
        if not self.strict or certificate.passed:
            return
        code = "code"
        if certificate.language not in _RUN_HERE:
            code = f"{language_named(certificate.language).title} code"
        raise BoundMissed(
            f"the best {code} for {self.name} misses the bound of {certificate.bound:g} "
            f"units {description.region(certificate)}. Narrow the domain, or raise the bound"
        )


def source_file(functions: Sequence[Exported], language: str) -> str:
    """One standalone file that holds all of the functions."""
    if twice := repeated([function.name for function in functions]):
        raise InputError(f"two functions are named {twice}")
    target = language_named(language)
    names = target.function_names(function.name for function in functions)
    headers = [function.header(language) for function in functions]
    printed = [f.printed(target, names[f.name], [*names.values()]) for f in functions]
    return target.file(printed, headers)


def repeated(names: Sequence[str]) -> str:
    """The names that occur more than once, listed for a message."""
    return ", ".join(name for name, count in Counter(names).items() if count > 1)


def by_position(name: str, arguments: tuple[str, ...], args: Any, named: dict[str, Any]) -> Any:
    """The arguments of a call, which may be given by name."""
    signature = _signature(arguments)
    spellings = dict(zip(arguments, signature.parameters, strict=True))
    try:
        return signature.bind(*args, **{spellings.get(k, k): x for k, x in named.items()}).args
    except TypeError as failure:
        raise TypeError(f"{name}{signature}: {failure}") from None


@cache
def _signature(arguments: tuple[str, ...]) -> Signature:
    names = identifiers(arguments, PYTHON.reserved).values()
    return Signature([Parameter(x, Parameter.POSITIONAL_OR_KEYWORD) for x in names])
