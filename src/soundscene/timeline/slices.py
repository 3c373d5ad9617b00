"""Cut audio into short equal slices, and take a quick, coarse spectrum of each."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from soundscene.audio import Stretch, to_mono
from soundscene.audio.windows import FLOOR_DB
from soundscene.features.mel import band_edges_hz

FRAME_SECONDS = 0.04
LEAD_IN_SECONDS = 0.5  # enough for a slice, and for the A-weighting to settle
LOWEST_HZ, HIGHEST_HZ = 30, 12_000
FLOOR_POWER = 10 ** (FLOOR_DB / 10)


class Passage(NamedTuple):
    """Samples from frame `first` of a recording on. Those before `known` are measured already."""

    samples: np.ndarray
    sample_rate: int
    first: int = 0
    known: int = 0

    @classmethod
    def of(cls, stretch: Stretch) -> Self:
        """Each sample once, however the windows overlap."""
        before, rate = stretch.before, stretch.windows[0].sample_rate
        lead_in = [before.samples[:, -round(LEAD_IN_SECONDS * rate) :]] if before else []
        known = reached = round(before.end * rate) if before else 0
        parts = []
        for window in stretch.windows:
            end = round(window.end * rate)
            parts.append(window.samples[:, max(window.samples.shape[1] - (end - reached), 0) :])
            reached = end
        samples = np.concatenate([*lead_in, *parts], axis=1)
        return cls(samples, rate, reached - samples.shape[1], known)


class Slicer:
    """Only some frames of each slice are transformed: this is not what a model hears."""

    def __init__(self, sample_rate: int, seconds: float, *, bands: int, frames: int) -> None:
        self.length = int(seconds * sample_rate)
        self.seconds = self.length / sample_rate
        self.edges_hz = band_edges_hz(
            bands - 1, LOWEST_HZ, min(HIGHEST_HZ, sample_rate / 2), "slaney"
        )
        self._frames = frames
        self._n_fft = 2 ** round(np.log2(FRAME_SECONDS * sample_rate))
        self._window = np.hanning(min(self._n_fft, self.length // frames)).astype(np.float32)
        self._bins = np.rint(self.edges_hz * self._n_fft / sample_rate).astype(int)
        self._widths = np.maximum(np.diff(self._bins), 1).astype(np.float32)

    def cut(self, passage: Passage) -> np.ndarray:
        """(channels, slices, length): the slices that end among the new samples."""
        samples = passage.samples[:, passage.known - passage.known % self.length - passage.first :]
        whole = samples.shape[1] - samples.shape[1] % self.length
        return samples[:, :whole].reshape(len(samples), -1, self.length)

    def spectra(self, slices: np.ndarray) -> np.ndarray:
        """(slices, bands): the mean power in each mel band."""
        channels, count, _ = slices.shape
        spacing, size = self.length // self._frames, len(self._window)
        spread = slices[..., : spacing * self._frames].reshape(channels, -1, spacing)[..., :size]
        frames = to_mono(spread.reshape(channels, -1)).reshape(-1, size)
        frames = (frames - frames.mean(axis=1, keepdims=True)) * self._window
        spectrum = np.fft.rfft(frames, self._n_fft, norm="forward")[:, : self._bins[-1] + 1]
        bands = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, self._bins, axis=1)[:, :-1]
        return bands.reshape(count, self._frames, len(self._widths)).mean(axis=1) / self._widths


slicer_for = lru_cache(16)(Slicer)


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, FLOOR_POWER))
