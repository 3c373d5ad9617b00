"""A made-up survey's figures against a count of every frame, one by one."""

import csv
import io
import math
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from soundscene import UsageError
from soundscene.reports.figures import figures_csv
from soundscene.timeline import Segment, Survey, Timeline, corrected

HELSINKI = ZoneInfo("Europe/Helsinki")
# Nights from Saturday to Sunday: 03:00 is skipped in March, and comes twice in October.
EVENINGS = [datetime(2024, 3, 30, 21, 29, 30, tzinfo=UTC), datetime(2024, 10, 26, 21, tzinfo=UTC)]


def recording(site, began, seconds, rng):
    edges = [0, *sorted(rng.choice(range(1, seconds), 3, replace=False).tolist()), seconds]
    segments = tuple(
        Segment(*span, str(rng.choice(["bus", "park"])), 0.9, "ok", -30, reviewed=span[0] == 0)
        for span in pairwise(edges)
    )
    levels = rng.normal(-50, 8, 8 * seconds).astype(np.float32)
    start = began.astimezone(HELSINKI)
    return Timeline(f"{site}/{began}", segments, 8000, start, levels=levels, site=site)


@pytest.fixture(scope="module")
def survey():
    """North records one minute in ten; south for 50 minutes on end, with an hour lost."""
    rng, survey = np.random.default_rng(0), Survey()
    for evening in [EVENINGS[0] - timedelta(days=1), *EVENINGS]:
        for minutes in range(0, 300, 10):
            began = evening + timedelta(minutes=minutes)
            survey.add(recording("north", began, 60, rng))
            if minutes in (0, 160, 210) and evening in EVENINGS:
                survey.add(recording("south", began, 3000, rng))
    return survey


@pytest.fixture(scope="module")
def frames(survey):
    found = []
    for timeline in survey.timelines:
        for number, level in enumerate(timeline.levels.tolist()):
            at = (number + 0.5) / 8
            now = datetime.fromtimestamp(timeline.start_time.timestamp() + at, HELSINKI)
            segment = next(segment for segment in timeline if at < segment.end)
            keys = {"site": timeline.site, "day": now.date(), "hour": now.hour}
            keys |= {"weekend": now.isoweekday() > 5, "scene": segment.label}
            found.append((keys, level, segment.reviewed))
    return found


@pytest.mark.parametrize(
    "by", [(), ("scene",), ("hour",), ("weekend", "hour", "scene"), ("day", "hour", "scene")]
)
def test_every_figure(survey, frames, by):
    groups = defaultdict(list)
    for keys, *frame in frames:
        groups[tuple(keys[key] for key in ("site", *by))].append(frame)
    rows = survey.figures(by)
    assert [tuple(getattr(row, key) for key in ("site", *by)) for row in rows] == sorted(groups)
    for row, key in zip(rows, sorted(groups), strict=True):
        levels, reviewed = np.array(groups[key]).T
        laeq_db = 10 * math.log10(np.mean(10 ** (levels / 10)))
        expected = len(levels) / 8, sum(reviewed) / 8, laeq_db, *np.percentile(levels, [90, 50, 10])
        assert row[5:] == pytest.approx(expected, abs=0.006)


def test_the_hours_around_a_change_of_the_clocks(survey):
    seconds = {(r.day, r.hour): r.seconds for r in survey.at("north").figures(["day", "hour"])}
    spring, autumn = date(2024, 3, 31), date(2024, 10, 27)
    assert seconds[date(2024, 3, 30), 23] == 3 * 60 + 30
    assert [seconds.get((spring, hour)) for hour in (0, 2, 3, 4)] == [360, 360, None, 360]
    assert [seconds[autumn, hour] for hour in (2, 3)] == [360, 720]


def test_gaps_are_each_sites_own(survey):
    def gaps(site):
        return [round(g.seconds) for f, g in survey.gaps_before.items() if f.startswith(site)]

    assert gaps("north")[:29] == [540] * 29
    assert gaps("south")[::2] == [6600, 6600]


def test_the_table_has_the_same_figures(survey):
    rows = list(csv.DictReader(io.StringIO(figures_csv(survey))))
    for row, figures in zip(rows, survey.figures(), strict=True):
        assert (row["site"], row["day"], row["unit"]) == (figures.site, str(figures.day), "dBFS")
        assert (int(row["hour"]), row["scene"]) == (figures.hour, figures.scene)
        assert tuple(float(row[name]) for name in figures._fields[5:]) == figures[5:]


def test_wrong_names_are_refused(survey):
    with pytest.raises(UsageError, match="Did you mean hour"):
        survey.figures("hours")
    with pytest.raises(UsageError, match="Did you mean north"):
        survey.at("North")


WALK = Timeline(
    "walk.wav",
    (
        Segment(0.0, 10.0, "bus", 0.9, "ok", -22.97, -32.97, {"Bus": 0.5}),
        Segment(10.0, 20.0, "park", 0.6, "unfamiliar", -50.0, -60.0),
        Segment(20.0, 30.0, None, None, "silent", -150.0, -150.0),
    ),
    8000,
    levels=np.repeat(np.float32([-30, -50, -60, -150]), [40, 40, 80, 80]),
    rms_levels=np.repeat(np.float32([-20, -40, -50, -150]), [10, 10, 20, 20]),
)


@pytest.mark.parametrize("full_scale_db", [None, 110])
def test_digital_silence_is_time_without_a_level_and_needs_no_clock(full_scale_db):
    survey, gain = Survey(), full_scale_db or 0
    survey.add(WALK.at_full_scale(full_scale_db))
    assert [(r.scene, r.day, r.seconds, r.la90_db) for r in survey.figures()] == [
        ("(silent)", None, 10, None),
        ("(unfamiliar)", None, 10, gain - 60),
        ("bus", None, 10, gain - 50),
    ]
    assert survey.figures([])[0].la90_db == gain - 60


def test_a_correction_cuts_segments_which_then_have_their_own_levels():
    found = corrected(WALK, [(5, 15, "tram"), (20.01, math.inf, None)])
    assert [(*s[:7], s.reviewed) for s in found] == [
        (0, 5, "bus", 0.9, "ok", -20, -30, False),
        (5, 15, "tram", None, "ok", -42.6, -52.6, True),
        (15, 20, "park", 0.6, "unfamiliar", -50, -60, False),
        (20, 30, None, None, "silent", -150, -150, True),
    ]
    assert found[0].tags == {"Bus": 0.5}


def test_a_later_span_wins_and_one_past_the_end_is_nothing():
    found = corrected(WALK, [(0, 20, "park"), (4, 6, "bus"), (40, 50, "tram")])
    assert [s[:3] for s in found] == [
        (0, 4, "park"),
        (4, 6, "bus"),
        (6, 20, "park"),
        (20, 30, None),
    ]


def test_a_scene_typed_as_silence_is_shown_is_counted_with_it():
    survey, parts = Survey(), [(0, 3, "(silent)", 1, "ok", 0), (3, 4, None, None, "silent", 0)]
    survey.add(Timeline("a.wav", tuple(Segment(*part) for part in parts), 8000))
    assert [(row.scene, row.seconds) for row in survey.figures("scene")] == [("(silent)", 4)]
