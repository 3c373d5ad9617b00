"""The one form that audio takes here: float32 (channels, frames), with full scale at 1."""

from numbers import Real

import numpy as np
import soxr

from soundscene.errors import AudioError

ARRAY_NAME = "The array"
MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 1_000_000
MAX_CHANNELS = 64
MAX_MAGNITUDE = 1e12  # The power spectrum of anything larger could overflow float32.
RUN_FRAMES = 8192  # OpenBLAS starts threads for dot products longer than 10,000.


def as_samples(array: np.ndarray) -> np.ndarray:
    """Any array of audio as float32 (channels, frames). Integers are scaled by their type's range.

    (frames,) is one channel. An array with more rows than there can be channels is taken for
    (frames, channels).
    """
    try:
        array = np.asarray(array)
    except ValueError as error:
        raise AudioError(f"{ARRAY_NAME} has rows of unequal length. Trim them to one.") from error
    if array.dtype.kind not in "fiu":
        raise AudioError(f"{ARRAY_NAME} holds {array.dtype.name} values. Pass floats or integers.")
    if array.ndim not in (1, 2) or (array.ndim == 2 and min(array.shape) > MAX_CHANNELS):
        raise AudioError(
            f"{ARRAY_NAME} has shape {array.shape}. Pass (frames,) or (channels, frames), "
            f"with at most {MAX_CHANNELS} channels."
        )
    array = np.atleast_2d(array)
    if not 1 <= len(array) <= MAX_CHANNELS:
        array = array.T
    if array.dtype.kind == "f":
        samples = np.ascontiguousarray(array) if array.dtype == np.float32 else to_float(array)
        check_values(samples, ARRAY_NAME)
        return samples
    # Python's integers become int64, whatever depth they were recorded at.
    if array.itemsize == 8 and 0 < peak(array) <= 2**32:
        raise AudioError(
            f"{ARRAY_NAME} holds {array.dtype.name} values, whose full scale is unknown. "
            "Convert it to the type it was recorded in, such as int16, or to floats from -1 to 1."
        )
    return to_float(array)


def to_float(array: np.ndarray) -> np.ndarray:
    """A C-ordered float32 copy, with the range of an integer type mapped to -1..1."""
    with np.errstate(over="ignore", invalid="ignore"):  # check_values names what overflowed.
        samples = array.astype(np.float32, order="C")
    if array.dtype.kind != "f":
        samples *= np.float32(2.0 ** (1 - 8 * array.itemsize))
    if array.dtype.kind == "u":
        samples -= 1
    return samples


def peak(samples: np.ndarray) -> float:
    """The largest magnitude; NaN if there is a NaN."""
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def dot(first: np.ndarray, second: np.ndarray) -> float:
    """The dot product of two long vectors, on one core and without float32's drift."""
    whole = len(first) - len(first) % RUN_FRAMES
    runs = np.vecdot(first[:whole].reshape(-1, RUN_FRAMES), second[:whole].reshape(-1, RUN_FRAMES))
    return float(runs.sum(dtype=np.float64) + first[whole:] @ second[whole:])


def check_values(samples: np.ndarray, name: str) -> None:
    flat = samples.ravel("K")
    with np.errstate(all="ignore"):
        energy = dot(flat, flat)
    if not (energy <= MAX_MAGNITUDE**2 or peak(flat) <= MAX_MAGNITUDE):
        raise AudioError(
            f"{name} has samples that are NaN, infinite or far beyond full scale. "
            "Repair or remove them."
        )


def checked_rate(sample_rate: float, name: str) -> int:
    """The rate as an int, if it is a whole number within the limits."""
    in_range = isinstance(sample_rate, Real) and MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE
    if not in_range or sample_rate % 1:
        raise AudioError(
            f"{name} has a sample rate of {sample_rate!r} Hz. "
            f"Use a whole number from {MIN_SAMPLE_RATE:,} to {MAX_SAMPLE_RATE:,} Hz."
        )
    return int(sample_rate)


def check_channels(channels: int, name: str) -> None:
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(
            f"{name} has {channels} channels. Use a recording with 1 to {MAX_CHANNELS}."
        )


def resample(samples: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    """(frames,) or (channels, frames) at another rate, taking silence for what lies outside."""
    if from_rate == to_rate:
        return samples
    return np.ascontiguousarray(soxr.resample(samples.T, from_rate, to_rate).T)
