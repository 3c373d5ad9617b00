"""Stored models open in every later version, and a model's identity covers all that it says."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import soundscene
from soundscene import ModelError
from soundscene.audio import write_wav

TIME = np.arange(32_000) / 16_000


def hum(hertz, seed=0):
    noise = np.random.default_rng(seed).standard_normal(len(TIME))
    return (0.1 * np.sin(2 * np.pi * hertz * TIME) + 0.01 * noise).astype(np.float32)


def hums(folder, classes, takes):
    for label, hertz in classes.items():
        (folder / label).mkdir(parents=True)
        for take in takes:
            sound = hum(hertz * (1 + take / 20), hertz + take)
            write_wav(folder / label / f"{label}{'abcdefgh'[take]}.wav", sound[None], 16_000)
    return folder


def stored(version, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path / "stored")
    return soundscene.load(tmp_path / "stored", threads=1)


def test_a_stored_model_of_format_2_still_gives_its_scores(tmp_path):
    """Two heads on hums: a narrow MobileNet with random weights, and the statistics.

    The archive must never be made again.
    """
    model = stored(2, tmp_path)
    said = [model.predict(x, sample_rate=16_000) for x in (hum(330), hum(900), hum(2100)[:12_000])]
    assert [(each.label, each.status) for each in said] == [
        ("low", "ok"),
        ("low", "unfamiliar"),
        ("high", "ok"),
    ]
    assert [each.scores["high"] for each in said] == pytest.approx([0.0, 0.4803, 0.9991], abs=1e-3)
    assert len(model.provenance.trained.sounds) == 8
    with pytest.raises(soundscene.DatasetError, match="has heard all"):
        soundscene.evaluate(model, hums(tmp_path / "own", {"low": 300, "high": 2000}, range(4)))

    first = model.changed(members=model.spec.members[:1], files=model.files[:1])
    data = hums(tmp_path / "data", {"middle": 800}, range(2))
    more = soundscene.train(data, tmp_path / "more", init=first, threads=1)
    labels = [more.predict(hum(hertz), sample_rate=16_000).label for hertz in (315, 820, 2100)]
    assert labels == ["low", "middle", "high"]


def test_format_1_is_left_as_it_is_and_saves_as_format_2(tmp_path):
    old = stored(1, tmp_path)
    before = {path.name: path.read_bytes() for path in old.folder.iterdir()}
    new = soundscene.export(old, tmp_path / "new", waveform=True).model
    assert {path.name: path.read_bytes() for path in old.folder.iterdir()} == before
    assert json.loads((new.folder / "model.json").read_text())["format_version"] == 2
    assert (new.identity, new.provenance) == (old.identity, old.provenance)

    [name] = [name for name in before if name.endswith(".heard.json")]
    record = json.loads(before[name])
    assert old.provenance.trained.places == set().union(*record["trained"]["locations"].values())
    assert old.provenance.held_out == {clip: [row] for clip, row in record["held_out"].items()}
    assert new.save(old.folder, overwrite=True).identity == old.identity


def edited(model, folder, change):
    shutil.copytree(model.folder, folder)
    spec = json.loads((folder / "model.json").read_text())
    change(spec)
    (folder / "model.json").write_text(json.dumps(spec))
    return soundscene.load(folder)


PARTS = {
    "top": lambda spec: spec,
    "calibration": lambda spec: spec["calibration"],
    "member": lambda spec: spec["members"][0],
    "input": lambda spec: spec["members"][0]["inputs"]["mel"],
    "plane": lambda spec: spec["members"][0]["inputs"]["mel"]["planes"][0],
}


@pytest.mark.parametrize("part", PARTS)
def test_an_unknown_field_is_an_error(part, pretrained, tmp_path):
    with pytest.raises(ModelError, match="surprise"):
        edited(pretrained, tmp_path / "model", lambda spec: PARTS[part](spec).update(surprise=1))


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("top", {"window_seconds": 3}),
        ("calibration", {"doubt": 9}),
        ("input", {"skip_mutes": False}),
        ("plane", {"floor": 1e-3}),
    ],
)
def test_the_identity_follows_the_settings(part, change, pretrained, tmp_path):
    other = edited(pretrained, tmp_path / "model", lambda spec: PARTS[part](spec).update(change))
    assert other.identity != pretrained.identity


def test_the_identity_follows_the_familiarity_and_not_the_name(pretrained):
    moved = pretrained.familiarities[0].with_prototypes_of(pretrained.familiarities[0])
    files = {**pretrained.files[0], "familiarity": moved.to_bytes()}
    assert pretrained.changed(files=[files]).identity != pretrained.identity
    assert pretrained.changed(system="renamed").identity == pretrained.identity
