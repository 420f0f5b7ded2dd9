"""Arguments for a whole domain."""
