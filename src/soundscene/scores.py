"""What a model says of one window, which is all that timelines need to know of models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from soundscene.audio import Stretch
from soundscene.parallel import Workers

NameTags = Callable[[np.ndarray], dict[str, float]]
"""From every tag's probability to the strongest few, by name."""

Status = Literal["ok", "unfamiliar", "silent", "failed"]


class Outputs(NamedTuple):
    """What the members give for one window, before fusion and calibration."""

    logits: NDArray[np.float64]  # (members, classes)
    novelty: NDArray[np.float64]  # (members,) see `Familiarity.novelty`
    embedding: NDArray[np.float32]  # the members', end to end
    tags: NDArray[np.float32] | None = None  # each one's probability, if a member holds the encoder


@dataclass(frozen=True)
class WindowScores:
    start: float
    end: float
    level_db: float
    status: Status
    scores: NDArray[np.float64]  # (classes,) calibrated probabilities
    outputs: Outputs
    note: str | None = None  # why it may be unfamiliar


class Scorer(Protocol):
    classes: list[str]
    window_seconds: float
    workers: Workers

    def score_stretch(self, workers: Workers, stretch: Stretch) -> list[WindowScores]: ...

    def tagger(self, count: int) -> NameTags | None: ...
