"""Text to claims: plain formulas, LaTeX formulas and documents."""
