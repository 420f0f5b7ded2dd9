"""Likelihoods beside JAX, and integrals and roots beside SciPy's `quad` and `brentq`."""

import math
import timeit

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from scipy import integrate, optimize

from sharpen_sym import numeric

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)
# The term, its assumptions, the same in JAX, and how to draw y.
LIKELIHOODS = {
    "Poisson": (
        "y_i*(a + b*x_i) - exp(a + b*x_i) - log(y_i!)",
        ["y_i integer", "y_i >= 0"],
        lambda x, y, a, b: y * (a + b * x) - jnp.exp(a + b * x) - gammaln(y + 1),
        lambda size: rng.poisson(2, size),
    ),
    "Weibull": (
        "log(b) - log(y_i) + b*(log(y_i) - a*x_i) - (y_i*exp(-a*x_i))^b",
        ["y_i > 0", "b > 0"],
        lambda x, y, a, b: jnp.log(b / y) + b * (u := jnp.log(y) - a * x) - jnp.exp(b * u),
        lambda size: rng.weibull(1.5, size),
    ),
    "Cauchy": (
        "-log(pi*b*(1 + ((y_i - a*x_i)/b)^2))",
        ["b > 0"],
        lambda x, y, a, b: -jnp.log(jnp.pi * b) - jnp.log1p(((y - a * x) / b) ** 2),
        lambda size: rng.standard_cauchy(size),
    ),
}


def race(task, ours, rival, theirs):
    np.testing.assert_allclose(np.hstack(ours()), np.hstack(theirs()), rtol=1e-6)
    mine, other = (min(timeit.repeat(f, number=1, repeat=7)) for f in (ours, theirs))
    return task, mine, rival, other


def likelihood(name, term, assume, in_jax, draw):
    ours = numeric(f"sum({term}, i, 1, n)", "x y a b", assume, wrt="a b")
    theirs = jax.jit(jax.value_and_grad(lambda t, x, y: in_jax(x, y, t[0], t[1]).sum()))

    def of_size(size):
        x, y = rng.normal(size=size), draw(size).astype(float)
        held = jnp.array([0.3, 0.7]), jnp.asarray(x), jnp.asarray(y)
        return race(
            f"{name} regression, value and gradient, n = {size:,}",
            lambda: ours.value_and_gradient(x, y, 0.3, 0.7),
            "JAX",
            lambda: jax.block_until_ready(theirs(*held)),
        )

    return map(of_size, (100, 1_000_000))


def rows():
    """(task, our seconds, the rival's name, its seconds)"""
    for name, parts in LIKELIHOODS.items():
        yield from likelihood(name, *parts)
    values = rng.uniform(0.2, 5, 2000)
    area = numeric("integral(exp(-a*x)/(1 + x^2), x, 0, oo)", "a", ["a > 0"])
    root = numeric("root(x = 1 - exp(-(1 + a)*x), x)", "a", ["a > 0", "0 < x < 1"])

    def by_quad(a):
        return integrate.quad(lambda x: math.exp(-a * x) / (1 + x * x), 0, math.inf)[0]

    def by_brentq(a):
        return optimize.brentq(lambda x: x - 1 + math.exp(-(1 + a) * x), 1e-3, 1)

    for task, ours, rival, theirs in (
        ("integrals", area, "quad", by_quad),
        ("roots", root, "brentq", by_brentq),
    ):
        yield race(
            f"2,000 {task}",
            lambda f=ours: f(values),
            rival,
            lambda f=theirs: [*map(f, values.tolist())],
        )
