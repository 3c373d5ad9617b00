"""The labelling app: a project, served to the browser of the same machine."""

from soundscene.app.server import serve

__all__ = ["serve"]
