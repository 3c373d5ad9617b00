"""Made-up recording devices: a frequency response with echoes, automatic gain and hiss.

A device works on mel power where it can, which costs a tenth of filtering the samples.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from soundscene.features.banded import Banded
from soundscene.features.plane import Plane, band_centres_hz, mel_filterbank

HERTZ = np.linspace(1, 16_000, 2048, dtype=np.float32)
RIPPLES = 32
BANDWIDTHS_HZ = (3_700, 7_500, 7_500, 10_300)  # of files saved at 8, 16 and 22 kHz
HISS_REFERENCE_HZ = (100, 7_500)
GAIN_SECONDS = 1.5


class Device:
    """Everything about it is drawn from `rng`."""

    def __init__(self, rng: np.random.Generator) -> None:
        def sometimes(share: float) -> bool:
            return rng.random() < share

        def frequency(low: float, high: float) -> float:
            return low * (high / low) ** rng.random()

        ripple = rng.standard_normal(2 * RIPPLES, np.float32) @ _ripples()
        response = 10 ** (ripple * rng.uniform(1, 6) / 10)
        if sometimes(0.8):
            response /= 1 + (frequency(40, 500) / HERTZ) ** rng.uniform(2, 6)
        if sometimes(0.6):
            response /= 1 + (HERTZ / frequency(3_000, 14_000)) ** rng.uniform(2, 14)
        if sometimes(0.6):
            strengths = rng.uniform(-0.3, 0.3, 4)
            phases = rng.uniform(0, 0.005, (4, 1)).astype(np.float32) * 2 * np.pi * HERTZ
            response *= (1 + strengths @ np.cos(phases)) ** 2 + (strengths @ np.sin(phases)) ** 2
        self._response = response
        self._compression = rng.uniform(0, 0.7) * sometimes(0.3)
        self._hiss = 10 ** (-rng.uniform(20, 55) / 10) * sometimes(0.5)
        self._bandwidth_hz = rng.choice(BANDWIDTHS_HZ) if sometimes(0.15) else np.inf
        self._noise_seed = rng.integers(2**63)

    def record_power(self, power: np.ndarray, plane: Plane) -> np.ndarray:
        """What it makes of a plane's mel power (bands, frames)."""
        bands = _bands(plane)
        gains = np.empty((plane.bands, 1), np.float32)
        bands.filters.multiply(self._response_at(bands.bins_hz)[:, None], out=gains)
        power = power * (gains / bands.areas)
        if self._hiss:
            density = bands.to_density @ power
            noise = np.random.default_rng(self._noise_seed).standard_normal(power.shape, np.float32)
            noise = np.exp(bands.flutter * (noise - bands.flutter / 2))
            power += noise * (bands.white * np.float32(self._hiss * density.mean()))
        if self._compression:
            power *= self._automatic_gain(bands.to_density @ power, plane.sample_rate / plane.hop)
        power[bands.centres_hz > self._bandwidth_hz] = 0
        return power

    def record_samples(self, signal: np.ndarray, sample_rate: int) -> np.ndarray:
        """What it makes of one channel."""
        length = 1 << (len(signal) - 1).bit_length()
        hertz = np.fft.rfftfreq(length, 1 / sample_rate)
        spectrum = np.fft.rfft(signal, length) * np.sqrt(self._response_at(hertz))
        reference = spectrum[(hertz > HISS_REFERENCE_HZ[0]) & (hertz < HISS_REFERENCE_HZ[1])]
        noise = np.random.default_rng(self._noise_seed).standard_normal((2, len(hertz)))
        spectrum += (noise[0] + 1j * noise[1]) * np.sqrt(self._hiss * reference.var() / 2)
        signal = np.fft.irfft(spectrum * (hertz <= self._bandwidth_hz), length)[: len(signal)]
        return (signal * np.sqrt(self._automatic_gain(signal**2, sample_rate))).astype(np.float32)

    def _response_at(self, hertz: np.ndarray) -> np.ndarray:
        return np.interp(hertz, HERTZ, self._response).astype(np.float32)

    def _automatic_gain(self, power: np.ndarray, steps_per_second: float) -> np.ndarray:
        """The power gain at each step, which evens out part of the slow changes in level."""
        reach = max(1, round(GAIN_SECONDS * steps_per_second / 2))
        sums = np.cumsum(np.pad(power, reach, mode="symmetric"), dtype=np.float64)
        level = sums[2 * reach :] - sums[: -2 * reach]
        return ((level / (level.mean() + 1e-30) + 1e-6) ** -self._compression).astype(np.float32)


@cache
def _ripples() -> np.ndarray:
    """Waves along a nearly logarithmic frequency axis, whose random sum has a deviation of one."""
    orders = np.arange(1, RIPPLES + 1)[:, None]
    phases = np.pi * orders * np.log1p(HERTZ / 200) / np.log1p(HERTZ[-1] / 200)
    waves = np.concatenate([np.cos(phases) / orders**0.7, np.sin(phases) / orders**0.7])
    return (waves / np.linalg.norm(waves, axis=0)).astype(np.float32)


class _Bands(NamedTuple):
    filters: Banded
    bins_hz: np.ndarray
    centres_hz: np.ndarray
    areas: np.ndarray
    white: np.ndarray  # the power that white noise of unit density gives each band
    flutter: np.ndarray  # the deviation of that power's logarithm from frame to frame
    to_density: np.ndarray  # from the bands' powers to the mean density in HISS_REFERENCE_HZ


@cache
def _bands(plane: Plane) -> _Bands:
    filters, centres_hz = mel_filterbank(plane), band_centres_hz(plane)
    bins_hz = np.fft.rfftfreq(plane.n_fft, 1 / plane.sample_rate)
    emphasis = abs(1 - plane.pre_emphasis * np.exp(2j * np.pi * bins_hz / plane.sample_rate)) ** 2
    white, areas = filters @ emphasis, filters.sum(axis=1)
    bins = areas / filters.max(axis=1)
    widths = bins * (centres_hz > HISS_REFERENCE_HZ[0]) * (centres_hz < HISS_REFERENCE_HZ[1])
    columns = np.array([areas, white, np.sqrt(np.log1p(1 / bins))], np.float32)[..., None]
    to_density = (widths / widths.sum() / white).astype(np.float32)
    return _Bands(Banded(filters), bins_hz, centres_hz, *columns, to_density)  # type: ignore[call-arg]
