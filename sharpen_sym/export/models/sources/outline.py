"""A plan as the functions of a file: the value, the gradient, and the methods that they call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sharpen_sym.export.accuracy.space import Space
from sharpen_sym.export.languages.dialects import JAX, PYTHON, Language
from sharpen_sym.export.languages.layouts import Printed
from sharpen_sym.export.models.plans.stages import Plan, Summation
from sharpen_sym.export.models.sources import frames, solvers
from sharpen_sym.export.models.sources.bodies import BodyWriter
from sharpen_sym.export.models.sources.support import SUPPORT
from sharpen_sym.export.program.graph import Op

_OURS = ("i", "u", "inside", "gradient", "results")


@dataclass(frozen=True)
class Outline:
    plan: Plan
    arguments: tuple[str, ...]
    lengths: Mapping[str, str]
    wrt: tuple[str, ...]
    space: Space

    def printed(self, language: Language, name: str, others: Sequence[str]) -> Printed:
        plan, taken = self.plan, {*others, *_OURS, *language.reserved}
        methods = [
            solvers.method(plan, stage, self.space.domain, language, name, taken)
            for stage in plan.stages
            if not isinstance(stage, Summation)
        ]
        frame = frames.FRAMES[language](self.arguments, self.lengths, self.wrt, taken)
        roots: list[Op] = [op for method in methods for op in method.roots]

        def body(outputs: Sequence[Op]) -> frames.Body:
            writer = BodyWriter(plan, self.lengths, self.space, frame, name, taken)
            written = writer.body(outputs)
            roots.extend(writer.scope.roots)
            return written

        slopes = body(plan.outputs[frame.first_output :]) if self.wrt else None
        own = frame.functions(name, body(plan.outputs[:1]), slopes)
        helpers = [method.text for method in methods]
        texts = own + helpers if language.on_vectors else helpers + own
        gap = "\n\n\n" if language in (PYTHON, JAX) else "\n\n"
        text = gap.join(texts)
        support = [x for word, x in SUPPORT.get(language, {}).items() if word in text]
        return Printed(text, roots, support)
