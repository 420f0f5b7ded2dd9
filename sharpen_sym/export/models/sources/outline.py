"""A plan as the functions of a file: the value, the gradient, and the methods that they call."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sharpen_sym.export.backends.dialects import JAX, PYTHON, Language
from sharpen_sym.export.backends.layouts import Printed
from sharpen_sym.export.error.space import Space
from sharpen_sym.export.ir.graph import Op
from sharpen_sym.export.models.parts import By
from sharpen_sym.export.models.sources import frames, solvers
from sharpen_sym.export.models.sources.bodies import BodyWriter
from sharpen_sym.export.models.sources.support import SUPPORT
from sharpen_sym.export.models.stages import Plan, Summation

_OURS = ("i", "u", "inside", "gradient", "results", "slopes")


class Derivatives(NamedTuple):
    """Those of one order that JAX or Stan is given, as outputs of a plan of their own."""

    plan: Plan
    outputs: Mapping[By, Op]


@dataclass(frozen=True)
class Outline:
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
        """A second derivative goes with either of its first ones."""
        orders = []
        for plan, outputs in self.derivatives:
            kept = {
                by: op
                for by, op in outputs.items()
                if by not in missed and not any((x,) in missed for x in by)
            }
            if kept:
                orders.append(Derivatives(plan, kept))
        return replace(self, derivatives=tuple(orders))

    def printed(self, language: Language, name: str, others: Sequence[str]) -> Printed:
        plan, taken = self.plan, {*others, *_OURS, *language.reserved}
        helpers = _methods(plan, language, name, taken)
        for order, derivatives in enumerate(self.derivatives, 1):
            owner = f"{name}_{frames.ORDER_WORDS[order]}"
            helpers += _methods(derivatives.plan, language, owner, taken)
            helpers.append(self._derivative_function(derivatives, language, owner, taken))
        frame = frames.FRAMES[language](self.arguments, self.lengths, self.wrt, taken, self.given)
        roots: list[Op] = [op for helper in helpers for op in helper.roots]

        def body(outputs: Sequence[Op]) -> frames.Body:
            writer = BodyWriter(plan, self.lengths, self.space, frame, name, taken)
            written = writer.body(outputs)
            roots.extend(writer.scope.roots)
            return written

        slopes = body(plan.outputs[frame.first_output :]) if self.wrt else None
        own = frame.functions(name, body(plan.outputs[:1]), slopes)
        before = [helper.text for helper in helpers]
        texts = own + before if language.on_vectors else before + own
        gap = "\n\n\n" if language in (PYTHON, JAX) else "\n\n"
        text = gap.join(texts)
        support = [x for word, x in SUPPORT.get(language, {}).items() if word in text]
        return Printed(text, roots, support)

    def _derivative_function(
        self, derivatives: Derivatives, language: Language, name: str, taken: set[str]
    ) -> Printed:
        plan, outputs = derivatives
        kind = frames.DERIVATIVE_FRAMES[language]
        frame = kind(self.arguments, self.lengths, (), taken, [*outputs])
        writer = BodyWriter(plan, self.lengths, self.space, frame, name, taken)
        (text,) = frame.functions(name, writer.derivatives(outputs), None)
        return Printed(text, writer.scope.roots)


def _methods(plan: Plan, language: Language, owner: str, taken: set[str]) -> list[Printed]:
    stages = (stage for stage in plan.stages if not isinstance(stage, Summation))
    return [solvers.method(plan, stage, language, owner, taken) for stage in stages]
