from pathlib import Path

import pandas as pd
import pytest

import soundscene


@pytest.fixture
def frame(scenes, monkeypatch):
    monkeypatch.chdir(scenes)
    return pd.read_csv("meta.csv")


def test_a_frame_is_the_table_that_it_was_read_from(frame):
    clips = soundscene.load_dataset("meta.csv").clips
    dressed = frame.assign(filename=frame["filename"].map(Path)).astype({"split": "category"})
    for data in frame, frame.set_index("filename"), dressed, [frame[:9], frame[9:]]:
        assert soundscene.load_dataset(data).clips == clips
    assert soundscene.check(frame[:20].assign(audio=1), threads=1).unlabelled == []


def test_missing_values_are_empty_cells(frame):
    frame = frame[5:8].assign(fold=[1, None, 2], device=[7, 8, None])
    clips = soundscene.load_dataset(frame).clips
    assert [(clip.fold, clip.device) for clip in clips] == [(1, "7"), (None, "8"), (2, None)]
    with pytest.raises(soundscene.DatasetError, match="DataFrame, row 1: it has no label"):
        soundscene.load_dataset(frame.assign(scene_label=["a", None, "b"]))
    with pytest.raises(soundscene.DatasetError, match="DataFrame has no label column"):
        soundscene.load_dataset(frame.drop(columns="scene_label"))
    with pytest.raises(soundscene.DatasetError, match="DataFrame has a header but no rows"):
        soundscene.load_dataset(frame[:0])
