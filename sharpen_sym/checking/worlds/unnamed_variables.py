"""Random variables without a stated law.

Each takes a few values. All depend on one hidden variable, and so on each other, in every way
that the text does not rule out.
"""

from collections.abc import Callable
from contextlib import suppress

from flint import arb

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Nodes, Quantity
from sharpen_sym.checking.worlds.draws import coincide, exact
from sharpen_sym.checking.worlds.evaluation import Needed, arbitrary, flattened
from sharpen_sym.checking.worlds.frame import Frame
from sharpen_sym.checking.worlds.setting import Setting
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Sym, Term
from sharpen_sym.numerics.values import NoValue

HIDDEN, NOISE = t.letter("hidden"), t.letter("noise")
_BITS: list[Quantity] = [arb(0), arb(1)]


def values_of(frame: Frame, variable: Term) -> list[Quantity]:
    """The free values of X and of x are among them, so that P(X = x) is a mass."""
    world, setting = frame.world, frame.world.setting
    size, name = frame.size(variable.stem), _name(setting, variable)
    world.has_drawn = True
    if world.draws.table:
        return world.draws.table.values(spelt(setting, variable))
    if t.as_variable(variable).stem in setting.binary and size == (1, 1):
        return _BITS
    if (key := ("values", name, size)) not in world.kept:
        # The members of a sample are many, and two values leave three moments free.
        is_member = variable.args and t.as_variable(variable).stem not in setting.observed
        count = max(2 if is_member else 3, (size[0] + 1) * (variable.stem in setting.spread_out))
        found = [world.draws.value(variable.stem, f"{name} {k}", size, []) for k in range(count)]
        if size == (1, 1):  # No two may coincide.
            found = [balls.number(each) + arb(k + 1) / 1000 for k, each in enumerate(found)]
            is_shared = setting.model.identical and variable.args
            found[:2] = found[:2] if is_shared else _free_values(frame, variable) or found[:2]
            found += [
                each for bound in _bounds(setting, variable) for each in (bound, bound + 0.25)
            ]
            found += _beside_switches(world.root, variable)
        world.kept[key] = found
    values: list[Quantity] = world.kept[key]
    return values


def _bounds(setting: Setting, variable: Term) -> list[arb]:
    """The numbers that it is compared with: events with different ones must differ."""
    tests = (part for part in setting.parts if isinstance(part, t.Indicator))
    own = (test for test in tests if any(s.stem == variable.stem for s in t.symbols(test)))
    numbers = (exact(arg) for arg in dict.fromkeys(arg for test in own for arg in test.args))
    return [arb(number) for number in numbers if number is not None]


def _beside_switches(root: Frame, variable: Term) -> list[arb]:
    """A value on each side of where an event such as (X - μ)/σ ≤ c begins, however it is put."""
    setting, switches = root.world.setting, {}
    for test in setting.parts:
        if type(test) is not t.Indicator or test.name not in "<≤>≥":
            continue
        if any(isinstance(p, t.Mean | t.Covariance | t.Density) for p in setting.unfolded(test)):
            continue  # Those need the very values that are sought.
        if variable in setting.unfolded(test) and setting.reach(test) & setting.random == {
            variable.stem
        }:
            with suppress(NoValue):
                at = root.value(t.Solution(variable, *test.args))
                switches[f"{float(balls.number(at)):.9g}"] = balls.number(at).mid()
    return [at + (abs(at) + 2.0**-10) * side / 1000 for at in switches.values() for side in (-1, 1)]


def _free_values(frame: Frame, variable: Term) -> list[Quantity]:
    lower = t.as_variable(variable)
    upper = Sym(*lower.args, stem=lower.stem._replace(letter=lower.stem.letter.upper()))
    one, other = (arbitrary(frame.world.root, each, []) for each in (lower, upper))
    differ = isinstance(one, arb) and isinstance(other, arb) and not one.overlaps(other)
    return [one, other] if differ else []


def _name(setting: Setting, variable: Term) -> str:
    plain = t.as_variable(variable)
    name = plain.stem._replace(arity=0).shown() if setting.model.identical else repr(plain)
    return name + "^" * ("hat" in variable.stem.marks and not setting.has_densities)


def spelt(setting: Setting, variable: Term) -> Term:
    """As expectations and laws spell it, so that p(x) is the density of X."""
    plain = t.as_variable(variable).stem
    known = (stem for stem in sorted(setting.random) if t.as_variable(Sym(stem=stem)).stem == plain)
    stem = variable.stem if variable.stem in setting.random else next(known, None)
    return Sym(*variable.args, stem=stem or variable.stem._replace(above=""))


def _drawn(frame: Frame, variable: Term) -> Quantity:
    if variable not in frame.bound:
        raise Needed(variable)
    return frame.bound[variable]


def _parent(frame: Frame, variable: Term) -> Term | None:
    """The variable through which this one depends on all others."""
    setting, plain = frame.world.setting, t.as_variable(variable)
    model = setting.model
    if model.hub and plain.stem in model.hub[1]:
        hub = frame.world.root.canonical(model.hub[0])
        if plain is not hub:
            return next((v for v in frame.bound if t.as_variable(v) is hub), spelt(setting, hub))
    return None if model.independent else HIDDEN


def weigher(frame: Frame, variable: Term) -> Callable[[Quantity], arb]:
    """Its mass as a smooth function, which sums to 1 over its values."""
    world = frame.world
    if world.draws.table:
        in_row = world.draws.table.column(variable)[balls.integer(_drawn(frame, HIDDEN))]
        return lambda value: arb(int(coincide(value, in_row)))
    parent = _parent(frame, variable)
    given = flattened("parent", _drawn(frame, parent)) if parent else []
    key = f"{frame.law!r} {_name(world.setting, variable)}"

    def raw(value: Quantity) -> arb:
        world.work.spend(4)
        return world.draws.wobble(key, [*flattened("value", value), *given]) ** 6

    # Most frames ask for the same few tables.
    table = (key, frame.size(variable.stem), *(each.mid().man_exp() for _, each in given))
    if table not in world.kept:
        masses = {id(value): raw(value) for value in values_of(frame, variable)}
        world.kept[table] = masses, sum(masses.values(), arb(0))
    masses, whole = world.kept[table]
    return lambda value: (masses[id(value)] if id(value) in masses else raw(value)) / whole


def nodes(frame: Frame, variable: Term) -> Nodes:
    """One that is never observed needs no values of its own: it is a function of the rest."""
    setting, model = frame.world.setting, frame.world.setting.model
    if table := frame.world.draws.table:  # The hidden variable is the row.
        if variable is HIDDEN:
            return [(arb(row), mass) for row, mass in enumerate(table.masses(frame.law))]
        return [(table.column(variable)[balls.integer(_drawn(frame, HIDDEN))], arb(1))]
    if variable is HIDDEN:
        return [(arb(0.5), arb(3) / 8), (arb(1.5), arb(5) / 8)]
    if variable is NOISE:
        count = max([4, *(frame.size(stem)[0] + 1 for stem in setting.spread_out)])
        return [(arb(k) / 2, arb(2 * k) / (count * (count + 1))) for k in range(1, count + 1)]
    has_own_law = model.independent or model.identical or model.hub
    if has_own_law or t.as_variable(variable).stem in setting.observed:
        weigh = weigher(frame, variable)
        return [(value, weigh(value)) for value in values_of(frame, variable)]
    observed = (spelt(setting, frame.world.root.canonical(v)) for v in setting.observed.values())
    causes = (NOISE, *(each for each in observed if not setting.definitions.get(each.stem)))
    return [(arbitrary(frame, variable, [_drawn(frame, each) for each in causes]), arb(1))]
