"""What every exported function has, and a formula as a certified function of arrays.

`Exported` is the base class: a signature, a certificate, and source in each language. A
*certificate* records the errors that were measured at the *trial*, a set of points with their true
values. The *bound* is the largest error allowed, in units of about an ulp (error/truth.py).

`NumericFunction` wraps what the search found for a formula. Its *program* is a graph of float
operations (`Op`), and its *tiers* are cheaper programs for part of the domain. Its *needs* are the
conditions of the domain. Its *drafts* are the candidates for the source that it prints.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from inspect import Parameter, Signature
from typing import Any

import numpy as np
import sympy as sp

from sharpen_sym.errors import InputError, Refused
from sharpen_sym.export import select_program
from sharpen_sym.export.backends import captions, language_named
from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.functions import Printed, Routine
from sharpen_sym.export.backends.language import Language, NotRun
from sharpen_sym.export.backends.python import PYTHON, UNCHECKED_PYTHON, kernel_source
from sharpen_sym.export.error import worst_point
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.truth import Reference, TruePoints
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.exact import TURNS
from sharpen_sym.export.ir.graph import CODES, Op, cost, walk
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.rewrite.fast_paths import cheaper_tiers
from sharpen_sym.export.rewrite.synthesis import Synthesis
from sharpen_sym.export.select_program import Selected
from sharpen_sym.results.certificate import Certificate, Sample
from sharpen_sym.runtime import kernels
from sharpen_sym.runtime.driver import Compiled, Interpreted, Need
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
            return [*captions.subject(self.certificate), captions.absence(why)]
        self.require_bound(certificate)
        summary = captions.summary(certificate, target.caveats)
        return captions.subject(certificate) + summary

    def require_bound(self, certificate: Certificate) -> None:
        """Under `strict`, refuse a certificate that misses the bound."""
        if not self.strict or certificate.passed:
            return
        code = "code"
        if certificate.language not in _RUN_HERE:
            code = f"{language_named(certificate.language).title} code"
        raise BoundMissed(
            f"the best {code} for {self.name} misses the bound of {certificate.bound:g} "
            f"units {captions.region(certificate)}. Narrow the domain, or raise the bound"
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


class NumericFunction(Exported):
    """Call it with numbers or arrays, by position or by name. Made by `building.build`."""

    def __init__(
        self, name: str, formula: sp.Expr, found: Synthesis, bound: float, strict: bool
    ) -> None:
        super().__init__(name, formula, found.space.names, bound, strict)
        self.domain = found.space.domain
        self.routine = Routine(name, self.arguments, found.program, found.space.needs)
        self.needs = [Need(text, found.space.bearing(op)) for text, op in found.space.needs.items()]
        self._check, self.shortcut = found.space.check, found.shortcut
        self._trial, self._plain_forms = found.trial, found.plain_forms
        self._space = found.space
        self._selections: dict[str, tuple[Selected, Certificate | None]] = {}

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        """`out=` is as for NumPy's functions, unless an argument has that name."""
        out = named.pop("out", None) if named and "out" not in self.arguments else None
        if named or len(args) != len(self.arguments):
            args = by_position(self.name, self.arguments, args, named)
        return self._driver.values(out, *args)

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_trial": replace(self._trial)}  # without its remembered values
        state |= {"_selections": {}, "not_run": {}}
        return {key: value for key, value in state.items() if key not in ("_driver", "drafts")}

    @cached_property
    def expr(self) -> sp.Expr | None:
        """The stable form in SymPy; None if only the compiled code is within the bound."""
        from sharpen_sym.export.rewrite.stable_form import stable_form  # SciPy is slow to import

        with TURNS:
            return stable_form(self._plain_forms, self._trial, self.bound)

    @property
    def is_compiled(self) -> bool:
        """False if it needs a function that only SciPy has."""
        ops = walk(self.routine.program, self._check)
        return all(CODES[op.name].kernel for op in ops if op.name in CODES)

    @property
    def tuning(self) -> dict[str, Any]:
        """Options for `Compiled`. More vectors hide a long formula's waits, but compile slowly."""
        time = cost(self.tiers.get("shortcut", self.routine.program)) + 1
        if 100 < time < 260 and cost(self.routine.program) < 500:
            vectors = 8
        elif time < 400:
            vectors = 4
        else:
            vectors = 2
        return {"piece": int(np.clip(2e6 / time, 1024, 65_536)), "vectors": vectors}

    @cached_property
    def tiers(self) -> dict[str, Op]:
        """Cheaper programs for part of the domain, by their keywords in `Compiled`."""
        return cheaper_tiers(self.routine.program, self.shortcut, self._space)

    def kernel_source(self, name: str) -> str:
        """The functions that `Compiled` takes: `name`, `name_check`, and one for each tier."""
        parts = {name: self.routine.program, f"{name}_check": self._check}
        parts |= {f"{name}_{tier}": op for tier, op in self.tiers.items()}
        return "\n\n\n".join(kernel_source(key, self.arguments, op) for key, op in parts.items())

    @cached_property
    def _driver(self) -> Compiled:
        scope: dict[str, Any] = {"fn": kernels}
        if self.is_compiled:
            text = self.kernel_source("formula")
            exec(text, scope)
            return Compiled(
                scope["formula"],
                scope["formula_check"],
                self.arguments,
                self.needs,
                version=text,
                **{tier: scope[f"formula_{tier}"] for tier in self.tiers},
                **self.tuning,
            )
        parts = {"formula": self.routine.program, "check": self._check}
        routines = [Routine(name, self.arguments, op, {}) for name, op in parts.items()]
        exec(UNCHECKED_PYTHON.file_of_formulas(routines), scope)
        return Interpreted(scope["formula"], scope["check"], self.arguments, self.needs)

    def seek_worst_point(self, reference: Reference) -> None:
        """Look for worse points in the compiled code, whose kernels the search did not run."""

        def errors(probe: TruePoints) -> Floats:
            return probe.errors_of(self._driver.unchecked(*probe.columns.values()))

        rng = np.random.default_rng(0)
        self._trial = worst_point.climbed(self._trial, errors, reference, self.bound, rng)

    @cached_property
    def certificate(self) -> Certificate:
        got = self._driver.unchecked(*self._trial.columns.values())
        return self._certify("numba" if self.is_compiled else "python", self._trial, got)

    def certificate_in(self, language: str) -> Certificate | None:
        return self._selection(language)[1]

    def derivative_certificates(self, language: str) -> dict[tuple[str, ...], Certificate]:
        """What running its JAX or Stan source gave, for each derivative that the source has.

        A key names the arguments that the derivative is by. NaN is no error, and no sample.
        """
        return self._selection(language)[0].certificates

    def header(self, language: str) -> list[str]:
        lines, target = super().header(language), language_named(language)
        if target.differentiates and self.arguments:
            selected = self._selection(language)[0]
            lines += captions.derivatives(
                selected.certificates, selected.lacking, target.autodiff, target.without_derivative
            )
        return lines

    def _selection(self, language: str) -> tuple[Selected, Certificate | None]:
        """The first program that is within the bound in that language, or else the closest."""
        target = language_named(language)
        if target.name not in self._selections:
            selector = select_program.Selector(self.drafts, target)
            try:
                selected, got = selector.measured()
            except NotRun as failure:
                self.not_run[target.name] = str(failure)
                self._selections[target.name] = selector.unmeasured(), None
            else:
                certificate = self._certify(target.name, selected.draft.trial, got)
                self._selections[target.name] = selected, certificate
        return self._selections[target.name]

    def _certify(self, language: str, trial: TruePoints, got: Floats) -> Certificate:
        with TURNS:
            naive = trial.errors(lower(forms.from_expression(self.formula, as_written=True), True))
        points = (dict(zip(self.arguments, row, strict=True)) for row in trial.points.tolist())
        samples = tuple(map(Sample, points, trial.errors_of(got).tolist(), naive.tolist()))
        return Certificate(
            self.formula, self.domain, language, self.bound, samples, trial.unsettled
        )

    def printed(self, language: Language, name: str, taken: Sequence[str]) -> Printed:
        routine = self._selection(language.name)[0].draft.routine
        return language.formula(routine, name, taken)

    @cached_property
    def drafts(self) -> select_program.Drafts:
        """The programs from which source is chosen."""
        program, plain = self.routine.program, self._plain_forms
        found = Synthesis(program, self.shortcut, self._space, self._trial, plain)
        return select_program.Drafts(self.name, self.formula, found, self.bound)
