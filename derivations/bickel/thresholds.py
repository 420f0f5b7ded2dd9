"""Table 1 and section 3: the p values at which each weight of evidence is reached."""

from sympy import Derivative, Piecewise, erfc, exp, log, sqrt

from sharpen_sym import Derivation
from sharpen_sym.stats import normal as gaussian

from . import normal
from .normal import B_sharp, W, z, z_of
from .sharpening import SOURCE

d = Derivation("Thresholds of significance", source=SOURCE, uses=[normal.d])
kappa = d.symbol("kappa", "kappa > -1")
w = d.symbol("w")

d.text("The weight falls below zero before it rises for good, so the upper root is the one wanted.")
d.chain(Derivative(W(z, kappa), z), where=["z > 1", "z^2 > 1 + kappa"]).compute().gt(0)
lowest = d.define("w_min", (kappa - (1 + kappa) * log(1 + kappa)) / (2 * log(2)), latex=r"w_{\min}")
d.chain(W(sqrt(1 + kappa), kappa), where="kappa > 0").eq(lowest, "the least weight")
d.chain(W(z, kappa)).ge(lowest)

d.text(r"""With $y$ for $z^2/(1 + \kappa)$, the equation $\widehat{W} = w$ takes the form that
    Lambert's function solves.""")
y = d.symbol("y", "y >= 1")
a = d.symbol("a", "0 < a < 1/e")
upper_root = d.solve(y * exp(-y), a, y)
excess = d.define("u_w", (1 + 2 * w * log(2)) / (1 + kappa) + log(1 + kappa) - 1)
d.chain(excess).eq(
    2 * log(2) * (w - lowest) / (1 + kappa), "positive if $w$ is above the least weight"
)
score = d.define("z_w", sqrt((1 + kappa) * upper_root.subs(a, exp(-1 - excess))))
d.chain(W(score, kappa), where="w > 0").eq(w)

d.text("A level that the weight never falls below is reached at every $p$ value.")
tail = d.chain(2 * gaussian.cdf(-score), where="w > 0").eq(erfc(score / sqrt(2))).result
binding = (excess > 0) & ((w > 0) | (kappa > 0))
threshold = d.define(
    "p_w",
    (w, kappa),
    Piecewise((tail, binding), (1, True)),
    latex=r"p_{#2}(#1)",
)

GRADES = {
    "negligible": 0,
    "weak": 1,
    "moderate": 2,
    "strong": 3,
    "very strong": 5,
    "overwhelming": 7,
}
d.table(
    "Table 1: the exact thresholds (reference values)",
    lambda weight, kappa: threshold(weight, kappa),
    rows={f"{grade}, $W ≥ {weight}$": weight for grade, weight in GRADES.items()},
    columns=(kappa, [1]),
    printed=[
        ["0.0608942"],
        ["0.0146787"],
        ["0.00492043"],
        ["0.00183872"],
        ["0.000299664"],
        ["0.0000545084"],
    ],
)
d.text("Three of the table's round $p$ values reach their level, and three fall short of it.")
for weight, printed in ((1, "0.01"), (3, "0.001"), (7, "0.00005")):
    d.chain(W(z_of(printed), 1)).ge(weight, "Table 1")
for weight, printed, enough in (
    (0, "0.1", "0.06"),
    (2, "0.005", "0.0049"),
    (5, "0.0005", "0.00029"),
):
    d.erratum(
        printed=W(z_of(printed), 1) >= weight,
        corrected=W(z_of(enough), 1) >= weight,
        at="Table 1",
        note=f"The printed threshold is approximate: $p = {printed}$ falls short of the level.",
    )

d.text("""A sharpened threshold is the $p$ value that gives the weight which the old one gave
    unsharpened.""")
alpha = d.symbol("alpha", "0 < alpha <= 1")
matched = d.define(
    "alpha_sharp", (alpha, kappa), threshold(W(z_of(alpha), 0), kappa), latex=r"\alpha_{#2}(#1)"
)
d.chain(matched("0.005", 1)).approx("0.00117952")
d.chain(matched("0.05", 1)).approx("0.0133803")
d.printed(matched("0.005", 1), "0.001", at="section 3")
d.printed(matched("0.05", 1), "0.01", at="section 3")
for old, bits, factor in (("0.005", "3.5", "0.090032"), ("0.05", "1.1", "0.473405")):
    d.erratum(
        B_sharp(z_of(old), 0),
        printed=bits,
        corrected=factor,
        at="section 3",
        note="The number that is called a Bayes factor is the weight of evidence, in bits.",
    )
