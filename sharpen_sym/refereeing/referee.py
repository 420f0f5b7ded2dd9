"""Walk along a chain, and turn each of its steps into a finding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model.claim import Place
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import RELATIONS
from sharpen_sym.model.report import Finding
from sharpen_sym.model.verdict import Status
from sharpen_sym.reading.latex.cursor import MATRIX_ALGEBRA
from sharpen_sym.refereeing import numbers
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.deciding import Outcome, decide
from sharpen_sym.refereeing.search import MATRICES
from sharpen_sym.refereeing.shapes import is_name
from sharpen_sym.refereeing.steps import Chain, Step

STEP_SECONDS = 20


@dataclass(frozen=True)
class Checked:
    finding: Finding
    rests_on: frozenset[Place] = frozenset()  # the steps whose facts it used
    derived: bool = False  # it is a part of a longer chain


def check_chain(chain: Chain, context: Context) -> Iterator[Checked]:
    sound = None  # the last side before one that is wrong or unread
    for position, link in enumerate(chain.links):
        step = Step(chain, position, *chain.sides[position : position + 2])
        if chain.is_condition or not _is_claim(step):
            sound = None
            continue
        outcome = None
        if sound and link.sign == "=":
            outcome = _outcome(replace(step, left=sound), context)
            note = "compared with the last side before the one that is wrong or unread"
            outcome = replace(outcome, assumed=(*outcome.assumed, note))
        if outcome is None or not outcome.verdict.status.holds:
            outcome = _outcome(step, context)
        broken = step.right.expr is None or outcome.verdict.status is Status.REFUTED
        sound = (sound or step.left) if broken and link.sign == "=" else None
        if outcome.verdict.status is not Status.UNDECIDED or not _is_aside(step):
            finding = Finding(link.place, link.typed, outcome.verdict, _what(step), outcome.assumed)
            yield Checked(finding, outcome.rests_on, len(chain.links) > 1)


def _is_claim(step: Step) -> bool:
    link, formula = step.link, step.chain.formula
    for directive in formula.directives:
        marks = directive.verb == "skip" or (directive.verb, directive.text) == ("define", "")
        covers_all = directive.verb == "skip" or step.position == 0
        if marks and (directive.place == link.place if directive.inside else covers_all):
            return False
    if link.sign not in (*RELATIONS, "≡") or link.remark == "!":
        return False
    left, right = step.left.expr, step.right.expr
    named = step.position == 0 and left is not None and left.is_Symbol
    return not (named and (not formula.display or (right is not None and right.is_Atom)))


def _is_aside(step: Step) -> bool:
    """Running text names and sets things all the time, which is not worth listing as unchecked."""
    exprs = (step.left.expr, step.right.expr)
    simple = any(expr is None or is_name(expr) or expr.is_Atom for expr in exprs)
    return simple and not step.chain.formula.display


def _what(step: Step) -> str:
    formula = step.chain.formula
    whole = "a display" if formula.display else "a formula in the text"
    whole = f"equation ({formula.label})" if formula.label else whole
    return f"step {step.position + 1} of {whole}" if len(step.chain.links) > 1 else whole


def _outcome(step: Step, context: Context) -> Outcome:
    if problem := step.right.problem or step.left.problem:
        return Outcome(undecided(MATRICES if problem == MATRIX_ALGEBRA else f"not read: {problem}"))
    try:
        with attempt(STEP_SECONDS):
            if numbers.is_printed(step):
                return Outcome(*numbers.check_number(step, context))
            return decide(step, context)
        return Outcome(undecided(f"it took more than {STEP_SECONDS} s"))
    except InputError as failure:
        return Outcome(undecided(str(failure)))
    except Exception as failure:  # One step never stops the report.
        return Outcome(undecided(f"the checker failed: {failure!r}"))
