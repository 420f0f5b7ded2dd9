"""The sets of facts that a step may rest on."""

from collections.abc import Iterable, Iterator, Sequence

from sharpen_sym.expr import facts, vocabulary
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Fact, Rank
from sharpen_sym.expr.ranks import Ranks
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.ledger import Ledger, is_value
from sharpen_sym.papers.steps.trials import Attempt, Question

_MOST_UNFOLDINGS = 12
_MOST_SIZES = 3
_CHANCE = (t.Mean, t.Covariance, t.Density)
# What lies inside these must be unfolded, even if the other side has it too.
_OPERATORS = (t.Mean, t.Covariance, t.Derivative, t.Integral)


def with_conditions(question: Question, used: Sequence[Fact], context: Context) -> list[Fact]:
    terms = [*question.sides, *(fact.right for fact in used)]
    # What is said of t is not about the t of an integral.
    if not any(map(t.free, terms)):
        return [*used]
    # Nor is what is said of k about the k of a sum.
    both = t.Plus(*question.sides)
    summed = {part.variable for part in both.walk() if type(part) is t.Ranged} - {*t.free(both)}
    stated = context.ledger.conditions(terms)
    return [*used, *(fact for fact in stated if summed.isdisjoint(fact.left.args))]


def _is_law(fact: Fact) -> bool:
    return isinstance(fact, facts.Follows | facts.HasMean | facts.HasVariance)


def _about(parts: Iterable[Term], ledger: Ledger) -> dict[Fact, None]:
    return {fact: None for part in parts for fact in ledger.about(part, laws=False)}


def _one_sided(side: dict[Term, None], other: dict[Term, None], ledger: Ledger) -> Iterator[Fact]:
    shared = _about(other, ledger)
    yield from (fact for fact in _about(side, ledger) if fact not in shared)
    for part in (each for each in side if each not in other):
        if isinstance(part, t.Call | t.Density):
            yield from _about([part.args[0] if isinstance(part, t.Call) else part], ledger)
        elif isinstance(part, _OPERATORS):
            yield from (fact for fact in _about(part.walk(), ledger) if not is_value(fact))


def needed(question: Question, context: Context) -> list[Fact]:
    """The facts about what only one side has, newest first, until the sides have the same."""
    ledger = context.ledger
    left, right = (dict.fromkeys(side.walk()) for side in question.sides)
    found: dict[Fact, None] = {}
    for _ in range(_MOST_UNFOLDINGS):
        waiting = (*_one_sided(left, right, ledger), *_one_sided(right, left, ledger))
        newest = max((f for f in waiting if f not in found), key=ledger.serial, default=None)
        if newest is None:
            break
        found[newest] = None
        for side in (each for each in (left, right) if newest in _about(each, ledger)):
            side.update(dict.fromkeys(newest.right.walk()))
    if any(isinstance(part, _CHANCE) for part in (*left, *right)):
        found |= dict.fromkeys(filter(_is_law, ledger.behind([*left, *right])))
    return _without_kept_values(question, sorted(found, key=ledger.serial), ledger)


def _without_kept_values(question: Question, found: list[Fact], ledger: Ledger) -> list[Fact]:
    """A number is not put in for a symbol that both sides keep: a 0 or a 1 would hide a slip."""

    def symbols(side: Term) -> set[Term]:
        unfolded = (fact.right for fact in ledger.behind([side], laws=False) if fact in found)
        return {each for term in (side, *unfolded) for each in t.free(term)}

    kept = symbols(question.left) & symbols(question.right)
    given = _about(kept, ledger) if any(map(is_value, found)) else {}
    is_put_in = not all(map(t.free, question.sides))
    return [fact for fact in found if is_put_in or not (is_value(fact) and fact in given)]


def everything(question: Question, context: Context) -> list[Fact]:
    found = _without_kept_values(question, context.ledger.behind(question.sides), context.ledger)
    has_chance = any(term.has(*_CHANCE) for term in (*question.sides, *(f.right for f in found)))
    return [fact for fact in found if has_chance or not _is_law(fact)]


def dimensions(result: Attempt) -> Iterator[list[Fact]]:
    """A letter that only one side has, such as the d of (2π)^{d/2}, may be an array's size."""
    if result.world is None:
        return
    setting = result.world.setting
    left, right = (
        {part.stem for part in setting.unfolded(side) if isinstance(part, Sym)}
        for side in result.question.sides
    )
    taken = {*setting.shapes.ranks, *setting.lengths, *setting.definitions}
    taken |= {part.args[0].stem for part in setting.parts if isinstance(part, t.Call)}
    letters = sorted((left ^ right) - taken & set(map(Stem, vocabulary.USUALLY_SIZES)))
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


def moments(question: Question, used: Sequence[Fact], context: Context) -> Iterator[Fact]:
    """By custom μ_X and σ_X are the mean and the standard deviation of X."""
    parts = list(dict.fromkeys(part for side in question.sides for part in side.walk()))
    unfolded = (*parts, *(part for fact in used for part in fact.right.walk()))
    bodies = (b for p in unfolded if isinstance(p, t.Mean | t.Covariance) for b in p.args[1:])
    random = {s.stem.letter.lower(): s for b in bodies for s in t.symbols(b) if s.stem.is_capital}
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


def members(question: Question, context: Context) -> Iterator[Fact]:
    """By custom Y is any one of a sample Y_1, ..., Y_n."""
    both, ledger = t.Plus(*question.sides), context.ledger
    moments = (part for part in both.walk() if isinstance(part, t.Mean | t.Covariance))
    alone = (body for part in moments for body in part.args[1:] if type(body) is Sym)
    stems = {each.stem for term in (both, *_rights(ledger, both)) for each in t.symbols(term)}
    for y in dict.fromkeys(alone) if context.says(cues.IDENTICAL) else ():
        if not y.args and (stem := y.stem._replace(arity=1)) in stems and not ledger.about(y):
            member, words = Sym(i := t.letter("i"), stem=stem), f"{y!r} is any one of the sample"
            mean, variance = t.Mean(t.NOTHING, y), t.Covariance(t.NOTHING, y, y)
            yield facts.HasMean(member, mean, None, words, frozenset([i]))
            yield facts.HasVariance(member, variance, None, words, frozenset([i]))


def _rights(ledger: Ledger, term: Term) -> Iterator[Term]:
    return (fact.right for fact in ledger.behind([term], laws=False))


def distributions(question: Question) -> Iterator[Fact]:
    """By custom the Z beside a Φ is standard normal."""
    both, z = t.Plus(*question.sides), t.letter("Z")
    events = (part for part in both.walk() if type(part) is t.Indicator)
    if any(z in event.args for event in events) and any(part.name == "Φ" for part in both.walk()):
        law = t.Pdf(z, t.ZERO, t.ONE, name="normal")
        yield facts.Follows(z, law, None, "Z is standard normal")


def chain_rule(question: Question, context: Context) -> Iterator[Fact]:
    """Whoever multiplies ∂L/∂z by ∂z/∂w takes L to depend on w through z."""
    products = (part for part in t.Plus(*question.sides).walk() if type(part) is t.Times)
    through: dict[Term, dict[Term, None]] = {}
    for product in products:
        slopes = [each.args for each in product.args if type(each) is t.Derivative]
        inner = {body for _, body in slopes}
        for variable, body in slopes if len(slopes) > 1 else ():
            is_plain = type(body) is type(variable) is Sym and not (body.args or variable.args)
            is_link = variable in inner or any(body is other for other, _ in slopes)
            if is_plain and is_link and not context.ledger.about(body):
                through.setdefault(body, {})[variable] = None
    for body, variables in through.items():
        function = Sym(stem=body.stem._replace(marks=(*body.stem.marks, "breve")))
        words = f"{body!r} depends on {', '.join(map(repr, variables))} alone"
        yield Defines(body, t.Call(function, *variables), None, words)


def parts(question: Question, used: Sequence[Fact], context: Context) -> Iterator[Fact]:
    """By custom x_i is row i of X, and x_{ij} is entry j of the vector x_i."""
    terms = (*question.sides, *(fact.right for fact in used))
    found = list(dict.fromkeys(part for term in terms for part in term.walk()))
    ranks, defined = Ranks(found, context.declared).ranks, {facts.head(f.left) for f in used}
    lengths = {part.variable: part.args[3] for part in found if isinstance(part, t.Ranged)}
    for stem, symbol in {p.stem: p for p in found if type(p) is Sym and p.args}.items():
        is_row = ranks.get(stem) is Rank.VECTOR and stem.arity == 1
        if stem in defined or not (is_row or (stem not in ranks and stem.arity > 1)):
            continue
        letter, rank = (stem.letter.upper(), Rank.MATRIX) if is_row else (stem.letter, Rank.VECTOR)
        wanted = stem.without("bold")._replace(letter=letter, arity=stem.arity - 1)
        for whole in (s for s in ranks if s.without("bold") == wanted and ranks[s] is rank):
            *outer, index = indices = [t.letter(f"ι{k}") for k in range(stem.arity)]
            count = [lengths[last]] if (last := symbol.args[-1]) in lengths else []
            part = t.builtin("part", Sym(*outer, stem=whole), index, *count)
            words = f"{symbol!r} is {'a row' if is_row else 'an entry'} of {whole.shown()}"
            yield Defines(Sym(*indices, stem=stem), part, None, words, frozenset(indices))
