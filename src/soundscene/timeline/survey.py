"""Many recordings as one job: their sites, their figures, the gaps, and what was skipped."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import NamedTuple

from soundscene.datasets import SpotCheck
from soundscene.errors import UsageError, suggestion
from soundscene.timeline.clock import instant
from soundscene.timeline.figures import Figures, Piece, Scene, figures, pieces_of, site_of
from soundscene.timeline.segments import Timeline

SHORTEST_GAP_SECONDS = 2.0  # Recorders write their start in whole seconds.


class Gap(NamedTuple):
    start_time: datetime
    end_time: datetime

    @property
    def seconds(self) -> float:
        return instant(self.end_time) - instant(self.start_time)


@dataclass
class Survey:
    timelines: list[Timeline] = field(default_factory=list)  # in clock order, without detail
    gaps_before: dict[str | None, Gap] = field(default_factory=dict)  # by the file that ends each
    reused: int = 0  # files that an earlier run had finished
    spot_check: SpotCheck | None = None
    _reached: dict[str, datetime] = field(default_factory=dict, repr=False)

    def add(self, timeline: Timeline) -> Gap | None:
        """Count the next recording, and return the gap since the last one of its site."""
        self.timelines.append(replace(timeline, detail=None))
        start, end, site = (
            timeline.start_time,
            timeline.time_at(timeline.seconds),
            site_of(timeline),
        )
        if timeline.error or not (start and end):
            return None
        gap = Gap(self._reached.get(site, start), start)
        self._reached[site] = max(gap.start_time, end, key=instant)
        if gap.seconds < SHORTEST_GAP_SECONDS:
            return None
        self.gaps_before[timeline.file] = gap
        return gap

    @property
    def sites(self) -> list[str]:
        """Those of which anything could be heard."""
        return sorted({site_of(timeline) for timeline in self.timelines if not timeline.error})

    @property
    def errors(self) -> list[str]:
        """Why each skipped file was skipped."""
        return [timeline.error for timeline in self.timelines if timeline.error]

    @property
    def seconds(self) -> float:
        return sum(timeline.seconds for timeline in self.timelines)

    def at(self, site: str) -> "Survey":
        """The survey of one site."""
        if site not in self.sites:
            raise UsageError(f"There is no site {site}. {suggestion(site, self.sites)}")
        own = Survey()
        for timeline in self.timelines:
            if site_of(timeline) == site:
                own.add(timeline)
        return own

    def figures(self, by: Sequence[str] = ("day", "hour", "scene")) -> list[Figures]:
        """Time and levels for each site, by any of `day`, `weekend`, `hour` and `scene`."""
        keys = [by] if isinstance(by, str) else by
        return figures(self.pieces(), list(dict.fromkeys(["site", *keys])))

    def by_scene(self) -> dict[Scene, float]:
        """Seconds in each scene, the longest first, at all sites together."""
        segments = (s for timeline in self.timelines if not timeline.error for s in timeline)
        return _totals((Scene.of(segment), segment.end - segment.start) for segment in segments)

    def by_day(self) -> dict[date, dict[Scene, float]]:
        """As `by_scene`, for each day. Recordings without a clock time are in none."""
        days = defaultdict(list)
        for piece in self.pieces():
            if day := piece.day:
                days[day].append((piece.scene, piece.seconds))
        return {day: _totals(days[day]) for day in sorted(days)}

    def pieces(self) -> list[Piece]:
        return [piece for timeline in self.timelines for piece in pieces_of(timeline)]


def _totals(amounts: Iterable[tuple[Scene, float]]) -> dict[Scene, float]:
    totals: dict[Scene, float] = defaultdict(float)
    for scene, seconds in amounts:
        totals[scene] += seconds
    return dict(sorted(totals.items(), key=lambda total: -total[1]))
