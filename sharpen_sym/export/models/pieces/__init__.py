"""Programs for the scalar pieces of a model: terms, integrands, residuals and what joins them."""
