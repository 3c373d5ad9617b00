"""A recording as a row of scenes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple, overload

import numpy as np

from soundscene.audio.identity import name_of
from soundscene.scores import Status
from soundscene.tabular import Cells, Tabular, prefixed
from soundscene.timeline.clock import Start, later
from soundscene.timeline.picture import Picture


class Segment(NamedTuple):
    """Times are seconds from the recording's start. Silence has no label and no confidence."""

    start: float
    end: float
    label: str | None
    confidence: float | None  # the mean of its windows' scores for the label
    status: Status
    level_db: float | None  # RMS, in dBFS
    laeq_db: float | None = None  # A-weighted: in dBFS, unless the timeline has a `full_scale_db`
    tags: Mapping[str, float] = {}  # what is heard, if that was asked for
    reviewed: bool = False  # the label is a person's


@dataclass(frozen=True)
class Detail:
    """What a page shows besides the segments."""

    picture: Picture
    scores: np.ndarray  # (segments, classes)
    times: np.ndarray  # (windows,) the middle of each
    confidence: np.ndarray  # (windows,) each one's score for the label at its middle; 0 if silent
    levels_db: np.ndarray  # (slices,) the unweighted level of each half second, in dBFS
    slice_seconds: float


@dataclass(frozen=True)
class Timeline(Tabular):
    """A sequence of segments that cover the recording from 0 to its end."""

    file: str | None
    segments: tuple[Segment, ...]
    sample_rate: int | None = None
    start_time: datetime | None = None
    clock: str | None = None  # where `start_time` comes from
    warning: str | None = None  # some of the file could not be read, or its start is in doubt
    error: str | None = None  # none of it could: the one segment is `failed`, from 0 to 0
    detail: Detail | None = field(default=None, repr=False, compare=False)
    # In dB: A-weighted for each 125 ms, and unweighted for each half second.
    levels: np.ndarray | None = field(default=None, repr=False, compare=False)
    rms_levels: np.ndarray | None = field(default=None, repr=False, compare=False)
    full_scale_db: float | None = None  # `levels` and each `laeq_db` have had this added
    site: str | None = field(default=None, compare=False)
    digest: str | None = field(default=None, repr=False, compare=False)  # the file's

    @classmethod
    def failed(cls, file: str, error: str) -> "Timeline":
        return cls(file, (Segment(0.0, 0.0, None, None, "failed", None),), error=error)

    def starting(self, start: Start) -> "Timeline":
        """With this clock time, and any doubt about it in the warning."""
        warning = self.warning or ""
        if start.doubt and start.doubt not in warning:
            subject = "It" if warning else name_of(self.file or "The recording")
            warning = f"{warning} {subject} {start.doubt}".strip()
        return replace(self, start_time=start.time, clock=start.source, warning=warning or None)

    def at_full_scale(self, full_scale_db: float | None) -> "Timeline":
        """With A-weighted levels as sound pressure levels, given that of an RMS of 1."""
        if full_scale_db == self.full_scale_db:
            return self
        gain_db = (full_scale_db or 0) - (self.full_scale_db or 0)
        segments = tuple(
            s if s.laeq_db is None else s._replace(laeq_db=round(s.laeq_db + gain_db, 2))
            for s in self
        )
        levels = None if self.levels is None else self.levels + np.float32(gain_db)
        return replace(self, segments=segments, levels=levels, full_scale_db=full_scale_db)

    @property
    def seconds(self) -> float:
        return self.segments[-1].end

    def time_at(self, seconds: float) -> datetime | None:
        """The clock time so far into the recording, if its start is known."""
        return self.start_time and later(self.start_time, seconds)

    def to_rows(self) -> list[Cells]:
        """One for each segment."""
        return [
            {"file": self.file, **{k: v for k, v in s._asdict().items() if k != "tags"}}
            | {"start_time": self.time_at(s.start), "end_time": self.time_at(s.end)}
            | {"site": self.site, "error": self.error, **prefixed("tag", s.tags)}
            for s in self
        ]

    def __len__(self) -> int:
        return len(self.segments)

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Segment, ...]: ...
    def __getitem__(self, index: int | slice) -> Segment | tuple[Segment, ...]:
        return self.segments[index]
