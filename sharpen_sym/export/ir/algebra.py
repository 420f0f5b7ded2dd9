"""Exact rearrangements of forms. Some need to know signs, which they take from the sample."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import sympy as sp

from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.forms import apply, hold, name_of
from sharpen_sym.export.ir.instructions import LOGARITHMS
from sharpen_sym.symbolic import written

# 1 or -1 if a form has that sign at all known points, else 0.
Sign = Callable[[sp.Expr], int]

_MOST_TERMS, _LARGEST_FRACTION = 60, 250
_MOST_JOINED = 4  # the highest power that joining logarithms may make


def terms_of(form: sp.Expr, most_power: int = 1) -> list[sp.Expr]:
    """The terms after multiplying out. Denominators and the arguments of calls stay whole."""
    if form.is_Add:
        return [term for arg in form.args for term in terms_of(arg, most_power)]
    if form.is_Pow and form.base.is_Add and form.exp.is_Integer and 1 < form.exp <= most_power:
        factors = [form.base] * int(form.exp)
    elif form.is_Mul:
        factors = list(form.args)
    else:
        return [form]
    terms = [sp.S.One]
    for factor in factors:
        more = terms_of(factor, most_power)
        if len(terms) * len(more) > _MOST_TERMS:
            return [form]
        terms = list(sp.Add.make_args(sp.Add(*(old * new for old in terms for new in more))))
    return terms


def expanded(form: sp.Expr) -> sp.Expr:
    # A product of roots can bring a sum back, hence twice.
    return sp.Add(*terms_of(sp.Add(*terms_of(form, 6)), 6))


def common_factor(*terms: sp.Expr) -> sp.Expr:
    """What all the terms share, with the first one's number made 1 or -1."""
    shared = abs(terms[0].as_coeff_Mul()[0])
    powers = [dict(f.as_base_exp() for f in sp.Mul.make_args(t.as_coeff_Mul()[1])) for t in terms]
    for base in powers[0]:
        exponents = [power.get(base, sp.S.Zero) for power in powers]
        if len(set(exponents)) == 1:
            shared *= base ** exponents[0]
        elif all(e.is_Rational and e * exponents[0] > 0 for e in exponents):
            shared *= base ** min(exponents, key=abs)
    return shared


def factored(form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A sum as its terms' common factor, and the rest."""
    if not form.is_Add:
        return sp.S.One, form
    shared = common_factor(*form.args)
    return shared, sp.Add(*(term / shared for term in form.args))


def cancelled(form: sp.Expr) -> sp.Expr:
    """Multiplied out, if terms cancel by that."""
    flat = expanded(form)
    return flat if forms.size(flat) <= forms.size(form) + 2 else form


@lru_cache(maxsize=5_000)
def simple(form: sp.Expr) -> sp.Expr:
    top, bottom = form.as_numer_denom()
    return sp.Mul(*factored(cancelled(top)), 1 / bottom)


def gathered(total: sp.Expr) -> sp.Expr:
    """The sum with its rational terms over one denominator, where they may cancel exactly."""
    terms = sp.Add.make_args(total)
    rational = [t for t in terms if set(map(name_of, forms.parts(t))) <= {"", "hold"}]
    if len(rational) < 2 or not any(term.as_numer_denom()[1].free_symbols for term in rational):
        return total
    joined = sp.Add(*rational)
    bare = joined.replace(lambda node: name_of(node) == "hold", lambda node: node.args[0])
    return total - joined + hold(simple(bare))


def factorised(form: sp.Expr) -> sp.Expr:
    """As a product, if it is a small polynomial in a few quantities."""
    flat = expanded(form)
    powers = [f.as_base_exp() for t in flat.args for f in sp.Mul.make_args(t) if not f.is_Rational]
    bases = {base: sp.Symbol(f"x{i}") for i, (base, _) in enumerate(powers)}
    most = 40 if len(bases) == 1 else 10
    small = flat.is_Add and len(flat.args) <= most and len(bases) <= 4
    if not (small and all(e.is_Integer and abs(e) <= most for _, e in powers)):
        return form
    return forms.substitute(sp.factor(flat.xreplace(bases)), {v: k for k, v in bases.items()})


def lowest_terms(form: sp.Expr) -> sp.Expr | None:
    """As one factored fraction in its symbols and calls. None if that could take long."""
    hidden = (p for p in forms.parts(form) if name_of(p) or (p.is_Pow and not p.exp.is_Rational))
    marks = {part: sp.Symbol(f"part {i}") for i, part in enumerate(hidden)}
    bare = form.xreplace(marks)
    powers = [abs(part.exp) for part in forms.parts(bare) if part.is_Pow]
    if forms.size(bare) > _LARGEST_FRACTION or max(powers, default=0) > _MOST_JOINED:
        return None
    top, bottom = (sp.expand(side) for side in bare.as_numer_denom())
    return forms.substitute(sp.factor(top / bottom), {mark: part for part, mark in marks.items()})


def merged(product: sp.Expr) -> sp.Expr:
    """The product with one exponential in place of several."""
    exponent, rest = sp.S.Zero, sp.S.One
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if name_of(base) == "exp":
            exponent += base.args[0] * power
        else:
            rest *= factor
    return rest * apply("exp", cancelled(exponent))


def split_log(term: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The c and u of a term c log(u)."""
    found = [factor for factor in sp.Mul.make_args(term) if name_of(factor) == "log"]
    found.sort(key=lambda log: not written.names(log))
    return (term / found[0], found[0].args[0]) if found else None


def pulled(exponent: sp.Expr, powers: bool) -> sp.Expr:
    """exp(exponent) with each c log(u) as a factor u^c: for rational c, or any if `powers`."""
    outside, inside = sp.S.One, sp.S.Zero
    for term in terms_of(exponent):
        if (parts := split_log(term)) and (powers or parts[0].is_Rational):
            outside *= forms.raised(parts[1], parts[0])
        else:
            inside += term
    return outside * apply("exp", inside)


def logs(form: sp.Expr, sign: Sign) -> sp.Expr:
    """log|form| as a sum."""
    if form.is_Rational and form.q > 1:
        return logs(sp.Integer(form.p), sign) - logs(sp.Integer(form.q), sign)
    if form.is_Integer and form and (twos := sp.multiplicity(2, form)) > 0:
        return twos * apply("log", sp.Integer(2)) + apply("log", abs(form) / 2**twos)
    if form.is_Mul:
        return sp.Add(*(logs(factor, sign) for factor in form.args))
    if form.is_Pow:
        return form.exp * logs(form.base, sign)
    if name_of(form) in LOGARITHMS:
        return apply(LOGARITHMS[name_of(form)], *form.args)
    shared, rest = factored(form)
    if shared != 1 and (written.names(shared) or form.args[0].is_Rational):
        return logs(shared, sign) + apply("log", _absolute(rest, sign))
    return apply("log", _absolute(form, sign))


def _absolute(form: sp.Expr, sign: Sign) -> sp.Expr:
    return form * known if (known := sign(form)) else apply("abs", form)


def log_ratio(form: sp.Expr, sign: Sign) -> sp.Expr:
    """log(form) from the difference of its numerator and denominator."""
    top, bottom = form.as_numer_denom()
    if sign(bottom) < 0:
        top, bottom = -top, -bottom
    gap = sp.Mul(*factored(cancelled(top - bottom)))
    if side := sign(gap):
        return side * apply("log1p", side * gap / (bottom if side > 0 else top))
    smaller = apply("minimum", _absolute(top, sign), _absolute(bottom, sign))
    direction = apply("sign", gap if sign(bottom) else gap / bottom)
    return direction * apply("log1p", apply("abs", gap) / smaller)


def grouped(form: sp.Expr, sign: Sign) -> sp.Expr:
    """The sum with one logarithm for each coefficient, as n log(a) - n log(b) = n log(a/b)."""
    groups: dict[sp.Expr, list[tuple[sp.Rational, sp.Expr]]] = defaultdict(list)
    plain: list[sp.Expr] = []
    rest: list[sp.Expr] = []
    for term in sp.Add.make_args(sp.Add(*terms_of(form))):
        if parts := split_log(term):
            number, coefficient = parts[0].as_coeff_Mul(rational=True)
            groups[coefficient].append((number, parts[1]))
        else:
            (rest if any(map(name_of, forms.parts(term))) else plain).append(term)
    for coefficient, members in groups.items():
        numbers = [number for number, _ in members]
        unit = sp.Rational(math.gcd(*(n.p for n in numbers)), math.lcm(*(n.q for n in numbers)))
        if len(members) > 1 and max(map(abs, numbers)) <= _MOST_JOINED * unit:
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


def tidied(form: sp.Expr, values: dict[sp.Expr, sp.Expr], sign: Sign) -> sp.Expr:
    """A rule's right side, with values for its symbols and with its marks carried out."""
    if not form.args:
        return values.get(form, form)
    args = [tidied(arg, values, sign) for arg in form.args]
    marks = {"logs": logs, "grouped": grouped, "log_ratio": log_ratio}
    if (name := name_of(form)) in marks:
        return marks[name](args[0], sign)
    return simple(args[0]) if name == "simple" else forms.rebuild(form, args)
