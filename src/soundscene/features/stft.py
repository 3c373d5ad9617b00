"""The short-time Fourier transform, in blocks of frames that stay in the processor's cache."""

import math
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

BLOCK_SAMPLES = 2**19
MAX_BLOCK_FRAMES = 236  # Rows a power of two apart would compete for the same cache lines.

_per_thread = threading.local()


def stft_blocks(
    signals: Sequence[np.ndarray], window: np.ndarray, hop: int, *, reflect: bool = False
) -> Iterator[np.ndarray]:
    """The centred STFT of signals of one length. Each block overwrites the last.

    A block is float32 (signals, bins, 2 × frames): real and imaginary parts side by side.
    """
    n_fft, frames = len(window), 1 + len(signals[0]) // hop
    step = min(BLOCK_SAMPLES // n_fft, MAX_BLOCK_FRAMES)
    # NumPy computes in float32 only if asked for a normalisation, which this factor undoes.
    window = window * np.float32(n_fft)
    for first in range(0, frames, step):
        count = min(step, frames - first)
        block = scratch("spectra", len(signals), n_fft // 2 + 1, 2 * count)
        windowed = scratch("frames", count, n_fft)
        for signal, spectrum in zip(signals, block, strict=True):
            _cut_frames(signal, first * hop - n_fft // 2, hop, window, reflect, out=windowed)
            np.fft.rfft(windowed, norm="forward", out=spectrum.view(np.complex64).T)
        yield block


def power_of(spectrum: np.ndarray) -> np.ndarray:
    """(bins, frames), valid until the next call, from one signal's block, which is spent."""
    squares = np.square(spectrum, out=spectrum).ravel()
    power = np.add(squares[::2], squares[1::2], out=scratch("power", len(squares) // 2))
    return power.reshape(len(spectrum), -1)


def scratch(role: str, *shape: int) -> np.ndarray:
    """This thread's float32 buffer for a role. Fresh ones would cost a page fault every 4 KB."""
    size, buffers = math.prod(shape), vars(_per_thread)
    if len(buffers.get(role, ())) < size:
        buffers[role] = np.empty(size, np.float32)
    return buffers[role][:size].reshape(shape)


def _cut_frames(
    signal: np.ndarray, start: int, hop: int, window: np.ndarray, reflect: bool, *, out: np.ndarray
) -> None:
    count, n_fft = out.shape
    # The few frames that pass an end go apart, so that only their samples are copied for padding.
    inside = -(start // hop), (len(signal) - n_fft - start) // hop + 1
    cuts = sorted({0, count, *(cut for cut in inside if 0 < cut < count)})
    with np.errstate():
        np.setbufsize(256)  # With a buffer longer than a frame, NumPy copies all three arrays.
        for first, stop in pairwise(cuts):
            piece = _padded(signal, start + first * hop, (stop - first - 1) * hop + n_fft, reflect)
            frames = np.ndarray((stop - first, n_fft), np.float32, piece, strides=(4 * hop, 4))
            np.multiply(frames, window, out=out[first:stop])


def _padded(signal: np.ndarray, start: int, length: int, reflect: bool) -> np.ndarray:
    inside = signal[max(start, 0) : start + length]
    if len(inside) == length:
        return np.ascontiguousarray(inside, np.float32)
    if reflect:
        last = len(signal) - 1
        return signal[abs((np.arange(start, start + length) + last) % (2 * last) - last)]
    piece = np.zeros(length, np.float32)
    piece[max(-start, 0) :][: len(inside)] = inside
    return piece
