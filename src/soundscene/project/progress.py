"""How far a project has come."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soundscene.datasets import SpotCheck
from soundscene.model.fusion import soften
from soundscene.project.learner import Learner
from soundscene.project.marks import Mark

WINDOWS_COUNTED = 10_000


class SceneProgress(NamedTuple):
    name: str
    answers: int
    share: float  # of all the windows with sound, by the model
    sure: float  # the share of those to which it gives the scene better than even odds


class Progress(NamedTuple):
    scenes: list[SceneProgress]
    answers: int
    recordings: int
    recordings_left: int  # to be embedded
    seconds: float  # embedded so far
    spot_check: SpotCheck | None


def scene_progress(marks: Sequence[Mark], learner: Learner | None) -> list[SceneProgress]:
    answers = Counter(mark.label for mark in marks if mark.reviewed and mark.label)
    shares = {}
    if learner and len(learner.classes) > 1:
        sounding = np.flatnonzero(~learner.corpus.silent)
        scores = soften(learner.logits(sounding[:: len(sounding) // WINDOWS_COUNTED + 1]), 1.0)
        best, sure = scores.argmax(axis=1), scores.max(axis=1) > 0.5
        for number, name in enumerate(learner.classes):
            mine = best == number
            shares[name] = float(mine.mean()), float(sure[mine].sum() / max(mine.sum(), 1))
    return [
        SceneProgress(name, answers[name], *shares.get(name, (0, 0))) for name in sorted(answers)
    ]
