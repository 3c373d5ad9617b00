"""A recording as a row of scenes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple, overload

import numpy as np

from soundscene.audio.identity import name_of
from soundscene.model import Status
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


@dataclass(frozen=True)
class Detail:
    """What a page shows besides the segments."""

    picture: Picture
    scores: np.ndarray  # (segments, classes)
    times: np.ndarray  # (windows,) the middle of each
    confidence: np.ndarray  # (windows,) each one's score for the label at its middle; 0 if silent


@dataclass(frozen=True)
class Timeline:
    """A sequence of segments that cover the recording from 0 to its end."""

    file: str | None
    segments: tuple[Segment, ...]
    sample_rate: int | None = None
    start_time: datetime | None = None
    clock: str | None = None  # where `start_time` comes from
    warning: str | None = None  # some of the file could not be read, or its start is in doubt
    error: str | None = None  # none of it could: the one segment is `failed`, from 0 to 0
    detail: Detail | None = field(default=None, repr=False, compare=False)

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

    @property
    def seconds(self) -> float:
        return self.segments[-1].end

    def time_at(self, seconds: float) -> datetime | None:
        """The clock time so far into the recording, if its start is known."""
        return self.start_time and later(self.start_time, seconds)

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
