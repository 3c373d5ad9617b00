"""A window as a question: with its likely names and its tags."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from soundscene.audio import first_window
from soundscene.datasets.labels import translation
from soundscene.errors import AudioError
from soundscene.model import Model
from soundscene.project.learner import Learner

ANSWERS_THAT_EQUAL_A_MODEL = 10  # Its first guesses then have half the say.
LIKELY_GUESS = 0.05  # A lesser one must not take a number key from the project's own scenes.


@dataclass(frozen=True)
class Question:
    """A stretch of a recording, in seconds. `scores` has the likeliest scene first."""

    file: str
    start: float
    end: float
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)  # empty without the pretrained encoder
    level_db: float = 0.0
    digest: str = ""

    @property
    def suggestions(self) -> list[str]:
        """Likely names, the likeliest first."""
        return list(self.scores)


def likely_names(
    learner: Learner, window: int, file: str, scenes: Sequence[str], guesser: Model | None
) -> dict[str, float]:
    scores = dict.fromkeys(scenes, 0.0)
    if len(learner.classes) > 1:
        [own], _ = learner.scores(np.array([window]))
        scores |= zip(learner.classes, own.tolist(), strict=True)
    if guesser:
        share = 1 / (1 + int(learner.labelled.sum()) / ANSWERS_THAT_EQUAL_A_MODEL)
        scores = {name: (1 - share) * score for name, score in scores.items()}
        names = translation(guesser.classes, scores)
        span = float(learner.corpus.start[window]), float(learner.corpus.end[window])
        for name, score in _guesses(guesser, file, *span).items():
            scores[names[name]] = scores.get(names[name], 0.0) + share * score

    def rank(name: str) -> tuple[bool, float]:
        return name not in scenes and scores[name] < LIKELY_GUESS, -scores[name]

    return {name: scores[name] for name in sorted(scores, key=rank)}


def _guesses(model: Model, file: str, start: float, end: float) -> dict[str, float]:
    try:
        window = first_window(file, end - start, start=start, end=end)
        return model.predict(window.samples, sample_rate=window.sample_rate).scores
    except AudioError:  # It may need two channels, or the file may be gone.
        return {}
