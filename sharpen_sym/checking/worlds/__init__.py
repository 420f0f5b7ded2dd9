"""Small seeded models, in which formulas with matrices and random variables have values."""
