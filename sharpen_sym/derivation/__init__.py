"""Write derivations in Python, load them from files, and check them.

`Derivation` gets its methods from base classes, one for each topic: `base` has symbols and
definitions, `chain` calculations, `computed_steps` calculus, and `estimation` matrices, solutions
and optima. A method only records claims. `computing`, `solving` and `matrix_forms` find candidate
results with SymPy, and `running` has every claim checked.
"""
