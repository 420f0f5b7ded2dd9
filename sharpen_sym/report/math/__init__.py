"""One formula as LaTeX or MathML, and where its lines may end."""
