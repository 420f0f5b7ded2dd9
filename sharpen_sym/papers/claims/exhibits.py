"""A counterexample as a reader can check it."""

from fractions import Fraction

from flint import arb, arb_mat

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.expr import terms as t
from sharpen_sym.numerics.values import Divergent
from sharpen_sym.papers.claims.instances import Instance
from sharpen_sym.papers.claims.kinds import outside_moments
from sharpen_sym.results.verdict import Witness

_LONGEST_SHOWN = 6  # of the identity matrices and the vectors of ones
_POINT_DIGITS = 15  # A value beside a bound must not be shown on it.
_NOT_FINITE = {1: "∞", -1: "-∞", 0: "undefined"}


def _number(value: arb, digits: int) -> str:
    if not value.is_finite():
        return "∞" if value > 0 else "-∞"
    if value.contains(0):
        return "0"
    if not 1e-300 < abs(value) < 1e300:
        return str(value.str(digits, radius=False))
    near = Fraction(float(value)).limit_denominator(10_000)
    is_exact = abs(value * near.denominator - near.numerator) < 1e-13 and abs(near) < 1e15
    return str(near) if is_exact and near else f"{float(value):.{digits}g}"


def _shown(value: Quantity | Divergent | None, digits: int = 6) -> str:
    if isinstance(value, Divergent):
        return _NOT_FINITE[value.sign]
    if isinstance(value, arb_mat):
        if value.nrows() > _LONGEST_SHOWN and value == balls.identity(value.nrows()):
            return "I"
        if max(balls.size(value)) > _LONGEST_SHOWN and all(x == 1 for x in value.entries()):
            return "[1; …; 1]" if value.ncols() == 1 else "[1 … 1]"
        rows = (" ".join(_number(entry, digits) for entry in row) for row in value.tolist())
        return f"[{'; '.join(rows)}]"
    if isinstance(value, balls.Eye):
        return f"{_number(value.scale, digits)} I"
    return "undefined" if value is None else _number(value, digits)


def _listed(items: list[str]) -> str:
    return f"({', '.join(items)})" if items[1:] else items[0]


def witness(instance: Instance) -> Witness:
    setting, table = instance.situation.setting, instance.table
    values = instance.values()
    for digits in (6, 12, 16):
        left, right = (_shown(value, digits) for value in values)
        if left != right:
            break
    valued = {each.stem for side in setting.sides for each in outside_moments(side)}
    bound = {part.variable.stem for part in setting.parts if isinstance(part, t.Binder)}
    hidden = (setting.random | bound) - valued | instance.situation.events
    variables = sorted(table.columns, key=repr)
    point = {
        repr(symbol): _shown(value, _POINT_DIGITS)
        for symbol, value in sorted(instance.world.drawn.items(), key=lambda item: repr(item[0]))
        if symbol.stem.letter not in ("size", "1")
        and symbol.stem not in hidden
        and (symbol.stem in valued or symbol not in table.columns)
    }
    laws = {t.JOINT: None} | {p.args[0]: None for p in setting.parts if type(p) is t.Density}
    for law in laws if variables else ():
        masses: dict[str, arb] = {}
        for row, mass in enumerate(table.masses(law)):
            outcome = _listed(
                [_shown(table.columns[each][row], _POINT_DIGITS) for each in variables]
            )
            masses[outcome] = masses.get(outcome, 0) + mass
        cells = sorted(masses.items())
        rows = ", ".join(f"{outcome}: {_shown(mass, _POINT_DIGITS)}" for outcome, mass in cells)
        point[f"{law!r}({', '.join(map(repr, variables))})"] = f"{{{rows}}}"
    return Witness(point, left, right)
