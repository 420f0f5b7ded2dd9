"""Lay a plan out as functions: one for the value, one for the gradient, and their helpers."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sharpen_sym.export.accuracy.floats import values_at
from sharpen_sym.export.accuracy.space import LIKELY, Space, space_of
from sharpen_sym.export.languages import captions, layouts
from sharpen_sym.export.languages.dialects import JAX, C, Language, fill, indented
from sharpen_sym.export.languages.layouts import Printed, comment
from sharpen_sym.export.languages.statements import Listing, tested_as_finite
from sharpen_sym.export.models.formulas import data
from sharpen_sym.export.models.sources import frames, translation
from sharpen_sym.export.models.sources.syntax import SYNTAX
from sharpen_sym.export.models.stages import (
    Plan,
    Quadrature,
    Solution,
    Stage,
    Summation,
    arguments_of,
    hoisted,
)
from sharpen_sym.export.program import graph
from sharpen_sym.export.program.graph import ZERO, Op, argument, call, walk
from sharpen_sym.export.program.instructions import CONDITIONS, cost
from sharpen_sym.export.search.autodiff import one_sided
from sharpen_sym.export.search.pruning import pruned
from sharpen_sym.runtime.methods import bracketing, quadrature

_OURS = ("i", "inside", "gradient", "result", "results")
_PIECES = {
    "integrand": "The integrand on the whole line is exp(log) factor. Each comes with its doubt.",
    "cuts": "Where the integrand may peak or bend.",
    "residual": "What the root makes zero, and its doubt.",
    "place": "A map of the whole line onto the interval of the root.",
}


@dataclass(frozen=True)
class Outline:
    plan: Plan
    arguments: tuple[str, ...]
    lengths: Mapping[str, str]
    wrt: tuple[str, ...]
    space: Space

    def printed(self, language: Language, name: str, taken: Sequence[str]) -> Printed:
        return _File(self, language, name, taken).printed()


class _File:
    def __init__(
        self, outline: Outline, language: Language, name: str, taken: Sequence[str]
    ) -> None:
        self._outline, self._language, self._syntax = outline, language, SYNTAX[language]
        self._name, self._taken = name, {*taken, *_OURS, *language.reserved}
        self._plan = outline.plan
        self._roots: list[Op] = [call("copysign", argument("x"), argument("y"))] * any(
            not isinstance(stage, Summation) for stage in self._plan.stages
        )

    def printed(self) -> Printed:
        outline, plan = self._outline, self._plan
        methods = [
            text for s in plan.stages if not isinstance(s, Summation) for text in self._method(s)
        ]
        frame = frames.FRAMES[self._language](
            outline.arguments, outline.lengths, outline.wrt, self._taken, bool(methods)
        )
        value = self._body(frame, plan.outputs[:1])
        slopes = self._body(frame, plan.outputs[frame.first_output :]) if outline.wrt else None
        own = frame.functions(self._name, value, slopes)
        gap = "\n\n\n" if self._language.helper.startswith("def") else "\n\n"
        is_ordered = not self._language.on_vectors or self._language is JAX
        text = gap.join(methods + own if is_ordered else own + methods)
        return Printed(
            text,
            self._roots,
            [x for word, x in frames.SUPPORT.get(self._language, {}).items() if word in text],
        )

    def _helper_name(self, stage: Quadrature | Solution, piece: str) -> str:
        return f"{self._language.own}{self._name}_{piece}{stage.name.split()[-1]}"

    def _method(self, stage: Quadrature | Solution) -> list[str]:
        """The stage's pieces, and the method that calls them."""
        language, pieces, given = self._language, self._plan.pieces(stage), self._plan.given(stage)
        texts = []
        names = captions.identifiers(given, self._taken | {"u"})
        for piece, (takes, roots) in pieces.items():
            own = {**dict.fromkeys(takes, "u"), **names}
            listing = Listing({**own, "": "results"}, language)
            values = self._expressions(listing, self._sided(roots))
            name, head = self._helper_name(stage, piece), comment([_PIECES[piece]], language)
            if piece == "place":
                body = indented([*listing.lines, fill(language.result, *values)], language)
                parameters = ", ".join(fill(language.parameter, x) for x in own.values())
                texts.append(f"{head}\n{fill(language.helper, name, parameters, body)}")
            else:
                lines = [*listing.lines, *self._syntax.returning(values, as_vector=piece == "cuts")]
                texts.append(f"{head}\n{self._syntax.of_several(name, [*own.values()], lines)}")
        called = {x: self._helper_name(stage, x) for x in (*pieces, "panel", "integral", "root")}
        method = quadrature.integrator if isinstance(stage, Quadrature) else bracketing.solver
        sizes = {"cuts": len(stage.cuts)} if isinstance(stage, Quadrature) else {}
        texts += translation.translated(
            method, language, [*names.values()], called, sizes, {"aim": self._plan.aim / 16}
        )
        if language is JAX:
            rule = (
                f"_implicit({called['root']}, {called.get('residual')})"
                if isinstance(stage, Solution)
                else f"_forward({called['integral']})"
            )
            texts.append(f"{self._helper_name(stage, _called(stage))} = {rule}")
        return texts

    def _body(self, frame: frames.Frame, outputs: Sequence[Op]) -> frames.Body:
        plan, names = self._plan, dict(frame.names)
        guards = [plan.accepts(op) for op in outputs if plan.doubt(op) is not ZERO]
        stages, wanted = _needed(plan, [*outputs, *guards])
        lines = frame.opening()
        for n in self._counted if self._language is C else ():  # or its arithmetic is unsigned
            lines.append(f"double {self._fresh(n, 'count', names)} = {frame.names[n]};")
        lines += self._checks(frame, names)
        for stage in stages:
            if isinstance(stage, Summation):
                lines += self._summation(stage, wanted, frame, names)
            else:
                lines += self._call(stage, wanted, names)
        listing = self._listing(names)
        values = self._expressions(listing, self._sided(outputs))
        values = [x if x.isidentifier() else listing.let("value", x) for x in values]
        results = {op: argument(f" {x}") for op, x in zip(outputs, values, strict=True)}
        names |= {f" {x}": x for x in values}
        self._reserve(listing.lines, names)
        tests = [
            graph.replace(op, results) for op in (*(abs(x) < math.inf for x in outputs), *guards)
        ]
        last = self._refusal(frame, tests, "has left the range or the accuracy of floats", names)
        return frames.Body([*lines, *listing.lines, *last], values)

    def _checks(self, frame: frames.Frame, names: dict[str, str]) -> list[str]:
        """Of the numbers, and then of each length's elements."""
        lengths, space = self._outline.lengths, self._outline.space
        needs = {f"{n} > 0": argument(n) > 0 for n in self._counted} | space.needs
        for stage in self._plan.stages:
            needs |= stage.needs if isinstance(stage, Summation) else {}
        groups: dict[str, dict[str, Op]] = {"": {}}
        for text, need in needs.items():
            used = arguments_of([need])
            owner = next((n for x, n in lengths.items() if data.element(x) in used), "")
            bounded = used[0] in lengths.values() or any(
                x.startswith(f"|{used[0]}| <") for x in needs
            )
            if not (tested_as_finite(need) and bounded):
                groups.setdefault(owner, {})[text] = pruned(need, space) if "|" in text else need
        lines = []
        for owner, group in ((x, group) for x, group in groups.items() if group):
            own = self._refusal(frame, [*group.values()], layouts.demand(group), names)
            lines += frame.summed(frame.names[owner], own, {}) if owner else own
        return lines

    def _refusal(
        self, frame: frames.Frame, tests: Sequence[Op], why: str, names: dict[str, str]
    ) -> list[str]:
        listing = self._listing(names)
        texts = layouts.conjuncts(tests, listing, self._language)
        self._roots += tests
        self._reserve(listing.lines, names)
        return [*listing.lines, frame.refusal(texts, why)]

    @property
    def _counted(self) -> list[str]:
        """The lengths that the formula uses as numbers."""
        plan = self._plan
        programs = [op for s in plan.stages if isinstance(s, Summation) for op in s.terms.values()]
        used = arguments_of([*programs, *plan.outputs])
        used += [x for s in plan.stages if not isinstance(s, Summation) for x in plan.given(s)]
        return [n for n in dict.fromkeys(self._outline.lengths.values()) if n in used]

    def _listing(self, names: Mapping[str, str]) -> Listing:
        return Listing({**names, **{f" {x}": x for x in self._taken}}, self._language)

    def _call(
        self, stage: Quadrature | Solution, wanted: set[str], names: dict[str, str]
    ) -> list[str]:
        args = [names[x] for x in self._plan.given(stage)]
        found = self._fresh("found ", "found", names)
        lines = [
            self._syntax.gathered(
                found, len(stage.results), self._helper_name(stage, _called(stage)), args
            )
        ]
        return lines + [
            fill(
                self._language.assignment,
                self._fresh(x, re.sub(r" \d+", "", x), names),
                self._syntax.picked(found, k),
            )
            for k, x in enumerate(stage.results)
            if x in wanted
        ]

    def _summation(
        self, stage: Summation, wanted: set[str], frame: frames.Frame, names: dict[str, str]
    ) -> list[str]:
        language = self._language
        sums = {x: op for x, op in self._plan.accumulated(stage).items() if x in wanted}
        roots, before, inside = self._sided(list(sums.values())), list[str](), list[str]()
        for k, predictor in enumerate(op for op in stage.predictors if op in set(walk(*roots))):
            place = inside if set(stage.elements) & set(arguments_of([predictor])) else before
            place += self._assigned(key := f"eta {k}", "eta", predictor, names)
            roots = [graph.replace(op, {predictor: argument(key)}) for op in roots]
        varying = [*stage.elements, *(f"eta {k}" for k in range(len(stage.predictors)))]
        if language.on_vectors:  # a term that is the same for all would count only once
            n = argument(stage.length)
            roots = [op if set(varying) & set(arguments_of([op])) else n * op for op in roots]
        else:
            fixed, roots = hoisted(
                roots, varying, lambda op: cost(op) > 10 and op.name not in CONDITIONS
            )
            for key, op in fixed.items():
                word = captions.name_for(op, {argument(x): word for x, word in names.items()})
                before += self._assigned(key, word, op, names)
        targets = []
        for result in sums:
            own = next(x for x in stage.terms if result == x or result.startswith(f"{x} "))
            targets.append(self._fresh(result, result.replace(own, stage.words[own]), names))
        lines, terms = self._printed(roots, names)
        return before + frame.summed(
            frame.names[stage.length], inside + lines, dict(zip(targets, terms, strict=True))
        )

    def _assigned(self, key: str, word: str, program: Op, names: dict[str, str]) -> list[str]:
        lines, (text,) = self._printed([program], names)
        return [*lines, fill(self._language.assignment, self._fresh(key, word, names), text)]

    def _printed(self, roots: Sequence[Op], names: dict[str, str]) -> tuple[list[str], list[str]]:
        """Later statements will not take the names of these."""
        listing = self._listing(names)
        values = self._expressions(listing, roots)
        self._reserve(listing.lines, names)
        return listing.lines, values

    def _reserve(self, lines: Sequence[str], names: dict[str, str]) -> None:
        declared = re.findall(r"^(?:\w+ )?(\w+) (?:=|<-) ", "\n".join(lines), re.MULTILINE)
        names |= {f" {word}": word for word in declared}

    def _expressions(self, listing: Listing, roots: Sequence[Op]) -> list[str]:
        self._roots += roots
        return listing.expressions(*roots)

    def _fresh(self, key: str, word: str, names: dict[str, str]) -> str:
        if key in names:  # an earlier pass had it, and its name stays taken
            names[f" {names[key]}"] = names[key]
        (word,) = captions.identifiers([word], ()).values()
        names[key] = self._listing(names).fresh(word)
        return names[key]

    def _sided(self, programs: Sequence[Op]) -> list[Op]:
        """For languages that differentiate: kinks that cancel must agree about a tie."""
        if not self._language.differentiates:
            return list(programs)
        space = space_of(arguments_of(programs, with_variable=True), self._outline.space.domain)
        values = values_at(space.draw(500, np.random.default_rng(0), LIKELY))
        return [one_sided(program, values) for program in programs]


def _called(stage: Quadrature | Solution) -> str:
    return "integral" if isinstance(stage, Quadrature) else "root"


def _needed(plan: Plan, programs: Sequence[Op]) -> tuple[list[Stage], set[str]]:
    """The stages behind the programs, and the results of theirs that are used."""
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
