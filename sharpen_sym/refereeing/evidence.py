"""Decide whether a step that fails is a fault.

An equals sign may define, constrain or pose an equation, and a step may rest on what the
words around it say. So a failure is reported only where the step is plainly an identity.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from sharpen_sym.checking.repairs import find_repairs
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import Proportional
from sharpen_sym.model.verdict import Repair
from sharpen_sym.reading.latex.series import UNSAID
from sharpen_sym.refereeing import probing
from sharpen_sym.refereeing.search import Search, Trial
from sharpen_sym.refereeing.shapes import calls, counts, is_name, size, stem

_REPAIR_SECONDS = 3
_SOLVING = re.compile(
    r"\b(solv|solution|set(ting|s)?\b|equat(e|ing)|equation$|if\b|iff\b|when|satisf|condition|root"
    r"|such that|requir|constrain|suppos|assum|impl(y|ies)|must|need|want|find|unless|subject)",
    re.IGNORECASE,
)
_IDENTITY = re.compile(
    r"\b(identit|for (all|any|every)|expand|recall|not(e|ing) that|relation|formula)", re.IGNORECASE
)
_SPECIAL_CASE = re.compile(
    r"\b(under|null|equal|assum|set|if|when|case|since|because|vanish|zero|stand|substitut|plug"
    r"|insert|evaluat|at)\b|\b(assum|sett|vanish|standard|substitut|plugg|insert|evaluat)",
    re.IGNORECASE,
)
INEXACT = re.compile(
    r"\b(up to|ignor|dropp|omit|neglect|discard|approximat|asymptot|leading order|first.order"
    r"|wrong|incorrect|false|mistake|erroneous|fallac|not true|tempt)",
    re.IGNORECASE,
)
_ANOTHER_CASE = re.compile(
    r"\b(let|consider|example|suppos|now|instead|if|when|case|unbiased|alternativ|correct|modif"
    r"|whereas|while|under|otherwise|similar|likewise|analog|second|another|new|take|choos|updat)",
    re.IGNORECASE,
)
_OPERATIONS = (sp.Integral, sp.Sum, sp.Product, sp.Derivative, sp.Limit, sp.Subs)


def last_sentence(words: str) -> str:
    return re.split(r"[.?!] (?=[A-Z])", words)[-1]


def _unwrapped(side: sp.Expr) -> sp.Expr:
    """What `s^2 = ...` or `ln p = ...` defines."""
    while (side.is_Pow and side.exp.is_Number) or isinstance(side, sp.log):
        side = side.args[0]
    return side


@dataclass
class Failure:
    """A trial that fails, and the signs of what the author meant."""

    trial: Trial
    search: Search
    position: int  # of the step in its chain
    sides: tuple[sp.Expr, sp.Expr]  # as written
    neighbours_agree: Callable[[], bool]  # the sides before and after the right side are equal

    @cached_property
    def repairs(self) -> list[Repair]:
        return find_repairs(self.trial.claim, _REPAIR_SECONDS)

    @cached_property
    def words(self) -> str:
        return last_sentence(self.search.chain.formula.before)

    @cached_property
    def one_sided(self) -> frozenset[str]:
        names = self.trial.one_sided
        return names - probing.idle_names(self.trial.claim, names) if names else names

    @property
    def is_self_contained(self) -> bool:
        """Nothing in it could owe its value to what is said elsewhere."""
        instance = self.trial.instance
        names = written.names(instance.relation)
        marked = any(re.search("_(hat|bar|tilde|star|prime)", name) for name in names)
        return not (instance.generic or marked or instance.relation.has(sp.Indexed))

    def doubt(self) -> str | None:
        """Why the failure may be no fault; None if it is one."""
        checks = (self._notation, self._purpose, self._context, self._region, self._slip)
        return next(filter(None, (check() for check in checks)), None)

    def _notation(self) -> str | None:
        relation = self.trial.instance.relation
        names = written.names(relation)
        indices = {name for e in relation.atoms(sp.Indexed) for name in written.names(e)}
        if "i" in names - indices:
            return "i may be the imaginary unit, and complex numbers are not checked"
        if any(n.startswith("I_") or n == "I" or "_bold" in n or "_prime" in n for n in names):
            return "matrix algebra is not checked"

        if any(stem(name) in ("const", "o", "O") or name[:2] in ("o[", "O[") for name in names):
            return "it holds an unnamed constant or remainder"
        for total in relation.atoms(sp.Sum, sp.Product):
            bare = written.transform(total.function, lambda n: sp.S.One if n.is_Indexed else n)
            if str(total.limits[0][2]).startswith(UNSAID) and bare.has(total.limits[0][0]):
                return None if self.trial.instance.generic else "the range of a sum is not given"
        return None

    def _purpose(self) -> str | None:
        """Whether the sign may be there to define, or to pose an equation."""
        chain, (left, right) = self.search.chain, self.sides
        if INEXACT.search(f"{self.words} {chain.formula.after[:60]}"):
            return "the text says that it is not meant exactly"
        relation = self.trial.instance.relation
        if not isinstance(relation, sp.Eq | Proportional):
            names = set(probing.subjects(relation))
            return None if names <= self.trial.firm.names else "it may be a condition"
        if not any(self.trial.instance.unknowns) and not self.trial.reading.facts:
            return None
        if any(fact.solved for fact in self.trial.reading.facts):
            return "it may be an equation to solve"
        if self.position == 0 and any(map(self._is_defined, self.sides)):
            return self._redefinition()
        if right.is_Symbol and (right.name not in written.names(left)):
            return "it gives a name to the left side"
        computed = any(side.has(*_OPERATIONS) or calls(side) for side in self.sides)
        solving = _SOLVING.search(self.words) or chain.statement.lead == "⇒"
        constant = not all(self.trial.instance.unknowns)
        if constant and self.one_sided and not (self.position and self._cancels()):
            return "it may be an equation to solve"
        if self.position == 0 and not computed and not self.trial.firm.names:
            followed = self._starts_derivation() or _IDENTITY.search(self.words)
            if not followed and (
                solving or size(left) + size(right) < 12 or self._among_equations()
            ):
                return "it may be an equation to solve"
        return None

    def _cancels(self) -> bool:
        """Whether a repair shows terms that were meant to cancel."""
        return any(not repair.conditions and self._is_slip(repair) for repair in self.repairs)

    def _starts_derivation(self) -> bool:
        return len(self.search.chain.links) > 1 and self.neighbours_agree()

    def _among_equations(self) -> bool:
        others = self.search.context.by_formula[self.search.chain.number]
        return sum(not other.is_condition for other in others) > 2

    def _is_defined(self, side: sp.Expr) -> bool:
        """Whether this side is a name, and the trial rests on the author's word for its meaning."""
        other = self.sides[1] if side is self.sides[0] else self.sides[0]
        side = _unwrapped(side)
        rewritten = any(
            fact.rewrite(side) != side for fact in self.trial.reading.facts if fact.chain
        )
        unexplained = side.is_Symbol or f"'{side.func}[" in str(self.trial.instance.unknowns)
        customary = any(
            not fact.chain and fact.rewrite(side) != side for fact in self.trial.reading.facts
        )
        return is_name(side) and (rewritten or unexplained or customary) and not other.has(side)

    def _redefinition(self) -> str | None:
        """A name that is given twice, in two forms that differ by one slip."""
        name = _unwrapped(self.sides[0])
        sources = [f.chain for f in self.trial.reading.facts if f.rewrite(name) != name]
        if len(sources) != 1 or not (other := sources[0]) or self.search.restates:
            return "it is read as a definition"
        chain = self.search.chain
        apart = other.formula.section != chain.formula.section or other.formula is chain.formula
        later = max(chain, other, key=lambda each: each.number)
        if apart or _ANOTHER_CASE.search(last_sentence(later.formula.before)) or other.is_condition:
            return "it is read as a new definition"
        if min(map(size, self.trial.instance.relation.args)) < 6:
            return "it is read as a new definition"
        return None

    def _context(self) -> str | None:
        """Whether the sides differ in their unknowns as they would after a substitution."""
        left, right = (side & self.one_sided for side in self.trial.instance.unknowns)
        listed = ", ".join(sorted(name.removesuffix("[]") for name in self.one_sided)[:4])
        reason = f"it needs more than the text gives about {listed}"
        if (left and right) or len(self.one_sided) > 1:
            return reason
        link = self.search.chain.links[self.position]
        for name in self.one_sided:
            plain = "[" not in name and not re.search("_(hat|bar|star)", name)
            hinted = link.remark or _SPECIAL_CASE.search(self.words) or not plain
            if name[0] == UNSAID or (
                hinted
                and name not in {"n", "N", *counts(self.trial.instance.relation)}
                and self._holds_for_a_value(name)
            ):
                return reason
        return None

    def _holds_for_a_value(self, name: str) -> bool:
        relation = self.trial.instance.relation
        if name not in written.names(relation):
            return True
        others = [sp.Symbol(other) for other in sorted(written.names(relation) - {name})]
        for value in (sp.S.Zero, sp.S.One, *others[:8]):
            if (
                value.is_Symbol
                and "[" in name
                and stem(name)[0] == value.name[0]
                and self.trial.reading.facts
            ):
                continue
            special = written.substitute(relation, {sp.Symbol(name): value})
            domain = probing.positive(probing.subjects(special)) & probing.where_defined(special)
            with suppress(InputError):
                if probing.probe(Claim(special, domain)):
                    return True
        return False

    def _region(self) -> str | None:
        """Whether it holds on a part of the domain that the author may have had in mind."""
        relation, firm = self.trial.instance.relation, self.trial.firm
        loose = [name for name in probing.subjects(relation) if name not in firm.names]
        if not loose:
            return None
        unit = probing.positive([name for name in loose if name not in counts(relation)], below=1)
        for domain in (self.trial.domain, firm & unit, firm):
            if probing.holds_somewhere(Claim(relation, domain)):
                return "it holds for some values only, and the text does not say which are meant"
        for repair in self.repairs:
            if repair.conditions and not repair.conditions[0].is_Equality:
                return f"it holds only if {repair.description}"
        return None

    def _is_slip(self, repair: Repair) -> bool:
        """A changed sign, number, exponent or symbol, rather than a term that is left out."""
        return abs(size(repair.claim) - size(self.trial.instance.relation)) <= 2

    def _slip(self) -> str | None:
        edits = [repair for repair in self.repairs if not repair.conditions]
        trial = self.trial
        if not trial.domain.where_defined:
            return None if edits else "one side has no value where the other has one"
        if not any(trial.instance.unknowns) and not trial.reading.facts:
            return None
        if any(map(self._is_slip, edits)) or (
            edits and self.is_self_contained and not trial.reading.facts
        ):
            return None
        if not self.one_sided and not trial.instance.generic:
            if self.neighbours_agree():
                return None
            computed = any(side.has(*_OPERATIONS) or calls(side) for side in self.sides)
            related = (
                any(fact.chain for fact in trial.reading.facts)
                or self.search.chain.links[self.position].remark
            )
            if (
                self.is_self_contained
                and (self.position or computed)
                and not related
                and not _SOLVING.search(self.words)
            ):
                return None
        return "it fails as written, but may rest on something that the text says in words"
