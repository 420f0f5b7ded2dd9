"""What every exported function has: a signature, a certificate, and source with its own."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cache
from inspect import Parameter, Signature
from typing import Any

import sympy as sp

from sharpen_sym.errors import InputError, Refused
from sharpen_sym.export.backends import description, layouts
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.dialects import LANGUAGES, PYTHON, Language, language_named
from sharpen_sym.export.backends.layouts import Printed
from sharpen_sym.results.certificate import Certificate
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.printing import as_text


class BoundMissed(Refused):
    """No program was found that is accurate on the whole domain."""


class Exported(ABC):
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
        """`taken` are the names of all functions in the file."""

    def source(self, language: str = "python") -> str:
        """A standalone file in "python", "c", "r", "jax" or "stan", headed by its certificate."""
        return source_file([self], language)

    def header(self, language: str) -> list[str]:
        certificate = self.certificate_in(language)
        if certificate is None:
            why = self.not_run[language_named(language).column]
            return [*description.subject(self.certificate), description.absence(why)]
        self.insist(certificate)
        return [*description.subject(certificate), *description.summary(certificate)]

    def insist(self, certificate: Certificate) -> None:
        """Under `strict`, refuse a certificate that misses the bound."""
        if self.strict and not certificate.passed:
            titles = {x.column: f"{x.title} " for x in LANGUAGES.values() if x is not PYTHON}
            code = titles.get(certificate.language, "")
            raise BoundMissed(
                f"the best {code}code for {self.name} misses the bound of {certificate.bound:g} "
                f"units {description.region(certificate)}. Narrow the domain, or raise the bound"
            )


def source_file(functions: Sequence[Exported], language: str) -> str:
    """One standalone file that holds all of the functions."""
    if twice := repeated([function.name for function in functions]):
        raise InputError(f"two functions are named {twice}")
    target = language_named(language)
    names = layouts.function_names((function.name for function in functions), target)
    headers = [function.header(language) for function in functions]
    printed = [f.printed(target, names[f.name], [*names.values()]) for f in functions]
    return layouts.file_of(printed, headers, target)


def repeated(names: Sequence[str]) -> str:
    return ", ".join(name for name, count in Counter(names).items() if count > 1)


def by_position(name: str, arguments: tuple[str, ...], args: Any, named: dict[str, Any]) -> Any:
    """The arguments of a call, which may be given by name."""
    spellings = dict(zip(arguments, (signature := _signature(arguments)).parameters, strict=True))
    try:
        return signature.bind(*args, **{spellings.get(k, k): x for k, x in named.items()}).args
    except TypeError as failure:
        raise TypeError(f"{name}{signature}: {failure}") from None


@cache
def _signature(arguments: tuple[str, ...]) -> Signature:
    names = identifiers(arguments, PYTHON.reserved).values()
    return Signature([Parameter(x, Parameter.POSITIONAL_OR_KEYWORD) for x in names])
