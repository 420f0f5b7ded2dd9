"""Print a model's plan as standalone source in any language, and run that source.

An `Outline` has all that is printed. `_BodyWriter` writes the statements of one function: its
checks, its stages in order, and its outputs. An integral or a root becomes a few helpers, and the
runtime's method that calls them, from transpiling.py. The language puts the functions around them.

A *program* is a graph of float operations (`Op`). Its *doubt* is a bound on its error, in units of
2^-53, which the printed code computes beside the value (running_bound.py). To *shelter* a branch is
to guard its steps, so that they do no harm when it is not taken (ir/branches.py).

A program reads each input as `argument(key)`, and `_Scope.names` maps keys to printed names:

- "mu", "n", "y_i": a scalar, a length, and one element of the data y.
- "total 1", "area 2", "root 3": the result of a sum, an integral or a root. `helper_name` reads
  the number from the key.
- "total 1 doubt", "total 1 size": that result's doubt, and its size had no terms cancelled. An
  integral also has "area 2 level", and its results are to be multiplied by exp(level).
- "output 0", "found " and the like: temporaries. No user's name has a space, so none can clash.

For example, `sum(y_i*log(mu) - mu, i, 1, n)` has one stage, and its output is "total 1". In Python
it has this shape (tests/export/golden/likelihood.python.txt has the full text):

    def likelihood(y, mu):
        ...                                 # the checks: raise unless mu > 0, and so on
        total = np.sum(y * np.log(mu) - mu) # the stage
        ...                                 # raise unless the output is finite
        return float(total)

The last check also tests the doubt, unless guards.py has dropped all its terms, as it has here.
"""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sharpen_sym.export.backends import captions
from sharpen_sym.export.backends.functions import (
    Body,
    Printed,
    Signature,
    derivatives_name,
    requirement,
)
from sharpen_sym.export.backends.language import RUN_NAME, Language
from sharpen_sym.export.backends.statements import CodeListing, helpers, tested_as_finite
from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import (
    CONDITIONS,
    ONE,
    ZERO,
    Op,
    argument,
    call,
    cost,
    replace,
    walk,
    where,
)
from sharpen_sym.export.models import observations, transpiling
from sharpen_sym.export.models.parts import By
from sharpen_sym.export.models.stages import (
    ONE_RESULT,
    Plan,
    Quadrature,
    Solution,
    Stage,
    Summation,
    arguments_of,
    hoisted,
)
from sharpen_sym.export.models.true_values import Case
from sharpen_sym.runtime.methods import bracketing, quadrature

# Names that the languages and the methods use inside a model's functions.
_INTERNAL_NAMES = ("i", "u", "inside", "gradient", "results", "slopes")
_WORTH_A_LINE = 10  # the cost from which a step leaves the loop
_SMALLEST_NORMAL = 2.3e-308  # a little above it
# Printed quadrature aims at this share of `Plan.aim`. That aim grows with the error bound, which by
# default is looser for source than for compiled code. A smaller share buys digits with more panels.
_QUADRATURE_SHARE = 1 / 16
_METHOD_NAMES = {Quadrature: "integral", Solution: "root"}
_PIECE_COMMENTS = {
    "integrand": "The integrand on the whole line is exp(log) factor. Each comes with its doubt.",
    "cuts": "Where the integrand may peak or bend.",
    "unseen": "The log of the mass that nodes could miss on a cell, by interval arithmetic.",
    "residual": "What the root makes zero, and its doubt.",
    "place": "A map of the whole line onto the interval of the root.",
}


class Derivatives(NamedTuple):
    """The derivatives of one order for a language with autodiff, as outputs of their own plan."""

    plan: Plan
    outputs: Mapping[By, Op]


@dataclasses.dataclass(frozen=True)
class Outline:
    """A model as it is to be printed. `lengths` names the length of each vector of data."""

    plan: Plan
    arguments: tuple[str, ...]
    lengths: Mapping[str, str]
    wrt: tuple[str, ...]
    space: Space
    derivatives: tuple[Derivatives, ...] = ()  # the first, and then the second

    @property
    def given(self) -> list[By]:
        """The derivatives that the language is given."""
        return [by for order in self.derivatives for by in order.outputs]

    def without(self, missed: Collection[By]) -> "Outline":
        """Drop these derivatives. A second derivative goes with either of its first ones."""
        orders = []
        for plan, outputs in self.derivatives:
            kept = {
                by: op
                for by, op in outputs.items()
                if by not in missed and not any((x,) in missed for x in by)
            }
            if kept:
                orders.append(Derivatives(plan, kept))
        return dataclasses.replace(self, derivatives=tuple(orders))

    def printed(self, language: Language, name: str, others: Sequence[str]) -> Printed:
        """Print it under `name`. `others` are the names of all functions of the file."""
        return _Printer(self, language, others).model(name)

    def run(self, language: Language, cases: Sequence[Case]) -> Floats:
        """Run its source. Each case gets a row, as `Language.run` describes."""
        printer = _Printer(self, language, [RUN_NAME])
        source = language.file([printer.model(RUN_NAME)])
        keys = [observations.element(x) if x in self.lengths else x for x in self.arguments]
        signature = printer.signature(RUN_NAME, self.wrt, self.given)
        (table,) = language.run(source, [signature], [[case[x] for x in keys] for case in cases])
        if language.flushes:
            table[[_has_subnormal(case) for case in cases]] = np.nan
        return table


def _has_subnormal(case: Case) -> bool:
    return any(0 < abs(x) < _SMALLEST_NORMAL for value in case.values() for x in np.ravel(value))


class _Printer:
    """Prints all functions of one model, and keeps what they share."""

    def __init__(self, outline: Outline, language: Language, others: Sequence[str]) -> None:
        self.outline, self.language = outline, language
        self.taken = {*others, *_INTERNAL_NAMES, *language.reserved}
        self.programs: list[Op] = []  # all that was printed, for the helpers that they need
        lengths = outline.lengths
        keys = [*outline.arguments, *dict.fromkeys(lengths.values())]
        self.names = captions.identifiers([*keys, *map(observations.element, lengths)], self.taken)
        if language.on_vectors:  # the whole vector stands for its element
            self.names |= {observations.element(x): self.names[x] for x in lengths}

    def signature(self, name: str, wrt: Sequence[str], derivatives: Sequence[By]) -> Signature:
        arguments, lengths, names = self.outline.arguments, self.outline.lengths, self.names
        vectors: dict[str, list[str]] = {}
        for x, length in lengths.items():
            vectors.setdefault(names[length], []).append(names[x])
        position_of = observations.scalars(arguments, lengths).index
        return Signature(
            name,
            [names[x] for x in arguments],
            vectors,
            elements={names[x]: names[observations.element(x)] for x in lengths},
            wrt=[names[x] for x in wrt],
            derivatives=[tuple(map(position_of, by)) for by in derivatives],
        )

    def model(self, name: str) -> Printed:
        outline, language, plan = self.outline, self.language, self.outline.plan
        private = self._methods(plan, name)
        for order, (own_plan, outputs) in enumerate(outline.derivatives, 1):
            signature = self.signature(derivatives_name(name, order), (), [*outputs])
            private += self._methods(own_plan, signature.name)
            writer = _BodyWriter(self, own_plan, signature, of_derivatives=True)
            private.append(language.model_derivatives(signature, writer.derivatives(outputs)))

        signature, gradient = self.signature(name, outline.wrt, outline.given), None
        if outline.wrt:
            wanted = plan.outputs if language.gradient_returns_value else plan.outputs[1:]
            gradient = _BodyWriter(self, plan, signature).body(wanted)
        value = _BodyWriter(self, plan, signature).body(plan.outputs[:1])
        public = language.model(signature, value, gradient)
        texts = private + public if language.defines_first else public + private
        return Printed(language.gap.join(texts), [*helpers(self.programs, language).values()])

    def helper_name(self, stage: Quadrature | Solution, owner: str, piece: str = "") -> str:
        """The name of one of a stage's helpers; by default, of the one that gives its results."""
        number = stage.name.split()[-1]
        return f"{self.language.helper_prefix}{owner}_{piece or _METHOD_NAMES[type(stage)]}{number}"

    def _methods(self, plan: Plan, owner: str) -> list[str]:
        """The helpers for each integral and root of the function `owner`."""
        texts = []
        for stage in plan.stages:
            if not isinstance(stage, Summation):
                texts += self._method(plan, stage, owner)
        return texts

    def _method(self, plan: Plan, stage: Quadrature | Solution, owner: str) -> list[str]:
        """The pieces of an integral or a root, and then the method that calls them."""
        language, pieces = self.language, plan.pieces(stage)
        given = captions.identifiers(plan.given(stage), self.taken)
        words = (*pieces, "panel", *_METHOD_NAMES.values())
        names = {word: self.helper_name(stage, owner, word) for word in words}
        self.programs.append(call("copysign", ONE, argument("x")))  # which the methods call
        texts = []
        for piece, (variables, results) in pieces.items():
            closed = {*language.reserved, *given.values()}
            spellings = captions.identifiers([key.strip() for key in variables], closed).values()
            parameters = dict(zip(variables, spellings, strict=True)) | given
            lines, values = _Scope(self, parameters).statements(results)
            if several := piece not in ONE_RESULT:
                lines += language.returning_several(values, as_array=piece == "cuts")
            else:
                lines.append(language.returning(*values))
            helper = language.helper(names[piece], parameters.values(), lines, several=several)
            texts.append(f"{language.comment([_PIECE_COMMENTS[piece]])}\n{helper}")
        context = transpiling.Context(language, [*given.values()], names)
        if isinstance(stage, Solution):
            return texts + transpiling.translate(bracketing.solver, context, {})
        constants = {"aim": plan.aim * _QUADRATURE_SHARE, "cuts": len(stage.cuts)}
        return texts + transpiling.translate(quadrature.integrator, context, constants)


class _Scope:
    """The names of one function's body, which is printed in several blocks.

    No block uses a step of another, which may lie inside a loop, nor takes its name.
    """

    def __init__(self, printer: _Printer, names: Mapping[str, str]) -> None:
        self.names = dict(names)  # for the key of each `argument`
        self._language, self._programs = printer.language, printer.programs
        self._taken = {*printer.taken, *names.values()}

    def bind(self, key: str, word: str) -> str:
        """Give the argument `key` a new name that is close to the word, and return it."""
        (word,) = captions.identifiers([word], ()).values()
        self.names[key] = self._new_block().fresh(word)
        self._taken.add(self.names[key])
        return self.names[key]

    def assign(self, key: str, program: Op, word: str = "") -> list[str]:
        """Statements after which the argument `key` holds the program's value."""
        lines, (text,) = self.statements([program])
        word = word or captions.name_for(program, {argument(k): x for k, x in self.names.items()})
        return [*lines, self._language.assign(self.bind(key, word), text)]

    def statements(self, roots: Sequence[Op], *, as_tests: bool = False) -> Body:
        """A new block, and an expression for each root."""
        block = self._new_block()
        texts = block.conjuncts(roots) if as_tests else block.expressions(*roots)
        self._taken |= block.taken
        self._programs += roots
        return Body(block.lines, texts)

    def _new_block(self) -> CodeListing:
        # Autodiff never sees this code. So its branches need shelter only in a language such as
        # Stan, where a step of a branch that is not taken may fail.
        language = self._language
        return CodeListing(self.names, language, self._taken, sheltered=language.guards_steps)


class _BodyWriter:
    """Writes the statements of one function, by one call of `body` or of `derivatives`."""

    def __init__(
        self, printer: _Printer, plan: Plan, signature: Signature, *, of_derivatives: bool = False
    ) -> None:
        self._printer, self._plan, self._signature = printer, plan, signature
        self._language, self._lengths = printer.language, printer.outline.lengths
        self._length_of = {observations.element(x): n for x, n in self._lengths.items()}
        self._of_derivatives = of_derivatives
        self._scope = _Scope(printer, printer.names)

    def body(self, outputs: Sequence[Op]) -> Body:
        """The statements, and a name for each output. They refuse unless all are accurate."""
        plan, scope = self._plan, self._scope
        accurate = [plan.accepts(op) for op in outputs if plan.doubt(op) is not ZERO]
        lines = self._checks_and_stages([*outputs, *accurate])
        results = {op: op for op in outputs if op.name == "argument"}
        for op in outputs:
            if op not in results:
                key = f"output {len(results)}"
                results[op] = argument(key)
                lines += scope.assign(key, op, "value")
        finite = [abs(op) < math.inf for op in outputs]
        tests = [replace(test, results) for test in finite + accurate]
        lines += self._guard(tests, "has left the range or the accuracy of floats")
        return Body(lines, [scope.names[results[op].data] for op in outputs])

    def derivatives(self, outputs: Mapping[By, Op]) -> Body:
        """Each is NaN on its own where it is not accurate. One by data is a vector."""
        programs = {by: self._accurate_or_nan(op, by[0]) for by, op in outputs.items()}
        lines, names = self._checks_and_stages([*programs.values()]), []
        for by, program in programs.items():
            block, (text,) = self._scope.statements([program])
            name = self._scope.bind(f"by {by}", "_".join(["by", *by]))
            names.append(name)
            if by[0] in self._length_of:
                length = self._printer.names[self._length_of[by[0]]]
                lines += self._language.map_over(self._signature, length, block, name, text)
            else:
                lines += [*block, self._language.assign(name, text)]
        return Body(lines, names)

    def _accurate_or_nan(self, derivative: Op, variable: str) -> Op:
        """A program for the derivative, which gives NaN unless it is finite and within the bound.

        If `variable` is an element such as y_i, the plan gives the sum of the derivatives by all
        observations, but the caller wants each one. That sum is linear in the totals whose terms
        were differentiated by y_i. So each such total, and its doubt, is replaced by its term for
        one observation. The caller then maps the program over the data.
        """
        plan = self._plan
        terms: dict[Op, Op] = {}
        for stage in plan.stages:
            if isinstance(stage, Summation) and variable in self._length_of:
                sums = plan.accumulated(stage)
                for name in (name for name, by in stage.orders.items() if variable in by):
                    terms |= {argument(x): sums[x] for x in (name, f"{name} doubt")}
        value, doubt = replace(derivative, terms), replace(plan.doubt(derivative), terms)
        accepted = abs(value) < math.inf
        if doubt is not ZERO:
            accepted &= doubt <= plan.limit * plan.scale(derivative)
        return where(accepted, value, math.nan)

    def _checks_and_stages(self, programs: Sequence[Op]) -> list[str]:
        """The checks of the arguments, and the stages that the programs need."""
        stages, wanted = _stages_behind(self._plan, programs)
        used_lengths = [n for n in dict.fromkeys(self._lengths.values()) if n in wanted]
        lines = self._language.prologue(self._signature)
        if self._language.unsigned_lengths:
            for n in used_lengths:
                lines += self._scope.assign(n, argument(n), "count")
        for length, needs in self._needs_by_length(used_lengths).items():
            guard = self._guard([*needs.values()], requirement(needs))
            lines += self._sum_over(length, guard, {}) if length else guard
        for stage in stages:
            if isinstance(stage, Summation):
                lines += self._summation(stage, wanted)
            else:
                lines += self._call(stage, wanted)
        return lines

    def _needs_by_length(self, used_lengths: Sequence[str]) -> dict[str, dict[str, Op]]:
        """The conditions to check: under "" on the scalars, and then on each length's elements."""
        needs = {f"{n} > 0": argument(n) > 0 for n in used_lengths}
        needs |= self._printer.outline.space.needs
        for stage in self._plan.stages:
            if isinstance(stage, Summation):
                needs |= stage.needs
        # To keep the source short, omit "x is finite" for a length, or if |x| < c is checked.
        bounded = {abs(argument(n)) for n in self._lengths.values()}
        for need in needs.values():
            if need.name == "less" and not tested_as_finite(need):
                smaller, _ = need.args
                bounded.add(smaller)
        groups: dict[str, dict[str, Op]] = {"": {}}
        for text, need in needs.items():
            subject, used = tested_as_finite(need), arguments_of([need])
            if subject is None or abs(subject) not in bounded:
                length = next((n for x, n in self._length_of.items() if x in used), "")
                groups.setdefault(length, {})[text] = need
        return {length: group for length, group in groups.items() if group}

    def _guard(self, tests: Sequence[Op], reason: str) -> list[str]:
        lines, texts = self._scope.statements(tests, as_tests=True)
        if self._of_derivatives:
            return [*lines, self._language.derivatives_guard(self._signature, texts, reason)]
        return [*lines, self._language.guard(texts, reason)]

    def _sum_over(self, length: str, lines: list[str], sums: Mapping[str, str]) -> list[str]:
        return self._language.sum_over(self._signature, self._printer.names[length], lines, sums)

    def _call(self, stage: Quadrature | Solution, wanted: set[str]) -> list[str]:
        language, scope = self._language, self._scope
        args = [scope.names[x] for x in self._plan.given(stage)]
        found = scope.bind("found ", "found")
        method = self._printer.helper_name(stage, self._signature.name)
        lines = [language.assign_results(found, len(stage.results), method, args)]
        for position, result in enumerate(stage.results):
            if result in wanted:
                name = scope.bind(result, re.sub(r" \d+", "", result))
                lines.append(language.assign(name, language.result_at(found, position)))
        return lines

    def _summation(self, stage: Summation, wanted: set[str]) -> list[str]:
        scope, varying = self._scope, list(stage.elements)
        sums = {x: op for x, op in self._plan.accumulated(stage).items() if x in wanted}
        terms, before, inside = [*sums.values()], list[str](), list[str]()
        for predictor in stage.predictors:
            if predictor in set(walk(*terms)) and _depends_on(predictor, varying):
                key = f"predictor {len(varying)}"
                varying.append(key)
                inside += scope.assign(key, predictor, "eta")
                terms = [replace(op, {predictor: argument(key)}) for op in terms]
        if self._language.on_vectors:  # a term that is the same for all would count only once
            count = argument(stage.length)
            terms = [op if _depends_on(op, varying) else count * op for op in terms]
        else:
            fixed, terms = hoisted(terms, varying, _is_worth_a_line)
            for key, op in fixed.items():
                before += scope.assign(key, op)
        words = _words_for_results(stage)
        totals = [scope.bind(x, words[x]) for x in sums]
        lines, texts = scope.statements(terms)
        loop = self._sum_over(stage.length, inside + lines, dict(zip(totals, texts, strict=True)))
        return before + loop


def _words_for_results(stage: Summation) -> dict[str, str]:
    words = []
    for by in stage.orders.values():
        stem = "_".join(["slope", *by]) if by else "total"
        words += [stem, f"{stem} doubt", f"{stem} size"]
    return dict(zip(stage.results, words, strict=True))


def _depends_on(program: Op, names: Collection[str]) -> bool:
    return not set(names).isdisjoint(arguments_of([program]))


def _is_worth_a_line(program: Op) -> bool:
    return cost(program) > _WORTH_A_LINE and program.name not in CONDITIONS


def _stages_behind(plan: Plan, programs: Sequence[Op]) -> tuple[list[Stage], set[str]]:
    """The stages that the programs need, and all names that they and those stages use."""
    wanted, stages = set(arguments_of(programs)), list[Stage]()
    for stage in reversed(plan.stages):
        if wanted.intersection(stage.results):
            stages.insert(0, stage)
            if isinstance(stage, Summation):
                sums = plan.accumulated(stage)
                wanted.update(arguments_of(op for name, op in sums.items() if name in wanted))
            else:
                wanted.update(plan.given(stage))
    return stages, wanted
