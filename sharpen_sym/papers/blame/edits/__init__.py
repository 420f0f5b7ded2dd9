"""The small edits that may mend a step."""
