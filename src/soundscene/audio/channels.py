"""How loud each channel is, and how several become two or one."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from soundscene.audio.samples import dot
from soundscene.errors import AudioError, UsageError

Channel = int | Sequence[int] | None
"""One channel, or two as left and right, counted from 1. None leaves the choice to the rules."""

# One step of 16-bit audio is -90.3 dBFS, and its dither -96. Quiet real scenes reach -73.
SILENT_POWER = 10 ** (-90 / 10)
FAINTEST_POWER = 10 ** (-135 / 10)  # a few steps of 24-bit audio
HISS_CHANGE = 0.5  # The steps of white noise have twice its power, and a scene's a tenth or less.
DEAD_RATIO = 10 ** (-40 / 10)
INVERTED_RATIO = 10 ** (-10 / 10)


def channel_powers(samples: np.ndarray) -> np.ndarray:
    """The mean square of each channel about its mean: a constant offset is not sound."""
    return np.array([_centred(channel)[2] for channel in samples])


def is_faint_sound(channel: np.ndarray) -> bool:
    """Whether a channel below `SILENT_POWER` is a recording turned down, in floats or 24 bits."""
    power, change = channel_powers(np.stack([channel[1:], np.diff(channel)]))
    in_16_bits = np.array_equal(channel * 32768, np.rint(channel * 32768))
    return bool(power >= FAINTEST_POWER and change < HISS_CHANGE * power and not in_16_bits)


def channel_rows(channel: Channel) -> list[int]:
    """A user's choice of channels, counted from 0."""
    numbers = [] if channel is None else list(channel) if np.iterable(channel) else [channel]
    if len(numbers) > 2 or not all(isinstance(n, Integral) and int(n) >= 1 for n in numbers):
        raise UsageError(
            f"The channel cannot be {channel}. Give one, or two as left and right, counted from 1."
        )
    return [int(number) - 1 for number in numbers]


def check_rows(rows: Sequence[int], channels: int, name: str) -> None:
    if max(rows) >= channels:
        raise AudioError(
            f"{name} has no channel {max(rows) + 1}: it has only {channels}. Choose another."
        )


def main_channels(samples: np.ndarray, *, surround: bool = False) -> np.ndarray:
    """At most two channels: of `surround` sound the first two that are not silent.

    Other channels need not be a pair (W and Y of ambisonics add up to a microphone that faces
    left), so of those the first that is not dead is used alone.
    """
    if len(samples) <= 2:
        return samples
    powers = channel_powers(samples)
    if surround:
        return samples[np.sort(np.argsort(powers < SILENT_POWER, kind="stable")[:2])]
    first = int(np.argmax(powers >= max(SILENT_POWER, powers.max() * DEAD_RATIO)))
    return samples[first : first + 1]


def mono_weights(samples: np.ndarray) -> tuple[float, float]:
    """The shares of left and right in the mono mix of (2, frames)."""
    (first, first_mean, left), (second, second_mean, right) = map(_centred, samples)
    weak, strong = sorted((left, right))
    if weak < strong * DEAD_RATIO or weak < SILENT_POWER <= strong:
        return (1.0, 0.0) if left > right else (0.0, 1.0)
    shared = 2 * (dot(first, second) / max(len(first), 1) - first_mean * second_mean)
    inverted = left + right + shared < (left + right - shared) * INVERTED_RATIO
    return (0.5, -0.5) if inverted else (0.5, 0.5)


def to_mono(samples: np.ndarray) -> np.ndarray:
    """(channels, frames) as (1, frames): (L+R)/2, unless a channel is dead or inverted."""
    samples = main_channels(np.atleast_2d(samples))
    if len(samples) == 1:
        return samples
    return mix(samples[0], samples[1], mono_weights(samples))[None]


def mix(
    left: np.ndarray, right: np.ndarray, weights: tuple[float, float], out: np.ndarray | None = None
) -> np.ndarray:
    """One of the two, or their half sum or half difference, as `weights` says.

    `out` is room that a sum or difference may use.
    """
    if not all(weights):
        return left if weights[0] else right
    mixed = (np.add if weights[1] > 0 else np.subtract)(left, right, out=out)
    mixed *= weights[0]
    return mixed


def _centred(channel: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The channel with no large offset, the mean that it still has, and its power about that."""
    frames = max(len(channel), 1)
    mean, square = float(np.einsum("i->", channel)) / frames, dot(channel, channel) / frames
    if mean**2 > square * 0.99:
        # Under such an offset, float32 sums have lost the signal.
        channel = channel - channel.mean(dtype=np.float64)
        return channel, 0.0, dot(channel, channel) / frames
    return channel, mean, square - mean**2
