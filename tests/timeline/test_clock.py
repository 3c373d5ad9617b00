from datetime import date, datetime

import pytest

from soundscene.audio import open_audio
from soundscene.timeline import Segment, Survey, Timeline
from soundscene.timeline.clock import given_start, parse_zone, recorded_start


def start_of(metadata, name, zone=None):
    time, _ = recorded_start(metadata, name, parse_zone(zone))
    return time and time.isoformat()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20240528_101500.WAV", "2024-05-28T10:15:00"),
        ("S4A01234_20240528$101500.wav", "2024-05-28T10:15:00"),
        ("12345678_20240528_101500.wav", "2024-05-28T10:15:00"),
        ("PXL_20240528_101500123.mp4", "2024-05-28T10:15:00"),
        ("Audio 2024-05-28 at 10.15.07.opus", "2024-05-28T10:15:07"),
        ("site 2024-05-28_10-15.flac", "2024-05-28T10:15:00"),
        ("20240528T101500Z.flac", "2024-05-28T10:15:00+00:00"),
        ("2024-05-28.wav", None),
        ("20241328_101500.wav", None),
        ("19700101_000012.WAV", None),
        ("20240528_101500/ZOOM0001.WAV", None),
    ],
)
def test_file_names(name, expected):
    assert start_of({}, name) == expected


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("opensoundscape/metadata.wav", "2020-04-04T10:25:00+00:00"),
        ("wavinfo/STE-000.wav", "2023-11-05T17:54:35"),
        ("wavinfo/Sr001-2C-01_01.WAV", "2019-01-01T13:37:40"),
        ("music-metadata/Apple  voice memo.m4a", "2021-01-02T17:42:46+00:00"),
        ("wavinfo/new_camera bumb 1.wav", None),
    ],
)
def test_real_recorders(real_data, file, expected):
    with open_audio(real_data / "formats" / file) as recording:
        assert start_of(recording.metadata, file) == expected


def test_a_zone_converts_times_that_have_one_and_is_given_to_those_that_do_not():
    moth = {"comment": "Recorded at 10:25:00 04/07/2020 (UTC-3:30) by AudioMoth 24526B065D325963"}
    name = "20200101_000000.WAV"
    assert start_of(moth, name) == "2020-07-04T10:25:00-03:30"
    assert start_of(moth, name, "Europe/Helsinki") == "2020-07-04T16:55:00+03:00"
    assert start_of({}, name, "Europe/Helsinki") == "2020-01-01T00:00:00+02:00"
    assert start_of({}, name, "-05:00") == "2020-01-01T00:00:00-05:00"


def test_a_clock_that_was_never_set_gives_way_to_the_name():
    unset = {"creation_time": "1904-01-01T00:00:00.000000Z"}
    assert start_of(unset, "20240528_101500.m4a") == "2024-05-28T10:15:00"


def recording(file, start, hours, status="ok", zone=None):
    segment = Segment(0, 3600 * hours, "park", 0.9, status, -30)
    return Timeline(file, (segment,), start_time=given_start(start, parse_zone(zone)).time)


def test_days_end_at_local_midnight_even_when_the_clocks_change():
    timeline = recording("a", "2024-03-30T22:00", 26, zone="Europe/Helsinki")
    survey = Survey()
    survey.add(timeline)
    hours = {day: sum(totals.values()) / 3600 for day, totals in survey.by_day().items()}
    assert hours == {date(2024, 3, 30): 2, date(2024, 3, 31): 23, date(2024, 4, 1): 1}
    assert timeline.time_at(timeline.seconds).isoformat() == "2024-04-01T01:00:00+03:00"


def test_a_gap_is_time_that_no_recording_covers():
    survey = Survey()
    survey.add(recording("long", "2024-05-28T06:00", 3))
    survey.add(recording("inside", "2024-05-28T07:00", 1, "unfamiliar"))
    survey.add(recording("next", "2024-05-28T09:00:01", 1))
    survey.add(recording("late", "2024-05-28T12:00", 1))
    gap = datetime(2024, 5, 28, 10, 0, 1), datetime(2024, 5, 28, 12)
    assert survey.gaps_before == {"late": gap}
    assert {str(k): v / 3600 for k, v in survey.by_scene().items()} == {
        "park": 5,
        "(unfamiliar)": 1,
    }
