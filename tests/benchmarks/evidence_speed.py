"""Each ready-made function beside the NumPy and SciPy code that a careful user would write.

The Bayes factors of reported statistics run beside R's BayesFactor, if it is installed.
"""

import shutil
import subprocess
import timeit

import numpy as np
from scipy import special

from sharpen_sym import evidence

NODES, WEIGHTS = special.roots_genlaguerre(20, -0.5)


def z(p):
    return -special.ndtri(p / 2)


def log_factor(score, kappa=1):
    score = np.maximum(np.abs(score), 1)
    return (1 + kappa) * np.log(score) + (1 - score * score) / 2


def threshold(weight):
    root = special.lambertw(-np.exp(-0.5 - weight * np.log(2)) / 2, -1).real
    return special.erfc(np.sqrt(-root))


def fiducial_factor(p):
    score, c = z(p), z(0.5)
    return np.where(score < 1, 1, score / c * np.exp((c * c - score * score) / 2))


def fiducial_posterior(p):
    """With 20 nodes, which give only two or three digits."""
    offset = log_factor(z(p)) - 0.5
    terms = (
        w * special.expit(offset + x - np.log(2 * x)) for x, w in zip(NODES, WEIGHTS, strict=True)
    )
    return sum(terms) / np.sqrt(np.pi)


def hyperprior(p):
    priors = np.array([0.5, 1])
    mean = np.average(priors, weights=priors**priors * (1 - priors) ** (1 - priors))
    return special.expit(log_factor(z(p), 0) + special.logit(mean))


def local_fdr(p):
    squares = z(p) ** 2
    variance = max(1, np.mean(squares))
    return special.expit(np.log(variance) - (1 - 1 / variance) * squares / 2)


def two_point(p):
    squares = z(p) ** 2
    return np.minimum(1, 2 * np.exp(-squares / 2) / (1 + np.exp(-2 * squares)))


def graded(steps):
    words = np.array(list("abcdefghi"), dtype=object)
    return lambda x: words[np.searchsorted(steps, x, side="right")]


# The function, whether it takes p values or statistics, its further arguments, and its rival.
TASKS = [
    ("z_score", "p", (), z),
    ("bayes_factor", "p", (), lambda p: np.exp(log_factor(z(p)))),
    ("weight_of_evidence", "p", (), lambda p: log_factor(z(p)) / -np.log(2)),
    ("posterior_null", "p", (), lambda p: special.expit(log_factor(z(p)))),
    ("bayes_factor_from_z", "x", (), lambda x: np.exp(log_factor(x))),
    ("weight_of_evidence_from_z", "x", (), lambda x: log_factor(x) / -np.log(2)),
    ("posterior_null_from_z", "x", (), lambda x: special.expit(log_factor(x))),
    ("p_threshold", "x", (), threshold),
    ("equivalent_alpha", "p", (), lambda p: threshold(log_factor(z(p), 0) / -np.log(2))),
    ("sellke_bound", "p", (), lambda p: np.where(p < 1 / np.e, -np.e * p * np.log(p), 1)),
    (
        "held_ott_bound",
        "p",
        (),
        lambda p: np.where(p < 1 - 1 / np.e, -np.e * (1 - p) * np.log1p(-p), 1),
    ),
    ("universal_bound", "p", (), lambda p: np.exp(-(z(p) ** 2) / 2)),
    ("two_point_bayes_factor", "p", (), two_point),
    (
        "deviance_bound",
        "x",
        (2.0,),
        lambda x, d: np.where(x > d, (x / d) ** (d / 2) * np.exp((d - x) / 2), 1),
    ),
    ("fiducial_bayes_factor", "p", (), fiducial_factor),
    ("fiducial_posterior_null", "p", (), fiducial_posterior),
    (
        "hyperprior_posterior_null",
        "p",
        (),
        hyperprior,
    ),
    ("local_fdr", "p", (), local_fdr),
    ("t_p_value", "x", (30.0,), lambda t, df: 2 * special.stdtr(df, -np.abs(t))),
    ("false_report_probability", "p", (0.9, 0.8), lambda a, f, s: a * f / (a * f + s * (1 - f))),
    ("familywise_error", "p", (20,), lambda a, m: -np.expm1(m * np.log1p(-a))),
    ("sidak_level", "p", (20,), lambda a, m: -np.expm1(np.log1p(-a) / m)),
    ("shrinkage", "x", (2.0, 1.0, 3.0), lambda y, s, m, t: (y / s**2 + m / t**2) / (s**-2 + t**-2)),
    ("evidence_grade", "x", (), graded([0, 1, 2, 3, 5, 7])),
    ("jeffreys_grade", "x", (), graded(10 ** (np.array([-4, -3, -2, -1, 1, 2, 3, 4]) / 2))),
]
BY_KEYWORD = {"jeffreys_grade": lambda x: evidence.jeffreys_grade(for_null=x)}
# The function, its first argument from a statistic x, its others, and the same call in R.
REPORTED = [
    ("t_bayes_factor", lambda x: x, (30,), "ttest.tstat(x, 30)"),
    ("f_bayes_factor", lambda x: x, (3, 26), "linearReg.R2stat(30, 3, 3 * x / (3 * x + 26))"),
    (
        "correlation_bayes_factor",
        lambda x: x / 8,
        (30,),
        "BayesFactor:::.bf10Exact(30, x / 8, 1 / 3)",
    ),
]
IN_R = """
if (requireNamespace("BayesFactor", quietly = TRUE)) {{
  library(BayesFactor)
  run <- function() for (x in seq(0.01, 5, length.out = 200)) {call}
  cat(min(replicate(3, system.time(run())[["elapsed"]])) / 200)
}}
"""


def best(function, args, size):
    number = max(1, min(1_000, 100_000 // size))
    return (
        min(timeit.repeat(lambda: function(*args), number=number, repeat=2 if size > 1e6 else 5))
        / number
    )


def race(sizes):
    """For each function: its name, and a pair of times at each size."""
    rng = np.random.default_rng(11)
    samples = [{"p": rng.random(size) ** 3, "x": rng.exponential(2, size)} for size in sizes]
    for name, kind, more, rival in TASKS:
        times = []
        for size, sample in zip(sizes, samples, strict=True):
            args = (float(sample[kind][0]) if size == 1 else sample[kind], *more)
            ours = BY_KEYWORD.get(name, getattr(evidence, name))
            best(ours, args, size)  # it compiles once Python has given the first few values
            times.append((best(ours, args, size), best(rival, args, size)))
        yield name, times


def in_r(call):
    """Seconds a value, or None where R or BayesFactor is missing."""
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", "-e", IN_R.format(call=call)]
    seconds = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(seconds) if seconds else None


def reported_rows():
    x = np.linspace(0.01, 5, 20_000)
    for name, first, more, call in REPORTED:
        ours, theirs = best(getattr(evidence, name), (first(x), *more), x.size) / x.size, in_r(call)
        yield f"`{name}`, a value of 20,000", ours, theirs and "BayesFactor", theirs


def rows():
    yield from reported_rows()
    for name, times in race([1, 10**3, 10**6, 10**7]):
        one, thousand, _, most = (f"{theirs / ours:.1f}×" for ours, theirs in times)
        yield (
            f"`{name}`, 10⁶ values (at 1, 10³, 10⁷: {one}, {thousand}, {most})",
            times[2][0],
            "SciPy",
            times[2][1],
        )
