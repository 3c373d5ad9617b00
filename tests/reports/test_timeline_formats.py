import csv
import io
import json
from dataclasses import replace
from datetime import datetime

import pytest

import soundscene
from soundscene.reports.timelines import FORMATS
from soundscene.timeline import Segment, Timeline

SEGMENTS = (
    Segment(0.0, 30.0, "cafe/restaurant", 0.9, "ok", -31.25, -40.5),
    Segment(30.0, 45.0, None, None, "silent", -150.0),
    Segment(45.0, 60.0, "=1+1", 0.5, "unfamiliar", -40.0),
    Segment(60.0, 3725.0, '<script>é, "x"', 0.75, "ok", -50.0),
)
LABELLED = [(s.start, s.end, s.label) for s in SEGMENTS if s.label]
GUESSES = [
    (0, 30, "cafe/restaurant (guess)"),
    (45, 60, "=1+1 (guess, unfamiliar)"),
    (60, 3725, '<script>é, "x" (guess)'),
]
WALK = Timeline("=walk.wav", SEGMENTS, 48_000, datetime(2024, 5, 28, 23, 30))


def written(format, *timelines):
    out = io.StringIO()
    write = FORMATS[format](out, [label for *_, label in LABELLED])
    for timeline in timelines or [WALK]:
        write(timeline)
    return out.getvalue()


def test_json_lines_have_clock_times_and_errors_only_where_there_are_any():
    lines = written("jsonl", WALK, Timeline.failed("b.wav", "why")).splitlines()
    first, silent, *_, failed = map(json.loads, lines)
    assert first == {
        "file": "=walk.wav",
        "start": 0,
        "end": 30,
        "label": "cafe/restaurant",
        "confidence": 0.9,
        "status": "ok",
        "level_db": -31.25,
        "laeq_db": -40.5,
        "start_time": "2024-05-28T23:30:00.000",
        "end_time": "2024-05-28T23:30:30.000",
    }
    assert (silent["label"], silent["status"]) == (None, "silent")
    assert (failed["label"], failed["status"], failed["error"]) == (None, "failed", "why")
    assert "start_time" not in failed


def test_a_csv_holds_no_formula_and_only_its_reviewed_rows_are_a_dataset(tmp_path):
    path = tmp_path / "walk.csv"
    path.write_text(written("csv"), encoding="utf-8")
    with pytest.raises(soundscene.DatasetError, match="no reviewed row"):
        soundscene.load_dataset(path)

    header, *rows = written("csv").splitlines()
    assert header == (
        "file,start,end,label,confidence,status,level_db,start_time,end_time,reviewed,laeq_db,digest"
    )
    assert not [cell for row in csv.reader(rows) for cell in row if cell.startswith("=")]
    reviewed = (row.removesuffix(",,") + "yes,," for row in rows[1:])
    path.write_text("\n".join([header, rows[0], *reviewed]), encoding="utf-8")
    clips = soundscene.load_dataset(path).clips
    assert [(c.start, c.end, c.label) for c in clips] == LABELLED[1:]
    assert clips[0].path == str(tmp_path / "=walk.wav")


def test_the_table_shows_control_codes_as_text():
    lines = written("table", replace(WALK, file="a\x1b[2J.wav")).splitlines()
    assert lines[0] == r"a\x1b[2J.wav"
    assert lines[5].split()[:2] == ["0:01:00.0", "1:02:05.0"]
    assert lines[5].endswith("2024-05-28 23:31:00")


def test_crowsetta_reads_audacity_labels(tmp_path):
    from crowsetta.formats.seq import AudSeq

    (tmp_path / "walk.txt").write_text(written("audacity"), encoding="utf-8")
    read = AudSeq.from_file(tmp_path / "walk.txt")
    assert list(zip(read.start_times, read.end_times, read.labels, strict=True)) == GUESSES


def test_crowsetta_reads_a_raven_table(tmp_path):
    from crowsetta.formats.bbox import Raven

    (tmp_path / "walk.txt").write_text(written("raven"), encoding="utf-8")
    boxes = Raven.from_file(tmp_path / "walk.txt").to_bbox()
    assert [(box.onset, box.offset, box.label.lstrip("'")) for box in boxes] == GUESSES
    assert {(box.low_freq, box.high_freq) for box in boxes} == {(0, 24_000)}


@pytest.mark.parametrize("format", ["audacity", "raven"])
def test_a_guess_counts_once_it_is_confirmed_or_changed(tmp_path, format, caplog):
    def spans(text):
        (tmp_path / "walk.txt").write_text(text, encoding="utf-8")
        return [(c.start, c.end, c.label) for c in soundscene.load_dataset(tmp_path).clips]

    (tmp_path / "walk.wav").touch()
    text = written(format)
    with pytest.raises(soundscene.DatasetError, match="all 3 labels are a model's own guesses"):
        spans(text)
    assert spans(text.replace("cafe/restaurant (guess)", "park")) == [(0, 30, "park")]
    assert "2 labels are a model's own guesses" in caplog.text
    confirmed = text.replace(" (guess)", "")
    assert spans(confirmed) == [LABELLED[0], LABELLED[2]]
    assert spans(confirmed.replace(" (guess, unfamiliar)", "")) == LABELLED


@pytest.mark.parametrize(
    "text",
    [
        "0.000000\t30.000000\tpark\n",
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
        "Annotation\tConfidence\tStatus\tLevel (dBFS)\n"
        "1\tSpectrogram 1\t1\t0.000000\t30.000000\t0.0\t24000.0\tpark\t0.9000\tok\t-31.2\n",
    ],
)
def test_label_files_of_version_0_1_open(tmp_path, text):
    (tmp_path / "walk.wav").touch()
    (tmp_path / "walk.txt").write_text(text)
    assert [(c.end, c.label) for c in soundscene.load_dataset(tmp_path).clips] == [(30, "park")]
