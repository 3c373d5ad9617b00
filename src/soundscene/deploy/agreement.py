"""Run an export against the model that it was made from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from soundscene.audio import Window, resample
from soundscene.deploy.waveform import STATUSES
from soundscene.deploy.windows import intake
from soundscene.evaluation import Outcome
from soundscene.graphs.runtime import Runner
from soundscene.model import Model


class Said(NamedTuple):
    scores: np.ndarray
    status: str


@dataclass(frozen=True)
class Agreement:
    """A clip's difference is the largest change in any of its probabilities."""

    clips: int
    same_label: float  # shares of the clips
    same_status: float
    largest_difference: float
    mean_difference: float

    @classmethod
    def of(cls, pairs: Iterable[tuple[Said, Said]]) -> Self:
        label, status, difference = np.array(
            [
                (
                    old.scores.argmax() == new.scores.argmax(),
                    old.status == new.status,
                    np.abs(old.scores - new.scores).max(),
                )
                for old, new in pairs
            ]
        ).T
        figures = label.mean(), status.mean(), difference.max(), difference.mean()
        return cls(len(label), *map(float, figures))


class WaveformRunner:
    def __init__(self, graph: bytes, threads: int) -> None:
        self._run, self._threads = Runner(graph, "waveform.onnx", ["scores", "status"]), threads

    def __call__(self, samples: np.ndarray) -> Said:
        scores, status = self._run({"samples": samples}, threads=self._threads)
        return Said(scores, STATUSES[status])


def of_models(old: Model, new: Model, windows: Iterable[Window]) -> Agreement:
    return Agreement.of((_say(old, window), _say(new, window)) for window in windows)


def of_outcomes(old: Sequence[Outcome], new: Sequence[Outcome]) -> Agreement:
    def said(outcome: Outcome) -> Said:
        return Said(np.array(list((outcome.scores or {"": 0.0}).values())), outcome.status)

    return Agreement.of(zip(map(said, old), map(said, new), strict=True))


def of_waveform(model: Model, run: WaveformRunner, windows: Iterable[Window]) -> Agreement:
    rate = intake(model).sample_rate
    at_its_rate = (
        replace(each, samples=resample(each.samples, each.sample_rate, rate), sample_rate=rate)
        for each in windows
    )
    return Agreement.of((_say(model, window), run(window.samples)) for window in at_its_rate)


def _say(model: Model, window: Window) -> Said:
    scored = model.score_window(window, threads=model.threads)
    return Said(scored.scores, scored.status)
