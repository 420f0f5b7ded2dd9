"""Find a program that is short to read, rather than quick to run."""
