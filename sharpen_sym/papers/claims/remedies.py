"""Suggest repairs for a refuted lone claim (one outside any document).

`find_remedies` tries one more assumption, a small edit to one side, and another relation sign.
For example, `A^T = A` holds if "A is symmetric" is assumed. `find_conditions` tries a bound such
as ν > 2, for a claim that fails only where a moment does not exist. A *link* is one relation of a
chain: `a = b ≤ c` has two.

To try a new assumption, yield it from `_candidates`. To try a new bound, see `_bounds_to_try`.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice, product
from typing import cast

from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.repair.edit import Edit, Slip, material_of
from sharpen_sym.checking.repair.search import EditableSide, stages
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.conditions import relation
from sharpen_sym.expr.parsing import latex_tree
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.numerics.work import TooCostly, Work
from sharpen_sym.papers.claims.deciding import NO_MOMENT, WORK_PER_SECOND, links_of, on_link
from sharpen_sym.papers.claims.posing import posed
from sharpen_sym.papers.claims.resolver import is_family
from sharpen_sym.papers.claims.stipulations import Stipulations
from sharpen_sym.results.claim import Assumption, Attribution, ObjectClaim, as_relation
from sharpen_sym.results.verdict import Repair, Status
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.tree import Node

_QUICK_CASES = 12  # This many random cases reject nearly every wrong candidate.
_SETTING_UP = 60
_REVERSED = dict(zip("<≤>≥≺⪯≻⪰", ">≥<≤≻⪰≺⪯", strict=True))
_WEAKENED = dict(zip("<>≺≻", "≤≥⪯⪰", strict=True))
_LEFT, _RIGHT = 0, 2  # the positions of the sides in the args of a link
Candidate = tuple[list[Assumption], str]


def find_remedies(claim: ObjectClaim, seconds: float) -> list[Repair]:
    """Return at most one repair of each kind, for the first link that is refuted."""
    said, allowed = Stipulations(claim), int(seconds * WORK_PER_SECOND)
    with precision():
        for link in links_of(claim.tree):
            if on_link(link, said, Work(allowed)).status is Status.REFUTED:
                link = said.meaning.in_factors(link)
                searches = (
                    _assumed(replace(claim, tree=link), said, Work(allowed // 2)),
                    _edited(link, said, Work(allowed)),
                    _with_another_sign(link, said, Work(allowed // 2)),
                )
                return [repair for search in searches for repair in islice(search, 1)]
    return []


def _size(link: Node) -> int:
    return sum(1 for _ in link.walk())


def _holds(link: Node, said: Stipulations, work: Work) -> bool:
    """Whether the link passes a quick check and then a full one, if any work is left."""
    work.left -= max(_SETTING_UP, 2 * _size(link))
    if work.left <= 0 or not on_link(link, said, work, _QUICK_CASES).status.holds:
        return False
    return on_link(link, said, Work(WORK_PER_SECOND)).status.holds


def _with_another_sign(link: Node, said: Stipulations, work: Work) -> Iterator[Repair]:
    left, sign, right = link.args
    if sign.text == "=":
        others = "≤≥"
    else:
        others = _WEAKENED.get(sign.text, "") + _REVERSED.get(sign.text, "")
    for other in others:
        if _holds(edited := s.RelationChain(left, s.Sign(text=other), right), said, work):
            yield Repair(as_relation(edited), f"{sign.text} is {other}")


class _ClaimSide(EditableSide):
    """Tries edits on one side of a link. `position` is `_LEFT` or `_RIGHT`."""

    def __init__(self, link: Node, position: int, said: Stipulations, work: Work) -> None:
        left, _, right = link.args
        node, other = (left, right) if position == _LEFT else (right, left)
        sizes = sorted({size.stem.letter for pair in said.sizes.values() for size in pair} - {""})
        has_arrays = bool(said.meaning.arrays) or any(map(queries.is_bold, link.walk()))
        has_arrays |= any(part.name == "transpose" for part in said.term(left).walk())
        material = material_of(node, other, said.meaning, has_arrays, sizes)
        super().__init__(node, replace(material, carried=frozenset()))
        self.link, self.position, self.said, self.work = link, position, said, work

    def term(self, node: Node) -> Term:
        return self.said.term(node)

    def spend(self, work: int) -> None:
        self.work.spend(work + _size(self.link) // 2)  # The whole claim is read again.

    def edited(self, edit: Edit) -> Node:
        args = [*self.link.args]
        args[self.position] = edit.side
        return self.link.having(*args)

    def edits(self, kinds: Sequence[Slip]) -> Iterator[Edit]:
        _, sign, _ = self.link.args
        # Almost any edit that moves one side far enough would make an inequality true.
        if sign.text in _REVERSED:
            kinds = [kind for kind in kinds if kind in (Slip.TRANSPOSE, Slip.ORDER)]
        for edit in super().edits(kinds):
            parent, position = edit.parent
            is_transpose = type(parent) is s.Sup and self.said.meaning.transposes(*parent.args)
            if not (is_transpose and position):
                yield edit

    def holds(self, edit: Edit, term: Term) -> bool:
        left, _, right = self.link.args
        before = (self.term(left), self.term(right))
        other = self.term(right if self.position == _LEFT else left)
        is_trivial = term is other and not _is_multiplied_out(term, before)
        return not is_trivial and _holds(self.edited(edit), self.said, self.work)


def _edited(link: Node, said: Stipulations, work: Work) -> Iterator[Repair]:
    right, left = (_ClaimSide(link, position, said, work) for position in (_RIGHT, _LEFT))
    with suppress(TooCostly):
        for side, kinds in stages(right, left):
            for edit in side.fixes(kinds):
                where = "right" if side is right else "left"
                words = f"{as_written(edit.node)} on the {where} is {as_written(edit.change.new)}"
                yield Repair(as_relation(side.edited(edit)), words)


def _is_multiplied_out(side: Term, written: tuple[Term, ...]) -> bool:
    """Whether the written sides are this product of powers or transposes, in any order.

    SymPy turns (AB)⁻¹ into B⁻¹A⁻¹ at once, so such a step has identical sides when it is correct.
    """
    is_reordered = all(type(each) is t.Times and {*each.args} == {*side.args} for each in written)
    return is_reordered and all(type(f) is t.Power or f.name == "transpose" for f in side.args)


def _assumed(claim: ObjectClaim, said: Stipulations, work: Work) -> Iterator[Repair]:
    for more, words in _candidates(claim.tree, said):
        if work.left <= 0:
            return
        stronger = Stipulations(replace(claim, assumptions=(*claim.assumptions, *more)))
        if _holds(claim.tree, stronger, work):
            yield Repair(as_relation(claim.tree), words)


def _attributed(group: tuple[Node, ...], trait: Trait, *given: Node) -> Candidate:
    """Return the assumption that these names have the trait, and its wording."""
    *firsts, last = map(as_written, group)
    subject = f"{', '.join(firsts)} and {last}" if firsts else last
    verb = "are" if firsts or trait is Trait.INDEPENDENT else "is"
    words = f"{subject} {verb} {trait}"
    words += "".join(f" given {as_written(each)}" for each in given)
    return [Attribution(group, frozenset([trait]), given=given)], words


def _groups(names: list[Node]) -> list[tuple[Node, ...]]:
    """Return each name alone, each pair, and all the names together."""
    counts = sorted({1, 2, len(names)} - {0})
    return [group for count in counts for group in combinations(names, count)]


def _candidates(link: Node, said: Stipulations) -> Iterator[Candidate]:
    """Yield the assumptions that might make the link hold, weakest first."""
    try:
        setting = posed(link, said)[0].situation.setting
    except (Nonconforming, Unsupported):
        return
    nodes = sorted(filter(queries.is_name, said.meaning.written), key=repr)
    names = {symbol.stem: node for node in nodes if (symbol := said.meaning.symbol(node))}

    def named(stems: Container[Stem]) -> list[Node]:
        return [node for stem, node in names.items() if stem in stems]

    # A skew-symmetric matrix that is symmetric is 0.
    squares = named({*setting.shapes.squares} - said.having(Trait.SKEW))
    yield from (_attributed(group, Trait.SYMMETRIC) for group in _groups(squares))
    # An orthogonal or idempotent matrix that is definite is I.
    special = named(said.having(Trait.ORTHOGONAL) | said.having(Trait.IDEMPOTENT))
    for group in _groups([name for name in squares if name not in special]):
        yield from (_attributed(group, trait) for trait in (Trait.SEMIDEFINITE, Trait.DEFINITE))
    for name in named({p.operand.stem for p in setting.parts if p.name == "pseudoinverse"}):
        yield from (_attributed((name,), r) for r in (Trait.FULL_COLUMN_RANK, Trait.FULL_ROW_RANK))
    slots = {part.variable.stem for part in setting.parts if type(part) is t.Slot}
    random = named(setting.random | slots)
    groups = [group for group in _groups(random) if len(group) > 1 or is_family(group[0])]
    yield from (_attributed(group, Trait.INDEPENDENT) for group in groups)
    for group, other in product(groups, random):
        if other not in group:
            yield _attributed(group, Trait.INDEPENDENT, other)
    functions = {part.function.stem for part in setting.parts if type(part) is t.Call}
    for name in named(functions - setting.definitions.keys()):
        yield from (_attributed((name,), trait) for trait in (Trait.CONVEX, Trait.CONCAVE))
    taken = {*setting.shapes.ranks, *setting.counts, *setting.indices, *slots, *functions}
    for name in named({each.stem for side in setting.sides for each in t.free(side)} - taken):
        condition = s.RelationChain(name, s.Sign(text=">"), s.Number(text="0"))
        yield [condition], as_written(condition)


# The repair of a claim that fails only where a moment does not exist: a bound such as ν > 2.

_ORDERS = range(1, 9)


def find_conditions(claim: ObjectClaim, seconds: float) -> list[Repair]:
    """Return the weakest bound found that makes the claim hold, or an empty list."""
    said, work = Stipulations(claim), Work(int(seconds * WORK_PER_SECOND))
    if not any(type(fact) is facts.Follows for fact in said.facts):
        return []
    with precision():
        for link in links_of(claim.tree):
            if NO_MOMENT not in on_link(link, said, work).reason:
                continue
            for condition in dict.fromkeys(_bounds_to_try(claim, said)):
                stronger = Stipulations(replace(claim, assumptions=(*claim.assumptions, condition)))
                if on_link(link, stronger, work).status.holds:
                    return [Repair(as_relation(link), as_written(condition))]
    return []


def _bounds_to_try(claim: ObjectClaim, said: Stipulations) -> Iterator[Node]:
    """Yield bounds under which the moments of the assumed distributions may exist."""
    formulas = (each.args for each in claim.assumptions if isinstance(each, Node))
    laws = (right for _, sign, right in formulas if sign.text == "~")
    for law in laws:
        pdf, parameters = said.meaning.law(law, t.ARGUMENT), _parameters(law)
        if pdf is None or len(parameters) != len(cast(t.Pdf, pdf).parameters):
            continue
        texts = [as_latex(p) if queries.is_name(p) else f"({as_latex(p)})" for p in parameters]
        family = families().get(pdf.name)
        if family and family.generating:
            for name in _in_exponents(claim.tree, said):
                yield latex_tree(family.generating.format(*texts, t=as_latex(name)))
        for order, parameter in product(_ORDERS, filter(queries.is_name, parameters)):
            yield relation(parameter, ">", s.Number(text=str(order)))


def _parameters(law: Node) -> list[Node]:
    """Return the parameters of a distribution as written, such as the ν of t(ν) or t_ν."""
    if isinstance(law, s.Applied):
        return queries.items(law.bracket.inner)
    return [node.script for node in law.walk() if isinstance(node, s.Sub)][:1]


def _in_exponents(chain: Node, said: Stipulations) -> Iterator[Node]:
    """Yield the non-random names in an exponent inside a mean, such as the t of E[exp(tX)]."""
    parts = [part for side in chain.args[::2] for part in said.term(side).walk()]
    bodies = [part.body for part in parts if type(part) is t.Mean]
    powers = [p for body in bodies for p in body.walk() if p.name == "exp" or type(p) is t.Power]
    symbols = {each for power in powers for each in t.symbols(facts.last_arg(power))}
    for node in filter(queries.is_name, chain.walk()):
        symbol = said.meaning.symbol(node)
        if symbol in symbols and queries.core(node).text not in said.meaning.random:
            yield node
