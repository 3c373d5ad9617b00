"""From files of known scenes and levels to every output."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from xxhash import xxh3_128_hexdigest

import soundscene
from soundscene import Model, UsageError, write_timelines
from soundscene.audio import file_digest, write_wav
from soundscene.workflows import timeline_folder
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

NORTH, SOUTH = "card/north/20240330_235957.wav", "card/south/20240330_235957.wav"
SOUNDS = {NORTH: synthesise("rain", 1, 0, 6), SOUTH: synthesise("street", 1, 0, 6)}


@pytest.fixture(autouse=True)
def _card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, samples in SOUNDS.items():
        Path(name).parent.mkdir(parents=True)
        write_wav(name, samples, SAMPLE_RATE)
    Path("mine.csv").write_text(
        "file,start,end,label,reviewed,digest,spot_check\n"
        f"{Path(NORTH).name},0,2,harbour,yes,{file_digest(NORTH)},wrong\n"
    )


@pytest.fixture
def model(model):
    """Nothing is unfamiliar to it. The made-up sounds lie near the limit."""
    return model.changed(
        calibration=model.spec.calibration.model_copy(update={"unfamiliar_above": 9})
    )


@pytest.fixture
def stop_scoring(monkeypatch):
    return lambda: monkeypatch.setattr(Model, "score_window", None)


def laeq_db(file, start, end):
    """By the standard's formula, on the spectrum of the whole stretch."""
    samples = SOUNDS[file][:, start * SAMPLE_RATE : end * SAMPLE_RATE]
    f2 = np.fft.fftfreq(samples.shape[1], 1 / SAMPLE_RATE) ** 2
    gain = 12194**2 * f2**2 / (f2 + 20.6**2) / (f2 + 12194**2)
    gain /= np.sqrt((f2 + 107.7**2) * (f2 + 737.9**2))
    powers = np.abs(np.fft.fft(samples, norm="forward") * gain) ** 2
    return 2.0 + 10 * np.log10(powers.sum(axis=1).mean())


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_gives_figures_with_corrections_and_each_sites_scale(cli, model):
    model_folder = model.save("model").folder
    scales = "--full-scale-db", "north=110", "--full-scale-db", "100"
    said = cli("timeline", model_folder, "card", "--out", "out", "--reviewed", "mine.csv", *scales)
    expected = [
        ("north", "2024-03-30", "23", "harbour", 2, 2, 110 + laeq_db(NORTH, 0, 2)),
        ("north", "2024-03-30", "23", "rain", 1, 0, 110 + laeq_db(NORTH, 2, 3)),
        ("north", "2024-03-31", "0", "rain", 3, 0, 110 + laeq_db(NORTH, 3, 6)),
        ("south", "2024-03-30", "23", "street", 3, 0, 100 + laeq_db(SOUTH, 0, 3)),
        ("south", "2024-03-31", "0", "street", 3, 0, 100 + laeq_db(SOUTH, 3, 6)),
    ]
    for row, wanted in zip(rows("out/figures.csv"), expected, strict=True):
        cells = list(row.values())
        assert (*cells[:4], row["unit"]) == (*wanted[:4], "dB SPL")
        assert list(map(float, cells[4:7])) == pytest.approx(wanted[4:], abs=0.15)
    assert "A person checked 0:00:02, which is 16.7% of the time." in said.stderr
    assert "right about 0 of 1" in said.stderr
    assert "Site south" in said.stderr
    refused = cli("timeline", model_folder, "card", "--full-scale-db", "loud", status=2)
    assert "north=120.5" in refused.stderr


@pytest.mark.parametrize(
    ("format", "result", "mark"),
    [
        ("html", ".html", "harbour"),
        ("csv", ".csv", ",yes,"),
        ("jsonl", ".jsonl", '"reviewed": true'),
        ("table", ".table", "reviewed"),
        ("audacity", ".txt", "2.000000\tharbour\n"),
        ("raven", ".Table.1.selections.txt", "\tharbour\t"),
    ],
)
def test_corrections_reach_every_output_without_the_model(
    model, stop_scoring, format, result, mark
):
    first = write_timelines(model, "card", "out", format=format)
    north, south = (Path("out", file[5:-4] + result) for file in SOUNDS)
    before, untouched = north.read_text(), south.stat().st_mtime_ns
    stop_scoring()
    survey = write_timelines(model, "card", "out", format=format, reviewed="mine.csv")
    assert mark in north.read_text()
    assert north.read_text() != before
    assert south.stat().st_mtime_ns == untouched
    assert [s.laeq_db for s in survey.timelines[0]] == pytest.approx(
        [laeq_db(NORTH, 0, 2), laeq_db(NORTH, 2, 6)], abs=0.15
    )
    write_timelines(model, NORTH, "one", format=format, reviewed="mine.csv")
    assert mark in Path("one").read_text()
    assert write_timelines(model, "card", "out", format=format).figures() == first.figures()
    assert north.read_text() == before


@pytest.mark.parametrize("format", ["html", "csv", "jsonl", "table"])
@pytest.mark.parametrize("sound", [True, False])
def test_nothing_that_is_saved_holds_a_path_or_the_users_name(
    model, tmp_path, monkeypatch, format, sound
):
    monkeypatch.setenv("LOGNAME", "alice")
    Path("media/alice").mkdir(parents=True)
    card = Path("card").rename(tmp_path / "media/alice/card")
    (card / "broken.wav").write_text("not audio")
    (card / "cut.wav").write_bytes(next(card.glob("north/*")).read_bytes()[:200_000])
    (out := tmp_path / "home/alice/out").mkdir(parents=True)
    (out / "south").mkdir()
    (out / f"{SOUTH[5:-4]}.{format}").write_text("mine")
    survey = write_timelines(model, card, out, format=format, sound=sound)
    assert (len(survey.errors), sum(bool(t.warning) for t in survey.timelines)) == (2, 1)
    one = card / "cut.wav" if format == "html" else card
    write_timelines(model, one, out / f"all.{format}", sound=sound)
    telling = [
        path.parent.relative_to(out).as_posix()
        for path in out.rglob("*.*")
        if path.is_file() and any(word in path.read_text() for word in ("alice", tmp_path.name))
    ]
    assert set(telling) == ({".soundscene/audio"} if sound else set())
    if format == "html":
        assert ("data:audio" in (out / "all.html").read_text()) == sound
    if format == "csv":
        table = out / "all.csv"
        table.write_text(table.read_text().replace("00:00:03.000,", "00:00:03.000,yes"))
        assert soundscene.load_dataset(table).classes == ("rain", "street")


def test_a_folder_of_version_0_1_is_brought_up_to_date_but_for_what_a_person_changed(model):
    Path("out/.soundscene").mkdir(parents=True)
    for file in SOUNDS:
        name, content = f"{file[5:-4]}.txt", b"0.000000\t6.000000\tpark\n"
        Path("out", name).parent.mkdir()
        Path("out", name).write_bytes(content if file == NORTH else b"0\t6\tmine\n")
        record = {
            "settings": "0" * 32,
            "audio_stamp": [1, 2, 3],
            "audio_digest": file_digest(file),
            "result_digest": xxh3_128_hexdigest(content),
            "segments": [[0.0, 6.0, "park", 0.9, "ok", -30.0]],
            "sample_rate": SAMPLE_RATE,
            "warning": None,
        }
        Path(f"out/.soundscene/{xxh3_128_hexdigest(name.encode())}.json").write_text(
            json.dumps(record)
        )
    survey = write_timelines(model, "card", "out", format="audacity")
    assert [row.seconds for row in survey.figures([]) if row.laeq_db] == [6, 6]
    assert [Path(f"out/{file[5:-4]}.txt").read_text().split()[2] for file in SOUNDS] == [
        *("rain", "mine")
    ]


def test_figures_that_a_person_changed_are_kept(model):
    for _ in range(2):
        write_timelines(model, "card", "out", format="csv")
    assert not Path("out/figures-2.csv").exists()
    Path("out/figures.csv").write_text("mine")
    write_timelines(model, "card", "out", format="csv", overwrite=True)
    assert Path("out/figures.csv").read_text() == "mine"
    assert len(rows("out/figures-2.csv")) == 4


def test_a_given_start_is_each_sites(model):
    found = soundscene.timelines(model, "card", start="2024-05-28T10:00")
    assert [(t.site, str(t.start_time)[11:]) for t in found] == [
        *(("north", "10:00:00"), ("south", "10:00:00"))
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"full_scale_db": {"nort": 100}}, "Did you mean north"),
        ({"full_scale_db": {"north": 100}}, "no level for south"),
        ({"full_scale_db": float("nan")}, "cannot be nan"),
        ({"tags": 3}, "has no tags"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_written(model, options, message):
    with pytest.raises(UsageError, match=message):
        write_timelines(model, "card", "out", **options)
    assert not Path("out").exists()


def test_tags_are_those_of_predict_in_every_format(pretrained):
    [segment] = pretrained.timeline(NORTH, tags=3, hop=pretrained.window_seconds)
    assert segment.tags == pytest.approx(pretrained.predict(NORTH, tags=3).tags, abs=0.001)
    for format in "table", "csv", "jsonl", "audacity", "raven":
        [timeline] = write_timelines(pretrained, NORTH, format, format=format, tags=1).timelines
        [tag] = timeline[0].tags
        assert tag in Path(format).read_text()
    for format in "audacity", "raven":
        Path(NORTH).with_suffix(".txt").write_text(Path(format).read_text().replace(" (guess)", ""))
        assert soundscene.load_dataset("card").classes == (timeline[0].label,)
    [tag] = write_timelines(pretrained, NORTH, "out/", tags=1).timelines[0][0].tags
    assert f"<dd>{tag}</dd>" in Path("out/index.html").read_text()


def test_a_survey_that_was_moved_is_corrected_without_the_model(model, stop_scoring, monkeypatch):
    write_timelines(model, "card", "out", format="csv", sound=False)
    Path("there").mkdir()
    Path("card").rename("there/card")
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(Path("empty").absolute()))
    stop_scoring()
    write_timelines(model, "there/card", "out", format="csv", sound=False, reviewed="mine.csv")
    north, south = (rows(f"out/{file[5:-4]}.csv")[0] for file in SOUNDS)
    assert (north["label"], south["file"]) == ("harbour", f"../../there/{SOUTH}")


def test_another_recorders_file_of_the_same_name_and_stamp_is_not_finished(model, monkeypatch):
    monkeypatch.setattr(timeline_folder, "stamp", lambda _: [1, 2, 3])
    write_timelines(model, "card/north", "out", format="csv")
    with pytest.raises(UsageError, match="before its recording changed"):
        write_timelines(model, "card/south", "out", format="csv")
