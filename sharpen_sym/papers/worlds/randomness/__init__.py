"""The random variables of a world."""
