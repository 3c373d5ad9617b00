"""The unit of training and calibration."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import numpy as np
from xxhash import xxh3_64_hexdigest

from soundscene.audio import Window, first_window
from soundscene.audio.landmarks import find_landmarks
from soundscene.datasets import Clip
from soundscene.errors import AudioError
from soundscene.features.spectrum import long_term_spectrum_db

Item = TypeVar("Item")

OPENING_SECONDS = 10


class Example(NamedTuple):
    """One window of a clip that is not silent."""

    clip: Clip
    start: float
    end: float
    sound: str  # see `sound_digest`
    landmarks: str
    bandwidth_hz: float
    spectrum: str = ""  # see `packed_spectrum`

    @property
    def spectrum_db(self) -> np.ndarray:
        return np.frombuffer(b64decode(self.spectrum), "<f2").astype(float)


def packed_spectrum(window: Window) -> str:
    """Its long-term spectrum, short enough to keep for every window of a large dataset."""
    return b64encode(long_term_spectrum_db(window).astype("<f2").tobytes()).decode()


def sound_digest(window: Window) -> str:
    """The same for the same samples, whatever file they come from."""
    return xxh3_64_hexdigest(window.samples.tobytes(), seed=window.sample_rate)


def window_of(example: Example) -> Window:
    """Decoded again."""
    seconds = example.end - example.start
    return first_window(example.clip.path, seconds, start=example.start, end=example.end)


def opening_landmarks(clips: Iterable[Clip]) -> dict[str, str]:
    """By path: those of the start of each file that is a place of its own, and is used in spans."""
    found = {}
    for path in {c.path for c in clips if c.identifier is None and (c.start or c.end is not None)}:
        with suppress(AudioError):
            found[path] = find_landmarks(first_window(path, OPENING_SECONDS))
    return found


def clips_of(examples: Iterable[Example]) -> list[Clip]:
    return list(dict.fromkeys(example.clip for example in examples))


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` of the items, from the first to the last."""
    count = min(most, len(items))
    return [items[index] for index in np.linspace(0, len(items) - 1, count).round().astype(int)]
