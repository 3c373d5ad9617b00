"""Decide the scene from each short window as it comes, and keep to it until another has won.

The rule is written once, as ONNX operators: `listen` runs it by itself, and the streaming export
puts it behind the model. Every other class keeps two running sums of its lead over the scene, which
never fall below zero (Page's CUSUM). The quick one counts only a large lead, as after a real
change. The slow one counts any lead, so that a near miss is put right in the end.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from onnx import TensorProto

from soundscene.graphs.builder import Builder, Value
from soundscene.graphs.runtime import Runner
from soundscene.model import Model, Status
from soundscene.timeline.smoothing import OUTLIER_SHARE, change_cost

STATUSES: tuple[Status, ...] = ("ok", "unfamiliar", "silent")
# In units of the cost of a change. Chosen with benchmarks/walks.py --seed 100, on folds 1 and 2.
PASSING_LEAD = 0.41  # for each second: what a scene's own odd moments give another class
QUICK_MARGIN, SLOW_MARGIN = 0.35, 3.5
# A calibrated model's best class leads the average other by more than this, in log odds.
USUAL_LEAD, MOST_SHARPENING, LEAD_SECONDS = 4.0, 4.0, 100.0
MEMORY_SECONDS = 10.0  # of the scores and the novelty
AGREEMENT_POWER = 0.3  # The mean of several windows is surer than any one of them.
SMALLEST_SCORE = 1e-12


class Decision(NamedTuple):
    """Values of a graph. For silence, the scores are 0 and the label is −1."""

    scores: Value  # (classes,)
    label: Value  # int32 (1,)
    status: Value  # int32 (1,), in `STATUSES`
    state: Value


@dataclass(frozen=True)
class DecisionRule:
    classes: int
    window_seconds: float
    scene_seconds: float
    unfamiliar_above: float

    @classmethod
    def of(cls, model: Model, window_seconds: float, scene_seconds: float) -> Self:
        return cls(len(model.classes), float(window_seconds), scene_seconds, novelty_limit(model))

    @property
    def state_size(self) -> int:
        """The state is all zeros at the start, and again after silence."""
        return sum(self._sizes)

    def decide(
        self,
        g: Builder,
        state: Value,
        scores: Value,
        novelty: Value,
        silent: Value,
        seconds: Value | float,
    ) -> Decision:
        """From one window's scores, of which so many `seconds` have not been heard before."""
        ends = np.cumsum(self._sizes).tolist()
        scene, quick, slow, logs, scene_time, novelties, time, leads = (
            g.Slice(state, [end - size], [end]) for size, end in zip(self._sizes, ends, strict=True)
        )
        evidence = g.Log(g.Add(scores, SMALLEST_SCORE))
        sharp, leads = self._sharpened(g, evidence, leads, seconds)
        label, changed, scene, quick, slow = self._contest(g, scene, quick, slow, sharp, seconds)

        decay = g.Exp(g.Div(seconds, -np.clip(self.scene_seconds, 1e-6, MEMORY_SECONDS)))
        kept = g.Where(changed, 0.0, decay)
        logs = g.Add(g.Mul(logs, kept), g.Mul(evidence, seconds))
        scene_time = g.Add(g.Mul(scene_time, kept), seconds)
        windows = g.Max(g.Div(scene_time, self.window_seconds), 1.0)
        sureness = g.Exp(g.Mul(g.Log(windows), AGREEMENT_POWER))
        smoothed = g.Softmax(g.Mul(logs, g.Div(sureness, scene_time)))

        # One short window is often more novel than the limit, which was set on long ones.
        novelties = g.Add(g.Mul(novelties, decay), g.Mul(novelty, seconds))
        time = g.Add(g.Mul(time, decay), seconds)
        novel = g.Greater(g.Div(novelties, time), self.unfamiliar_above)

        state = g.Concat(scene, quick, slow, logs, scene_time, novelties, time, leads, axis=0)
        return Decision(
            g.Where(silent, 0.0, smoothed),
            g.Cast(g.Where(silent, -1.0, label), to=TensorProto.INT32),
            status_number(g, silent, novel),
            g.Where(silent, 0.0, state),
        )

    def _sharpened(
        self, g: Builder, logs: Value, leads: Value, seconds: Value | float
    ) -> tuple[Value, Value]:
        """Scores as sure as a calibrated model's, and the fading sums of the lead and of time.

        A cautious model, as of few clips or through a strange microphone, would never lead by much.
        """
        lead = g.Div(g.ReduceSum(g.Sub(g.ReduceMax(logs), logs)), self.classes - 1.0)
        faded = g.Mul(leads, g.Exp(g.Div(seconds, -LEAD_SECONDS)))
        leads = g.Add(faded, g.Mul(g.Concat(lead, [1.0], axis=0), seconds))
        mean = g.Div(g.Slice(leads, [0], [1]), g.Slice(leads, [1], [2]))
        # With few classes, caution cannot be told from a sound that lies between them.
        least = USUAL_LEAD / min(MOST_SHARPENING, self.classes - 1)
        factor = g.Div(USUAL_LEAD, g.Clip(mean, least, USUAL_LEAD))
        return g.Softmax(g.Mul(logs, factor)), leads

    def _contest(
        self,
        g: Builder,
        scene: Value,
        quick: Value,
        slow: Value,
        scores: Value,
        seconds: Value | float,
    ) -> tuple[Value, Value, Value, Value, Value]:
        """The label, whether it changed, and the new one-hot `scene` with its two sums."""
        cost = change_cost(self.classes, 1.0, self.scene_seconds)
        doubted = g.Add(g.Mul(scores, 1 - OUTLIER_SHARE), OUTLIER_SHARE / self.classes)
        evidence = g.Mul(g.Log(doubted), seconds)
        first = g.Less(g.ReduceMax(scene), 0.5)
        held = g.Where(first, g.ReduceMax(evidence), g.ReduceSum(g.Mul(evidence, scene)))
        lead = g.Sub(evidence, held)
        large_lead = g.Sub(lead, g.Mul(seconds, PASSING_LEAD * cost))
        # The first answer rests on one window, so the others start level with it.
        quick = g.Relu(g.Add(g.Where(first, QUICK_MARGIN * cost, quick), large_lead))
        slow = g.Relu(g.Add(g.Where(first, SLOW_MARGIN * cost, slow), lead))
        excess = g.Max(g.Sub(quick, QUICK_MARGIN * cost), g.Sub(slow, SLOW_MARGIN * cost))
        changed = g.Greater(g.ReduceMax(excess), 0.0)

        claims = g.Where(first, evidence, g.Where(changed, excess, scene))
        numbers = np.arange(self.classes, dtype=np.float32)
        # ArgMax would give int64, which microcontrollers' runtimes lack.
        beaten = g.Less(claims, g.ReduceMax(claims))
        label = g.ReduceMin(g.Where(beaten, float(self.classes), numbers))
        scene = g.Cast(g.Equal(label, numbers), to=TensorProto.FLOAT)
        running = g.Where(changed, 0.0, g.Sub(1.0, scene))
        return label, changed, scene, g.Mul(quick, running), g.Mul(slow, running)

    @property
    def _sizes(self) -> list[int]:
        return [self.classes] * 4 + [1, 1, 1, 2]


def novelty_limit(model: Model) -> float:
    calibration = model.spec.calibration
    return calibration.unfamiliar_above if calibration else float(np.finfo(np.float32).max)


def status_number(g: Builder, silent: Value, novel: Value) -> Value:
    ok, unfamiliar, silence = map(float, range(len(STATUSES)))
    return g.Cast(g.Where(silent, silence, g.Where(novel, unfamiliar, ok)), to=TensorProto.INT32)


class Decider:
    """Runs a rule on one window after another."""

    def __init__(self, rule: DecisionRule) -> None:
        g = Builder("decisions")
        state, scores = g.input("before", [rule.state_size]), g.input("window", [rule.classes])
        novelty, silent, seconds = (g.input(name, [1]) for name in ("novelty", "silent", "seconds"))
        decision = rule.decide(g, state, scores, novelty, g.Greater(silent, 0.0), seconds)
        g.output("scores", decision.scores, [rule.classes])
        g.output("label", decision.label, [1], TensorProto.INT32)
        g.output("status", decision.status, [1], TensorProto.INT32)
        g.output("state", decision.state, [rule.state_size])
        self._run = Runner(g.model().SerializeToString(), "of live decisions", Decision._fields)
        self._state = np.zeros(rule.state_size, np.float32)

    def __call__(
        self, scores: np.ndarray, novelty: float, silent: bool, seconds: float
    ) -> tuple[np.ndarray, int, Status]:
        """The smoothed scores, the label's number and the status."""
        feed = {"window": scores, "novelty": novelty, "silent": silent, "seconds": seconds}
        arrays = {name: np.array(value, np.float32, ndmin=1) for name, value in feed.items()}
        smoothed, label, status, self._state = self._run({"before": self._state, **arrays})
        return smoothed, label.item(), STATUSES[status.item()]
