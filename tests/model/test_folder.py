import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import soundscene
from soundscene import ModelError


@pytest.fixture
def folder(model_folder, tmp_path):
    return Path(shutil.copytree(model_folder, tmp_path / "model"))


def edit(folder, change):
    spec = json.loads((folder / "model.json").read_text())
    change(spec)
    (folder / "model.json").write_text(json.dumps(spec))


def first_plane(spec):
    return spec["members"][0]["inputs"]["planes"]["planes"][0]


def test_a_zipped_and_moved_model_gives_the_same_scores(model, model_folder, scenes, tmp_path):
    archive = shutil.make_archive(tmp_path / "model", "zip", model_folder)
    shutil.unpack_archive(archive, tmp_path / "café: copy")
    clip = scenes / "audio" / "rain-7-0.wav"
    assert soundscene.load(tmp_path / "café: copy", threads=1).predict(clip) == model.predict(clip)


def test_a_model_gives_away_no_paths_or_places(model_folder, scenes):
    contents = b"".join(path.read_bytes() for path in model_folder.iterdir())
    for secret in (str(scenes.parent), str(Path(soundscene.__file__).parent), "forest-0"):
        assert secret.encode() not in contents


def test_what_is_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="does not exist"):
        soundscene.load(tmp_path / "nothing")
    with pytest.raises(ModelError, match=r"has no model\.json"):
        soundscene.load(tmp_path)


@pytest.mark.parametrize("pattern", ["model.json", "*.onnx", "*.familiarity.json"])
@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_file_cut_short_is_noticed_on_loading(folder, pattern, keep):
    (path,) = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(ModelError, match=f"damaged: {path.name}"):
        soundscene.load(folder)


def test_one_changed_weight_is_noticed(folder):
    (path,) = folder.glob("*.onnx")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(ModelError, match="not the file that was saved"):
        soundscene.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda spec: spec.update(format_version=99), "Upgrade soundscene"),
        (lambda spec: spec.update(format_version="1"), "damaged"),
        (lambda spec: spec.pop("classes"), "damaged: model.json: classes"),
        (lambda spec: spec["classes"].append("extra"), "one score for each class"),
        (lambda spec: spec.update(window_seconds=1e9), "window_seconds"),
        (lambda spec: first_plane(spec).update(n_fft=2**40), "damaged"),
        (lambda spec: first_plane(spec).update(bands=20), "cannot be run"),
        (lambda spec: spec["members"][0]["files"].clear(), "names no network file"),
    ],
)
def test_a_wrong_spec_is_named(folder, scenes, change, message):
    edit(folder, change)
    with pytest.raises(ModelError, match=message):
        soundscene.load(folder).predict(scenes / "audio" / "rain-7-0.wav")


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
def test_a_model_cannot_point_outside_its_folder(folder, how):
    (inside,) = folder.glob("*.onnx")
    outside = inside.rename(folder.parent / inside.name)
    if how == "link":
        inside.symlink_to(outside)
    else:
        name = f"../{inside.name}" if how == "relative" else str(outside)
        edit(folder, lambda spec: spec["members"][0]["files"]["network"].update(name=name))
    with pytest.raises(ModelError, match="points outside itself"):
        soundscene.load(folder)


def test_a_graph_cannot_take_weights_from_other_files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_from_string(model.files[0]["network"])
    onnx.save(graph, "graph.onnx", save_as_external_data=True, location="private.bin")
    files = {**model.files[0], "network": Path("graph.onnx").read_bytes()}
    stranger = model.changed(files=[files]).save(tmp_path / "stranger")
    with pytest.raises(ModelError, match="cannot be run"):
        stranger.predict(np.sin(np.arange(16_000)), sample_rate=16_000)


def test_a_stored_model_of_format_1_still_gives_its_scores(tmp_path):
    """The archive holds a toy network trained on sine waves. It must never be made again."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    stored, time = soundscene.load(tmp_path), np.arange(16_000) / 16_000
    samples = 0.1 * np.sin(2 * np.pi * 440 * time) + 0.01 * np.sin(7e4 * time**2)
    prediction = stored.predict(samples, sample_rate=16_000)
    assert (prediction.label, prediction.status) == ("low", "unfamiliar")
    assert prediction.scores["high"] == pytest.approx(2.9516e-9, rel=1e-2)
    assert len(stored.provenance.trained.sounds) == 12
