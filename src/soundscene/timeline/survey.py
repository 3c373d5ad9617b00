"""Many recordings as one job: time per scene and per day, the gaps, and what was skipped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from soundscene.timeline.clock import instant, later
from soundscene.timeline.segments import Segment, Timeline

SHORTEST_GAP_SECONDS = 2.0  # Recorders write their start in whole seconds.


class Scene(NamedTuple):
    """What time is counted under. An unfamiliar stretch is not counted as its nearest class."""

    label: str | None
    status: str

    @classmethod
    def of(cls, segment: Segment) -> "Scene":
        return cls(segment.label if segment.status == "ok" else None, segment.status)

    def __str__(self) -> str:
        return self.label or f"({self.status})"


class Gap(NamedTuple):
    start_time: datetime
    end_time: datetime

    @property
    def seconds(self) -> float:
        return instant(self.end_time) - instant(self.start_time)


class Piece(NamedTuple):
    """A segment, or the part of one that lies in one day."""

    timeline: Timeline
    scene: Scene
    start: float  # in the recording
    start_time: datetime
    seconds: float


@dataclass
class Survey:
    timelines: list[Timeline] = field(default_factory=list)  # in clock order, without detail
    gaps_before: dict[str | None, Gap] = field(default_factory=dict)  # by the file that ends each
    reused: int = 0  # files that an earlier run had finished
    _reached: datetime | None = field(default=None, repr=False)

    def add(self, timeline: Timeline) -> Gap | None:
        """Count the next recording, and return the gap before it."""
        self.timelines.append(replace(timeline, detail=None))
        start, end = timeline.start_time, timeline.time_at(timeline.seconds)
        if timeline.error or not (start and end):
            return None
        gap = Gap(self._reached or start, start)
        self._reached = max(gap.start_time, end, key=instant)
        if gap.seconds < SHORTEST_GAP_SECONDS:
            return None
        self.gaps_before[timeline.file] = gap
        return gap

    @property
    def errors(self) -> list[str]:
        """Why each skipped file was skipped."""
        return [timeline.error for timeline in self.timelines if timeline.error]

    @property
    def seconds(self) -> float:
        return sum(timeline.seconds for timeline in self.timelines)

    def by_scene(self) -> dict[Scene, float]:
        """Seconds in each scene, the longest first."""
        heard = (s for timeline in self.timelines if not timeline.error for s in timeline)
        return _totals((Scene.of(segment), segment.end - segment.start) for segment in heard)

    def by_day(self) -> dict[date, dict[Scene, float]]:
        """As `by_scene`, for each day. Recordings without a clock time are in none."""
        days = self.pieces_by_day().items()
        return {day: _totals((p.scene, p.seconds) for p in pieces) for day, pieces in days}

    def pieces_by_day(self) -> dict[date, list[Piece]]:
        days = defaultdict(list)
        for timeline in self.timelines:
            for piece in _pieces(timeline):
                days[piece.start_time.date()].append(piece)
        return dict(sorted(days.items()))


def _totals(amounts: Iterable[tuple[Scene, float]]) -> dict[Scene, float]:
    totals: dict[Scene, float] = defaultdict(float)
    for scene, seconds in amounts:
        totals[scene] += seconds
    return dict(sorted(totals.items(), key=lambda total: -total[1]))


def _pieces(timeline: Timeline) -> Iterator[Piece]:
    if timeline.start_time is None:
        return
    for segment in timeline:
        start = segment.start
        while segment.end - start > 0.001:
            now = later(timeline.start_time, start)
            midnight = datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
            seconds = min(segment.end - start, instant(midnight) - instant(now))
            yield Piece(timeline, Scene.of(segment), start, now, seconds)
            start += seconds
