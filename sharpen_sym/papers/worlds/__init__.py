"""Small seeded models of a scope, in which its formulas have values."""
