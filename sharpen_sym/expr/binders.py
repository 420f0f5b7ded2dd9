"""Sums, integrals, derivatives and limits: which variable each binds, and over what."""

from sharpen_sym.expr import conventions, dots
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.symbols import SymbolResolver, data_in
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

_LIMITS = {"+": "lim+", "-": "lim-", "↓": "lim+", "↑": "lim-"}


def big(node: s.Big, naming: SymbolResolver) -> Term | None:
    below, above, body = node.args
    if node.text == "lim":
        return _limit(below, naming.term(body), naming)
    if node.text.endswith(("max", "min", "sup", "inf")):
        return _best(node, naming)
    if node.text not in ("∑", "∏"):
        return None
    term: Term | None = naming.term(body)
    if isinstance(below, s.Given) and queries.is_name(below.args[0]):  # as in `i: y_i > 0`
        member = s.RelationChain(below.args[0], s.Sign(text="∈"), s.Word(text=as_written(below)))
        return _summed(node, member, naming.term(body), naming)
    parts = queries.items(below) or _implied_index(body, naming)
    # In `i, j = 1` the range is that of both.
    start = parts[-1].args[1:] if parts and isinstance(parts[-1], s.RelationChain) else ()
    for position, part in reversed([*enumerate(parts)]):
        if term is None:
            break
        # As in `k = 1, k ≠ j`.
        if len(part.args) == 3 and any(part.args[:1] == each.args[:1] for each in parts[:position]):
            term = _only_if(naming.index(part.args[0]), part, term, node, naming)
        else:
            shared = start and queries.is_name(part) and not isinstance(above, s.Empty)
            term = _summed(node, s.RelationChain(part, *start) if shared else part, term, naming)
    return term if parts else None


def _best(node: s.Big, naming: SymbolResolver) -> Term | None:
    """The optimum over all values of one variable or index."""
    below, body = node.args[0], naming.term(node.args[2])
    kind = {"sup": "max", "inf": "min"}.get(node.text, node.text)
    is_range = isinstance(below, s.RelationChain) and below.signs == ("≤", "≤")
    index = below.sides[1] if isinstance(below, s.RelationChain) and is_range else below
    if (
        kind in ("max", "min")
        and index.text in queries.subscripts(node.args[2]) & naming.usage.indices
    ):
        ends = map(naming.term, below.args[::4]) if is_range else index_range(index.text, naming)
        return t.Ranged(naming.term(index), body, *ends, name=kind)
    if _runs_over_everything(below, naming):
        below = below.args[0]
    variable = naming.symbol(below)
    if variable is None or variable.stem.letter in naming.usage.indices:
        return None
    is_known = variable in t.free(body) and not body.has(t.Density, t.Opaque)
    is_known &= kind == node.text or body.has(t.Call)  # A supremum may lie at an end.
    return t.Extremum(variable, body, name=kind) if is_known or kind.startswith("arg") else None


def _only_if(
    variable: Term, condition: Node, body: Term, node: s.Big, naming: SymbolResolver
) -> Term:
    _, sign, bound = condition.args
    test = t.Indicator(variable, naming.term(bound), name=sign.text)
    return t.Cases(body, test, t.ZERO if node.text == "∑" else t.ONE, t.ONE)


def _implied_index(body: Node, naming: SymbolResolver) -> list[Node]:
    bound = {
        name
        for part in body.walk()
        if type(part) is s.Big
        for name in queries.letters(part.args[0])
    }
    indices = sorted(queries.subscripts(body) & naming.usage.indices - bound)
    calls = (part for part in body.walk() if isinstance(part, s.Applied))
    points = {
        call.args[1].args[0] for call in calls if call.args[0].text in conventions.PROBABILITIES
    }
    if not indices and len(points) == 1:  # as in ∑ x p(x)
        return [each for each in points if queries.is_name(each)]
    return [s.Letter(text=index) for index in indices[-1:]]


def _summed(node: s.Big, below: Node, body: Term, naming: SymbolResolver) -> Term | None:
    """One variable of a sum or product."""
    above = node.args[1]
    sides: tuple[Node, ...] = below.sides if isinstance(below, s.RelationChain) else (below,)
    signs: tuple[str, ...] = below.signs if isinstance(below, s.RelationChain) else ()
    if len(signs) == 2 and set(signs) == {"≤"}:
        low, middle, above = sides
        sides, signs = (middle, low), ("=",)
    if isinstance(sides[0], s.Listed | s.Juxtaposed) and signs in ((), ("∈",), ("=",)):
        inner: Term | None = body
        for each in reversed(sides[0].args):
            one = below.having(each, *below.args[1:]) if signs else each
            inner = inner and _summed(node, one, inner, naming)
        return inner
    variable = naming.index(sides[0])
    if not isinstance(variable, Sym) or len(sides) > 2:
        return None
    if node.text == "∑" and signs in ((), ("=",)) and (case := _case_of(variable, body, naming)):
        return t.Integral(case, body, name="∑")
    if signs == ("=",):
        if isinstance(above, s.Empty):
            return None
        return t.Ranged(variable, body, naming.term(sides[1]), naming.term(above), name=node.text)
    is_endless = signs == ("≥",) and type(above) is s.Empty
    if is_endless and not naming.is_index_of(variable, body) and not body.has(t.Density):
        return t.Ranged(variable, body, naming.term(sides[1]), t.INFINITY, name=node.text)
    if signs and not _runs_over_everything(below, naming):
        body = _only_if(variable, below, body, node, naming)
    name = variable.stem.letter
    if not signs and variable not in t.free(body):  # as in a sum over T of a term in bold T
        spelt = (each for each in t.free(body) if each.stem.letter.lower() == name.lower())
        variable = next(spelt, variable)
        if len(name) > 1:
            return None
    if isinstance(above, s.Empty) and not naming.is_index_of(variable, body):
        return t.Integral(variable, body, name="∑") if node.text == "∑" else None
    first, last = index_range(name, naming)
    last = last if isinstance(above, s.Empty) else naming.term(above)
    result = t.Ranged(variable, body, first, last, name=node.text)
    if signs and signs[0] in "≠<>" and _is_unbound(sides[1], naming):
        return t.Ranged(naming.term(sides[1]), result, first, last, name=node.text)
    return result


def _case_of(index: Term, body: Term, naming: SymbolResolver) -> Term | None:
    """The B_i of ∑ P(A | B_i) P(B_i): the cases are the values of one variable."""
    factors = [each for each in t.factors(body) if isinstance(each, t.Density)]
    slots = [slot for each in factors for slot in each.args[1].args if type(slot) is t.Slot]
    cases = {slot.args[1] for slot in slots if index in slot.args[1].args}
    if len(cases) != 1 or not isinstance(case := cases.pop(), Sym):
        return None
    others = {slot.args[0] for each in factors for given in each.args[1:] for slot in given.args}
    is_only_use = index not in body.rewritten(lambda p: t.ONE if p is case else p).walk()
    is_marginal = len(slots) > 1 and any(each.stem != case.stem for each in others)
    is_prior = len(others) == 1 and s.Given in map(type, naming.tree.walk())  # beside such a sum
    return case if is_only_use and (is_marginal or is_prior) else None


def _is_everything(values: Node) -> bool:
    marks = {part.text for part in values.walk()}
    return bool(marks & {"cal", "bb", "Ω", "Θ"})


def _runs_over_everything(member: Node, naming: SymbolResolver) -> bool:
    """As x ∈ 𝒳 does. But for an index n, the 𝒞_k of n ∈ 𝒞_k is one class among several."""
    if not (isinstance(member, s.RelationChain) and member.signs == ("∈",)):
        return False
    variable, values = member.sides
    is_class = variable.text in naming.usage.indices and s.Sub in map(type, values.walk())
    return _is_everything(values) and not is_class


def _is_unbound(index: Node, naming: SymbolResolver) -> bool:
    """Whether nothing else accounts for the j of `i ≠ j`, so that the sum is over pairs."""
    if not isinstance(index, s.Letter) or index.text not in naming.usage.indices:
        return False
    first = naming.tree.args[0] if isinstance(naming.tree, s.RelationChain) else naming.tree
    if index.text in queries.letters(first) and not any(type(p) is s.Big for p in first.walk()):
        return False
    ranges = (part.args[0] for part in naming.tree.walk() if isinstance(part, s.Big))
    return not any(
        (below.args[0] if isinstance(below, s.RelationChain) else below) == index
        for below in ranges
    )


def index_range(
    index: str, naming: SymbolResolver, usual: tuple[Node, Node] | None = None
) -> tuple[Term, Term]:
    """As the statement gives it, or else the document."""
    for node in naming.tree.walk():
        match node:
            case s.Big((s.RelationChain((name, s.Sign(text="="), first)), last, _)) if (
                name.text == index
            ):
                if not isinstance(last, s.Empty) and not _needs_a_range(first, last):
                    return naming.term(first), naming.term(last)
    first, last = usual or naming.usage.ranges.get(index, (s.Number(text="1"), s.Letter(text="n")))
    if last.text == "∞" or index in queries.letters(last) or _needs_a_range(first, last):
        return t.ONE, t.letter("n")
    return naming.term(first), naming.term(last)


def _needs_a_range(*ends: Node) -> bool:
    """As an average or a sum does, which then cannot be what gives the range."""
    return any(part.text in ("bar", "∑", "∏") for end in ends for part in end.walk())


def mean_of_data(bar: Sym, naming: SymbolResolver) -> Term | None:
    """The average that x̄, ȳ_i or ȳ_{·j} stands for, if the letter has data."""
    name = bar.stem.letter
    indices = data_in(naming.tree, naming.usage).get(name, ())
    if len(indices) <= len(bar.args):
        indices = naming.usage.data.get(name, ())
    if not indices and not bar.args and name.isupper():
        indices = ("i",)
    if (
        len(indices) <= len(bar.args)
        or bar.stem.below.strip("·.∙•")
        or not set(indices) <= naming.usage.indices
    ):
        return None
    known = [index for index in indices if t.letter(index) in bar.args]
    if len(known) != len(bar.args):
        known = list(indices[: len(bar.args)])
    dummies = {index: t.letter(f"{index}″") for index in indices if index not in known}
    given = dict(zip(known, bar.args, strict=True)) | dummies
    stem = bar.stem.without("bar")._replace(below="", arity=len(indices))
    total: Term = Sym(*(given[index] for index in indices), stem=stem)
    count: Term = t.ONE
    renamed: dict[Term, Term] = {t.letter(index): value for index, value in given.items()}
    usual = naming.usage.runs.get(name) if len(indices) == 1 else None
    ranges = {
        dummy: [end.replaced(renamed) for end in index_range(index, naming, usual)]
        for index, dummy in dummies.items()
    }
    # An index whose range depends on another is summed first.
    for dummy in sorted(ranges, key=lambda d: not any(o in t.free(ranges[d][1]) for o in ranges)):
        total, count = (t.Ranged(dummy, body, *ranges[dummy], name="∑") for body in (total, count))
    return t.Quotient(total, count)


def _limit(below: Node, body: Term, naming: SymbolResolver) -> Term | None:
    if not isinstance(below, s.RelationChain) or len(below.sides) != 2:
        return None
    variable, (target, sign) = naming.term(below.sides[0]), _sided(below.sides[1])
    if type(variable) is not Sym:
        return None
    side = _LIMITS.get(sign or below.signs[0], "lim")
    return t.Substituted(variable, body, naming.term(target), name=side)


def _sided(point: Node) -> tuple[Node, str]:
    """The point without the sign at its end, as in `0^+` or `a-`, and that sign."""
    if not isinstance(point, s.Sup | s.Juxtaposed | s.Signed | s.Terms | s.Fraction):
        return point, ""
    *firsts, last = point.args
    if isinstance(last, s.Sign) and last.text in ("+", "-") and firsts:
        return point.having(*firsts) if firsts[1:] else firsts[0], last.text
    last, sign = _sided(last)
    return point.having(*firsts, last), sign


def _only_symbol(term: Term) -> Term | None:
    indices = {index for each in t.symbols(term) for index in each.args}
    found = [each for each in t.free(term) if isinstance(each, Sym) and each not in indices]
    return found[0] if len(found) == 1 else None


def integral(node: s.Integral, naming: SymbolResolver) -> Term | None:
    below, above, differential, body = node.args
    term = naming.term(body)
    if isinstance(differential, s.Empty):
        differential = _implied_variable(node, naming)
    if isinstance(differential, s.Applied):  # as in dF(x)
        measure, differential = differential.args[0], differential.args[1].args[0]
        if (weight := _weight(measure, differential, naming)) is None:
            return None
        term = t.Times(term, weight)
    if isinstance(above, s.Empty) and _is_range_of(differential, below):
        below = above
    if (pieces := dots.pieces([differential], naming.tree))[1:] and isinstance(below, s.Empty):
        for piece in pieces:
            term = t.Integral(naming.term(piece), term)
        return term
    variable = naming.term(differential)
    variable = variable.args[0] if isinstance(variable, t.Customary) else variable
    ends = [end.args[-1] if isinstance(end, s.RelationChain) else end for end in (below, above)]
    limits = [naming.term(end) for end in ends if not isinstance(end, s.Empty)]
    if not isinstance(variable, Sym):  # as in dτ²
        inner = variable.args[0] if isinstance(variable, t.Power) else None
        if not isinstance(inner, Sym) or limits not in ([], [t.ZERO, t.INFINITY]):
            return None
        term = t.Times(term, t.Derivative(inner, variable))
        return t.Integral(inner, term, t.ZERO, t.INFINITY)
    if len(limits) == 1 and isinstance(below, s.RelationChain) and below.signs[0] in "<≤>≥":
        return t.Integral(variable, t.Times(term, naming.term(below)))
    if len(limits) == 1 and (line := _part_of_line(below)) and not naming.reads_probability:
        return t.Integral(variable, term, *line)
    if len(limits) == 1 and not _is_everything(below):
        return t.Integral(variable, t.Times(term, t.Indicator(variable, limits[0], name="∈")))
    is_bare = all(isinstance(end, s.Empty) for end in node.args[:2])
    if is_bare and not term.has(t.Density, t.Call) and _outlives(node, naming.tree):
        return t.Integral(variable, term, t.HALF, variable, name="∫")
    return t.Integral(variable, term, *limits * (len(limits) == 2))


def _part_of_line(values: Node) -> tuple[Term, Term] | None:
    """The ends of ℝ or ℝ₊."""
    if values == s.Marked(s.Letter(text="R"), text="bb"):
        return t.negated(t.INFINITY), t.INFINITY
    if isinstance(values, s.Sub | s.Sup) and values.script.text == "+":
        return _part_of_line(values.base) and (t.ZERO, t.INFINITY)
    return None


def _weight(measure: Node, point: Node, naming: SymbolResolver) -> Term | None:
    """The density of a distribution function F; of any other measure, an arbitrary function."""
    name, variable = naming.symbol(measure), naming.symbol(point)
    if name is None or variable is None or queries.core(measure).text.islower():
        return None
    if measure.text in ("F", "P"):
        return t.Density(t.JOINT, t.Slots(t.Slot(variable, variable)), t.NOTHING)
    return t.Call(Sym(*name.args, stem=name.stem._replace(above="′")), variable)


def _implied_variable(integral: s.Integral, naming: SymbolResolver) -> Node:
    """Of an integral without a differential: as the statement's others have, or as custom does."""
    below, above, nothing, body = integral.args
    others = (node.args[2] for node in naming.tree.walk() if isinstance(node, s.Integral))
    named = [below] * isinstance(above, s.Empty)
    free = t.free(naming.term(body))
    usual = [s.Letter(text=name) for name in conventions.USUALLY_INTEGRATED]
    present = [each for each in usual if naming.symbol(each) in free]
    candidates = (*named, *others, *present * (len(present) == 1))
    return next((each for each in candidates if naming.symbol(each) in free), nothing)


def _is_range_of(variable: Node, below: Node) -> bool:
    """Whether it only names the variable or all its values, as in ∫_z … dz and ∫_X … dx."""
    values = below.args[-1] if isinstance(below, s.RelationChain) else below
    spelt = [queries.core(each).text.lower() for each in (variable, values)]
    is_part = isinstance(values, s.Sub) and not isinstance(variable, s.Sub)  # as X₁ may be
    return queries.is_name(values) and spelt[0] == spelt[1] and not is_part


def _outlives(integral: s.Integral, tree: Node) -> bool:
    """Whether its variable stands outside all integrals too, as that of an antiderivative does."""

    def outside(node: Node) -> bool:
        return node == integral.args[2] or (
            type(node) not in (s.Integral, s.Opaque) and any(map(outside, node.args))
        )

    bottoms = (node.args[1] for node in tree.walk() if isinstance(node, s.Fraction))
    return outside(tree) and not any(integral in bottom.walk() for bottom in bottoms)


def derivative(node: s.Derivative, naming: SymbolResolver) -> Term | None:
    body = naming.term(node.args[0])
    match node.args[0], body:
        case s.Sub((s.Bracket((formula,)), _)), t.Substituted((variable, _, point)) if (
            variable is naming.term(node.args[1])
        ):  # The point of d/dx [f]_{x = a} goes in last.
            slope = derivative(node.having(formula, *node.args[1:]), naming)
            return slope and t.Substituted(variable, slope, point)
    for written in node.variables:
        if isinstance(written, s.Empty):
            return _gradient(body, len(node.variables), naming)
        if (found := differentiated(body, written, naming)) is None:
            return None
        body = found
    return body


def differentiated(body: Term, written: Node, naming: SymbolResolver) -> Term | None:
    """The derivative by one variable, which may be written as xᵀ, Σ⁻¹, σ² or log σ."""
    if isinstance(written, s.Sup) and naming.transposes(*written.args):
        written, layout = written.base, "across"
    else:
        layout = ""
    variable = naming.term(written)
    variable = variable.notation if isinstance(variable, t.Customary) else variable
    if isinstance(variable, Sym):
        return t.Derivative(variable, body, name=layout)
    if (inner := _only_symbol(variable)) is None:
        return None
    if variable is t.Power(inner, t.MINUS_ONE):  # A matrix has no quotient of derivatives.
        by_inverse = t.Derivative(inner, t.Substituted(inner, body, variable))
        return t.Substituted(inner, by_inverse, variable)
    return t.Quotient(t.Derivative(inner, body), t.Derivative(inner, variable))


def _gradient(body: Term, order: int, naming: SymbolResolver) -> Term | None:
    """Of a bare ∇: in a call's first argument, or else in the statement's one variable."""
    call = body.args[0] if isinstance(body, t.Customary) else body
    while isinstance(call, t.Derivative):
        call = call.args[1]
    slopes = (node for node in naming.tree.walk() if isinstance(node, s.Derivative))
    named = {naming.symbol(each) for node in slopes for each in node.args[1:]} - {None}
    if isinstance(call, t.Call):
        point = call.args[1].args[0] if isinstance(call.args[1], t.Customary) else call.args[1]
    elif len(named) != 1 or (point := next(filter(None, named))) not in t.free(body):
        return None
    variable = point if isinstance(point, Sym) else t.ARGUMENT
    if variable is not point:  # as in ∇f(x + h)
        body = body.replaced({call: call.having(call.args[0], variable, *call.args[2:])})
    for _ in range(order):
        body = t.Derivative(variable, body)
    return body if variable is point else t.Substituted(variable, body, point)


def evaluated(body: Node, below: Node, above: Node, naming: SymbolResolver) -> Term | None:
    """F(b) - F(a); or with one script, F at that point."""
    term = naming.term(body)
    named = [
        end.sides[0]
        for end in (below, above)
        if type(end) is s.RelationChain and end.signs == ("=",)
    ]
    if isinstance(above, s.Empty):
        for part in queries.items(below):
            if not (isinstance(part, s.RelationChain) and part.signs == ("=",)):
                return None
            variable, value = map(naming.term, part.sides)
            if not isinstance(variable, Sym):
                return None
            term = t.Substituted(variable, term, value)
        return term
    low, high = (
        naming.term(end.args[-1] if type(end) is s.RelationChain else end) for end in (below, above)
    )
    present = [each for each in t.free(term) if type(each) is Sym]
    others = [each for each in present if each not in t.free(t.Plus(low, high))]
    integrated = [part.variable for part in naming.tree.walk() if isinstance(part, s.Integral)]
    stated = [naming.symbol(each) for each in (*named, *integrated)]
    usual = [*map(t.letter, conventions.USUALLY_INTEGRATED)]
    candidates = [*stated, *(x for x in usual if x in others), *usual]
    if len(others) == 1 and not naming.reads_probability:
        candidates += others
    found = next((each for each in candidates if each and each in present), None)
    if found is None:
        return None
    return t.minus(
        naming.at_end(found, term, high, "lim-"), naming.at_end(found, term, low, "lim+")
    )
