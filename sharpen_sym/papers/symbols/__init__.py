"""What a document means by its notation."""
