"""The minimum Bayes factors of the R packages pcal 1.1.0 and pCalibrate 0.2-1."""

from sympy import E, Piecewise, exp, log

from sharpen_sym import Derivation
from sharpen_sym.stats import chi2, gamma

from ..bickel import bounds, posteriors
from ..bickel.bounds import density, sellke, u
from ..bickel.normal import B_sharp, p, z_of
from ..bickel.posteriors import posterior

SOURCE = "Numbers published by others"

d = Derivation(
    "Calibrated $p$ values (pcal, pCalibrate)", source=SOURCE, uses=[bounds.d, posteriors.d]
)
d.text("The package pcal gives the Sellke bound, and the posterior probability that it implies.")
d.table(
    "The R package pcal 1.1.0",
    lambda p, at_even_odds: posterior(sellke(p), "0.5") if at_even_odds else sellke(p),
    rows=(p, ["0.1", "0.05", "0.01", "0.005", "0.001"]),
    columns={"Bayes factor": False, "posterior at even odds": True},
    printed=[
        ["0.626", "0.385"],
        ["0.407", "0.289"],
        ["0.125", "0.111"],
        ["0.072", "0.067"],
        ["0.0188", "0.0184"],
    ],
)

d.text("Held and Ott put the beta density, now with a shape of at least 1, on $q = 1 - p$.")
xi = d.symbol("xi", "xi >= 1")
shape = d.argmax(density(u, xi), xi, where="0 < u < 1")
least = (
    d.chain(1 / density(u, shape).subs(u, -log(1 - p)), where="p < 1 - 1/e")
    .compute()
    .eq(-E * (1 - p) * log(1 - p))
)
held_ott = d.define(
    "B_q", p, Piecewise((least.result, p < 1 - 1 / E), (1, True)), latex=r"\underline{B}_q"
)
d.printed(held_ott("0.001"), "2.716922e-3", at="pCalibrate")
d.printed(B_sharp(z_of("0.001"), 0), "2.416777e-2", at="pCalibrate")

d.text("""A likelihood-ratio statistic $x$ is $χ^2$ with $d$ degrees of freedom under the null, and
    $g$ times that under the alternative.""")
x = d.symbol("x", "x >= 0")
df = d.symbol("df", "df > 0", latex="d")
g = d.symbol("g", "g >= 1")
ratio = d.define(
    "R",
    g,
    d.chain(chi2.pdf(x, df) / gamma.pdf(x, df / 2, 1 / (2 * g)), where="x > 0").compute().result,
)
scale = d.argmin(ratio(g), g, where="x > df")
closed = d.chain(ratio(scale), where="x > df").eq((x / df) ** (df / 2) * exp(-(x - df) / 2)).result
deviance = d.define(
    "B_x", (x, df), Piecewise((closed, x > df), (1, True)), latex=r"\underline{B}_{\chi}"
)
d.printed(
    deviance(chi2.quantile("0.999", 5), 5),
    "0.01457852",
    name="With 5 degrees of freedom, at $p = 0.001$",
    at="pCalibrate",
)

p = d.symbol("p", "0 <= p <= 1")
d.export(
    "held_ott_bound",
    held_ott(p),
    summary="The bound -e q ln q with q = 1 - p, for small samples (Held and Ott).",
)
d.export(
    "deviance_bound",
    deviance(x, df),
    (x, df),
    summary="""The least Bayes factor of a likelihood-ratio statistic x under gamma alternatives
        (Held and Ott).""",
)
