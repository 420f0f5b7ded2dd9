"""What would make a refuted claim hold."""
