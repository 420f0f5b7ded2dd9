"""Section 2.3: two lower bounds on the Bayes factor, each an optimum, and Figure 1."""

from typing import Any

import numpy as np
from sympy import E, Piecewise, exp, log

from sharpen_sym import Derivation, evidence

from . import normal
from .normal import B_sharp, p, phi, z, z_of
from .sharpening import SOURCE

d = Derivation("Lower bounds on the Bayes factor", source=SOURCE, uses=[normal.d])

d.text(r"""Let the $p$ value have a beta density with a shape $\xi$ of at most 1 under the
    alternative, and write $u$ for $-\ln p$.""")
u = d.symbol("u", "u >= 0")
xi = d.symbol("xi", "0 < xi <= 1")
density = d.define("f_1", (u, xi), xi * exp(u * (1 - xi)))
d.chain(density(-log(p), xi)).eq(xi * p ** (xi - 1))
small = d.argmax(density(u, xi), xi, where="u > 1")
large = d.argmax(density(u, xi), xi, where="u <= 1")
d.text("The Bayes factor is the reciprocal of the density, so it is least there.")
least = (
    d.chain(1 / density(u, small).subs(u, -log(p)), where="p < 1/e")
    .compute()
    .eq(-E * p * log(p), label="7")
)
none = d.chain(1 / density(u, large)).compute("for larger $p$ values")
sellke = d.define(
    "B_sellke", p, Piecewise((least.result, p < 1 / E), (none.result, True)), latex=r"\underline{B}"
)

d.text(r"The universal bound takes the normal alternative whose mean $\mu$ suits the data best.")
mu = d.symbol("mu")
best = d.argmax(phi(z - mu), mu)
universal = d.define(
    "B_universal",
    z,
    d.chain(phi(z) / phi(z - best)).compute().result,
    latex=r"\underline{\underline{B}}",
)
d.printed(universal(z_of("0.05")), "0.146500", at="reference value")
d.erratum(
    phi(z) / phi(z - best),
    printed=exp(-(z**2)),
    corrected=exp(-(z**2) / 2),
    at="section 2.3",
    name="the universal bound",
    note="The printed expression is a bound too, but no alternative attains it.",
)

d.text("The curves of Figure 1 lie in the order that its caption gives.")
(d.chain(universal(z_of(p))).le(sellke(p)).le(B_sharp(z_of(p), 0)).le(B_sharp(z_of(p), 1)))


def figure_1(axes: Any) -> None:
    values = np.geomspace(1e-4, 0.3, 200)
    axes.loglog(values, evidence.bayes_factor(values), label="sharpened normal")
    axes.loglog(values, evidence.bayes_factor(values, kappa=0), label="unsharpened normal")
    axes.loglog(values, evidence.sellke_bound(values), label="Sellke bound")
    axes.loglog(values, evidence.universal_bound(values), label="universal bound")
    axes.set(xlabel="two-sided p value", ylabel="Bayes factor for the null")
    axes.legend()


d.figure("Figure 1 of the source, redrawn with the sharp universal bound.", figure_1)
