"""Harmonic-percussive separation by median filtering (Fitzgerald 2010), as librosa's default."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from soundscene.features.plane import HPSS_KERNEL as KERNEL

LANES = 64
_SMALLEST_POWER = np.float32(1e-36)


def separate(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The harmonic and the percussive share of a C-ordered float32 (bins, frames) power spectrum.

    Squaring keeps the order of magnitudes, so the median of the power is the squared median of the
    magnitude: just what a soft mask of power 2 needs.
    """
    harmonic, percussive = np.empty_like(power), np.empty_like(power)
    # Floats that are not negative sort as their bits do, and integer min and max vectorise.
    bits = power.view(np.int32)
    _running_median(bits, _reflected(power.shape[1]), harmonic.view(np.int32), True)
    _running_median(bits, _reflected(power.shape[0]), percussive.view(np.int32), False)
    _apply_masks(power.ravel(), harmonic.ravel(), percussive.ravel())
    return harmonic, percussive


def _reflected(length: int) -> np.ndarray:
    """The indices of an axis, mirrored at both ends by half a kernel."""
    folded = np.arange(-(KERNEL // 2), length + KERNEL // 2, dtype=np.int64) % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded)


def _compiled(signature: str) -> Callable[[Callable[..., None]], Any]:
    def compile_(function: Callable[..., None]) -> Any:
        try:
            return numba.njit(signature, nogil=True, error_model="numpy", cache=True)(function)
        except (RuntimeError, OSError):  # Nowhere to write the cache.
            return numba.njit(signature, nogil=True, error_model="numpy")(function)

    return compile_


@_compiled("void(int32[::1], int32[::1], int32[::1], int32[::1])")
def _replace(ranked: np.ndarray, old: np.ndarray, new: np.ndarray, out: np.ndarray) -> None:
    """In each lane's sorted window, swap one value for another, without a branch.

    `ranked` and `out` are (KERNEL + 2) × LANES, between a row of −1 and one of the largest int.
    """
    for rank in range(KERNEL):
        for lane in range(LANES):
            at = rank * LANES + lane
            below, here, above = ranked[at], ranked[at + LANES], ranked[at + 2 * LANES]
            leaving = old[lane]
            kept_below = below if below < leaving else here
            kept_here = here if here < leaving else above
            out[at + LANES] = max(kept_below, min(kept_here, new[lane]))


@_compiled("void(int32[:, ::1], int64[::1], int32[:, ::1], boolean)")
def _running_median(values: np.ndarray, order: np.ndarray, out: np.ndarray, in_rows: bool) -> None:
    """The exact median of KERNEL neighbours within each row, or else within each column.

    LANES lines go side by side, so that the work on their sorted windows vectorises.
    """
    lines = values.shape[0] if in_rows else values.shape[1]
    tile = np.zeros((KERNEL + len(order), LANES), np.int32)
    ranked = np.empty((2, (KERNEL + 2) * LANES), np.int32)
    for first in range(0, lines, LANES):
        lanes = min(LANES, lines - first)
        # The windows start full of zeros, which the first KERNEL steps push out.
        ranked[:] = 0
        ranked[:, :LANES] = -1
        ranked[:, -LANES:] = 2**31 - 1
        for step in range(len(order)):
            entering = tile[KERNEL + step]
            if in_rows:
                column = values[first:, order[step]]
                for lane in range(lanes):
                    entering[lane] = column[lane]
            else:
                row = values[order[step], first:]
                for lane in range(lanes):
                    entering[lane] = row[lane]
            _replace(ranked[step & 1], tile[step], entering, ranked[~step & 1])
            if step < KERNEL - 1:
                continue
            medians = ranked[~step & 1, (KERNEL // 2 + 1) * LANES :]
            if in_rows:
                column = out[first:, step - KERNEL + 1]
                for lane in range(lanes):
                    column[lane] = medians[lane]
            else:
                row = out[step - KERNEL + 1, first:]
                for lane in range(lanes):
                    row[lane] = medians[lane]


@_compiled("void(float32[::1], float32[::1], float32[::1])")
def _apply_masks(power: np.ndarray, harmonic: np.ndarray, percussive: np.ndarray) -> None:
    """Replace the two medians with the power that their soft masks let through."""
    for i in range(len(power)):
        # The small addition shares a bin equally where both medians are zero.
        along_time, along_bins = harmonic[i] + _SMALLEST_POWER, percussive[i] + _SMALLEST_POWER
        scale = np.float32(1) / (along_time + along_bins)
        harmonic[i] = power[i] * (along_time * scale) ** 2
        percussive[i] = power[i] * (along_bins * scale) ** 2
