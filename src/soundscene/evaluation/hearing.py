"""Run a model over a dataset's clips."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from soundscene.audio import Window, cut_windows, open_audio
from soundscene.audio.landmarks import find_landmarks
from soundscene.datasets import Clip
from soundscene.errors import AudioError
from soundscene.examples import sound_digest
from soundscene.model import Model, WindowScores
from soundscene.parallel import ordered_map
from soundscene.progress import progress


class Hearing(NamedTuple):
    clip: Clip
    windows: list[WindowScores]
    sounds: list[tuple[str, str]]  # the digest and the landmarks of each window that is not silent
    error: str | None = None
    warning: str | None = None


def hear_clips(model: Model, clips: Sequence[Clip], description: str) -> Iterator[Hearing]:
    """In order. A clip that cannot be heard has an `error` and no windows."""
    with progress(description, len(clips)) as advance:
        for hearing in ordered_map(partial(_hear, model), clips, threads=model.threads):
            advance()
            yield hearing


def _hear(model: Model, clip: Clip) -> Hearing:
    sounds: list[tuple[str, str]] = []

    def noted(windows: Iterable[Window]) -> Iterator[Window]:
        for window in windows:
            if not window.silent:
                sounds.append((sound_digest(window), find_landmarks(window)))
            yield window

    try:
        with open_audio(clip.path) as recording:
            windows = cut_windows(recording, model.window_seconds, start=clip.start, end=clip.end)
            scored = list(map(model.score_window, noted(windows)))
            return Hearing(clip, scored, sounds, warning=recording.warning)
    except AudioError as error:
        return Hearing(clip, [], [], error=str(error))
