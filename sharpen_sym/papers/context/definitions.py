"""Equations that nothing before them implies: each gives something its value from here on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sharpen_sym.expr import facts, vocabulary
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Equals, Fact, Structure
from sharpen_sym.expr.shapes import is_identity
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context
from sharpen_sym.papers.context.ledger import Lasts, is_value
from sharpen_sym.papers.context.links import EQUALS, Link
from sharpen_sym.papers.steps.equations import is_solving
from sharpen_sym.papers.steps.judgement import Judgement
from sharpen_sym.results.findings import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax.source import Place


def _equations(matrix: Term) -> Iterator[tuple[Term, Term | None, Structure]]:
    """The left side, and the right one unless it is the identity."""
    turned = t.builtin("transpose", matrix)
    yield t.Times(turned, matrix), None, Structure.ORTHOGONAL
    yield t.Times(matrix, turned), None, Structure.ORTHOGONAL
    yield t.Power(matrix, t.MINUS_ONE), turned, Structure.ORTHOGONAL
    yield turned, matrix, Structure.SYMMETRIC
    yield t.Times(matrix, matrix), matrix, Structure.IDEMPOTENT


def shown_by(link: Link) -> Iterator[tuple[Term, Structure]]:
    matrices = [
        s for s in t.symbols(t.Plus(*link.terms)) if s.stem.is_capital and not is_identity(s)
    ]
    for left, right in (link.terms, link.terms[::-1]) if len(matrices) == 1 else ():
        for one, other, structure in _equations(matrices[0]):
            if left is one and (right is other or (other is None and is_identity(right))):
                yield matrices[0], structure
    match link.right.term:
        case t.Times(
            (Sym() as left, Sym() as middle, t.Builtin((Sym() as right,), name="transpose"))
        ):
            if cues.DECOMPOSED(f"{link.mention.words} {link.mention.rest}"):
                yield from ((each, Structure.ORTHOGONAL) for each in (left, right))
                yield middle, Structure.DIAGONAL


_CHANCE = (t.Mean, t.Covariance, t.Density)
# Terms whose value a world leaves open, so that it can be given.
_OPEN = (t.Call, t.Opaque, t.Binder, t.Derivative, *_CHANCE)


def running_indices(head: Term, context: Context) -> frozenset[Term]:
    """Those that stand for any value. The n of x_n is often only the last."""
    ranges = context.usage.ranges
    ends = {last.text for _, last in ranges.values()} - set(ranges)
    found = (each for index in facts.indices(head) for each in t.symbols(index))
    return frozenset(each for each in found if not each.args and each.stem.letter not in ends)


def general_indices(head: Term, context: Context) -> frozenset[Term]:
    """Of a symbol that gets a number or a bound. The m of y_m = 0 is a count, unless it runs."""
    counts = vocabulary.USUALLY_SIZES - vocabulary.USUALLY_INDICES - context.usage.ranges.keys()
    return frozenset(i for i in running_indices(head, context) if i.stem.letter not in counts)


def _is_general(head: Term, right: Term) -> bool:
    """Whether f(x) = ... is meant for every x, as f(x̂) = ... and f(x) = 0 are not."""
    arguments = [t.unsquared(each) for each in facts.arguments(head)]
    if not all(isinstance(each, Sym) for each in arguments) or len({*arguments}) < len(arguments):
        return False
    if any(
        {"hat", "tilde"} & {*a.stem.marks} or "*" in a.stem.above or t.ZERO in a.args
        for a in arguments
    ):
        return False
    uses = {each.stem.letter.lower() for each in t.symbols(right)}
    if isinstance(head, t.Call) and right.has(t.Density):
        return any(each in right.walk() for each in arguments)
    return not arguments or any(each.stem.letter.lower() in uses for each in arguments)


def _moment(head: Term, right: Term, context: Context) -> type[Defines] | None:
    """The kind of fact that E(X) = μ or Var(X) = σ² is."""
    if not isinstance(head, t.Mean | t.Covariance) or head.args[0] is not t.NOTHING:
        return None
    variable, *others = dict.fromkeys(head.args[1:])
    if others or not isinstance(variable, Sym) or right.has(*_CHANCE):
        return None
    if context.ledger.about(variable, laws=False):
        return None
    return facts.HasMean if isinstance(head, t.Mean) else facts.HasVariance


def fact_of(
    left: Term, right: Term, place: Place | None, words: str, context: Context
) -> Fact | None:
    """The form in which a world can take `left = right` in, if there is one short of solving it."""
    head = facts.named(left)
    is_case = head.stem in map(t.Stem, vocabulary.ONLY_INDICES) and right.has(Sym)  # i = j
    if is_case or head in right.walk() or (right.name == "tuple" and right.has(t.Opaque)):
        return None
    if head is not t.unsquared(head) and isinstance(head.args[0], Sym):
        return fact_of(head.args[0], t.Power(right, t.HALF), place, words, context)
    if kind := _moment(head, right, context):
        variable = head.args[1]
        context.declared.random.add(variable.stem)
        return kind(variable, right, place, words, running_indices(variable, context))
    if facts.head(head) is not None and _is_general(head, right):
        indices = running_indices if right.has(Sym) else general_indices
        return Defines(head, right, place, words, indices(head, context))
    is_log_of_open = head.name in ("ln", "any log") and head.has(t.Density, t.Call)
    is_open = isinstance(head, _OPEN) or is_log_of_open or head.name in ("bars", "det", "rank")
    return Equals(head, right, place, words) if is_open else None


def lifetime(fact: Fact, link: Link) -> Lasts:
    mention = link.mention
    # What E(X) or f(4) came to in one section or example says nothing of the next.
    is_formula = type(fact) is Defines and not is_value(fact) and type(fact.left) is not t.Density
    is_formula &= link.sign == "=:" or link.left.node.span <= link.right.node.span  # unlike Ax = b
    if is_formula and (mention.math.display or fact.right.args[1:]):
        return Lasts.DOCUMENT
    is_case = cues.HYPOTHETICAL(mention.lately)
    return Lasts.PARAGRAPH if is_case else Lasts.SCOPE


def _fact(link: Link, context: Context) -> Fact | None:
    left, right = link.terms
    is_inexact = any(part.name in ("constant", "order", "rest") for part in right.walk())
    if link.sign == "∝":
        right = t.Times(Sym(stem=t.Stem("constant", below=str(link.place.line))), right)
    elif is_inexact or (link.sign == "≈" and right.has(Sym)):
        return None
    return fact_of(left, right, link.place, link.cited, context)


def _define(link: Link, context: Context) -> Fact | None:
    if (fact := _fact(link, context)) is not None:
        context.ledger.add(fact, lifetime(fact, link))
        context.origins[fact] = link
        if link.mention.scope.kind == "result":
            context.claimed[fact.left] = fact
    return fact


def _names_its_right(link: Link, context: Context) -> bool:
    """As in `a + b = c`, where c is new."""
    left, right = map(facts.named, link.terms)
    if link.sign == "=:":
        return True
    if not isinstance(right, Sym | t.Call) or context.ledger.about(right) or type(left) is Sym:
        return False
    return not _moment(left, right, context) and bool(link.position or not facts.head(left))


def _take(link: Link, context: Context) -> None:
    left, right = link.terms
    for matrix, structure in shown_by(link):
        context.give(matrix.stem, structure)
    if is_identity(right) and isinstance(left, t.Times):  # Nothing defines I.
        fact = None
    elif _names_its_right(link, context):
        fact = _define(replace(link, left=link.right, right=link.left), context)
    elif right is t.ZERO and isinstance(
        left, t.Derivative | t.Ranged
    ):  # a score that is set to zero
        fact = None
    else:
        fact = _define(link, context)
    both = t.Plus(left, right)
    is_solvable = both.has(Sym) and not both.has(t.Opaque, t.Integral, *_CHANCE)
    is_solvable &= all(part.name != "rank" for part in both.walk())
    if link.sign == "=" and type(fact) is not Defines and is_solvable:
        context.equations.append(link)


def _is_faulty(judgement: Judgement) -> bool:
    return judgement.status is Status.REFUTED or judgement.cause is Cause.ECHO


def _set_aside(link: Link, context: Context) -> Fact | None:
    """A fault is no premise. It is kept as written, to tell which later steps carry it on."""
    if (fact := _fact(link, context)) is not None:
        context.faults.append(fact)
    return fact


def _take_fault(judgement: Judgement, context: Context) -> None:
    """If it was a new definition, the old one ends all the same."""
    if judgement.link.position or (fact := _set_aside(judgement.link, context)) is None:
        return
    used = judgement.attempt.used if judgement.attempt else {}
    if type(fact) is Defines and all(facts.head(f.left) != facts.head(fact.left) for f in used):
        context.ledger.undefine(fact.left)


def _is_news(judgement: Judgement, context: Context) -> bool:
    link = judgement.link
    if not judgement.status.holds or judgement.is_premise:
        return True
    head, used = link.left.term, judgement.attempt.used if judgement.attempt else {}
    if link.position or context.ledger.about(facts.named(head), laws=False):
        return False
    # After a change of variables, the old ones depend on the new. And Φ(x) = ∫ ... holds by
    # custom, but is the author's definition all the same.
    is_inverse = (
        type(head) is Sym
        and used
        and all(type(f.left) is Sym for f in used)
        and not is_solving([*used])
    )
    return bool(is_inverse) or (isinstance(head, t.Customary) and not used)


def absorb(judged: Sequence[Judgement], context: Context) -> None:
    """Take in the links of one chain that were not shown to follow."""
    for judgement in (each for each in judged if each.link.sign not in "<≤>≥"):
        attempt = judgement.attempt
        if judgement.cause is Cause.INDEPENDENCE and attempt and attempt.model.hub:
            context.hub = (judgement.link.mention.scope, attempt.model.hub)
        if _is_faulty(judgement):
            _take_fault(judgement, context)
        elif _is_news(judgement, context):
            _take(judgement.link, context)
    first = judged[0]
    if first.link.position:
        return
    if first.status.holds and first.attempt:
        context.computed |= {first.link.left.term} if first.attempt.is_closed else set()
        context.verified |= {f for f in first.attempt.used if f.left is first.link.left.term}
    if len(judged) > 1 and all(each.link.sign in (*EQUALS, "∝") for each in judged):
        _conclude(judged, context)


def _conclude(judged: Sequence[Judgement], context: Context) -> None:
    """Past a link that could not be followed, the chain's first side is known by its last."""
    first, last = judged[0].link, judged[-1].link
    if any(map(_is_faulty, judged)):
        if all(each.link.sign in EQUALS for each in judged):
            _set_aside(replace(first, right=last.right), context)
    elif all(each.status.holds for each in judged[1:]):
        latest = next(reversed(context.origins), None)
        context.verified |= {latest} if latest and context.origins[latest] is first else set()
    elif last.right.term is not t.ZERO and facts.head(last.right.term) is None:
        sign = "∝" if any(each.link.sign == "∝" for each in judged) else "="
        _take(replace(first, sign=sign, right=last.right), context)
