"""A window's long-term spectrum, on bands that are the same at every sample rate."""

import numpy as np

from soundscene.audio import Window, to_mono
from soundscene.features.mel import band_edges_hz

BANDS = 192
EDGES_HZ = band_edges_hz(BANDS - 1, 15, 15_000, "htk")
CENTRES_HZ = (EDGES_HZ[:-1] + EDGES_HZ[1:]) / 2
COMMON_BANDS = (CENTRES_HZ > 100) & (CENTRES_HZ < 3500)
FRAME_SECONDS = 0.128
MOST_FRAMES = 40
USABLE_SHARE = 0.95  # of the band below half the sample rate; a converter's filter takes the rest


def long_term_spectrum_db(window: Window) -> np.ndarray:
    """(BANDS,): the mean over time of each band's density in dB. NaN where the rate is too low."""
    signal = to_mono(window.without_mutes().samples)[0]
    length = round(FRAME_SECONDS * window.sample_rate)
    frames = np.resize(signal, (max(1, len(signal) // length), length))
    frames = frames[:: -(-len(frames) // MOST_FRAMES)]
    taper, size = np.hanning(length).astype(np.float32), -(-length // 512) * 512
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper, size)
    density = np.square(np.abs(spectra), dtype=np.float64) / (taper @ taper * window.sample_rate)
    edges = np.ceil(EDGES_HZ * size / window.sample_rate).astype(int)
    edges = edges[USABLE_SHARE * window.sample_rate / 2 >= EDGES_HZ]
    bands = np.add.reduceat(density, edges, axis=1)[:, :-1] / np.diff(edges)
    levels_db = 10 * np.log10(bands + 1e-12 * bands.mean() + 1e-30).mean(axis=0)
    return np.pad(levels_db, (0, BANDS - len(levels_db)), constant_values=np.nan)


def level_db(spectra_db: np.ndarray) -> np.ndarray:
    """(..., 1): the mean of the bands that even a telephone has."""
    return np.nanmean(spectra_db[..., COMMON_BANDS], axis=-1, keepdims=True)


def mean_spectrum_db(spectra_db: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of (rows, BANDS). A band that only the louder rows have does not come out louder for it."""
    levels = level_db(spectra_db)
    return _mean_of_known(spectra_db - levels, weights) + _mean_of_known(levels, weights)


def _mean_of_known(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = weights @ ~np.isnan(values)
    return weights @ np.nan_to_num(values) / np.where(total > 0, total, np.nan)
