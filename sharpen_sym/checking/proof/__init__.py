"""Prove a relation on its whole domain. Start at `proving`, which alone makes proofs.

The rules of calculus (`derivatives`, `standard_forms`, `sums`) reduce a claim to one about scalars.
`known_bounds` decides that by signs, with the help of `normal_form`. `symbolic` and `monotonicity`
use SymPy. Any step may give up by raising `TooHard`.
"""
