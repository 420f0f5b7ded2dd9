"""Find the cheapest program that is accurate. Start reading at synthesis.py.

best_first.py searches among the forms that rewriting.py proposes, from rules.py, special_forms.py
and series.py. regimes.py joins the results, and edges.py and fast_paths.py finish them. The other
files make variants: short source (shortest.py, spelling.py), a SymPy expression (stable_form.py),
and code for derivatives (derivatives.py).
"""
