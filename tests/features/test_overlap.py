"""Shared work gives each window the inputs that it has alone."""

import numpy as np
import pytest

from soundscene.audio import WindowCutter
from soundscene.encoders.efficientat import MEL
from soundscene.features import Overlap, Plane, Planes, Samples, front_end, make_inputs, overlap

INPUTS = [
    Planes((MEL,), skip_mutes=True),
    Planes((Plane(sample_rate=16_000, gain="peak"),)),
    Planes(tuple(Plane(sample_rate=48_000, hop=1000, view=view) for view in ("mid", "side"))),
    Planes((Plane(sample_rate=8000, n_fft=256, hop=100, bands=20, part="harmonic"),)),
    Samples(16_000),
]


def windows(rate, hop):
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(2, int(9.3 * rate))) * np.linspace(0.01, 0.3, int(9.3 * rate))
    samples[:, 6 * rate : int(6.2 * rate)] = 0
    samples[1, 4 * rate : 8 * rate] = 0
    cutter = WindowCutter(rate, 3, hop)
    return cutter.push(samples.astype(np.float32)) + cutter.finish()


@pytest.mark.parametrize(
    ("rate", "hop"), [(44_100, 1), (48_000, 1.5), (11_025, 1), (44_100, 0.777)]
)
def test_inputs_are_those_of_a_lone_window(rate, hop):
    shared = Overlap()
    for window in windows(rate, hop):
        [alone], [together] = (make_inputs(window, INPUTS, overlap=o) for o in (None, shared))
        for kind in INPUTS:
            ours, theirs = together[kind], alone[kind]
            if isinstance(kind, Planes):
                ours, theirs = np.exp(ours), np.exp(theirs)
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * theirs.max())


def test_each_sample_is_resampled_and_transformed_about_once(monkeypatch):
    resampled, transformed = [], []
    resample, stft = overlap.resample, front_end.stft_blocks
    monkeypatch.setattr(
        overlap, "resample", lambda s, *a: resampled.append(len(s)) or resample(s, *a)
    )
    monkeypatch.setattr(
        front_end,
        "stft_blocks",
        lambda s, *a, **k: transformed.append(len(s[0])) or stft(s, *a, **k),
    )
    shared, noise = Overlap(), np.random.default_rng(0).normal(size=(1, 30 * 44_100))
    for window in WindowCutter(44_100, 10, 1).push(noise.astype(np.float32)):
        make_inputs(window, INPUTS[:1], overlap=shared)
    assert sum(resampled) < 1.1 * 30 * 44_100
    assert sum(transformed) < 1.1 * 30 * 32_000
