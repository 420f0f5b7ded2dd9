"""Ridge regression and generalised least squares, with their bias and covariance."""

from sympy import Derivative, Identity, ZeroMatrix
from sympy.stats import Expectation, Variance

from sharpen_sym import Derivation

d = Derivation("Ridge regression and generalised least squares")
n, p = d.symbol("n"), d.symbol("p")
lam, sigma = d.symbol("lambda", "lambda > 0"), d.symbol("sigma", "sigma > 0")
X, beta, b = d.matrix("X", n, p), d.vector("beta", p), d.vector("b", p)
y = d.random_vector("y", n, mean=X * beta, variance=sigma**2 * Identity(n))

d.text(
    """Ridge regression adds a penalty to the sum of squares of a linear model, which then has one
    minimum even if $X$ has more columns than rows."""
)
A = d.define("A", X.T * X + lam * Identity(p))
Q = d.define("Q", b, (y - X * b).T * (y - X * b) + lam * b.T * b)
d.chain(Derivative(Q(b), b)).compute().eq(2 * (A * b - X.T * y))
d.text("The gradient vanishes at the estimate, and completing the square shows a minimum there.")
ridge = d.define("beta_ridge", A.inv() * X.T * y, latex=r"\hat\beta_\lambda", label="eq:ridge")
d.chain(Q(b) - Q(ridge)).eq((b - ridge).T * A * (b - ridge)).ge(0)

d.text("The estimate is linear in $y$. It is biased towards zero, and varies the less for it.")
d.chain(Expectation(ridge) - beta).compute().eq(-lam * A.inv() * beta, label="eq:ridge-bias")
d.chain(Variance(ridge)).compute().eq(sigma**2 * (A.inv() - lam * A.inv() ** 2))

d.text(
    r"""Generalised least squares allows for any covariance $\Sigma$, and weights the residuals by
    its inverse."""
)
X = d.matrix("X", n, p, "full column rank")
Sigma = d.matrix("Sigma", n, n, "positive definite")
y = d.random_vector("y", n, mean=X * beta, variance=Sigma)
R = d.define("R", b, (y - X * b).T * Sigma.inv() * (y - X * b))
gls = d.argmin(R(b), b, label="eq:gls")
d.chain(Expectation(gls)).compute().eq(beta, "it is unbiased")
V = d.chain(Variance(gls)).compute().eq((X.T * Sigma.inv() * X).inv()).result

d.text(
    """Ordinary least squares is unbiased too, but its covariance is larger by a positive
    semidefinite matrix, as the Gauss–Markov theorem says it must be."""
)
L = d.define("L", (X.T * X).inv() * X.T)
D = d.define("D", L - V * X.T * Sigma.inv())
d.chain(D * X).eq(ZeroMatrix(p, p))
d.chain(Variance(L * y)).eq(L * Sigma * L.T).eq(V + D * Sigma * D.T)
