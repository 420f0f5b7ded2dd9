"""Sections 2.1.2 and 2.2: the entropy of the p value itself reverses the conclusion."""

from sympy import exp, log, oo

from sharpen_sym import Derivation

from . import thresholds
from .normal import B, B_hat, W, phi, sigma, x, z, z_of
from .sharpening import SOURCE
from .thresholds import threshold

d = Derivation("Entropy on the scale of $p$", source=SOURCE, uses=[thresholds.d])

d.text(r"""The source defines $Δ$ on the densities of $p$, but computes it on those of $z$. Under
    the null, $p$ is uniform and has no entropy. Under the alternative its density is $1/B$, so its
    entropy is the mean of $\ln B$.""")
log_factor = d.chain(log(B(x, sigma))).compute().result
Delta = d.define("Delta_p", sigma, -d.integrate(log_factor * phi(x / sigma) / sigma, (x, -oo, oo)))
d.erratum(
    Delta(sigma),
    printed=-log(sigma),
    corrected=(sigma**2 - 1) / 2 - log(sigma),
    at="sections 2.1.2 and 2.2",
    note="""The printed value is right for the densities of $z$, which the ready-made functions
        use. Differential entropy changes with the scale.""",
)
d.chain(Delta(sigma)).ge(0, "now the alternative is the simpler")
d.chain(exp(-Delta(z)) * B_hat, where="z >= 1").eq(B_hat**2, "sharpening doubles the weight")

d.text("So the matched thresholds rise, where the source lowers them.")
d.chain(threshold(W(z_of("0.005"), 0) / 2, 0)).approx("0.0250377")
d.chain(threshold(W(z_of("0.05"), 0) / 2, 0)).approx("0.0963614")
