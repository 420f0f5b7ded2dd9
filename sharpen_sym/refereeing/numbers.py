r"""Printed numbers, such as `\sqrt{e} \approx 1.65`, checked to their last digit."""

import re
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.checking.rulings import undecided
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.relations import Approx, Rounded
from sharpen_sym.model.verdict import Status, Verdict
from sharpen_sym.reading.latex.decimals import exact, printed
from sharpen_sym.refereeing import cues, facts
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.evidence import DEFINITION, EQUATION, NEEDS_MORE
from sharpen_sym.refereeing.facts import Fact
from sharpen_sym.refereeing.instances import instances
from sharpen_sym.refereeing.shapes import is_name, unknowns
from sharpen_sym.refereeing.steps import Chain, Side, Step

_PER_CENT = sp.Rational(1, 100)
_SECONDS = 5
_MOST_FACTS = 10
_NEAR = 12  # formulas


def is_printed(step: Step) -> bool:
    """Whether the step gives a number to so many digits."""
    sides, sign = sp.Tuple(step.left.expr, step.right.expr), step.link.sign
    if sign == "≈":
        return any(printed(side) is not None for side in sides)
    decimal = printed(sides[1]) is not None and sides[1].has(Rounded, _PER_CENT)
    return sign == "=" and (decimal or (sides.has(Rounded) and not unknowns(sides)))


def check_number(step: Step, context: Context) -> tuple[Verdict, tuple[str, ...]]:
    chain, sign, left, right = step.chain, step.link.sign, step.left, step.right
    if printed(right.expr) is None and printed(left.expr) is not None:
        left, right = right, left
    rounded = sign == "≈" or sp.Tuple(right.expr).has(Rounded, _PER_CENT)
    result = printed(right.expr) if rounded else None
    as_written = Approx(exact(left.expr), right.expr if result is None else result)
    verdicts = []
    for formula, used in _closed_forms(chain, context, left):
        for number, note in _printed_forms(as_written.rhs, sign):
            # The inputs are exact if that will do, and else they are rounded too.
            for relation in dict.fromkeys(
                [Approx(exact(formula), number), Approx(formula, number)]
            ):
                if not relation.has(Rounded):
                    relation = sp.Eq(*relation.args, evaluate=False)
                verdict = judge(Claim(relation), seconds=_SECONDS)
                notes = (*used, *note, *["the inputs are rounded too"] * relation.lhs.has(Rounded))
                if verdict.status.holds:
                    return verdict, notes
                verdicts.append((verdict, notes))
    if not verdicts:
        named = is_name(left.expr) and left is chain.sides[0]
        return undecided(DEFINITION if named else NEEDS_MORE, as_written), ()
    verdict, notes = verdicts[0]
    if doubt := next((v.reason for v, _ in verdicts if v.status is not Status.REFUTED), None):
        return undecided(doubt, as_written), notes
    if doubt := _doubt(chain, left.expr, as_written):
        return undecided(doubt, as_written), notes
    return replace(verdict, repairs=tuple(find_repairs(Claim(verdict.claim), 1))), notes


def _doubt(chain: Chain, left: sp.Expr, relation: sp.Basic) -> str | None:
    if printed(left) is not None:
        return "it compares two printed numbers"
    if cues.INEXACT.search(chain.formula.sentence) and unknowns(left):
        return "the text says that it is not meant exactly"
    if left.is_Symbol:
        return DEFINITION
    if unknowns(left) and cues.SOLVING.search(chain.formula.sentence):
        return EQUATION
    if unknowns(left) and not any("." in number.text for number in relation.rhs.atoms(Rounded)):
        return "the sides differ, as ≈ allows"
    return None


def _printed_forms(number: sp.Expr, sign: str) -> Iterator[tuple[sp.Expr, tuple[str, ...]]]:
    yield number, ()
    for digits in number.atoms(Rounded):
        if sign == "≈" and (zeros := re.fullmatch(r"(-?\d*[1-9])(0+)", digits.text)):
            coarse = Rounded(f"{zeros[1]}e{len(zeros[2])}")
            yield (
                written.substitute(number, {digits: coarse}),
                ("the final zeros are not significant",),
            )


def _closed_forms(
    chain: Chain, context: Context, side: Side
) -> Iterator[tuple[sp.Expr, tuple[str, ...]]]:
    """The side under each reading, with the values that the text gives for its names."""
    readings = [side.expr, *side.others[:4]]
    readings += [side.to_base(base) for base in (10, 2) if r"\log" in side.text]
    for reading in dict.fromkeys(readings):
        used: list[Fact] = []
        relation = Approx(reading, sp.S.Zero)
        for _ in range(_MOST_FACTS):
            closed = [
                i
                for i in instances(relation, chain, context)
                if not any(i.unknowns) and not i.generic
            ]
            yield from ((each.relation.lhs, (*map(str, used), *each.notes)) for each in closed)
            if closed or (fact := _next_fact(relation, chain, context, used)) is None:
                break
            used.append(fact)
            relation = fact.rewrite(relation)


def _next_fact(relation: sp.Basic, chain: Chain, context: Context, used: list[Fact]) -> Fact | None:
    for fact in (*context.facts_on(relation, chain), *facts.customary(relation)):
        far = fact.chain is not None and abs(fact.chain.number - chain.number) > _NEAR
        stale = far and fact.name.is_Symbol and not unknowns(fact.value)
        circular = fact.solved or any(fact.value.has(old.name) for old in used)
        if is_name(fact.name) and not (stale or circular) and fact.rewrite(relation) != relation:
            return fact
    return None
