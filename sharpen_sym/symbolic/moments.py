"""Means and probabilities of `sympy.stats` variables, as integrals and sums of their densities.

Only the densities are taken from SymPy: some of its closed forms for moments are wrong.

For X = Exponential("X", 1), E[X²] becomes the integral of X'² exp(-X') from 0 to ∞. The symbol X'
stands for a value of X. `as_integrals` is the entry point, with a case for each kind of moment.
"""

from collections.abc import Sequence

import sympy as sp

from sharpen_sym.symbolic import written


def is_moment_or_probability(node: sp.Basic) -> bool:
    """Whether it is one of `sympy.stats`' objects. That package is slow to import."""
    return str(type(node).__module__).startswith("sympy.stats")


def is_moment(node: sp.Basic) -> bool:
    """Whether it is a mean, a variance, a covariance or a probability."""
    return is_moment_or_probability(node) and isinstance(node, sp.Expr) and not node.is_symbol


def random_variables(expr: sp.Basic) -> list[sp.Basic]:
    found = {
        node for node in written.nodes(expr) if is_moment_or_probability(node) and node.is_symbol
    }
    return sorted(found, key=str)


def has_own_law(variable: sp.Basic) -> bool:
    """Whether the variable has a distribution of its own, as `Normal("X", mu, sigma)` has.

    SymPy takes such variables to be independent.
    """
    return type(variable.pspace).__name__.startswith("Single")


def as_integrals(expr: sp.Basic) -> sp.Basic:
    """Replace each moment by integrals or sums, if all its variables have distributions."""

    def lower(node: sp.Basic) -> sp.Basic:
        if not is_moment(node) or not all(map(has_own_law, random_variables(node))):
            return node
        match type(node).__name__, node.args:
            case "Expectation", (body, *given):
                return _mean(body, given)
            case "Probability", (event, *given):
                return _divide_by_probability(_mean_on_events(sp.S.One, [event, *given]), given)
            case ("Variance", (one as other, *given)) | ("Covariance", (one, other, *given)):
                means = written.multiply(_mean(one, given), _mean(other, given))
                return written.subtract(_mean(one * other, given), means)
        return node

    return written.transform(expr, lower)


def _mean(body: sp.Expr, given: Sequence[sp.Basic]) -> sp.Expr:
    """Return the mean of the body, conditional on the given events."""
    for condition in given:  # E[XY | X = 2] is E[2Y].
        if isinstance(condition, sp.Eq) and condition.lhs in random_variables(condition):
            value = {condition.lhs: condition.rhs}
            if not random_variables(condition.rhs):
                return _mean(written.substitute(body, value), [])
    if given or len(random_variables(body)) < 2:
        return _divide_by_probability(_mean_on_events(body, given), given)
    # By linearity and independence, most means of several variables need no double integral.
    terms = []
    for term in sp.Add.make_args(sp.expand(body, power_exp=True)):
        factors: dict[tuple[sp.Basic, ...], sp.Expr] = {}  # by the variables in them
        for factor in sp.Mul.make_args(term):
            variables = tuple(random_variables(factor))
            factors[variables] = factors.get(variables, sp.S.One) * factor
        parts = [term] if any(len(variables) > 1 for variables in factors) else factors.values()
        terms.append(written.multiply(*(_mean_on_events(part, []) for part in parts)))
    return written.add(*terms)


def _divide_by_probability(total: sp.Expr, given: Sequence[sp.Basic]) -> sp.Expr:
    return written.divide(total, _mean_on_events(sp.S.One, given)) if given else total


def _mean_on_events(body: sp.Expr, events: Sequence[sp.Basic]) -> sp.Expr:
    """Return the mean of the body times the indicator that all the events occur."""
    conditions = [part for event in events for part in sp.And.make_args(event)]
    variables = random_variables(sp.Tuple(body, *conditions))
    values = {each: sp.Symbol(f"{each.name}'") for each in variables}
    ranges = {}
    for variable in variables:
        ends = _ends(_support(variable))
        if variable.pspace.is_Continuous:
            ends, conditions = _narrow_range(ends, variable, conditions)
        ranges[variable] = ends
    if conditions:
        body = sp.Piecewise((body, sp.And(*conditions)), (0, True), evaluate=False)
    total = written.substitute(body, values)
    for variable, x in values.items():
        distribution = variable.pspace.distribution
        if type(distribution).__name__ == "LogNormalDistribution" and not events:
            # In the logarithm of the variable, the integral is one that has a closed form.
            density = sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)
            total = written.substitute(total, {x: sp.exp(distribution.mean + distribution.std * x)})
            total = written.build(sp.Integral, [total * density, (x, -sp.oo, sp.oo)])
        else:
            total = _integrate_out(variable, x, total, ranges[variable])
    return total


def _support(variable: sp.Basic) -> sp.Set:
    support = variable.pspace.distribution.set
    return sp.FiniteSet(*support) if isinstance(support, set) else support


def _ends(support: sp.Set) -> tuple[sp.Expr, sp.Expr]:
    if isinstance(support, sp.Intersection):  # of an interval and the integers
        support = next(each for each in support.args if isinstance(each, sp.Interval))
    return support.inf, support.sup


def _narrow_range(
    ends: tuple[sp.Expr, sp.Expr], variable: sp.Basic, conditions: list[sp.Basic]
) -> tuple[tuple[sp.Expr, sp.Expr], list[sp.Basic]]:
    """Move plain bounds on the variable into the ends. Return those, and the other conditions."""
    (low, high), others = ends, []
    for condition in conditions:
        # `lts` and `gts` are SymPy's names for the lesser and the greater side of an inequality.
        small, large = (condition.lts, condition.gts) if hasattr(condition, "lts") else (None, None)
        if large == variable and not random_variables(small):  # X > a
            low = small if low is -sp.oo else written.build(sp.Max, [low, small])
        elif small == variable and not random_variables(large):  # X < b
            high = large if high is sp.oo else written.build(sp.Min, [high, large])
        else:
            others.append(condition)
    if (low, high) != ends and low is not -sp.oo and high is not sp.oo:
        high = written.build(sp.Max, [low, high])  # The event may be empty.
    return (low, high), others


def _integrate_out(
    variable: sp.Basic, x: sp.Symbol, body: sp.Expr, ends: tuple[sp.Expr, ...]
) -> sp.Expr:
    """Integrate or sum the body against the variable's density. `x` stands for its value."""
    distribution, support = variable.pspace.distribution, _support(variable)
    if isinstance(support, sp.FiniteSet):
        terms = (
            written.multiply(written.substitute(body, {x: k}), distribution.pmf(k)) for k in support
        )
        return written.add(*terms)
    density = distribution.pmf(x) if variable.pspace.is_Finite else distribution.pdf(x)
    if isinstance(density, sp.Piecewise) and len(density.args) == 2:
        on_support, elsewhere = density.args
        if elsewhere.expr == 0:
            density = on_support.expr  # The range is its support.
    head = sp.Integral if variable.pspace.is_Continuous else sp.Sum
    weighted = density if body is sp.S.One else written.multiply(body, density)
    return written.build(head, [weighted, (x, *ends)])
