"""The level and rough spectrum of each half second: finer than windows, and 40 bytes a second."""

from array import array

import numpy as np

from soundscene.audio import MIN_SECONDS
from soundscene.audio.channels import channel_powers
from soundscene.timeline.slices import Slicer, decibels

BANDS = 16
FRAMES = 2
SMALLEST_SPREAD_DB = 1.0


def slice_seconds(sample_rate: int) -> float:
    """Half a second, less what would leave part of a sample."""
    return int(MIN_SECONDS * sample_rate) / sample_rate


class Outline:
    def __init__(self, sample_rate: int) -> None:
        # No segment is shorter than a slice, so each is long enough to train on.
        self._slicer = Slicer(sample_rate, MIN_SECONDS, bands=BANDS, frames=FRAMES)
        self.slice_seconds = self._slicer.seconds
        self._powers, self._spectra = array("f"), bytearray()

    def add(self, samples: np.ndarray) -> None:
        slices = self._slicer.cut(samples)
        self._powers.extend(np.mean([channel_powers(channel) for channel in slices], axis=0))
        below_full_scale = np.clip(-decibels(self._slicer.spectra(slices)), 0, 255)
        self._spectra += below_full_scale.astype(np.uint8).tobytes()

    @property
    def powers(self) -> np.ndarray:
        """(slices,) the mean square of the channels together."""
        return np.array(self._powers)

    def turning_point(self, first: int, low: int, high: int, stop: int) -> int:
        """The slice from `low` to `high` that best parts `first:stop` into two steady sounds."""
        spectra = np.frombuffer(self._spectra[first * BANDS : stop * BANDS], np.uint8)
        spectra = spectra.reshape(-1, BANDS).astype(float)
        sums, squares = np.cumsum(spectra, axis=0), np.cumsum(spectra**2, axis=0)
        before = np.arange(low, high + 1) - first

        def misfit(sums: np.ndarray, squares: np.ndarray, count: np.ndarray) -> np.ndarray:
            variance = squares / count[:, None] - (sums / count[:, None]) ** 2
            return count * np.log(variance + SMALLEST_SPREAD_DB**2).sum(axis=1)

        early = misfit(sums[before - 1], squares[before - 1], before)
        late = misfit(
            sums[-1] - sums[before - 1], squares[-1] - squares[before - 1], len(spectra) - before
        )
        return low + int(np.argmin(early + late))
