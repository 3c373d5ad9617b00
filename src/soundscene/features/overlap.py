"""Overlapping windows share their resampling and their spectra."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from soundscene.audio import resample

RESAMPLING_REACH = 256  # samples at the lower rate: more than half of the filter's length

Signals = Sequence[np.ndarray]
Images = dict[Any, np.ndarray]  # with time as the last axis


class Steps(NamedTuple):
    """Moving the input by `inward` samples moves the output by `outward`, and changes no more."""

    inward: int
    outward: int
    reach: int  # An output depends on no sample that is further from it.


class Overlap:
    """Give it a recording's windows in order. Results are a lone window's, but for rounding."""

    def __init__(self) -> None:
        self._last: dict[Hashable, tuple[int, Signals, Images]] = {}

    def resample(
        self, key: Hashable, signal: np.ndarray, start: float, from_rate: int, to_rate: int
    ) -> np.ndarray:
        if from_rate == to_rate:
            return signal
        common = math.gcd(from_rate, to_rate)
        reach = RESAMPLING_REACH * from_rate // min(from_rate, to_rate)
        return self.apply(
            (key, to_rate),
            lambda signals: {0: resample(signals[0], from_rate, to_rate)},
            [signal],
            round(start * from_rate),
            Steps(from_rate // common, to_rate // common, reach),
        )[0]

    def apply(
        self,
        key: Hashable,
        transform: Callable[[Signals], Images],
        signals: Signals,
        start: int,
        steps: Steps,
    ) -> Images:
        """Transforms the signals without the part that the last call had, and splices that in."""
        last_start, last_signals, last_images = self._last.get(key, (start, signals, {}))
        shift, odd = divmod(start - last_start, steps.inward)
        low, high = (0, 0) if odd else _alike(last_signals, signals, start - last_start)
        # In steps: the outputs next to the cut are spoilt, so it stays two margins from the ends.
        margin = math.ceil(steps.reach / steps.inward)
        first, stop = math.ceil(low / steps.inward) + margin, high // steps.inward - margin
        if (cut := stop - first - 2 * margin) <= 0:
            images = transform(signals)
        else:
            gap = (first + margin) * steps.inward, (stop - margin) * steps.inward
            short = transform([np.concatenate([s[: gap[0]], s[gap[1] :]]) for s in signals])
            first, stop, shift, cut = (n * steps.outward for n in (first, stop, shift, cut))
            images = {}
            for name, ends in short.items():
                middle = last_images[name][..., shift + first : shift + stop]
                parts = ends[..., :first], middle, ends[..., stop - cut :]
                images[name] = np.concatenate(parts, axis=-1)
        self._last[key] = start, signals, images
        return images


def _alike(earlier: Signals, later: Signals, shift: int) -> tuple[int, int]:
    """The samples of `later`, around the middle of the overlap, that `earlier` has too."""
    low, high = 0, min(len(earlier[0]) - shift, len(later[0]))
    if shift <= 0 or high <= 0:
        return 0, 0
    length = high
    for before, after in zip(earlier, later, strict=True):
        differs = np.flatnonzero(before[shift : shift + length] != after[:length])
        at = np.searchsorted(differs, length // 2)
        low = max(low, differs[at - 1] + 1) if at else low
        high = min(high, differs[at]) if at < len(differs) else high
    return int(low), int(high)
