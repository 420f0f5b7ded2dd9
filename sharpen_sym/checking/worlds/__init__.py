"""Evaluate formulas with matrices and random variables in small seeded models.

A *world* is one such model. It gives a small value to each size, a value to each free symbol, a
smooth formula to each unspecified function, and one joint distribution to the random variables.
Its seed determines them all. A relation is tested by comparing its sides in several worlds.

The way through this folder:

1. `setting` finds out which symbols are arrays, counts or random. All worlds of a step share it.
2. `generate.worlds` yields the worlds of a setting, and `draws` gives each one its values.
3. `frame` evaluates a term in a world, as `world.root.value(term)`. It looks up the rule for the
   term's type in one of three tables, each named `RULES`:
   - `evaluation` has symbols, arithmetic and calls. The built-in functions are in `operations`.
   - `analysis` has sums, integrals, derivatives, limits and roots, with the help of `numerics`.
   - `joint` has means and densities. It uses `unnamed_variables` where no distribution is stated,
     and else `named_variables`, which rests on `distributions` and `integrands`.
4. `balls` is the arithmetic of the values, which carry error bounds.
5. `translation` turns scalar terms into SymPy expressions, to check them by a second method.
"""
