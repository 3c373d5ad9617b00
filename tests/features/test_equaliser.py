import numpy as np
import pytest
from scipy import signal

from soundscene import UsageError
from soundscene.audio import Window
from soundscene.features import Plane, Planes, make_inputs
from soundscene.features.equaliser import equalised
from soundscene.features.spectrum import CENTRES_HZ, long_term_spectrum_db


def noise(sample_rate):
    return np.random.default_rng(0).normal(0, 0.1, 5 * sample_rate)


def window(samples, sample_rate):
    return Window(samples[None].astype(np.float32), sample_rate, 0, len(samples) / sample_rate)


@pytest.mark.parametrize("sample_rate", [8_000, 16_000, 22_050, 44_100])
def test_white_noise_has_its_density_up_to_what_the_rate_holds(sample_rate):
    levels = long_term_spectrum_db(window(noise(sample_rate), sample_rate))
    assert np.isnan(levels[sample_rate / 2 < CENTRES_HZ]).all()
    held = levels[(CENTRES_HZ > 2000) & (0.45 * sample_rate > CENTRES_HZ)]
    assert held == pytest.approx(10 * np.log10(0.01 / sample_rate) - 0.5, abs=1.5)


def test_an_equaliser_undoes_a_filter():
    kind = Planes((Plane(sample_rate=16_000, bands=64),))
    taps, plain = [0.5, -0.35], noise(16_000)
    gains_db = -20 * np.log10(abs(signal.freqz(taps, worN=CENTRES_HZ, fs=16_000)[1]))
    undone = equalised(kind, gains_db)
    heard = make_inputs(window(signal.lfilter(taps, 1, plain), 16_000), [kind, undone])[0]
    expected = make_inputs(window(plain, 16_000), [kind])[0][kind]
    assert abs(heard[undone] - expected).mean() < 0.02
    assert abs(heard[kind] - expected).mean() > 1
    assert equalised(undone, None) == kind


@pytest.mark.parametrize("gains", [(0.0,), (0.0, float("nan")), (0.0, 1e3)])
def test_impossible_gains_are_refused(gains):
    with pytest.raises(UsageError, match="equaliser_db"):
        Plane(sample_rate=16_000, bands=2, equaliser_db=gains)
