"""From windows to segments, for long recordings and live input. See `docs/timelines.md`."""

from soundscene.timeline.corrections import corrected
from soundscene.timeline.listener import Listener, Moment
from soundscene.timeline.live import listen
from soundscene.timeline.make import make_timeline
from soundscene.timeline.segments import Segment, Timeline
from soundscene.timeline.sites import placements
from soundscene.timeline.survey import Survey

__all__ = [
    "Listener",
    "Moment",
    "Segment",
    "Survey",
    "Timeline",
    "corrected",
    "listen",
    "make_timeline",
    "placements",
]
