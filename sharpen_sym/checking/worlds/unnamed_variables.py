"""The values and masses of random variables that have no stated distribution.

Each takes a few values. All depend on one hidden variable, and so on each other, in every way
that the text does not rule out. If the draws come with a `JointTable`, that is used instead, and
the hidden variable is the number of its row.
"""

from collections.abc import Callable
from contextlib import suppress

from flint import arb

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Nodes, Quantity
from sharpen_sym.checking.worlds.draws import coincide, exact
from sharpen_sym.checking.worlds.evaluation import NotDrawn, arbitrary, as_number
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.checking.worlds.setting import Setting, stems_in
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import NoValue

# Two random variables of our own. HIDDEN is the one on which the others depend. NOISE is an input
# of each variable that is drawn as a function of the rest: see the end of `nodes`.
HIDDEN, NOISE = t.letter("hidden"), t.letter("noise")
_BITS: list[Quantity] = [arb(0), arb(1)]


def values_of(frame: Frame, variable: Term) -> list[Quantity]:
    """The few values that the variable takes."""
    world, setting = frame.world, frame.world.setting
    size, name = frame.size(variable.stem), _name(setting, variable)
    world.has_drawn = True
    if world.draws.table:
        return world.draws.table.values(random_symbol(setting, variable))
    if t.as_variable(variable).stem in setting.binary and size == (1, 1):
        return _BITS
    key = "values", name, size
    if key not in world.kept:
        world.kept[key] = _draw_values(frame, variable, name, size)
    values: list[Quantity] = world.kept[key]
    return values


def _draw_values(frame: Frame, variable: Term, name: str, size: tuple[int, int]) -> list[Quantity]:
    world, setting = frame.world, frame.world.setting
    # The members of a sample are many, and two values leave three moments free.
    is_member = variable.args and t.as_variable(variable).stem not in setting.observed
    count = 2 if is_member else 3
    if variable.stem in setting.with_variance:
        rows, _ = size
        count = max(count, rows + 1)
    found = [world.draws.value(variable.stem, f"{name} {k}", size, []) for k in range(count)]
    if size != (1, 1):
        return found
    # No two may coincide.
    found = [balls.number(each) + arb(k + 1) / 1000 for k, each in enumerate(found)]
    is_shared = setting.model.identical and variable.args
    if not is_shared and (free := _free_values(frame, variable)):
        found[:2] = free  # So P(X = x) is a mass.
    for bound in _bounds(setting, variable):
        found += [bound, bound + 0.25]
    return found + _beside_thresholds(world.root, variable)


def _bounds(setting: Setting, variable: Term) -> list[arb]:
    """The numbers that it is compared with: events with different ones must differ."""
    sides: list[Term] = []
    for part in setting.parts:
        if isinstance(part, t.Indicator) and variable.stem in stems_in(part):
            sides += part.args
    return [arb(number) for number in map(exact, dict.fromkeys(sides)) if number is not None]


def _beside_thresholds(root: Frame, variable: Term) -> list[arb]:
    """A value on each side of where an event such as (X - μ)/σ ≤ c begins, however it is put."""
    setting, thresholds = root.world.setting, {}
    for test in setting.parts:
        if type(test) is not t.Indicator or test.name not in "<≤>≥":
            continue
        parts = setting.unfolded(test)
        if any(isinstance(part, t.Mean | t.Covariance | t.Density) for part in parts):
            continue  # Those need the very values that are sought.
        if variable in parts and setting.reach(test) & setting.random == {variable.stem}:
            with suppress(NoValue):
                at = root.number(t.Solution(variable, *test.args))
                thresholds[f"{float(at):.9g}"] = at.mid()
    found = []
    for at in thresholds.values():
        found += [at + (abs(at) + 2.0**-10) * side / 1000 for side in (-1, 1)]
    return found


def _free_values(frame: Frame, variable: Term) -> list[Quantity]:
    """The values that x and X have as free symbols, if those are two different numbers."""
    lower = t.as_variable(variable)
    upper = Sym(*lower.args, stem=lower.stem._replace(letter=lower.stem.letter.upper()))
    one, other = (arbitrary(frame.world.root, each, []) for each in (lower, upper))
    differ = isinstance(one, arb) and isinstance(other, arb) and not one.overlaps(other)
    return [one, other] if differ else []


def _name(setting: Setting, variable: Term) -> str:
    """The key of its draws, which identically distributed variables share."""
    plain = t.as_variable(variable)
    name = plain.stem._replace(arity=0).shown() if setting.model.identical else repr(plain)
    is_estimator = "hat" in variable.stem.marks and not setting.has_densities
    return f"{name}^" if is_estimator else name


def random_symbol(setting: Setting, variable: Term) -> Term:
    """The variable as means and distributions spell it, so that p(x) is the density of X."""
    plain = t.as_variable(variable).stem
    known = (stem for stem in sorted(setting.random) if t.as_variable(Sym(stem=stem)).stem == plain)
    stem = variable.stem if variable.stem in setting.random else next(known, None)
    return Sym(*variable.args, stem=stem or variable.stem._replace(above=""))


def _drawn(frame: Frame, variable: Term) -> Quantity:
    if variable not in frame.bound:
        raise NotDrawn(variable)
    return frame.bound[variable]


def _parent(frame: Frame, variable: Term) -> Term | None:
    """The variable through which this one depends on all others."""
    setting, plain = frame.world.setting, t.as_variable(variable)
    model = setting.model
    if model.hub:
        hub, dependents = model.hub
        if plain.stem in dependents and (hub := frame.world.root.canonical(hub)) is not plain:
            drawn = (each for each in frame.bound if t.as_variable(each) is hub)
            return next(drawn, random_symbol(setting, hub))
    return None if model.independent else HIDDEN


def mass_function(frame: Frame, variable: Term) -> Callable[[Quantity], arb]:
    """The mass given its parent, as a smooth function that sums to 1 over its values."""
    world = frame.world
    if world.draws.table:
        in_row = world.draws.table.column(variable)[balls.integer(_drawn(frame, HIDDEN))]
        return lambda value: arb(int(coincide(value, in_row)))
    parent = _parent(frame, variable)
    given = [("parent", as_number(_drawn(frame, parent)))] if parent else []
    key = f"{frame.distribution!r} {_name(world.setting, variable)}"

    def raw(value: Quantity) -> arb:
        world.work.spend(4)
        # The factor stays near 1. The power spreads the masses, and keeps them positive.
        return world.draws.smooth_factor(key, [("value", as_number(value)), *given]) ** 6

    # Most frames ask for the same few tables. A mass is stored under the id of its value, which
    # is safe because `values_of` keeps those values alive as long as the world.
    table = (key, frame.size(variable.stem), *(each.mid().man_exp() for _, each in given))
    if table not in world.kept:
        masses = {id(value): raw(value) for value in values_of(frame, variable)}
        world.kept[table] = masses, sum(masses.values(), arb(0))
    masses, whole = world.kept[table]
    return lambda value: (masses[id(value)] if id(value) in masses else raw(value)) / whole


def nodes(frame: Frame, variable: Term) -> Nodes:
    """The variable's values and masses, given those that the frame has drawn."""
    setting, model = frame.world.setting, frame.world.setting.model
    if table := frame.world.draws.table:  # The hidden variable is the row.
        if variable is HIDDEN:
            return [(arb(row), mass) for row, mass in enumerate(table.masses(frame.distribution))]
        return [(table.column(variable)[balls.integer(_drawn(frame, HIDDEN))], arb(1))]
    if variable is HIDDEN:
        return [(arb(0.5), arb(3) / 8), (arb(1.5), arb(5) / 8)]
    if variable is NOISE:
        count = max([4, *(frame.size(stem)[0] + 1 for stem in setting.with_variance)])
        return [(arb(k) / 2, arb(2 * k) / (count * (count + 1))) for k in range(1, count + 1)]
    has_own_masses = model.independent or model.identical or model.hub
    if has_own_masses or t.as_variable(variable).stem in setting.observed:
        weigh = mass_function(frame, variable)
        return [(value, weigh(value)) for value in values_of(frame, variable)]
    # One that is never observed needs no values of its own: it is a function of the rest.
    observed = (
        random_symbol(setting, frame.world.root.canonical(v)) for v in setting.observed.values()
    )
    causes = (NOISE, *(each for each in observed if not setting.definitions.get(each.stem)))
    return [(arbitrary(frame, variable, [_drawn(frame, each) for each in causes]), arb(1))]
