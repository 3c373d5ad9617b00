"""What a project tells of itself."""

from dataclasses import dataclass, field
from typing import NamedTuple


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


class SceneProgress(NamedTuple):
    name: str
    answers: int
    share: float  # of all the windows with sound, by the model
    sure: float  # the share of those to which it gives the scene better than even odds


class SpotCheck(NamedTuple):
    """How often the model was right about stretches drawn at random, before it was told."""

    right: int
    checked: int
    low: float  # of the 95% interval
    high: float

    @property
    def accuracy(self) -> float:
        return self.right / self.checked


class Progress(NamedTuple):
    scenes: list[SceneProgress]
    answers: int
    recordings: int
    recordings_left: int  # to be embedded
    seconds: float  # embedded so far
    spot_check: SpotCheck | None
