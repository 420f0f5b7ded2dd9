"""The values of symbols, of arithmetic and of calls."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from math import prod

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls, operations
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import chosen, exact
from sharpen_sym.checking.worlds.frame import Frame, Rules
from sharpen_sym.expr import conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.shapes import is_identity, order_of
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Undefined, Unsupported

_CONSTANTS = {"π": arb.pi, "e": arb.const_e, "∞": arb.pos_inf}
# The signs of left - right under which each relation holds.
SIGNS = {"=": {0}, "≠": {-1, 1}, "<": {-1}, "≤": {-1, 0}, ">": {1}, "≥": {0, 1}}
SUPPORT = 6  # The data of an infinite sum are zero beyond this index.


class Needed(Exception):
    """An expectation has met a random variable that has no value yet. It is the only arg."""


@lru_cache(maxsize=10_000)
def _number(term: Term) -> arb:
    if term.name in _CONSTANTS:
        return _CONSTANTS[term.name]()
    if (value := exact(term)) is None:
        raise Unsupported("a number is too long")
    return arb(value)


def _constant(frame: Frame, term: Term) -> Quantity:
    return _number(term)


def _symbol(frame: Frame, term: Term) -> Quantity:
    setting = frame.world.setting
    if is_identity(term) and (term.stem in setting.shapes.ranks or setting.model.scalar):
        return _identity(frame, term)
    if (symbol := frame.canonical(term)) is not term:
        return frame.value(symbol)
    if symbol in frame.bound:
        return frame.bound[symbol]
    if (value := frame.defined(symbol)) is not None:
        return value
    if position := frame.position(symbol):
        array = frame.value(position[0])
        if balls.size(balls.as_matrix(array)) != frame.size(position[0].stem):
            raise balls.Misfit("an array has another size than its entries")
        return balls.entries(array)[position[1]]
    if frame.law and symbol.stem in setting.random:
        raise Needed(symbol)
    if symbol.stem.letter == "1" and symbol.stem not in setting.shapes.ranks:
        return arb(1)
    if symbol.stem in setting.endless and any(abs(float(k.name)) > SUPPORT for k in symbol.args):
        return balls.multiply(arb(0), arbitrary(frame, symbol, []))
    return arbitrary(frame, symbol, [])


def _identity(frame: Frame, symbol: Term) -> Quantity:
    """Its subscript gives its size only if that is a size of the world."""
    setting = frame.world.setting
    if setting.model.scalar:
        return arb(1)
    order = order_of(symbol)
    if order is None or not (isinstance(order, t.Const) or order.stem in setting.counts):
        return balls.Eye(arb(1))
    return balls.plain(balls.identity(balls.integer(frame.value(order))))


def flattened(name: str, value: Quantity) -> list[tuple[str, arb]]:
    """One number that depends on every entry."""
    if isinstance(value, arb):
        return [(name, value)]
    weighted = (
        each * (1 + chosen(str(k)) % 97 / 97) for k, each in enumerate(balls.entries(value))
    )
    return [(name, sum(weighted, arb(0)))]


def arbitrary(frame: Frame, symbol: Term, arguments: list[Quantity]) -> Quantity:
    """The value of a free symbol, or of an arbitrary function."""
    world, stem = frame.world, symbol.stem
    varying = [pair for k, each in enumerate(arguments) for pair in flattened(str(k), each)]
    if stem in world.setting.moving:
        varying += frame.shifts.items()
    if not varying and symbol in world.drawn:
        return world.drawn[symbol]
    world.has_drawn = True
    rows, columns = frame.size(stem)
    world.work.spend(rows * columns * (2 + 2 * len(varying)))
    value = world.draws.value(stem, repr(symbol), (rows, columns), varying)
    if not varying:
        world.drawn[symbol] = value
    return value


def _blob(frame: Frame, term: Term) -> Quantity:
    if term.name == "…":
        raise Unsupported("the pattern of the dots is unclear")
    # Only the letters that a sum or an integral binds can change it.
    bound = [frame.value(each) for each in term.args if each in frame.bound]
    return arbitrary(frame, t.Sym(stem=term.stem), bound)


def _invoked(frame: Frame, term: Term) -> Quantity:
    if (value := frame.defined(term)) is not None:
        return value
    args = [*map(frame.value, term.args[1:])]
    value = arbitrary(frame, frame.canonical(term.args[0]), args)
    is_far = term.args[0].stem in frame.world.setting.endless and balls.magnitude(args[0]) > SUPPORT
    return balls.multiply(arb(0), value) if is_far else value


def _customary(frame: Frame, term: Term) -> Quantity:
    name, meaning = term.args
    if name in frame.bound:
        return frame.bound[name]
    value = frame.defined(name)
    return frame.value(meaning) if value is None else value


def _plus(frame: Frame, term: Term) -> Quantity:
    return reduce(balls.add, map(frame.value, term.args))


def _times(frame: Frame, term: Term) -> Quantity:
    result = frame.value(term.args[0])
    for factor in term.args[1:]:
        if isinstance(result, arb) and result.is_zero() and factor.name in ("ln", "any log"):
            continue  # By custom 0 log 0 is 0.
        value = frame.value(factor)
        if isinstance(result, arb) and isinstance(value, arb):
            result = result * value
        else:
            frame.world.work.spend(3)
            result = balls.multiply(result, value, dot=bool(term.name))
    return result


def _quotient(frame: Frame, term: Term) -> Quantity:
    top, bottom = frame.value(term.args[0]), frame.number(term.args[1])
    if bottom.contains(0):
        raise Undefined("a denominator is zero")
    return top / bottom if type(top) is arb else balls.multiply(top, 1 / bottom)


def _raised(frame: Frame, term: Term) -> Quantity:
    base, exponent = frame.value(term.args[0]), frame.number(term.args[1])
    if type(base) is not arb:
        frame.world.work.spend(10 if exponent.is_integer() else 200)
    return balls.power(base, exponent)


def _bulk(value: Quantity) -> int:
    return prod(balls.size(value)) if isinstance(value, arb_mat) else 1


def _builtin(frame: Frame, term: Term) -> Quantity:
    draws = frame.world.draws
    if term.name == "occurs":
        outcome = frame.value(term.args[0])
        usual = arbitrary(frame, frame.canonical(term.args[0]), [])
        return arb(int(balls.number(outcome).overlaps(balls.number(usual))))
    args = [frame.value(arg) for arg in term.args]
    if term.name == "rounded":
        return balls.number(args[0]) + arb(0, balls.number(args[1]).upper())
    if term.name == "±":
        frame.world.has_drawn = True
        return balls.multiply(args[0], arb((-1) ** draws.seed))
    if term.name == "any log":
        base = draws.setting.model.choices[conventions.BASE]
        natural = operations.apply("ln", args)
        return natural if base == "e" else balls.multiply(natural, 1 / arb(base).log())
    if isinstance(args[0] if args else None, balls.Eye) and (
        size := draws.setting.shapes.scaled.get(term.args[0])
    ):
        args[0] = balls.multiply(args[0], balls.identity(balls.integer(frame.value(size))))
    frame.world.work.spend(1 + (prod(map(_bulk, args)) // 16 if term.name == "kronecker" else 0))
    return operations.apply(term.name, args)


def _test(frame: Frame, term: Term) -> Quantity:
    if term.name in ("∈", "∉"):  # an arbitrary set
        frame.world.has_drawn = True
        ((_, value),) = flattened("", frame.value(term.args[0]))
        inside = frame.world.draws.pick(f"{term.args[1]!r} {float(value):.9g}") % 2
        return arb(inside if term.name == "∈" else 1 - inside)
    if term.name not in SIGNS:
        raise Unsupported(f"a condition with {term.name} is not evaluated")
    left, right = map(frame.number, term.args)
    return arb(int((left > right) - (left < right) in SIGNS[term.name]))


def _choice(frame: Frame, term: Term) -> Quantity:
    for value, condition in zip(term.args[::2], term.args[1::2], strict=True):
        if isinstance(condition, t.Opaque):
            raise Unsupported("a case is given in words")
        if not frame.number(condition).is_zero():
            return frame.value(value)
    raise Undefined("no case applies")


def counted(frame: Frame, term: t.Ranged) -> Iterator[Frame]:
    """A frame for each value of the index."""
    first, last = (balls.integer(frame.value(end)) for end in term.args[2:])
    if last < first - 1:
        raise Undefined("a range runs backwards")
    frame.world.work.spend(last - first + 1)
    index = frame.canonical(term.variable)
    return (frame.where(index, arb(k), k) for k in range(first, last + 1))


def _spread(frame: Frame, parts: tuple[Term, ...]) -> Iterator[tuple[Frame, Term]]:
    for part in parts:
        if isinstance(part, t.Ranged) and part.name == "…":
            yield from ((inner, part.body) for inner in counted(frame, part))
        else:
            yield frame, part


def _cells(frame: Frame, term: Term) -> Quantity:
    rows = [
        [at.value(cell) for at, cell in _spread(inner, row.args)]
        for inner, row in _spread(frame, term.args)
    ]
    if not rows or not all(rows):
        raise Undefined("a matrix has no entries")
    frame.world.work.spend(sum(2 + _bulk(cell) // 4 for row in rows for cell in row))
    return balls.assemble(rows)


RULES: Rules = {
    t.Const: _constant,
    t.Sym: _symbol,
    t.Opaque: _blob,
    t.Call: _invoked,
    t.Customary: _customary,
    t.Plus: _plus,
    t.Times: _times,
    t.Quotient: _quotient,
    t.Power: _raised,
    t.Builtin: _builtin,
    t.Indicator: _test,
    t.Cases: _choice,
    t.Matrix: _cells,
}
