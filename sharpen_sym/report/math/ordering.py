"""The order in which an author would write terms, factors and bounds.

SymPy sorts arguments for its own ends. Those found in any other order were put so by an author,
and stay.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.report.escaping import GREEK
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.printing import split_sign

OPERATORS = (ExprWithLimits, sp.Limit, sp.Derivative)
# Authors write 1 + x, but n + 1.
_VARIABLES = frozenset(["x", "y", "z", "t", "u", "p", "q", "r", "rho", "epsilon", "delta"])
_GREEK = frozenset(GREEK.values())
_PLACES = (
    (sp.binomial, 2),
    ((sp.Symbol, sp.Indexed), 3),
    (sp.Add, 5),
    ((sp.exp, sp.Piecewise), 7),
    (sp.log, 8),
    (OPERATORS, 9),
)


def sorted_by_sympy(expr: sp.Expr) -> bool:
    rest = expr.args[expr.args[0].is_Number :]
    if any(arg.is_Number or type(arg) is type(expr) for arg in rest):
        return False
    return all(map(_precedes, rest, rest[1:]))


@lru_cache(maxsize=4096)
def _precedes(first: sp.Expr, second: sp.Expr) -> bool:
    return bool(first.compare(second) < 0)


def base_and_exponent(factor: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return factor.args if factor.is_Pow else (factor, sp.S.One)


@lru_cache(maxsize=4096)
def factor_key(factor: sp.Expr) -> tuple[int, bool, str]:
    base, exponent = base_and_exponent(factor)
    if not written.names(factor) and not isinstance(base, (sp.log, sp.Indexed, *OPERATORS)):
        return 1 - factor.is_Number, not base.is_Number, ""
    if base.is_Add and any(term.is_Order for term in base.args):
        return 10, False, ""
    if is_quantity(base):
        return 4, False, base.name
    place = next((place for kind, place in _PLACES if isinstance(base, kind)), 6)
    name = base.name if base.is_Symbol else base.base.name if base.is_Indexed else ""
    place = 4 if exponent is sp.S.Half or (place == 3 and not exponent.is_Number) else place
    return place, name.split("_")[0] not in _GREEK, name.lower()


def _term_key(term: sp.Expr, rising: bool) -> tuple[float, float, list[tuple[str, float]]]:
    place, is_fraction, degree, powers = 3, False, 0.0, []
    for factor in term.args if term.is_Mul else [term]:
        base, exponent = base_and_exponent(factor)
        if not factor.is_Number:
            place = max(place, factor_key(factor)[0])
            is_fraction |= exponent is sp.S.NegativeOne and not base.is_Number
        if base.is_Symbol and exponent.is_Rational:
            degree += (power := exponent.p / exponent.q)
            powers.append((base.name, -power))
    # A fraction follows the plain terms of its kind.
    return place + is_fraction / 2, rising * degree, [*sorted(powers), ("\U0010ffff", 0)]


def _is_parameter(term: sp.Expr) -> bool:
    symbol = (
        term.args[1] if term.is_Mul and len(term.args) == 2 and term.args[0].is_Number else term
    )
    return bool(symbol.is_Symbol and symbol.name not in _VARIABLES)


def _is_polynomial(terms: list[sp.Expr]) -> bool:
    """Such as x² + 2x; the fractions of x + x²/2 make that a series."""
    if any(term.is_Mul and term.args[2:] for term in terms):
        return False
    parts = [term.as_coeff_Mul() for term in terms]
    bases = {base_and_exponent(power)[0] for _, power in parts}
    whole = all(
        factor.is_Integer and base_and_exponent(power)[1].is_Integer for factor, power in parts
    )
    return len(terms) > 1 and whole and len(bases) == 1 and bool(bases.pop().is_Symbol)


@lru_cache(maxsize=4096)
def terms(total: sp.Add) -> Sequence[sp.Expr]:
    """Powers fall, unless they follow a leading 1; and the first term is positive if any is."""
    found = list(total.args)
    if total.is_Matrix:  # Authors put a multiple of I last, but write I - A.
        return sorted(found, key=lambda term: (split_sign(term)[0], _is_identity(term)))
    if sorted_by_sympy(total):
        is_whole = all(map(_has_whole_coefficient, found))
        if (not is_whole or any(t.is_Order for t in found)) and (series := _as_series(found)):
            return series
        constant = [found.pop(0)] if found[0].is_Number else []
        leads = total.args[0] is sp.S.One and not (
            all(map(_is_parameter, found)) or _is_polynomial(found)
        )
        if found[1:]:
            found.sort(key=lambda term: _term_key(term, rising=leads))
        found = constant + found if leads else found + constant
        found = found if is_whole else _over_common_denominators(found)
    elif not found[0].is_Number:
        return found
    return _positive_first(found)


def _has_whole_coefficient(term: sp.Expr) -> bool:
    first = term.args[0] if term.is_Mul else term
    return bool(first.is_Integer or not first.is_Number)


def _is_identity(term: sp.Expr) -> bool:
    return all(isinstance(f, sp.Identity) for f in sp.Mul.make_args(term) if f.is_Matrix)


def _as_series(found: list[sp.Expr]) -> list[sp.Expr] | None:
    """The largest term first, if they end in an O(...) or are powers with fractions in front."""
    rest = [term for term in found if not term.is_Order]
    if orders := [term for term in found if term.is_Order]:
        x, point = orders[0].args[-1]
        sign = -1 if point.is_infinite else 1
        return sorted(rest, key=lambda t: (sign * _degree(t, x), not t.has(sp.log))) + orders
    bases = [{base_and_exponent(f)[0] for f in sp.Mul.make_args(term)} for term in found]
    for x in sorted((x for x in set.intersection(*bases) if x.is_Symbol), key=str):
        degrees = {_degree(term, x): term for term in found}
        if len(degrees) == len(found) and min(degrees) > 0:
            return _positive_first([degrees[degree] for degree in sorted(degrees)])
    return None


def _degree(term: sp.Expr, x: sp.Symbol) -> float:
    """Of the factors that are powers of x, or of x - a."""
    powers = map(base_and_exponent, sp.Mul.make_args(term))
    return sum(float(k) for base, k in powers if k.is_Rational and x in sp.Add.make_args(base))


def _positive_first(found: list[sp.Expr]) -> list[sp.Expr]:
    positive = (k for k, term in enumerate(found) if not split_sign(term)[0])
    return [found.pop(next(positive, 0)), *found]


def _over_common_denominators(found: list[sp.Expr]) -> list[sp.Expr]:
    """SymPy makes -ν/2 - 1/2 of -(ν + 1)/2."""
    groups: dict[object, list[sp.Expr]] = {}
    for position, term in enumerate(found):
        number, rest = term.as_coeff_Mul()
        base, exponent = base_and_exponent(rest)
        shared = number.is_Rational and number.q > 1 and exponent.is_Integer and exponent.p > 0
        shared = shared and (base.is_Atom or base.is_Indexed or is_quantity(base))
        key = str(number.q) if shared and not is_decimal(number, least=10) else position
        groups.setdefault(key, []).append(term)
    return [_gathered(group) if group[1:] else group[0] for group in groups.values()]


def _gathered(group: list[sp.Expr]) -> sp.Expr:
    scale = sp.Rational(1, group[0].as_coeff_Mul()[0].q)
    if all(split_sign(term)[0] for term in group):
        scale = -scale
    return written.multiply(scale, sp.Add(*(term / scale for term in group)))


def is_quantity(expr: sp.Basic) -> bool:
    """A definition that is typeset without arguments."""
    return bool((definition := definition_of(expr)) and not definition.shown)


def is_decimal(number: sp.Rational, least: int) -> bool:
    """Whether it is better written as 0.05 is. `least` is the smallest such denominator."""
    return bool(number.q >= least and number.q % 5 == 0 and 10**59 % number.q == 0)


def linked(conditions: Iterable[sp.Basic]) -> list[list[sp.Basic]]:
    """Bounds on one quantity are joined, as in 0 < p < 1."""
    chains: list[list[sp.Basic]] = []
    for condition in conditions:
        for chain in chains:
            if _meet(_rising(chain[-1]), _rising(condition)):
                chain.append(condition)
                break
            if _meet(_rising(condition), _rising(chain[0])):
                chain.insert(0, condition)
                break
        else:
            chains.append([condition])
    return [list(map(_rising, chain)) if chain[1:] else chain for chain in chains]


def _rising(condition: sp.Basic) -> sp.Basic:
    flipped = {sp.Gt: sp.Lt, sp.Ge: sp.Le}.get(condition.func)
    return written.build(flipped, condition.args[::-1]) if flipped else condition


def _meet(low: sp.Basic, high: sp.Basic) -> bool:
    alike = {low.func, high.func} <= {sp.Lt, sp.Le} or low.func is high.func is sp.Eq
    return bool(alike and low.rhs == high.lhs and not low.rhs.is_Number)
