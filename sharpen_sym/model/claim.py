"""A claim: a relation, where it is meant to hold, and where it was made."""

from dataclasses import dataclass, field

import sympy as sp

from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.object_claim import ObjectClaim


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Claim:
    relation: sp.Basic  # one of `relations.RELATIONS`, as written
    domain: Domain = field(default_factory=Domain)
    place: Place | None = None
    proof_first: bool = False  # only a proof will do, so a long hunt can wait for its failure
    is_computed: bool = False  # we found the right side, so the same rules cannot vouch for it
    objects: ObjectClaim | None = None  # if given, this is judged, and `relation` only shows it
