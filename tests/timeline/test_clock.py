import struct
from datetime import date, datetime

import av
import numpy as np
import pytest

import soundscene
from soundscene.audio import open_audio, read_metadata, write_wav
from soundscene.timeline import Segment, Survey, Timeline
from soundscene.timeline.clock import given_start, parse_zone, recorded_start


def start_of(metadata, name, zone=None):
    time = recorded_start(metadata, name, parse_zone(zone)).time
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
        ("20210521T000000+1000_REC.wav", "2021-05-21T00:00:00+10:00"),
        ("20210521T000000-0330_REC.wav", "2021-05-21T00:00:00-03:30"),
        ("2021-05-21T00:00:00.250+05:45.wav", "2021-05-21T00:00:00+05:45"),
        ("20210521_060000_UTC.wav", "2021-05-21T06:00:00+00:00"),
        ("20210521_060000_UTC-5.wav", "2021-05-21T06:00:00-05:00"),
        ("20210521_060000-0001.wav", "2021-05-21T06:00:00"),
        ("20210521_0900-1000.wav", "2021-05-21T09:00:00"),
        ("20210521_060000Zoo.wav", "2021-05-21T06:00:00"),
        ("20210521_060000_amsterdam.wav", "2021-05-21T06:00:00"),
        ("20210521_060000T.WAV", "2021-05-21T06:00:00"),
        ("5000.201204100002.wav", "2020-12-04T10:00:02"),
        ("671399971.190101000000.wav", "2019-01-01T00:00:00"),
        ("site_201204100002.wav", "2012-04-10T00:02:00"),
        ("site_230504195202.wav", "2023-05-04T19:52:02"),
        ("UNIT_230504_195202.wav", "2023-05-04T19:52:02"),
        ("UNIT_201204_100002.wav", "2020-12-04T10:00:02"),
        ("2024-05-28_101112_000001.wav", "2024-05-28T10:11:12"),
        ("2024_0528_101500_001.mp4", "2024-05-28T10:15:00"),
        ("2025-03-04-site-09:39:34.wav", "2025-03-04T09:39:34"),
        ("2025-03-04-plot 12-09.39.34.wav", "2025-03-04T09:39:34"),
        ("2024-05-28_10h15m07s.wav", "2024-05-28T10:15:07"),
        ("Audio 2024-05-28 at 1.15.07\u202fPM.m4a", "2024-05-28T13:15:07"),
        ("Audio 2024-05-28 at 12.15.07 AM.m4a", "2024-05-28T00:15:07"),
        ("20240528_clip_000123.wav", None),
        ("clip_881204_100002.wav", None),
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
        ("opensoundscape/LOCA_2021_09_24_652_3.wav", "2021-09-24T06:52:00+00:00"),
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


def test_an_offset_in_the_name_is_converted():
    assert start_of({}, "20210521T000000+1000_REC.wav", "UTC") == "2021-05-20T14:00:00+00:00"


def test_the_first_audiomoth_firmware_kept_utc_without_saying_so():
    moth = {"comment": "Recorded at 19:10:00 06/04/2018 by AudioMoth 0FE081F80FE081F0 at gain 2"}
    assert start_of(moth, "5AC7C608.WAV") == "2018-04-06T19:10:00+00:00"


def noise_file(path, seconds=2):
    write_wav(path, np.random.default_rng(0).normal(0, 0.1, seconds * 16_000), 16_000)
    return path


@pytest.mark.parametrize("before_audio", [True, False])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2023-11-17 09:52:00+11:00", "2023-11-17T09:52:00+11:00"),
        ("2023-11-17 09:52:00-4:00", "2023-11-17T09:52:00-04:00"),
        ("2023-11-17T09:52:00.250Z", "2023-11-17T09:52:00.250000+00:00"),
        ("2023-11-17T09:52:00", "2023-11-17T09:52:00"),
        ("unknown", "2020-01-01T00:00:00"),
    ],
)
def test_guano(tmp_path, written, expected, before_audio):
    path = noise_file(tmp_path / "20200101_000000.wav")
    text = f"GUANO|Version: 1.0\r\nNote: café\r\nTimestamp: {written}\r\n".encode()
    chunk = b"guan" + struct.pack("<I", len(text)) + text + bytes(len(text) % 2)
    content = path.read_bytes()[8:]
    at = content.index(b"data") if before_audio else len(content)
    body = content[:at] + chunk + content[at:]
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    assert start_of(read_metadata(path), path.name) == expected


@pytest.mark.parametrize(
    ("name", "created", "android", "zone", "expected"),
    [
        ("2025-08-16-11-07-14", "08-16T11:07:24", True, None, "08-16T11:07:14"),
        ("2025-08-16-11-07-14", "08-16T11:07:24", False, None, "08-16T11:07:14"),
        ("2025-07-13-11-07-14", "08-16T11:07:24", True, None, "07-13T11:07:14"),
        ("2025-07-13-11-07-14", "08-16T11:07:24", True, "+02:00", "07-13T11:07:14+02:00"),
        ("2025-08-16-11-07-14", "08-16T09:07:24", True, "UTC", "08-16T09:07:14+00:00"),
        ("2025-08-16-11-07-14", "08-16T09:07:14", False, "UTC", "08-16T09:07:14+00:00"),
        ("Voice 001", "08-16T11:07:24", True, None, "08-16T11:07:14+00:00"),
        ("Voice 001", "08-16T11:07:24", False, None, "08-16T11:07:24+00:00"),
    ],
)
def test_a_phones_name_and_creation_time(tmp_path, name, created, android, zone, expected):
    path = tmp_path / f"{name}.m4a"
    tags = {"creation_time": f"2025-{created}Z"} | (
        {"com.android.version": "14"} if android else {}
    )
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"}) as container:
        container.metadata.update(tags)
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 80_000), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        container.mux(stream.encode(frame) + stream.encode())
    assert start_of(read_metadata(path), path.name, zone) == f"2025-{expected}"


def berlin(model, folder, *names):
    for name in names:
        noise_file(folder / f"{name}.wav")
    found = list(soundscene.timelines(model, folder, timezone="Europe/Berlin"))
    return [t.start_time.isoformat()[5:] for t in found], [t.warning for t in found]


def test_a_time_that_the_zone_skipped_shows_a_clock_that_did_not_jump(model, tmp_path):
    names = "20240331_013000", "20240331_023000", "20240331_033000", "20241027_023000"
    times, warnings = berlin(model, tmp_path, *names)
    assert times == [
        *("03-31T01:30:00+01:00", "03-31T03:30:00+02:00", "03-31T04:30:00+02:00"),
        "10-27T02:30:00+01:00",
    ]
    assert [bool(warning) for warning in warnings] == [False, True, False, False]
    assert "02:30:00, which Europe/Berlin skipped" in warnings[1]


def test_other_clocks_follow_the_zone_and_an_ambiguous_time_is_named(model, tmp_path):
    names = "20240331_033000", "20241027_023000", "20241027T013000Z"
    times, (spring, ambiguous, zoned) = berlin(model, tmp_path, *names)
    assert times == ["03-31T03:30:00+02:00", "10-27T02:30:00+02:00", "10-27T02:30:00+01:00"]
    assert (spring, zoned) == (None, None)
    assert "20241027_023000.wav begins at 2024-10-27 02:30:00, which is ambiguous" in ambiguous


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
