"""Whether a step holds, and on what grounds."""
