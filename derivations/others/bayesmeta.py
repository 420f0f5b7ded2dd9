"""The eight schools with proper priors, as the R package bayesmeta 3.4 reports them."""

from sympy import Rational

from sharpen_sym import Derivation
from sharpen_sym.stats import cauchy

from ..wright import schools
from ..wright.schools import integrate_out_mu, posterior_mean, posterior_sd, tau
from .calibration import SOURCE

EFFECTS = ["28.39", "7.94", "-2.75", "6.82", "-0.64", "0.63", "18.01", "12.16"]
ERRORS = ["14.9", "10.2", "16.3", "11.0", "9.4", "11.4", "10.4", "17.6"]

d = Derivation("A meta-analysis (bayesmeta)", source=SOURCE, uses=[schools.d])
d.text("""The prior of $μ$ is normal with mean 0 and spread 50; that of $τ$ is half-Cauchy with
    scale 25.""")
effects, errors = ([Rational(x) for x in column] for column in (EFFECTS, ERRORS))
*_, likelihood = integrate_out_mu(d, effects, errors, mu_precision=Rational(1, 50**2))
density = likelihood * cauchy.pdf(tau, 0, 25)
d.printed(
    posterior_mean(tau, density), "5.884511", name="The posterior mean of $τ$", at="bayesmeta"
)
d.printed(posterior_sd(tau, 0, density), "4.869904", name="Its standard deviation", at="bayesmeta")
