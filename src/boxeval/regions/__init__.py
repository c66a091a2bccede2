"""Keeps the boxes that stand on a court, a road or any other patch of ground."""

from boxeval.regions.region import Region

__all__ = ["Region"]
