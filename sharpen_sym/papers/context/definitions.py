"""Record the equations that nothing before them implies, so that later steps can use them.

`record_chain` is called once the links of a chain have been judged. An equation becomes a `Fact`
in the ledger if it gives a value to a name or to a term such as E(X), which is its "head". Others
go to `Context.equations`, to be solved when a step needs them. Refuted ones go to `Context.faults`.

A *link* is one relation of a chain such as a = b = c, and `link.position` is 0 for the first. Its
`Judgement` has the verdict, and `attempt.used` lists the facts that it was checked with. A
*premise* is a link that later steps may rest on. The *ledger* holds the facts in force. A *world*
is one choice of values for the symbols. A *stem* is a symbol without the values of its indices.

To change which equations become facts, see `fact_of`. For how long they hold, see `lifetime`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.expr import conventions, facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Equals, Fact
from sharpen_sym.expr.shapes import is_identity
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context, Lasts, is_value
from sharpen_sym.papers.context.mentions import EQUALS, Link
from sharpen_sym.papers.steps.grounds import is_solving
from sharpen_sym.papers.steps.judgement import Judgement
from sharpen_sym.results.report import Cause
from sharpen_sym.results.verdict import Status
from sharpen_sym.syntax.source import Place


def _structure_equations(matrix: Term) -> Iterator[tuple[Term, Term | None, Trait]]:
    """Yield the two sides of each equation that gives a structure. None is the identity."""
    transposed = t.builtin("transpose", matrix)
    yield t.Times(transposed, matrix), None, Trait.ORTHOGONAL
    yield t.Times(matrix, transposed), None, Trait.ORTHOGONAL
    yield t.Power(matrix, t.MINUS_ONE), transposed, Trait.ORTHOGONAL
    yield transposed, matrix, Trait.SYMMETRIC
    yield t.Times(matrix, matrix), matrix, Trait.IDEMPOTENT


def _structures_shown(link: Link) -> Iterator[tuple[Term, Trait]]:
    """Yield each matrix that an equation such as QᵀQ = I or A = UDVᵀ gives a structure to."""
    symbols = t.symbols(t.Plus(*link.terms))
    matrices = [each for each in symbols if each.stem.is_capital and not is_identity(each)]
    if len(matrices) == 1:
        (matrix,) = matrices
        for left, right in (link.terms, link.terms[::-1]):
            for one, other, structure in _structure_equations(matrix):
                if left is one and (right is other or (other is None and is_identity(right))):
                    yield matrix, structure
    match link.right.term:
        case t.Times((Sym() as u, Sym() as d, t.Builtin((Sym() as v,), name="transpose"))):
            if cues.DECOMPOSED(f"{link.mention.words} {link.mention.rest}"):
                yield u, Trait.ORTHOGONAL
                yield v, Trait.ORTHOGONAL
                yield d, Trait.DIAGONAL


_PROBABILISTIC = (t.Mean, t.Covariance, t.Density)
# Terms whose value a world leaves open, so that it can be given.
_OPEN = (t.Call, t.Opaque, t.Binder, t.Derivative, *_PROBABILISTIC)


def running_indices(head: Term, context: Context) -> frozenset[Term]:
    """Return the indices that stand for any value. The n of x_n is often only the last."""
    ranges = context.usage.ranges
    ends = {last.text for _, last in ranges.values()} - set(ranges)
    found = (each for index in facts.indices(head) for each in t.symbols(index))
    return frozenset(each for each in found if not each.args and each.stem.letter not in ends)


def general_indices(head: Term, context: Context) -> frozenset[Term]:
    """As `running_indices`, for a symbol that gets a number or a bound.

    The m of y_m = 0 is a count, unless the document lets it run.
    """
    counts = conventions.USUALLY_SIZES - conventions.USUALLY_INDICES - context.usage.ranges.keys()
    return frozenset(i for i in running_indices(head, context) if i.stem.letter not in counts)


def _is_particular_value(symbol: Term) -> bool:
    """Whether it is written like x̂, x̃, x* or x₀."""
    stem = symbol.stem
    return (
        "hat" in stem.marks or "tilde" in stem.marks or "*" in stem.above or t.ZERO in symbol.args
    )


def _is_general(head: Term, right: Term) -> bool:
    """Whether f(x) = ... is meant for every x, as f(x̂) = ... and f(x) = 0 are not."""
    arguments = [t.unsquared(each) for each in facts.arguments(head)]
    if not all(isinstance(each, Sym) for each in arguments) or len({*arguments}) < len(arguments):
        return False
    if any(map(_is_particular_value, arguments)):
        return False
    uses = {each.stem.letter.lower() for each in t.symbols(right)}
    if isinstance(head, t.Call) and right.has(t.Density):
        return any(each in right.walk() for each in arguments)
    return not arguments or any(each.stem.letter.lower() in uses for each in arguments)


def _moment(head: Term, right: Term, context: Context) -> tuple[type[Defines], Term] | None:
    """If the equation is like E(X) = μ or Var(X) = σ², return its kind of fact and the X."""
    if not isinstance(head, t.Mean | t.Covariance) or head.given is not t.NOTHING:
        return None
    variable, *others = dict.fromkeys(likeness.moment_bodies([head]))
    if others or not isinstance(variable, Sym) or right.has(*_PROBABILISTIC):
        return None
    if context.ledger.about(variable, distributions=False):
        return None
    return (facts.HasMean if isinstance(head, t.Mean) else facts.HasVariance), variable


def fact_of(
    left: Term, right: Term, place: Place | None, words: str, context: Context
) -> Fact | None:
    """Return `left = right` as a fact, or None if a world would have to solve it."""
    head = facts.named(left)
    is_case = head.stem in map(t.Stem, conventions.ONLY_INDICES) and right.has(Sym)  # i = j
    if is_case or head in right.walk() or (right.name == "tuple" and right.has(t.Opaque)):
        return None
    # σ² = v defines σ as √v.
    if isinstance(head, t.Power) and head.exponent is t.TWO and isinstance(head.base, Sym):
        return fact_of(head.base, t.Power(right, t.HALF), place, words, context)
    if moment := _moment(head, right, context):  # E(X) = μ
        kind, variable = moment
        context.declared.random.add(variable.stem)
        return kind(variable, right, place, words, running_indices(variable, context))
    if facts.head(head) is not None and _is_general(head, right):  # y = 2x, or f(x) = x²
        indices = running_indices if right.has(Sym) else general_indices
        return Defines(head, right, place, words, indices(head, context))
    # The value of just this term, as in f(0) = 1 or det A = 1.
    is_log_of_open = head.name in ("ln", "any log") and head.has(t.Density, t.Call)
    is_open = isinstance(head, _OPEN) or is_log_of_open or head.name in ("bars", "det", "rank")
    return Equals(head, right, place, words) if is_open else None


def lifetime(fact: Fact, link: Link) -> Lasts:
    """Return how long a fact that the link states stays in force."""
    mention = link.mention
    # What E(X) or f(4) came to in one section or example says nothing of the next.
    is_formula = type(fact) is Defines and not is_value(fact) and type(fact.left) is not t.Density
    is_formula &= link.sign == "=:" or link.left.node.span <= link.right.node.span  # unlike Ax = b
    if is_formula and (mention.math.display or len(fact.right.args) > 1):
        return Lasts.DOCUMENT
    is_case = cues.HYPOTHETICAL(mention.last_words)
    return Lasts.PARAGRAPH if is_case else Lasts.SCOPE


def _fact(link: Link, context: Context) -> Fact | None:
    """Return the link as a fact. ∝ gets an unknown constant, and an inexact link gives none."""
    left, right = link.terms
    is_inexact = any(part.name in ("constant", "order", "rest") for part in right.walk())
    if link.sign == "∝":
        right = t.Times(Sym(stem=t.Stem("constant", below=str(link.place.line))), right)
    elif is_inexact or (link.sign == "≈" and right.has(Sym)):
        return None
    return fact_of(left, right, link.place, link.cited, context)


def _define(link: Link, context: Context) -> Fact | None:
    """Add the link to the ledger, if it can be a fact."""
    if (fact := _fact(link, context)) is not None:
        context.ledger.add(fact, lifetime(fact, link))
        context.origins[fact] = link
        if link.mention.scope.kind == "result":
            context.claimed[fact.left] = fact
    return fact


def _defines_right_side(link: Link, context: Context) -> bool:
    """Whether the link defines its right side, as `a + b = c` does where c is new."""
    left, right = map(facts.named, link.terms)
    if link.sign == "=:":
        return True
    if not isinstance(right, Sym | t.Call) or context.ledger.about(right) or type(left) is Sym:
        return False
    return not _moment(left, right, context) and bool(link.position or not facts.head(left))


def _record_premise(link: Link, context: Context) -> None:
    """Record a link that later steps may rest on."""
    left, right = link.terms
    for matrix, structure in _structures_shown(link):
        context.set_structure(matrix.stem, structure)
    if is_identity(right) and isinstance(left, t.Times):  # Nothing defines I.
        fact = None
    elif _defines_right_side(link, context):
        fact = _define(replace(link, left=link.right, right=link.left), context)
    elif right is t.ZERO and isinstance(left, t.Derivative | t.Ranged):
        fact = None  # It is a score that is set to zero.
    else:
        fact = _define(link, context)
    both = t.Plus(left, right)
    is_solvable = both.has(Sym) and not both.has(t.Opaque, t.Integral, *_PROBABILISTIC)
    is_solvable &= all(part.name != "rank" for part in both.walk())
    if link.sign == "=" and type(fact) is not Defines and is_solvable:
        context.equations.append(link)


def _is_faulty(judgement: Judgement) -> bool:
    # An echo fails through a fault that is reported elsewhere.
    return judgement.status is Status.REFUTED or judgement.cause is Cause.ECHO


def _keep_as_fault(link: Link, context: Context) -> Fact | None:
    """Keep a fault as written, to tell which later steps carry it on. It is no premise."""
    if (fact := _fact(link, context)) is not None:
        context.faults.append(fact)
    return fact


def _record_fault(judgement: Judgement, context: Context) -> None:
    """Record a faulty first link. If it was a new definition, the old one ends all the same."""
    if judgement.link.position or (fact := _keep_as_fault(judgement.link, context)) is None:
        return
    used = judgement.attempt.used if judgement.attempt else {}
    if type(fact) is Defines and all(facts.head(f.left) != facts.head(fact.left) for f in used):
        context.ledger.undefine(fact.left)


def _adds_information(judgement: Judgement, context: Context) -> bool:
    """Whether the link says something that the ledger does not imply yet."""
    link = judgement.link
    if not judgement.status.holds or judgement.is_premise:
        return True
    head = link.left.term
    if link.position or context.ledger.about(facts.named(head), distributions=False):
        return False
    used = [*judgement.attempt.used] if judgement.attempt else []
    if not used:
        # Φ(x) = ∫ ... holds by custom, but is the author's definition all the same.
        return isinstance(head, t.Customary)
    # After a change of variables, the old ones depend on the new.
    are_symbols = type(head) is Sym and all(type(fact.left) is Sym for fact in used)
    return are_symbols and not is_solving(used)


def record_chain(judged: Sequence[Judgement], context: Context) -> None:
    """Record the links of one chain that were not shown to follow from earlier ones."""
    for judgement in judged:
        if judgement.link.sign in "<≤>≥":
            continue
        attempt = judgement.attempt
        if judgement.cause is Cause.INDEPENDENCE and attempt and attempt.model.hub:
            context.hub = (judgement.link.mention.scope, attempt.model.hub)
        if _is_faulty(judgement):
            _record_fault(judgement, context)
        elif _adds_information(judgement, context):
            _record_premise(judgement.link, context)
    first = judged[0]
    if first.link.position:
        return
    if first.status.holds and first.attempt:
        head = first.link.left.term
        if first.attempt.is_closed:
            context.computed.add(head)
        context.verified |= {fact for fact in first.attempt.used if fact.left is head}
    if len(judged) > 1 and all(each.link.sign in (*EQUALS, "∝") for each in judged):
        _record_conclusion(judged, context)


def _record_conclusion(judged: Sequence[Judgement], context: Context) -> None:
    """Record that the chain's first side equals its last, past a link that was not followed."""
    first, last = judged[0].link, judged[-1].link
    if any(map(_is_faulty, judged)):
        if all(each.link.sign in EQUALS for each in judged):
            _keep_as_fault(replace(first, right=last.right), context)
    elif all(each.status.holds for each in judged[1:]):
        latest = next(reversed(context.origins), None)
        if latest and context.origins[latest] is first:
            context.verified.add(latest)
    elif last.right.term is not t.ZERO and facts.head(last.right.term) is None:
        sign = "∝" if any(each.link.sign == "∝" for each in judged) else "="
        _record_premise(replace(first, sign=sign, right=last.right), context)
