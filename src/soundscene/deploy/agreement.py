"""Run an export against the model that it was made from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import onnx

from soundscene.audio import Window, resample, to_mono
from soundscene.deploy.streaming import STATUSES, block_frames
from soundscene.deploy.windows import generated_windows, intake
from soundscene.evaluation import Outcome
from soundscene.graphs.runtime import Runner
from soundscene.live import Listener
from soundscene.model import Model

FEWEST_BLOCKS = 8


class Said(NamedTuple):
    scores: np.ndarray
    status: str
    label: int | None = None  # where it need not be the class with the highest score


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
                    _label(old) == _label(new),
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


class StreamingRunner:
    """Carries the state from one block to the next."""

    def __init__(self, graph: bytes, threads: int) -> None:
        self._run = Runner(graph, "streaming.onnx", ["scores", "label", "status", "next_state"])
        [size] = onnx.load_model_from_string(graph).graph.input[1].type.tensor_type.shape.dim
        self._state, self._threads = np.zeros(size.dim_value, np.float32), threads

    def __call__(self, block: np.ndarray) -> Said:
        feed = {"samples": np.ascontiguousarray(block), "state": self._state}
        scores, label, status, self._state = self._run(feed, threads=self._threads)
        return Said(scores, STATUSES[status.item()], label.item())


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


def of_streaming(
    model: Model, graph: bytes, windows: Iterable[Window], scene_seconds: float | None
) -> Agreement:
    """On the windows end to end, as one stream. Each block counts as a clip."""
    blocks, run = list(stream_blocks(model, windows)), StreamingRunner(graph, model.threads)
    if len(blocks) < FEWEST_BLOCKS:
        blocks += stream_blocks(model, generated_windows(model))
    pairs = zip(listened(model, blocks, scene_seconds), map(run, blocks), strict=True)
    return Agreement.of(pairs)


def stream_blocks(model: Model, windows: Iterable[Window]) -> Iterator[np.ndarray]:
    """At the graph's rate, and with its channels."""
    (rate, channels), frames = intake(model), block_frames(model)
    held = np.empty((channels, 0), np.float32)
    for window in windows:
        samples = to_mono(window.samples) if channels == 1 else window.samples[[0, -1]]
        held = np.concatenate([held, resample(samples, window.sample_rate, rate)], axis=1)
        while held.shape[1] >= frames:
            yield held[:, :frames]
            held = held[:, frames:]


def listened(
    model: Model, blocks: Iterable[np.ndarray], scene_seconds: float | None
) -> Iterator[Said]:
    """What `listen` says after each block, in the terms of the streaming graph."""
    rate = intake(model).sample_rate
    listener = Listener(model, rate, scene_seconds=scene_seconds)
    for block in blocks:
        moments = listener.push(block)
        if moments and (label := moments[-1].label) is not None:
            scores = np.array(list(moments[-1].scores.values()))
            yield Said(scores, moments[-1].status, model.classes.index(label))
        else:
            yield Said(np.zeros(len(model.classes)), "silent" if moments else "starting", -1)


def _label(said: Said) -> int:
    return int(said.scores.argmax()) if said.label is None else said.label


def _say(model: Model, window: Window) -> Said:
    scored = model.score_window(window, threads=model.threads)
    return Said(scored.scores, scored.status)
