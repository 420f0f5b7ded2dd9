"""Plain data that the packages hand to each other: claims, verdicts, findings and reports."""
