"""Where to look for a counterexample."""
