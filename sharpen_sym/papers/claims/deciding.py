"""Decide a lone claim, which is made for all the values that its assumptions allow.

A *lone claim* stands outside any document. A *link* is one relation of a chain such as a = b ≤ c.
A *world* gives a value to each free symbol, and a distribution to the random ones.

The way through this folder:

1. `stipulations` reads the assumptions.
2. `posing` turns each link of the claim into comparisons. Each has a `situation`, in which `kinds`
   has decided what is an array and what is random.
3. `search` tries many worlds. `instances` builds each one from `small_draws` and `tables`, and
   compares the sides in it.
4. `explanations` adds the guesses, the caveats and the counterexample to the verdict.
"""

from collections.abc import Iterator
from dataclasses import replace

from sharpen_sym.checking import verdicts
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.numerics.work import Work
from sharpen_sym.papers.claims import explanations
from sharpen_sym.papers.claims.instances import Instance
from sharpen_sym.papers.claims.posing import Comparison, posed
from sharpen_sym.papers.claims.resolver import unbolded
from sharpen_sym.papers.claims.search import Search
from sharpen_sym.papers.claims.stipulations import Stipulations
from sharpen_sym.papers.steps.questions import ShapesDiffer
from sharpen_sym.results.claim import ObjectClaim, as_relation
from sharpen_sym.results.verdict import Status, Verdict
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

WORK_PER_SECOND = 40_000
NO_MOMENT = "at these values one side has a moment that does not exist"
_SCREEN_SHARE = 8  # A screening comparison gets one part in so many of the work.
_WITNESS_WORK = 10**8  # A counterexample is shown, however little work is left.


def links_of(chain: Node) -> list[Node]:
    """The single relations of a chain: a = b ≤ c has a = b and b ≤ c."""
    return [s.RelationChain(*chain.args[k : k + 3]) for k in range(0, len(chain.args) - 2, 2)]


def decide(claim: ObjectClaim, seconds: float) -> Verdict:
    """The verdict on the claim's weakest link. The seconds are turned into counted work."""
    assumed, links = Stipulations(claim), links_of(claim.tree)
    allowed = int(seconds * WORK_PER_SECOND / len(links))
    with precision():
        results = [on_link(link, assumed, Work(allowed)) for link in links]
    verdict = min(results, key=_strength)
    return replace(verdict, claim=as_relation(claim.tree)) if verdict.status.holds else verdict


def _strength(verdict: Verdict) -> int:
    return list(Status).index(verdict.status)


def on_link(link: Node, assumed: Stipulations, work: Work, most: int | None = None) -> Verdict:
    """The verdict on one link. With `most`, it is a candidate repair, tried in so many worlds."""
    stated = as_relation(link)
    try:
        comparisons = posed(link, assumed)
        share = work.left // len(comparisons)
        results = [_on_comparison(each, work, share, most) for each in comparisons]
    except Nonconforming as conflict:
        _, *sizes = conflict.args
        one, other = ("another" if "size" in repr(size) else repr(size) for size in sizes)
        return _on_nonconforming(f"a size of {one} meets one of {other}", link, assumed)
    except ShapesDiffer as conflict:
        parts = comparisons[0].situation.setting.parts
        if any(type(part) is t.Matrix and t.ZERO in part.args for part in parts):
            return verdicts.undecided("the size of a block of zeros is unclear", stated)
        return _on_nonconforming(str(conflict), link, assumed)
    except Unsupported as failure:
        return verdicts.undecided(str(failure), stated)
    return replace(max(results, key=_strength), claim=stated)


def _on_nonconforming(how: str, link: Node, assumed: Stipulations) -> Verdict:
    """The verdict on shapes that do not conform. It is a fault only if no size was guessed."""
    left, _, right = link.args
    symbols = {each for side in (left, right) for each in t.symbols(assumed.term(side))}
    guessed = sorted(
        repr(each)
        for each in symbols
        if each.stem not in assumed.sizes
        and (each.stem.is_capital or "bold" in each.stem.marks)
        and each.stem.letter not in "I1"
        and not any(fact.left.stem == each.stem for fact in assumed.facts)
    )
    for node in link.walk():
        if _may_be_no_product(node, assumed):
            written = as_written(node)
            return verdicts.undecided(f"{written} does not conform if it is read as a product")
    if guessed or not assumed.sizes:
        names = ", ".join(guessed) or "the arrays"
        return verdicts.undecided(f"no shapes were found that conform: give the sizes of {names}")
    return verdicts.ill_formed(f"the shapes do not conform: {how}", as_relation(link))


def _may_be_no_product(node: Node, assumed: Stipulations) -> bool:
    """Whether it may mean something else, as the blocks [X Z] or the spectral radius ρ(AB) do."""
    if isinstance(node, s.Bracket) and node.text == "[]" and type(node.inner) is s.Juxtaposed:
        return all(queries.is_name(each) and type(each) is not s.Sup for each in node.inner.args)
    if not isinstance(node, s.Applied) or type(node.name) is s.Sup:
        return False
    head, core = node.name, queries.core(node.name)
    is_known = head.text in assumed.meaning.standing or type(core) is s.Word
    return not (is_known or core.text.isupper() or unbolded(head) in assumed.meaning.names)


def _on_comparison(comparison: Comparison, work: Work, share: int, most: int | None) -> Verdict:
    if comparison.screen:
        screened = _on_comparison(comparison.screen, work, share // _SCREEN_SHARE, most)
        if screened.status is Status.REFUTED:
            return screened
    search = Search(comparison.situation, Work(share)).run(most)
    work.left -= share - search.work.left
    failure = _counterexample(search)
    if failure:
        caveats = [*explanations.caveats_on_failure(comparison.situation)]
    else:
        caveats = [*_caveats_on_agreement(comparison, search, is_repair=bool(most))]
    caveat = caveats[0] if caveats else ""
    verdict = _rule(search, failure, caveat)
    reason = verdict.reason
    if comparison.description and not caveat:
        reason = f"{comparison.description}: {reason}"
    guesses = [*explanations.guesses(comparison.situation)]
    if search.one_sided and not failure:
        guesses.append("that each inverse exists")
    if guesses:
        reason += f" (assuming {'; '.join(guesses)})"
    return replace(verdict, reason=reason)


def _counterexample(search: Search) -> Instance | None:
    """A world in which it fails; or, if none agrees, one in which only one side has a value."""
    if search.has_failed:
        return search.failures[0]
    return None if search.agreed else search.one_sided


def _caveats_on_agreement(comparison: Comparison, search: Search, is_repair: bool) -> Iterator[str]:
    yield from explanations.caveats_on_agreement(comparison.situation)
    if search.failures:
        yield "it fails in one world, by an estimate that no other confirms"
    yield from filter(None, (search.caveat, comparison.caveat))
    # Who writes a rank or a pseudoinverse has singular matrices in mind.
    parts = comparison.situation.setting.parts
    if search.one_sided and any(part.name in ("rank", "pseudoinverse") for part in parts):
        yield "one side may invert a singular matrix where the other has a value"
    if is_repair and search.skipped > 3 * search.agreed:
        yield "a repair must leave the sides a value"


def _rule(search: Search, failure: Instance | None, caveat: str) -> Verdict:
    witness = None
    if failure:
        failure.work = failure.world.work = Work(_WITNESS_WORK)
        witness = explanations.witness(failure)
    evidence = verdicts.WorldEvidence(
        search.agreed,
        search.is_closed,
        search.is_estimated,
        skipped=search.skipped,
        largest=search.largest,
        witness=witness,
        doubt=caveat,
        obstacle=search.obstacle,
    )
    verdict = verdicts.rule_on_worlds(evidence)
    if verdict.status is Status.REFUTED and failure and failure.lacks_moment():
        return replace(verdict, reason=NO_MOMENT)
    return verdict
