"""D. R. Bickel, Sharpen statistical significance (2018 preprint, hal-01851322v2)."""

from . import (
    bounds,
    fiducial,
    functions,
    hyperprior,
    many_tests,
    normal,
    p_scale,
    sharpening,
    thresholds,
)

pages = [
    sharpening.d,
    normal.d,
    bounds.d,
    thresholds.d,
    hyperprior.d,
    fiducial.d,
    many_tests.d,
    p_scale.d,
    functions.d,
]
