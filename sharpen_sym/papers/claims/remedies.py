"""Repairs of a refuted lone claim: one of the referee's edits, or one more assumption."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import combinations, islice, product

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.checking.worlds.frame import Work
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import Stem, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.papers.claims.deciding import WORK_PER_SECOND, links_of, on_link
from sharpen_sym.papers.claims.posing import posed
from sharpen_sym.papers.claims.resolver import is_family
from sharpen_sym.papers.claims.stipulations import Stipulations
from sharpen_sym.papers.faults import slips
from sharpen_sym.papers.faults.material import material_of
from sharpen_sym.papers.steps.edit import OF_SYMBOLS, Edit, Slip
from sharpen_sym.papers.steps.likeness import is_idle
from sharpen_sym.results.object_claim import Assumption, Attribution, ObjectClaim, as_relation
from sharpen_sym.results.verdict import Repair, Status
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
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


def _edited(link: Node, said: Stipulations, work: Work) -> Iterator[Repair]:
    def idleness(sides: tuple[Term, ...]) -> int:
        return sum(is_idle(part) for side in sides for part in side.walk())

    seen = {written := tuple(map(said.term, link.args[::2]))}
    left, sign, right = link.args
    size = _size(link)
    for where, edit in _edits(link, said):
        work.left -= size // 2  # The whole claim is read again.
        if work.left <= 0:
            return
        pair = (left, edit.side) if where == "right" else (edit.side, right)
        edited = s.RelationChain(pair[0], sign, pair[1])
        sides = tuple(map(said.term, edited.args[::2]))
        is_empty = sides[0] is sides[1] and not _is_multiplied_out(sides[0], written)
        if sides not in seen and not is_empty and idleness(sides) <= idleness(written):
            seen.add(sides)
            if _holds(edited, said, work):
                words = f"{as_written(edit.node)} on the {where} is {as_written(edit.change.new)}"
                yield Repair(as_relation(edited), words)


def _is_multiplied_out(side: Term, written: tuple[Term, ...]) -> bool:
    """SymPy turns (AB)⁻¹ into B⁻¹A⁻¹ at once, so a right step has the same two sides."""
    is_reordered = all(type(each) is t.Times and {*each.args} == {*side.args} for each in written)
    return is_reordered and all(type(f) is t.Power or f.name == "transpose" for f in side.args)


def _edits(link: Node, said: Stipulations) -> list[tuple[str, Edit]]:
    """Each with its side. Those that bring no symbol in come first."""
    left, sign, right = link.args
    letters = sorted({size.stem.letter for pair in said.sizes.values() for size in pair} - {""})
    has_arrays = bool(said.meaning.arrays) or any(map(queries.is_bold, link.walk()))
    has_arrays |= any(part.name == "transpose" for part in said.term(left).walk())
    found = []
    for where, side, other_side in (("right", right, left), ("left", left, right)):
        material = material_of(side, other_side, said.meaning, has_arrays, letters)
        for edit in slips.edits(side, replace(material, carried=frozenset())):
            change = edit.change
            # An inequality has slack, which almost any edit in its favour would only widen.
            if sign.text in _REVERSED and change.slip not in (Slip.TRANSPOSE, Slip.ORDER):
                continue
            if edit.path and edit.path[-1][1] and _is_transpose(edit.path[-1][0], said):
                continue
            turn = change.slip in OF_SYMBOLS, side is left, change.old is None, change.slip.value
            found.append((turn, where, edit))
    return [each[1:] for each in sorted(found, key=lambda each: each[0])]


def _is_transpose(node: Node, said: Stipulations) -> bool:
    return isinstance(node, s.Sup) and said.meaning.transposes(*node.args)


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
