"""The facts that a step may rest on.

`StepCheck` tries these sets in turn: the definitions that the step needs, those together with
what custom supplies, all that its symbols depend on, and the solutions of earlier equations.
To add a custom, write a function that yields its facts, and list it in `customary`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Fact, Rank
from sharpen_sym.expr.likeness import moment_bodies
from sharpen_sym.expr.ranks import Ranks
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context, Ledger, is_value
from sharpen_sym.papers.context.mentions import Link
from sharpen_sym.papers.steps.questions import Question
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.syntax.printer import as_written

_RECENT_EQUATIONS = 3
_RECENT_PARAGRAPHS = 2
_UNKNOWNS_TRIED = 2  # for each equation
_REFERENCE = re.compile(r"\\eqref\{([^{}]*)\}|\((\d+(?:\.\d+)*)\)")
_MOST_UNFOLDINGS = 12
_MOST_SIZES = 3
_PROBABILISTIC = (t.Mean, t.Covariance, t.Density)
# What lies inside these must be unfolded, even if the other side has it too.
_OPERATORS = (t.Mean, t.Covariance, t.Derivative, t.Integral)


def with_conditions(question: Question, used: Sequence[Fact], context: Context) -> list[Fact]:
    """Return the facts, followed by the conditions in force on the symbols involved."""
    terms = [*question.sides, *(fact.right for fact in used)]
    # What is said of t is not about the t of an integral.
    if not any(map(t.free, terms)):
        return [*used]
    # Nor is what is said of k about the k of a sum.
    both = t.Plus(*question.sides)
    summed = {part.variable for part in both.walk() if type(part) is t.Ranged} - {*t.free(both)}
    stated = context.ledger.conditions(terms)
    return [*used, *(fact for fact in stated if summed.isdisjoint(fact.left.args))]


def _is_distribution(fact: Fact) -> bool:
    return isinstance(fact, facts.Follows | facts.HasMean | facts.HasVariance)


def _about(parts: Iterable[Term], ledger: Ledger) -> dict[Fact, None]:
    return {fact: None for part in parts for fact in ledger.about(part, distributions=False)}


def _one_sided(side: dict[Term, None], other: dict[Term, None], ledger: Ledger) -> Iterator[Fact]:
    """Yield the facts about those parts of a side that the other side lacks."""
    shared = _about(other, ledger)
    yield from (fact for fact in _about(side, ledger) if fact not in shared)
    for part in (each for each in side if each not in other):
        if isinstance(part, t.Call | t.Density):
            yield from _about([part.function if isinstance(part, t.Call) else part], ledger)
        elif isinstance(part, _OPERATORS):
            yield from (fact for fact in _about(part.walk(), ledger) if not is_value(fact))


def needed(question: Question, context: Context) -> list[Fact]:
    """Unfold what only one side has, newest fact first, and return the facts that were used."""
    ledger = context.ledger
    left, right = (dict.fromkeys(side.walk()) for side in question.sides)
    found: dict[Fact, None] = {}
    for _ in range(_MOST_UNFOLDINGS):
        waiting = (*_one_sided(left, right, ledger), *_one_sided(right, left, ledger))
        newest = max((f for f in waiting if f not in found), key=ledger.serial, default=None)
        if newest is None:
            break
        found[newest] = None
        for side in (left, right):
            if newest in _about(side, ledger):
                side.update(dict.fromkeys(newest.right.walk()))
    if any(isinstance(part, _PROBABILISTIC) for part in (*left, *right)):
        found |= dict.fromkeys(filter(_is_distribution, ledger.dependencies([*left, *right])))
    return _without_kept_values(question, sorted(found, key=ledger.serial), ledger)


def _without_kept_values(question: Question, found: list[Fact], ledger: Ledger) -> list[Fact]:
    """Drop the values of symbols that both sides keep: a 0 or a 1 would hide a slip."""

    def symbols(side: Term) -> set[Term]:
        unfolded = (fact.right for fact in ledger.definitions_of([side]) if fact in found)
        return {each for term in (side, *unfolded) for each in t.free(term)}

    kept = symbols(question.left) & symbols(question.right)
    given = _about(kept, ledger) if any(map(is_value, found)) else {}
    if not all(map(t.free, question.sides)):
        return found  # One side is a number, so the step is about putting values in.
    return [fact for fact in found if not (is_value(fact) and fact in given)]


def everything(question: Question, context: Context) -> list[Fact]:
    """Return all the facts on which the sides depend."""
    ledger = context.ledger
    found = _without_kept_values(question, ledger.dependencies(question.sides), ledger)
    terms = (*question.sides, *(fact.right for fact in found))
    is_probabilistic = any(term.has(*_PROBABILISTIC) for term in terms)
    return [fact for fact in found if is_probabilistic or not _is_distribution(fact)]


def dimensions(result: Attempt) -> Iterator[list[Fact]]:
    """Yield the attempt's facts again, each time with a letter defined as the size of an array.

    The letter is one that only one side has, such as the d of (2π)^{d/2}.
    """
    if result.world is None:
        return
    setting = result.world.setting
    left, right = (
        {part.stem for part in setting.unfolded(side) if isinstance(part, Sym)}
        for side in result.question.sides
    )
    taken = {*setting.shapes.ranks, *setting.lengths, *setting.definitions}
    taken |= {part.function.stem for part in setting.parts if isinstance(part, t.Call)}
    letters = sorted(((left ^ right) - taken) & set(map(Stem, conventions.USUALLY_SIZES)))
    unnamed = {
        size: (array, kind)
        for array, shape in reversed(setting.shapes.sizes.items())
        for kind, size in zip(("rows", "columns"), shape, strict=True)
        if size.stem.letter == "size" and not array.arity and array.letter != "I"
    }
    used = [fact for fact in result.facts if not isinstance(fact, facts.Restricts)]
    for stem in letters[:1]:
        for array, kind in list(unnamed.values())[:_MOST_SIZES]:
            words = f"{array.shown()} has {stem.shown()} {kind}"
            yield [*used, Defines(Sym(stem=stem), t.builtin(kind, Sym(stem=array)), None, words)]


def customary(question: Question, used: Sequence[Fact], context: Context) -> list[Fact]:
    """Return the facts that authors take for granted, given the facts in `used`."""
    return [
        *_named_moments(question, used, context),
        *_rows_and_entries(question, used, context),
        *_sample_members(question, context),
        *_standard_normal(question),
        *_chain_rule(question, context),
    ]


def _named_moments(question: Question, used: Sequence[Fact], context: Context) -> Iterator[Fact]:
    """By custom μ_X and σ_X are the mean and the standard deviation of X."""
    parts = list(dict.fromkeys(part for side in question.sides for part in side.walk()))
    unfolded = (*parts, *(part for fact in used for part in fact.right.walk()))
    inside = (each for body in moment_bodies(unfolded) for each in t.symbols(body))
    random = {each.stem.letter.lower(): each for each in inside if each.stem.is_capital}
    for symbol in parts:
        if not symbol.stem.below or symbol.stem.marks or context.ledger.about(symbol):
            continue
        match symbol.stem.letter, [random.get(letter) for letter in symbol.stem.below.lower()]:
            case "μ", [Sym() as x]:
                yield Defines(symbol, t.Mean(t.NOTHING, x), None, f"{symbol!r} = E({x!r})")
            case "σ", [Sym() as x]:
                root = t.Power(t.Covariance(t.NOTHING, x, x), t.HALF)
                yield Defines(symbol, root, None, f"{symbol!r}² = Var({x!r})")
            case "σ", [Sym() as x, Sym() as y]:
                words = f"{symbol!r} = Cov({x!r}, {y!r})"
                yield Defines(symbol, t.Covariance(t.NOTHING, x, y), None, words)


def _sample_members(question: Question, context: Context) -> Iterator[Fact]:
    """By custom Y is any one of a sample Y_1, ..., Y_n."""
    if not context.says(cues.IDENTICAL):
        return
    both, ledger = t.Plus(*question.sides), context.ledger
    unfolded = (both, *(fact.right for fact in ledger.definitions_of([both])))
    stems = {each.stem for term in unfolded for each in t.symbols(term)}
    for y in dict.fromkeys(moment_bodies(both.walk())):
        stem = y.stem._replace(arity=1)
        if type(y) is Sym and not y.args and stem in stems and not ledger.about(y):
            i = t.letter("i")
            member, words = Sym(i, stem=stem), f"{y!r} is any one of the sample"
            mean, variance = t.Mean(t.NOTHING, y), t.Covariance(t.NOTHING, y, y)
            yield facts.HasMean(member, mean, None, words, frozenset([i]))
            yield facts.HasVariance(member, variance, None, words, frozenset([i]))


def _standard_normal(question: Question) -> Iterator[Fact]:
    """By custom the Z beside a Φ is standard normal."""
    both, z = t.Plus(*question.sides), t.letter("Z")
    events = (part for part in both.walk() if type(part) is t.Indicator)
    if any(z in event.args for event in events) and any(part.name == "Φ" for part in both.walk()):
        pdf = t.Pdf(z, t.ZERO, t.ONE, name="normal")
        yield facts.Follows(z, pdf, None, "Z is standard normal")


def _chain_rule(question: Question, context: Context) -> Iterator[Fact]:
    """Whoever multiplies ∂L/∂z by ∂z/∂w takes L to depend on w through z."""
    products = (part for part in t.Plus(*question.sides).walk() if type(part) is t.Times)
    through: dict[Term, dict[Term, None]] = {}
    for product in products:
        derivatives = [each.args for each in product.args if type(each) is t.Derivative]
        if len(derivatives) < 2:
            continue
        inner = {body for _, body in derivatives}
        for variable, body in derivatives:
            is_plain = type(body) is type(variable) is Sym and not (body.args or variable.args)
            is_link = variable in inner or any(body is other for other, _ in derivatives)
            if is_plain and is_link and not context.ledger.about(body):
                through.setdefault(body, {})[variable] = None
    for body, variables in through.items():
        function = Sym(stem=body.stem._replace(marks=(*body.stem.marks, "breve")))
        words = f"{body!r} depends on {', '.join(map(repr, variables))} alone"
        yield Defines(body, t.Call(function, *variables), None, words)


def _rows_and_entries(question: Question, used: Sequence[Fact], context: Context) -> Iterator[Fact]:
    """By custom x_i is row i of X, and x_{ij} is entry j of the vector x_i."""
    terms = (*question.sides, *(fact.right for fact in used))
    parts = list(dict.fromkeys(part for term in terms for part in term.walk()))
    ranks = Ranks(parts, context.declared).ranks
    defined = {facts.head(fact.left) for fact in used}
    lengths = {part.variable: part.last for part in parts if isinstance(part, t.Ranged)}
    indexed = {part.stem: part for part in parts if type(part) is Sym and part.args}
    for stem, symbol in indexed.items():
        if stem not in defined:
            yield from _as_part_of_array(symbol, ranks, lengths)


def _as_part_of_array(
    symbol: Term, ranks: Mapping[Stem, Rank], lengths: Mapping[Term, Term]
) -> Iterator[Fact]:
    """Define it as a part of each array with its letter. `lengths` is where each index ends."""
    stem = symbol.stem
    if ranks.get(stem) is Rank.VECTOR and stem.arity == 1:
        letter, rank, kind = stem.letter.upper(), Rank.MATRIX, "a row"
    elif stem not in ranks and stem.arity > 1:
        letter, rank, kind = stem.letter, Rank.VECTOR, "an entry"
    else:
        return
    wanted = stem.without("bold")._replace(letter=letter, arity=stem.arity - 1)
    *_, own_index = symbol.args
    count = [lengths[own_index]] if own_index in lengths else []
    for array in ranks:
        if array.without("bold") == wanted and ranks[array] is rank:
            indices = [t.letter(f"ι{k}") for k in range(stem.arity)]
            *outer, index = indices
            part = t.builtin("part", Sym(*outer, stem=array), index, *count)
            words = f"{symbol!r} is {kind} of {array.shown()}"
            yield Defines(Sym(*indices, stem=stem), part, None, words, frozenset(indices))


def is_solving(used: Sequence[Fact]) -> bool:
    """Whether one of the facts is the solution of an equation."""
    return any(isinstance(fact.right, t.Solution) for fact in used)


def unhatted(symbol: Term) -> Term:
    """Return the θ of which θ̂ or θ* is the solution."""
    stem = symbol.stem.without("hat")
    return Sym(*symbol.args, stem=stem._replace(above=stem.above.strip("*")))


def _unhatted_stems(terms: Sequence[Term]) -> set[Stem | None]:
    return {unhatted(each).stem for term in terms for each in t.symbols(term)}


def at_hand(link: Link, context: Context) -> list[Link]:
    """List the equations that the user stated or the step cites, and the last few of its scope."""
    ledger = context.ledger
    labels = {label or number for label, number in _REFERENCE.findall(link.mention.words)}
    cited = [
        equation
        for equation in context.equations
        if labels and not labels.isdisjoint(equation.mention.statement.labels)
    ]
    recent = [
        equation
        for equation in context.equations[-_RECENT_EQUATIONS:]
        if context.covers(equation.mention.scope)
        and ledger.paragraph - equation.mention.paragraph <= _RECENT_PARAGRAPHS
    ]
    assumed = [each for each in context.assumed if context.covers(each.mention.scope)]
    return list(dict.fromkeys([*assumed[-2:], *cited[-2:], *recent[::-1]]))


def _related_equations(link: Link, context: Context) -> Iterator[tuple[Link, list[Fact]]]:
    """Yield the equations in much the same symbols as the step, with their definitions."""
    stems = _unhatted_stems(link.terms)
    # A symbol that the step has too need not be unfolded.
    kept = {each.stem for side in link.terms for each in t.symbols(side)}
    for equation in at_hand(link, context):
        dependencies = context.ledger.definitions_of(equation.terms, unless=kept)
        used: list[Fact] = [
            fact for fact in dependencies if type(fact) is Defines and not is_value(fact)
        ]
        terms = [*equation.terms, *(fact.right for fact in used)]
        own = _unhatted_stems(terms) - {facts.head(fact.left) for fact in used}
        own -= {p.variable.stem for term in terms for p in term.walk() if isinstance(p, t.Binder)}
        shared, foreign = own & stems, own - stems
        if shared and (len(shared) >= 2 * len(foreign) or equation in context.assumed):
            yield equation, used


def _unknowns(equation: Link, link: Link, used: Sequence[Fact]) -> list[Term]:
    """List the symbols for which the equation may be solved, the likeliest first."""
    terms = [*equation.terms, *(fact.right for fact in used)]
    parts = [part for term in terms for part in term.walk()]
    fixed = {facts.head(fact.left) for fact in used} | {Stem("I")}
    fixed |= {each.stem for part in parts for arg in t.fixed_args(part) for each in t.symbols(arg)}
    free = dict.fromkeys(each for term in terms for each in t.free(term))
    found = [each for each in free if type(each) is Sym and each.stem not in fixed]
    wanted = {unhatted(each) for each in t.free(link.left.term)}
    differentiated = {part.variable for part in parts if isinstance(part, t.Derivative)}

    def unlikeliness(symbol: Term) -> tuple[bool, ...]:
        return (
            symbol not in differentiated,
            unhatted(symbol) not in wanted,
            "hat" not in symbol.stem.marks,
            symbol.stem.is_capital,
            bool(symbol.args),  # It is data.
        )

    return sorted(found, key=unlikeliness)


def solutions(link: Link, context: Context, tried: Sequence[Attempt]) -> Iterator[list[Fact]]:
    """Yield sets of facts that solve each related equation, and then the first two together.

    The caller must add its attempt at each set to `tried` before it asks for the next.
    """
    related = list(_related_equations(link, context))
    groups = [[each] for each in related]
    if len(related) > 1:
        groups.append(related[:2])
    for group in groups:
        used = list(dict.fromkeys(fact for _, definitions in group for fact in definitions))
        for choice in range(_UNKNOWNS_TRIED):
            solved: list[Fact] = []
            for equation, _ in group:
                taken = [fact.left for fact in solved]
                unknowns = [each for each in _unknowns(equation, link, used) if each not in taken]
                if choice < len(unknowns):
                    solved.append(_solution(equation, unknowns[choice], context))
            if len(solved) == len(group):
                yield [*used, *solved, *_estimates(link, [*used, *solved])]
                if tried[-1].outcome in (Outcome.FAILS, Outcome.COSTLY):
                    break


def _solution(equation: Link, unknown: Term, context: Context) -> Fact:
    words = as_written(equation.tree) if equation in context.assumed else equation.cited
    return Defines(unknown, t.Solution(unknown, *equation.terms), equation.place, words)


def _estimates(link: Link, used: Sequence[Fact]) -> Iterator[Fact]:
    """Where an equation in θ has been solved, define θ̂ as the solution."""
    present = {each for fact in used for each in t.symbols(fact.right)}
    for symbol in dict.fromkeys(each for side in link.terms for each in t.symbols(side)):
        if symbol not in present and (plain := unhatted(symbol)) in present:
            yield Defines(symbol, plain, None, f"{symbol!r} is that solution for {plain!r}")
