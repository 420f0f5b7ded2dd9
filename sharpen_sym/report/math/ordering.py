"""Put terms, factors and bounds in the order in which an author would write them.

SymPy sorts arguments into a canonical order. Arguments in any other order were put so by an author,
and are left alone.

`terms` orders a sum, as in x² + 2x + 1, 1 - p, n + 1 and x + x²/2. `factor_key` orders a product by
`_Rank`, as in 2π x ln(x). `link_bounds` joins conditions. To move a kind of factor, edit `_RANKS`.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.report.text import GREEK
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import definition_of
from sharpen_sym.symbolic.printing import split_sign

OPERATORS = (ExprWithLimits, sp.Limit, sp.Derivative)
# Authors write 1 + x, but n + 1.
_VARIABLES = frozenset(["x", "y", "z", "t", "u", "p", "q", "r", "rho", "epsilon", "delta"])
_GREEK = frozenset(GREEK.values())


class _Rank(IntEnum):
    """The order of the factors in a product."""

    NUMBER = 0
    CONSTANT = 1
    BINOMIAL = 2
    SYMBOL = 3
    QUANTITY = 4  # also a square root, or a symbol with a symbolic exponent
    SUM = 5
    FUNCTION = 6
    EXPONENTIAL = 7
    LOGARITHM = 8
    OPERATOR = 9
    EXPANSION = 10  # a sum with an O(...)


_RANKS = (
    (sp.binomial, _Rank.BINOMIAL),
    ((sp.Symbol, sp.Indexed), _Rank.SYMBOL),
    (sp.Add, _Rank.SUM),
    ((sp.exp, sp.Piecewise), _Rank.EXPONENTIAL),
    (sp.log, _Rank.LOGARITHM),
    (OPERATORS, _Rank.OPERATOR),
)
_AFTER_ALL_NAMES = "\U0010ffff"


def sorted_by_sympy(expr: sp.Expr) -> bool:
    """Whether the arguments of a sum or product are in SymPy's canonical order."""
    first, *others = expr.args
    rest = others if first.is_Number else [first, *others]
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
    """Return the sort key of a factor: by rank, then Greek before Latin, then by name."""
    base, exponent = base_and_exponent(factor)
    if not written.names(factor) and not isinstance(base, (sp.log, sp.Indexed, *OPERATORS)):
        return _Rank.NUMBER if factor.is_Number else _Rank.CONSTANT, not base.is_Number, ""
    if base.is_Add and any(term.is_Order for term in base.args):
        return _Rank.EXPANSION, False, ""
    if is_quantity(base):
        return _Rank.QUANTITY, False, base.name
    rank = next((rank for kind, rank in _RANKS if isinstance(base, kind)), _Rank.FUNCTION)
    if exponent is sp.S.Half or (rank is _Rank.SYMBOL and not exponent.is_Number):
        rank = _Rank.QUANTITY
    name = ""
    if base.is_Symbol:
        name = base.name
    elif base.is_Indexed:
        name = base.base.name
    return rank, name.split("_")[0] not in _GREEK, name.lower()


def _term_key(term: sp.Expr, rising: bool) -> tuple[int, bool, float, list[tuple[str, float]]]:
    """Return the sort key of a term: by the highest rank of its factors, then by its powers."""
    rank: int = _Rank.SYMBOL
    is_fraction = False  # A fraction follows the plain terms of its rank.
    degree = 0.0
    powers = []
    for factor in term.args if term.is_Mul else [term]:
        base, exponent = base_and_exponent(factor)
        if not factor.is_Number:
            rank = max(rank, factor_key(factor)[0])
            is_fraction |= exponent is sp.S.NegativeOne and not base.is_Number
        if base.is_Symbol and exponent.is_Rational:
            power = exponent.p / exponent.q
            degree += power
            powers.append((base.name, -power))
    return rank, is_fraction, degree if rising else 0, [*sorted(powers), (_AFTER_ALL_NAMES, 0)]


def _is_parameter(term: sp.Expr) -> bool:
    """Whether the term is a symbol such as n, which is no usual variable, or a multiple of one."""
    if term.is_Mul and len(term.args) == 2:
        coefficient, rest = term.args
        if coefficient.is_Number:
            term = rest
    return bool(term.is_Symbol and term.name not in _VARIABLES)


def _is_polynomial(terms: list[sp.Expr]) -> bool:
    """Whether the terms are like x² + 2x. With fractions, as in x + x²/2, they are a series."""
    if any(term.is_Mul and len(term.args) > 2 for term in terms):
        return False
    parts = [term.as_coeff_Mul() for term in terms]
    bases = {base_and_exponent(power)[0] for _, power in parts}
    whole = all(
        factor.is_Integer and base_and_exponent(power)[1].is_Integer for factor, power in parts
    )
    return len(terms) > 1 and whole and len(bases) == 1 and bool(bases.pop().is_Symbol)


@lru_cache(maxsize=4096)
def terms(total: sp.Add) -> Sequence[sp.Expr]:
    """Return the terms in order. Powers fall, unless they follow a leading 1 or form a series.

    If the terms are sorted or start with a number, a positive one is moved to the front.
    """
    summands = list(total.args)
    if total.is_Matrix:  # Authors put a multiple of I last, but write I - A.
        return sorted(summands, key=lambda term: (split_sign(term)[0], _is_identity(term)))
    if not sorted_by_sympy(total):
        return _positive_first(summands) if summands[0].is_Number else summands
    is_whole = all(map(_has_whole_coefficient, summands))
    may_be_series = not is_whole or any(term.is_Order for term in summands)
    if may_be_series and (series := _as_series(summands)):
        return series
    starts_with_one = summands[0] is sp.S.One
    constant = [summands.pop(0)] if summands[0].is_Number else []
    one_leads = starts_with_one and not (  # 1 + x, but n + 1 and x² + x + 1
        all(map(_is_parameter, summands)) or _is_polynomial(summands)
    )
    if len(summands) > 1:
        summands.sort(key=lambda term: _term_key(term, rising=one_leads))
    summands = constant + summands if one_leads else summands + constant
    return _positive_first(summands if is_whole else _over_common_denominators(summands))


def _has_whole_coefficient(term: sp.Expr) -> bool:
    first, *_ = term.args if term.is_Mul else [term]
    return bool(first.is_Integer or not first.is_Number)


def _is_identity(term: sp.Expr) -> bool:
    return all(isinstance(f, sp.Identity) for f in sp.Mul.make_args(term) if f.is_Matrix)


def _as_series(summands: list[sp.Expr]) -> list[sp.Expr] | None:
    """Order a series with its largest term first, or return None if the terms are no series.

    A series ends in an O(...), or consists of powers with fractions in front.
    """
    rest = [term for term in summands if not term.is_Order]
    if orders := [term for term in summands if term.is_Order]:
        x, point = orders[0].variables[-1], orders[0].point[-1]
        sign = -1 if point.is_infinite else 1
        return sorted(rest, key=lambda t: (sign * _degree(t, x), not t.has(sp.log))) + orders
    bases = [{base_and_exponent(f)[0] for f in sp.Mul.make_args(term)} for term in summands]
    for x in sorted((x for x in set.intersection(*bases) if x.is_Symbol), key=str):
        degrees = {_degree(term, x): term for term in summands}
        if len(degrees) == len(summands) and min(degrees) > 0:
            return _positive_first([degrees[degree] for degree in sorted(degrees)])
    return None


def _degree(term: sp.Expr, x: sp.Symbol) -> float:
    """Return the total exponent of the factors that are powers of x, or of x - a."""
    powers = map(base_and_exponent, sp.Mul.make_args(term))
    return sum(float(k) for base, k in powers if k.is_Rational and x in sp.Add.make_args(base))


def _positive_first(summands: list[sp.Expr]) -> list[sp.Expr]:
    positive = (k for k, term in enumerate(summands) if not split_sign(term)[0])
    return [summands.pop(next(positive, 0)), *summands]


def _over_common_denominators(summands: list[sp.Expr]) -> list[sp.Expr]:
    """Join terms with the same denominator, because SymPy makes -ν/2 - 1/2 of -(ν + 1)/2."""
    groups: dict[object, list[sp.Expr]] = {}
    for position, term in enumerate(summands):
        number, rest = term.as_coeff_Mul()
        base, exponent = base_and_exponent(rest)
        shared = number.is_Rational and number.q > 1 and exponent.is_Integer and exponent.p > 0
        shared = shared and (base.is_Atom or base.is_Indexed or is_quantity(base))
        key = str(number.q) if shared and not is_decimal(number, least=10) else position
        groups.setdefault(key, []).append(term)
    return [_factor_denominator(group) if len(group) > 1 else group[0] for group in groups.values()]


def _factor_denominator(group: list[sp.Expr]) -> sp.Expr:
    scale = sp.Rational(1, group[0].as_coeff_Mul()[0].q)
    if all(split_sign(term)[0] for term in group):
        scale = -scale
    return written.multiply(scale, sp.Add(*(term / scale for term in group)))


def is_quantity(expr: sp.Basic) -> bool:
    """Whether the expression is a definition that is typeset without arguments."""
    return bool((definition := definition_of(expr)) and not definition.shown)


def is_decimal(number: sp.Rational, least: int) -> bool:
    """Whether a fraction is better written as a decimal. `least` is the smallest denominator."""
    # A denominator that divides a power of ten gives a decimal that ends.
    return bool(number.q >= least and number.q % 5 == 0 and 10**59 % number.q == 0)


def link_bounds(conditions: Iterable[sp.Basic]) -> list[list[sp.Basic]]:
    """Join the conditions that bound one quantity into chains, as in 0 < p < 1."""
    chains: list[list[sp.Basic]] = []
    for condition in conditions:
        for chain in chains:
            if _can_chain(_as_less_than(chain[-1]), _as_less_than(condition)):
                chain.append(condition)
                break
            if _can_chain(_as_less_than(condition), _as_less_than(chain[0])):
                chain.insert(0, condition)
                break
        else:
            chains.append([condition])
    return [list(map(_as_less_than, chain)) if len(chain) > 1 else chain for chain in chains]


def _as_less_than(condition: sp.Basic) -> sp.Basic:
    """Write a > b as b < a."""
    flipped = {sp.Gt: sp.Lt, sp.Ge: sp.Le}.get(condition.func)
    return written.build(flipped, condition.args[::-1]) if flipped else condition


def _can_chain(low: sp.Basic, high: sp.Basic) -> bool:
    """Whether the two conditions form a chain, as a < x and x < b do."""
    alike = {low.func, high.func} <= {sp.Lt, sp.Le} or low.func is high.func is sp.Eq
    return bool(alike and low.rhs == high.lhs and not low.rhs.is_Number)
