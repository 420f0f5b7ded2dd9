"""The verdict on a lone claim: it is made for all the values that its assumptions allow."""

from dataclasses import replace
from functools import partial

from sharpen_sym.checking import verdicts as rulings
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.checking.worlds.frame import Work
from sharpen_sym.expr.formula_resolver import unbolded
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import ZERO, Matrix, Sym
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.papers.claims import caveats, exhibits
from sharpen_sym.papers.claims.hunting import Hunt
from sharpen_sym.papers.claims.margins import ShapesDiffer
from sharpen_sym.papers.claims.posing import Posed, posed
from sharpen_sym.papers.claims.stipulations import Stipulations
from sharpen_sym.results.object_claim import ObjectClaim, as_relation
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

WORK_PER_SECOND = 40_000
NO_MOMENT = "at these values one side has a moment that does not exist"


def links_of(chain: Node) -> list[Node]:
    return [s.RelationChain(*chain.args[k : k + 3]) for k in range(0, len(chain.args) - 2, 2)]


def decide(claim: ObjectClaim, seconds: float) -> Verdict:
    said, links = Stipulations(claim), links_of(claim.tree)
    allowed = int(seconds * WORK_PER_SECOND / len(links))
    with precision():
        verdicts = [on_link(link, said, Work(allowed)) for link in links]
    verdict = min(verdicts, key=_strength)
    return replace(verdict, claim=as_relation(claim.tree)) if verdict.status.holds else verdict


def _strength(verdict: Verdict) -> int:
    return list(Status).index(verdict.status)


def on_link(link: Node, said: Stipulations, work: Work, most: int | None = None) -> Verdict:
    """With `most`, it is a candidate for a repair, and only so many worlds are tried."""
    stated = as_relation(link)
    try:
        options = posed(link, said)
        share = work.left // len(options)
        verdicts = [_on_option(each, work, share, most) for each in options]
    except Nonconforming as conflict:
        one, other = ("another" if "size" in repr(n) else repr(n) for n in conflict.args[1:])
        return _misshapen(f"a size of {one} meets one of {other}", link, said)
    except ShapesDiffer as conflict:
        if any(type(p) is Matrix and ZERO in p.args for p in options[0].situation.setting.parts):
            return rulings.undecided("the size of a block of zeros is unclear", stated)
        return _misshapen(str(conflict), link, said)
    except Unsupported as failure:
        return rulings.undecided(str(failure), stated)
    return replace(max(verdicts, key=_strength), claim=stated)


def _misshapen(how: str, link: Node, said: Stipulations) -> Verdict:
    """Only declared sizes can be at fault: a guess about the others may be."""
    symbols = {p for side in link.args[::2] for p in said.term(side).walk() if type(p) is Sym}
    guessed = sorted(
        repr(each)
        for each in symbols
        if each.stem not in said.sizes
        and (each.stem.is_capital or "bold" in each.stem.marks)
        and each.stem.letter not in "I1"
        and not any(fact.left.stem == each.stem for fact in said.facts)
    )
    for node in filter(partial(_may_be_no_product, said=said), link.walk()):
        return rulings.undecided(f"{as_written(node)} does not conform if it is read as a product")
    if guessed or not said.sizes:
        names = ", ".join(guessed) or "the arrays"
        return rulings.undecided(f"no shapes were found that conform: give the sizes of {names}")
    return rulings.ill_formed(f"the shapes do not conform: {how}", as_relation(link))


def _may_be_no_product(node: Node, said: Stipulations) -> bool:
    """As the blocks [X Z] may not be, or the spectral radius ρ(AB)."""
    if isinstance(node, s.Bracket) and node.text == "[]" and type(node.args[0]) is s.Juxtaposed:
        return all(queries.is_name(each) and type(each) is not s.Sup for each in node.args[0].args)
    if not isinstance(node, s.Applied) or type(head := node.args[0]) is s.Sup:
        return False
    is_known = head.text in said.meaning.standing or type(queries.core(head)) is s.Word
    return not (
        is_known or queries.core(head).text.isupper() or unbolded(head) in said.meaning.names
    )


def _on_option(option: Posed, work: Work, share: int, most: int | None) -> Verdict:
    if option.screen:
        screened = _on_option(option.screen, work, share // 8, most)
        if screened.status is Status.REFUTED:
            return screened
    situation = option.situation
    hunt = Hunt(situation, Work(share)).run(most)
    work.left -= share - hunt.work.left
    failure = hunt.failures[0] if hunt.has_failed else None if hunt.agreed else hunt.lopsided
    doubts = [*(caveats.doubts_of_failing if failure else caveats.doubts_of_holding)(situation)]
    if hunt.failures and not failure:
        doubts.append("it fails in one world, by an estimate that no other confirms")
    if not failure:
        doubts += filter(None, (hunt.doubt, option.doubt))
    is_partial = hunt.lopsided and not failure
    # Who writes a rank or a pseudoinverse has singular matrices in mind.
    if is_partial and any(p.name in ("rank", "pseudoinverse") for p in situation.setting.parts):
        doubts.append("one side may invert a singular matrix where the other has a value")
    if most and not failure and hunt.skipped > 3 * hunt.agreed:
        doubts.append("a repair must leave the sides a value")
    doubt = doubts[0] if doubts else ""
    if failure:
        failure.work = failure.world.work = Work(10**8)
    trial = rulings.WorldEvidence(
        hunt.agreed,
        hunt.skipped,
        hunt.largest,
        hunt.is_closed,
        hunt.is_estimated,
        exhibits.witness(failure) if failure else None,
        doubt,
        hunt.obstacle,
    )
    verdict = rulings.rule_on_worlds(trial)
    if verdict.status is Status.REFUTED and failure and failure.lacks_moment():
        verdict = replace(verdict, reason=NO_MOMENT)
    sense = f"{option.sense}: " * bool(option.sense and not doubt)
    guesses = "; ".join(
        [*caveats.guesses(situation), *["that each inverse exists"] * bool(is_partial)]
    )
    return replace(
        verdict, reason=sense + verdict.reason + f" (assuming {guesses})" * bool(guesses)
    )
