"""The helpers of an integral or a root: its pieces, and the method that calls them."""

from collections.abc import Collection, Sequence

from sharpen_sym.export.backends.captions import identifiers
from sharpen_sym.export.backends.dialects import JAX, PYTHON, Language, fill, indented
from sharpen_sym.export.backends.layouts import Printed, comment
from sharpen_sym.export.ir.graph import ONE, argument, call
from sharpen_sym.export.models.sources import transpiling
from sharpen_sym.export.models.sources.constructs import SYNTAX
from sharpen_sym.export.models.sources.phrasing import Phrasing
from sharpen_sym.export.models.sources.stretches import Stretches
from sharpen_sym.export.models.stages import ONE_RESULT, Plan, Quadrature, Solution
from sharpen_sym.runtime.methods import bracketing, quadrature

_PIECES = {
    "integrand": "The integrand on the whole line is exp(log) factor. Each comes with its doubt.",
    "cuts": "Where the integrand may peak or bend.",
    "unseen": "The log of the mass that nodes could miss on a cell, by interval arithmetic.",
    "residual": "What the root makes zero, and its doubt.",
    "place": "A map of the whole line onto the interval of the root.",
}
_ENTRIES = {Quadrature: "integral", Solution: "root"}
_SHARPER = 1 / 16  # the bound of source is wide, but its quadrature need not be


def helper_name(
    stage: Quadrature | Solution, language: Language, owner: str, piece: str = ""
) -> str:
    """By default, of the one that gives the stage's results."""
    return f"{language.own}{owner}_{piece or _ENTRIES[type(stage)]}{stage.name.split()[-1]}"


def method(
    plan: Plan,
    stage: Quadrature | Solution,
    language: Language,
    owner: str,
    taken: Collection[str],
) -> Printed:
    syntax, pieces = SYNTAX[language], plan.pieces(stage)
    given = identifiers(plan.given(stage), taken)
    names = {
        x: helper_name(stage, language, owner, x) for x in (*pieces, "panel", *_ENTRIES.values())
    }
    texts, roots = [], [call("copysign", ONE, argument("x"))]  # which the methods call
    for piece, (takes, results) in pieces.items():
        parameters = _variables(takes, {*language.reserved, *given.values()}) | given
        scope = Stretches(language, parameters, taken)
        lines, values = scope.printed(results)
        if piece in ONE_RESULT:
            listed = ", ".join(fill(language.parameter, x) for x in parameters.values())
            body = indented([*lines, fill(language.result, *values)], language)
            text = fill(language.helper, names[piece], listed, body)
        else:
            lines += syntax.returning(values, as_vector=piece == "cuts")
            text = syntax.of_several(names[piece], [*parameters.values()], lines)
        texts.append(f"{comment([_PIECES[piece]], language)}\n{text}")
        roots += scope.roots
    context = Phrasing(language, [*given.values()], names)
    if isinstance(stage, Quadrature):
        constants = {"aim": plan.aim * _SHARPER, "cuts": len(stage.cuts)}
        texts += transpiling.translated(quadrature.integrator, context, constants)
    else:
        texts += transpiling.translated(bracketing.solver, context, {})
    return Printed(("\n\n\n" if language in (PYTHON, JAX) else "\n\n").join(texts), roots)


def _variables(keys: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    names = identifiers([key.strip() for key in keys], taken)
    return dict(zip(keys, names.values(), strict=True))
