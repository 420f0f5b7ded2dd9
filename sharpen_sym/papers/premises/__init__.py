"""What a document states without deriving it, taken into its context."""
