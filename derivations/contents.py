"""What `sharpen-sym check` and `render` take when no path is given, in reading order."""

from .bickel import (
    bounds,
    fiducial,
    functions,
    hyperprior,
    many_tests,
    normal,
    p_scale,
    posteriors,
    sharpening,
    thresholds,
)
from .methods import (
    asymptotics,
    jzs,
    kalman,
    likelihoods,
    mixture,
    moments,
    normal_gamma,
    power,
    regression,
)
from .others import bayesmeta, benjamin, calibration
from .reported import correlation, counts, least, linear
from .wright import bayes, errors, models, printouts, schools, stopping, student

bickel = [
    sharpening.d,
    normal.d,
    bounds.d,
    posteriors.d,
    thresholds.d,
    hyperprior.d,
    fiducial.d,
    many_tests.d,
    p_scale.d,
    functions.d,
]
wright = [student.d, printouts.d, errors.d, stopping.d, bayes.d, models.d, schools.d]
others = [calibration.d, benjamin.d, bayesmeta.d]
methods = [
    normal_gamma.d,
    likelihoods.d,
    likelihoods.counts,
    mixture.d,
    regression.d,
    kalman.d,
    jzs.d,
    power.d,
    asymptotics.d,
    moments.d,
]
reported = [linear.d, least.d, correlation.d, counts.d]
