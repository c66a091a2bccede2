"""Evaluation of any number of frames: in batches, from large files, and on clusters."""
