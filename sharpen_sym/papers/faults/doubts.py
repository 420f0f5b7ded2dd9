"""Reasons why a fix that was found does not show a fault.

A step may be true for a reason that only words give, such as μ = 0. An edit that does what such
words would do proves nothing, and the step stays undecided. Each rule in `DOUBTS` is true for one
such kind of edit. To add one, list it there and give it an example in tests/papers/faults.

- A *link* is one relation of a chain: a = b = c has two, at `position` 0 and 1.
- A *fix* is a small edit of one side that makes the step hold. Its `Slip` is the kind of mistake
  that it corrects: a sign, a power, a missing factor and so on.
- A *world* is one seeded draw of values for the free symbols. `result` is the failed attempt, and
  `result.used` has the facts, such as definitions, that its worlds looked up.
- A *stem* is a symbol without its indices. An *idle* part cancels, as x - x does.
- `s` has the nodes of a formula as it is typed, and `t` the terms that give its meaning.
  `edit.path` lists each (parent, position) from the top of the side down to the edit.

For example, (a + b)² = a² + ab + b² fails, and 2ab for ab fixes it. That shows a fault unless a
rule is true for the `Case`. A rule's docstring says how the step could be right as it stands.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sharpen_sym.checking.repair.edit import OF_SYMBOLS, Slip
from sharpen_sym.expr import facts, likeness
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.papers.context import cues
from sharpen_sym.papers.context.context import Context, is_value
from sharpen_sym.papers.context.mentions import Link
from sharpen_sym.papers.faults import excuses
from sharpen_sym.papers.steps import trials
from sharpen_sym.papers.steps.judgement import FoundFix
from sharpen_sym.papers.steps.trials import Attempt, Outcome
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s

_LAST_SENTENCES = 200  # characters


@dataclass(frozen=True)
class Case:
    """A failed attempt at a step, and a fix for it."""

    link: Link
    result: Attempt
    fix: FoundFix
    context: Context

    @property
    def slip(self) -> Slip:
        return self.fix.edit.change.slip

    @property
    def before(self) -> Term:
        """The side that the fix changes, as it was written."""
        return self.fix.side.term

    @cached_property
    def after(self) -> Term:
        """That side with the fix applied."""
        return self.fix.term

    @property
    def other(self) -> Term:
        """The side that the fix leaves alone."""
        link = self.link
        return (link.left if self.fix.side is link.right else link.right).term

    @property
    def fixed_sides(self) -> tuple[Term, Term]:
        return self.after, self.other


def is_substitution(case: Case) -> bool:
    """Whether the fix makes both sides identical. The step may then be a condition."""
    is_spelt_alike = (type(case.link.left.node) is s.Applied) == (
        type(case.link.right.node) is s.Applied
    ) or not case.other.has(t.Mean, t.Density)
    return is_spelt_alike and likeness.flat(case.after) is likeness.flat(case.other)


def _only_reorders(case: Case) -> bool:
    """a + b = b - a is an equation to solve, unless it is a step among others."""
    is_same = likeness.ordered(case.after) == likeness.ordered(case.other)
    is_named = any(type(side.node) is s.Applied for side in (case.link.left, case.link.right))
    is_short = not (likeness.is_long(case.fix.side.node) or case.link.is_synthetic)
    return is_same and case.link.length == 1 and is_short and not is_named


def _sets_a_value(case: Case) -> bool:
    """r/(3r + 3) = 1/3 fixes r; an edit that cancels r, or changes the number, is beside it."""
    if case.slip is Slip.SIGN:  # But a side that vanishes only in these worlds has any sign.
        return (
            bool(t.free(case.other))
            and case.other.has(t.Covariance)
            and not _varies(case, case.other)
        )
    if not _varies(case, case.before):
        return True
    return not _varies(case, case.other) and not case.before.has(t.Integral)


def _varies(case: Case, side: Term) -> bool:
    """Whether the side depends on a free symbol, and is not 0."""
    world = case.result.world
    if world is None or case.result.question.sign != "=":
        return True
    if trials.vanishes(world, side):
        return False
    given = world.setting.values.get(side)
    if not given and side.has(t.Density):
        return True
    parts = world.setting.unfolded(given.right if given else side)
    return any(
        isinstance(p, Sym | t.Opaque)
        and not world.setting.definitions.get(p.stem)
        and (p in t.free(side) or p not in side.walk())
        for p in parts
    )


def _is_loose_notation(case: Case) -> bool:
    """± takes either sign, dx is no product, and 1/(-1)! is taken for 0."""
    terms = (case.before, case.other, *(fact.right for fact in case.result.used))
    if case.slip is Slip.SIGN and any(part.name == "±" for term in terms for part in term.walk()):
        return True
    if case.result.outcome is Outcome.UNDEFINED and case.slip not in (Slip.FUNCTION, Slip.SIGN):
        return likeness.idleness(case.after) >= likeness.idleness(case.before)
    # Where nothing has a value, only a transpose that was left out is sure.
    if case.result.outcome is Outcome.NONCONFORMING and not _adds_a_usual_transpose(case):
        return True
    parent, position = case.fix.edit.parent
    is_operand = type(parent) is s.Operation or (type(parent) is s.Derivative and position > 0)
    # vec yᵀ is read in two ways, and so is the layout of a derivative.
    if case.slip is Slip.TRANSPOSE and (is_operand or type(case.before) is t.Derivative):
        return True
    one, other = map(_differentials, (case.before, case.other))
    divisors = (part.bottom for part in case.before.walk() if type(part) is t.Quotient)
    return bool(one and other) and (one != other or any(map(_differentials, divisors)))


def _adds_a_usual_transpose(case: Case) -> bool:
    """Whether the fix transposes a name that the document transposes elsewhere."""
    edit = case.fix.edit
    return (
        case.slip is Slip.TRANSPOSE
        and edit.change.new.args[:1] == (edit.node,)
        and queries.is_name(edit.node)
        and queries.core(edit.node).text in case.context.usage.transposed
    )


def _differentials(side: Term) -> set[Term]:
    """Return the x of each dx or ∂x that was read as a product."""
    products = (part.args for part in side.walk() if isinstance(part, t.Times))
    pairs = (pair for factors in products for pair in pairwise(factors))
    return {x for d, x in pairs if d.stem.letter in ("d", "∂") and not d.args and x.has(Sym)}


def _may_call_a_function(case: Case) -> bool:
    """A letter that only ever stands before brackets may be a function that words have given."""
    link = case.link
    standing = {node.text for node in queries.standing(link.tree)}
    products = (
        {
            node
            for node in side.node.walk()
            if type(node) is s.Applied
            and type(queries.core(node.name)) is s.Letter
            and queries.core(node.name).text not in standing
            and not side.resolver.is_call(node)
        }
        for side in (link.left, link.right)
    )
    one, other = products
    return any(a.name == b.name for a in one - other for b in other - one)


def _undoes_a_guess(case: Case) -> bool:
    """The edit may only undo a guess of ours: that x_i is a row, or matrices are numbers."""
    result, edit = case.result, case.fix.edit
    is_turned = case.slip is Slip.INDEX and not edit.change.spelling  # x_{ji} for x_{ij}
    if case.slip in (Slip.TRANSPOSE, Slip.ORDER) or is_turned:
        # x_i was taken for a row or an entry of an array.
        return any(fact.right.name == "part" for fact in result.used)
    removed = edit.change.old or edit.node
    if case.slip is Slip.EXTRA and any(type(part) is s.Opaque for part in removed.walk()):
        return True  # What was not read may be an identity matrix.
    if case.slip is Slip.POWER:  # The worlds do not tie g⁻¹ to g.
        is_inverse = any(each.stem.above == "-1" for each in t.symbols(case.before))
        return result.model.scalar or is_inverse
    return case.slip in (*OF_SYMBOLS, Slip.INDEX) and _guesses_what_varies(case)


def _guesses_what_varies(case: Case) -> bool:
    """Whether the edit lies in a limit, an optimum, a run of dots or an implicit derivative."""
    result, path = case.result, case.fix.edit.path
    in_a_run = any(item.text == "…" for parent, _ in path for item in parent.args)
    # Position 0 of a derivative is what is differentiated.
    in_a_derivative = any(type(parent) is s.Derivative and k == 0 for parent, k in path)
    is_implicit = in_a_derivative and result.world is not None and bool(result.world.setting.moving)
    return result.question.sign in ("arg", "≈") or in_a_run or is_implicit


def _may_be_implicit(case: Case) -> bool:
    """The chain rule is only a guess: on a surface, ∂x/∂y = -(∂x/∂z)(∂z/∂y)."""
    guessed = (fact.right for fact in case.result.used if fact.place is None)
    return case.slip is Slip.SIGN and any(type(each) is t.Call for each in guessed)


def _drops_terms(case: Case) -> bool:
    """Words may say that the terms which go are 0, where an edit would make them cancel."""
    is_shorter = likeness.summands(case.other) < likeness.summands(case.before)
    cancels = likeness.idleness(case.after) > likeness.idleness(case.before)
    return case.slip is Slip.SIGN and (cancels or (is_shorter and case.other is not t.ZERO))


def _is_an_approximation(case: Case) -> bool:
    """Short of an O(·), only a term of an expansion can be wrong."""
    if case.link.sign != "≈" or any(part.name == "order" for part in case.link.right.term.walk()):
        return False
    is_expansion = case.fix.side is case.link.right and isinstance(case.before, t.Plus)
    return not (is_expansion and case.slip in (Slip.SIGN, Slip.NUMBER))


def _states_a_distribution(case: Case) -> bool:
    """The density that a chain starts with is what it is about, and any prior may be flat."""
    link = case.link
    is_of_head = (
        link.position == 0 and case.fix.side is link.left and type(case.before) is t.Density
    )
    if link.sign != "∝":
        return is_of_head and case.slip is not Slip.ORDER
    return is_of_head or all(isinstance(term, t.Density | t.Const) for term in link.terms)


def _changes_parameters(case: Case) -> bool:
    """A function keeps its name when it is written in other parameters: D(σ²), and then D(τ)."""
    call = facts.named(case.before)
    is_of_head = case.link.position == 0 and case.fix.side is case.link.left
    is_plain = isinstance(call, t.Call) and not any(arg.has(t.Plus) for arg in call.args)
    # The edit is in the f of f(x).
    is_in_name = any(type(node) is s.Applied and not k for node, k in case.fix.edit.path[:1])
    return is_of_head and (is_plain or is_in_name) and case.slip is Slip.POWER


def _borrows_a_number(case: Case) -> bool:
    """A symbol that was given a value such as 0 fixes whatever that value would."""
    valued = {fact.left for fact in case.result.facts if is_value(fact)}
    new = case.fix.side.resolver.term(case.fix.edit.change.new)
    is_borrowed = case.slip is Slip.EXTRA or not valued.isdisjoint(new.walk())
    return case.slip in OF_SYMBOLS and bool(valued) and is_borrowed


def _is_of_a_special_variable(case: Case) -> bool:
    """y² = y where y is 0 or 1, and -y is distributed as y where that is symmetric."""
    said = f"{case.link.mention.earlier[-_LAST_SENTENCES:]} {case.link.mention.sentence}"
    if case.slip is Slip.SIGN:
        return case.before.has(t.Mean, t.Density, t.Indicator) and cues.MIRRORED(said)
    return case.slip in (Slip.POWER, Slip.EXTRA, Slip.MISSING) and cues.BINARY(said)


def _binds_an_index(case: Case) -> bool:
    """Whether it only takes away an index that the other side does not have."""
    before, after, other = (
        {index for each in t.free(side) for index in each.args} & t.free(side).keys()
        for side in (case.before, *case.fixed_sides)
    )
    old, new = map(queries.core, (case.fix.edit.node, case.fix.edit.change.new))
    return old == new and after == other and after < before


def _confuses_two_letters(case: Case) -> bool:
    """Words may equate σ₁ with σ₂, or bring in a name; hardly two letters that are both in use."""
    edit = case.fix.edit
    old, new = (queries.core(node).text.lower() for node in (edit.node, edit.change.new))
    kept = ({each.stem.letter.lower() for each in t.symbols(side)} for side in case.fixed_sides)
    is_supposed = cues.POSED(case.link.mention.words) or cues.HYPOTHETICAL(case.link.mention.words)
    # But they may well say that μ is the mean of X.
    random = case.result.world.setting.random if case.result.world else ()
    was, now = (case.fix.side.resolver.term(node).stem for node in (edit.node, edit.change.new))
    is_mean = was in random and now not in random and type(case.before) is t.Mean
    return (
        old != new
        and not is_mean
        and all({old, new} <= letters for letters in kept)
        and not is_supposed
    )


def _may_equate_symbols(case: Case, changed: frozenset[object]) -> bool:
    """Whether words could equate the two symbols that the edit exchanges."""
    old = case.fix.edit.node
    if isinstance(old, s.Sub) and case.context.usage.uses[old.base] == 1:
        return False  # Words could not say much of a symbol that stands nowhere else.
    if _confuses_two_letters(case) or _binds_an_index(case):
        return False
    integrals = (part for part in case.other.walk() if isinstance(part, t.Integral) and part.limits)
    integrated = {integral.variable.stem for integral in integrals}
    return bool(changed) and not (changed & integrated)


def _changes_what_it_is_about(case: Case) -> bool:
    """A symbol that comes or goes may be 0, 1 or equal to another; so may a sum or a mean."""
    if case.slip is Slip.INDEX and not isinstance(case.fix.edit.change.old, s.Number):
        return case.before.has(t.Mean, t.Covariance) and not case.before.has(t.Ranged)
    is_derived_distribution = (
        isinstance(case.before, t.Pdf) and type(facts.named(case.other)) is t.Density
    )
    # But no words make an author write a - a.
    was_idle = likeness.idleness(case.after) < likeness.idleness(case.before)
    is_idle_copy = was_idle and case.slip in (Slip.SYMBOL, Slip.INDEX)
    if case.slip not in (*OF_SYMBOLS, Slip.INDEX) or is_derived_distribution or is_idle_copy:
        return False
    before, after = likeness.atoms(case.before), likeness.atoms(case.after)
    changed = before ^ after  # the quantities that the edit adds or removes
    if case.slip is Slip.SYMBOL:
        return _may_equate_symbols(case, changed)
    if likeness.operators(case.before) != likeness.operators(case.after):
        return True
    # No text sets the length of a sum or the size of a matrix to 1.
    is_factor = not isinstance(case.fix.edit.change.new, s.Terms)
    is_factor &= not isinstance(case.fix.edit.node, s.Terms) or case.slip is Slip.MISSING
    lengths = case.result.world.setting.lengths if case.result.world and is_factor else ()
    return bool(changed - set(lengths))


def _may_reach_further(case: Case) -> bool:
    """An earlier ∑ x_i - m may be ∑ (x_i - m), and then has n times m."""
    parts = (part for fact in case.result.used for part in fact.right.walk())
    firsts = (each for part in parts if isinstance(part, t.Plus) for each in part.args[:-1])
    lengths = {each.last for each in firsts if type(each) is t.Ranged}

    def uses(side: Term) -> int:
        return sum(arg in lengths for part in side.walk() for arg in part.args)

    return uses(case.before) != uses(case.after)


def _states_anew(case: Case) -> bool:
    """A name or an equation that is given again may be about other symbols, or another case."""
    link, sides = case.link, {case.after, case.other}
    is_named = link.position == 0 and facts.head(link.left.term) is not None

    def is_restated(fact: facts.Fact) -> bool:
        equation = fact.right if isinstance(fact.right, t.Solution) else fact
        is_copy = (
            sides == {equation.left, equation.right} and bool(fact.place) and not link.position
        )
        is_copy |= isinstance(equation, t.Solution) and equation.left is link.left.term and is_named
        return is_copy or excuses.names_again(link, fact)

    if (fact := next(filter(is_restated, case.result.used), None)) is None:
        return False
    is_of_name = case.fix.side is link.left and facts.head(t.unsquared(link.left.term))
    if is_of_name or case.slip in OF_SYMBOLS or not case.before.has(Sym):
        return True
    return not excuses.names_again(link, fact) and excuses.may_differ(link, fact, case.context)


def _renames_a_variable(case: Case) -> bool:
    """p(y₀) is p(y = y₀); and a factor that loses the variable of its integral comes out of it."""
    edit, resolver = case.fix.edit, case.fix.side.resolver
    above, position = edit.parent
    is_called = type(above) is s.Applied and position == 0
    if case.slip is not Slip.SYMBOL or is_called or not case.before.has(t.Density):
        return False
    old, new = resolver.term(edit.node), resolver.term(edit.change.new)
    bound = {part.variable for part in case.before.walk() if isinstance(part, t.Integral)}
    is_named = any(isinstance(parent, s.RelationChain) for parent, _ in edit.path)
    is_index = any(type(parent) is s.Big and not k for parent, k in edit.path)
    return (
        is_index
        or (old in bound and new not in bound)
        or (is_named and old.stem.letter == new.stem.letter)
    )


def _moves_an_event(case: Case) -> bool:
    """A variable without a distribution has few values, and many events hold the same ones."""
    has_distribution = any(isinstance(fact, facts.Follows) for fact in case.result.used)
    around = pairwise(parent for parent, _ in case.fix.edit.path)
    in_event = any(
        type(inner) is s.RelationChain and type(outer) is not s.Big for outer, inner in around
    )
    return in_event and not has_distribution and case.slip not in (Slip.SYMBOL, Slip.INDEX)


DOUBTS: tuple[Callable[[Case], bool], ...] = (
    _only_reorders,
    _sets_a_value,
    _is_of_a_special_variable,
    _is_loose_notation,
    _may_call_a_function,
    _undoes_a_guess,
    _may_be_implicit,
    _drops_terms,
    _is_an_approximation,
    _states_a_distribution,
    _changes_parameters,
    _renames_a_variable,
    _moves_an_event,
    _borrows_a_number,
    _may_reach_further,
    _changes_what_it_is_about,
    _states_anew,
)


def is_doubtful(case: Case) -> bool:
    return any(doubt(case) for doubt in DOUBTS)
