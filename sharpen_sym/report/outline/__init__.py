"""A report as blocks, whichever format it is written in."""
