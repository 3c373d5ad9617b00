import librosa
import numpy as np
import pytest

from soundscene.errors import UsageError
from soundscene.features import Plane, mel_filterbank, stft_window


@pytest.mark.parametrize("mel_scale", ["slaney", "htk"])
@pytest.mark.parametrize(
    "settings",
    [
        {"sample_rate": 48_000},
        {"sample_rate": 16_000, "n_fft": 400, "bands": 40, "min_hz": 50, "max_hz": 7000},
        {"sample_rate": 22_050, "bands": 9, "min_hz": 1500},
    ],
)
def test_filterbank_and_window_are_librosas(settings, mel_scale):
    plane = Plane(**settings, mel_scale=mel_scale)
    expected = librosa.filters.mel(
        sr=plane.sample_rate,
        n_fft=plane.n_fft,
        n_mels=plane.bands,
        fmin=plane.min_hz,
        fmax=plane.max_hz,
        htk=mel_scale == "htk",
    )
    np.testing.assert_allclose(mel_filterbank(plane), expected, rtol=1e-6, atol=1e-12)
    hann = librosa.filters.get_window("hann", plane.n_fft)
    np.testing.assert_allclose(stft_window(plane), hann, atol=1e-7)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_fft": 512, "mel_scale": "htk"}, "of 128 mel bands would be empty"),
        ({"max_hz": 300}, "mel bands would be empty"),
        ({"max_hz": 30_000}, "half the sample rate"),
        ({"min_hz": 24_000}, "below max_hz"),
        ({"min_hz": np.nan}, "below max_hz"),
        ({"view": "sides"}, "Did you mean side"),
        ({"part": "noise"}, "Unknown part"),
        ({"sample_rate": 48}, "sample_rate must be"),
        ({"n_fft": 2**30}, "n_fft must be"),
        ({"n_fft": 2047}, "must be even"),
        ({"hop": 1}, "hop must be"),
        ({"hop": 512.5}, "hop must be a whole number"),
        ({"bands": 10**9}, "bands must be"),
        ({"floor": 0}, "floor must be"),
    ],
)
def test_unusable_settings_are_refused(settings, cause):
    with pytest.raises(UsageError, match=cause):
        Plane(**{"sample_rate": 48_000} | settings)
