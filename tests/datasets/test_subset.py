import zipfile

import pytest

import soundscene
from soundscene import DatasetError, load_dataset
from soundscene.datasets import in_subset, training_clips


def names_in(scenes, tmp_path, text):
    (tmp_path / "subset.csv").write_text(text)
    manifest = load_dataset(scenes)
    return [c.name for c in in_subset(training_clips(manifest), manifest, tmp_path / "subset.csv")]


@pytest.mark.parametrize(
    "text",
    [
        "filename\tscene_label\naudio/rain-1-0.wav\train\naudio/forest-0-1.wav\tforest\n",
        "audio/rain-1-0.wav\train\naudio/forest-0-1.wav\tforest\n",
        "rain-1-0.wav\nC:\\data\\audio\\forest-0-1.wav\nrain-1-0.wav\n",
        "file\nrain-1-0.wav\nforest-0-1.wav\nforest-7-0.wav\n",  # The last is a test clip.
    ],
)
def test_only_named_training_clips_stay(scenes, tmp_path, text, caplog):
    assert names_in(scenes, tmp_path, text) == ["audio/forest-0-1.wav", "audio/rain-1-0.wav"]
    assert "names no training clip of street" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file\nrain-1-0.wav\nrain-9-0.wav\n", "row 3: .* no file rain-9-0.wav; 1 of the 2 names"),
        ("file\nrain-7-0.wav\n", "Every file .* is held out"),
        ("filename\tscene_label\n", "no rows"),
        ("clip,label\nrain-1-0,rain\n", "no file column"),
    ],
)
def test_a_bad_table_is_named(scenes, tmp_path, text, message):
    with pytest.raises(DatasetError, match=message):
        names_in(scenes, tmp_path, text)


def test_a_quarter_of_tau_2022(real_data, tmp_path):
    name = "TAU-urban-acoustic-scenes-2022-mobile-development"
    zipfile.ZipFile(real_data / "tau-meta" / f"{name}.zip").extractall(tmp_path)
    header, *rows = (tmp_path / name / "evaluation_setup/fold1_train.csv").read_text().splitlines()
    names = names_in(tmp_path / name, tmp_path, "\n".join([header, *rows[::4]]))
    assert sorted(names) == sorted(row.split("\t")[0] for row in rows[::4])


def test_training_on_a_subset_keeps_the_test_split(scenes, tmp_path, cli):
    names = [f"{s}-{place}-0.wav" for s in ("forest", "rain", "street") for place in (0, 1, 2, 7)]
    (table := tmp_path / "subset.csv").write_text("\n".join(names))
    cli("train", scenes, "--system=statistics", "--subset", table, "--out", tmp_path / "model")
    model = soundscene.load(tmp_path / "model")
    assert model.spec.members[0].origin.clips == 9
    assert soundscene.evaluate(model, scenes).clips == 12
