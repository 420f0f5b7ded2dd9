"""What SymPy finds for a step, in a worker. Each result is checked like any other claim."""
