import numpy as np
import pytest
import torch
from scipy import signal

from soundscene import load_system
from soundscene.training.networks.compact import cut_pieces
from soundscene.training.neural.augmentation import through_random_devices
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SYSTEM = load_system("compact", {"gain_db": 18})


@pytest.mark.parametrize("frames", [16, 17, 32, 47, 157])
def test_pieces_are_unbroken_and_cover_every_frame(frames):
    pieces = cut_pieces(torch.arange(frames).expand(2, 1, 3, frames))[0, :, 0, 0]
    assert len(pieces) == -(-frames // 16)
    assert (pieces.diff() == 1).all()
    assert pieces.unique().tolist() == list(range(frames))


def test_a_random_device_is_one_filter_for_all_frames_and_leaves_the_floor_alone():
    planes = torch.randn(400, 2, 256, 5, generator=torch.Generator().manual_seed(0))
    planes[..., 4] = np.log(SYSTEM.front_end.floor)
    change = through_random_devices(planes, SYSTEM, np.random.default_rng(0)) - planes
    assert change[..., 4].abs().max() < 0.01
    change_db = (change[..., :4] * 10 / np.log(10))[:, :, 30:200]
    assert change_db.std(dim=(1, 3)).max() < 0.05
    flat = change_db.std(dim=(1, 2, 3)) < 0.001
    assert flat.float().mean() == pytest.approx(1 - SYSTEM.augmentation.device_share, abs=0.07)
    assert change_db[flat].abs().max() == pytest.approx(SYSTEM.augmentation.gain_db, abs=0.5)


@pytest.mark.parametrize("scene", ["forest", "rain", "street"])
def test_another_gain_or_microphone_keeps_the_answer(model, scene):
    samples = synthesise(scene, 3, 7, 2)
    plain = model.predict(samples, sample_rate=SAMPLE_RATE)
    louder = model.predict(4 * samples, sample_rate=SAMPLE_RATE)
    assert louder.scores == pytest.approx(plain.scores, abs=0.01)
    thin = signal.sosfilt(signal.butter(2, 250, "highpass", fs=SAMPLE_RATE, output="sos"), samples)
    assert model.predict(thin, sample_rate=SAMPLE_RATE).label == plain.label == scene
