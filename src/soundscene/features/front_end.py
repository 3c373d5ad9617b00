"""Make planes from a window, sharing every step that they have in common."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from soundscene.audio import Window, as_samples, mono_weights
from soundscene.audio.channels import mix
from soundscene.audio.samples import ARRAY_NAME, checked_rate, peak
from soundscene.errors import AudioError
from soundscene.features.banded import Banded
from soundscene.features.mel import MelScale
from soundscene.features.overlap import Images, Overlap, Signals, Steps
from soundscene.features.plane import HPSS_KERNEL, Part, Plane, mel_filterbank, stft_window
from soundscene.features.stft import power_of, scratch, stft_blocks

Weights = tuple[float, float]
"""The shares of left and right in a signal."""

VIEWS = {"left": (1.0, 0.0), "right": (0.0, 1.0), "mid": (0.5, 0.5), "side": (0.5, -0.5)}
SMALLEST_PEAK = 1e-9
SMALLEST_POWER = 1e-30


def make_planes(window: Window, planes: Iterable[Plane]) -> dict[Plane, np.ndarray]:
    """Each plane of the window, as float32 (bands, frames)."""
    return {plane: to_log(power, plane) for plane, power in mel_powers(window, planes).items()}


def to_log(power: np.ndarray, plane: Plane) -> np.ndarray:
    """The last step of a plane: its level, its floor and the logarithm."""
    if plane.gain == "level":
        power = power / np.float32(max(power.mean(dtype=np.float64), SMALLEST_POWER))
    image = power + np.float32(plane.floor)
    return np.log(image, out=image)


def mel_powers(
    window: Window, planes: Iterable[Plane], overlap: Overlap | None = None
) -> dict[Plane, np.ndarray]:
    """Each plane before `to_log`. Planes may share an array: do not change it."""
    planes, shared = list(dict.fromkeys(planes)), overlap or Overlap()
    samples = window.samples
    if len(samples) == 1 and any(plane.view != "mono" and not plane.upmix for plane in planes):
        raise AudioError(
            f"{window.name} has 1 channel, but this model compares left and right. Use a stereo "
            "recording, --channel for two of a multichannel file, or a mono system such as compact."
        )

    @cache
    def weights_of(view: str) -> Weights:
        if len(samples) == 1:
            return VIEWS["side" if view == "side" else "left"]
        return mono_weights(samples) if view == "mono" else VIEWS[view]

    @cache
    def signal(sample_rate: int, weights: Weights) -> np.ndarray:
        mixed = mix(samples[0], samples[-1], weights)
        return shared.resample(weights, mixed, window.start, window.sample_rate, sample_rate)

    by_stft: dict[Plane, dict[Weights, set[Plane]]] = defaultdict(dict)
    for plane in planes:
        by_signal = by_stft[_stft(plane)]
        by_signal.setdefault(weights_of(plane.view), set()).add(_shared(plane))
    powers: Images = {}
    for stft, by_signal in by_stft.items():
        # The STFT is linear, so those of left and right give any mix for one addition. Where there
        # is resampling to do, mixing first saves more. The choice must not depend on which other
        # planes are asked for: it changes their last bits, and so the course of a training run.
        from_both = stft.sample_rate == window.sample_rate and any(map(all, by_signal))
        bases = [VIEWS["left"], VIEWS["right"]] if from_both else list(by_signal)
        signals = [signal(stft.sample_rate, weights) for weights in bases]
        wanted = [(weights, plane) for weights, own in by_signal.items() for plane in own]
        separates = any(plane.part != "full" for _, plane in wanted)
        reach = stft.n_fft // 2 + 1 + separates * (HPSS_KERNEL // 2) * stft.hop
        powers |= shared.apply(
            (tuple(bases), frozenset(wanted)),
            partial(_of_one_stft, stft, by_signal, bases),
            signals,
            round(window.start * stft.sample_rate),
            Steps(stft.hop, 1, reach),
        )

    wants_peak = any(plane.gain == "peak" for plane in planes)
    peak_gain = max(peak(samples), SMALLEST_PEAK) ** -2 if wants_peak else 1.0
    made = {plane: powers[weights_of(plane.view), _shared(plane)] for plane in planes}
    return {p: power * peak_gain if p.gain == "peak" else power for p, power in made.items()}


def log_mel(
    samples: np.ndarray, *, sample_rate: int, mel_scale: MelScale = "slaney", **settings: Any
) -> np.ndarray:
    """The natural log of mel power: (frames,) or (channels, frames) to (channels, 128, frames).

    `settings` are those of a `Plane`: n_fft, hop, bands, min_hz, max_hz, floor and gain. Each
    channel is treated as a recording of its own.
    """
    return _by_channel(samples, sample_rate, ["full"], mel_scale=mel_scale, **settings)


def hpss_log_mel(
    samples: np.ndarray, *, sample_rate: int, mel_scale: MelScale = "slaney", **settings: Any
) -> np.ndarray:
    """As `log_mel`, of each channel's harmonic and percussive part: (2 × channels, 128, frames)."""
    parts: list[Part] = ["harmonic", "percussive"]
    return _by_channel(samples, sample_rate, parts, mel_scale=mel_scale, **settings)


def _by_channel(samples: np.ndarray, rate: int, parts: list[Part], **settings: Any) -> np.ndarray:
    rate = checked_rate(rate, ARRAY_NAME)
    planes = [_plane(sample_rate=rate, part=part, **settings) for part in parts]
    windows = [Window(row[None], rate, 0.0, len(row) / rate) for row in as_samples(samples)]
    return np.stack([image for window in windows for image in make_planes(window, planes).values()])


def _of_one_stft(
    stft: Plane, by_signal: dict[Weights, set[Plane]], bases: list[Weights], signals: Signals
) -> Images:
    """By weights and plane: the mel power of planes that have one rate and one STFT."""
    if stft.pre_emphasis:
        signals = [each[1:] - np.float32(stft.pre_emphasis) * each[:-1] for each in signals]
    frames = 1 + len(signals[0]) // stft.hop
    sums = {
        weights: _MelSums(planes, stft.n_fft // 2 + 1, frames)
        for weights, planes in by_signal.items()
    }
    for spectra in stft_blocks(signals, _window(stft), stft.hop, reflect=stft.padding == "reflect"):
        # Mixes first, because taking a spectrum's power overwrites it.
        for weights in sums.keys() - bases:
            mixed = mix(spectra[0], spectra[1], weights, out=scratch("frames", *spectra[0].shape))
            sums[weights].add(power_of(mixed))
        for weights, spectrum in zip(bases, spectra, strict=True):
            if weights in sums:
                sums[weights].add(power_of(spectrum))
    return {
        (weights, plane): power
        for weights, each in sums.items()
        for plane, power in each.finish().items()
    }


class _MelSums:
    """Collects the mel power of one signal's planes, block by block."""

    def __init__(self, planes: set[Plane], bins: int, frames: int) -> None:
        self._images = {plane: np.empty((plane.bands, frames), np.float32) for plane in planes}
        self._separates = any(plane.part != "full" for plane in planes)
        self._power = np.empty((bins, frames * self._separates), np.float32)
        self._done = 0

    def add(self, power: np.ndarray) -> None:
        frames = slice(self._done, self._done + power.shape[1])
        self._done = frames.stop
        for plane, image in self._images.items():
            if plane.part == "full":
                _filterbank(plane).multiply(power, out=image[:, frames])
        if self._separates:
            self._power[:, frames] = power

    def finish(self) -> dict[Plane, np.ndarray]:
        if self._separates:
            # Imported late: Numba takes longer to load than most predictions take.
            from soundscene.features.hpss import separate

            parts = dict(zip(("harmonic", "percussive"), separate(self._power), strict=True))
            for plane, image in self._images.items():
                if plane.part != "full":
                    _filterbank(plane).multiply(parts[plane.part], out=image)
        return self._images


_plane = lru_cache(256, typed=True)(Plane)
_window = lru_cache(256)(stft_window)


@lru_cache(256)
def _shared(plane: Plane) -> Plane:
    """One plane for all that have the same mel power, given the same signal."""
    return replace(plane, view="mono", gain="none", floor=1.0, upmix=False)


@lru_cache(256)
def _stft(plane: Plane) -> Plane:
    """One plane for all that have the same spectrum, given the same signal."""
    unbanded = {"bands": 1, "mel_scale": "htk", "min_hz": 0.0, "max_hz": None, "part": "full"}
    return replace(_shared(plane), equaliser_db=(), **unbanded)  # type: ignore[arg-type]


@lru_cache(256)
def _filterbank(plane: Plane) -> Banded:
    return Banded(mel_filterbank(plane))
