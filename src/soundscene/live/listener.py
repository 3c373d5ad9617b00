"""Follow the scene through audio that arrives piece by piece."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from soundscene.audio import MIN_SECONDS, Stretcher, Window, WindowCutter, as_samples
from soundscene.audio.samples import checked_rate
from soundscene.errors import AudioError, UsageError
from soundscene.features import Overlap
from soundscene.model import Model, ModelLike, Status, WindowScores, load
from soundscene.parallel import ONE_CORE
from soundscene.timeline.envelope import Envelope
from soundscene.timeline.make import analyse
from soundscene.timeline.segments import Timeline
from soundscene.timeline.smoothing import checked_settings
from soundscene.timeline.track import Track

LIVE_HOP_SECONDS = 1.0
# A head is trained on longer windows, and on a single second it is right far less often.
LIVE_WINDOW_SECONDS = 2.0
STREAM_NAME = "The stream"


class Moment(NamedTuple):
    """The scene at `end`, judged from all that came before.

    `scores` are smoothed since that scene began, and `confidence` is the label's. Another class
    may lead in them for a while before it takes over. `level_db` is that from `start` to `end`.
    """

    start: float
    end: float
    label: str | None
    confidence: float | None
    status: Status
    level_db: float
    scores: dict[str, float]


def live_window(model: Model, hop: float | None = None) -> tuple[float, float]:
    """The seconds in each window of live audio, and from one to the next."""
    usual = min(LIVE_HOP_SECONDS, model.window_seconds)
    length = LIVE_WINDOW_SECONDS if model.window_seconds >= LIVE_WINDOW_SECONDS else usual
    return (length, usual) if hop is None else (max(length, hop), hop)


class Listener:
    """Takes blocks of any size, and gives a `Moment` after two seconds and then after each hop.

    hop: seconds between moments, 1 by default; and between the windows of `timeline()`, which by
        default are half a window apart.
    scene_seconds: how long a scene usually lasts, 60. More gives fewer changes, and 0 no smoothing.
    remember: score the model's whole windows too, and keep what `timeline()` needs: 0.4 MB an hour.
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
        name: str = STREAM_NAME,
        surround: bool = False,
    ) -> None:
        # Imported late: it loads the onnx package, which `predict` and `timeline` do without.
        from soundscene.live.decisions import Decider, DecisionRule

        self._model, self._name = load(model), name
        self._sample_rate = checked_rate(sample_rate, name)
        track_hop, self._scene_seconds = checked_settings(self._model, hop, scene_seconds)
        length, self._hop = live_window(self._model, hop)
        cutter = partial(WindowCutter, sample_rate, name=name, surround=surround)
        self._cutter = cutter(length, self._hop)
        self._decide = Decider(DecisionRule.of(self._model, length, self._scene_seconds))
        self._track_cutter = cutter(self._model.window_seconds, track_hop)
        self._track = Track(self._model.classes)
        self._stretcher = Stretcher(self._model.window_seconds, track_hop) if remember else None
        self._envelopes: list[Envelope] = []
        self._overlap = Overlap()
        self._frames, self._channels, self._heard_until = 0, 0, 0.0

    def push(self, block: np.ndarray) -> list[Moment]:
        """Take (frames,) or (channels, frames) of floats or integers."""
        return self._moments(self._cut(block))

    def finish(self) -> list[Moment]:
        """The moment for what the last whole window left over, if there is any."""
        if self._frames < int(MIN_SECONDS * self._sample_rate):
            raise AudioError(
                f"{self._name} lasts only {self._frames / self._sample_rate:.2f} s, too short to "
                f"tell a scene from. Use at least {MIN_SECONDS} s."
            )
        self._remember(self._track_cutter.finish(), last=True)
        return self._moments(self._cutter.finish())

    def timeline(self) -> Timeline:
        """The segments up to now, smoothed with hindsight. Call `finish` first."""
        self._remember([], last=True)
        if not self._track:
            raise UsageError("A timeline needs Listener(..., remember=True), and a first window.")
        seconds = self._frames / self._sample_rate
        return self._track.timeline(Envelope.joined(self._envelopes), seconds, self._scene_seconds)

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
        if self._stretcher:
            self._remember(self._track_cutter.push(samples), last=False)
        return self._cutter.push(samples)

    def _remember(self, windows: list[Window], *, last: bool) -> None:
        for stretch in self._stretcher.add(windows, last=last) if self._stretcher else ():
            scored, envelope, _ = analyse(self._model, False, ONE_CORE, stretch)
            self._envelopes.append(envelope)
            for window in scored:
                self._track.add(window)

    def _moments(self, windows: Iterable[Window]) -> list[Moment]:
        return [self._moment(self._model.score_window(each, self._overlap)) for each in windows]

    def _moment(self, window: WindowScores) -> Moment:
        model, start, end = self._model, window.start, window.end
        seconds, self._heard_until = min(end - self._heard_until, self._hop), end
        novelty = float(np.average(window.outputs.novelty, weights=model.weights))
        silent = window.status == "silent"
        smoothed, number, status = self._decide(window.scores, novelty, silent, seconds)
        if silent:
            return Moment(start, end, None, None, status, window.level_db, {})
        status = "unfamiliar" if self._sample_rate <= model.too_low_rate else status
        label = model.classes[number]
        scores = dict(zip(model.classes, smoothed.tolist(), strict=True))
        return Moment(start, end, label, scores[label], status, window.level_db, scores)
