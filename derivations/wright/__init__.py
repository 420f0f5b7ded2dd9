"""A. H. Wright, Astrostatistics, section 3 (SFB-1491 Graduate School, 2023)."""
