"""Compute a plan: in compiled floats, and in balls where those fail."""
