"""Make a step computable: give a value to its expectations, functions and open integrals."""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.printing import as_text
from sharpen_sym.reading.latex.calls import given
from sharpen_sym.reading.latex.data import join_data
from sharpen_sym.refereeing import probability
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.shapes import binders, calls, is_call, split_given, unknowns
from sharpen_sym.refereeing.steps import Chain

_MOST = 8
_DENSITY = re.compile(r"p|P|Pr|f|pi")


@dataclass(frozen=True)
class Instance:
    """A relation that can be evaluated, and how it came from the step."""

    relation: sp.Basic
    notes: tuple[str, ...] = ()
    domain: Domain = field(default_factory=Domain)
    generic: bool = False  # it holds a function or random variable that the step leaves arbitrary
    sampled: bool = False  # one example stands in for that, so nothing is proved
    far_fetched: bool = False  # worth trying, but its failure would show nothing
    functions: tuple[frozenset[str], ...] = (frozenset(), frozenset())  # the examples, by side

    def changed(self, relation: sp.Basic, note: str, *, sampled: bool = False) -> "Instance":
        notes = (*self.notes, note)
        return replace(self, relation=relation, notes=notes, sampled=self.sampled or sampled)

    @property
    def unknowns(self) -> list[frozenset[str]]:
        sides = zip(self.relation.args, self.functions, strict=False)
        return [unknowns(side) | functions for side, functions in sides]


def instances(relation: sp.Basic, chain: Chain, context: Context) -> list[Instance]:
    """The ways to make a relation computable, the likeliest first."""
    found = (
        _without_calls(third)
        for relation, notes, domain, sampled in probability.readings(relation, chain, context)
        for second in _open_integrals(Instance(relation, notes, domain, sampled, sampled))
        for third in _conditionals(second)
    )
    return [replace(each, relation=join_data(each.relation)) for each in islice(found, _MOST)]


def _is_open(node: sp.Basic) -> bool:
    return isinstance(node, sp.Integral) and len(node.limits[0]) == 1


def _open_integrals(instance: Instance) -> Iterator[Instance]:
    """An integral without limits is over an unsaid range, or else it is an antiderivative."""
    relation = instance.relation
    found = [list(filter(_is_open, written.nodes(side))) for side in relation.args[:2]]
    if not any(found):
        yield instance
        return

    def closed(close: Callable[[sp.Expr, sp.Symbol], sp.Expr]) -> sp.Basic:
        return written.transform(
            relation, lambda n: close(n.function, n.variables[0]) if _is_open(n) else n
        )

    def between(low: sp.Expr, high: sp.Expr | None) -> sp.Basic:
        return closed(
            lambda f, x: written.build(sp.Integral, [f, (x, low, x if high is None else high)])
        )

    variables = {node.variables[0] for side in found for node in side}
    # Whatever holds for every measure holds for one on three points.
    summed = closed(_over_three_points)
    if len(variables) == 1 and (x := min(variables)).name in written.names(summed):
        if all(x.name in unknowns(side) for side in relation.args[:2]):
            sides = [sp.Derivative(side, x) for side in between(sp.S.Half, None).args[:2]]
            note = "the integrals are antiderivatives, so the derivatives of the sides are compared"
            yield instance.changed(written.build(relation.func, sides), note)
        return
    if all(found):
        note = "integrals without limits are tried as sums over three points"
        yield replace(instance.changed(summed, note, sampled=True), generic=True)
    if not calls(relation) and sum(map(len, found)) <= 2 and len(variables) == 1:
        for low, high in ((-sp.oo, sp.oo), (sp.S.Zero, sp.oo), (sp.S.Zero, sp.S.One)):
            note = f"integrals without limits run from {low} to {high}"
            yield replace(instance.changed(between(low, high), note), far_fetched=True)


def _over_three_points(body: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    point = written.multiply(sp.Rational(4, 17), variable)
    return written.build(sp.Sum, [written.substitute(body, {variable: point}), (variable, 1, 3)])


def _conditionals(instance: Instance) -> Iterator[Instance]:
    """The rules of probability follow once p(a | b) is p(a, b)/p(b), in any order."""
    yield instance

    def as_ratio(node: sp.Basic) -> sp.Basic:
        if not (is_call(node) and _DENSITY.fullmatch(node.name)):
            return node
        before, after = split_given(node)
        top, bottom = (
            node.func(*sorted(args, key=str)) if args else 1 for args in (before + after, after)
        )
        return written.divide(top, bottom) if after else top

    if instance.relation.has(given):
        relation = written.transform(instance.relation, as_ratio)
        if relation != instance.relation:
            yield replace(instance.changed(relation, "p(a | b) = p(a, b)/p(b)"), far_fetched=True)


def _without_calls(instance: Instance) -> Instance:
    """A call is a number of its own, unless a sum, integral or derivative moves its argument."""
    relation = instance.relation
    if not (found := calls(relation)):
        return instance
    bound = binders(relation)
    varying = {call.name for call in found if bound & written.names(call)}

    def fill(node: sp.Basic) -> sp.Basic:
        if not is_call(node):
            return node
        if node.name in varying and (
            bound & written.names(node) or not _DENSITY.fullmatch(node.name)
        ):
            return _example(node)
        return sp.Symbol(call_name(node))

    sides = relation.args[:2]
    functions = tuple(frozenset(_label(c) for c in calls(s) if c.name in varying) for s in sides)
    instance = replace(instance, generic=True, functions=functions)
    if not varying:
        return replace(instance, relation=written.transform(relation, fill))
    note = f"{', '.join(sorted(varying))}: one smooth positive function stands in for each"
    return instance.changed(written.transform(relation, fill), note, sampled=True)


def call_name(call: sp.Basic) -> str:
    """In square brackets, since SymPy's `Subs` confuses things that print alike."""
    before, after = (", ".join(map(_spelled, args)) for args in split_given(call))
    return f"{call.name}[{before}{' | ' * bool(after)}{after}]"


def _spelled(arg: sp.Basic) -> str:
    """The same for `a + b` as for `b + a`."""
    simple = isinstance(arg, sp.Expr) and not any(p.exp.args for p in arg.atoms(sp.Pow))
    return as_text(written.evaluated(arg) if simple else arg).replace("[", "_").replace("]", "")


def _label(call: sp.Basic) -> str:
    """p(x, y) and p(x | y) are different functions."""
    return f"{call.name}[{'|'.join(', '.join('·' * len(a)) for a in split_given(call) if a)}]"


def _example(call: sp.Basic) -> sp.Expr:
    """A positive function with light tails, which differs from one name to the next."""
    before, after = split_given(call)
    parts = [p for arg in before + after for p in (arg.args if arg.is_Relational else [arg])]
    parts = [part for part in parts if isinstance(part, sp.Expr)]
    terms = []
    for position, part in enumerate(parts):
        seed = zlib.crc32(f"{_label(call)} {position}".encode())
        centred = written.add(part, sp.Rational(seed % 89 - 44, 47))
        terms.append(
            written.multiply(sp.Rational(11 + seed % 13, 97), written.power(centred, sp.Integer(2)))
        )
    spread = written.add(*terms)
    height = written.add(sp.Rational(1, 3), written.multiply(sp.Rational(1, 5), spread))
    return written.multiply(height, written.build(sp.exp, [written.negate(spread)]))
