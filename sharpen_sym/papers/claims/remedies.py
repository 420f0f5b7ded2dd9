"""Repairs of a refuted lone claim: a small edit, one more assumption, or a bound."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice, product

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

_GLANCE = 12  # So many worlds dismiss nearly every wrong candidate.
_SETTING_UP = 60
_REVERSED = dict(zip("<≤>≥≺⪯≻⪰", ">≥<≤≻⪰≺⪯", strict=True))
_WEAKENED = dict(zip("<>≺≻", "≤≥⪯⪰", strict=True))
Candidate = tuple[list[Assumption], str]


def find_remedies(claim: ObjectClaim, seconds: float) -> list[Repair]:
    """The first of each kind that is found."""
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
    work.left -= max(_SETTING_UP, 2 * _size(link))
    if work.left <= 0 or not on_link(link, said, work, _GLANCE).status.holds:
        return False
    return on_link(link, said, Work(WORK_PER_SECOND)).status.holds


def _with_another_sign(link: Node, said: Stipulations, work: Work) -> Iterator[Repair]:
    left, sign, right = link.args
    others = (
        "≤≥" if sign.text == "=" else _WEAKENED.get(sign.text, "") + _REVERSED.get(sign.text, "")
    )
    for other in others:
        if _holds(edited := s.RelationChain(left, s.Sign(text=other), right), said, work):
            yield Repair(as_relation(edited), f"{sign.text} is {other}")


class _ClaimSide(EditableSide):
    """The left side of a link, at `position` 0 of its args, or the right one at 2."""

    def __init__(self, link: Node, position: int, said: Stipulations, work: Work) -> None:
        node, other = link.args[position], link.args[2 - position]
        sizes = sorted({size.stem.letter for pair in said.sizes.values() for size in pair} - {""})
        has_arrays = bool(said.meaning.arrays) or any(map(queries.is_bold, link.walk()))
        has_arrays |= any(part.name == "transpose" for part in said.term(link.args[0]).walk())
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
        # An inequality has slack, which almost any edit in its favour would only widen.
        if sign.text in _REVERSED:
            kinds = [kind for kind in kinds if kind in (Slip.TRANSPOSE, Slip.ORDER)]
        for edit in super().edits(kinds):
            parent, position = edit.parent
            is_transpose = type(parent) is s.Sup and self.said.meaning.transposes(*parent.args)
            if not (is_transpose and position):
                yield edit

    def holds(self, edit: Edit, term: Term) -> bool:
        before = tuple(map(self.term, self.link.args[::2]))
        other = self.term(self.link.args[2 - self.position])
        is_empty = term is other and not _is_multiplied_out(term, before)
        return not is_empty and _holds(self.edited(edit), self.said, self.work)


def _edited(link: Node, said: Stipulations, work: Work) -> Iterator[Repair]:
    right, left = (_ClaimSide(link, position, said, work) for position in (2, 0))
    with suppress(TooCostly):
        for side, kinds in stages(right, left):
            for edit in side.fixes(kinds):
                where = "right" if side is right else "left"
                words = f"{as_written(edit.node)} on the {where} is {as_written(edit.change.new)}"
                yield Repair(as_relation(side.edited(edit)), words)


def _is_multiplied_out(side: Term, written: tuple[Term, ...]) -> bool:
    """SymPy turns (AB)⁻¹ into B⁻¹A⁻¹ at once, so a right step has the same two sides."""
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
    *firsts, last = map(as_written, group)
    verb = "are" if group[1:] or trait is Trait.INDEPENDENT else "is"
    words = f"{', '.join(firsts)} and " * bool(firsts) + f"{last} {verb} {trait}"
    words += "".join(f" given {as_written(each)}" for each in given)
    return [Attribution(group, frozenset([trait]), given=given)], words


def _groups(names: list[Node]) -> list[tuple[Node, ...]]:
    counts = sorted({1, 2, len(names)} - {0})
    return [group for count in counts for group in combinations(names, count)]


def _candidates(link: Node, said: Stipulations) -> Iterator[Candidate]:
    """Weakest first."""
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
    for name in named({p.args[0].stem for p in setting.parts if p.name == "pseudoinverse"}):
        yield from (_attributed((name,), r) for r in (Trait.FULL_COLUMN_RANK, Trait.FULL_ROW_RANK))
    slots = {part.args[0].stem for part in setting.parts if type(part) is t.Slot}
    random = named(setting.random | slots)
    groups = [group for group in _groups(random) if group[1:] or is_family(group[0])]
    yield from (_attributed(group, Trait.INDEPENDENT) for group in groups)
    for group, other in product(groups, random):
        yield from [_attributed(group, Trait.INDEPENDENT, other)] * (other not in group)
    functions = {part.args[0].stem for part in setting.parts if type(part) is t.Call}
    for name in named(functions - setting.definitions.keys()):
        yield from (_attributed((name,), trait) for trait in (Trait.CONVEX, Trait.CONCAVE))
    taken = {*setting.shapes.ranks, *setting.counts, *setting.indices, *slots, *functions}
    for name in named({each.stem for side in setting.sides for each in t.free(side)} - taken):
        condition = s.RelationChain(name, s.Sign(text=">"), s.Number(text="0"))
        yield [condition], as_written(condition)


# The repair of a claim that fails only where a moment does not exist: a bound such as ν > 2.

_ORDERS = range(1, 9)


def find_conditions(claim: ObjectClaim, seconds: float) -> list[Repair]:
    """The weakest bound that is found to mend the claim, if there is one."""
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
    laws = (f.args[2] for f in claim.assumptions if isinstance(f, Node) and f.args[1].text == "~")
    for law in laws:
        pdf, parameters = said.meaning.law(law, t.ARGUMENT), _parameters(law)
        if pdf is None or len(parameters) != len(pdf.args[1:]):
            continue
        texts = [as_latex(p) if queries.is_name(p) else f"({as_latex(p)})" for p in parameters]
        family = families().get(pdf.name)
        if family and family.generating:
            for name in _in_exponents(claim.tree, said):
                yield latex_tree(family.generating.format(*texts, t=as_latex(name)))
        for order, parameter in product(_ORDERS, filter(queries.is_name, parameters)):
            yield relation(parameter, ">", s.Number(text=str(order)))


def _parameters(law: Node) -> list[Node]:
    """As they are written, in t(ν) or in t_ν."""
    if isinstance(law, s.Applied):
        return queries.items(law.args[1].args[0])
    return [node.args[1] for node in law.walk() if isinstance(node, s.Sub)][:1]


def _in_exponents(chain: Node, said: Stipulations) -> Iterator[Node]:
    """The t of E[exp(tX)]."""
    parts = [part for side in chain.args[::2] for part in said.term(side).walk()]
    bodies = [part.args[1] for part in parts if type(part) is t.Mean]
    powers = [p for body in bodies for p in body.walk() if p.name == "exp" or type(p) is t.Power]
    symbols = {each for power in powers for each in t.symbols(power.args[-1])}
    for node in filter(queries.is_name, chain.walk()):
        symbol = said.meaning.symbol(node)
        if symbol in symbols and queries.core(node).text not in said.meaning.random:
            yield node
