import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import librosa
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from soundscene.audio import Window, WindowCutter
from soundscene.errors import AudioError
from soundscene.features import Plane, hpss_log_mel, log_mel, make_planes

VIEWS = "mono", "left", "right", "mid", "side"
SMALL = {"sample_rate": 16_000, "n_fft": 512, "hop": 160, "bands": 64}


def noise(channels, frames):
    return np.random.default_rng(0).normal(0, 0.1, (channels, frames)).astype(np.float32)


def window_of(samples, rate=16_000):
    return Window(samples, rate, 0, samples.shape[1] / rate)


def by_librosa(samples, rate, plane):
    left, right = samples[0], samples[-1]
    signal = {"left": left, "right": right, "side": (left - right) / 2}.get(
        plane.view, (left + right) / 2
    )
    if rate != plane.sample_rate:
        signal = soxr.resample(signal, rate, plane.sample_rate)
    if plane.gain == "peak":
        signal = signal / np.abs(samples).max()
    magnitude = np.abs(librosa.stft(signal, n_fft=plane.n_fft, hop_length=plane.hop))
    if plane.part != "full":
        magnitude = librosa.decompose.hpss(magnitude)[plane.part == "percussive"]
    mel = librosa.feature.melspectrogram(
        S=magnitude**2,
        sr=plane.sample_rate,
        n_mels=plane.bands,
        fmin=plane.min_hz,
        fmax=plane.max_hz,
        htk=plane.mel_scale == "htk",
    )
    return np.log(mel + plane.floor)


def assert_as_librosa(samples, rate, planes):
    images = make_planes(window_of(samples, rate), planes)
    assert list(images) == planes
    for plane, image in images.items():
        assert image.dtype == np.float32
        expected = by_librosa(samples, rate, plane)
        np.testing.assert_allclose(image, expected, rtol=0, atol=1e-3, err_msg=str(plane))


def real_clips(folder, every=1):
    paths = sorted(folder.glob("*.flac"))[::every]
    assert paths
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        yield samples.T, rate


def test_every_view_of_real_binaural_clips(real_data):
    for samples, rate in real_clips(real_data / "binaural"):
        planes = [Plane(sample_rate=rate, view=view, gain="peak") for view in VIEWS]
        assert_as_librosa(samples, rate, planes)


def test_real_mono_clips_at_their_rate_and_resampled(real_data):
    for samples, rate in real_clips(real_data / "scenes/audio", every=29):
        assert_as_librosa(samples, rate, [Plane(sample_rate=rate, mel_scale="htk"), Plane(**SMALL)])


def test_public_functions_on_real_clips(real_data):
    for samples, rate in real_clips(real_data / "binaural", every=5):
        samples = samples[:, : 4 * rate]
        magnitude = np.abs(librosa.stft(samples, hop_length=1024))
        parts = np.stack(librosa.decompose.hpss(magnitude), axis=1).reshape(4, 1025, -1)
        for function, spectra, scale in (
            (log_mel, magnitude, "slaney"),
            (hpss_log_mel, parts, "htk"),
        ):
            mel = librosa.feature.melspectrogram(S=spectra**2, sr=rate, htk=scale == "htk")
            images = function(samples.T, sample_rate=rate, mel_scale=scale)
            np.testing.assert_allclose(images, np.log(mel + 1e-10), rtol=0, atol=1e-3)


@pytest.mark.filterwarnings("ignore:n_fft=.* is too large")
@given(frames=st.integers(1, 30_000), hop=st.sampled_from([37, 128, 256, 700]))
def test_any_length_and_hop(frames, hop):
    plane = Plane(sample_rate=16_000, n_fft=256, hop=hop, bands=20, min_hz=90, max_hz=6000)
    assert_as_librosa(noise(1, frames), 16_000, [plane])


@pytest.mark.parametrize("frames", [8, 15, 16, 31, 64, 65, 130])
def test_hpss_at_the_edges_and_through_digital_silence(frames):
    samples = noise(1, 160 * frames - 1)
    samples[:, 4000:12_000] = 0
    samples[0, 8000:8001] = 0.5
    planes = [Plane(**SMALL, part=part) for part in ("harmonic", "percussive", "full")]
    assert_as_librosa(samples, 16_000, planes)


def test_a_plane_does_not_depend_on_its_company():
    window = window_of(noise(2, 22_050), 22_050)
    planes = [
        Plane(**SMALL | {"hop": hop}, view=view, part=part, gain=gain, floor=floor)
        for hop, view, part, (gain, floor) in itertools.product(
            [160, 256], VIEWS, ["full", "percussive"], [("none", 1e-10), ("peak", 1e-3)]
        )
    ]
    for plane, image in make_planes(window, planes).items():
        np.testing.assert_array_equal(image, make_planes(window, [plane])[plane])
    np.testing.assert_array_equal(window.samples, noise(2, 22_050))


@pytest.mark.parametrize("right_gain", [-1, 0])
@pytest.mark.parametrize("views", [["mono"], VIEWS])
def test_mono_plane_hears_through_an_inverted_or_dead_channel(right_gain, views):
    left, planes = noise(1, 8000), [Plane(**SMALL, view=view) for view in views]
    image = make_planes(window_of(np.vstack([left, right_gain * left])), planes)[planes[0]]
    np.testing.assert_allclose(image, by_librosa(left, 16_000, planes[0]), rtol=0, atol=1e-3)


def test_mono_recording_needs_upmix_for_stereo_views():
    with pytest.raises(AudioError, match=r"^walk\.wav has 1 channel, but this model compares left"):
        make_planes(Window(noise(1, 8000), 16_000, 0, 1, "walk.wav"), [Plane(**SMALL, view="mid")])
    assert_as_librosa(noise(1, 8000), 16_000, [Plane(**SMALL, view=v, upmix=True) for v in VIEWS])


def test_silence_gives_the_floor_and_no_nan():
    planes = [Plane(**SMALL, gain="peak", part=part) for part in ("full", "harmonic", "percussive")]
    for image in make_planes(window_of(np.zeros((2, 8000), np.float32)), planes).values():
        np.testing.assert_allclose(image, np.log(1e-10), rtol=1e-6)


@pytest.mark.parametrize("rate", [8000, 11_025, 39_001, 44_100, 96_000])
@pytest.mark.parametrize("seconds", [0.5, 1, 1.23])
def test_width_is_the_same_from_every_source_rate(rate, seconds):
    plane = Plane(**SMALL)
    window = WindowCutter(rate, seconds).push(noise(1, 2 * rate))[0]
    assert make_planes(window, [plane])[plane].shape == (64, plane.frames(seconds))


def test_threads_do_not_disturb_one_another():
    planes = [Plane(**SMALL, view=view, part="harmonic") for view in VIEWS]
    windows = [window_of(samples) for samples in np.split(noise(2, 240_000), 12, axis=1)]

    def work(window):
        return np.stack(list(make_planes(window, planes).values()))

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(work, windows)), list(map(work, windows)))


def test_all_work_stays_on_the_calling_thread():
    script = """
import time, numpy as np
from soundscene.audio import Window
from soundscene.features import Plane, make_planes
window = Window(np.random.default_rng(0).random((2, 441_000), np.float32), 44_100, 0, 10)
time.sleep(0.3)  # BLAS's threads spin for a while after they start.
process, thread = time.process_time(), time.thread_time()
for _ in range(15):
    make_planes(window, [Plane(sample_rate=48_000), Plane(sample_rate=16_000, n_fft=512, bands=64)])
print((time.process_time() - process) / (time.thread_time() - thread))
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 1.1


@pytest.mark.slow
def test_hpss_works_with_nowhere_to_keep_compiled_code():
    script = """
import numpy as np
from numba.core import caching
caching.CacheImpl._locator_classes.clear()  # As when no folder for the cache is writable.
from soundscene.features import hpss_log_mel
print(hpss_log_mel(np.zeros(48_000), sample_rate=48_000).shape)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"(2, 128, 47)"
