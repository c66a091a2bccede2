"""Plumbing that knows nothing about boxes."""
