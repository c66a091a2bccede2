"""One side of an evaluation in memory."""
