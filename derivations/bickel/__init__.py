"""D. R. Bickel, Sharpen statistical significance (2018 preprint, hal-01851322v2)."""
