"""Recordings that shaped the model are left out, wherever they lie and however they are saved."""

import subprocess

import numpy as np
import pytest

import soundscene
from soundscene import DatasetError
from soundscene.audio import Window, write_wav
from soundscene.audio.landmarks import LandmarkIndex, find_landmarks
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise, synthesise_walk


@pytest.fixture(scope="module")
def walked(made_once):
    def make(folder):
        folder.mkdir()
        write_wav(
            folder / "walk.wav", synthesise_walk([("rain", 40), ("street", 40)], 80), SAMPLE_RATE
        )
        (folder / "spans.csv").write_text(
            "file,start,end,label\nwalk.wav,12,22,rain\nwalk.wav,45,65,street"
        )
        soundscene.train(folder / "spans.csv", folder / "model", system="statistics", threads=1)

    return made_once("walked", make)


@pytest.mark.parametrize(
    ("name", "options", "span"),
    [
        ("walk.flac", [], "12.3,21.9,rain"),
        ("walk.flac", [], "25,35,rain"),
        ("walk.mp3", ["-ar", "44100"], "66,78,street"),
        ("trimmed.m4a", ["-ss", "30.77", "-ac", "1"], "17,29,street"),
    ],
)
def test_a_copy_with_other_spans_is_left_out(name, options, span, walked, tmp_path):
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", walked / "walk.wav", *options, tmp_path / name], check=True
    )
    write_wav(tmp_path / "new.wav", synthesise("rain", 99, 0, 10), SAMPLE_RATE)
    (tmp_path / "test.csv").write_text(f"file,start,end,label\n{name},{span}\nnew.wav,0,10,rain")
    evaluation = soundscene.evaluate(walked / "model", tmp_path / "test.csv")
    assert (evaluation.left_out, [o.clip.name for o in evaluation.outcomes]) == (1, ["new.wav"])


def test_two_clocks_are_two_recordings():
    def ticking(seed):
        noise = np.random.default_rng(seed).standard_normal(10 * SAMPLE_RATE)
        envelope = 0.01 + np.exp(-((np.arange(len(noise)) + 999 * seed) % 3000) / 30)
        return find_landmarks(
            Window((noise * envelope)[None].astype(np.float32), SAMPLE_RATE, 0, 10)
        )

    assert len(ticking(1)) > 4 * 40
    assert not LandmarkIndex([ticking(1)]).knows(ticking(2))


@pytest.mark.slow
def test_no_two_real_recordings_are_taken_for_one(real_data, tmp_path):
    from soundscene.audio import cut_windows, open_audio

    landmarks = []
    for path in sorted((real_data / "scenes" / "audio").iterdir()):
        with open_audio(path) as recording:
            landmarks.append(find_landmarks(next(cut_windows(recording, 10))))
    index = LandmarkIndex(landmarks[::2])
    assert [index.knows(each) for each in landmarks] == [True, False] * 203


def june(folder, **columns):
    rows = [",".join(["file", "label", "identifier", *columns])]
    for scene, place in (("forest", "forest-0"), ("rain", "Rain-1"), ("street", "street-99")):
        write_wav(folder / f"{scene}.wav", synthesise(scene, 77, 0, 2), SAMPLE_RATE)
        rows.append(",".join([f"{scene}.wav", scene, place, *columns.values()]))
    (folder / "meta.csv").write_text("\n".join(rows))
    return folder


def test_equal_identifiers_are_one_place_unless_the_table_says_otherwise(pretrained, tmp_path):
    evaluation = soundscene.evaluate(pretrained, june(tmp_path))
    assert (evaluation.left_out, evaluation.clips) == (2, 1)
    assert soundscene.evaluate(pretrained, june(tmp_path, identifier_scope="june")).clips == 3


def test_the_way_out_is_named(pretrained, tmp_path):
    table = june(tmp_path) / "meta.csv"
    table.write_text(table.read_text().replace("street-99", "street-2"))
    with pytest.raises(DatasetError, match="identifier_scope"):
        soundscene.evaluate(pretrained, tmp_path)


def test_the_figure_says_how_many_clips_could_not_be_read(pretrained, tmp_path, cli):
    june(tmp_path, identifier_scope="june")
    for scene in ("forest", "rain"):
        (tmp_path / f"{scene}.wav").write_text("no audio")
    lines = cli("evaluate", pretrained.folder, tmp_path, status=1).stdout.splitlines()
    assert ["Unreadable", "(not", "counted)", "2"] in [line.split() for line in lines]
