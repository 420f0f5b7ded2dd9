"""A claim: a relation to be checked, where it is meant to hold, and where it was made.

`Claim` holds a relation between numbers as SymPy. A claim about matrices or random variables
("objects") also has an `ObjectClaim`, which stays a syntax tree because order matters in it.
`Notation` wraps such a tree so that a report can print it as it prints SymPy.
"""

from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import RELATIONS
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Node


@dataclass(frozen=True)
class Attribution:
    """Such as "A, B are n by n symmetric". In independence a name may be a `Listed` group."""

    names: tuple[Node, ...]
    traits: frozenset[Trait]
    size: tuple[Node, Node] | None = None
    given: tuple[Node, ...] = ()  # on which independence is conditional


Assumption = Attribution | Node  # A node is a relation, such as x > 0 or X ~ N(0, 1).


@dataclass(frozen=True)
class ObjectClaim:
    tree: Node  # a `RelationChain`, such as AB = BA
    assumptions: tuple[Assumption, ...] = ()

    @property
    def relation(self) -> sp.Basic:
        return as_relation(self.tree)


class Notation(sp.AtomicExpr):  # type: ignore[misc]
    """A syntax tree where a report expects SymPy. It can only be shown."""

    is_commutative = True
    __slots__ = ("tree",)
    tree: Node

    def __new__(cls, tree: Node) -> "Notation":
        shown: Notation = super().__new__(cls)
        shown.tree = tree
        return shown

    def __getnewargs__(self) -> tuple[Node]:
        return (self.tree,)

    def _hashable_content(self) -> tuple[str]:
        return (repr(self.tree),)

    def _sympystr(self, printer: Any) -> str:
        return as_written(self.tree)

    def _latex(self, printer: Any) -> str:
        return as_latex(self.tree)


def as_relation(chain: Node) -> sp.Basic:
    left, sign, right, *more = chain.args
    if more or sign.text not in RELATIONS:
        return Notation(chain)
    with sp.evaluate(False):
        return RELATIONS[sign.text](Notation(left), Notation(right))


@dataclass(frozen=True)
class Claim:
    relation: sp.Basic  # one of `nodes.RELATIONS`, as written
    domain: Domain = field(default_factory=Domain)
    place: Place | None = None
    proof_first: bool = False  # only a proof will do, so a long hunt can wait for its failure
    is_computed: bool = False  # we found the right side, so the same rules cannot vouch for it
    objects: ObjectClaim | None = None  # if given, this is judged, and `relation` only shows it
