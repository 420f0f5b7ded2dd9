"""How often significant results are false: false reports, many comparisons, and σ levels."""

from typing import Any

import numpy as np
from sympy import Rational, Sum, binomial, oo

from sharpen_sym import Derivation, evidence, rounded
from sharpen_sym.stats import normal

from .student import SOURCE

d = Derivation("False positives", source=SOURCE)
alpha = d.symbol("alpha", "0 < alpha < 1")
nulls = d.symbol("null_fraction", "0 <= null_fraction <= 1", latex="f")
power = d.symbol("power", "0 < power <= 1", latex="s")

d.text(
    """Of all effects a share $f$ is null, and a test at the level $α$ has the power $s$. The false
    reports are the nulls among the significant results."""
)
false_report = d.define(
    "F", (alpha, nulls, power), alpha * nulls / (alpha * nulls + power * (1 - nulls))
)
d.printed(false_report("0.05", "0.9", "0.8"), "0.36", at="published research")
d.erratum(
    false_report("0.05", "0.1", "0.8"),
    printed="0.36",
    corrected=Rational(1, 145),
    at="published research",
    name="$F$ when 90% of effects are real",
    note="""The text introduces $f$ as the share of real effects; the formula needs the share of
        null ones.""",
)

d.text("Of $m$ independent tests of true nulls, at least one is significant with this probability.")
m, k = d.symbol("m", "m integer", "m >= 1"), d.symbol("k")
level = d.symbol("a", "0 < a < 1")
familywise = d.define("FWER", (level, m), 1 - (1 - level) ** m, latex=r"\operatorname{FWER}")
d.chain(Sum(binomial(m, k) * level**k * (1 - level) ** (m - k), (k, 1, m))).eq(familywise(level, m))
d.chain(familywise("0.05", 20)).approx("0.641514")
d.chain(
    Sum(k * binomial(20, k) * alpha**k * (1 - alpha) ** (20 - k), (k, 0, 20)), where="alpha = 0.05"
).eq(1, "one false positive is expected")
d.chain(familywise(alpha / m, m)).le(alpha, "Bonferroni's level")
sidak = d.define(
    "a_Sidak", (alpha, m), d.solve(familywise(level, m), alpha, level), latex=r"a_{\mathrm{S}}"
)
d.chain(alpha / m).le(sidak(alpha, m), "Šidák's level is a little higher")
d.printed(
    20 * rounded("0.0085308"),
    "0.1706165",
    name="The adjusted $p$ value of V17",
    at="reference value",
)


def adjustments(axes: Any) -> None:
    from scipy.stats import false_discovery_control

    rng = np.random.default_rng(0)
    p = np.sort(evidence.t_p_value(rng.standard_t(99, size=20), 99))
    axes.plot(p, p, "k:", label="none")
    axes.plot(p, np.minimum(1, 20 * p), "o-", label="Bonferroni")
    axes.plot(p, evidence.familywise_error(p, 20), "s-", label="Šidák")
    axes.plot(p, false_discovery_control(p, method="bh"), "^-", label="Benjamini-Hochberg")
    axes.plot(p, false_discovery_control(p, method="by"), "v-", label="Benjamini-Yekutieli")
    axes.set(xscale="log", xlabel="p value", ylabel="adjusted p value")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


d.figure("Adjusted $p$ values of 20 simulated $t$ tests of true nulls.", adjustments)

d.text("A σ level stands for a tail of the normal distribution.")
z, x = d.symbol("z", "z > 0"), d.symbol("x")
tail = d.define("tail", z, d.integrate(normal.pdf(x), (x, z, oo)), latex="Q")
d.erratum(
    1 / tail(5),
    printed="2e7",
    corrected="3488556",
    at="the pentaquark",
    name="one false positive in so many, at 5σ",
    note="Two-sided, it is one in 1,744,278.",
)
d.chain(1 / (2 * tail(5))).approx("1744278", "two-sided")

alpha = d.symbol("alpha", "0 <= alpha <= 1")
d.export(
    "false_report_probability",
    false_report(alpha, nulls, power),
    (alpha, nulls, power),
    where="alpha > 0",
    summary="The share of significant results that come from true nulls.",
)
d.export(
    "familywise_error",
    familywise(alpha, m),
    (alpha, m),
    summary="The chance of any false positive in m independent tests.",
)
d.export(
    "sidak_level",
    sidak(alpha, m),
    (alpha, m),
    summary="The level of each of m independent tests for a family-wise error of alpha.",
)
