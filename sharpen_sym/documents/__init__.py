"""Files, archives, TeX and Markdown, to words and formulas."""
