"""Check whole documents: settle what each means, and then compute its steps."""
