"""The timeline of one file or array."""

import logging
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial
from typing import NamedTuple

import numpy as np

from soundscene.audio import Channel, Scan, Source, Stretch, open_audio, path_of, pick_channels
from soundscene.audio.channels import main_channels
from soundscene.parallel import Workers
from soundscene.scores import Scorer, WindowScores
from soundscene.timeline.clock import given_start, parse_zone, recorded_start
from soundscene.timeline.envelope import Envelope
from soundscene.timeline.picture import Painter, Picture, columns_of
from soundscene.timeline.segments import Timeline
from soundscene.timeline.slices import Passage
from soundscene.timeline.smoothing import checked_settings
from soundscene.timeline.track import Track

log = logging.getLogger(__name__)

HOURS_BETWEEN_MESSAGES = 2


class Analysis(NamedTuple):
    """All that a timeline needs of one stretch."""

    windows: list[WindowScores]
    envelope: Envelope
    columns: np.ndarray | None


def analyse(model: Scorer, detail: bool, workers: Workers, stretch: Stretch) -> Analysis:
    passage = Passage.of(stretch)
    columns = columns_of(passage) if detail else None
    return Analysis(model.score_stretch(workers, stretch), Envelope.of(passage), columns)


def make_timeline(
    model: Scorer,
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
    workers: Workers | None = None,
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
    file, source = path_of(audio), pick_channels(audio, channel)
    workers = workers or (model.workers if threads is None else Workers(threads))
    scan = Scan(partial(analyse, model, detail), model.window_seconds, hop)
    with open_audio(source, sample_rate=sample_rate) as recording:
        rate, track, envelopes = recording.sample_rate, Track(model.classes, tagger), []
        painter, hours = Painter(rate) if detail else None, HOURS_BETWEEN_MESSAGES
        for windows, envelope, columns in scan(recording, source, workers):
            for window in windows:
                track.add(window)
            envelopes.append(envelope)
            if painter and columns is not None:
                painter.add_columns(columns)
            if windows[0].start >= 3600 * hours:
                log.info("%s: %d hours done.", recording.name, hours)
                hours += HOURS_BETWEEN_MESSAGES
        timeline = track.timeline(
            Envelope.joined(envelopes),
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
            painter.add(main_channels(block, surround=recording.surround))
        return painter.picture()
