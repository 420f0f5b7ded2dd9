"""The mean of a second derivative of a log density."""

import sympy as sp

from sharpen_sym.authoring.candidates.computing import Circumstances, derivatives_done
from sharpen_sym.authoring.candidates.tidying import term_by_term
from sharpen_sym.checking.proof.known_bounds import inside
from sharpen_sym.checking.proof.sums.splitting import Splitter
from sharpen_sym.checking.proof.symbolic import carry_out
from sharpen_sym.model.expressions import written
from sharpen_sym.precise.asking import ask

_SECONDS_FOR_A_MEAN = 2


def by_scores(
    expr: sp.Expr, setting: Circumstances, variables: list[sp.Symbol], folded: sp.Expr
) -> sp.Expr:
    """Each score has mean 0, which in an exponential family gives all the means that are needed."""
    (mean,) = (node for node in expr.args if node != -1)
    (density, curvature), (limits,) = mean.function.args, mean.limits
    domain, means = inside(mean, setting.domain), {sp.S.One: sp.S.One}
    splitter = Splitter(lambda part: limits[0].name in written.names(part), domain)

    def averaged(derivative: sp.Expr) -> sp.Expr:
        terms = splitter.terms(written.evaluated(derivatives_done(derivative, domain)))
        return sum(
            size * means.setdefault(term, sp.Symbol(f"#{len(means)}"))
            for term, size in terms.items()
        )

    scores = [averaged(sp.Derivative(curvature.expr, x)) for x in variables]
    unknown = [*means.values()][1:]
    solved: dict[sp.Symbol, sp.Expr] = next(iter(sp.solve(scores, unknown, dict=True)), {})
    found = sp.factor(-averaged(curvature).xreplace(solved))
    closed, left = {}, {}
    for term, symbol in [*means.items()][1:]:
        if found.has(symbol):
            asked = mean.func(term * density, limits)
            value = ask(_SECONDS_FOR_A_MEAN, carry_out, asked, setting.domain)
            if value is None or value.has(sp.Integral, sp.Sum, sp.Piecewise, sp.hyper, sp.meijerg):
                left[symbol] = written.build(mean.func, [term * folded, limits])
            else:
                closed[symbol] = value
    return term_by_term(found.xreplace(closed), setting.domain, left).xreplace(left)
