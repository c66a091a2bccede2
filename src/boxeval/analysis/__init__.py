"""Why, where and how surely a detector fails. Everything here starts from an `Evaluation`."""
