"""Elementary and special functions of floats, written so that loops vectorise."""
