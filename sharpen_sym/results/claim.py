"""A claim: a relation, where it is meant to hold, and where it was made."""

from dataclasses import dataclass, field

import sympy as sp

from sharpen_sym.results.object_claim import ObjectClaim
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax.source import Place


@dataclass(frozen=True)
class Claim:
    relation: sp.Basic  # one of `relations.RELATIONS`, as written
    domain: Domain = field(default_factory=Domain)
    place: Place | None = None
    proof_first: bool = False  # only a proof will do, so a long hunt can wait for its failure
    is_computed: bool = False  # we found the right side, so the same rules cannot vouch for it
    objects: ObjectClaim | None = None  # if given, this is judged, and `relation` only shows it
