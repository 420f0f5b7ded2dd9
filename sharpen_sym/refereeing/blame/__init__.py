"""Whether a step holds, and if it does not, whether that is a fault."""
