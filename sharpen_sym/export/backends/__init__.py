"""Programs as source, and how each language runs it."""
