"""Cut a stream into short equal slices, and take a quick, coarse spectrum of each."""

import numpy as np

from soundscene.audio import to_mono
from soundscene.audio.windows import FLOOR_DB
from soundscene.features.mel import band_edges_hz

FRAME_SECONDS = 0.04
LOWEST_HZ, HIGHEST_HZ = 30, 12_000
FLOOR_POWER = 10 ** (FLOOR_DB / 10)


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
        self._rest: np.ndarray | None = None

    def cut(self, samples: np.ndarray) -> np.ndarray:
        """(channels, slices, length): the slices that these further samples complete."""
        if self._rest is not None and self._rest.size:
            samples = np.concatenate([self._rest, samples], axis=1)
        whole = samples.shape[1] - samples.shape[1] % self.length
        self._rest = samples[:, whole:].copy()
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


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, FLOOR_POWER))
