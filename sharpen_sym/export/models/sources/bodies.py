"""The statements of a function: its checks, its stages in order, and its outputs."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from sharpen_sym.export.backends import layouts
from sharpen_sym.export.backends.dialects import C, fill
from sharpen_sym.export.backends.statements import tested_as_finite
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import ZERO, Op, argument, replace, walk, where
from sharpen_sym.export.ir.instructions import CONDITIONS, cost
from sharpen_sym.export.models import observations
from sharpen_sym.export.models.parts import By
from sharpen_sym.export.models.sources import solvers
from sharpen_sym.export.models.sources.constructs import SYNTAX
from sharpen_sym.export.models.sources.frames import Body, Skeleton
from sharpen_sym.export.models.sources.stretches import Stretches
from sharpen_sym.export.models.stages import (
    Plan,
    Quadrature,
    Solution,
    Stage,
    Summation,
    arguments_of,
    hoisted,
)

_WORTH_A_LINE = 10  # the cost from which a step leaves the loop


class BodyWriter:
    def __init__(
        self,
        plan: Plan,
        lengths: Mapping[str, str],
        space: Space,
        frame: Skeleton,
        owner: str,
        taken: Collection[str],
    ) -> None:
        self._plan, self._lengths, self._space = plan, lengths, space
        self._frame, self._language, self._owner = frame, frame.language, owner
        self.scope = Stretches(frame.language, frame.names, taken)

    def body(self, outputs: Sequence[Op]) -> Body:
        plan, scope = self._plan, self.scope
        guards = [plan.accepts(op) for op in outputs if plan.doubt(op) is not ZERO]
        lines = self._prepared([*outputs, *guards])
        results = {op: op for op in outputs if op.name == "argument"}
        for op in outputs:
            if op not in results:
                results[op] = argument(key := f"output {len(results)}")
                lines += scope.assigned(key, op, "value")
        tests = [replace(op, results) for op in (*(abs(x) < math.inf for x in outputs), *guards)]
        lines += self._refusal(tests, "has left the range or the accuracy of floats")
        return Body(lines, [scope.names[results[op].data] for op in outputs])

    def derivatives(self, outputs: Mapping[By, Op]) -> Body:
        """Each is NaN on its own where it is not accurate. One by data is a vector."""
        data = {observations.element(x): n for x, n in self._lengths.items()}
        programs = {
            by: self._or_nan(op, by[0] if by[0] in data else "") for by, op in outputs.items()
        }
        lines, names = self._prepared([*programs.values()]), []
        for by, program in programs.items():
            own, (text,) = self.scope.printed([program])
            names.append(name := self.scope.bind(f"by {by}", "_".join(["by", *by])))
            if by[0] in data:
                lines += self._frame.for_each(self._frame.names[data[by[0]]], own, name, text)
            else:
                lines += [*own, fill(self._language.assignment, name, text)]
        return Body(lines, names)

    def _or_nan(self, output: Op, element: str) -> Op:
        """A derivative by an element is linear in the sums that are by it. With one observation's
        terms in their place, it is the derivative by that observation alone."""
        plan = self._plan
        terms: dict[Op, Op] = {}
        for stage in plan.stages:
            if isinstance(stage, Summation):
                sums = plan.accumulated(stage)
                for name in (name for name, by in stage.orders.items() if element in by):
                    terms |= {argument(x): sums[x] for x in (name, f"{name} doubt")}
        value, doubt = replace(output, terms), replace(plan.doubt(output), terms)
        accepted = abs(value) < math.inf
        if doubt is not ZERO:
            accepted &= doubt <= plan.limit * plan.scale(output)
        return where(accepted, value, math.nan)

    def _prepared(self, programs: Sequence[Op]) -> list[str]:
        """The checks, and the stages that the programs need."""
        stages, wanted = _needed(self._plan, programs)
        counted = [n for n in dict.fromkeys(self._lengths.values()) if n in wanted]
        lines = self._frame.opening()
        for n in counted if self._language is C else ():  # or its arithmetic is unsigned
            lines += self.scope.assigned(n, argument(n), "count")
        lines += self._checks(counted)
        for stage in stages:
            if isinstance(stage, Summation):
                lines += self._summation(stage, wanted)
            else:
                lines += self._call(stage, wanted)
        return lines

    def _checks(self, counted: Sequence[str]) -> list[str]:
        """Of the numbers, and then of each length's elements."""
        needs = {f"{n} > 0": argument(n) > 0 for n in counted} | self._space.needs
        for stage in self._plan.stages:
            needs |= stage.needs if isinstance(stage, Summation) else {}
        # An upper bound on a size says that it is finite.
        capped = {
            op.args[0] for op in needs.values() if op.name == "less" and not tested_as_finite(op)
        }
        capped |= {abs(argument(n)) for n in self._lengths.values()}
        groups: dict[str, dict[str, Op]] = {"": {}}
        for text, need in needs.items():
            used = arguments_of([need])
            length = next(
                (n for x, n in self._lengths.items() if observations.element(x) in used), ""
            )
            if not (tested_as_finite(need) and need.args[0] in capped):
                groups.setdefault(length, {})[text] = need
        lines = []
        for length, group in filter(lambda item: item[1], groups.items()):
            own = self._refusal([*group.values()], layouts.demand(group))
            lines += self._frame.summed(self._frame.names[length], own, {}) if length else own
        return lines

    def _refusal(self, tests: Sequence[Op], why: str) -> list[str]:
        lines, texts = self.scope.printed(tests, as_tests=True)
        return [*lines, self._frame.refusal(texts, why)]

    def _call(self, stage: Quadrature | Solution, wanted: set[str]) -> list[str]:
        language, scope, syntax = self._language, self.scope, SYNTAX[self._language]
        args = [scope.names[x] for x in self._plan.given(stage)]
        found, called = (
            scope.bind("found ", "found"),
            solvers.helper_name(stage, language, self._owner),
        )
        lines = [syntax.gathered(found, len(stage.results), called, args)]
        for place, result in enumerate(stage.results):
            if result in wanted:
                name = scope.bind(result, re.sub(r" \d+", "", result))
                lines.append(fill(language.assignment, name, syntax.picked(found, place)))
        return lines

    def _summation(self, stage: Summation, wanted: set[str]) -> list[str]:
        scope, varying = self.scope, list(stage.elements)
        sums = {x: op for x, op in self._plan.accumulated(stage).items() if x in wanted}
        terms, before, inside = [*sums.values()], list[str](), list[str]()
        for predictor in stage.predictors:
            if predictor in set(walk(*terms)) and _varies(predictor, varying):
                varying.append(key := f"predictor {len(varying)}")
                inside += scope.assigned(key, predictor, "eta")
                terms = [replace(op, {predictor: argument(key)}) for op in terms]
        if self._language.on_vectors:  # a term that is the same for all would count only once
            terms = [op if _varies(op, varying) else argument(stage.length) * op for op in terms]
        else:
            fixed, terms = hoisted(terms, varying, _is_worth_a_line)
            before += [line for key, op in fixed.items() for line in scope.assigned(key, op)]
        stems = ("_".join(["slope", *by]) if by else "total" for by in stage.orders.values())
        words = (stem + end for stem in stems for end in ("", " doubt", " size"))
        named = dict(zip(stage.results, words, strict=True))
        targets = [scope.bind(x, named[x]) for x in sums]
        lines, texts = scope.printed(terms)
        length = self._frame.names[stage.length]
        return before + self._frame.summed(
            length, inside + lines, dict(zip(targets, texts, strict=True))
        )


def _varies(program: Op, names: Collection[str]) -> bool:
    return not set(names).isdisjoint(arguments_of([program]))


def _is_worth_a_line(program: Op) -> bool:
    return cost(program) > _WORTH_A_LINE and program.name not in CONDITIONS


def _needed(plan: Plan, programs: Sequence[Op]) -> tuple[list[Stage], set[str]]:
    """The stages behind the programs, and all names that they use."""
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
