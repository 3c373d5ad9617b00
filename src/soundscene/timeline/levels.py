"""A-weighted levels of 125 ms frames, in dB relative to an RMS of 1, and their statistics."""

from typing import NamedTuple

import numpy as np

from soundscene.timeline.slices import decibels
from soundscene.timeline.weighting import a_weighted

FRAME_SECONDS = 0.125
SETTLING_FRAMES = 2  # The filter has then forgotten how it began, by more than 200 dB.


def measure_levels(samples: np.ndarray, rate: int, first: int = 0, known: int = 0) -> np.ndarray:
    """float32 to 0.01 dB, with the channels' powers averaged, for each frame that is whole.

    The samples begin at sample `first` of the recording. Frames that end by `known` are left out.
    """
    end = first + samples.shape[1]
    numbers = np.arange(int(first / FRAME_SECONDS / rate), int(end / FRAME_SECONDS / rate) + 2)
    edges = (numbers * FRAME_SECONDS * rate).astype(int)
    edges = edges[(first <= edges) & (edges <= end)]
    new = max(int(np.searchsorted(edges, known, "right")) - 1, 0)
    settling = min(new, SETTLING_FRAMES)
    if len(edges := edges[new - settling :]) < 2:
        return np.empty(0, np.float32)
    energies = np.zeros(len(edges) - 1)
    for channel in samples[:, edges[0] - first : edges[-1] - first]:
        weighted = a_weighted(channel, rate)
        energies += [frame @ frame for frame in np.split(weighted, edges[1:-1] - edges[0])]
    powers = np.minimum(energies / (len(samples) * np.diff(edges)), 1e30)
    return decibels(powers[settling:]).round(2).astype(np.float32)


class Levels(NamedTuple):
    """The equivalent level, and the levels that 10, 50 and 90% of the frames exceed."""

    laeq_db: float | None = None
    la10_db: float | None = None
    la50_db: float | None = None
    la90_db: float | None = None

    @classmethod
    def of(cls, levels: np.ndarray) -> "Levels":
        if not len(levels):
            return cls()
        ranks = np.array([0.9, 0.5, 0.1]) * (len(levels) - 1)
        exceeded = np.interp(ranks, np.arange(len(levels)), np.sort(levels))
        return cls(equivalent_db(levels), *exceeded.round(2).tolist())


def equivalent_db(levels: np.ndarray) -> float | None:
    """The level of the mean power."""
    if not len(levels):
        return None
    return round(float(10 * np.log10(np.exp(levels * (np.log(10) / 10)).mean(dtype=float))), 2)


def frames_between(
    levels: np.ndarray, start: float, end: float, step: float = FRAME_SECONDS
) -> np.ndarray:
    """Those whose middle lies from `start` to `end` seconds."""
    return levels[round(start / step) : round(end / step)]
