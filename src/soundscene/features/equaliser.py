"""Undo a microphone's response: gains in dB on the bands of `spectrum`, applied to an input."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from soundscene.features.inputs import SAMPLES_RMS, Input, Planes
from soundscene.features.plane import MAX_GAIN_DB, Plane, band_centres_hz, mel_filterbank
from soundscene.features.spectrum import BANDS, CENTRES_HZ, level_db


def equalised(kind: Input, gains_db: np.ndarray | None) -> Input:
    """With these gains in its filterbanks, in place of any that it had. Samples have none."""
    if not isinstance(kind, Planes):
        return kind
    return replace(kind, planes=tuple(_equalised(plane, gains_db) for plane in kind.planes))


def equaliser_of(inputs: Iterable[Input]) -> np.ndarray:
    """Roughly the gains that `equalised` was given; zeros if it never was."""
    planes = (plane for kind in inputs if isinstance(kind, Planes) for plane in kind.planes)
    plane = next((plane for plane in planes if plane.equaliser_db), None)
    if plane is None:
        return np.zeros(BANDS)
    return np.interp(CENTRES_HZ, band_centres_hz(plane), plane.equaliser_db)


def filtered(signal: np.ndarray, sample_rate: int, gains_db: np.ndarray) -> np.ndarray:
    """An input of samples through the gains, at the level that such inputs have."""
    gains = 10 ** (
        np.interp(np.fft.rfftfreq(len(signal), 1 / sample_rate), CENTRES_HZ, gains_db) / 20
    )
    signal = np.fft.irfft(np.fft.rfft(signal) * gains, len(signal))
    return (signal * SAMPLES_RMS / (signal.std() + 1e-30)).astype(np.float32)


def _equalised(plane: Plane, gains_db: np.ndarray | None) -> Plane:
    plane = replace(plane, equaliser_db=())
    if gains_db is None:
        return plane
    if plane.gain != "none":  # It sets its own level, and its floor must stay as far below that.
        gains_db = gains_db - level_db(gains_db)
    filters = mel_filterbank(plane)
    by_bin = np.interp(np.fft.rfftfreq(plane.n_fft, 1 / plane.sample_rate), CENTRES_HZ, gains_db)
    by_band = (filters @ by_bin / filters.sum(axis=1)).clip(-MAX_GAIN_DB, MAX_GAIN_DB)
    return replace(plane, equaliser_db=tuple(by_band.round(2).tolist()))
