"""A-weighted levels of 125 ms frames, in dB relative to an RMS of 1, and their statistics."""

import math
from array import array
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from soundscene.timeline.slices import FLOOR_POWER
from soundscene.timeline.weighting import BLOCK, AWeighting

FRAME_SECONDS = 0.125
PIECE = 2**16  # samples that are filtered at once, and stay in the processor's cache


class LevelMeter:
    """Takes blocks of any size. A last frame that is not whole has no level."""

    def __init__(self, sample_rate: int) -> None:
        self._rate = sample_rate
        self._filters: list[AWeighting] = []
        self._rest = np.empty((0, 0), np.float32)  # short of a whole block
        self._filtered = 0
        self._levels = array("h")  # in hundredths of a dB
        self._energy = 0.0  # of the frame that is still open

    def add(self, samples: np.ndarray) -> None:
        """Take float32 (channels, n)."""
        if not samples.size:
            return
        if not self._filters:
            self._filters = [AWeighting(self._rate, first) for first in samples[:, 0]]
        if self._rest.size:
            samples = np.concatenate([self._rest, samples], axis=1)
        whole = samples.shape[1] - samples.shape[1] % BLOCK
        self._rest = samples[:, whole:].copy()
        for first in range(0, whole, PIECE):
            self._measure(samples[:, first : min(first + PIECE, whole)])

    @property
    def levels(self) -> np.ndarray:
        """float32 (frames,) to 0.01 dB, with the channels' powers averaged."""
        meter, heard = self, self._filtered + self._rest.shape[1]
        if self._rest.size and self._edge(len(self._levels) + 1) <= heard:
            meter = deepcopy(self)
            meter.add(np.zeros((len(self._rest), BLOCK - self._rest.shape[1]), np.float32))
        return (np.array(meter._levels) / 100).astype(np.float32)

    def _measure(self, piece: np.ndarray) -> None:
        weighted = [weigh(row) for weigh, row in zip(self._filters, piece, strict=True)]
        at, length = 0, piece.shape[1]
        while at < length:
            first, end = self._edge(len(self._levels)), self._edge(len(self._levels) + 1)
            stop = end - self._filtered
            self._energy += sum(float(row[at:stop] @ row[at:stop]) for row in weighted)
            if stop <= length:
                power = self._energy / (len(weighted) * (end - first))
                self._levels.append(round(1000 * math.log10(max(FLOOR_POWER, min(power, 1e30)))))
                self._energy = 0.0
            at = stop
        self._filtered += length

    def _edge(self, frame: int) -> int:
        """The frame's first sample."""
        return int(frame * FRAME_SECONDS * self._rate)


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
