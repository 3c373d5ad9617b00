"""The timeline of one file or array."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

from soundscene.audio import (
    Channel,
    Recording,
    Source,
    Window,
    cut_windows,
    open_audio,
    path_of,
    pick_channels,
)
from soundscene.audio.channels import heard_channels
from soundscene.model import Model, WindowScores
from soundscene.model.tags import NameTags
from soundscene.timeline.clock import given_start, parse_zone, recorded_start
from soundscene.timeline.listener import checked_settings
from soundscene.timeline.picture import Painter, Picture
from soundscene.timeline.segments import Timeline
from soundscene.timeline.smoothing import SCENE_SECONDS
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
        track = Track(model.classes, recording.sample_rate, detail=detail, tagger=tagger)
        windows = _noted(cut_windows(recording, model.window_seconds, hop), track)
        for scores in model.score_windows(windows, threads=threads):
            track.add_scores(scores)
        began = given or recorded_start(recording.metadata, file or recording.name, zone)
        return _finished(track, recording, file, scene_seconds).starting(began)


def timeline_from_scores(
    audio: Source,
    scores: Iterable[WindowScores],
    classes: Sequence[str],
    *,
    channel: Channel = None,
    scene_seconds: float = SCENE_SECONDS,
    tagger: NameTags | None = None,
    detail: bool = False,
) -> Timeline:
    """As `make_timeline`, for windows that have been scored already. It has no clock time.

    The audio is read for its levels, its picture and the exact place of each boundary.
    """
    with open_audio(pick_channels(audio, channel)) as recording:
        track = Track(classes, recording.sample_rate, detail=detail, tagger=tagger)
        length = 0.0
        for window in scores:
            track.add_scores(window)
            length = max(length, window.end - window.start)
        for sound in cut_windows(recording, length):
            track.add_sound(sound)
        return _finished(track, recording, path_of(audio), scene_seconds)


def paint(audio: Source, channel: Channel = None) -> Picture:
    """The spectrogram that a timeline's detail holds."""
    with open_audio(pick_channels(audio, channel)) as recording:
        painter = Painter(recording.sample_rate)
        for block in recording.blocks():
            painter.add(heard_channels(block, surround=recording.surround))
        return painter.picture()


def _noted(windows: Iterable[Window], track: Track) -> Iterator[Window]:
    hours = HOURS_BETWEEN_MESSAGES
    for window in windows:
        if window.start >= 3600 * hours:
            log.info("%s: %d hours done.", window.name, hours)
            hours += HOURS_BETWEEN_MESSAGES
        track.add_sound(window)
        yield window


def _finished(
    track: Track, recording: Recording, file: str | None, scene_seconds: float
) -> Timeline:
    seconds = recording.frames / recording.sample_rate
    timeline = track.timeline(seconds, scene_seconds, gaps=recording.has_gaps)
    warning = " ".join(filter(None, [recording.warning, timeline.warning])) or None
    return replace(timeline, file=file, warning=warning)
