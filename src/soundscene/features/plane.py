"""The settings that, with a window of audio, decide one log-mel image."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from soundscene.audio.samples import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from soundscene.errors import UsageError, suggestion
from soundscene.features.mel import MelScale, band_edges_hz, empty_bands, triangles

View = Literal["mono", "left", "right", "mid", "side"]
Part = Literal["full", "harmonic", "percussive"]
Gain = Literal["none", "peak", "level"]
Padding = Literal["zeros", "reflect"]

MAX_FFT = 32_768
MAX_BANDS = 1024
MAX_OVERLAP = 64
MAX_GAIN_DB = 120
MAX_FRAMES_PER_SECOND = 4000
HPSS_KERNEL = 31  # frames or bins in each median


@dataclass(frozen=True, kw_only=True)
class Plane:
    """log(mel power + `floor`) of a centred STFT with a Hann window.

    view: mid is (L+R)/2 and side (L−R)/2. Mono is mid, unless a channel is dead or inverted.
    part: the whole spectrum, or its harmonic or percussive part.
    gain: "peak" scales the window, as recorded, to a peak of 1, with one gain for both channels.
        "level" scales the mel power to a mean of 1, so the recorder's gain changes nothing.
    max_hz: half the sample rate if None.
    upmix: let a mono recording stand for both left and right.
    pre_emphasis: the share of each sample that is taken from the next one.
    window_length: that of a symmetric window in the middle of the frame; None is the periodic one.
    equaliser_db: a gain for each band, with which `adapt` undoes a microphone's response.
    """

    sample_rate: int
    view: View = "mono"
    part: Part = "full"
    gain: Gain = "none"
    n_fft: int = 2048
    hop: int = 1024
    bands: int = 128
    mel_scale: MelScale = "slaney"
    min_hz: float = 0.0
    max_hz: float | None = None
    floor: float = 1e-10
    upmix: bool = False
    pre_emphasis: float = 0.0
    window_length: int | None = None
    padding: Padding = "zeros"
    equaliser_db: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        kinds = {
            "view": View,
            "part": Part,
            "gain": Gain,
            "mel_scale": MelScale,
            "padding": Padding,
        }
        for name, kind in kinds.items():
            if (value := getattr(self, name)) not in get_args(kind):
                raise UsageError(
                    f"Unknown {name} {value!r}. {suggestion(str(value), get_args(kind))}"
                )
        self._check_size("sample_rate", MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
        self._check_size("n_fft", 16, MAX_FFT)
        if self.n_fft % 2:
            raise UsageError(f"n_fft must be even, not {self.n_fft}.")
        shortest = max(self.n_fft // MAX_OVERLAP, self.sample_rate // MAX_FRAMES_PER_SECOND, 1)
        self._check_size("hop", shortest, MAX_FFT)
        self._check_size("bands", 1, MAX_BANDS)
        if self.window_length is not None:
            self._check_size("window_length", 3, self.n_fft)
        if not 0 <= self.pre_emphasis <= 1:
            raise UsageError(f"pre_emphasis must be from 0 to 1, not {self.pre_emphasis}.")
        gains = self.equaliser_db
        if len(gains) not in (0, self.bands) or not all(abs(g) <= MAX_GAIN_DB for g in gains):
            raise UsageError(
                f"equaliser_db must have {self.bands} gains, each within ±{MAX_GAIN_DB} dB."
            )
        if not 1e-30 <= self.floor <= 1e30:
            raise UsageError(f"floor must be a positive number such as 1e-10, not {self.floor}.")
        if not 0 <= self.min_hz < self._top_hz <= self.sample_rate / 2:
            raise UsageError(
                f"Mel bands cannot run from {self.min_hz:g} to {self._top_hz:g} Hz. Keep min_hz "
                f"below max_hz, and both from 0 to {self.sample_rate / 2:g}, half the sample rate."
            )
        if empty := empty_bands(*_edges_and_bins_hz(self)):
            raise UsageError(
                f"{empty} of {self.bands} mel bands would be empty with n_fft={self.n_fft} at "
                f"{self.sample_rate} Hz. Use fewer bands, a larger n_fft or a higher min_hz."
            )

    def frames(self, seconds: float) -> int:
        """The width of this plane for a window of that length."""
        return 1 + (round(seconds * self.sample_rate) - bool(self.pre_emphasis)) // self.hop

    @property
    def _top_hz(self) -> float:
        return self.sample_rate / 2 if self.max_hz is None else self.max_hz

    def _check_size(self, name: str, low: int, high: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise UsageError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")


def mel_filterbank(plane: Plane) -> np.ndarray:
    """float32 (bands, n_fft // 2 + 1); but for Kaldi's, as `librosa.filters.mel` makes it."""
    filters = triangles(*_edges_and_bins_hz(plane), plane.mel_scale)
    if plane.equaliser_db:
        filters *= 10 ** (np.array(plane.equaliser_db, np.float32)[:, None] / 10)
    return filters


def stft_window(plane: Plane) -> np.ndarray:
    """float32 (n_fft,): the Hann window."""
    if plane.window_length is None:
        return np.hanning(plane.n_fft + 1)[:-1].astype(np.float32)
    spare = plane.n_fft - plane.window_length
    window = np.pad(np.hanning(plane.window_length), (spare - spare // 2, spare // 2))
    return window.astype(np.float32)


def band_centres_hz(plane: Plane) -> np.ndarray:
    return _edges_and_bins_hz(plane)[0][1:-1]


def _edges_and_bins_hz(plane: Plane) -> tuple[np.ndarray, np.ndarray]:
    edges = band_edges_hz(plane.bands, plane.min_hz, plane._top_hz, plane.mel_scale)
    return edges, np.fft.rfftfreq(plane.n_fft, 1 / plane.sample_rate)
