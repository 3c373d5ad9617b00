"""Recognise a stretch of sound in a copy that was cut elsewhere, resampled or encoded again.

Its landmarks are the moments at which the band from about 200 to 1,800 Hz is loudest. They survive
a codec, and say nothing of what was recorded.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from soundscene.audio.channels import to_mono
from soundscene.audio.windows import Window

RATE = 4000
STEP = 8  # samples, so times are in steps of 2 ms
REACH = 60  # steps; a landmark is the loudest moment this far on either side
KEY_INTERVALS, KEY_STEPS = 4, 4
MOST_TRIED = 20  # for one key; only a steady beat has more
FEWEST_MATCHES = 8
SMOOTHING = np.hanning(11).astype(np.float32)


def find_landmarks(window: Window) -> str:
    """The steps from each to the next, as text."""
    change = np.diff(soxr.resample(to_mono(window.samples)[0], window.sample_rate, RATE, "LQ"))
    steps = change[: len(change) // STEP * STEP].reshape(-1, STEP)
    energy = np.convolve(np.vecdot(steps, steps), SMOOTHING, "same")
    middle = energy[REACH:-REACH]
    summits = np.flatnonzero(
        (middle > energy[REACH - 1 : -REACH - 1]) & (middle >= energy[REACH + 1 : 1 - REACH])
    )
    around = sliding_window_view(energy, 2 * REACH + 1)[summits].max(axis=1)
    return np.diff(summits[middle[summits] == around]).astype("<u2").tobytes().hex()


class LandmarkIndex:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = list(known)
        self._places: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        for number, intervals in enumerate(map(_intervals, self._known)):
            coarse = (intervals // KEY_STEPS).tolist()
            for at in range(len(coarse) - KEY_INTERVALS + 1):
                self._places[tuple(coarse[at : at + KEY_INTERVALS])].append((number, at))

    def knows(self, landmarks: str) -> bool:
        return next(self.matches(landmarks), None) is not None

    def matches(self, landmarks: str, besides: Iterable[int] = ()) -> Iterator[int]:
        """The numbers of the known stretches that a few seconds of these fall together with."""
        intervals, settled = _intervals(landmarks).tolist(), set(besides)
        near = [{(i - 1) // KEY_STEPS, (i + 1) // KEY_STEPS} for i in intervals]
        for at in range(len(near) - KEY_INTERVALS + 1):
            for key in product(*near[at : at + KEY_INTERVALS]):
                for number, its in self._places.get(key, ())[:MOST_TRIED]:
                    if number not in settled and _same(
                        _times(landmarks, at), _times(self._known[number], its)
                    ):
                        settled.add(number)
                        yield number


def _times(landmarks: str, zero: int) -> np.ndarray:
    times = np.cumsum(np.append(0, _intervals(landmarks)))
    return times - times[zero]


def _intervals(landmarks: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(landmarks), "<u2").astype(np.int64)


def _same(times: np.ndarray, known: np.ndarray) -> bool:
    shared = times[(times >= known[0] - 1) & (times <= known[-1] + 1)]
    matches = shared[abs(shared[:, None] - known).min(axis=1) <= 1]
    if len(matches) < max(FEWEST_MATCHES, 0.6 * len(shared)):
        return False
    # Two clocks or engines keep the same beat without being one recording.
    intervals = np.diff(matches)
    beats = np.arange(REACH / 2, intervals.min() + 2, 0.25)[:, None]
    return bool(abs(intervals - beats * np.rint(intervals / beats)).max(axis=1).min() > 3)
