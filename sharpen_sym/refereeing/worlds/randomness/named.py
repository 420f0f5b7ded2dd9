"""Random variables with a named law, and the cheapest rule that gives a mean over one."""

from collections.abc import Callable, Hashable, Sequence
from itertools import product

from flint import arb, arb_mat

from sharpen_sym.precise.values import Undefined, Unsupported
from sharpen_sym.refereeing.symbols import facts
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.setting import Setting
from sharpen_sym.refereeing.symbols.terms import Sym, Term
from sharpen_sym.refereeing.worlds import balls, estimates
from sharpen_sym.refereeing.worlds.balls import Nodes
from sharpen_sym.refereeing.worlds.frame import Frame
from sharpen_sym.refereeing.worlds.randomness import laws

ANY_DEGREE = 99


def stated(frame: Frame, kind: type, variable: Term) -> Term | None:
    """The law, mean or variance that the text gives to this variable."""
    given = frame.world.setting.laws
    for fact in given.get((kind, t.as_variable(variable).stem), ()) if given else ():
        is_same = ("hat" in fact.left.stem.marks) == ("hat" in variable.stem.marks)
        if is_same and (sides := frame.instance(fact, variable)):
            frame.world.used[fact] = None
            right = sides[1]
            return right.having(variable, *right.args[1:]) if kind is facts.Follows else right
    return None


def support(frame: Frame, pdf: Term) -> tuple[laws.Law, arb, arb]:
    law = laws.law_of(pdf, frame.world.setting.model.choices)
    if any(frame.number(condition).is_zero() for condition in law.valid):
        raise Undefined("a parameter of a law is out of its range")
    return law, frame.number(law.low), frame.number(law.high)


def over_support(
    frame: Frame, pdf: Term, variable: Term, f: Callable[[Frame], arb], kinks: Sequence[arb] = ()
) -> arb:
    """The sum or the integral of f."""
    law, low, high = support(frame, pdf)

    def at(value: arb, key: Hashable) -> arb:
        return f(frame.where(variable, value, key))

    if law.discrete and high.is_finite():
        counts = range(balls.integer(low), balls.integer(high) + 1)
        return sum((at(arb(k), k) for k in counts), arb(0))
    frame.world.estimated = True
    if law.discrete:
        return estimates.series(at, balls.integer(low))
    centre = [frame.number(pdf.args[1])] if pdf.name in ("normal", "laplace", "cauchy") else []
    return estimates.integral(at, low, high, [*kinks, *centre], frame.world.is_rough)


def kinks_in(frame: Frame, body: Term, variable: Term) -> list[arb]:
    """Where a condition on the variable switches, or it meets what it is compared with."""
    setting, found = frame.world.setting, list[Term]()
    for part in setting.unfolded(body):
        if (isinstance(part, t.Test) and part.name != "∈") or part.name in ("max", "min"):
            found += part.args if variable in part.args else ()
            if t.builtin("bars", variable) in part.args:
                found += [*part.args, *map(t.negated, part.args)]
        elif part.name == "bars" and variable in part.walk():
            found += [t.ZERO, *t.symbols(part)]
    varying = setting.random | {variable.stem}
    values = (frame.value(each) for each in found if setting.reach(each).isdisjoint(varying))
    return [value for value in values if isinstance(value, arb)]


def degree_of(setting: Setting, term: Term) -> int:
    """As a polynomial in the random variables."""
    if term not in setting.degrees:
        setting.degrees[term] = ANY_DEGREE  # if it is defined by itself
        setting.degrees[term] = _degree(setting, term)
    return setting.degrees[term]


def _degree(setting: Setting, term: Term) -> int:
    if setting.reach(term).isdisjoint(setting.random):
        return 0
    degrees = [degree_of(setting, arg) for arg in term.args]
    match term:
        case Sym():
            defined = setting.definitions.get(term.stem, ())
            return max((degree_of(setting, fact.right) for fact in defined), default=1)
        case t.Times():
            return sum(degrees)
        case t.Raised((_, t.Const(name=exponent))) if exponent.isdecimal():
            return degrees[0] * int(exponent)
        case t.Quotient() if not degrees[1]:
            return degrees[0]
    is_linear = isinstance(term, t.Plus | t.Cells | t.Customary)
    return max(degrees) if is_linear or term.name in ("∑", "transpose", "trace") else ANY_DEGREE


def _normal_nodes(frame: Frame, pdf: Term, degree: int) -> Nodes:
    """Exact up to degree 5."""
    mean, size = frame.value(pdf.args[1]), frame.size(pdf.args[0].stem)[0]
    variance = laws.variance_of(pdf, frame.world.setting.model.choices)
    root = frame.value(t.Raised(variance, t.HALF))
    if degree <= 3:
        axes = ([sign * (i == k) for i in range(size)] for k in range(size) for sign in (1, -1))
        points = [([arb(size).sqrt() * x for x in axis], 1 / arb(2 * size)) for axis in axes]
    else:
        frame.world.work.spend(3**size)
        corners = product((-1, 0, 1), repeat=size)
        points = [([arb(3).sqrt() * x for x in z], arb(4) ** z.count(0) / 6**size) for z in corners]
    shifts = ((balls.multiply(root, balls.plain(arb_mat(size, 1, z))), w) for z, w in points)
    return [(balls.add(mean, shift), weight) for shift, weight in shifts]


def _two_nodes(frame: Frame, pdf: Term, degree: int) -> Nodes:
    """With the law's mean and variance, and so exact up to degree 2."""
    variable, kept = pdf.args[0], frame.world.kept
    density = laws.law_of(pdf, frame.world.setting.model.choices).density

    def moment(order: Term) -> arb:
        key = (pdf.name, order, *(frame.number(each).mid().man_exp() for each in pdf.args[1:]))
        if key not in kept:
            weighted = t.Times(density, t.Raised(variable, order))
            kept[key] = over_support(frame, pdf, variable, lambda at: at.number(weighted))
        return kept[key]

    mean = moment(t.ONE)
    spread = (moment(t.TWO) - mean * mean).sqrt() if degree == 2 else arb(0)
    return [(mean + sign * spread, arb(0.5)) for sign in (1, -1)]


def nodes(frame: Frame, pdf: Term, degree: int) -> Nodes | None:
    """For a polynomial of this degree. None, if only the whole support will do."""
    setting, stem = frame.world.setting, pdf.args[0].stem
    for parameter in pdf.args[1:]:
        frame.value(parameter)  # What it depends on is drawn first.
    pdfs = [fact.right for fact in setting.facts if isinstance(fact, facts.Follows)]
    children = [each for each in pdfs if any(stem in setting.reach(p) for p in each.args[1:])]
    # Only as the mean of a normal law does a parent keep a polynomial one.
    keeps_degree = all(
        child.name == "normal"
        and degree_of(setting, child.args[1]) == 1
        and stem not in setting.reach(child.args[-1])
        for child in children
    )
    if keeps_degree and pdf.name == "normal" and len(pdf.args) == 3 and degree <= 5:
        return _normal_nodes(frame, pdf, degree)
    if frame.size(stem) != (1, 1):
        raise Unsupported("this mean of a random vector has no closed form here")
    return _two_nodes(frame, pdf, degree) if keeps_degree and degree <= 2 else None
