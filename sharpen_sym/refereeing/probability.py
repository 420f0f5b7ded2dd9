"""Expectations, variances and densities: under the stated distribution, or on an example."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice, product

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.reading.latex.calls import given
from sharpen_sym.refereeing import laws
from sharpen_sym.refereeing.context import Context
from sharpen_sym.refereeing.laws import Law, variable_key
from sharpen_sym.refereeing.shapes import calls, is_call, stem
from sharpen_sym.refereeing.steps import Chain

Mean = Callable[[sp.Expr], sp.Expr]
# The relation, what was assumed, its domain, and whether an example stands in for any variable.
Reading = tuple[sp.Basic, tuple[str, ...], Domain, bool]

_OUTCOMES = sp.Integer(3)
_TWO = sp.Integer(2)
_LOOKS_RANDOM = re.compile(r"[A-MO-Z](_.*)?|(var)?epsilon(_.*)?|.*_(hat|bar|tilde)(_.*)?")


def _covariance(mean: Mean, x: sp.Expr, y: sp.Expr) -> sp.Expr:
    return written.subtract(mean(written.multiply(x, y)), written.multiply(mean(x), mean(y)))


def _variance(mean: Mean, x: sp.Expr) -> sp.Expr:
    return written.subtract(mean(written.power(x, _TWO)), written.power(mean(x), _TWO))


def _deviation(mean: Mean, x: sp.Expr) -> sp.Expr:
    return written.power(_variance(mean, x), sp.S.Half)


def _correlation(mean: Mean, x: sp.Expr, y: sp.Expr) -> sp.Expr:
    spread = written.multiply(_deviation(mean, x), _deviation(mean, y))
    return written.divide(_covariance(mean, x, y), spread)


_MOMENTS: dict[tuple[str, int], Callable[..., sp.Expr]] = {
    ("e", 1): lambda mean, x: mean(x),
    ("var", 1): _variance,
    ("sd", 1): _deviation,
    ("cov", 2): _covariance,
    ("corr", 2): _correlation,
}


def _moment(node: sp.Basic) -> Callable[..., sp.Expr] | None:
    if (
        not is_call(node)
        or node.name == "e"
        or any(a.func == given or not isinstance(a, sp.Expr) for a in node.args)
    ):
        return None
    return _MOMENTS.get((stem(node.name).lower(), len(node.args)))


def readings(relation: sp.Basic, chain: Chain, context: Context) -> Iterator[Reading]:
    found = calls(relation)
    if not found:
        yield relation, (), Domain(), False
        return
    moments = [call for call in found if _moment(call)]
    random = _random_variables(moments, context)
    mentioned = {variable_key(x) for call in found for x in call.atoms(sp.Symbol, sp.Indexed)}
    mentioned |= {call.name.partition("_")[2] for call in found}
    stated = {
        name: options for name in sorted(mentioned) if (options := context.laws_of(name, chain))
    }
    kinds = [laws.density_laws(call) for call in found]
    seen = set()
    choices = product(range(max(map(len, kinds)) or 1), product(*stated.values()))
    for kind, chosen in islice(choices, 12):
        filler = _Filler(dict(zip(stated, chosen, strict=True)), kind, random)
        filled = written.transform(relation, filler.fill)
        if filled in seen:
            continue
        seen.add(filled)
        notes = tuple(f"{name} ~ {law}" for name, law in filler.used.items())
        if not any(map(_moment, calls(filled))) or not random:
            yield filled, notes, filler.domain, False
            continue
        # Independence would make any relation between covariances hold, as 0 = 0.
        covary = all(
            any(len(m.args) == 2 for m in moments if side.has(m)) for side in relation.args[:2]
        )
        for independent in (False, True)[: 1 + (1 < len(random) <= 3 and not covary)]:
            kind_of = "independent " * independent
            note = (
                f"{', '.join(sorted(random))}: {kind_of}examples with three equally likely values"
            )
            yield _on_example(filled, random, independent), (*notes, note), filler.domain, True


def _random_variables(moments: list[sp.Basic], context: Context) -> set[str]:
    found: set[str] = set()
    for arg in (arg for call in moments for arg in call.args):
        names = set(written.names(arg)) | {variable_key(e) for e in arg.atoms(sp.Indexed)}
        names = {variable_key(sp.Symbol(name)) if name in context.laws else name for name in names}
        likely = {n for n in names if n in context.random or _LOOKS_RANDOM.fullmatch(n)}
        found |= likely or (names if len(names) == 1 and not found & names else set())
    return found


def _occurrences(expr: sp.Expr, random: set[str]) -> list[sp.Expr]:
    symbols = (sp.Symbol(name) for name in written.names(expr))
    elements = (e for e in expr.atoms(sp.Indexed) if variable_key(e) in random)
    return sorted(
        [*(s for s in symbols if s.name in random or variable_key(s) in random), *elements], key=str
    )


class _Filler:
    """Replaces each call that the stated distributions explain."""

    def __init__(self, stated: Mapping[str, Law], kind: int, random: set[str]) -> None:
        self.stated, self.kind, self.random = stated, kind, random
        self.used: dict[str, Law] = {}
        self.domain = Domain()
        self.fresh = (sp.Symbol("x" + "'" * primes) for primes in count(1))

    def law_of(self, name: str) -> Law | None:
        if name in self.stated:
            self.used[name] = self.stated[name]
            self.domain &= self.stated[name].valid
        return self.stated.get(name)

    def fill(self, node: sp.Basic) -> sp.Basic:
        if not is_call(node):
            return node
        if options := laws.density_laws(node):
            law = options[min(self.kind, len(options) - 1)]
            self.domain &= law.valid
            return law.pdf(node.args[0])
        if (moment := _moment(node)) is None:
            return node if (meant := laws.meaning(node, self.law_of)) is None else meant
        variables = _occurrences(sp.Tuple(*node.args), self.random)
        # A sum over X_i has many variables, however it is written.
        summed = any(arg.has(sp.Sum, sp.Product) and arg.has(sp.Indexed) for arg in node.args)
        alone = len(variables) == 1 and not summed and self.random <= self.stated.keys()
        stated = (
            self.law_of(variable_key(variables[0])) if alone and len(self.random) == 1 else None
        )
        if stated is None:
            return node

        def mean(expr: sp.Expr) -> sp.Expr:
            return stated.mean(
                lambda x: written.substitute(expr, {variables[0]: x}), next(self.fresh)
            )

        return moment(mean, *node.args)


def _replaced(expr: sp.Expr, old: sp.Expr, new: sp.Expr) -> sp.Expr:
    """Even inside the sum that binds the index of `old`."""
    return written.transform(expr, lambda node: new if node == old else node)


def _on_example(relation: sp.Basic, random: set[str], independent: bool) -> sp.Basic:
    """Each random variable becomes data: its values at the outcomes of a small experiment."""
    fresh = (sp.Symbol(f"omega{number}") for number in count())

    def mean(expr: sp.Expr) -> sp.Expr:
        outcomes: dict[str, sp.Symbol] = {}
        for variable in _occurrences(expr, random):
            group = variable_key(variable) if independent else ""
            outcome = outcomes[group] = outcomes.get(group) or next(fresh)
            name, indices = (
                (variable.base.name, variable.indices)
                if variable.is_Indexed
                else (variable.name, ())
            )
            value = sp.IndexedBase(f"{name}(ω)")[(*indices, outcome)]
            expr = _replaced(expr, variable, value)
        for outcome in outcomes.values():
            expr = written.divide(written.build(sp.Sum, [expr, (outcome, 1, _OUTCOMES)]), _OUTCOMES)
        return expr

    return written.transform(relation, lambda n: m(mean, *n.args) if (m := _moment(n)) else n)
