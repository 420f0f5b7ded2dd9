"""Bounds on an integrand between the nodes of its quadrature, so that no peak is missed."""
