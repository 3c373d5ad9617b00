"""What the report draws for each site: its figures, laid out as calendars and charts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from soundscene.timeline.figures import SATURDAY, Figures, Piece, figures

HOURS = range(24)
MOST_EMPTY_DAYS = 3  # in a row; more are one line of the calendar
TAGS_SHOWN = 4


class Hour(NamedTuple):
    total: Figures
    shares: dict[str, float]  # of the time that was recorded, the largest first


@dataclass(frozen=True)
class SiteCharts:
    name: str
    full_scale_db: float | None
    total: Figures
    scenes: dict[str, Figures]  # the longest first
    tags: dict[str, list[str]]  # for each scene
    days: dict[date, dict[int, Hour]]
    week: dict[bool, dict[int, Hour]]  # weekdays under False, and weekends under True
    hours: dict[int, Figures]  # over all days

    @classmethod
    def of(cls, name: str, pieces: Sequence[Piece]) -> "SiteCharts":
        scenes = sorted(figures(pieces, ["scene"]), key=lambda row: -row.seconds)
        timed = [piece for piece in pieces if piece.time]
        return cls(
            name,
            pieces[0].timeline.full_scale_db,
            figures(pieces, [])[0],
            {str(row.scene): row for row in scenes},
            _tags(pieces),
            _hours_by(timed, "day"),
            _hours_by(timed, "weekend"),
            {row.hour or 0: row for row in figures(timed, ["hour"])},
        )

    def count_days(self, weekend: bool) -> int:
        return sum((day.weekday() >= SATURDAY) == weekend for day in self.days)

    @property
    def extreme_hours(self) -> tuple[Figures, Figures] | tuple[None, None]:
        """The hours of the day with the highest LAeq and the lowest, if two were measured."""
        measured = (row for row in self.hours.values() if row.laeq_db is not None)
        rising = sorted(measured, key=lambda row: row.laeq_db or 0)
        return (rising[-1], rising[0]) if len(rising) > 1 else (None, None)


class LevelScale(NamedTuple):
    """One for all sites, so that they can be compared by eye."""

    low: int
    high: int

    @classmethod
    def around(cls, levels: Iterable[float | None], step: int) -> "LevelScale":
        known = [level for level in levels if level is not None] or [0]
        low = step * math.floor(min(known) / step)
        return cls(low, max(step * math.ceil(max(known) / step), low + 2 * step))

    def share(self, level: float) -> float:
        return round((level - self.low) / (self.high - self.low), 3)

    @property
    def ticks(self) -> range:
        return range(self.low, self.high + 1, 10 * math.ceil((self.high - self.low) / 60))


def calendar_rows(site: SiteCharts, sites: Sequence[SiteCharts]) -> list[date | int]:
    """Its days, with a number in place of so many empty ones. Sites that ran together line up."""
    shared = {day for each in sites for day in each.days}
    days = sorted(shared if len(shared) <= 2 * len(site.days) + MOST_EMPTY_DAYS else site.days)
    rows: list[date | int] = [*days[:1]]
    for day, following in pairwise(days):
        empty = (following - day).days - 1
        if empty > MOST_EMPTY_DAYS:
            rows += [empty, following]
        else:
            rows += [day + timedelta(days=later + 1) for later in range(empty + 1)]
    return rows


def scene_codes(scenes: Iterable[str]) -> dict[str, str]:
    """Two letters for each, which tell scenes apart where colour does not."""
    codes = {"(unfamiliar)": "?", "(silent)": "–"}
    for number, scene in enumerate(sorted(set(scenes) - codes.keys()), 1):
        words = ["".join(run) for is_word, run in groupby(scene, str.isalnum) if is_word]
        letters = "".join(words).lower()
        seconds = [*(word[0].lower() for word in words[1:]), *letters[1:], ""]
        wanted = (letters[:1].upper() + second for second in seconds if letters)
        codes[scene] = next((code for code in wanted if code not in codes.values()), f"#{number}")
    return codes


def _hours_by(pieces: Sequence[Piece], key: str) -> dict[Any, dict[int, Hour]]:
    seconds: dict[tuple[Any, Any], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for piece in pieces:
        seconds[getattr(piece, key), piece.hour][str(piece.scene)] += piece.seconds
    hours: dict[Any, dict[int, Hour]] = defaultdict(dict)
    for row in figures(pieces, [key, "hour"]):
        longest = sorted(seconds[getattr(row, key), row.hour].items(), key=lambda pair: -pair[1])
        shares = {scene: time / row.seconds for scene, time in longest}
        hours[getattr(row, key)][row.hour or 0] = Hour(row, shares)
    return dict(hours)


def _tags(pieces: Sequence[Piece]) -> dict[str, list[str]]:
    sums: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for piece in pieces:
        for tag, probability in piece.segment.tags.items():
            sums[str(piece.scene)][tag] += probability * piece.seconds
    return {
        scene: sorted(own, key=own.__getitem__, reverse=True)[:TAGS_SHOWN]
        for scene, own in sums.items()
    }
