"""Show verdicts and derivations on the terminal, and as JSON, LaTeX, HTML or Markdown.

A typeset report is made in two stages: `outline/` turns the results into the `blocks` that all
formats share, and a `*_report` module writes those blocks in its format. `output` runs both.
`math/` typesets single formulas. `terminal/` and `json_report` read the results directly.
"""
