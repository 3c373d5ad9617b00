import numpy as np
import pytest

from soundscene.audio import as_samples, resample
from soundscene.errors import AudioError


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("int8", [-128, 0, 64]),
        ("uint8", [0, 128, 192]),
        ("int16", [-32768, 0, 16384]),
        (">i2", [-32768, 0, 16384]),
        ("uint16", [0, 32768, 49152]),
        ("int32", [-(2**31), 0, 2**30]),
        ("int64", [-(2**63), 0, 2**62]),
        ("float16", [-1, 0, 0.5]),
        ("float64", [-1, 0, 0.5]),
    ],
)
def test_every_type_is_scaled_to_one(dtype, values):
    samples = as_samples(np.array(values, dtype))
    assert (samples.dtype, samples.tolist()) == (np.float32, [[-1, 0, 0.5]])


@pytest.mark.parametrize("channels", [1, 2, 8])
def test_both_orders_of_axes_give_the_same_audio(chirp, read, channels):
    samples = chirp(20, channels=channels)
    for array in samples, samples.T.copy():
        np.testing.assert_array_equal(read(array, sample_rate=16_000)[0], samples)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([0, np.nan], np.float32), "NaN"),
        (np.r_[-np.inf, np.zeros(20_000)], "infinite"),
        (np.array([1e300]), "far beyond full scale"),
        (np.array([3, -20_000]), "int64 values, whose full scale is unknown"),
        (np.zeros(9, complex), "complex128"),
        (np.zeros(9, bool), "bool"),
        (np.zeros((1, 2, 900)), r"shape \(1, 2, 900\)"),
        (np.zeros((128, 469)), r"shape \(128, 469\)"),
        (None, "object"),
        ([[0.1, 0.2], [0.1]], "unequal"),
    ],
)
def test_what_is_not_audio_is_named(array, cause):
    with pytest.raises(AudioError, match=f"^The array .*{cause}"):
        as_samples(array)


@pytest.mark.parametrize("rate", [None, 0, -8000, 44.1, 8000.5, 2e6, np.nan, "8000"])
def test_an_array_needs_a_usable_rate(read, rate):
    with pytest.raises(AudioError, match=r"^The array has .* sample rate"):
        read(np.zeros(8000), sample_rate=rate)


def test_resampling_keeps_time_and_removes_what_would_alias(chirp):
    whistle = 0.3 * np.sin(2 * np.pi * 10_000 * np.arange(44_100) / 44_100).astype(np.float32)
    samples = resample(chirp(1, 44_100, 2) + whistle, 44_100, 16_000)
    assert (samples.shape, samples.dtype) == ((2, 16_000), np.float32)
    np.testing.assert_allclose(samples[:, 200:-200], chirp(1, 16_000, 2)[:, 200:-200], atol=1e-4)
