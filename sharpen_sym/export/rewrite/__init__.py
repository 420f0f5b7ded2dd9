"""Find the cheapest program that is accurate."""
