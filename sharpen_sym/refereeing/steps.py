"""A document's statements, with their sides read in the document's own notation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import FormulaError
from sharpen_sym.model.relations import RELATIONS, Proportional
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.reading.documents import Document, Formula, Link, Statement
from sharpen_sym.reading.latex import Notation, other_readings, read_domain, read_side
from sharpen_sym.reading.latex.calculus import integration_variables
from sharpen_sym.reading.latex.data import join_data
from sharpen_sym.reading.latex.decimals import exact
from sharpen_sym.reading.latex.tokens import tokenize
from sharpen_sym.refereeing.shapes import calls, is_call, is_name, split_given

# These letters have a customary meaning, which the author is free to overrule.
CUSTOMARY = frozenset(["B", "Phi", "phi", "varphi", "psi", "zeta", "gamma"])
EQUALS = frozenset(["=", ":=", "=:", "≡"])

_MOST_READINGS = 12
_CONDITION_LEAD = re.compile(r":|(?:for|if|when|whenever|given|subject|such|s\.t|unless|on|iff)\b")
_PLAIN_LOG = re.compile(r"\\log(?![a-zA-Z]|\s*_)")


@dataclass(frozen=True)
class Side:
    text: str
    notation: Notation
    expr: sp.Expr | None  # its decimals are `Rounded`
    problem: str = ""

    @cached_property
    def others(self) -> list[sp.Expr]:
        return list(other_readings(self.text, self.notation))

    def to_base(self, base: int) -> sp.Expr:
        r"""The side with `\log` read as the logarithm to this base."""
        return read_side(_PLAIN_LOG.sub(rf"\\log_{{{base}}}", self.text), self.notation)


@dataclass(frozen=True, eq=False)
class Chain:
    formula: Formula
    number: int  # of the formula in the document
    order: int  # of the statement in the formula
    statement: Statement
    sides: tuple[Side, ...]
    domain: Domain | None  # what it says, if it can be read as a condition

    @property
    def links(self) -> tuple[Link, ...]:
        return self.statement.links

    def precedes(self, other: "Chain") -> bool:
        return (self.number, self.order) < (other.number, other.order)

    @property
    def is_condition(self) -> bool:
        """Whether it says where something holds, rather than that it holds."""
        if _CONDITION_LEAD.match(self.statement.lead):
            return True
        if self.domain is None:
            return False
        subjects = [side.expr for side in self.sides[:2]]
        subjects = [e.args[0] if isinstance(e, sp.Abs) else e for e in subjects]
        named = any(expr is None or is_name(expr) for expr in subjects)
        return bool(self.domain.integers) or (named and self.links[0].sign not in EQUALS)


@dataclass(frozen=True)
class Step:
    """One link of a chain. Its left side may be an earlier one than the link's own."""

    chain: Chain
    position: int
    left: Side
    right: Side

    @property
    def link(self) -> Link:
        return self.chain.links[self.position]

    @cached_property
    def relation(self) -> sp.Basic:
        """In its usual reading."""
        return self._relating(self.left.expr, self.right.expr)

    def other_readings(self) -> list[sp.Basic]:
        left, right = self.left, self.right
        pairs = [(left.expr, other) for other in right.others]
        pairs += [(other, right.expr) for other in left.others]
        pairs += zip(left.others, right.others, strict=False)
        if _PLAIN_LOG.search(left.text + right.text) and not is_estimated(self.relation):
            pairs += [(left.to_base(base), right.to_base(base)) for base in (2, 10)]
        return [self._relating(*pair) for pair in pairs[:_MOST_READINGS]]

    def _relating(self, left: sp.Expr, right: sp.Expr) -> sp.Basic:
        sign, sides = self.link.sign, (exact(left), exact(right))
        if sign != "∝":
            return join_data(written.build(RELATIONS["=" if sign in "≡≈" else sign], sides))
        # p(θ | y) ∝ ... is a function of θ.
        head = self.chain.sides[0].expr
        named = split_given(head)[0] if head is not None and is_call(head) else ()
        present = written.names(left) | written.names(right)
        return join_data(Proportional(*sides, *(x for x in named if str(x) in present)))


def read_chains(document: Document) -> list[Chain]:
    """Read twice: the first reading shows which letters are functions."""
    plain = Notation(functions=CUSTOMARY, loose=True)
    first = list(_chains(document, plain, {}))
    exprs = [side.expr for chain in first for side in chain.sides if side.expr is not None]
    functions = {call.name for expr in exprs for call in calls(expr)}
    variables = frozenset().union(*map(written.names, exprs))
    notation = Notation(CUSTOMARY | functions, variables, loose=True)
    known = {s.text: s for chain in first for s in chain.sides if not re.search(r"[(\[]", s.text)}
    return list(_chains(document, notation, known))


def _chains(document: Document, notation: Notation, known: dict[str, Side]) -> Iterator[Chain]:
    for number, (formula, statements) in enumerate(_joined(document)):
        for order, statement in enumerate(statements):
            local = notation
            if r"\int" in statement.text:
                local = replace(
                    notation, integrated=integration_variables(tokenize(statement.text))
                )
            if statement.links:
                sides = tuple(known.get(text) or _side(text, local) for text in statement.sides)
                yield Chain(formula, number, order, statement, sides, _domain(statement, notation))


def _joined(document: Document) -> Iterator[tuple[Formula, list[Statement]]]:
    """A display that starts with a relation goes on from the end of the display before it."""
    last = ""
    for formula in document.formulas:
        statements = list(formula.statements)
        continues = statements and statements[0].links and not statements[0].sides[0]
        if continues and len(formula.before) < 10:
            statements[0] = replace(statements[0], sides=(last, *statements[0].sides[1:]))
        last = statements[0].sides[-1] if len(statements) == 1 else ""
        yield formula, statements


def _side(text: str, notation: Notation) -> Side:
    try:
        return Side(text, notation, read_side(text, notation))
    except FormulaError as failure:
        return Side(text, notation, None, failure.problem if text else "a side is missing")


def _domain(statement: Statement, notation: Notation) -> Domain | None:
    signs = {link.sign for link in statement.links}
    if len(statement.text) < 200 and (signs != {"="} or "dots" in statement.text):
        with suppress(FormulaError):
            return read_domain(statement.text, notation)
    return None
