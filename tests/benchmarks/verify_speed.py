"""`verify` beside `simplify(lhs.doit() - rhs.doit())`, on claims that neither has seen before."""

import statistics
import time
from contextlib import suppress

import sympy as sp

from sharpen_sym import verify
from sharpen_sym.checking.proof.symbolic import informed
from sharpen_sym.expr.domains import read_domain
from sharpen_sym.expr.to_sympy import read_formula

CLAIMS = {
    "algebra": [
        "a b/((a + b)^2 (a + b + 1)) = a/(a + b) * (1 - a/(a + b))/(a + b + 1)",
        "(n - 1)/n * s^2 + (m - u)^2 = ((n - 1) s^2 + n (m - u)^2)/n",
        "1/(1/a + 1/b) = a b/(a + b)",
        "ln(a^n/b^m) = n ln(a) - m ln(b)",
        "exp(-(a - m)^2/(2s^2)) exp(-(b - m)^2/(2s^2)) = exp(-(a^2 + b^2 - 2m(a + b) + "
        "2m^2)/(2s^2))",
        "gamma(a + 2)/gamma(a) - a^2 = a",
        "beta(a + 1, b)/beta(a, b) = a/(a + b)",
        "sqrt(a/n) sqrt(n b) = sqrt(a b)",
        "(b/(b + s))^a = (1 + s/b)^(-a)",
        "1/(1 + exp(-a)) = (1 + tanh(a/2))/2",
        "erfc(-a) = 2 - erfc(a)",
        "polygamma(0, a + 1) = polygamma(0, a) + 1/a",
    ],
    "calculus": [
        "integral(x^2 exp(-a x), x, 0, oo) = 2/a^3",
        "integral(x^3 exp(-x^2/(2s^2)), x, 0, oo) = 2s^4",
        "integral(x^(a - 1)/(1 + x)^(a + b), x, 0, oo) = beta(a, b)",
        "integral(ln(x) exp(-a x), x, 0, oo) = -(EulerGamma + ln(a))/a",
        "integral(exp(s x) normal_pdf(x, m, 1), x, -oo, oo) = exp(m s + s^2/2)",
        "integral(1/(a^2 + x^2)^2, x, -oo, oo) = pi/(2a^3)",
        "sum(k^2 a^k/k!, k, 0, oo) = a(a + 1) exp(a)",
        "sum(k/(1 + a)^k, k, 1, oo) = (1 + a)/a^2",
        "sum(k^3, k, 1, n) = n^2 (n + 1)^2/4",
        "limit((a^x - 1)/x, x, 0) = ln(a)",
        "diff(ln(1 + exp(a s)), s) = a/(1 + exp(-a s))",
        "diff(loggamma(a) - a ln(b), a) = polygamma(0, a) - ln(b)",
    ],
}
ASSUME = ["a, b, m, s, u > 0", "n positive integer"]


def seconds(function, *args):
    start = time.perf_counter()
    with suppress(NotImplementedError):
        function(*args)
    return time.perf_counter() - start


def rival(left, right):
    return sp.simplify(left.doit() - right.doit())


def rows():
    x = sp.Symbol("x")
    verify("integral(sin(x), x, 0, 1) = 1 - cos(1)")  # Both sides warm up first.
    rival(sp.Integral(sp.sin(x), (x, 0, 1)), 1 - sp.cos(1))
    everything = []
    for kind, texts in CLAIMS.items():
        for truth, slip in (("true", ""), ("false", " + a/7")):
            pairs = []
            for claim in (read_formula(text + slip) for text in texts):
                sp.core.cache.clear_cache()
                sides = [informed(side, read_domain(ASSUME)) for side in claim.args]
                pairs.append((seconds(verify, claim, ASSUME), seconds(rival, *sides)))
            everything += pairs
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            yield f"Median of {len(pairs)} {truth} claims of {kind}", ours, "`simplify`", theirs
    ours, theirs = map(statistics.median, zip(*everything, strict=True))
    yield f"Median of all {len(everything)}", ours, "`simplify`", theirs
