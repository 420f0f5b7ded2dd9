"""Decide whether a step that fails is a fault.

An equals sign may define, constrain or pose an equation, and a step may rest on what the words
around it say. So each check here looks for a reason to doubt, and only a failure that survives
them all is reported.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import Proportional
from sharpen_sym.model.verdict import Repair
from sharpen_sym.reading.latex.series import UNSAID
from sharpen_sym.refereeing import cues, probing, slips
from sharpen_sym.refereeing.search import MATRICES, Search, Trial
from sharpen_sym.refereeing.shapes import calls, counts, is_estimate, is_name, stem, unknowns
from sharpen_sym.refereeing.slips import Fit, length
from sharpen_sym.refereeing.steps import Chain

DEFINITION = "read as a definition"
EQUATION = "it may be an equation to solve"
UNEXPLAINED = "it fails as written, but may rest on what the text says in words"
SOME_VALUES = "it holds for some values only"
NEEDS_MORE = "it needs more than the text gives"

_OPERATIONS = (sp.Integral, sp.Sum, sp.Product, sp.Derivative, sp.Limit, sp.Subs)
_SELDOM_SOLVED = (sp.gamma, sp.beta, sp.binomial, sp.factorial, sp.atanh, sp.asinh, sp.acosh)
# Below this length, nearly any equation is one edit away from an identity.
_TELLING_LENGTH = 8


@dataclass
class Failure:
    """A trial that fails, and the signs of what the author meant."""

    trial: Trial
    search: Search

    def doubt(self) -> str | None:
        """Why the failure may be no fault; None if it is one."""
        checks = [self._notation, self._purpose, self._context, self._region, self._slip]
        if rearranges(self.trial, self.search):
            checks = [self._notation, self._rearrangement, self._region]
        return next(filter(None, (check() for check in checks)), None)

    @cached_property
    def _fits(self) -> list[tuple[Repair, Fit]]:
        return slips.repairs_of(self.trial, self.search)

    @property
    def repairs(self) -> list[Repair]:
        return [repair for repair, fit in self._fits if fit is not Fit.LOOSE]

    @property
    def position(self) -> int:
        return self.search.step.position

    @property
    def step(self) -> sp.Basic:
        return self.search.step.relation

    @cached_property
    def _neighbours_agree(self) -> bool:
        """Whether the chain goes on as if the step held, so that it must be meant to."""
        step, following = self.search.step, self._chain.sides[self.position + 2 :][:1]
        if (
            not following
            or following[0].problem
            or self._chain.links[self.position + 1].sign != "="
        ):
            return False
        onward = replace(step, position=self.position + 1, right=following[0])
        steps = [onward] + [replace(onward, left=step.right)] * (self.position == 0)
        return any(Search(each, self.search.context).run() for each in steps)

    @property
    def _chain(self) -> Chain:
        return self.search.chain

    @property
    def _relation(self) -> sp.Basic:
        return self.trial.instance.relation

    @property
    def _has_slip(self) -> bool:
        return any(fit is Fit.SLIP for _, fit in self._fits)

    @property
    def _is_arithmetic(self) -> bool:
        return not (any(self.trial.instance.unknowns) or self.trial.reading.facts)

    @property
    def _is_computed(self) -> bool:
        return bool(self.step.has(*_OPERATIONS, *_SELDOM_SOLVED) or calls(self.step))

    @property
    def _is_normalisation(self) -> bool:
        """Whether it says that a long sum or integral, free of data, comes to one."""
        plain = not (self._relation.has(sp.Indexed) or self.trial.instance.generic)
        total = self.step.lhs.has(sp.Sum, sp.Integral) and self.step.rhs == 1
        return plain and total and length(self.step) > 2 * _TELLING_LENGTH

    @property
    def _is_hinted(self) -> bool:
        """Whether the author points to something outside the step."""
        return bool(self.search.step.link.remark) or self._says(cues.SPECIAL_CASE)

    def _says(self, cue: re.Pattern[str]) -> bool:
        return bool(cue.search(self._chain.formula.sentence))

    @cached_property
    def _one_sided(self) -> frozenset[str]:
        names = self.trial.one_sided
        return names - probing.idle_names(self.trial.claim, names) if names else names

    def _notation(self) -> str | None:
        names = written.names(self._relation)
        indices = {name for e in self._relation.atoms(sp.Indexed) for name in written.names(e)}
        if self._says(cues.INEXACT) or cues.INEXACT.search(self._chain.formula.after[:60]):
            return "the text says that it is not meant exactly"
        if "i" in names - indices:
            return "complex numbers are not checked: i may be the imaginary unit"
        if any(re.search(r"^I(_|$)|_bold|_prime", name) and "[" not in name for name in names):
            return MATRICES
        if any(stem(name) == "const" or re.match(r"[oO](_\w+)?\[", name) for name in names):
            return "it holds an unnamed constant or remainder"
        slopes = self.step.atoms(sp.Derivative)
        if any(call.name in names for slope in slopes for call in calls(slope)):
            return "a derivative hides what depends on its variable"
        others = self.search.step.other_readings() if self.trial.reading.facts else []
        if any(slips.holds_likewise(other, self.trial, self.search) for other in others):
            return "it holds if the notation is read in a less usual way"
        if self._lacks_a_range():
            return "the range of a sum is not given"
        return None

    def _lacks_a_range(self) -> bool:
        """Data and arbitrary functions can be summed over any range, if both sides share it."""
        shared = all(
            any(n.startswith(UNSAID) for n in written.names(s)) for s in self.step.args[:2]
        )
        for total in self.step.atoms(sp.Sum, sp.Product):
            index, _, high = total.limits[0]
            bare = written.transform(total.function, lambda n: sp.S.One if n.is_Indexed else n)
            arbitrary = shared and calls(total) and self.trial.instance.generic
            if str(high).startswith(UNSAID) and bare.has(index) and not arbitrary:
                return True
        return False

    def _purpose(self) -> str | None:
        """Whether the sign may be there to define, or to pose an equation."""
        left, right = self.step.args[:2]
        if not isinstance(self.step, sp.Eq | Proportional):
            stated = set(probing.subjects(self._relation)) <= self.trial.firm.names
            return None if stated and not self.trial.reading.facts else "it may be a condition"
        if self._is_arithmetic:
            return "it states a contradiction" if left.is_Atom and right.is_Atom else None
        if self.position == 0 and (
            self._defines(_unwrapped(left), right) or self._defines(right, left)
        ):
            return self._redefinition()
        if right.is_Symbol and not left.has(right):
            return DEFINITION
        if not all(self.trial.instance.unknowns):
            if not self._one_sided:
                return None  # Neither side varies, so there is nothing to solve for.
            if length(right) > 2 and not unknowns(right):
                return f"{NEEDS_MORE}: the values that are put in"
            derived = self.position or self._is_normalisation
            return None if derived and not self._says(cues.SOLVING) and self._has_slip else EQUATION
        if self.position or self._is_computed or self._is_announced():
            return None
        rows = [c for c in self.search.context.by_formula[self._chain.number] if not c.is_condition]
        posed = self._says(cues.SOLVING) or self._chain.statement.lead == "⇒" or len(rows) > 2
        return EQUATION if posed or length(self.step) < _TELLING_LENGTH - 1 else None

    def _is_announced(self) -> bool:
        """Whether the first step of a chain is marked as an identity, or is borne out as one."""
        everywhere = set(probing.subjects(self._relation)) <= self.trial.firm.names
        if (everywhere or self._says(cues.IDENTITY)) and not self._says(cues.SOLVING):
            return True
        return len(self._chain.links) > 1 and self._neighbours_agree

    def _defines(self, name: sp.Expr, value: sp.Expr) -> bool:
        """Whether it is a name whose meaning is the author's to give."""
        if not is_name(name) or value.has(name):
            return False
        if any(fact.rewrite(name) != name for fact in self.trial.reading.facts):
            return True
        opaque = (other for side in self.trial.instance.unknowns for other in side)
        return not calls(name) or any(other.startswith(f"{name.func}[") for other in opaque)

    def _redefinition(self) -> str | None:
        """A name that is given twice, in forms that differ by one slip, is a fault."""
        name, chain = _unwrapped(self.step.lhs), self._chain
        sources = [fact.chain for fact in self.trial.reading.facts if fact.rewrite(name) != name]
        if len(sources) != 1 or not (other := sources[0]) or self.search.restates:
            return DEFINITION
        apart = other.formula.section != chain.formula.section or other.formula is chain.formula
        earlier, later = (chain, other) if chain.precedes(other) else (other, chain)
        if apart or other.is_condition or cues.ANOTHER_CASE.search(later.formula.before):
            return DEFINITION
        between = self.search.context.document.formulas[earlier.number + 1 : later.number + 1]
        again = (
            (later is chain and cues.CONCLUSION.search(later.formula.sentence))
            or (len(between) < 100 and sum("Proof" in f.before for f in between) == 1)
            or (len(between) == 1 and not earlier.formula.display and later.formula.before == "is")
            or all(cues.DEFINING.search(each.formula.sentence) for each in (earlier, later))
        )
        telling = length(self.trial.reading.relation) >= _TELLING_LENGTH
        return None if again and telling and self._has_slip else DEFINITION

    def _rearrangement(self) -> str | None:
        telling = length(self.step) >= _TELLING_LENGTH - 2 and not self._chain.links[0].remark
        return None if telling and self._has_slip else EQUATION

    def _context(self) -> str | None:
        """Whether the sides differ in their unknowns as they would after a substitution."""
        names = self._one_sided
        listed = ", ".join(sorted(name.removesuffix("[]") for name in names)[:4])
        reason = f"{NEEDS_MORE}: {listed} on one side only"
        if self._is_normalisation:
            return None
        if len(names) > 1:
            # One mistyped argument makes a call that the other side does not have.
            left, right = map(unknowns, self.trial.reading.relation.args[:2])
            mistyped = (
                len(names) == 2 and left == right and length(self.step) >= 2 * _TELLING_LENGTH
            )
            return None if mistyped and not self._is_hinted and self._has_slip else reason
        for name in names - {"n", "N", *counts(self._relation)}:
            values = []
            if self._is_hinted or "[" in name or is_estimate(name):
                values += [sp.S.Zero, sp.S.One]
            if (self._is_hinted and not self.trial.reading.facts) or is_estimate(name):
                values += map(sp.Symbol, sorted(written.names(self._relation) - {name})[:8])
            if name.startswith(UNSAID) or name not in written.names(self._relation):
                plain = name[-1] == "]" and not (is_estimate(name) or self._is_hinted)
                return None if plain and self._has_slip else reason
            if any(self._holds_with(name, value) for value in values):
                return reason
        return None

    def _holds_with(self, name: str, value: sp.Expr) -> bool:
        special = written.substitute(self._relation, {sp.Symbol(name): value})
        domain = probing.positive(probing.subjects(special)) & probing.where_defined(special)
        with suppress(InputError):
            return bool(probing.probe(Claim(special, domain)))
        return False

    def _region(self) -> str | None:
        """Whether it holds on a part of the domain that the author may have had in mind."""
        relation, firm = self._relation, self.trial.firm
        if set(probing.subjects(relation)) <= firm.names:
            return None
        for domain in (self.trial.domain, firm & probing.small(relation, firm), firm):
            if probing.holds_somewhere(Claim(relation, domain)):
                return SOME_VALUES
        for repair in self.repairs:
            if repair.conditions and not repair.conditions[0].is_Equality:
                return f"{SOME_VALUES}: {repair.description}"
        return None

    def _slip(self) -> str | None:
        """The more a step could owe to its context, the smaller its repair has to be."""
        trial = self.trial
        mended = any(fit in (Fit.SLIP, Fit.OMISSION) for _, fit in self._fits)
        if not trial.domain.where_defined:
            return None if mended else "one side has no value where the other has one"
        if self.search.step.link.remark and any(fact.chain for fact in trial.reading.facts):
            return UNEXPLAINED  # The author cites an equation, and it may not be the one used.
        if self._is_arithmetic or self._has_slip:
            return None
        terms = [set(sp.Add.make_args(side)) for side in self.step.args[:2]]
        absorbing = {
            term for term in terms[0] & terms[1] if re.fullmatch(r"[cCK](_\d)?", str(term))
        }
        if trial.instance.generic or absorbing or any(fact.chain for fact in trial.reading.facts):
            return UNEXPLAINED
        estimates = any(map(is_estimate, written.names(self._relation)))
        alone = not (estimates or self._relation.has(sp.Indexed))
        if mended and alone:
            return None
        if self._one_sided:
            return UNEXPLAINED
        # An integral or series with fixed limits, set equal to a closed form, is being evaluated.
        evaluates = self._relation.lhs.has(*_OPERATIONS) and not self._relation.rhs.has(
            *_OPERATIONS
        )
        derived = self.position > 0 and length(self.step) >= 12
        meant = derived or evaluates or bool(trial.instance.notes) or self._says(cues.IDENTITY)
        plain = alone and not (self.search.step.link.remark or self._says(cues.SOLVING))
        return None if (meant and plain) or self._neighbours_agree else UNEXPLAINED


def rearranges(trial: Trial, search: Search) -> bool:
    """Whether the trial compares an equation with the one before it, in a run of such rows."""
    chain, used = search.chain, trial.reading.facts
    if search.step.position or len(used) != 1 or not (before := used[0].chain):
        return False
    rows = search.context.by_formula[chain.number]
    follows = before in rows and rows.index(before) + 1 == rows.index(chain)
    sides = [(c.sides[0].expr, c.sides[end].expr) for c, end in ((before, -1), (chain, 1))]
    if not follows or any(side is None for pair in sides for side in pair):
        return False
    alike = unknowns(sp.Tuple(*sides[0])) == unknowns(sp.Tuple(*sides[1]))
    return (
        alike
        and sides[0][0] != sides[1][0]
        and (chain.statement.lead == "⇒" or len(rows) > 2)
        and sides[0][1] != sides[1][1]
    )


def _unwrapped(side: sp.Expr) -> sp.Expr:
    """What `s^2 = ...` or `ln p = ...` defines."""
    while (side.is_Pow and side.exp == 2) or isinstance(side, sp.log):
        side = side.args[0]
    return side
