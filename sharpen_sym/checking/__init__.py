"""Claims to verdicts: sample, prove and repair, within time limits."""
