"""What a document has said up to each point: scopes, prose, definitions and assumptions."""
