"""The update of the Kalman filter, as the linear correction with the least error."""

from sympy import Derivative, Identity, Trace, ZeroMatrix
from sympy.stats import Expectation, Variance

from sharpen_sym import Derivation

d = Derivation("The Kalman update")
n, k = d.symbol("n"), d.symbol("k")
m, P = d.vector("m", n), d.matrix("P", n, n, "positive definite")
H, R = d.matrix("H", k, n), d.matrix("R", k, k, "positive definite")
G, eye = d.matrix("G", n, k), Identity(n)
x = d.random_vector("x", n, mean=m, variance=P)
v = d.random_vector("v", k, "independent of x", mean=0, variance=R)

d.text(
    """The state $x$ is measured with an error $v$. A gain $G$ turns the surprise in the measurement
    into a correction of the forecast $m$, which leaves the error $e$."""
)
y = d.define("y", H * x + v)
e = d.define("e", x - m - G * (y - H * m))
d.chain(e).eq((eye - G * H) * (x - m) - G * v)
d.chain(Expectation(e)).eq(ZeroMatrix(n, 1), "for every gain")
joseph = d.chain(Variance(e)).eq((eye - G * H) * P * (eye - G * H).T + G * R * G.T, "Joseph's form")
C = d.define("C", joseph)

d.text("The best gain $K$ makes the mean squared error stationary.")
S = d.define("S", H * P * H.T + R)
d.chain(Derivative(Trace(C), G)).eq(2 * (G * S - P * H.T))
K = d.define("K", P * H.T * S.inv(), label="eq:gain")

d.text("Any other gain adds a positive semidefinite matrix to the covariance of the error.")
updated = d.define("P_new", (eye - K * H) * P, latex="P^{+}", label="eq:update")
d.chain(C).eq(updated + (G - K) * S * (G - K).T, "complete the square")

d.text("In terms of precisions, the measurement simply adds its information.")
d.chain(updated.inv()).eq(P.inv() + H.T * R.inv() * H, "Woodbury's identity")
d.chain(K).eq(updated * H.T * R.inv())
