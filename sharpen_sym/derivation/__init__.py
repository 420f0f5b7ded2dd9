"""Writing derivations in Python, loading them from files, and checking them."""
