"""Plain data: claims, domains, verdicts, derivations' entries, and the table of functions."""
