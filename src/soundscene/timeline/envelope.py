"""The levels and rough spectrum of each half second: finer than windows, and 70 bytes a second."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from soundscene.audio import MIN_SECONDS
from soundscene.audio.channels import channel_powers
from soundscene.timeline.levels import measure_levels
from soundscene.timeline.slices import Passage, decibels, slicer_for

BANDS = 16
FRAMES = 2
SMALLEST_SPREAD_DB = 1.0


def slice_seconds(sample_rate: int) -> float:
    """Half a second, less what would leave part of a sample."""
    return int(MIN_SECONDS * sample_rate) / sample_rate


class Envelope(NamedTuple):
    """All that a timeline needs of the sound itself."""

    sample_rate: int
    powers: np.ndarray  # float32 (slices,) the mean square of the channels together
    spectra: np.ndarray  # uint8 (slices, BANDS), in dB below full scale
    levels: np.ndarray  # float32, A-weighted: see `measure_levels`

    @classmethod
    def of(cls, passage: Passage) -> Self:
        # No segment is shorter than a slice, so each is long enough to train on.
        slicer = slicer_for(passage.sample_rate, MIN_SECONDS, bands=BANDS, frames=FRAMES)
        slices = slicer.cut(passage)
        powers = np.mean([channel_powers(channel) for channel in slices], axis=0)
        spectra = np.clip(-decibels(slicer.spectra(slices)), 0, 255).astype(np.uint8)
        return cls(
            passage.sample_rate, powers.astype(np.float32), spectra, measure_levels(*passage)
        )

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        rates, *columns = zip(*parts, strict=True)
        return cls(rates[0], *map(np.concatenate, columns))

    def to_bytes(self) -> bytes:
        floats = (values.astype("<f4").tobytes() for values in (self.powers, self.levels))
        return b"".join([len(self.powers).to_bytes(8), self.spectra.tobytes(), *floats])

    @classmethod
    def from_bytes(cls, content: bytes, sample_rate: int) -> Self:
        slices = int.from_bytes(content[:8])
        spectra = np.frombuffer(content, np.uint8, slices * BANDS, 8).reshape(-1, BANDS)
        floats = np.frombuffer(content, "<f4", offset=8 + spectra.size)
        return cls(sample_rate, floats[:slices], spectra, floats[slices:])

    def turning_point(self, first: int, low: int, high: int, stop: int) -> int:
        """The slice from `low` to `high` that best parts `first:stop` into two steady sounds."""
        spectra = self.spectra[first:stop].astype(float)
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
