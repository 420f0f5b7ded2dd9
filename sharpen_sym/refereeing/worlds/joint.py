"""One joint law for the random variables of a world, and what follows from it.

A variable with no stated law takes a few values. All such variables depend on one hidden variable,
and so on each other, in every way that the text does not rule out.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product

from flint import arb, arb_mat

from sharpen_sym.precise.values import Undefined, Unsupported
from sharpen_sym.refereeing.symbols import facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.terms import Sym, Term
from sharpen_sym.refereeing.worlds import balls, estimates, laws
from sharpen_sym.refereeing.worlds.balls import Quantity
from sharpen_sym.refereeing.worlds.elementary import Needed, arbitrary, flattened
from sharpen_sym.refereeing.worlds.frame import Frame, Rules

Outcome = Callable[[Frame], Quantity]
Nodes = list[tuple[Quantity, arb]]
_HIDDEN, _NOISE = t.letter("hidden"), t.letter("noise")
_ANY_DEGREE = 99


def stated(frame: Frame, kind: type, variable: Term) -> Term | None:
    """The law, mean or variance that the text gives to this variable."""
    for fact in frame.world.setting.laws.get((kind, t.as_variable(variable).stem), ()):
        if ("hat" in fact.left.stem.marks) == ("hat" in variable.stem.marks) and (
            sides := frame.instance(fact, variable)
        ):
            frame.world.used[fact] = None
            return (
                sides[1].having(variable, *sides[1].args[1:]) if kind is facts.Follows else sides[1]
            )
    return None


def values_of(frame: Frame, variable: Term) -> list[Quantity]:
    """The values of a variable without a law. The free values of X and of x are among them."""
    root = frame.world.root
    size = frame.size(variable.stem)
    name = _name(frame, variable)
    count = max(3, size[0] + 1) if variable.stem in frame.world.setting.spread_out else 3
    draws = frame.world.draws
    key = ("values", name, size)
    frame.world.has_drawn = True
    if key not in frame.world.kept:
        found = [draws.value(variable.stem, f"{name} {k}", size, []) for k in range(count)]
        if size == (1, 1):
            # Spread out, so that no two coincide.
            found = [balls.number(each) + arb(k + 1) / 1000 for k, each in enumerate(found)]
            lower = t.as_variable(variable)
            upper = Sym(*lower.args, stem=lower.stem._replace(letter=lower.stem.letter.upper()))
            if not (frame.world.setting.model.identical and variable.args):
                free = [arbitrary(root, each, []) for each in (lower, upper)]
                if all(isinstance(each, arb) for each in free) and not free[0].overlaps(free[1]):
                    found[:2] = free
        frame.world.kept[key] = found
    values: list[Quantity] = frame.world.kept[key]
    return values


def _name(frame: Frame, variable: Term) -> str:
    plain = t.as_variable(variable)
    name = (
        plain.stem._replace(arity=0).shown() if frame.world.setting.model.identical else repr(plain)
    )
    return name + "^" * ("hat" in variable.stem.marks and not frame.world.setting.has_densities)


def _drawn(frame: Frame, variable: Term) -> Quantity:
    if variable not in frame.bound:
        raise Needed(variable)
    return frame.bound[variable]


def _weigher(frame: Frame, variable: Term) -> Callable[[Quantity], arb]:
    """The mass of each value of a variable without a law, given what it depends on."""
    model, draws = frame.world.setting.model, frame.world.draws
    parent: list[tuple[str, arb]] = []
    hub = model.hub and frame.world.root.canonical(model.hub[0])
    if (
        model.hub
        and t.as_variable(variable).stem in model.hub[1]
        and t.as_variable(variable) is not hub
    ):
        spellings = (each for each in frame.bound if t.as_variable(each) is hub)
        parent = flattened("parent", _drawn(frame, next(spellings, None) or _spelt(frame, hub)))
    elif not model.independent and variable is not _HIDDEN:
        parent = flattened("parent", _drawn(frame, _HIDDEN))
    key = f"{frame.law!r} {_name(frame, variable)}"

    def raw(value: Quantity) -> arb:
        frame.world.work.spend(4)
        return draws.wobble(key, [*flattened("value", value), *parent]) ** 6

    # Most frames ask for the same few tables.
    table = (
        "masses",
        key,
        frame.size(variable.stem),
        *(each.mid().man_exp() for _, each in parent),
    )
    if table not in frame.world.kept:
        masses = {id(value): raw(value) for value in values_of(frame, variable)}
        frame.world.kept[table] = masses, sum(masses.values(), arb(0))
    masses, whole = frame.world.kept[table]
    return lambda value: (masses[id(value)] if id(value) in masses else raw(value)) / whole


def _raw_nodes(frame: Frame, variable: Term) -> Nodes:
    """A variable that is never observed needs no values of its own: it is a function of the rest."""
    setting, root = frame.world.setting, frame.world.root
    model = setting.model
    if (
        model.independent
        or model.hub
        or model.identical
        or t.as_variable(variable).stem in setting.observed
    ):
        weigh = _weigher(frame, variable)
        return [(value, weigh(value)) for value in values_of(frame, variable)]
    others = (_spelt(frame, root.canonical(each)) for each in setting.observed.values())
    arguments = [
        _drawn(frame, each)
        for each in (_NOISE, *others)
        if each is _NOISE or not setting.definitions.get(each.stem)
    ]
    return [(arbitrary(frame, variable, arguments), arb(1))]


def _unnamed(frame: Frame, variable: Term) -> Nodes:
    """Shifted and scaled, so that the variable has the moments that the text gives it."""
    nodes = _raw_nodes(frame, variable)
    mean, variance = (stated(frame, kind, variable) for kind in (facts.HasMean, facts.HasVariance))
    if frame.law is not t.JOINT or not (mean or variance):
        return nodes

    def average(f: Callable[[Quantity], Quantity]) -> Quantity:
        start = _opened(frame.world.root, t.JOINT)
        return total(
            start, lambda at: _weighted((f(x), w) for x, w in _raw_nodes(at, variable)), _ANY_DEGREE
        )

    def squared(value: Quantity) -> Quantity:
        gap = balls.subtract(value, centre)
        return balls.multiply(gap, balls.transpose(gap))

    if (key := ("standard", variable)) not in frame.world.kept:
        centre = average(lambda value: value)
        frame.world.kept[key] = (
            centre,
            balls.power(average(squared), arb(-0.5)) if variance else None,
        )
    centre, whiten = frame.world.kept[key]
    scale = balls.multiply(frame.value(t.Raised(variance, t.HALF)), whiten) if variance else arb(1)
    middle = frame.value(mean) if mean else centre
    return [
        (balls.add(middle, balls.multiply(scale, balls.subtract(x, centre))), w) for x, w in nodes
    ]


def _weighted(pairs: Iterable[tuple[Quantity, Quantity]]) -> Quantity:
    return reduce(balls.add, (balls.multiply(weight, value) for value, weight in pairs))


def _normal_nodes(frame: Frame, pdf: Term, degree: int) -> Nodes:
    """They give the mean of a polynomial of degree 5 exactly."""
    mean = frame.value(pdf.args[1])
    variance = frame.value(laws.variance_of(pdf, frame.world.setting.model.choices))
    root, size = balls.power(variance, arb(0.5)), frame.size(pdf.args[0].stem)[0]
    if degree <= 3:
        reach = arb(size).sqrt()
        points = [
            ([reach * sign * (i == k) for i in range(size)], 1 / arb(2 * size))
            for k in range(size)
            for sign in (1, -1)
        ]
    else:
        frame.world.work.spend(3**size)
        steps = [(arb(3).sqrt() * k, arb(1 if k else 4) / 6) for k in (-1, 0, 1)]
        points = [
            ([x for x, _ in each], reduce(arb.__mul__, (w for _, w in each)))
            for each in product(steps, repeat=size)
        ]
    return [
        (balls.add(mean, balls.multiply(root, balls.plain(arb_mat(size, 1, z)))), w)
        for z, w in points
    ]


def support(frame: Frame, pdf: Term) -> tuple[laws.Law, arb, arb]:
    law = laws.law_of(pdf, frame.world.setting.model.choices)
    if any(frame.number(condition).is_zero() for condition in law.valid):
        raise Undefined("a parameter of a law is out of its range")
    return law, frame.number(law.low), frame.number(law.high)


def over_support(
    frame: Frame, pdf: Term, variable: Term, f: Callable[[Frame], arb], kinks: Sequence[arb] = ()
) -> arb:
    law, low, high = support(frame, pdf)

    def at(value: arb, key: object) -> arb:
        return f(frame.where(variable, value, key))

    if law.discrete and high.is_finite():
        frame.world.work.spend(balls.integer(high))
        return sum(
            (at(arb(k), k) for k in range(balls.integer(low), balls.integer(high) + 1)), arb(0)
        )
    frame.world.estimated = True
    if law.discrete:
        return estimates.series(at, balls.integer(low))
    centre = [frame.number(pdf.args[1])] if pdf.name in ("normal", "laplace", "cauchy") else []
    return estimates.integral(at, low, high, [*kinks, *centre], frame.world.is_rough)


def kinks_in(frame: Frame, body: Term, variable: Term) -> list[arb]:
    """Where a condition on the variable switches, or it meets what it is compared with."""
    setting, found = frame.world.setting, []
    for part in setting.unfolded(body):
        if (isinstance(part, t.Test) and part.name != "∈") or part.name in ("max", "min"):
            found += [arg for arg in part.args if variable in part.args]
        elif part.name == "bars" and variable in part.args[0].walk():
            found += [t.ZERO, *(p for p in part.args[0].walk() if isinstance(p, Sym))]
    fixed = (
        each for each in found if setting.reach(each).isdisjoint(setting.random | {variable.stem})
    )
    return [value for value in map(frame.value, fixed) if isinstance(value, arb)]


def total(frame: Frame, f: Outcome, degree: int, body: Term = t.ONE) -> Quantity:
    """The mean of f over each random variable that it turns out to need."""
    frame.world.work.spend(5)
    try:
        return f(frame)
    except Needed as need:
        (variable,) = need.args
    while True:
        frame.world.work.spend(10)
        try:
            pdf = stated(frame, facts.Follows, variable) if frame.law is t.JOINT else None
            nodes = _nodes(frame, variable, pdf, degree)
            break
        except Needed as need:  # What it depends on is drawn first.
            (variable,) = need.args
    if nodes is not None:
        inner = (
            frame.where(variable, value, ("node", k, min(degree, 6)))
            for k, (value, _) in enumerate(nodes)
        )
        return _weighted(
            (total(at, f, degree, body), w) for at, (_, w) in zip(inner, nodes, strict=True)
        )
    assert pdf
    density = laws.law_of(pdf, frame.world.setting.model.choices).density

    def weighted(at: Frame) -> arb:
        return at.number(density) * balls.number(total(at, f, degree, body))

    return over_support(frame, pdf, variable, weighted, kinks_in(frame, body, variable))


def _nodes(frame: Frame, variable: Term, pdf: Term | None, degree: int) -> Nodes | None:
    """A few values with their weights; or None, if only the whole support will do."""
    if variable is _HIDDEN:
        return [(arb(0.5), arb(3) / 8), (arb(1.5), arb(5) / 8)]
    if variable is _NOISE:
        count = max([3, *(frame.size(stem)[0] + 1 for stem in frame.world.setting.spread_out)])
        return [(arb(k + 1) / 2, arb(2 * (k + 1)) / (count * (count + 1))) for k in range(count)]
    if pdf is None:
        key = ("nodes", variable)
        if key not in frame.notes:
            frame.notes[key] = _unnamed(frame, variable)
        nodes: Nodes = frame.notes[key]
        return nodes
    for parameter in pdf.args[1:]:
        frame.value(parameter)
    setting = frame.world.setting
    parents = [
        f.right.args[1:]
        for listed in setting.laws.values()
        for f in listed
        if type(f) is facts.Follows
    ]
    inherited = [
        (k, _degree(frame, p))
        for args in parents
        for k, p in enumerate(args)
        if variable.stem in setting.reach(p)
    ]
    if inherited and inherited != [(0, 1)] * len(inherited):
        degree = _ANY_DEGREE
    is_vector = frame.size(variable.stem) != (1, 1)
    if (
        pdf.name == "normal"
        and len(pdf.args) == 3
        and degree <= 5
        and not (
            inherited
            and any(
                f.right.name != "normal"
                for listed in setting.laws.values()
                for f in listed
                if type(f) is facts.Follows
            )
        )
    ):
        return _normal_nodes(frame, pdf, degree)
    if is_vector:
        raise Unsupported("this mean of a random vector has no closed form here")
    if degree > 2 or inherited:
        return None
    key = ("moments", pdf.name, *(str(frame.number(each).mid().man_exp()) for each in pdf.args[1:]))
    if key not in frame.world.kept:
        density = laws.law_of(pdf, setting.model.choices).density
        moments = (
            t.Times(density, t.Raised(variable, k)) for k in (t.ONE, t.TWO)[: max(degree, 1)]
        )
        mean, *second = (
            over_support(frame, pdf, variable, lambda at, m=m: at.number(m)) for m in moments
        )  # type: ignore[misc]
        spread = (second[0] - mean * mean).sqrt() if second else arb(0)
        found: Nodes = [(mean + sign * spread, arb(0.5)) for sign in (1, -1)]
        if not second:
            return found
        frame.world.kept[key] = found
    two: Nodes = frame.world.kept[key]
    return two


def _degree(frame: Frame, term: Term) -> int:
    """Of the term as a polynomial in the random variables."""
    known = frame.world.setting.degrees
    if term not in known:
        known[term] = _ANY_DEGREE  # if it is defined by itself
        known[term] = _new_degree(frame, term)
    return known[term]


def _new_degree(frame: Frame, term: Term) -> int:
    setting = frame.world.setting
    if setting.reach(term).isdisjoint(setting.random):
        return 0
    degrees = [_degree(frame, arg) for arg in term.args]
    match term:
        case Sym():
            defined = (f.right for f in setting.definitions.get(term.stem, ()))
            return max((_degree(frame, each) for each in defined), default=1)
        case t.Times():
            return sum(degrees)
        case t.Raised((_, t.Const(name=exponent))) if exponent.isdecimal():
            return degrees[0] * int(exponent)
        case t.Quotient() if not degrees[1]:
            return degrees[0]
        case (
            t.Plus()
            | t.Cells()
            | t.Customary()
            | t.Ranged(name="∑")
            | t.Builtin(name="transpose" | "trace")
        ):
            return max(degrees)
    return _ANY_DEGREE


def _opened(frame: Frame, law: Term, stems: frozenset[t.Stem] = frozenset()) -> Frame:
    """A frame in which no random variable has a value yet."""
    if (law, stems) not in frame.children:
        random = frame.world.setting.random | stems | {_HIDDEN.stem, _NOISE.stem}
        bound = {
            symbol: value for symbol, value in frame.bound.items() if symbol.stem not in random
        }
        frame.children[law, stems] = Frame(frame.world, frame, random, bound)
        frame.children[law, stems].law = law
    return frame.children[law, stems]


def _observed(frame: Frame, law: Term, seen: Sequence[Term]) -> tuple[Frame, Outcome]:
    """A frame with the observed values, and the function that gives their likelihood."""
    slots = {
        _spelt(frame, frame.canonical(slot.args[0])): frame.value(slot.args[1])
        for slot in seen
        if isinstance(slot, t.Slot)
    }
    inner = _opened(frame, law, frozenset(variable.stem for variable in slots))
    for variable, value in slots.items():
        inner = inner.with_value(variable, value)

    def likelihood(at: Frame) -> Quantity:
        factors = [at.number(each) for each in seen if not isinstance(each, t.Slot)]
        for variable, value in slots.items():
            pdf = stated(at, facts.Follows, variable) if law is t.JOINT else None
            factors.append(at.number(pdf) if pdf else _weigher(at, variable)(value))
        return reduce(arb.__mul__, factors, arb(1))

    return inner, likelihood


def _spelt(frame: Frame, variable: Term) -> Term:
    """As expectations and laws spell it, so that p(x) is the density of X."""
    plain = t.as_variable(variable)
    known = (
        s
        for s in sorted(frame.world.setting.random)
        if t.as_variable(Sym(stem=s)).stem == plain.stem
    )
    stem = variable.stem if variable.stem in frame.world.setting.random else next(known, None)
    return Sym(*variable.args, stem=stem or variable.stem._replace(above=""))


def _expected(frame: Frame, given: Term, body: Term) -> Quantity:
    inner, likelihood = _observed(frame, t.JOINT, given.args)
    if not given.args:
        return total(inner, lambda at: at.value(body), _degree(frame, body), body)
    whole = t.Times(body, *(each for each in given.args if not isinstance(each, t.Slot)))
    top = total(
        inner,
        lambda at: balls.multiply(likelihood(at), at.value(body)),
        _ANY_DEGREE if _informs(frame, given) else _degree(frame, body),
        whole,
    )
    return balls.multiply(top, _reciprocal(total(inner, likelihood, _ANY_DEGREE, whole)))


def _informs(frame: Frame, given: Term) -> bool:
    """Whether what is given says something of a variable with a named law."""
    setting = frame.world.setting
    return any(
        not isinstance(slot, t.Slot)
        or any(
            not setting.reach(p).isdisjoint(setting.random)
            for f in setting.about(slot.args[0])
            for p in f.right.args[1:]
        )
        for slot in given.args
    )


def _reciprocal(chance: Quantity) -> arb:
    if balls.number(chance).contains(0):
        raise Undefined("what is given has no chance")
    return 1 / balls.number(chance)


def _mean(frame: Frame, term: Term) -> Quantity:
    value = _expected(frame, *term.args)
    is_sure = term.name == "chance" and any(balls.number(value).contains(end) for end in (0, 1))
    if is_sure and term.has(t.Test) and not frame.world.setting.laws:
        raise Undefined("the few values of a variable do not tell an event from a sure one")
    return value


def _covariance(frame: Frame, term: Term) -> Quantity:
    given, left, right = term.args
    both = _expected(frame, given, t.Times(left, t.builtin("transpose", right)))
    one, other = (frame.value(t.Mean(given, each)) for each in (left, right))
    return balls.subtract(both, balls.multiply(one, balls.transpose(other)))


def _density(frame: Frame, term: Term) -> Quantity:
    if (value := frame.defined(term)) is not None:
        return value
    law, outcome, given = term.args
    law = frame.canonical(law)
    chances = []
    for seen in ((*outcome.args, *given.args), given.args):
        events = t.Times(t.ONE, *(each for each in seen if not isinstance(each, t.Slot)))
        chances.append(total(*_observed(frame, law, seen), _ANY_DEGREE, events))
    top, bottom = chances
    return balls.number(top) * _reciprocal(bottom)


def _pdf(frame: Frame, term: Term) -> Quantity:
    value = frame.value(term.args[0])
    if isinstance(value, arb_mat) and term.name == "normal" and len(term.args) == 3:
        return frame.value(
            laws.normal_density(term, frame.world.setting.model.choices, value.nrows())
        )
    law, low, high = support(frame, term)
    value = balls.number(value)
    if value < low or value > high or (law.discrete and not value.contains_integer()):
        return arb(0)
    return frame.value(law.density)


RULES: Rules = {t.Mean: _mean, t.Covariance: _covariance, t.Density: _density, t.Pdf: _pdf}
