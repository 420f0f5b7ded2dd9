"""Reads files, archives, TeX and Markdown into words and formulas.

`reading.read_document` opens a file through a store (`file_access`) and gives it to `tex` or
`markdown`. Both add what they find to a `document.DocumentBuilder`, in which `reported_tests` then
looks for significance tests. Formulas stay tokens, for `syntax` to parse.
"""
