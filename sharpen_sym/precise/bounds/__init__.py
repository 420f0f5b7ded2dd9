"""Values on whole ranges of a variable, which no sample can miss."""
