"""From windows to segments, levels and a survey's figures. Start at `make.py`."""

from soundscene.timeline.corrections import corrected
from soundscene.timeline.make import make_timeline
from soundscene.timeline.segments import Segment, Timeline
from soundscene.timeline.sites import placements
from soundscene.timeline.survey import Survey

__all__ = [
    "Segment",
    "Survey",
    "Timeline",
    "corrected",
    "make_timeline",
    "placements",
]
