"""Bayes factors from what papers report: t, F, a correlation, or a table of counts."""
