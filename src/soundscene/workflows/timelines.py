"""Timelines of files and folders, in clock order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import partial
from importlib.metadata import version

from soundscene.audio import Channel, Source, file_digest, map_recordings
from soundscene.audio.channels import channel_rows
from soundscene.cache import Cache, cache_key
from soundscene.datasets.corrections import Corrections, Reviewed, read_corrections
from soundscene.errors import AudioError, UsageError, suggestion
from soundscene.files import stamp
from soundscene.model import Model, ModelLike, load
from soundscene.parallel import Workers
from soundscene.timeline import Timeline, corrected, make_timeline, placements
from soundscene.timeline.clock import Start, given_start, parse_zone
from soundscene.timeline.sites import Placement
from soundscene.timeline.smoothing import checked_settings
from soundscene.timeline.stored import StoredTimeline
from soundscene.workflows.predicting import Audio, recordings

FullScale = float | Mapping[str | None, float] | Mapping[str, float]
"""The sound pressure level of an RMS of 1: one, or one for each site, where None is any other."""


@dataclass(frozen=True)
class Scoring:
    """All that decides what the model says of a recording."""

    model: Model
    hop: float
    scene_seconds: float
    channel: tuple[int, ...]
    tags: int

    def key(self) -> str:
        settings = self.hop, self.scene_seconds, self.channel, self.tags
        return cache_key("timeline", version("soundscene"), self.model.identity, *settings)


@dataclass(frozen=True)
class TimelinePlan:
    scoring: Scoring
    files: Mapping[str, Placement]  # in the order of the work
    given: Start | None  # of each site's first file; the others begin where the last one ended
    corrections: Corrections | None
    full_scale_db: Mapping[str, float]  # for every site, or for none
    workers: Workers

    @classmethod
    def of(
        cls,
        model: Model,
        audio: Audio,
        *,
        channel: Channel,
        hop: float | None,
        scene_seconds: float | None,
        start: datetime | str | None,
        timezone: tzinfo | str | None,
        tags: int,
        reviewed: Reviewed | None,
        full_scale_db: FullScale | None,
        scheduler: str | None,
    ) -> "TimelinePlan":
        picked = tuple(row + 1 for row in channel_rows(channel))
        scoring = Scoring(model, *checked_settings(model, hop, scene_seconds), picked, tags)
        model.tagger(tags)  # A model without tags is refused before anything is written.
        zone = parse_zone(timezone)
        given = None if start is None else given_start(start, zone)
        files = placements(recordings(audio), zone)
        levels = for_each_site(full_scale_db, sorted({site for site, _ in files.values()}))
        corrections = read_corrections(reviewed, list(files), model.classes) if reviewed else None
        return cls(scoring, files, given, corrections, levels, model.workers.on(scheduler))

    def run(self, *, detail: bool = False) -> Iterator[Timeline]:
        return map(self.finished, self.scored(detail=detail))

    def scored(
        self, *, detail: bool = False, known: Mapping[str, Timeline] | None = None
    ) -> Iterator[Timeline]:
        """Each file's timeline as the model gives it. Those in `known` are not made again."""
        known = known or {}
        new, reuse = (
            [file for file in self.files if file not in known],
            self.corrections is not None,
        )
        work = partial(_recall_or_make, self.scoring, self.scoring.key(), reuse, detail)
        made = map_recordings(work, new, self.workers)
        reached: dict[str, Start] = {}
        for file, (site, start) in self.files.items():
            timeline = known[file] if file in known else next(made)
            start = reached.get(site, self.given or start)
            timeline = replace(timeline, file=file, site=site).starting(start)
            if self.given:
                # Nobody knows how long a failed file is, nor so when those after it began.
                ended = None if timeline.error else timeline.time_at(timeline.seconds)
                reached[site] = Start(ended, start.source if ended else None)
            yield timeline
        # Lets the executor close, and a cluster's client with it.
        next(made, None)

    def finished(self, timeline: Timeline) -> Timeline:
        """With its corrections, and its levels on its site's scale."""
        spans = self.corrections.spans.get(str(timeline.file), ()) if self.corrections else ()
        return corrected(timeline, spans).at_full_scale(self.full_scale_db.get(str(timeline.site)))


def timelines(
    model: ModelLike,
    audio: Audio,
    *,
    channel: Channel = None,
    hop: float | None = None,
    scene_seconds: float | None = None,
    start: datetime | str | None = None,
    timezone: tzinfo | str | None = None,
    tags: int = 0,
    reviewed: Reviewed | None = None,
    full_scale_db: FullScale | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Timeline]:
    """A timeline for each file, and for each recording in each folder. A bad one has an `error`.

    They come in clock order, and those without a clock time last. With `start`, each site's
    recordings are taken to follow one another from then on. `reviewed` names saved corrections.
    `full_scale_db` is the sound pressure level of an RMS of 1: one figure, or one for each site.
    """
    return TimelinePlan.of(
        load(model, threads=threads),
        audio,
        channel=channel,
        hop=hop,
        scene_seconds=scene_seconds,
        start=start,
        timezone=timezone,
        tags=tags,
        reviewed=reviewed,
        full_scale_db=full_scale_db,
        scheduler=scheduler,
    ).run()


def for_each_site(full_scale_db: FullScale | None, sites: Sequence[str]) -> dict[str, float]:
    if full_scale_db is None:
        return {}
    given: dict[str | None, float] = {}
    given.update(
        full_scale_db.items() if isinstance(full_scale_db, Mapping) else [(None, full_scale_db)]
    )
    for site, level in given.items():
        if site is not None and site not in sites:
            raise UsageError(
                f"--full-scale-db names a site {site}, and there is none. {suggestion(site, sites)}"
            )
        if not 0 <= level < math.inf:
            raise UsageError(
                f"--full-scale-db cannot be {level:g}. Give the sound pressure level of a signal "
                "whose RMS is 1, such as 120."
            )
    if None not in given and (missing := [site for site in sites if site not in given]):
        raise UsageError(
            f"--full-scale-db gives no level for {', '.join(missing)}. Add one for each, as "
            f"{missing[0]}=120, or a plain figure for all the rest."
        )
    return {site: float(given[site if site in given else None]) for site in sites}


def _recall_or_make(
    scoring: Scoring, key: str, reuse: bool, detail: bool, workers: Workers, source: Source
) -> Timeline:
    """Every timeline goes into the cache, so that a run with corrections need not score again."""
    file = str(source)
    try:
        before, digest = stamp(file), file_digest(file)
        cache, key = Cache(), cache_key(key, digest)
        with suppress(ValueError):
            if reuse and (entry := cache.get(key)):
                stored = StoredTimeline.model_validate_json(bytes(entry))
                if not detail:
                    return stored.timeline(file)
                if stored.detail:
                    return stored.with_detail(stored.timeline(file), scoring.channel)
        timeline = make_timeline(
            scoring.model,
            file,
            channel=scoring.channel,
            hop=scoring.hop,
            scene_seconds=scoring.scene_seconds,
            tags=scoring.tags,
            detail=detail,
            workers=workers,
        )
    except AudioError as error:
        return Timeline.failed(file, str(error))
    timeline = replace(timeline, digest=digest)
    if stamp(file) == before and (detail or not cache.touch(key)):
        cache.put(key, StoredTimeline.of(timeline).model_dump_json().encode())
    return timeline
