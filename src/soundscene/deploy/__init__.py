"""Models for devices: what they cost, int8, and one graph from samples to scores."""

from soundscene.deploy.costs import Info, info

__all__ = ["Info", "info"]
