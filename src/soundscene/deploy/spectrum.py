"""The FFT and the mel filterbank as ONNX operators.

Their tables are small even where a converter writes them out, as it must for a microcontroller.
"""

from math import isqrt

import numpy as np

from soundscene.errors import UsageError
from soundscene.features import Plane
from soundscene.features.plane import mel_filterbank
from soundscene.graphs.builder import Builder, Value

LONGEST_FFT_STAGE = 512
BAND_GROUPS = 4


def mel_power(g: Builder, frames: Value, plane: Plane) -> Value:
    """(bands, frames), from windowed (frames, n_fft)."""
    power, bins = _power_spectrum(g, frames, plane.n_fft)
    row_of_bin = np.unique(bins, return_index=True)[1].astype(np.int32)
    parts = []
    # Each band reads only its own bins. High bands are wider, so each group has its own width.
    for weights in np.array_split(mel_filterbank(plane), min(BAND_GROUPS, plane.bands)):
        used = weights != 0
        own = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()]
        bins_of_band = g.Gather(power, row_of_bin[own])
        weighted = g.Mul(bins_of_band, np.take_along_axis(weights, own, axis=1)[..., None])
        parts.append(g.ReduceSum(weighted, [1], keepdims=0))
    return g.Concat(*parts, axis=0)


def _power_spectrum(g: Builder, frames: Value, n_fft: int) -> tuple[Value, np.ndarray]:
    """The power (rows, frames), and the frequency bin that each row holds.

    One step of Cooley and Tukey as matrix products: ONNX's own STFT is slower, and fewer runtimes
    have it. A frame is folded to (tall, wide), transformed down, turned, and transformed across.
    """
    wide = max(size for size in range(1, isqrt(n_fft) + 1) if n_fft % size == 0)
    tall = n_fft // wide
    if tall > LONGEST_FFT_STAGE:
        raise UsageError(
            f"An exported graph cannot hold an FFT of {n_fft}, which has a large prime factor. "
            "Train with a power of two for n_fft."
        )
    kept = tall // 2 + 1  # The other bins of a real signal's transform mirror these.

    def angles(times: int, frequencies: int, size: int) -> np.ndarray:
        return -2 * np.pi * np.outer(np.arange(times), np.arange(frequencies)) / size

    def cos_and_sin(angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.cos(angle), np.sin(angle)

    def product(
        a: tuple[Value, Value], b: tuple[np.ndarray, np.ndarray], times: str
    ) -> list[Value]:
        """Of complex numbers, each as its real and its imaginary part."""
        by = getattr(g, times)
        return [g.Sub(by(a[0], b[0]), by(a[1], b[1])), g.Add(by(a[0], b[1]), by(a[1], b[0]))]

    columns = g.Reshape(_swapped(g, g.Reshape(frames, [-1, tall, wide])), [-1, tall])
    real, imaginary = (
        g.Reshape(g.MatMul(columns, part), [-1, wide, kept])
        for part in cos_and_sin(angles(tall, kept, tall))
    )
    turned = product((real, imaginary), cos_and_sin(angles(wide, kept, n_fft)), "Mul")
    real, imaginary = (g.Reshape(_swapped(g, part), [-1, wide]) for part in turned)
    real, imaginary = product((real, imaginary), cos_and_sin(angles(wide, wide, wide)), "MatMul")
    power = g.Add(g.Mul(real, real), g.Mul(imaginary, imaginary))
    bins = np.arange(kept)[:, None] + tall * np.arange(wide)
    by_bin = g.Transpose(g.Reshape(power, [-1, bins.size]), perm=[1, 0])
    return by_bin, np.minimum(bins, n_fft - bins).ravel()


def _swapped(g: Builder, values: Value) -> Value:
    return g.Transpose(values, perm=[0, 2, 1])
