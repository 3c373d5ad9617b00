"""What a model says of one window, and of a whole recording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from soundscene.model.fusion import Floats

Status = Literal["ok", "unfamiliar", "silent", "failed"]


@dataclass(frozen=True)
class WindowScores:
    start: float
    end: float
    level_db: float
    status: Status
    scores: Floats  # (classes,) calibrated probabilities
    logits: Floats  # (members, classes) as the networks gave them
    novelty: Floats  # (members,) see `Familiarity.novelty`


@dataclass(frozen=True)
class Prediction:
    """`label` and `confidence` are None, and `scores` is empty, for `silent` and `failed`."""

    file: str | None
    status: Status
    label: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    warning: str | None = None  # some of the file could not be read
    # The scores even for silence, because a submission needs a class in every row.
    forced_scores: dict[str, float] = field(default_factory=dict, repr=False)


def summarise(
    windows: Iterable[WindowScores], classes: Sequence[str], file: str | None
) -> Prediction:
    """Average the windows, each by the time that it adds. Silent ones do not vote."""
    total = np.zeros(len(classes))
    of_silence = total
    sounding_seconds = unfamiliar_seconds = covered_until = 0.0
    for window in windows:
        seconds = window.end - max(window.start, covered_until)
        covered_until = window.end
        if window.status == "silent":
            of_silence = window.scores
            continue
        total = total + seconds * window.scores
        sounding_seconds += seconds
        unfamiliar_seconds += seconds * (window.status == "unfamiliar")
    mean = total / sounding_seconds if sounding_seconds else of_silence
    scores = dict(zip(classes, mean.tolist(), strict=True))
    if not sounding_seconds:
        return Prediction(file, "silent", forced_scores=scores)
    label = classes[int(mean.argmax())]
    status: Status = "unfamiliar" if unfamiliar_seconds > sounding_seconds / 2 else "ok"
    return Prediction(file, status, label, scores[label], scores, forced_scores=scores)
