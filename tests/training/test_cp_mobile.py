"""The DCASE 2024 and 2025 baseline, held to its published counts and its front end."""

import librosa
import numpy as np
import pytest
import torch
import torchinfo

import soundscene
from soundscene import UsageError, load_system
from soundscene.audio import Window
from soundscene.features import make_inputs
from soundscene.training.networks import build_network
from soundscene.training.neural.sampling import crop_frames
from soundscene.training.neural.schedules import learning_rate

SYSTEM = load_system("cp-mobile")


def test_the_published_counts():
    network = build_network(SYSTEM, 10)
    counted = torchinfo.summary(network, (1, *SYSTEM.front_end.input.shape(1)), verbose=0)
    assert (counted.total_params, round(counted.total_mult_adds / 1e6, 2)) == (61_148, 29.42)
    assert sum(each.nbytes for each in network.half().parameters()) == 122_296


@pytest.mark.parametrize(("window", "gain"), [(3072, 0.1), (3072, 1e-5), (2047, 0.1), (4096, 0.1)])
def test_the_front_end_is_pytorchs_stft_through_librosas_filters(window, gain):
    samples = np.random.default_rng(0).normal(0, gain, (1, 32_000)).astype(np.float32)
    samples[0, ::4000] += 8 * gain  # Clicks show a window that is one sample off.
    taper = torch.hann_window(window, dtype=torch.float64)
    spectrum = torch.stft(
        torch.from_numpy(samples).double(), 4096, 500, window, taper, return_complex=True
    )
    filters = librosa.filters.mel(sr=32_000, n_fft=4096, n_mels=256, htk=True, norm=None)
    expected = np.log(filters @ spectrum.abs().square().numpy() + 1e-5)
    settings = {} if window == 3072 else {"win_length": window}
    planes = load_system("cp-mobile", settings).front_end.input
    made = make_inputs(Window(samples, 32_000, 0, 1), [planes])[0][planes]
    assert made.shape == (1, 256, 65)
    np.testing.assert_allclose(made, expected, atol=2e-4)


def test_a_window_longer_than_the_fft_is_refused():
    with pytest.raises(UsageError, match="win_length of 3072 does not fit into n_fft"):
        load_system("cp-mobile", {"n_fft": 2048})


def test_a_long_clip_trains_and_scores_as_single_seconds():
    assert crop_frames(SYSTEM, 10) == crop_frames(SYSTEM, 1) == 65
    torch.manual_seed(0)
    network, seconds = build_network(SYSTEM, 10), torch.randn(3, 1, 256, 65)
    with torch.no_grad():
        for _ in range(20):  # BatchNorm's first statistics would hide the input.
            network(seconds)
        each = network.eval()(seconds)[0]
        whole = network(torch.cat(list(seconds), dim=2)[None])[0]
    torch.testing.assert_close(whole[0], each.mean(0))


@pytest.mark.parametrize(("steps", "warm_up"), [(137, 2000), (546, 2000), (10, 150)])
def test_the_rate_warms_up_for_2000_steps_or_a_tenth_of_a_short_run(steps, warm_up):
    from transformers.optimization import get_cosine_schedule_with_warmup

    optimizer = torch.optim.SGD([torch.zeros(1)], 0.005)
    [share] = get_cosine_schedule_with_warmup(optimizer, warm_up, 150 * steps).lr_lambdas
    for step in range(0, 150 * steps, 37):
        rate = learning_rate(SYSTEM.training, step / steps, 150, [], steps)
        assert rate == pytest.approx(0.005 * share(step), abs=1e-12)


def test_it_learns_and_ships_within_the_budget_in_float16(scenes, tmp_path):
    options = {"epochs": 8, "settings": {"batch_size": 8}, "threads": 1, "device": "cpu"}
    model = soundscene.train(scenes, tmp_path / "model", system="cp-mobile", **options)
    with pytest.raises(soundscene.SoundsceneError, match="Export it with --float16"):
        soundscene.export(model, tmp_path / "small", budget="dcase2025")
    graphs = {"waveform": True, "streaming": True}
    made = soundscene.export(
        model, tmp_path / "small", float16=True, data=scenes, budget="dcase2025", **graphs
    )
    assert made.after.accuracy >= 0.8
    assert 0 < made.agreement.largest_difference < 0.01
    assert 2 * made.costs.parameter_bytes == made.costs_before.parameter_bytes
    # With the front end's tables, but with neither float32 weights nor an index for every sample.
    assert max(made.waveform_bytes, made.streaming_bytes) < 330_000
    assert not [note for note in made.notes if "converters" in note]
