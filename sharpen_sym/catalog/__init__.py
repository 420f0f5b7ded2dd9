"""One row for each function, distribution and property of matrices."""
