"""Why and where a detector fails, and how certain its figures are."""
