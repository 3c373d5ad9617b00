import numpy as np
import pytest
from scipy import signal

from soundscene.audio import Window
from soundscene.encoders import statistics
from soundscene.encoders.efficientat import MEL
from soundscene.features import Planes, Samples, Variant, make_inputs
from soundscene.features.devices import Device
from soundscene.features.front_end import mel_powers
from soundscene.features.plane import band_centres_hz

RATE = 32_000
NOISE = np.random.default_rng(0).standard_normal(8 * RATE)
SWELLING = signal.lfilter([1], [1, -0.9], NOISE) * np.linspace(0.002, 0.02, len(NOISE))
INPUTS = [*statistics.INPUTS.values(), Samples(16_000)]


def window(samples):
    return Window(np.atleast_2d(samples).astype(np.float32), RATE, 0, samples.shape[-1] / RATE)


@pytest.mark.parametrize("seed", range(20))
def test_a_device_does_to_mel_power_what_it_does_to_samples(seed):
    device, plain = Device(np.random.default_rng(seed)), window(SWELLING)
    quick = device.record_power(mel_powers(plain, [MEL])[MEL], MEL)
    slow = mel_powers(window(device.record_samples(plain.samples[0], RATE)), [MEL])[MEL]
    # Beside a steep edge, the window's leakage is all there is.
    hertz = band_centres_hz(MEL)
    bands = (hertz > 200) & (quick.mean(1) > 1e-4 * quick.mean()) & (np.roll(quick[:, 0], -2) > 0)
    by_band, by_second = (
        10 * np.log10(reduce(quick[bands]) / reduce(slow[bands]))
        for reduce in (
            lambda x: x.mean(1),
            lambda x: x[:, 1:].reshape(len(x), -1)[:, :700].reshape(len(x), 7, -1).mean((0, 2)),
        )
    )
    assert np.median(abs(by_band)) < 0.5
    assert np.quantile(abs(by_band), 0.95) < 1.5  # The STFT's window fills narrow notches.
    assert abs(by_second).max() < 1


def test_variants_differ_and_are_the_same_whatever_else_is_made():
    def variants():
        rng = np.random.default_rng(1)
        return [None, *(Variant.draw(rng) for _ in range(3))]

    together = make_inputs(window(SWELLING), INPUTS, variants())
    for kind in INPUTS:
        alone = make_inputs(window(SWELLING), [kind], variants())
        assert len({each[kind].tobytes() for each in alone}) == 4
        assert [each[kind].tobytes() for each in alone] == [e[kind].tobytes() for e in together]


def test_the_level_changes_nothing():
    loud, quiet = (make_inputs(window(SWELLING * gain), INPUTS)[0] for gain in (10, 1e-4))
    for kind in INPUTS:
        np.testing.assert_allclose(quiet[kind], loud[kind], atol=5e-3)


def test_a_mute_is_skipped_only_by_the_inputs_that_ask():
    muted = SWELLING.copy()
    muted[RATE : 3 * RATE] = 0
    rest = np.resize(np.delete(SWELLING, slice(RATE - 320, 3 * RATE + 320)), len(SWELLING))
    plain = Planes((MEL,))
    made, expected = (make_inputs(window(x), [plain, *INPUTS])[0] for x in (muted, rest))
    for kind in INPUTS:
        np.testing.assert_array_equal(made[kind], expected[kind])
    assert made[plain][0, :, 200] == pytest.approx(np.log(MEL.floor))


def test_quiet_sound_beside_a_bang_is_no_mute():
    samples = NOISE * 10 ** (-70 / 20)
    samples[:RATE] = NOISE[:RATE] / 4
    heard = window(samples)
    assert heard.without_mutes() is heard
