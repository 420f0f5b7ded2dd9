"""Expression to certified float64 code: rewrite, measure, print, compile."""
