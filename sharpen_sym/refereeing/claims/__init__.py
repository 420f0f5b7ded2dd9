"""Judge one claim about matrices or random variables, outside any document."""

from sharpen_sym.checking.service import Checker
from sharpen_sym.model.object_claim import ObjectClaim
from sharpen_sym.model.verdict import Repair, Verdict


def _judge(claim: ObjectClaim, seconds: float, proof_seconds: float) -> Verdict:
    from sharpen_sym.refereeing.claims.deciding import decide

    return decide(claim, seconds)


def _repair(claim: ObjectClaim, seconds: float) -> list[Repair]:
    from sharpen_sym.refereeing.claims.remedies import find_remedies

    return find_remedies(claim, seconds)


IN_WORLDS = Checker(_judge, _repair)
