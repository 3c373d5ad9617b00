"""The timeline of one file or array."""

import logging
from dataclasses import replace
from datetime import datetime, tzinfo

from soundscene.audio import Channel, Source, open_audio, path_of, pick_channels
from soundscene.errors import AudioError
from soundscene.model import Model
from soundscene.timeline.clock import given_start, parse_zone, recorded_start
from soundscene.timeline.listener import Listener
from soundscene.timeline.segments import Timeline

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
    detail: bool = False,
    threads: int | None = None,
) -> Timeline:
    """The scenes of a file, or of an array at `sample_rate`. `Listener` explains the settings.

    `channel` picks one channel, or two as left and right, counted from 1.
    `start` replaces the time that the recorder wrote. Times that name a zone are converted to
    `timezone`, and the others are taken to be in it. Raises `AudioError` if nothing can be heard.
    """
    zone = parse_zone(timezone)
    given = None if start is None else given_start(start, zone)
    file = path_of(audio)
    with open_audio(pick_channels(audio, channel), sample_rate=sample_rate) as recording:
        listener = Listener(
            model,
            recording.sample_rate,
            hop=hop,
            scene_seconds=scene_seconds,
            remember=True,
            detail=detail,
            name=recording.name,
            surround=recording.surround,
        )
        hours = HOURS_BETWEEN_MESSAGES
        for moment in listener.follow(recording.blocks(), threads=threads):
            if moment.start >= 3600 * hours:
                log.info("%s: %d hours done.", recording.name, hours)
                hours += HOURS_BETWEEN_MESSAGES
        try:
            listener.finish()
        except AudioError as error:
            raise AudioError(f"{error} {recording.warning or ''}".strip()) from None
        timeline = listener.timeline(gaps=recording.has_gaps)
        began = given or recorded_start(recording.metadata, file or recording.name, zone)
        warning = " ".join(filter(None, [recording.warning, timeline.warning])) or None
        return replace(timeline, file=file, warning=warning).starting(began)
