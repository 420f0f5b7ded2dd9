"""A formula as a certified function of arrays, which can also give its source."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from inspect import Parameter, Signature
from typing import Any

import numpy as np
import sympy as sp

from sharpen_sym.export import editions, progress
from sharpen_sym.export.accuracy import hunt
from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.truth import Probe, Reference
from sharpen_sym.export.languages import description, layouts, runners
from sharpen_sym.export.languages.captions import identifiers
from sharpen_sym.export.languages.dialects import LANGUAGES, PYTHON, Language, language_named
from sharpen_sym.export.languages.layouts import Routine
from sharpen_sym.export.program import forms
from sharpen_sym.export.program.graph import walk
from sharpen_sym.export.program.instructions import CODES, cost
from sharpen_sym.export.program.lowering import lower
from sharpen_sym.export.search.synthesis import Synthesis, synthesise
from sharpen_sym.model import written
from sharpen_sym.model.certificate import Certificate, Sample
from sharpen_sym.model.definition import unfold
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError, Refused
from sharpen_sym.model.functions import BY_NAME
from sharpen_sym.model.printing import as_text
from sharpen_sym.runtime import kernels
from sharpen_sym.runtime.driver import Compiled, Interpreted, Need

MOST_NODES, MOST_DEPTH, MOST_ARGUMENTS, MOST_TERMS = 1_000, 40, 20, 100
# Arb has one precision for the whole process, so builds take turns.
_ARB = threading.RLock()


class BoundMissed(Refused):
    """No program was found that is accurate on the whole domain."""


class NumericFunction:
    """Call it with numbers or arrays, by position or by name. Made by `build`."""

    def __init__(
        self, name: str, formula: sp.Expr, found: Synthesis, bound: float, strict: bool
    ) -> None:
        self.__name__ = self.name = name
        self.formula, self.bound, self.strict = formula, bound, strict
        self.arguments, self.domain = found.space.names, found.space.domain
        self.routine = Routine(name, self.arguments, found.program, found.space.needs)
        self.needs = [Need(text, found.space.bearing(op)) for text, op in found.space.needs.items()]
        self._check, self.shortcut = found.space.check, found.shortcut
        self._trial, self._plain_forms = found.trial, found.plain_forms
        self._space = found.space
        self._editions: dict[str, tuple[Routine, Certificate | None]] = {}
        self.not_run: dict[str, str] = {}  # for each language without a certificate, why

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        if named or len(args) != len(self.arguments):
            args = self._bound_arguments(args, named)
        return self._driver(*args)

    def _bound_arguments(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        given = {self._spellings.get(name, name): value for name, value in named.items()}
        try:
            return self.__signature__.bind(*args, **given).args
        except TypeError as failure:
            raise TypeError(f"{self.name}{self.__signature__}: {failure}") from None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return identifiers(self.arguments, PYTHON.reserved)

    @cached_property
    def __signature__(self) -> Signature:
        return Signature(
            [Parameter(x, Parameter.POSITIONAL_OR_KEYWORD) for x in self._spellings.values()]
        )

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_trial": replace(self._trial)}  # without its remembered values
        return {key: value for key, value in state.items() if key not in ("_driver", "_drafts")}

    def __repr__(self) -> str:
        return f"<{self.name}({', '.join(self.arguments)}) = {as_text(self.formula)}>"

    @cached_property
    def expr(self) -> sp.Expr | None:
        """The stable form in SymPy; None if only the compiled code is within the bound."""
        from sharpen_sym.export.search.stable_form import stable_form  # SciPy is slow to import

        with _ARB:
            return stable_form(self._plain_forms, self._trial, self.bound)

    @property
    def is_compiled(self) -> bool:
        """False if it needs a function that only SciPy has."""
        ops = walk(self.routine.program, self._check)
        return all(CODES[op.name].kernel for op in ops if op.name in CODES)

    @property
    def tuning(self) -> dict[str, Any]:
        """For `Compiled`. More vectors hide the waits of a long formula, but compile slowly."""
        time = cost(self.shortcut or self.routine.program) + 1
        vectors = (
            8 if 100 < time < 260 and cost(self.routine.program) < 500 else 4 if time < 400 else 2
        )
        return {"piece": int(np.clip(2e6 / time, 1024, 65_536)), "vectors": vectors}

    def kernel_source(self, name: str) -> str:
        """The functions that `Compiled` takes: `name`, `name_check`, perhaps `name_shortcut`."""
        parts = {name: self.routine.program, f"{name}_check": self._check}
        parts |= {f"{name}_shortcut": self.shortcut} if self.shortcut else {}
        return "\n\n\n".join(
            layouts.kernel_source(n, self.arguments, op) for n, op in parts.items()
        )

    @cached_property
    def _driver(self) -> Compiled:
        scope: dict[str, Any] = {"fn": kernels}
        if self.is_compiled:
            exec(text := self.kernel_source("formula"), scope)
            return Compiled(
                scope["formula"],
                scope["formula_check"],
                self.arguments,
                self.needs,
                shortcut=scope.get("formula_shortcut"),
                version=text,
                **self.tuning,
            )
        parts = {"formula": self.routine.program, "check": self._check}
        routines = [
            (Routine(name, self.arguments, op, {}), list[str]()) for name, op in parts.items()
        ]
        exec(layouts.file_source(routines, PYTHON, raising=False), scope)
        return Interpreted(scope["formula"], scope["check"], self.arguments, self.needs)

    def climb(self, reference: Reference) -> None:
        """Hunt on in the compiled code, whose kernels are not those that the search ran."""

        def errors(probe: Probe) -> Floats:
            return probe.errors_of(self._driver.unchecked(*probe.columns.values()))

        rng = np.random.default_rng(0)
        self._trial = hunt.climbed(self._trial, errors, reference, self.bound, rng)

    @cached_property
    def certificate(self) -> Certificate:
        """What calling this function gave."""
        got = self._driver.unchecked(*self._trial.columns.values())
        return self._certify("numba" if self.is_compiled else "python", self._trial, got)

    def certificate_in(self, language: str) -> Certificate | None:
        """What running its source gave; None if this machine cannot run that language."""
        return self._edition(language)[1]

    def drafts(self, language: Language) -> list[Routine]:
        """What the language may print, the most readable first."""
        with _ARB:
            return [replace(self.routine, program=op) for op in self._drafts.of(language)]

    def _edition(self, language: str) -> tuple[Routine, Certificate | None]:
        """The first program that is within the bound in that language, or else the closest."""
        target = language_named(language)
        if target.column not in self._editions:
            routines, trial = self.drafts(target), self._drafts.trial
            try:
                chosen, trial, got = editions.measured(routines, target, trial, self.bound)
            except runners.NotRun as failure:
                self.not_run[target.column] = str(failure)
                self._editions[target.column] = routines[-1], None
            else:
                self._editions[target.column] = chosen, self._certify(target.column, trial, got)
        return self._editions[target.column]

    def _certify(self, language: str, trial: Probe, got: Floats) -> Certificate:
        with _ARB:
            naive = trial.errors(lower(forms.from_expression(self.formula, as_written=True), True))
        points = (dict(zip(self.arguments, row, strict=True)) for row in trial.points.tolist())
        samples = tuple(map(Sample, points, trial.errors_of(got).tolist(), naive.tolist()))
        return Certificate(
            self.formula, self.domain, language, self.bound, samples, trial.unsettled
        )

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

    @cached_property
    def _drafts(self) -> editions.Drafts:
        return editions.Drafts(self.formula, self._space, self.routine.program, self._trial)

    def insist(self, certificate: Certificate) -> None:
        """Under `strict`, refuse a certificate that misses the bound."""
        if self.strict and not certificate.passed:
            titles = {x.column: f"{x.title} " for x in LANGUAGES.values() if x is not PYTHON}
            code = titles.get(certificate.language, "")
            raise BoundMissed(
                f"the best {code}code for {self.name} misses the bound of {self.bound:g} units "
                f"{description.region(certificate)}. Narrow the domain, or raise the bound"
            )


def build(
    expr: sp.Expr,
    args: Sequence[sp.Symbol],
    domain: Domain,
    *,
    name: str = "f",
    bound: float = 16,
    strict: bool = True,
) -> NumericFunction:
    """Find accurate float64 code for `expr` on `domain`, compile it, and measure it."""
    names = [arg.name for arg in args]
    _validate(expr, names, bound)
    expr = _small(written.transform(expr, _in_our_terms))
    conditions = [unfold(c) for c in domain.conditions if written.names(c) <= set(names)]
    domain = Domain(
        tuple(sorted(conditions, key=lambda c: (sorted(written.names(c)), as_text(c)))),
        domain.integers & set(names),
    )
    forms.from_expression(expr)  # refuses what has no code, before any work
    with _ARB, progress.shown(name) as say:
        found = synthesise(expr, names, domain, bound, say)
        function = NumericFunction(name, expr, found, bound, strict)
        say("compiling")
        function.climb(Reference(expr, found.space))
        function.insist(function.certificate)
    return function


def source_file(functions: Sequence[NumericFunction], language: str) -> str:
    """One standalone file that holds all of the functions."""
    if repeated := _repeated([function.name for function in functions]):
        raise InputError(f"two functions are named {repeated}")
    routines = [(f._edition(language)[0], f.header(language)) for f in functions]
    return layouts.file_source(routines, language_named(language))


def _repeated(names: Sequence[str]) -> str:
    return ", ".join(name for name, count in Counter(names).items() if count > 1)


def _validate(expr: sp.Expr, names: list[str], bound: float) -> None:
    if not isinstance(expr, sp.Expr) or expr.is_Matrix:
        raise InputError(f"only an expression with one real value can be exported, not {expr}")
    _small(expr)
    if len(names) > MOST_ARGUMENTS:
        raise InputError(f"a function can have at most {MOST_ARGUMENTS} arguments")
    if repeated := _repeated(names):
        raise InputError(f"{repeated} is listed twice among the arguments")
    if missing := sorted(written.names(expr) - set(names)):
        raise InputError(f"the formula uses {', '.join(missing)}, which the arguments do not list")
    if not 0 < bound < math.inf:
        raise InputError(f"the bound must be a positive number, not {bound}")


def _in_our_terms(node: sp.Basic) -> sp.Basic:
    """Spell out derivatives and short sums. SymPy's `codegen` has its own log1p and expm1."""
    if isinstance(node, sp.Derivative):
        return node.doit(deep=False)
    if isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1:
        index, first, last = map(written.evaluated, node.limits[0])
        if first.is_Integer and last.is_Integer and 0 <= last - first < MOST_TERMS:
            values = map(sp.Integer, range(first, last + 1))
            terms = [written.substitute(node.function, {index: value}) for value in values]
            return _small(written.build(sp.Add if isinstance(node, sp.Sum) else sp.Mul, terms))
    if (type(node).__module__ or "").startswith("sympy.codegen") and type(node).__name__ in BY_NAME:
        return BY_NAME[type(node).__name__].head(*node.args)
    return node


def _small(expr: sp.Basic) -> sp.Basic:
    level, nodes = [expr], 0
    for _ in range(MOST_DEPTH):
        if (nodes := nodes + len(level)) > MOST_NODES:
            raise InputError(f"the formula has more than {MOST_NODES} parts")
        level = [arg for node in level for arg in node.args]
    if level:
        raise InputError(f"the formula is nested more than {MOST_DEPTH} deep")
    return expr
