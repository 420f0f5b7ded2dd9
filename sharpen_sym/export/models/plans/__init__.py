"""A model as programs in stages, with the bounds on their errors."""
