"""Whether a step that fails is a fault, and what would mend it."""
