import numpy as np
import pytest
from scipy.signal import bilinear_zpk, sosfilt, zpk2sos

from soundscene.timeline.levels import Levels, measure_levels

# IEC 61672-1, Table 3, by the number of third octaves from 1 kHz: 31.5 Hz to 12.5 kHz.
TABLE_DB = dict(
    enumerate(
        [
            *(-39.4, -34.6, -30.2, -26.2, -22.5, -19.1, -16.1, -13.4, -10.9, -8.6, -6.6, -4.8),
            *(-3.2, -1.9, -0.8, 0, 0.6, 1, 1.2, 1.3, 1.2, 1, 0.5, -0.1, -1.1, -2.5, -4.3),
        ],
        start=-15,
    )
)


def measured(samples, rate, block=10**9):
    """In blocks, each with the half second before it."""
    samples, parts = np.atleast_2d(samples).astype(np.float32), []
    for known in range(0, samples.shape[1], block):
        first = max(known - rate // 2, 0)
        parts.append(measure_levels(samples[:, first : known + block], rate, first, known))
    return np.concatenate(parts)


def tone(hz, rate, seconds=3):
    return np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate)


@pytest.mark.parametrize(
    "rate", [8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 96000, 192000, 384000]
)
def test_tones_follow_the_standards_table(rate):
    for number, expected_db in TABLE_DB.items():
        if (hz := 1000 * 10 ** (number / 10)) <= 0.4 * rate:
            found = Levels.of(measured(tone(hz, rate), rate)[4:]).laeq_db
            assert found == pytest.approx(expected_db, abs=0.15), hz


def test_each_frame_matches_a_recursive_filter():
    rate, rng = 192_000, np.random.default_rng(0)
    poles = -2 * np.pi * np.array([20.6, 20.6, 107.7, 737.9, 12194, 12194])
    sos = zpk2sos(*bilinear_zpk([0] * 4, poles, poles[-1] ** 2 * 10**0.1, rate))
    sound = sum(tone(hz, rate, 2) for hz in rng.uniform(30, 4000, 20))
    sound *= np.repeat(rng.uniform(0.001, 0.01, 10), rate // 5)
    expected = 10 * np.log10((sosfilt(sos, sound).reshape(16, -1) ** 2).mean(axis=1))
    assert measured(sound, rate) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("block", [37, 1000, 70_001])
def test_the_size_of_the_blocks_does_not_matter(block):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 4 * 22_050))
    whole = measured(noise, 22_050)
    assert len(whole) == 32
    assert measured(noise, 22_050, block) == pytest.approx(whole, abs=0.011)


def test_channels_are_averaged_as_powers_and_an_offset_is_no_sound():
    sound = 0.001 * tone(1000, 48_000)
    assert measured([sound, -sound], 48_000) == pytest.approx(-60, abs=0.05)
    assert measured([sound, 0 * sound], 48_000) == pytest.approx(-63.01, abs=0.05)
    assert measured(sound + 0.5, 48_000) == pytest.approx(-60, abs=0.05)
    assert set(measured(0 * sound, 48_000)) == {-150}


def test_statistics():
    levels = np.repeat(np.float32([-60, -40, -20]), [20, 60, 20])
    laeq_db = 10 * np.log10(0.2e-6 + 0.6e-4 + 0.2e-2)
    assert Levels.of(levels) == pytest.approx((laeq_db, -20, -40, -60), abs=0.006)
    assert Levels.of(levels[:0]) == (None,) * 4
