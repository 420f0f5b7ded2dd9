"""Exact rearrangements of forms: expanding, factoring, and splitting or joining logarithms.

Some need to know signs. They ask a `Sign` function, which looks at sample points and proves
nothing. That is safe because every candidate is measured before it is used.

A *form* is a SymPy expression whose functions SymPy cannot simplify (forms.py). `apply` builds a
call, `name_of` gives its function's name, and `hold` keeps a part in one piece, as brackets would.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import sympy as sp

from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.forms import apply, hold, name_of, operand
from sharpen_sym.export.ir.graph import LOGARITHMS
from sharpen_sym.symbolic import written

# 1 or -1 if a form has that sign at all known points, else 0.
Sign = Callable[[sp.Expr], int]

_MAX_TERMS = 60  # a product that would give more is not multiplied out
_MAX_FRACTION_SIZE = 250  # in nodes, for `lowest_terms`
_MAX_POWER = 4  # the highest power that `lowest_terms` takes, or that joining logarithms may make


def terms_of(form: sp.Expr, max_power: int = 1) -> list[sp.Expr]:
    """Multiply out, and return the terms. Denominators and the arguments of calls stay whole."""
    if form.is_Add:
        return [term for arg in form.args for term in terms_of(arg, max_power)]
    if form.is_Pow and form.base.is_Add and form.exp.is_Integer and 1 < form.exp <= max_power:
        factors = [form.base] * int(form.exp)
    elif form.is_Mul:
        factors = list(form.args)
    else:
        return [form]
    terms = [sp.S.One]
    for factor in factors:
        more = terms_of(factor, max_power)
        if len(terms) * len(more) > _MAX_TERMS:
            return [form]
        terms = list(sp.Add.make_args(sp.Add(*(old * new for old in terms for new in more))))
    return terms


def expanded(form: sp.Expr) -> sp.Expr:
    """Multiply out products, and powers of sums up to the sixth."""
    # A product of roots can bring a sum back, hence twice.
    return sp.Add(*terms_of(sp.Add(*terms_of(form, 6)), 6))


def powers_of(product: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return the base and the exponent of each factor."""
    return [factor.as_base_exp() for factor in sp.Mul.make_args(product)]


def common_factor(*terms: sp.Expr) -> sp.Expr:
    """Return what all the terms share, such that the first is left with the number 1 or -1.

    For 2 x y and 6 x^2, that is 2 x.
    """
    shared = abs(terms[0].as_coeff_Mul()[0])
    powers = [dict(powers_of(term.as_coeff_Mul()[1])) for term in terms]
    for base in powers[0]:
        exponents = [power.get(base, sp.S.Zero) for power in powers]
        if len(set(exponents)) == 1:
            shared *= base ** exponents[0]
        elif all(e.is_Rational and e * exponents[0] > 0 for e in exponents):
            shared *= base ** min(exponents, key=abs)
    return shared


def split_common_factor(form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return the common factor of a sum's terms, and the sum divided by it."""
    if not form.is_Add:
        return sp.S.One, form
    shared = common_factor(*form.args)
    return shared, sp.Add(*(term / shared for term in form.args))


def cancelled(form: sp.Expr) -> sp.Expr:
    """Multiply out, unless that makes the form longer because no terms cancel."""
    flat = expanded(form)
    return flat if forms.size(flat) <= forms.size(form) + 2 else form


@lru_cache(maxsize=5_000)
def simple(form: sp.Expr) -> sp.Expr:
    """Put over one denominator, and cancel the terms of the numerator."""
    top, bottom = form.as_numer_denom()
    return sp.Mul(*split_common_factor(cancelled(top)), 1 / bottom)


def combine_fractions(total: sp.Expr) -> sp.Expr:
    """Put the rational terms of a sum over one denominator, where they may cancel exactly."""
    terms = sp.Add.make_args(total)
    rational = [t for t in terms if set(map(name_of, forms.parts(t))) <= {"", "hold"}]
    if len(rational) < 2 or not any(term.as_numer_denom()[1].free_symbols for term in rational):
        return total
    joined = sp.Add(*rational)
    bare = joined.replace(lambda node: name_of(node) == "hold", operand)
    return total - joined + hold(simple(bare))


def factor_polynomial(form: sp.Expr) -> sp.Expr:
    """Factor the form if it is a small polynomial in a few quantities. Else return it as it is."""
    flat = expanded(form)
    powers = [f.as_base_exp() for t in flat.args for f in sp.Mul.make_args(t) if not f.is_Rational]
    bases = {base: sp.Symbol(f"x{i}") for i, (base, _) in enumerate(powers)}
    most = 40 if len(bases) == 1 else 10
    small = flat.is_Add and len(flat.args) <= most and len(bases) <= 4
    if not (small and all(e.is_Integer and abs(e) <= most for _, e in powers)):
        return form
    return forms.substitute(sp.factor(flat.xreplace(bases)), {v: k for k, v in bases.items()})


def lowest_terms(form: sp.Expr) -> sp.Expr | None:
    """Write as one factored fraction in its symbols and calls. None if that could take long."""
    hidden = (p for p in forms.parts(form) if name_of(p) or (p.is_Pow and not p.exp.is_Rational))
    marks = {part: sp.Symbol(f"part {i}") for i, part in enumerate(hidden)}
    bare = form.xreplace(marks)
    powers = [abs(part.exp) for part in forms.parts(bare) if part.is_Pow]
    if forms.size(bare) > _MAX_FRACTION_SIZE or max(powers, default=0) > _MAX_POWER:
        return None
    top, bottom = (sp.expand(side) for side in bare.as_numer_denom())
    return forms.substitute(sp.factor(top / bottom), {mark: part for part, mark in marks.items()})


def merge_exponentials(product: sp.Expr) -> sp.Expr:
    """Write the product with one exponential in place of several."""
    exponent, rest = sp.S.Zero, sp.S.One
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if name_of(base) == "exp":
            exponent += operand(base) * power
        else:
            rest *= factor
    return rest * apply("exp", cancelled(exponent))


def split_log(term: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """Return the c and u of a term c log(u), or None for any other term."""
    found = [factor for factor in sp.Mul.make_args(term) if name_of(factor) == "log"]
    found.sort(key=lambda log: not written.names(log))
    return (term / found[0], operand(found[0])) if found else None


def exp_with_powers(exponent: sp.Expr, powers: bool) -> sp.Expr:
    """Write exp(exponent) with each c log(u) as a factor u^c. Unless `powers`, c is rational."""
    outside, inside = sp.S.One, sp.S.Zero
    for term in terms_of(exponent):
        if (parts := split_log(term)) and (powers or parts[0].is_Rational):
            outside *= forms.raise_to(parts[1], parts[0])
        else:
            inside += term
    return outside * apply("exp", inside)


def logs(form: sp.Expr, sign: Sign) -> sp.Expr:
    """Write log|form| as a sum of logarithms."""
    if form.is_Rational and form.q > 1:  # 2/3 gives log(2) - log(3)
        return logs(sp.Integer(form.p), sign) - logs(sp.Integer(form.q), sign)
    if form.is_Integer and form and (twos := sp.multiplicity(2, form)) > 0:  # 12: 2 log(2) + log(3)
        return twos * apply("log", sp.Integer(2)) + apply("log", abs(form) / 2**twos)
    if form.is_Mul:
        return sp.Add(*(logs(factor, sign) for factor in form.args))
    if form.is_Pow:
        return form.exp * logs(form.base, sign)
    if name_of(form) in LOGARITHMS:  # gamma(x) gives lgamma(x)
        return apply(LOGARITHMS[name_of(form)], *form.args)
    shared, rest = split_common_factor(form)
    # x y + x gives log(x) + log(y + 1).
    if shared != 1 and (written.names(shared) or _has_rational_term(form)):
        return logs(shared, sign) + apply("log", _absolute(rest, sign))
    return apply("log", _absolute(form, sign))


def _has_rational_term(total: sp.Expr) -> bool:
    first, *_ = total.args  # SymPy puts the number first
    return bool(first.is_Rational)


def _absolute(form: sp.Expr, sign: Sign) -> sp.Expr:
    return form * known if (known := sign(form)) else apply("abs", form)


def log_ratio(form: sp.Expr, sign: Sign) -> sp.Expr:
    """Write log(a/b) by log1p and a - b, which is accurate where a is close to b."""
    top, bottom = form.as_numer_denom()
    if sign(bottom) < 0:
        top, bottom = -top, -bottom
    gap = sp.Mul(*split_common_factor(cancelled(top - bottom)))
    if side := sign(gap):  # log1p((a - b)/b) if a > b, and -log1p((b - a)/a) if a < b
        return side * apply("log1p", side * gap / (bottom if side > 0 else top))
    smaller = apply("minimum", _absolute(top, sign), _absolute(bottom, sign))
    direction = apply("sign", gap if sign(bottom) else gap / bottom)
    return direction * apply("log1p", apply("abs", gap) / smaller)


def join_logs(form: sp.Expr, sign: Sign) -> sp.Expr:
    """Give the sum one logarithm for each coefficient, as n log(a) - n log(b) = n log(a/b)."""
    groups: dict[sp.Expr, list[tuple[sp.Rational, sp.Expr]]] = defaultdict(list)
    plain: list[sp.Expr] = []  # the terms without calls
    rest: list[sp.Expr] = []
    for term in sp.Add.make_args(sp.Add(*terms_of(form))):
        if parts := split_log(term):
            weight, u = parts
            number, coefficient = weight.as_coeff_Mul(rational=True)
            groups[coefficient].append((number, u))
        elif any(map(name_of, forms.parts(term))):
            rest.append(term)
        else:
            plain.append(term)
    for coefficient, members in groups.items():
        numbers = [number for number, _ in members]
        # For 2 log(a) - 4 log(b), the unit is 2 and the product is a/b^2.
        unit = sp.Rational(math.gcd(*(n.p for n in numbers)), math.lcm(*(n.q for n in numbers)))
        if len(members) > 1 and max(map(abs, numbers)) <= _MAX_POWER * unit:
            product = sp.Mul(*(u ** (number / unit) for number, u in members))
            joined = (
                apply("log", product)
                if coefficient == 1 and len(groups) > 1
                else log_ratio(product, sign)
            )
            rest.append(unit * coefficient * joined)
        else:
            rest += [number * coefficient * apply("log", u) for number, u in members]
    return sp.Add(hold(sp.Add(*plain)) if len(plain) > 1 and rest else sp.Add(*plain), *rest)
