"""The value of an expression at an exact point, as a rational or an Arb ball."""
