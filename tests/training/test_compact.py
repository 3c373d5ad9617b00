import json

import numpy as np
import pytest
import torch
from scipy import signal

import soundscene
from soundscene import load_system
from soundscene.training.networks.layers import cut_pieces
from soundscene.training.neural.augmentation import augment
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SYSTEM = load_system("compact", {"gain_db": 18})


@pytest.mark.parametrize("frames", [16, 17, 32, 47, 157])
def test_pieces_are_unbroken_and_cover_every_frame(frames):
    pieces = cut_pieces(torch.arange(frames).expand(2, 1, 3, frames), 16)[0, :, 0, 0]
    assert len(pieces) == -(-frames // 16)
    assert (pieces.diff() == 1).all()
    assert pieces.unique().tolist() == list(range(frames))


def test_a_random_gain_is_one_for_each_crop_and_leaves_the_floor_alone():
    planes = torch.randn(400, 2, 8, 5, generator=torch.Generator().manual_seed(0))
    planes[..., 4] = np.log(SYSTEM.front_end.floor)
    change = augment(planes, planes, SYSTEM, np.random.default_rng(0))[0] - planes
    assert change[..., 4].abs().max() < 0.01
    change_db = change[..., :4] * 10 / np.log(10)
    assert change_db.std(dim=(1, 2, 3)).max() < 0.01
    assert change_db.abs().max() == pytest.approx(SYSTEM.augmentation.gain_db, abs=0.5)


def test_a_window_scores_as_the_mean_of_its_seconds(model):
    [kind] = model.inputs
    planes = np.random.default_rng(0).normal(-5, 2, (1, 512, 48)).astype(np.float32)
    seconds = [model.run({kind: each}).logits for each in np.split(planes, 3, axis=2)]
    assert model.run({kind: planes}).logits == pytest.approx(np.mean(seconds, axis=0), abs=1e-4)


@pytest.mark.slow
def test_init_goes_on_from_the_compact_of_format_1(scenes, tmp_path):
    old = {"name": "compact_of_format_1", "n_fft": 2048, "bands": 256}
    first = soundscene.train(scenes, tmp_path / "old", settings=old, epochs=1, threads=1)
    assert first.spec.members[0].parameters == 74_294 - 7 * (1080 + 256 + 2)  # 3 classes, not 10
    spec = json.loads((first.folder / "model.json").read_text())
    [member] = spec["members"]
    member["planes"] = member.pop("inputs")["planes"]["planes"]
    member["files"]["heard"] = member["files"].pop("provenance")
    member["origin"]["system"]["network"]["name"] = "compact"
    del member["files"]["spectra"], member["origin"]["system"]["augmentation"]["variants"]
    (first.folder / "model.json").write_text(json.dumps(spec | {"format_version": 1}))
    more = soundscene.train(scenes, tmp_path / "new", init=first.folder, epochs=1, threads=1)
    assert more.spec.members[0].parameters == first.spec.members[0].parameters


@pytest.mark.parametrize("scene", ["forest", "rain", "street"])
def test_another_gain_or_microphone_keeps_the_answer(model, scene):
    samples = synthesise(scene, 3, 7, 2)
    plain = model.predict(samples, sample_rate=SAMPLE_RATE)
    louder = model.predict(4 * samples, sample_rate=SAMPLE_RATE)
    assert louder.scores == pytest.approx(plain.scores, abs=0.01)
    thin = signal.sosfilt(signal.butter(2, 250, "highpass", fs=SAMPLE_RATE, output="sos"), samples)
    assert model.predict(thin, sample_rate=SAMPLE_RATE).label == plain.label == scene
