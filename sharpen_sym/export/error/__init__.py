"""Measure the error of a program: choose points, and find the true values there.

space.py draws points from a domain, floats.py runs a program on them, and truth.py gives the true
values and the unit of error. worst_point.py searches for the largest error, starting from random
points and those of borders.py.
"""
