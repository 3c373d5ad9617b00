"""Time and levels, summed up by site, day, hour and scene."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np

from soundscene.audio.windows import FLOOR_DB
from soundscene.errors import UsageError, suggestion
from soundscene.timeline.levels import Levels, frames_between
from soundscene.timeline.segments import Segment, Timeline
from soundscene.timeline.sites import UNNAMED

KEYS = ("site", "day", "weekend", "hour", "scene")
SATURDAY = 5


class Scene(NamedTuple):
    """What time is counted under. An unfamiliar stretch is not counted as its nearest class."""

    label: str | None
    status: str

    @classmethod
    def of(cls, segment: Segment) -> "Scene":
        if segment.label in ("(silent)", "(unfamiliar)"):  # typed as the pages show them
            return cls(None, segment.label.strip("()"))
        return cls(segment.label if segment.status == "ok" else None, segment.status)

    def __str__(self) -> str:
        return self.label or f"({self.status})"


class Piece(NamedTuple):
    """A segment, or the part of one that lies in one hour of the clock."""

    timeline: Timeline
    segment: Segment
    scene: Scene
    start: float  # in the recording
    seconds: float
    time: datetime | None
    levels: np.ndarray  # of its frames; none for digital silence

    @property
    def site(self) -> str:
        return site_of(self.timeline)

    @property
    def day(self) -> date | None:
        return self.time.date() if self.time else None

    @property
    def weekend(self) -> bool | None:
        return self.time.weekday() >= SATURDAY if self.time else None

    @property
    def hour(self) -> int | None:
        return self.time.hour if self.time else None


class Figures(NamedTuple):
    """One row of a tidy table. A key is None if it was summed over, or there is no clock time."""

    site: str | None
    day: date | None
    weekend: bool | None
    hour: int | None
    scene: str | None  # a label, `(unfamiliar)` or `(silent)`
    seconds: float
    checked_seconds: float  # of those, what a person reviewed
    laeq_db: float | None
    la10_db: float | None
    la50_db: float | None
    la90_db: float | None


def site_of(timeline: Timeline) -> str:
    return timeline.site or UNNAMED


def pieces_of(timeline: Timeline) -> Iterator[Piece]:
    for segment in () if timeline.error else timeline:
        start, levels = segment.start, _measured(timeline, segment)
        while (seconds := segment.end - start) > 0.001:
            if now := timeline.time_at(start):
                past = 60 * now.minute + now.second + now.microsecond / 1e6
                seconds = min(seconds, 3600 - past)
            frames = frames_between(levels, start, start + seconds)
            yield Piece(timeline, segment, Scene.of(segment), start, seconds, now, frames)
            start += seconds


def figures(pieces: Iterable[Piece], by: Sequence[str]) -> list[Figures]:
    """A row for each combination of these keys that was recorded, in their order."""
    if unknown := [key for key in by if key not in KEYS]:
        raise UsageError(f"There are no figures by {unknown[0]}. {suggestion(unknown[0], KEYS)}")
    groups = defaultdict(list)
    for piece in pieces:
        groups[tuple(getattr(piece, key) for key in by)].append(piece)
    in_order = sorted(groups, key=lambda values: [_order(value) for value in values])
    return [_summed(dict(zip(by, values, strict=True)), groups[values]) for values in in_order]


def _measured(timeline: Timeline, segment: Segment) -> np.ndarray:
    """The timeline's levels, unless this is a mute or a gap, where nothing was measured."""
    levels = np.empty(0, np.float32) if timeline.levels is None else timeline.levels
    if segment.status != "silent":
        return levels
    sounding = frames_between(levels, *segment[:2]) > FLOOR_DB + (timeline.full_scale_db or 0) + 1
    return levels if 2 * sounding.sum() > len(sounding) else levels[:0]


def _order(value: Any) -> tuple[bool, Any]:
    return value is None, str(value) if isinstance(value, Scene) else value


def _summed(keys: dict[str, Any], pieces: list[Piece]) -> Figures:
    scene = str(keys["scene"]) if "scene" in keys else None
    return Figures._make(
        (
            *map(keys.get, KEYS[:-1]),
            scene,
            round(sum(piece.seconds for piece in pieces), 3),
            round(sum(piece.seconds * piece.segment.reviewed for piece in pieces), 3),
            *Levels.of(np.concatenate([piece.levels for piece in pieces])),
        )
    )
