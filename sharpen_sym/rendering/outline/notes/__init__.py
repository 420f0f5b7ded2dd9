"""One derivation as notes: its words, its assumptions and its steps."""
