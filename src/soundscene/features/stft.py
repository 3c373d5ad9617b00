"""The short-time Fourier transform, in blocks of frames that stay in the processor's cache."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

BLOCK_SAMPLES = 2**18
MAX_BLOCK_FRAMES = 120  # Rows a power of two apart would compete for the same cache lines.


def stft_blocks(signal: np.ndarray, window: np.ndarray, hop: int) -> Iterator[np.ndarray]:
    """The centred, zero-padded STFT in blocks, each of which overwrites the one before.

    A block is float32 (bins, 2 × frames): real and imaginary parts side by side.
    """
    n_fft, frames = len(window), 1 + len(signal) // hop
    step = min(BLOCK_SAMPLES // n_fft, MAX_BLOCK_FRAMES, frames)
    # NumPy computes in float32 only if asked for a normalisation, which this factor undoes.
    window = window * np.float32(n_fft)
    windowed = np.empty((step, n_fft), np.float32)
    spectra = np.empty((n_fft // 2 + 1) * step, np.complex64)
    for first in range(0, frames, step):
        count = min(step, frames - first)
        _cut_frames(signal, first * hop - n_fft // 2, hop, window, out=windowed[:count])
        spectrum: np.ndarray = spectra[: (n_fft // 2 + 1) * count].reshape(-1, count)
        np.fft.rfft(windowed[:count], norm="forward", out=spectrum.T)
        yield spectrum.view(np.float32)


def power_of(block: np.ndarray) -> np.ndarray:
    """(bins, frames) from a block of the STFT, which this overwrites."""
    np.square(block, out=block)
    flat = block.ravel()
    return (flat[::2] + flat[1::2]).reshape(len(block), -1)


def _cut_frames(
    signal: np.ndarray, start: int, hop: int, window: np.ndarray, *, out: np.ndarray
) -> None:
    count, n_fft = out.shape
    # The few frames that pass an end go apart, so that only their samples are copied for padding.
    inside = -(start // hop), (len(signal) - n_fft - start) // hop + 1
    cuts = sorted({0, count, *(cut for cut in inside if 0 < cut < count)})
    with np.errstate():
        np.setbufsize(256)  # With a buffer longer than a frame, NumPy copies all three arrays.
        for first, stop in pairwise(cuts):
            piece = _padded(signal, start + first * hop, (stop - first - 1) * hop + n_fft)
            frames = np.ndarray((stop - first, n_fft), np.float32, piece, strides=(4 * hop, 4))
            np.multiply(frames, window, out=out[first:stop])


def _padded(signal: np.ndarray, start: int, length: int) -> np.ndarray:
    inside = signal[max(start, 0) : start + length]
    if len(inside) == length:
        return np.ascontiguousarray(inside, np.float32)
    piece = np.zeros(length, np.float32)
    piece[max(-start, 0) :][: len(inside)] = inside
    return piece
