"""Balls for the functions at which Arb's own are slow or give up."""
