"""Sharpened significance levels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sharpen_sym.evidence import generated


def equivalent_alpha(alpha: ArrayLike, kappa: ArrayLike = 1, *, out: Any = None) -> Any:
    """The p value whose sharpened weight of evidence is that of alpha unsharpened.

    Formula: p_threshold(weight_of_evidence(alpha, 0), kappa).
    Domain: 0 <= alpha <= 1, -1 < kappa <= 1000.
    Source: Bickel (2018), section 3.
    Error: under 1e-12 relative, against 40-digit values for alpha from 1e-100 to 0.3.
    """
    # The weight of alpha = 0 is infinite, and any huge weight has the threshold 0.
    weight = np.minimum(generated.unsharpened_weight(alpha), 1e300)
    return generated.p_threshold(weight, kappa, out=out)
