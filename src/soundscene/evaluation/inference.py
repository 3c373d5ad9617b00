"""Run a model over a dataset's clips."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from soundscene.audio import Window, cut_windows, open_audio
from soundscene.audio.landmarks import find_landmarks
from soundscene.datasets import Clip
from soundscene.errors import AudioError
from soundscene.evaluation.impulse_responses import ImpulseResponse
from soundscene.examples import sound_digest
from soundscene.model import Model, WindowScores
from soundscene.progress import progress

Responses = Mapping[Clip, ImpulseResponse]


class ScoredClip(NamedTuple):
    clip: Clip
    windows: list[WindowScores]
    # The digest and the landmarks of each window that is not silent, as it was recorded.
    fingerprints: list[tuple[str, str]]
    error: str | None = None
    warning: str | None = None


def score_clips(model: Model, clips: Sequence[Clip], responses: Responses) -> Iterator[ScoredClip]:
    """In order. A clip that cannot be read has an `error` and no windows."""
    pairs = [(clip, responses.get(clip)) for clip in clips]
    with progress("Evaluating", len(clips)) as advance:
        for scored in model.workers.map(partial(_score_clip, model), pairs):
            advance()
            yield scored


def _score_clip(model: Model, pair: tuple[Clip, ImpulseResponse | None]) -> ScoredClip:
    clip, response = pair
    fingerprints: list[tuple[str, str]] = []

    def prepared(windows: Iterable[Window]) -> Iterator[Window]:
        for window in windows:
            if not window.silent:
                fingerprints.append((sound_digest(window), find_landmarks(window)))
            yield response(window) if response else window

    try:
        with open_audio(clip.path) as recording:
            windows = cut_windows(recording, model.window_seconds, start=clip.start, end=clip.end)
            scored = list(map(model.score_window, prepared(windows)))
            return ScoredClip(clip, scored, fingerprints, warning=recording.warning)
    except AudioError as error:
        return ScoredClip(clip, [], [], error=str(error))
