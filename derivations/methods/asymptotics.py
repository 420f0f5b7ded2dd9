"""Laplace's approximation to an integral, and Stirling's formula as a case of it."""

from sympy import E, Integral, O, exp, factorial, log, oo, pi, sqrt

from sharpen_sym import Derivation

d = Derivation("Laplace's and Stirling's approximations")
n, t, z = d.symbol("n", "n >= 1"), d.symbol("t"), d.symbol("z")
b = d.symbol("b", "b > 0")
a = d.symbol("a", "a^2 < 3*b")

d.text(
    r"""For large $n$, the integral of $e^{-nh}$ comes from near the minimum of $h$. Put the minimum
    at 0, with curvature 1, and keep the third and fourth derivatives $a$ and $b$; the condition on
    them keeps $h$ positive elsewhere. In the variable
    $z = t\sqrt{n}$, the integrand is a normal curve with small corrections."""
)
h = d.define("h", t, t**2 / 2 + a * t**3 / 6 + b * t**4 / 24)
expansion = d.series(exp(z**2 / 2 - n * h(z / sqrt(n))), n, oo, 2)

d.text(r"""The odd powers of $z$ integrate to zero, and the even ones give the correction.""")
c = d.define(
    "c", d.integrate(expansion.coeff(n, -1) * exp(-(z**2) / 2) / sqrt(2 * pi), (z, -oo, oo))
)
d.chain(Integral(exp(-n * h(t)), (t, -oo, oo))).eq(
    sqrt(2 * pi / n) * (1 + c / n + O(n**-2, (n, oo))), label="eq:laplace"
)

d.text(r"""Euler's integral for $n!$ takes this form when its variable is written as $ne^t$.""")
g = d.define("g", t, exp(t) - 1 - t)
d.chain(factorial(n)).eq(n * (n / E) ** n * Integral(exp(-n * g(t)), (t, -oo, oo)))
d.series(g(t), t, 0, 5)

d.text("""So $a = b = 1$, and eq:laplace gives Stirling's formula with its first correction.""")
d.chain(c.subs({a: 1, b: 1})).compute()
d.chain(factorial(n)).eq(
    sqrt(2 * pi * n) * (n / E) ** n * (1 + 1 / (12 * n) + O(n**-2, (n, oo))), label="eq:stirling"
)

d.text("In the logarithm the even powers vanish, so each further term gains two orders.")
d.chain(log(factorial(n))).eq(
    n * log(n) - n + log(2 * pi * n) / 2 + 1 / (12 * n) - 1 / (360 * n**3) + O(n**-5, (n, oo))
)
