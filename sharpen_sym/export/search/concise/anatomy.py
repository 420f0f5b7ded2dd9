"""What the speller asks about a form. Each answer is kept, since it spells a form many times."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, islice, permutations
from random import Random

import sympy as sp

from sharpen_sym.export.program import algebra
from sharpen_sym.export.program.forms import apply, hold, name_of
from sharpen_sym.model.expressions import written

Factor = tuple[sp.Expr, bool]  # and whether it divides

_MOST_ORDERS, _MOST_REPEATED = 120, 3
_LOGARITHMS = {"exp exp": "log_sum_exp", "1 exp": "log1p_exp", "1 -exp": "log1m_exp"}
_kept = lru_cache(maxsize=2_000)
logs = _kept(algebra.logs)


def unheld(form: sp.Expr) -> sp.Expr:
    return unheld(form.args[0]) if name_of(form) == "hold" else form


@_kept
def is_constant(form: sp.Expr) -> bool:
    return not written.names(form)


@_kept
def constant_and_rest(form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Of a sum, or else of a product."""
    head = sp.Add if form.is_Add else sp.Mul
    parts = head.make_args(form)
    return head(*filter(is_constant, parts)), head(*(x for x in parts if not is_constant(x)))


def _factors(product: sp.Expr) -> Iterator[Factor]:
    """A small power counts as so many factors."""
    for factor in sp.Mul.make_args(product):
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        if power.is_Rational and power.q <= 2 and abs(power) <= _MOST_REPEATED:
            parts = [base] * int(abs(power)) + [sp.sqrt(base)] * (power.q - 1)
            yield from ((part, bool(power < 0)) for part in parts)
        else:
            yield factor, False


@_kept
def orders(product: sp.Expr) -> list[tuple[Factor, ...]]:
    """Of its factors, beginning with one above the line if there is one."""
    usual, rng = tuple(sorted(_factors(product), key=lambda factor: factor[1])), Random(0)
    some = (tuple(rng.sample(usual, len(usual))) for _ in range(4 * _MOST_ORDERS))
    every = dict.fromkeys([usual, *(permutations(usual) if len(usual) < 6 else some)])
    return list(islice((order for order in every if order[0][1] == usual[0][1]), _MOST_ORDERS))


@_kept
def by_size(product: sp.Expr) -> sp.Expr | None:
    """With a b as min(a, b) max(a, b), so that one order suits a product that is symmetric."""
    pair = [factor for factor in sp.Mul.make_args(product) if factor.is_Symbol]
    if len(pair) != 2 or product.xreplace(dict(zip(pair, pair[::-1], strict=True))) != product:
        return None
    return product / sp.Mul(*pair) * apply("fmin", *pair) * apply("fmax", *pair)


@_kept
def as_square(product: sp.Expr) -> sp.Expr | None:
    """(x - m)^2/v as the square of (x - m)/sqrt(v), which is in range for longer."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(product)]
    odd = [(base, power) for base, power in powers if not power.is_even]
    rooted = all(base.is_Symbol and base.is_positive and power.is_odd for base, power in odd)
    if not (rooted and 0 < len(odd) < len(powers)):
        return None
    return hold(sp.Mul(*(base ** (power / 2) for base, power in powers))) ** 2


@_kept
def to_first_order(product: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """For a factor log(1 + q) with a product q: that q, and the whole with q in its place."""
    for factor in product.args if product.is_Mul else ():
        if name_of(factor) in ("log", "log1p"):
            small = unheld(factor.args[0] - int(name_of(factor) == "log"))
            if (small.is_Mul or small.is_Pow) and not small.could_extract_minus_sign():
                return small, product / factor * small
    return None


@_kept
def is_inverted(product: sp.Expr) -> bool:
    """Whether it is one over something, or has its only sum, 1 + q, below the line."""
    sums = [f for f in sp.Mul.make_args(product) if f.as_base_exp()[0].is_Add]
    below = len(sums) == 1 and sums[0].is_Pow and sums[0].exp == -1 and 1 in sums[0].base.args
    return below or (product.is_Pow and product.exp == -1)


@_kept
def multiplied_out(product: sp.Expr) -> sp.Expr | None:
    """If it has one sum among its factors."""
    constant, rest = constant_and_rest(product)
    sums = [factor for factor in sp.Mul.make_args(rest) if factor.is_Add]
    if len(sums) != 1 or not rest.is_Mul:
        return None
    return constant * hold(sp.Add(*(rest / sums[0] * term for term in sums[0].args)))


@_kept
def log_of_halves(form: sp.Expr) -> sp.Expr | None:
    """log(form) without overflow, if it is a sum or difference of arguments, or the size of one."""
    total = unheld(form.args[0]) if name_of(form) == "abs" else form
    if not (total.is_Add and all(term.is_Symbol or (-term).is_Symbol for term in total.args)):
        return None
    half = apply("hold" if total is form else "abs", sp.Add(*(term / 2 for term in total.args)))
    return apply("log", half) + apply("log", sp.Integer(2))


@_kept
def as_one_call(form: sp.Expr) -> sp.Expr | None:
    """By a function that some languages have, and that is short in the others."""
    if name_of(form) in ("log", "log1p"):
        terms = sp.Add.make_args(form.args[0] + int(name_of(form) == "log1p"))
        kinds = [name_of(term) or "-" + name_of(-term) if term != 1 else "1" for term in terms]
        tame = any(name_of(part) == "abs" for part in written.nodes(form))  # as exp(-|x|) is
        if (name := _LOGARITHMS.get(" ".join(kinds))) and not tame:
            return apply(name, *(t.as_coeff_Mul()[1].args[0] for t in terms if t != 1))
    if form.is_Pow and form.exp == sp.S.Half and form.base.is_Add and len(form.base.args) == 2:
        sides = [_root(term) for term in form.base.args]
        return None if None in sides else apply("hypot", *sides)
    return None


def _root(square: sp.Expr) -> sp.Expr | None:
    """What it is the square of, but for the sign."""
    constant, rest = constant_and_rest(square)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1]
    if not (constant.is_positive and all(power.is_even for _, power in powers)):
        return None
    return sp.sqrt(constant) * sp.Mul(*(base ** (power / 2) for base, power in powers))


@_kept
def groupings(gap: sp.Expr) -> list[sp.Expr]:
    """Ways to write a polynomial. As b x - a (1 - x), it keeps its digits at both ends of x."""
    flat = sp.expand(gap)
    halves = (flat.as_independent(x, as_Add=True) for x in sorted(gap.free_symbols, key=str))
    return list(dict.fromkeys([*(sp.factor(a) + sp.factor(b) for a, b in halves), gap]))


@_kept
def scaling(*parts: sp.Expr) -> frozenset[sp.Symbol]:
    """Arguments to which all are proportional, those of the first among them."""
    own = parts[0].free_symbols
    others = sorted(sp.Tuple(*parts).free_symbols - own, key=str)
    for more in (chosen for size in range(3) for chosen in combinations(others, size)):
        doubled = {x: 2 * x for x in (*own, *more)}
        if all(sp.expand(part.xreplace(doubled) - 2 * part) == 0 for part in parts):
            return frozenset(doubled)
    return frozenset()
