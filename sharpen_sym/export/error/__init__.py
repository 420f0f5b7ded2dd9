"""Find the points at which a program is worst, and the true values there."""
