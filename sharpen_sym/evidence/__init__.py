"""Ready-made measures of evidence. They are generated from checked derivations, and need no SymPy.

Functions of p values and of statistics broadcast, pass NaN through, keep the labels of pandas and
xarray, take `out=` as NumPy's do, and raise a ValueError that names any value outside their domain.
"""

from sharpen_sym.evidence.fiducial import fiducial_posterior_null
from sharpen_sym.evidence.generated import (
    bayes_factor,
    bayes_factor_from_z,
    deviance_bound,
    f_bound,
    false_report_probability,
    familywise_error,
    fiducial_bayes_factor,
    held_ott_bound,
    p_threshold,
    posterior_null,
    posterior_null_from_z,
    sellke_bound,
    shrinkage,
    sidak_level,
    t_bound,
    t_p_value,
    table_bayes_factor,
    two_point_bayes_factor,
    universal_bound,
    weight_of_evidence,
    weight_of_evidence_from_z,
    z_score,
)
from sharpen_sym.evidence.generated_integrals import correlation_bayes_factor, f_bayes_factor
from sharpen_sym.evidence.grades import evidence_grade, jeffreys_grade
from sharpen_sym.evidence.pooling import Pooling, partial_pooling
from sharpen_sym.evidence.wrappers import (
    equivalent_alpha,
    hyperprior_posterior_null,
    local_fdr,
    local_fdr_from_z,
    optional_stopping_rate,
    t_bayes_factor,
)

__all__ = [
    "Pooling",
    "bayes_factor",
    "bayes_factor_from_z",
    "correlation_bayes_factor",
    "deviance_bound",
    "equivalent_alpha",
    "evidence_grade",
    "f_bayes_factor",
    "f_bound",
    "false_report_probability",
    "familywise_error",
    "fiducial_bayes_factor",
    "fiducial_posterior_null",
    "held_ott_bound",
    "hyperprior_posterior_null",
    "jeffreys_grade",
    "local_fdr",
    "local_fdr_from_z",
    "optional_stopping_rate",
    "p_threshold",
    "partial_pooling",
    "posterior_null",
    "posterior_null_from_z",
    "sellke_bound",
    "shrinkage",
    "sidak_level",
    "t_bayes_factor",
    "t_bound",
    "t_p_value",
    "table_bayes_factor",
    "two_point_bayes_factor",
    "universal_bound",
    "weight_of_evidence",
    "weight_of_evidence_from_z",
    "z_score",
]
