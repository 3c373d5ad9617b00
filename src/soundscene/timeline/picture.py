"""A spectrogram to look at, of bounded size however long the recording is."""

from dataclasses import dataclass

import numpy as np

from soundscene.timeline.slices import FLOOR_POWER, Passage, decibels, slicer_for

BANDS = 96
COLUMN_SECONDS = 0.05
MOST_COLUMNS = 2**14
SHADES = 64
NARROWEST_DB, WIDEST_DB = 30, 85


@dataclass(frozen=True)
class Picture:
    shades: np.ndarray  # uint8 (bands, columns) below SHADES, the lowest band first
    seconds: float  # of all the columns
    edges_hz: np.ndarray  # (bands + 1,)


def columns_of(passage: Passage, seconds: float = COLUMN_SECONDS) -> np.ndarray:
    """(columns, bands) of power, for `Painter.add_columns`."""
    slicer = slicer_for(passage.sample_rate, seconds, bands=BANDS, frames=1)
    return slicer.spectra(slicer.cut(passage))


class Painter:
    """Whenever the picture is full, each two of its columns become one."""

    def __init__(self, sample_rate: int, column_seconds: float = COLUMN_SECONDS) -> None:
        self._rate, self._seconds = sample_rate, column_seconds
        self._rest: list[np.ndarray] = []
        self._slicer = slicer_for(sample_rate, column_seconds, bands=BANDS, frames=1)
        self._sums = np.zeros((MOST_COLUMNS, BANDS), np.float32)
        self._slices, self._per_column = 0, 1

    def add(self, samples: np.ndarray) -> None:
        samples = np.concatenate([*self._rest, samples], axis=1)
        spectra = columns_of(Passage(samples, self._rate), self._seconds)
        self._rest = [samples[:, len(spectra) * self._slicer.length :]]
        self.add_columns(spectra)

    def add_columns(self, spectra: np.ndarray) -> None:
        numbers = self._slices + np.arange(len(spectra))
        self._slices += len(spectra)
        while self._slices > MOST_COLUMNS * self._per_column:
            half = MOST_COLUMNS // 2
            self._sums[:half] = self._sums[0::2] + self._sums[1::2]
            self._sums[half:] = 0
            self._per_column *= 2
        columns, firsts = np.unique(numbers // self._per_column, return_index=True)
        self._sums[columns] += np.add.reduceat(spectra, firsts)

    def picture(self) -> Picture:
        columns = self._slices // self._per_column
        edges_hz = self._slicer.edges_hz
        power = self._sums[:columns].T / self._per_column
        # Ambient sound falls with frequency: without this tilt, the upper half would be black.
        levels = decibels(power * (edges_hz[1:, None] / edges_hz[1]).astype(np.float32))
        sounding = levels[power > FLOOR_POWER]
        low, high = np.percentile(sounding, [0.3, 99.9]) if sounding.size else (0, 0)
        span = np.clip(high - low, NARROWEST_DB, WIDEST_DB)
        low = max(low, high - span)
        shades = np.clip((levels - np.float32(low)) * np.float32(SHADES / span), 0, SHADES - 1)
        seconds = columns * self._per_column * self._slicer.seconds
        return Picture(shades.astype(np.uint8), seconds, edges_hz)
