"""A. H. Wright, Astrostatistics, section 3 (SFB-1491 Graduate School, 2023)."""

from . import bayes, errors, models, printouts, schools, stopping, student

pages = [student.d, printouts.d, errors.d, stopping.d, bayes.d, models.d, schools.d]
