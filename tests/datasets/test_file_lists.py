import pandas as pd
import pytest

import soundscene
from soundscene.datasets import with_listed_files

NAMES = ["audio/b.wav", "audio/a.wav"]


@pytest.fixture(autouse=True)
def _dataset(tmp_path, monkeypatch):
    for folder in "audio", "evaluation_setup":
        (tmp_path / "set" / folder).mkdir(parents=True)
    for name in NAMES:
        (tmp_path / "set" / name).touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("meta.csv", "label;file\nbus;audio/b.wav\n;audio\\a.wav\nbus;audio/b.wav\n"),
        ("evaluation_setup/fold1_test.csv", "filename\naudio/b.wav\naudio/a.wav\n"),
        ("list.csv", "file,\naudio/b.wav,\naudio/a.wav,\n"),
        ("list.txt", "audio/b.wav\naudio/a.wav\n"),
    ],
)
def test_each_file_once_in_the_tables_order(table, text, tmp_path):
    (tmp_path / "set" / table).write_text(text)
    assert with_listed_files([f"set/{table}", "c.wav"]) == [*(f"set/{n}" for n in NAMES), "c.wav"]


def test_notes_among_recordings_do_not_stop_the_rest(tmp_path):
    (tmp_path / "notes.txt").write_text("It rained.\n")
    assert with_listed_files(["notes.txt", "c.wav"]) == ["notes.txt", "c.wav"]
    with pytest.raises(soundscene.DatasetError, match="no file column"):
        with_listed_files("notes.txt")


def test_what_predict_gives_for_a_table_can_be_scored(model, scenes, cli):
    cli("predict", model.folder, scenes / "meta.csv", "--out", "out.csv", "--threads=1")
    scored, evaluated = soundscene.score("out.csv", scenes), soundscene.evaluate(model, scenes)
    assert (scored.confusion, scored.extra_rows) == (evaluated.confusion, 36)
    frame = pd.DataFrame({"path": [scenes / "audio" / "rain-7-0.wav"]})
    assert [each.label for each in soundscene.predict(model, frame)] == ["rain"]
