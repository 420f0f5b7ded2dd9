"""Judge one claim about matrices or random variables, outside any document."""

from sharpen_sym.checking.service import Checker, Pending
from sharpen_sym.errors import InputError
from sharpen_sym.expr.parsing import has_objects
from sharpen_sym.expr.sympy_claims import object_claim, require_no_disguise
from sharpen_sym.results.claim import Claim, ObjectClaim
from sharpen_sym.results.verdict import Repair, Verdict


def _judge(claim: ObjectClaim, seconds: float, proof_seconds: float) -> Verdict:
    from sharpen_sym.papers.claims.deciding import decide

    return decide(claim, seconds)


def _repair(claim: ObjectClaim, seconds: float) -> list[Repair]:
    from sharpen_sym.papers.claims.remedies import find_conditions, find_remedies

    return find_conditions(claim, seconds) or find_remedies(claim, seconds)


IN_WORLDS = Checker(_judge, _repair)


def submitted(claim: Claim, seconds: float, proof_seconds: float) -> Pending:
    """A SymPy relation, to the checker that can judge it."""
    if claim.objects:
        return Pending(claim.objects, seconds, 0, IN_WORLDS)
    try:
        require_no_disguise(claim)
        if not has_objects(claim.relation):
            return Pending(claim, seconds, proof_seconds)
        return Pending(object_claim(claim), seconds, 0, IN_WORLDS, shown=claim.relation)
    except InputError as failure:
        raise InputError(f"{claim.place}: {failure}" if claim.place else str(failure)) from None
