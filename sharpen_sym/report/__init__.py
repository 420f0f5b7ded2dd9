"""Verdicts and derivations as something to read: terminal, JSON, LaTeX, HTML and Markdown."""
