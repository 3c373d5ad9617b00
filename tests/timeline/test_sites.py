import struct
from pathlib import Path

import numpy as np
import pytest

from soundscene.audio import write_wav
from soundscene.timeline import placements

AT_SIX, LATER, NEXT_DAY = "20240528_060000.wav", "20240528_061000.wav", "20240529_060000.wav"


@pytest.fixture
def record(tmp_path):
    def record(name, chunk=b""):
        path = tmp_path / "survey" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_wav(path, np.zeros((1, 80_000), np.float32), 8000)
        body = path.read_bytes()[8:] + chunk
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
        return str(path)

    return record


def chunk(kind, content):
    return kind + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def sites(files):
    found = placements(files)
    return [found[file].site for file in files]


@pytest.mark.parametrize(
    "expected",
    [
        {AT_SIX: "survey", LATER: "survey", "no-clock.wav": "survey"},
        {f"north/{AT_SIX}": "north", f"south/{NEXT_DAY}": "south"},
        {f"20240528/{AT_SIX}": "survey", f"20240529/{NEXT_DAY}": "survey"},
        {f"a/2024/05/28/{AT_SIX}": "a", f"a/2024/05/29/{NEXT_DAY}": "a", f"b/Data/{LATER}": "b"},
        {f"2024-05-28/a/{AT_SIX}": "a", f"2024-05-29/a/{NEXT_DAY}": "a", f"x/b/{LATER}": "x/b"},
        {AT_SIX: "survey", f"more/{LATER}": "survey"},
        {f"ZOOM000{n}/ZOOM000{n}_LR.WAV": "survey" for n in (1, 2, 3)},
        {AT_SIX: "survey", f"other/{AT_SIX}": "other"},
        # One records while the other sleeps.
        {f"N1_{AT_SIX}": "N1", f"S2_{LATER}": "S2", f"N1_{NEXT_DAY}": "N1"},
        {f"dawn_{AT_SIX}": "survey", f"again_{NEXT_DAY}": "survey"},
        {"5000.240528060000.wav": "5000", "5001.240528060000.wav": "5001"},
        {f"202401/{AT_SIX}": "202401", f"202402/{AT_SIX}": "202402"},
        {AT_SIX: "survey", "20240528_060001 copy.wav": "survey (2)", LATER: "survey"},
    ],
)
def test_sites_by_folder_and_name(record, expected):
    assert sites(list(map(record, expected))) == list(expected.values())


def test_sites_by_what_the_files_say(record):
    def audiomoth(day, serial):
        comment = (
            f"Recorded at 06:00:00 {day}/05/2024 (UTC) by AudioMoth {serial} at medium gain.\0"
        )
        return chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment.encode()))

    serials = "24F319055FDF2F57", "248D9B045EC9EE79"
    files = [record(f"{n}.wav", audiomoth(20 + n, serials[n // 2])) for n in range(3)]
    files.append(record("3.wav", chunk(b"guan", b"GUANO|Version: 1.0\nSerial: 7\nSite Name: Pond")))
    assert sites(files) == [serials[0], serials[0], serials[1], "Pond"]
    assert sites(files[:2]) == ["survey", "survey"]


def test_a_clock_that_missed_summer_time_moves_no_other_sites(record):
    names = "a/20240331_033000.wav", "a/20240331_120000.wav", "b/20240331_120000.wav"
    found = placements(map(record, names), "Europe/Helsinki")
    hours = [(Path(file).parent.name, start.time.hour) for file, (_, start) in found.items()]
    assert hours == [("a", 4), ("b", 12), ("a", 13)]
