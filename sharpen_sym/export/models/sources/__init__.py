"""A model as standalone source, which has only floats to work with."""
