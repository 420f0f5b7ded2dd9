"""Blocks as LaTeX, PDF, HTML or Markdown, and a report as JSON."""
