"""Propose forms that equal a given one, aimed at the points where it is wrong.

A proposal need not be better, or even right everywhere, since the search measures each one.
To add an identity, see rules.py. A rewrite that is no pattern goes in `Rewriter._rearrange`.
The order of proposals matters, because the search stops when its budget runs out.

A *form* is a SymPy expression (ir/forms.py), in which `hold` acts as a pair of brackets. The
thresholds here only choose what to propose: looser ones try more, but use up the budget sooner.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import sympy as sp

from sharpen_sym.export.error.floats import Floats, Mask, Values
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.forms import apply, hold, name_of, operand
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.ir.wide import Widener
from sharpen_sym.export.rewrite import rules, series, special_forms
from sharpen_sym.export.rewrite.rules import matches
from sharpen_sym.export.rewrite.special_forms import by_recurrence
from sharpen_sym.symbolic import written

Change = dict[sp.Expr, sp.Expr]  # the replacement for each of some parts of a form

_ALL_BITS = 53
_MAX_PAIRS = 6


class Rewriter:
    """Proposes rewrites, guided by the values of a form's parts at the sample points.

    Unless `approximate`, it proposes no fitted polynomials.
    """

    def __init__(self, values: Values, widener: Widener, *, approximate: bool) -> None:
        self._values, self._widener, self._approximate = values, widener, approximate
        self.thorough = False  # whether to try slow proposals too
        self._lost: dict[sp.Expr, Floats] = {}

    def sign(self, form: sp.Expr) -> int:
        """Return 1 if the form is never negative at the points, -1 if never positive, else 0."""
        mantissa = self._values(self._widener.pair(lower(form))[0])
        if not (mantissa < 0).any():
            return 1
        return 0 if (mantissa > 0).any() else -1

    def lost_bits(self, total: sp.Expr) -> Floats:
        """Return how many bits cancel in a sum, at each point."""
        if total not in self._lost:
            sizes = [self._widener.log2_size(lower(part)) for part in (total, *total.args)]
            with np.errstate(invalid="ignore", over="ignore"):
                lost = np.nan_to_num(np.max(sizes[1:], axis=0) - sizes[0], nan=0)
            self._lost[total] = lost.clip(0, _ALL_BITS)
        return self._lost[total]

    def _count_cancelling(self, total: sp.Expr, wrong: Mask) -> int:
        """Count the wrong points at which the sum loses bits. It is 0 for any other form."""
        return int((self.lost_bits(total)[wrong] > 1.5).sum()) if total.is_Add else 0

    def proposals(self, form: sp.Expr, wrong: Mask) -> Iterator[sp.Expr]:
        """Yield equal forms. `wrong` marks the points at which this one is inaccurate."""
        nodes = [node for node in forms.parts(form) if written.names(node)]
        for change in self._changes(form, nodes, wrong):
            yield forms.substitute(form, change)
            if any(new.is_Add for new in change.values()):
                yield from (
                    _substitute_and_expand(form, change, gather) for gather in (False, True)
                )
        yield from _lift_choices(form, nodes)
        yield self._with_merged_products(form)

    def _with_merged_products(self, form: sp.Expr) -> sp.Expr:
        """Give every product one exponential, all at once, so that equal parts stay equal."""
        new = forms.rebuild(form, [self._with_merged_products(arg) for arg in form.args])
        if new.is_Pow and written.names(new.exp) and self.sign(new.base) > 0:
            return apply("exp", new.exp * algebra.logs(new.base, self.sign))
        return algebra.merge_exponentials(new) if new.is_Mul else new

    def _changes(self, form: sp.Expr, nodes: list[sp.Expr], wrong: Mask) -> Iterator[Change]:
        """Yield the replacements to try: by the rules, and then node by node."""
        yield from self._by_single_rules(nodes)
        for node in nodes:
            yield from ({node: new} for new in self._rearrange(node, wrong))
            # A large part in fewer arguments than the whole may be a function of one quantity.
            apart = node.free_symbols < form.free_symbols and forms.size(node) > 8
            suspect = node is form or apart or self._count_cancelling(node, wrong)
            if self._approximate and (suspect or name_of(node) == "lgamma"):
                yield from ({node: new} for new in self._polynomials(node, wrong))
            if name_of(node) == "log" or node.is_Pow:
                # A scaled quantity is rounded once, and then the same everywhere.
                inner = node.base if node.is_Pow else operand(node)
                constant, rest = inner.as_independent(*node.free_symbols, as_Add=False)
                if abs(constant) != 1 and name_of(rest):
                    yield {rest: hold(inner) / constant}

    def _by_single_rules(self, nodes: list[sp.Expr]) -> Iterator[Change]:
        """Apply each rule at each place where it matches, and then at all of them at once."""
        for rule in rules.SINGLE:
            ways = ((node, way) for node in nodes for way in matches(rule.left, node, {}))
            found = [(node, rules.instantiate(rule.right, way, self.sign)) for node, way in ways]
            yield from ({node: new} for node, new in found)
            if len(found) > 1:
                yield dict(found)

    def _rearrange(self, node: sp.Expr, wrong: Mask) -> Iterator[sp.Expr]:
        """Yield the rewrites of one node that are not rules."""
        if node.is_Add or node.is_Mul:
            yield from special_forms.by_moments(node)
        if node.is_Add:
            yield from self._rearrange_sum(node, wrong)
        if node.is_Mul:
            yield from special_forms.by_density(node, self.sign)
        if node.is_Mul or node.is_Pow:
            yield algebra.merge_exponentials(node)
            yield from self._in_logs(node)
        if node.is_Pow and node.exp.is_Add:
            yield sp.Mul(*(hold(node.base**term) for term in node.exp.args))
        match name_of(node), node.args:
            case "exp", [exponent]:
                yield algebra.exp_with_powers(exponent, powers=False)
                yield algebra.exp_with_powers(exponent, powers=True)
            case "log", [inner] if inner.is_Mul:
                yield from self._by_stirling(algebra.logs(inner, self.sign))
                yield apply(
                    "log", sp.Add(*map(algebra.merge_exponentials, algebra.terms_of(inner)))
                )
            case "hold", [inner]:
                yield inner

    def _rearrange_sum(self, total: sp.Expr, wrong: Mask) -> Iterator[sp.Expr]:
        yield algebra.simple(total)
        yield sp.Mul(*algebra.split_common_factor(total))
        if self._count_cancelling(total, wrong):
            yield algebra.expanded(total)
            yield algebra.combine_fractions(total)
            yield algebra.join_logs(total, self.sign)
            yield from self._differences(total, wrong)
            yield from self._by_stirling(total)
            yield algebra.factor_polynomial(total)
            yield from self._taylor(total, wrong)
        if len(total.args) == 2 and "exp" in map(name_of, forms.parts(total)):
            for first, second in (total.args, total.args[::-1]):
                yield first * (1 + algebra.merge_exponentials(second / first))

    def _in_logs(self, node: sp.Expr) -> Iterator[sp.Expr]:
        """Write a product with its fast-growing factors as one exponential, or all of them."""
        factors = [f for f in sp.Mul.make_args(node) if self.sign(f) > 0]
        fast = list(filter(_grows_fast, factors))
        if len(fast) < 2:
            return
        for chosen in (fast, factors):
            inside = sp.Mul(*chosen)
            exponent = algebra.logs(inside, self.sign)
            for total in (exponent, *self._by_stirling(exponent)):
                yield node / inside * apply("exp", total)
                yield node / inside * algebra.exp_with_powers(total, powers=False)

    def _by_stirling(self, total: sp.Expr) -> Iterator[sp.Expr]:
        """Rewrite all the gamma functions of a sum at once, so that their large parts cancel."""
        yield from special_forms.saddle_forms(total, self.sign)
        for family in (rules.STIRLING, rules.NEAR_ZERO):
            changes = {
                node: rules.instantiate(rule.right, way, self.sign)
                for node, rule in product(forms.parts(total), family)
                for way in matches(rule.left, node, {})
                if written.names(node)
            }
            if changes:
                replaced = forms.substitute(total, changes)
                yield replaced
                yield algebra.join_logs(replaced, self.sign)

    def _differences(self, total: sp.Expr, wrong: Mask) -> Iterator[sp.Expr]:
        """Rewrite the pairs of terms that cancel most often."""
        pairs = [
            (a, b) for a, b in combinations(total.args, 2) if self._count_cancelling(a + b, wrong)
        ]
        pairs.sort(key=lambda pair: -self._count_cancelling(sp.Add(*pair), wrong))
        if len(total.args) > 2:
            pairs += [(t, total - t) for t in total.args if t.is_Pow or t.is_Mul][:2]
        for pair in pairs[:_MAX_PAIRS]:
            shared = algebra.common_factor(*pair)
            upper, below = sorted((term / shared for term in pair), key=_has_minus)
            for method in (series.by_quadrature, by_recurrence) if self.thorough else ():
                if (difference := method(upper, -below)) is not None:
                    yield total - sp.Add(*pair) + shared * difference
            for first, second in (pair, pair[::-1]):
                for new in self._by_difference_rules(first, second, shared):
                    yield total - first - second + new

    def _by_difference_rules(
        self, first: sp.Expr, second: sp.Expr, shared: sp.Expr
    ) -> Iterator[sp.Expr]:
        """Yield forms of first + second, by matching both terms less their `shared` factor."""
        for rule in rules.DIFFERENCES:
            factor = -shared if _has_minus(first) else shared
            if rule.left == rules.a - rules.b and self.sign(first / factor) < 0:
                factor = -factor
            left, right = sorted(rule.left.args, key=_has_minus)
            for half in matches(left, first / factor, {}):
                for way in matches(-right, -second / factor, half):
                    yield factor * rules.instantiate(rule.right, way, self.sign)

    def _taylor(self, total: sp.Expr, wrong: Mask) -> Iterator[sp.Expr]:
        """Expand in each argument that is often near 0, 1, infinity or another argument.

        Only the points at which most digits cancel count.
        """
        hopeless = wrong & (self.lost_bits(total) > 30)
        if len(total.free_symbols) < 2 or not (hopeless.any() and self.thorough):
            return
        symbols = sorted(total.free_symbols, key=str)
        for k, symbol in enumerate(symbols):
            x = self._values(lower(symbol))[hopeless]
            near = {sp.S.Zero: abs(x) < 1e-6, sp.oo: abs(x) > 1e6}
            for centre in (sp.S.One, *symbols[:k]):
                near[centre] = np.isclose(x, self._values(lower(centre))[hopeless], 1e-6, 0)
            for centre in (centre for centre in near if near[centre].mean() > 0.3):
                yield series.expansion(total, symbol, centre) or total

    def _polynomials(self, node: sp.Expr, wrong: Mask) -> Iterator[sp.Expr]:
        """Fit polynomials to the node, to its terms in some arguments, or to it less a factor."""
        pieces = {node: (1, 0)}  # node = factor * piece + others
        if node.is_Add and len(node.free_symbols) > 1:
            shared, rest = algebra.split_common_factor(node)
            pieces[rest] = (shared, 0)
            for symbols in (term.free_symbols for term in node.args):
                alike = sp.Add(*(term for term in node.args if term.free_symbols <= symbols))
                if symbols:
                    pieces.setdefault(alike, (1, node - alike))
        for piece, (factor, others) in pieces.items():
            found = series.approximations(piece, self._values, wrong, thorough=self.thorough)
            yield from (factor * new + others for new in found)


def _grows_fast(factor: sp.Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return name_of(base) in ("exp", "gamma") or not exponent.is_Rational


def _has_minus(term: sp.Expr) -> bool:
    return bool(term.could_extract_minus_sign())


def _substitute_and_expand(form: sp.Expr, change: Change, gather: bool) -> sp.Expr:
    """Substitute, and multiply out the products just above, so that terms can cancel."""
    done = dict(change)
    sums = {old for old, new in change.items() if new.is_Add}

    def visit(node: sp.Expr) -> sp.Expr:
        if node not in done:
            done[node] = forms.rebuild(node, [visit(arg) for arg in node.args])
            if (node.is_Mul or node.is_Pow) and sums.intersection(node.args):
                done[node] = sp.Add(*algebra.terms_of(done[node], 2))
                sums.add(node)
            elif gather and node.is_Add and sums.intersection(node.args):
                done[node] = algebra.combine_fractions(done[node])
        return done[node]

    return visit(form)


def _lift_choices(form: sp.Expr, nodes: list[sp.Expr]) -> Iterator[sp.Expr]:
    """Yield the form with an inner choice made first, which lets each case simplify."""
    for node in nodes:
        name = name_of(node)
        if name in ("maximum", "minimum"):
            test = apply("less", *node.args)
            branches = node.args if name == "minimum" else node.args[::-1]
        elif name == "where" and "polynomial" not in map(name_of, forms.parts(node)):
            test, *branches = node.args
        else:
            continue
        if node is not form:
            yield apply("where", test, *(forms.substitute(form, {node: b}) for b in branches))
