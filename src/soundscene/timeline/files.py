"""The timeline of one file or array."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, tzinfo

from soundscene.audio import (
    Channel,
    Source,
    Window,
    cut_windows,
    open_audio,
    path_of,
    pick_channels,
)
from soundscene.audio.channels import heard_channels
from soundscene.model import Model
from soundscene.timeline.clock import given_start, parse_zone, recorded_start
from soundscene.timeline.envelope import EnvelopeMeter
from soundscene.timeline.picture import Painter, Picture
from soundscene.timeline.segments import Timeline
from soundscene.timeline.smoothing import checked_settings
from soundscene.timeline.track import Track

log = logging.getLogger(__name__)

HOURS_BETWEEN_MESSAGES = 2


def make_timeline(
    model: Model,
    audio: Source,
    *,
    sample_rate: int | None = None,
    channel: Channel = None,
    hop: float | None = None,
    scene_seconds: float | None = None,
    start: datetime | str | None = None,
    timezone: tzinfo | str | None = None,
    tags: int = 0,
    detail: bool = False,
    threads: int | None = None,
) -> Timeline:
    """The scenes of a file, or of an array at `sample_rate`. Raises `AudioError` if it has none.

    channel: one channel, or two as left and right, counted from 1.
    hop: seconds from one window to the next; half a window by default.
    scene_seconds: how long a scene usually lasts, 60. More gives fewer changes, and 0 no smoothing.
    start: replaces the time that the recorder wrote.
    timezone: times that name a zone are converted to it, and the others are taken to be in it.
    tags: how many of the sounds in each segment to name.
    detail: keep what a page needs too.
    """
    hop, scene_seconds = checked_settings(model, hop, scene_seconds)
    zone, tagger = parse_zone(timezone), model.tagger(tags)
    given = None if start is None else given_start(start, zone)
    file = path_of(audio)
    with open_audio(pick_channels(audio, channel), sample_rate=sample_rate) as recording:
        rate, track = recording.sample_rate, Track(model.classes, tagger)
        painter = Painter(rate) if detail else None
        meter = EnvelopeMeter(rate, painter)
        windows = _metered(cut_windows(recording, model.window_seconds, hop), meter)
        for scores in model.score_windows(windows, threads=threads):
            track.add(scores)
        timeline = track.timeline(
            meter.envelope(),
            recording.frames / rate,
            scene_seconds,
            gaps=recording.has_gaps,
            picture=painter.picture() if painter else None,
        )
        warning = " ".join(filter(None, [recording.warning, timeline.warning])) or None
        began = given or recorded_start(recording.metadata, file or recording.name, zone)
        return replace(timeline, file=file, warning=warning).starting(began)


def paint(audio: Source, channel: Channel = None) -> Picture:
    """The spectrogram that a timeline's detail holds."""
    with open_audio(pick_channels(audio, channel)) as recording:
        painter = Painter(recording.sample_rate)
        for block in recording.blocks():
            painter.add(heard_channels(block, surround=recording.surround))
        return painter.picture()


def _metered(windows: Iterable[Window], meter: EnvelopeMeter) -> Iterator[Window]:
    hours = HOURS_BETWEEN_MESSAGES
    for window in windows:
        if window.start >= 3600 * hours:
            log.info("%s: %d hours done.", window.name, hours)
            hours += HOURS_BETWEEN_MESSAGES
        meter.add(window)
        yield window
