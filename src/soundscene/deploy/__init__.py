"""Models for devices: what they cost, int8, and graphs from samples to scores."""

from soundscene.deploy.costs import Info, info
from soundscene.deploy.exporting import Export, export

__all__ = ["Export", "Info", "export", "info"]
