# The staged names are not passed on: a chapter means little without its main file, and a Python
# file must run only if the user names it in `args`.
- id: sharpen-sym
  name: sharpen-sym
  description: Check the formulas of the papers in this repository.
  entry: sharpen-sym check --here
  language: python
  pass_filenames: false
  files: (?i)\.(tex|sty|cls|rnw|md|markdown|qmd|rmd|ipynb|txt|yml|py)$
