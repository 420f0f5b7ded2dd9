"""Write derivations in Python, load them from files, and check them.

`Derivation` gets its methods from base classes, one for each topic: `base` has symbols and
definitions, `chain` calculations and calculus, and `estimation` matrices, solutions and optima. A
method only records claims. `computing` and `solving` find candidate results with SymPy, and
`running` has every claim checked.
"""
