"""Find the small change under which a refuted claim holds.

`slips` makes the edits of a syntax tree, from the material that the claim offers (`edit`), and
`search` tries them in order. Steps of documents, claims about matrices, and claims about numbers
all use these. The last also get conditions and digits, in `of_numbers`.
"""
