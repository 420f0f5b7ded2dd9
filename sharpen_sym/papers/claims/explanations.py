"""What a verdict on a lone claim tells its reader: guesses, caveats and the counterexample.

A *guess* is what was read into the symbols, and is shown beside any verdict. A *caveat* is a reason
why the worlds do not settle the claim as its author meant it, and makes the verdict undecided.

A *lone claim* stands outside any document. It is tried in *worlds*, which are choices of values and
distributions for its symbols; an `Instance` holds one. Its `setting` says which symbols are arrays
or random, and lists all subterms as `parts`. A *stem* is a symbol without the values of its
indices. X_i is a *family*, and X_2 is one of its *members*.

To add a caveat, yield its text from `caveats_on_failure` or `caveats_on_agreement`.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, product

from flint import arb, arb_mat

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import JointTable
from sharpen_sym.checking.worlds.setting import MOMENTS, Setting
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Divergent
from sharpen_sym.papers.claims.instances import Instance
from sharpen_sym.papers.claims.kinds import is_auxiliary, stems_outside_moments
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.results.verdict import Witness

_LONGEST_SHOWN = 6  # of the identity matrices and the vectors of ones
_POINT_DIGITS = 15  # A value beside a bound must not be shown on it.
_NOT_FINITE = {1: "∞", -1: "-∞", 0: "undefined"}


def guesses(situation: Situation) -> Iterator[str]:
    """What was read into the symbols, beyond the assumptions."""
    setting, assumed = situation.setting, situation.assumed
    for stem in _undeclared_arrays(setting):
        yield f"{stem.shown()} is a {setting.shapes.ranks[stem]}"
    random = setting.random - assumed.having(Trait.RANDOM) - assumed.having(Trait.EVENT)
    if names := [stem.shown() for stem in sorted(random) if not is_auxiliary(stem)]:
        yield f"{', '.join(names)} random"
    is_from_table = setting.has_densities and not (situation.named_variables or situation.events)
    if is_from_table and situation.relation.sign != "=":
        yield "the variables are discrete"
    yield from (fact.words for fact in situation.row_definitions)
    yield from (f"{stem.shown()} varies" for stem in sorted(setting.moving))


def _undeclared_arrays(setting: Setting) -> list[Stem]:
    stems = sorted(setting.shapes.ranks.keys() - setting.shapes.declared.ranks.keys())
    return [stem for stem in stems if not (is_auxiliary(stem) or setting.definitions.get(stem))]


def caveats_on_failure(situation: Situation) -> Iterator[str]:
    """Reasons why a world in which it fails may not refute the claim."""
    setting = situation.setting
    stems = {each.stem for side in setting.sides for each in t.free(side)}
    if any(stem.letter == "size" for stem in setting.lengths):
        loose = stems - {*setting.lengths, *setting.shapes.ranks}
        for stem in sorted(loose & {*map(Stem, conventions.USUALLY_SIZES)}):
            yield f"it fails unless {stem.shown()} is the size of an array: say which"
    letters = {stem.letter for stem in _undeclared_arrays(setting)}
    for stem in sorted(situation.assumed.sizes.keys() - {part.stem for part in setting.parts}):
        if stem.letter in letters:
            yield f"the assumptions describe {stem.shown()}, which the claim spells in another way"


def caveats_on_agreement(situation: Situation) -> Iterator[str]:
    """Reasons why the worlds may have missed a case that the assumptions allow."""
    yield from _unmet_equations(situation)
    yield from _narrowed_families(situation)
    yield from _nothing_random(situation)
    yield from _unstated_independence(situation)


def _moments(setting: Setting) -> list[Term]:
    return [part for part in setting.parts if isinstance(part, MOMENTS)]


def _unmet_equations(situation: Situation) -> Iterator[str]:
    """Report each assumed equation that a world has no way to make true."""
    for equation in situation.assumed.equations:
        left = equation.left
        is_moment = isinstance(left, MOMENTS) and type(facts.last_arg(left)) is Sym
        if not (is_moment or situation.sets_entry(equation) or situation.named_by(equation)):
            yield "an assumed equation is met only by chance: define a symbol, or name the property"


def _narrowed_families(situation: Situation) -> Iterator[str]:
    """Report where what is assumed of one member of a family has narrowed the others too."""
    setting, assumed = situation.setting, situation.assumed
    members = {each for side in setting.sides for each in t.symbols(side)}
    yield from _inseparable(assumed.singled_out, members)
    # A family with a defined member is not drawn at random.
    defined = [f for f in assumed.facts if type(f) is facts.Defines and type(f.left) is Sym]
    with_formula = {fact.left.stem for fact in defined if fact.indices}
    fixed = [fact.left for fact in defined if fact.left.stem not in with_formula]
    averaged = {each for moment in _moments(setting) for each in t.symbols(moment)}
    yield from _inseparable(fixed, {each for each in averaged if each.stem.is_capital})


def _inseparable(singles: list[Term], members: set[Sym]) -> Iterator[str]:
    others = sorted((each for each in members if each not in singles), key=repr)
    for single, other in product(singles, others):
        if single.stem == other.stem:
            yield f"what is assumed of {single!r} cannot be kept apart from {other!r}"


def _nothing_random(situation: Situation) -> Iterator[str]:
    """Report E[y] = y, which holds only because a y outside a mean is taken to be constant."""
    setting = situation.setting
    fixed = {*situation.assumed.having(Trait.CONSTANT), *setting.counts, *setting.indices}
    stems = {each.stem for moment in _moments(setting) for each in t.free(facts.last_arg(moment))}
    if not setting.random and (loose := stems - fixed):
        yield f"nothing is taken as random: say whether {min(loose).shown()} is random or constant"


def _unstated_independence(situation: Situation) -> Iterator[str]:
    """Report the pairs that are independent only because named distributions are drawn so."""
    setting = situation.setting
    moments = (part for part in setting.parts if isinstance(part, (*MOMENTS, t.Density)))
    for term in (term for moment in moments for term in _joint_parts(setting, moment)):
        for one, other in combinations(_variables(situation, term), 2):
            is_named = not situation.named_variables.isdisjoint((one.stem, other.stem))
            if is_named and not _is_dependence_stated(situation, one, other):
                pair = f"{one!r} and {other!r}"
                yield f"it was tried only with {pair} independent, which no assumption says"


def _is_dependence_stated(situation: Situation, one: Term, other: Term) -> bool:
    """Whether they are assumed independent, or one is a parameter of the other."""
    if any(statement.separates(one, other) for statement in situation.assumed.independences):
        return True
    reach = situation.setting.reach
    return one.stem != other.stem and (one.stem in reach(other) or other.stem in reach(one))


def _variables(situation: Situation, term: Term) -> Iterator[Term]:
    """The random variables on which the term depends. Two members stand for a sample."""
    setting, parts = situation.setting, situation.setting.unfolded(term)
    stems = {t.as_variable(each).stem for each in setting.leaves(term)}
    members = {part for part in parts if type(part) is Sym and part.args}
    is_sample = len(members) > 1 or any(type(part) is t.Ranged for part in parts)
    indices = (t.ONE, t.TWO) if is_sample else (t.ONE,)
    named = (fact.left for fact in setting.follows)
    for variable in dict.fromkeys([*named, *situation.variables]):
        if t.as_variable(variable).stem not in stems:
            continue
        is_family = len(variable.args) == 1 and variable.operand.has(Sym)
        if is_family:
            yield from map(variable.having, indices)
        else:
            yield variable


def _joint_parts(setting: Setting, term: Term) -> Iterator[Term]:
    """The parts of a moment whose mean needs the joint distribution of all their variables."""
    if type(term) is t.Mean and term.given is t.NOTHING:
        yield from _summands(setting, term.body)
    else:
        yield t.Plus(*term.args)


def _summands(setting: Setting, term: Term) -> Iterator[Term]:
    """The random terms into which a mean splits by linearity."""
    random = [arg for arg in term.args if setting.is_random(arg)]
    if isinstance(term, t.Times):
        is_linear = len(random) == 1
    elif isinstance(term, t.Quotient):
        is_linear = random == [term.top]
    elif isinstance(term, t.Customary):
        is_linear, random = True, random[-1:]  # Its meaning stands for its notation.
    else:
        is_linear = isinstance(term, t.Plus) or term.name == "∑"
    if is_linear:
        for arg in random:
            yield from _summands(setting, arg)
    else:
        yield term


def witness(instance: Instance) -> Witness:
    """The counterexample, in a form that a reader can check."""
    values = instance.values()
    for digits in (6, 12, 16):
        left, right = (_format(value, digits) for value in values)
        if left != right:
            break
    point = _free_symbols(instance)
    variables = sorted(instance.table.columns, key=repr)
    if variables:
        parts = instance.situation.setting.parts
        others = (part.distribution for part in parts if type(part) is t.Density)
        for distribution in dict.fromkeys([t.JOINT, *others]):
            name = f"{distribution!r}({', '.join(map(repr, variables))})"
            point[name] = _format_table(instance.table, distribution, variables)
    return Witness(point, left, right)


def _free_symbols(instance: Instance) -> dict[str, str]:
    """The values of the author's symbols, other than bound and random ones."""
    setting = instance.situation.setting
    valued = stems_outside_moments(*setting.sides)
    bound = {part.variable.stem for part in setting.parts if isinstance(part, t.Binder)}
    hidden = ((setting.random | bound) - valued) | instance.situation.events
    return {
        repr(symbol): _format(instance.world.drawn[symbol], _POINT_DIGITS)
        for symbol in sorted(instance.world.drawn, key=repr)
        if symbol.stem.letter not in ("size", "1")
        and symbol.stem not in hidden
        and (symbol.stem in valued or symbol not in instance.table.columns)
    }


def _format_table(table: JointTable, distribution: Term, variables: list[Term]) -> str:
    """Such as {(0, 1): 1/3, (1, 1): 2/3}."""
    masses: dict[str, arb] = {}
    for row, mass in enumerate(table.masses(distribution)):
        values = ", ".join(_format(table.columns[each][row], _POINT_DIGITS) for each in variables)
        outcome = f"({values})" if len(variables) > 1 else values
        masses[outcome] = masses.get(outcome, 0) + mass
    cells = (f"{outcome}: {_format(masses[outcome], _POINT_DIGITS)}" for outcome in sorted(masses))
    return f"{{{', '.join(cells)}}}"


def _format(value: Quantity | Divergent | None, digits: int = 6) -> str:
    if isinstance(value, Divergent):
        return _NOT_FINITE[value.sign]
    if isinstance(value, arb_mat):
        if value.nrows() > _LONGEST_SHOWN and value == balls.identity(value.nrows()):
            return "I"
        if max(balls.size(value)) > _LONGEST_SHOWN and all(x == 1 for x in value.entries()):
            return "[1; …; 1]" if value.ncols() == 1 else "[1 … 1]"
        rows = (" ".join(_format_number(entry, digits) for entry in row) for row in value.tolist())
        return f"[{'; '.join(rows)}]"
    if isinstance(value, balls.Eye):
        return f"{_format_number(value.scale, digits)} I"
    return "undefined" if value is None else _format_number(value, digits)


def _format_number(value: arb, digits: int) -> str:
    """As a fraction if it is a simple one, and else as a decimal."""
    if not value.is_finite():
        return "∞" if value > 0 else "-∞"
    if value.contains(0):
        return "0"
    if not 1e-300 < abs(value) < 1e300:
        return str(value.str(digits, radius=False))
    near = Fraction(float(value)).limit_denominator(10_000)
    is_exact = abs(value * near.denominator - near.numerator) < 1e-13 and abs(near) < 1e15
    return str(near) if is_exact and near else f"{float(value):.{digits}g}"
