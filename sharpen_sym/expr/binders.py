"""Read sums, products, optima, limits, integrals and derivatives as terms.

Each of these binds a variable. This file finds the variable and its range, also where the author
left them out. For example, `∑_{i=1}^n x_i` becomes `Ranged(i, x_i, 1, n, name="∑")`.

`Resolver` calls `big`, `integral`, `derivative` and `evaluated`, which return None for notation
that they do not understand. Add a new operator to `big`, and a new form of range to `_summed`.

A *node* (`s.`) says how a formula is written, a *term* (`t.`) what it means. `below` and `above`
are an operator's scripts. The args of a `RelationChain` alternate: side, sign, side. `resolver`
turns nodes into terms; its `tree` is the whole statement, and its `usage` says how the document
uses its letters. A symbol's *stem* is its name without indices: `x_1` and `x_i` have one stem.
"""

from sharpen_sym.expr import conventions, dots
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.symbols import SymbolResolver, data_in
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

_LIMITS = {"+": "lim+", "-": "lim-", "↓": "lim+", "↑": "lim-"}


def big(node: s.Big, resolver: SymbolResolver) -> Term | None:
    """Read a large operator with scripts, such as ∑, ∏, lim or max."""
    below, above, body = node.args
    if node.text == "lim":
        return _limit(below, resolver.term(body), resolver)
    if node.text.endswith(("max", "min", "sup", "inf")):
        return _extremum(node, resolver)
    if node.text not in ("∑", "∏"):
        return None
    term: Term | None = resolver.term(body)
    if isinstance(below, s.Given) and queries.is_name(below.left):  # as in `i: y_i > 0`
        member = s.RelationChain(below.left, s.Sign(text="∈"), s.Word(text=as_written(below)))
        return _summed(node, member, resolver.term(body), resolver)
    parts = queries.items(below) or _implied_index(body, resolver)
    # In `i, j = 1` the range is that of both.
    start = parts[-1].args[1:] if parts and isinstance(parts[-1], s.RelationChain) else ()
    for position, part in reversed([*enumerate(parts)]):
        if term is None:
            break
        # As in `k = 1, k ≠ j`.
        is_repeated = any(part.args[:1] == each.args[:1] for each in parts[:position])
        if len(part.args) == 3 and is_repeated:
            index, _, _ = part.args
            term = _only_if(resolver.index(index), part, term, node, resolver)
        else:
            shared = start and queries.is_name(part) and not isinstance(above, s.Empty)
            term = _summed(node, s.RelationChain(part, *start) if shared else part, term, resolver)
    return term if parts else None


def _extremum(node: s.Big, resolver: SymbolResolver) -> Term | None:
    """Read an optimum over all the values of one variable or index."""
    below, body = node.below, resolver.term(node.body)
    kind = {"sup": "max", "inf": "min"}.get(node.text, node.text)
    is_range = isinstance(below, s.RelationChain) and below.signs == ("≤", "≤")
    index = below.sides[1] if isinstance(below, s.RelationChain) and is_range else below
    indices = queries.subscripts(node.body) & resolver.usage.indices
    if kind in ("max", "min") and index.text in indices:
        if is_range:
            low, _, _, _, high = below.args
            ends = map(resolver.term, (low, high))
            return t.Ranged(resolver.term(index), body, *ends, name=kind)
        first, last = index_range(index.text, resolver)
        return t.Ranged(resolver.term(index), body, first, last, name=kind)
    if _runs_over_everything(below, resolver):
        below, _, _ = below.args
    variable = resolver.symbol(below)
    if variable is None or variable.stem.letter in resolver.usage.indices:
        return None
    is_known = variable in t.free(body) and not body.has(t.Density, t.Opaque)
    is_known &= kind == node.text or body.has(t.Call)  # A supremum may lie at an end.
    return t.Extremum(variable, body, name=kind) if is_known or kind.startswith("arg") else None


def _only_if(
    variable: Term, condition: Node, body: Term, node: s.Big, resolver: SymbolResolver
) -> Term:
    """Return the body where the condition holds, and else 0 for a sum or 1 for a product."""
    _, sign, bound = condition.args
    test = t.Indicator(variable, resolver.term(bound), name=sign.text)
    return t.Cases(body, test, t.ZERO if node.text == "∑" else t.ONE, t.ONE)


def _implied_index(body: Node, resolver: SymbolResolver) -> list[Node]:
    """Return the index of a sum that has no script, as a list of at most one."""
    bound = {
        name for part in body.walk() if type(part) is s.Big for name in queries.letters(part.below)
    }
    indices = sorted(queries.subscripts(body) & resolver.usage.indices - bound)
    calls = (part for part in body.walk() if isinstance(part, s.Applied))
    points = {
        queries.in_bracket(call) for call in calls if call.name.text in conventions.PROBABILITIES
    }
    if not indices and len(points) == 1:  # as in ∑ x p(x)
        return [each for each in points if queries.is_name(each)]
    return [s.Letter(text=index) for index in indices[-1:]]


def _summed(node: s.Big, below: Node, body: Term, resolver: SymbolResolver) -> Term | None:
    """Return the sum or product of the body over the variable in `below`."""
    above = node.above
    sides: tuple[Node, ...] = below.sides if isinstance(below, s.RelationChain) else (below,)
    signs: tuple[str, ...] = below.signs if isinstance(below, s.RelationChain) else ()
    if len(signs) == 2 and set(signs) == {"≤"}:  # ∑_{1 ≤ i ≤ n} is ∑_{i=1}^n
        low, middle, above = sides
        sides, signs = (middle, low), ("=",)
    if isinstance(sides[0], s.Listed | s.Juxtaposed) and signs in ((), ("∈",), ("=",)):  # ∑_{ij}
        inner: Term | None = body
        for each in reversed(sides[0].args):
            one = below.having(each, *below.args[1:]) if signs else each
            inner = inner and _summed(node, one, inner, resolver)
        return inner
    variable = resolver.index(sides[0])
    if not isinstance(variable, Sym) or len(sides) > 2:
        return None
    if node.text == "∑" and signs in ((), ("=",)) and (case := _case_of(variable, body, resolver)):
        return t.Integral(case, body, name="∑")
    if signs == ("=",):  # ∑_{i=1}^n
        if isinstance(above, s.Empty):
            return None
        return t.Ranged(
            variable, body, resolver.term(sides[1]), resolver.term(above), name=node.text
        )
    # ∑_{k ≥ 0} x^k runs to infinity.
    is_endless = signs == ("≥",) and type(above) is s.Empty
    if is_endless and not resolver.is_index_of(variable, body) and not body.has(t.Density):
        return t.Ranged(variable, body, resolver.term(sides[1]), t.INFINITY, name=node.text)
    if signs and not _runs_over_everything(below, resolver):  # ∑_{i ≠ j}, or ∑_{i ∈ A}
        body = _only_if(variable, below, body, node, resolver)
    name = variable.stem.letter
    if not signs and variable not in t.free(body):  # as in a sum over T of a term in bold T
        spelt = (each for each in t.free(body) if each.stem.letter.lower() == name.lower())
        variable = next(spelt, variable)
        if len(name) > 1:
            return None
    if isinstance(above, s.Empty) and not resolver.is_index_of(variable, body):  # ∑_x p(x)
        return t.Integral(variable, body, name="∑") if node.text == "∑" else None
    first, last = index_range(name, resolver)  # ∑_i x_i
    last = last if isinstance(above, s.Empty) else resolver.term(above)
    result = t.Ranged(variable, body, first, last, name=node.text)
    if signs and signs[0] in "≠<>" and _is_unbound(sides[1], resolver):  # ∑_{i<j}, over pairs
        return t.Ranged(resolver.term(sides[1]), result, first, last, name=node.text)
    return result


def _case_of(index: Term, body: Term, resolver: SymbolResolver) -> Term | None:
    """Return the B_i of ∑ P(A | B_i) P(B_i), if the sum is over one variable's values."""
    factors = [each for each in t.factors(body) if isinstance(each, t.Density)]
    slots = [slot for each in factors for slot in each.outcome.args if type(slot) is t.Slot]
    cases = {slot.value for slot in slots if index in slot.value.args}
    if len(cases) != 1 or not isinstance(case := cases.pop(), Sym):
        return None
    observed = [slot for each in factors for slot in (*each.outcome.args, *each.given.args)]
    others = {slot.operand for slot in observed}
    is_only_use = index not in body.rewritten(lambda p: t.ONE if p is case else p).walk()
    is_marginal = len(slots) > 1 and any(each.stem != case.stem for each in others)
    is_prior = len(others) == 1 and s.Given in map(type, resolver.tree.walk())  # beside such a sum
    return case if is_only_use and (is_marginal or is_prior) else None


def _is_everything(values: Node) -> bool:  # as 𝒳, ℝ and Ω are
    # "cal" and "bb" mark calligraphic and blackboard bold letters.
    marks = {part.text for part in values.walk()}
    return bool(marks & {"cal", "bb", "Ω", "Θ"})


def _runs_over_everything(member: Node, resolver: SymbolResolver) -> bool:
    """Whether the script covers all values, like x ∈ 𝒳. An index n ∈ 𝒞_k covers one class only."""
    if not (isinstance(member, s.RelationChain) and member.signs == ("∈",)):
        return False
    variable, values = member.sides
    is_class = variable.text in resolver.usage.indices and s.Sub in map(type, values.walk())
    return _is_everything(values) and not is_class


def _is_unbound(index: Node, resolver: SymbolResolver) -> bool:
    """Whether nothing else accounts for the j of `i ≠ j`, so that the sum is over pairs."""
    if not isinstance(index, s.Letter) or index.text not in resolver.usage.indices:
        return False
    first = resolver.tree.sides[0] if isinstance(resolver.tree, s.RelationChain) else resolver.tree
    if index.text in queries.letters(first) and not any(type(p) is s.Big for p in first.walk()):
        return False
    ranges = (part.below for part in resolver.tree.walk() if isinstance(part, s.Big))
    return not any(
        (below.sides[0] if isinstance(below, s.RelationChain) else below) == index
        for below in ranges
    )


def index_range(
    index: str, resolver: SymbolResolver, usual: tuple[Node, Node] | None = None
) -> tuple[Term, Term]:
    """Return the first and last value of an index, from the statement or else the document."""
    for node in resolver.tree.walk():
        match node:
            case s.Big((s.RelationChain((name, s.Sign(text="="), first)), last, _)) if (
                name.text == index
            ):
                if not isinstance(last, s.Empty) and not _needs_a_range(first, last):
                    return resolver.term(first), resolver.term(last)
    first, last = usual or resolver.usage.ranges.get(
        index, (s.Number(text="1"), s.Letter(text="n"))
    )
    if last.text == "∞" or index in queries.letters(last) or _needs_a_range(first, last):
        return t.ONE, t.letter("n")
    return resolver.term(first), resolver.term(last)


def _needs_a_range(*ends: Node) -> bool:
    """Whether an end has an average or a sum, which needs a range and so cannot give one."""
    return any(part.text in ("bar", "∑", "∏") for end in ends for part in end.walk())


def mean_of_data(bar: Sym, resolver: SymbolResolver) -> Term | None:
    """Return the average that x̄, ȳ_i or ȳ_{·j} stands for, if the letter has data."""
    name = bar.stem.letter
    indices = data_in(resolver.tree, resolver.usage).get(name, ())
    if len(indices) <= len(bar.args):
        indices = resolver.usage.data.get(name, ())
    if not indices and not bar.args and name.isupper():
        indices = ("i",)
    has_index_to_average = len(indices) > len(bar.args)
    has_label = bool(bar.stem.below.strip("·.∙•"))
    if not has_index_to_average or has_label or not set(indices) <= resolver.usage.indices:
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
    usual = resolver.usage.runs.get(name) if len(indices) == 1 else None
    ranges = {
        dummy: [end.replaced(renamed) for end in index_range(index, resolver, usual)]
        for index, dummy in dummies.items()
    }
    # An index whose range depends on another is summed first.
    for dummy in sorted(ranges, key=lambda d: not any(o in t.free(ranges[d][1]) for o in ranges)):
        total, count = (t.Ranged(dummy, body, *ranges[dummy], name="∑") for body in (total, count))
    return t.Quotient(total, count)


def _limit(below: Node, body: Term, resolver: SymbolResolver) -> Term | None:
    if not isinstance(below, s.RelationChain) or len(below.sides) != 2:
        return None
    variable, (target, sign) = resolver.term(below.sides[0]), _sided(below.sides[1])
    if type(variable) is not Sym:
        return None
    side = _LIMITS.get(sign or below.signs[0], "lim")
    return t.Substituted(variable, body, resolver.term(target), name=side)


def _sided(point: Node) -> tuple[Node, str]:
    """Split a one-sided limit point, such as `0^+` or `a-`, into the point and the sign."""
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


def integral(node: s.Integral, resolver: SymbolResolver) -> Term | None:
    """Read an integral, and infer its variable or range if that is left out."""
    below, above, differential, body = node.args
    term = resolver.term(body)
    if isinstance(differential, s.Empty):
        differential = _implied_variable(node, resolver)
    if isinstance(differential, s.Applied):  # as in dF(x)
        measure, differential = differential.name, queries.in_bracket(differential)
        if (weight := _weight(measure, differential, resolver)) is None:
            return None
        term = t.Times(term, weight)
    if isinstance(above, s.Empty) and _is_range_of(differential, below):
        below = above
    pieces = dots.pieces([differential], resolver.tree)
    if len(pieces) > 1 and isinstance(below, s.Empty):  # several differentials
        for piece in pieces:
            term = t.Integral(resolver.term(piece), term)
        return term
    variable = resolver.term(differential)
    variable = variable.notation if isinstance(variable, t.Customary) else variable
    ends = [end.sides[-1] if isinstance(end, s.RelationChain) else end for end in (below, above)]
    limits = [resolver.term(end) for end in ends if not isinstance(end, s.Empty)]
    if not isinstance(variable, Sym):  # as in dτ²
        inner = variable.base if isinstance(variable, t.Power) else None
        if not isinstance(inner, Sym) or limits not in ([], [t.ZERO, t.INFINITY]):
            return None
        term = t.Times(term, t.Derivative(inner, variable))
        return t.Integral(inner, term, t.ZERO, t.INFINITY)
    # With one script, it is a condition as in ∫_{x > 0}, or ℝ or ℝ₊, or another set as in ∫_A.
    if len(limits) == 1 and isinstance(below, s.RelationChain) and below.signs[0] in "<≤>≥":
        return t.Integral(variable, t.Times(term, resolver.term(below)))
    if len(limits) == 1 and (line := _part_of_line(below)) and not resolver.reads_probability:
        return t.Integral(variable, term, *line)
    if len(limits) == 1 and not _is_everything(below):
        return t.Integral(variable, t.Times(term, t.Indicator(variable, limits[0], name="∈")))
    is_bare = all(isinstance(end, s.Empty) for end in (node.below, node.above))
    if (
        is_bare
        and not term.has(t.Density, t.Call)
        and _is_variable_used_outside(node, resolver.tree)
    ):
        return t.Integral(variable, term, t.HALF, variable, name="∫")  # an antiderivative, from 1/2
    if len(limits) == 2:
        return t.Integral(variable, term, *limits)
    return t.Integral(variable, term)


def _part_of_line(values: Node) -> tuple[Term, Term] | None:
    """Return the ends of ℝ or ℝ₊, or None for any other set."""
    if values == s.Marked(s.Letter(text="R"), text="bb"):
        return t.negated(t.INFINITY), t.INFINITY
    if isinstance(values, s.Sub | s.Sup) and values.script.text == "+":
        return _part_of_line(values.base) and (t.ZERO, t.INFINITY)
    return None


def _weight(measure: Node, point: Node, resolver: SymbolResolver) -> Term | None:
    """Return the weight in dF(x): a density for F or P, and else an arbitrary function."""
    name, variable = resolver.symbol(measure), resolver.symbol(point)
    if name is None or variable is None or queries.core(measure).text.islower():
        return None
    if measure.text in ("F", "P"):
        return t.Density(t.JOINT, t.Slots(t.Slot(variable, variable)), t.NOTHING)
    return t.Call(Sym(*name.args, stem=name.stem._replace(above="′")), variable)


def _implied_variable(integral: s.Integral, resolver: SymbolResolver) -> Node:
    """Infer a missing differential from the script, the other integrals or the usual letters."""
    below, above, nothing, body = integral.args
    others = (node.variable for node in resolver.tree.walk() if isinstance(node, s.Integral))
    named = [below] if isinstance(above, s.Empty) else []
    free = t.free(resolver.term(body))
    usual = [s.Letter(text=name) for name in conventions.USUALLY_INTEGRATED]
    present = [each for each in usual if resolver.symbol(each) in free]
    candidates = [*named, *others]
    if len(present) == 1:
        candidates += present
    return next((each for each in candidates if resolver.symbol(each) in free), nothing)


def _is_range_of(variable: Node, below: Node) -> bool:
    """Whether the script only names the variable or all its values, as in ∫_z dz or ∫_X dx."""
    values = below.sides[-1] if isinstance(below, s.RelationChain) else below
    spelt = [queries.core(each).text.lower() for each in (variable, values)]
    is_part = isinstance(values, s.Sub) and not isinstance(variable, s.Sub)  # as X₁ may be
    return queries.is_name(values) and spelt[0] == spelt[1] and not is_part


def _is_variable_used_outside(integral: s.Integral, tree: Node) -> bool:
    """Whether the variable also occurs outside all integrals, which suggests an antiderivative."""

    def outside(node: Node) -> bool:
        return node == integral.variable or (
            type(node) not in (s.Integral, s.Opaque) and any(map(outside, node.args))
        )

    bottoms = (node.bottom for node in tree.walk() if isinstance(node, s.Fraction))
    return outside(tree) and not any(integral in bottom.walk() for bottom in bottoms)


def derivative(node: s.Derivative, resolver: SymbolResolver) -> Term | None:
    body = resolver.term(node.body)
    match node.body, body:
        case s.Sub((s.Bracket((formula,)), _)), t.Substituted((variable, _, point)) if (
            variable is resolver.term(node.variables[0])
        ):  # In d/dx [f]_{x = a}, the point is substituted after differentiating.
            slope = derivative(node.having(formula, *node.variables), resolver)
            return slope and t.Substituted(variable, slope, point)
    for written in node.variables:
        if isinstance(written, s.Empty):
            return _gradient(body, len(node.variables), resolver)
        if (found := differentiated(body, written, resolver)) is None:
            return None
        body = found
    return body


def differentiated(body: Term, written: Node, resolver: SymbolResolver) -> Term | None:
    """Differentiate by one variable, which may be written as xᵀ, Σ⁻¹, σ² or log σ."""
    if isinstance(written, s.Sup) and resolver.transposes(*written.args):
        written, layout = written.base, "across"
    else:
        layout = ""
    variable = resolver.term(written)
    variable = variable.notation if isinstance(variable, t.Customary) else variable
    if isinstance(variable, Sym):
        return t.Derivative(variable, body, name=layout)
    if (inner := _only_symbol(variable)) is None:
        return None
    if variable is t.Power(inner, t.MINUS_ONE):  # A matrix has no quotient of derivatives.
        by_inverse = t.Derivative(inner, t.Substituted(inner, body, variable))
        return t.Substituted(inner, by_inverse, variable)
    return t.Quotient(t.Derivative(inner, body), t.Derivative(inner, variable))


def _gradient(body: Term, order: int, resolver: SymbolResolver) -> Term | None:
    """Read a bare ∇ as taken in a call's first argument, or in the statement's one variable."""
    call = body.notation if isinstance(body, t.Customary) else body
    while isinstance(call, t.Derivative):
        call = call.body
    slopes = (node for node in resolver.tree.walk() if isinstance(node, s.Derivative))
    named = {resolver.symbol(each) for node in slopes for each in node.variables} - {None}
    if isinstance(call, t.Call):
        first = call.arguments[0]
        point = first.notation if isinstance(first, t.Customary) else first
    elif len(named) != 1 or (point := next(filter(None, named))) not in t.free(body):
        return None
    variable = point if isinstance(point, Sym) else t.ARGUMENT
    if variable is not point:  # as in ∇f(x + h)
        function, _, *others = call.args
        body = body.replaced({call: call.having(function, variable, *others)})
    for _ in range(order):
        body = t.Derivative(variable, body)
    return body if variable is point else t.Substituted(variable, body, point)


def evaluated(body: Node, below: Node, above: Node, resolver: SymbolResolver) -> Term | None:
    """Read [F]_a^b as F(b) - F(a). With one script, return F at that point."""
    term = resolver.term(body)
    named = [
        end.sides[0]
        for end in (below, above)
        if type(end) is s.RelationChain and end.signs == ("=",)
    ]
    if isinstance(above, s.Empty):
        for part in queries.items(below):
            if not (isinstance(part, s.RelationChain) and part.signs == ("=",)):
                return None
            variable, value = map(resolver.term, part.sides)
            if not isinstance(variable, Sym):
                return None
            term = t.Substituted(variable, term, value)
        return term
    low, high = (
        resolver.term(end.sides[-1] if type(end) is s.RelationChain else end)
        for end in (below, above)
    )
    present = [each for each in t.free(term) if type(each) is Sym]
    others = [each for each in present if each not in t.free(t.Plus(low, high))]
    integrated = [part.variable for part in resolver.tree.walk() if isinstance(part, s.Integral)]
    stated = [resolver.symbol(each) for each in (*named, *integrated)]
    usual = [*map(t.letter, conventions.USUALLY_INTEGRATED)]
    # The variable is one that a script or an integral names, or else one of the usual letters.
    candidates = [*stated, *(x for x in usual if x in others), *usual]
    if len(others) == 1 and not resolver.reads_probability:
        candidates += others
    found = next((each for each in candidates if each and each in present), None)
    if found is None:
        return None
    return t.minus(
        resolver.at_end(found, term, high, "lim-"), resolver.at_end(found, term, low, "lim+")
    )
