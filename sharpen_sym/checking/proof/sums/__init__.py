"""Claims about data, as claims about a few numbers."""
