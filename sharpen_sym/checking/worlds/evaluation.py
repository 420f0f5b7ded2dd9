"""The rules that evaluate symbols, arithmetic, calls, conditions and matrices.

A *world* is a small seeded model that gives values to the symbols of a formula. A *term* is a
node of that formula. A *frame* is a scope in a world: in a sum over i, each i has a frame, and
`frame.value(term)` evaluates a term there. The *setting* says which symbols are arrays, sizes or
random. A *stem* is a symbol without its indices, and a *canonical* symbol has numbers as indices.
A value (`Quantity`) is a number with an error bound (`arb`), a matrix of those, or a multiple of I.

`RULES` has a function for each type of term. These are hot, so they unpack `term.args`: a named
field costs a call.
"""

from collections.abc import Iterator
from functools import lru_cache, reduce
from math import prod

from flint import arb, arb_mat

from sharpen_sym.catalog.formulas import formula_named
from sharpen_sym.checking.worlds import balls, distributions, operations
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import exact, seeded_hash
from sharpen_sym.checking.worlds.frame import Frame, Rules
from sharpen_sym.expr import conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.shapes import is_identity, order_of
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Undefined, Unsupported

_CONSTANTS = {"π": arb.pi, "e": arb.const_e, "∞": arb.pos_inf}
# The signs of left - right under which each relation holds.
SIGNS = {"=": {0}, "≠": {-1, 1}, "<": {-1}, "≤": {-1, 0}, ">": {1}, "≥": {0, 1}}
SERIES_LENGTH = 6  # The data of an infinite sum are zero beyond this index.


class NotDrawn(Exception):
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
    if (symbol := frame.canonical(term)) is not term:  # x_i is x_2 where i is 2
        return frame.value(symbol)
    if symbol in frame.bound:  # such as the index of a sum
        return frame.bound[symbol]
    if (value := frame.defined(symbol)) is not None:  # q, after the definition q = 1 - p
        return value
    if position := frame.position(symbol):  # x_2, as an entry of the vector x
        return _entry(frame, *position)
    if frame.distribution and symbol.stem in setting.random:  # X, inside E[X]
        raise NotDrawn(symbol)
    if symbol.stem.letter == "1" and symbol.stem not in setting.shapes.ranks:
        return arb(1)
    value = arbitrary(frame, symbol, [])
    if symbol.stem in setting.in_series and any(map(_is_beyond_series, symbol.args)):
        return balls.multiply(arb(0), value)
    return value


def _is_beyond_series(index: Term) -> bool:
    return abs(float(index.name)) > SERIES_LENGTH


def _entry(frame: Frame, array: Term, place: int) -> arb:
    whole = frame.value(array)
    if balls.size(balls.as_matrix(whole)) != frame.size(array.stem):
        raise balls.Misfit("an array has another size than its entries")
    return balls.entries(whole)[place]


def _identity(frame: Frame, symbol: Term) -> Quantity:
    """The value of I. Its subscript gives its size only if that is a size of the world."""
    setting = frame.world.setting
    if setting.model.scalar:
        return arb(1)
    order = order_of(symbol)
    if order is None or not (isinstance(order, t.Const) or order.stem in setting.counts):
        return balls.Eye(arb(1))
    return balls.plain(balls.identity(balls.integer(frame.value(order))))


def as_number(value: Quantity) -> arb:
    """One number that depends on every entry."""
    if isinstance(value, arb):
        return value
    weighted = (
        each * (1 + seeded_hash(str(k)) % 97 / 97) for k, each in enumerate(balls.entries(value))
    )
    return sum(weighted, arb(0))


def arbitrary(frame: Frame, symbol: Term, arguments: list[Quantity]) -> Quantity:
    """The value of a free symbol, or of an arbitrary function."""
    world, stem = frame.world, symbol.stem
    varying = [(str(k), as_number(each)) for k, each in enumerate(arguments)]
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


def _opaque(frame: Frame, term: Term) -> Quantity:
    if term.name == "…":
        raise Unsupported("the pattern of the dots is unclear")
    # Only the letters that a sum or an integral binds can change it.
    bound = [frame.value(each) for each in term.args if each in frame.bound]
    return arbitrary(frame, t.Sym(stem=term.stem), bound)


def _call(frame: Frame, term: Term) -> Quantity:
    if (value := frame.defined(term)) is not None:
        return value
    function, *arguments = term.args
    values = [*map(frame.value, arguments)]
    value = arbitrary(frame, frame.canonical(function), values)
    is_in_series = function.stem in frame.world.setting.in_series
    if is_in_series and balls.magnitude(values[0]) > SERIES_LENGTH:
        return balls.multiply(arb(0), value)
    return value


def _customary(frame: Frame, term: Term) -> Quantity:
    """Notation such as Φ(x) has its usual meaning, unless it is bound or defined."""
    name, meaning = term.args
    if name in frame.bound:
        return frame.bound[name]
    value = frame.defined(name)
    return frame.value(meaning) if value is None else value


def _plus(frame: Frame, term: Term) -> Quantity:
    return reduce(balls.add, map(frame.value, term.args))


def _times(frame: Frame, term: Term) -> Quantity:
    first, *others = term.args
    result = frame.value(first)
    for factor in others:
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
    numerator, denominator = term.args
    top, bottom = frame.value(numerator), frame.number(denominator)
    if bottom.contains(0):
        raise Undefined("a denominator is zero")
    return top / bottom if type(top) is arb else balls.multiply(top, 1 / bottom)


def _power(frame: Frame, term: Term) -> Quantity:
    base_term, exponent_term = term.args
    base, exponent = frame.value(base_term), frame.number(exponent_term)
    if type(base) is not arb:
        frame.world.work.spend(10 if exponent.is_integer() else 200)
    return balls.power(base, exponent)


def _entry_count(value: Quantity) -> int:
    return prod(balls.size(value)) if isinstance(value, arb_mat) else 1


def _builtin(frame: Frame, term: Term) -> Quantity:
    draws = frame.world.draws
    if term.name == "occurs":  # An event occurs if its variable has the value that was drawn.
        outcome = frame.value(term.operand)
        drawn = arbitrary(frame, frame.canonical(term.operand), [])
        return arb(1 if balls.number(outcome).overlaps(balls.number(drawn)) else 0)
    if term.name not in operations.ON_ARRAYS and term.name not in operations.ON_NUMBERS:
        formula = formula_named(term.name)
        if formula and not formula.enclose:
            return frame.value(distributions.spelled_out(term))
    args = [frame.value(arg) for arg in term.args]
    if term.name == "rounded":
        number, error = args
        return balls.number(number) + arb(0, balls.number(error).upper())
    if term.name == "±":  # The seed of the world chooses the sign.
        frame.world.has_drawn = True
        return balls.multiply(args[0], arb((-1) ** draws.seed))
    if term.name == "any log":  # a logarithm whose base is not stated
        base = draws.setting.model.choices[conventions.BASE]
        natural = operations.apply("ln", args)
        return natural if base == "e" else balls.multiply(natural, 1 / arb(base).log())
    is_of_identity = args and isinstance(args[0], balls.Eye)
    if is_of_identity and (size := draws.setting.shapes.scaled.get(term.operand)):
        args[0] = balls.multiply(args[0], balls.identity(balls.integer(frame.value(size))))
    frame.world.work.spend(
        1 + prod(map(_entry_count, args)) // 16 if term.name == "kronecker" else 1
    )
    return operations.apply(term.name, args)


def _indicator(frame: Frame, term: Term) -> Quantity:
    if term.name in ("∈", "∉"):  # an arbitrary set
        frame.world.has_drawn = True
        element, container = term.args
        value = as_number(frame.value(element))
        inside = frame.world.draws.pick(f"{container!r} {float(value):.9g}") % 2
        return arb(inside if term.name == "∈" else 1 - inside)
    if term.name not in SIGNS:
        raise Unsupported(f"a condition with {term.name} is not evaluated")
    left, right = map(frame.number, term.args)
    if left > right:
        sign = 1
    elif left < right:
        sign = -1
    else:
        sign = 0
    return arb(1 if sign in SIGNS[term.name] else 0)


def _cases(frame: Frame, term: t.Cases) -> Quantity:
    for value, condition in zip(term.values, term.conditions, strict=True):
        if isinstance(condition, t.Opaque):
            raise Unsupported("a case is given in words")
        if not frame.number(condition).is_zero():
            return frame.value(value)
    raise Undefined("no case applies")


def index_frames(frame: Frame, term: t.Ranged) -> Iterator[Frame]:
    """A frame for each value of the index."""
    first, last = (balls.integer(frame.value(end)) for end in term.limits)
    if last < first - 1:
        raise Undefined("a range runs backwards")
    frame.world.work.spend(last - first + 1)
    index = frame.canonical(term.variable)
    return (frame.where(index, arb(k), k) for k in range(first, last + 1))


def _expand_dots(frame: Frame, parts: tuple[Term, ...]) -> Iterator[tuple[Frame, Term]]:
    """Each row or cell with its frame. One with dots is repeated for each value of its index."""
    for part in parts:
        if isinstance(part, t.Ranged) and part.name == "…":
            yield from ((inner, part.body) for inner in index_frames(frame, part))
        else:
            yield frame, part


def _matrix(frame: Frame, term: Term) -> Quantity:
    rows = [
        [at.value(cell) for at, cell in _expand_dots(inner, row.args)]
        for inner, row in _expand_dots(frame, term.args)
    ]
    if not rows or not all(rows):
        raise Undefined("a matrix has no entries")
    frame.world.work.spend(sum(2 + _entry_count(cell) // 4 for row in rows for cell in row))
    return balls.assemble(rows)


RULES: Rules = {
    t.Const: _constant,
    t.Sym: _symbol,
    t.Opaque: _opaque,
    t.Call: _call,
    t.Customary: _customary,
    t.Plus: _plus,
    t.Times: _times,
    t.Quotient: _quotient,
    t.Power: _power,
    t.Builtin: _builtin,
    t.Indicator: _indicator,
    t.Cases: _cases,
    t.Matrix: _matrix,
}
