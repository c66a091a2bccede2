"""Keeps the boxes that are on a court, a road or any other area of the ground."""

from boxeval.regions.region import Region

__all__ = ["Region"]
