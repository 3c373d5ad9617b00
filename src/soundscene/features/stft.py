"""The short-time Fourier transform, in blocks of frames that stay in the processor's cache."""

from collections.abc import Iterator

import numpy as np

BLOCK_SAMPLES = 2**16


def stft_blocks(signal: np.ndarray, window: np.ndarray, hop: int) -> Iterator[np.ndarray]:
    """complex64 (bins, n), centred and zero-padded. Each block overwrites the one before."""
    n_fft, frames = len(window), 1 + len(signal) // hop
    step = min(max(BLOCK_SAMPLES // n_fft, 16), frames)
    # NumPy computes in float32 only if asked for a normalisation, which this factor undoes.
    window = window * np.float32(n_fft)
    windowed = np.empty((step, n_fft), np.float32)
    spectra = np.empty((n_fft // 2 + 1) * step, np.complex64)
    for first in range(0, frames, step):
        count = min(step, frames - first)
        piece = _padded(signal, first * hop - n_fft // 2, (count - 1) * hop + n_fft)
        overlapping: np.ndarray = np.ndarray(
            (count, n_fft), np.float32, piece, strides=(4 * hop, 4)
        )
        np.multiply(overlapping, window, out=windowed[:count])
        spectrum = spectra[: (n_fft // 2 + 1) * count].reshape(-1, count)
        np.fft.rfft(windowed[:count], norm="forward", out=spectrum.T)
        yield spectrum


def _padded(signal: np.ndarray, start: int, length: int) -> np.ndarray:
    inside = signal[max(start, 0) : start + length]
    if len(inside) == length:
        return np.ascontiguousarray(inside, np.float32)
    piece = np.zeros(length, np.float32)
    piece[max(-start, 0) :][: len(inside)] = inside
    return piece
