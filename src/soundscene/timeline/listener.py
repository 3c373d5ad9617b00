"""Follow the scene through audio that arrives piece by piece."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from soundscene.audio import MIN_SECONDS, Window, WindowCutter, as_samples
from soundscene.audio.samples import checked_rate
from soundscene.errors import AudioError, UsageError
from soundscene.model import Model, ModelLike, Status, WindowScores, load
from soundscene.timeline.segments import Timeline
from soundscene.timeline.smoothing import SCENE_SECONDS, advance, change_cost, evidence, stays
from soundscene.timeline.track import Track

HOP_SHARE = 0.5
SHORTEST_HOP_SECONDS = 0.05
STREAM_NAME = "The stream"


class Moment(NamedTuple):
    """The scene at `end`, judged from all that came before.

    `confidence` is the label's mean score since that scene began, as in a timeline's segment. The
    rest is of this window alone.
    """

    start: float
    end: float
    label: str | None
    confidence: float | None
    status: Status
    level_db: float
    scores: dict[str, float]


def checked_settings(
    model: Model, hop: float | None, scene_seconds: float | None
) -> tuple[float, float]:
    """The two settings, or their defaults."""
    scene_seconds = SCENE_SECONDS if scene_seconds is None else scene_seconds
    hop = HOP_SHARE * model.window_seconds if hop is None else hop
    if not SHORTEST_HOP_SECONDS <= hop <= model.window_seconds:
        raise UsageError(
            f"The hop must be from {SHORTEST_HOP_SECONDS} s to this model's window, "
            f"{model.window_seconds:g} s, not {hop:g}."
        )
    if not 0 <= scene_seconds < math.inf:
        raise UsageError(f"A scene must last 0 s or more, not {scene_seconds:g}.")
    return float(hop), float(scene_seconds)


class Listener:
    """Takes blocks of any size, and gives a `Moment` for each window that they complete.

    hop: seconds from one window to the next; half a window by default.
    scene_seconds: how long a scene usually lasts, 60. More gives fewer changes, and 0 no smoothing.
    remember: keep what `timeline()` needs, about 200 KB an hour.
    detail: keep what a page needs too.
    surround: of more than two channels, the first are left and right.
    """

    def __init__(
        self,
        model: ModelLike,
        sample_rate: int,
        *,
        hop: float | None = None,
        scene_seconds: float | None = None,
        remember: bool = False,
        detail: bool = False,
        name: str = STREAM_NAME,
        surround: bool = False,
    ) -> None:
        self._model, self._name = load(model), name
        self._sample_rate = checked_rate(sample_rate, name)
        hop, self._scene_seconds = checked_settings(self._model, hop, scene_seconds)
        classes, window_seconds = self._model.classes, self._model.window_seconds
        self._cutter = WindowCutter(sample_rate, window_seconds, hop, name=name, surround=surround)
        self._track = Track(classes, self._sample_rate, detail=detail) if remember else None
        self._cost = change_cost(len(classes), window_seconds, self._scene_seconds)
        self._totals = np.zeros(len(classes))
        # For each class, over the windows since its best path entered it: scores and their weight.
        self._scene_sums = np.zeros((2, len(classes)))
        self._frames, self._channels, self._heard_until = 0, 0, 0.0

    def push(self, block: np.ndarray) -> list[Moment]:
        """Take (frames,) or (channels, frames) of floats or integers."""
        return list(self.follow([block], threads=1))

    def finish(self) -> list[Moment]:
        """The moment for what the last whole window left over, if there is any."""
        if self._frames < int(MIN_SECONDS * self._sample_rate):
            raise AudioError(
                f"{self._name} lasts only {self._frames / self._sample_rate:.2f} s, too short to "
                f"tell a scene from. Use at least {MIN_SECONDS} s."
            )
        return list(self._hear(self._cutter.finish(), threads=1))

    def follow(
        self, blocks: Iterable[np.ndarray], *, threads: int | None = None
    ) -> Iterator[Moment]:
        """`push` for audio that is already there: it reads ahead, to give each thread a window."""
        return self._hear((w for block in blocks for w in self._cut(block)), threads)

    def timeline(self, *, gaps: bool = False) -> Timeline:
        """The segments up to now, smoothed with hindsight. Call `finish` first.

        With `gaps`, zeros stand for missing audio, and are `silent` even if shorter than a window.
        """
        if not (self._track and self._heard_until):
            raise UsageError("A timeline needs Listener(..., remember=True), and a first window.")
        seconds = self._frames / self._sample_rate
        segments, detail = self._track.segments(seconds, self._scene_seconds, gaps=gaps)
        return Timeline(None, segments, self._sample_rate, detail=detail, warning=self._track.note)

    def _cut(self, block: np.ndarray) -> list[Window]:
        if not np.size(block):
            return []
        samples = as_samples(block)
        if len(samples) != (self._channels or len(samples)):
            raise AudioError(
                f"{self._name} had {self._channels} channels, and now has a block of shape "
                f"{np.shape(block)}. Pass every block as (channels, frames)."
            )
        self._channels = len(samples)
        self._frames += samples.shape[1]
        return self._cutter.push(samples)

    def _hear(self, windows: Iterable[Window], threads: int | None) -> Iterator[Moment]:
        return map(
            self._moment, self._model.score_windows(map(self._noted, windows), threads=threads)
        )

    def _noted(self, window: Window) -> Window:
        if self._track:
            self._track.add_sound(window)
        return window

    def _moment(self, window: WindowScores) -> Moment:
        if self._track:
            self._track.add_scores(window)
        start, end, classes = window.start, window.end, self._model.classes
        new_share, self._heard_until = (end - self._heard_until) / (end - start), end
        if window.status == "silent":
            self._totals, self._scene_sums = np.zeros(len(classes)), np.zeros((2, len(classes)))
            return Moment(start, end, None, None, "silent", window.level_db, {})
        self._scene_sums *= stays(self._totals, self._cost)
        self._scene_sums += new_share * np.stack([window.scores, np.ones(len(classes))])
        self._totals = advance(self._totals, evidence(window.scores, new_share), self._cost)
        scores = dict(zip(classes, window.scores.tolist(), strict=True))
        best = int(self._totals.argmax())
        confidence = float(self._scene_sums[0, best] / self._scene_sums[1, best])
        return Moment(start, end, classes[best], confidence, window.status, window.level_db, scores)
