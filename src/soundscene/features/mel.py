"""Mel scales and their triangular filters."""

from typing import Literal

import numpy as np

MelScale = Literal["slaney", "htk", "kaldi", "torchaudio"]

# Slaney's scale (Auditory Toolbox, 1998) is linear up to a knee and logarithmic above it.
KNEE_HZ, KNEE_MEL = 1000.0, 15.0
LOG_STEP = np.log(6.4) / 27


def band_edges_hz(bands: int, min_hz: float, max_hz: float, scale: MelScale) -> np.ndarray:
    """(bands + 2,): band i rises from edge i, peaks at edge i + 1 and ends at edge i + 2."""
    limits = np.array([min_hz, max_hz])
    if scale != "slaney":
        low, high = np.log1p(limits / 700)
        return 700 * np.expm1(np.linspace(low, high, bands + 2))
    low, high = (
        np.minimum(limits, KNEE_HZ) * KNEE_MEL / KNEE_HZ
        + np.log(np.maximum(limits, KNEE_HZ) / KNEE_HZ) / LOG_STEP
    )
    mels = np.linspace(low, high, bands + 2)
    return KNEE_HZ * np.where(
        mels < KNEE_MEL, mels / KNEE_MEL, np.exp(LOG_STEP * (mels - KNEE_MEL))
    )


def triangles(edges_hz: np.ndarray, bins_hz: np.ndarray, scale: MelScale) -> np.ndarray:
    """float32 (bands, bins): filters of unit area.

    Kaldi's and torchaudio's have HTK's edges, but a height of one. The sides of Kaldi's are
    straight in mels.
    """
    kaldi = scale == "kaldi"
    edges, bins = (np.log1p(hz / 700) if kaldi else hz for hz in (edges_hz, bins_hz))
    filters = np.zeros((len(edges) - 2, len(bins)), np.float32)
    # A bin lies on the falling side of one filter, and on the rising side of the next.
    bands = np.clip(np.searchsorted(edges, bins) - np.array([[2], [1]]), 0, len(filters) - 1)
    low, centre, high = edges[bands], edges[bands + 1], edges[bands + 2]
    sides = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
    shape = np.maximum(sides, 0)
    unit_height = kaldi or scale == "torchaudio"
    filters[bands, np.arange(len(bins))] = shape if unit_height else shape * 2 / (high - low)
    return filters


def empty_bands(edges_hz: np.ndarray, bins_hz: np.ndarray) -> int:
    """How many filters fall between two bins."""
    first = np.searchsorted(bins_hz, edges_hz[:-2], side="right")
    return int(np.sum(first >= np.searchsorted(bins_hz, edges_hz[2:], side="left")))
