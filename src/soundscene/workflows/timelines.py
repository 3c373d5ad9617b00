"""Timelines of files and folders, in clock order."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import partial

from soundscene.audio import Channel, read_metadata
from soundscene.audio.channels import channel_rows
from soundscene.errors import AudioError
from soundscene.model import Model, ModelLike, load
from soundscene.parallel import ordered_map
from soundscene.timeline import Timeline, make_timeline
from soundscene.timeline.clock import (
    Start,
    given_start,
    in_zone,
    instant,
    parse_zone,
    written_start,
)
from soundscene.timeline.listener import checked_settings
from soundscene.workflows.predicting import Audio, recordings


@dataclass(frozen=True)
class Job:
    model: Model
    starts: Mapping[str, Start]  # each file, in the order of the work
    given: Start | None  # of the first file; each of the others begins where the last one ended
    hop: float
    scene_seconds: float
    scheduler: str | None
    channel: tuple[int, ...]

    @classmethod
    def plan(
        cls,
        model: Model,
        audio: Audio,
        hop: float | None,
        scene_seconds: float | None,
        start: datetime | str | None,
        timezone: tzinfo | str | None,
        scheduler: str | None,
        channel: Channel = None,
    ) -> "Job":
        hop, scene_seconds = checked_settings(model, hop, scene_seconds)
        zone = parse_zone(timezone)
        given = None if start is None else given_start(start, zone)
        picked = tuple(row + 1 for row in channel_rows(channel))
        files = recordings(audio)
        written = (written_start(_tags(file), file, zoned=zone is not None) for file in files)
        starts = dict(zip(files, in_zone(written, zone), strict=True))
        in_order = dict(sorted(starts.items(), key=lambda pair: _clock_order(pair[1])))
        return cls(model, in_order, given, hop, scene_seconds, scheduler, picked)

    def run(
        self, *, detail: bool = False, known: Mapping[str, Timeline] | None = None
    ) -> Iterator[Timeline]:
        """Each file's timeline. Those in `known` are not made again."""
        known = known or {}
        new = [file for file in self.starts if file not in known]
        across, within = (1, self.model.threads) if len(new) < 2 else (self.model.threads, 1)
        work = partial(
            _make, self.model, self.hop, self.scene_seconds, self.channel, detail, within
        )
        # A cluster's workers have a working folder of their own.
        paths = map(os.path.abspath, new) if self.scheduler else new
        made = ordered_map(work, paths, threads=across, scheduler=self.scheduler)
        given = self.given
        for file, start in self.starts.items():
            timeline = known[file] if file in known else next(made)
            timeline = replace(timeline, file=file).starting(given or start)
            if given:
                # Nobody knows how long a failed file is, nor so when those after it began.
                ended = None if timeline.error else timeline.time_at(timeline.seconds)
                given = Start(ended, given.source if ended else None)
            yield timeline
        # Lets the executor close, and a cluster's client with it.
        next(made, None)


def timelines(
    model: ModelLike,
    audio: Audio,
    *,
    channel: Channel = None,
    hop: float | None = None,
    scene_seconds: float | None = None,
    start: datetime | str | None = None,
    timezone: tzinfo | str | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Timeline]:
    """A timeline for each file, and for each recording in each folder. A bad one has an `error`.

    They come in clock order, and those without a clock time last. With `start`, the recordings
    are taken to follow one another from then on.
    """
    model = load(model, threads=threads)
    return Job.plan(model, audio, hop, scene_seconds, start, timezone, scheduler, channel).run()


def _make(
    model: Model,
    hop: float,
    scene_seconds: float,
    channel: Channel,
    detail: bool,
    threads: int,
    file: str,
) -> Timeline:
    try:
        return make_timeline(
            model,
            file,
            channel=channel,
            hop=hop,
            scene_seconds=scene_seconds,
            detail=detail,
            threads=threads,
        )
    except AudioError as error:
        return Timeline.failed(file, str(error))


def _tags(file: str) -> dict[str, str]:
    try:
        return read_metadata(file)
    except AudioError:  # It will fail again in its turn, and be reported then.
        return {}


def _clock_order(start: Start) -> float:
    return instant(start.time) if start.time else float("inf")
