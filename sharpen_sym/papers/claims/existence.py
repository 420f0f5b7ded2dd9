"""The repair of a claim that fails only where a moment does not exist: a bound such as ν > 2."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from sharpen_sym.catalog.distributions import families
from sharpen_sym.checking.worlds.balls import precision
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.conditions import relation
from sharpen_sym.expr.parsing import latex_tree
from sharpen_sym.numerics.work import Work
from sharpen_sym.papers.claims.deciding import NO_MOMENT, WORK_PER_SECOND, links_of, on_link
from sharpen_sym.papers.claims.stipulations import Stipulations
from sharpen_sym.results.object_claim import ObjectClaim, as_relation
from sharpen_sym.results.verdict import Repair
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_latex, as_written
from sharpen_sym.syntax.tree import Node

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
            for condition in dict.fromkeys(_candidates(claim, said)):
                stronger = Stipulations(replace(claim, assumptions=(*claim.assumptions, condition)))
                if on_link(link, stronger, work).status.holds:
                    return [Repair(as_relation(link), as_written(condition))]
    return []


def _candidates(claim: ObjectClaim, said: Stipulations) -> Iterator[Node]:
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
