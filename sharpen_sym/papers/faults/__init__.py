"""Whether a step that fails is a fault, and what would fix it."""
