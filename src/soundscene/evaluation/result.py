"""The figures of an evaluation, from what was said of each clip."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from soundscene.datasets import Clip
from soundscene.evaluation import metrics


class Outcome(NamedTuple):
    clip: Clip
    label: str | None  # None counts as wrong
    scores: Mapping[str, float] | None
    status: str = "ok"


@dataclass(frozen=True)
class Evaluation:
    """Every accuracy is a mean of class recalls, from 0 to 1."""

    accuracy: float
    log_loss: float | None  # None without probabilities
    calibration_error: float | None
    clips: int
    by_class: dict[str, float]
    by_device: dict[str, float]
    by_city: dict[str, float]
    seen_devices: float | None  # accuracy on the devices that training heard
    unseen_devices: float | None
    classes: list[str]
    confusion: list[list[int]]  # true class by row, predicted class by column
    silent: int
    unfamiliar: int
    left_out: int = 0  # clips that the model had heard, or from their locations
    extra_rows: int = 0  # rows of a scored file that name no evaluated clip
    failed: list[str] = field(default_factory=list)  # why each unreadable clip is not counted
    notes: list[str] = field(default_factory=list)
    outcomes: Sequence[Outcome] = field(default=(), repr=False)

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "outcomes"}

    def interval(self) -> tuple[float, float]:
        """A 95% interval of the accuracy, by bootstrap over locations."""
        numbers: dict[tuple[str, str], int] = {}
        places = [numbers.setdefault(o.clip.place, len(numbers)) for o in self.outcomes]
        return metrics.accuracy_interval(*_numbered(self.outcomes, self.classes), np.array(places))


def measure(outcomes: Sequence[Outcome], *, trained_devices: Collection[str] = ()) -> Evaluation:
    classes = sorted({o.clip.label for o in outcomes} | {o.label for o in outcomes if o.label})
    truth, predicted = _numbered(outcomes, classes)

    def accuracy_by(key: Callable[[Clip], Any]) -> dict[Any, float]:
        groups = defaultdict(list)
        for index, outcome in enumerate(outcomes):
            if (group := key(outcome.clip)) is not None:
                groups[group].append(index)
        return {g: metrics.accuracy(truth[i], predicted[i]) for g, i in sorted(groups.items())}

    seen = accuracy_by(
        lambda clip: clip.device in trained_devices if clip.device and trained_devices else None
    )
    return Evaluation(
        accuracy=metrics.accuracy(truth, predicted),
        log_loss=_log_loss(outcomes),
        calibration_error=_calibration_error(outcomes),
        clips=len(outcomes),
        by_class={classes[c]: r for c, r in metrics.class_recalls(truth, predicted).items()},
        by_device=accuracy_by(lambda clip: clip.device),
        by_city=accuracy_by(lambda clip: clip.city),
        seen_devices=seen.get(True),
        unseen_devices=seen.get(False),
        classes=classes,
        confusion=metrics.confusion_matrix(truth, predicted, len(classes)).tolist(),
        silent=sum(outcome.status == "silent" for outcome in outcomes),
        unfamiliar=sum(outcome.status == "unfamiliar" for outcome in outcomes),
        outcomes=outcomes,
    )


def relabelled(outcome: Outcome, mapping: Mapping[str, str]) -> Outcome:
    """Fold the predicted classes as the true ones were; merged classes add their probabilities."""
    label = outcome.label and mapping.get(outcome.label, outcome.label)
    if not outcome.scores:
        return outcome._replace(label=label)
    scores: dict[str, float] = defaultdict(float)
    for name, score in outcome.scores.items():
        scores[mapping.get(name, name)] += score
    if label and len(scores) < len(outcome.scores):
        label = max(scores, key=scores.__getitem__)
    return outcome._replace(label=label, scores=dict(scores))


def _numbered(
    outcomes: Sequence[Outcome], classes: Sequence[str]
) -> tuple[metrics.Ints, metrics.Ints]:
    number: dict[str | None, int] = {None: -1, **{name: i for i, name in enumerate(classes)}}
    truth = np.array([number[outcome.clip.label] for outcome in outcomes])
    return truth, np.array([number[outcome.label] for outcome in outcomes])


def _log_loss(outcomes: Sequence[Outcome]) -> float | None:
    """Over the clips whose class has a probability. A clip with no label gets even odds."""
    if any(outcome.label and not outcome.scores for outcome in outcomes):
        return None
    classes = max(len(outcome.scores or ()) for outcome in outcomes)
    of_truth = [
        o.scores[o.clip.label] / sum(o.scores.values()) if o.scores else 1 / classes
        for o in outcomes
        if (o.clip.label in o.scores if o.scores else classes)
    ]
    return metrics.surprise(np.array(of_truth)) if of_truth else None


def _calibration_error(outcomes: Sequence[Outcome]) -> float | None:
    pairs = [
        (o.scores.get(o.label, 0.0) / sum(o.scores.values()), o.label == o.clip.label)
        for o in outcomes
        if o.label and o.scores
    ]
    if not pairs:
        return None
    confidence, right = zip(*pairs, strict=True)
    return metrics.calibration_error(np.array(confidence), np.array(right))
