"""The figures of an evaluation, from what was said of each clip."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from soundscene.datasets import Clip, Manifest
from soundscene.evaluation import metrics
from soundscene.evaluation.impulse_responses import ImpulseResponse
from soundscene.tabular import Cells, Tabular, html_table, prefixed


class Outcome(NamedTuple):
    clip: Clip
    label: str | None  # None counts as wrong
    scores: Mapping[str, float] | None
    status: str = "ok"
    impulse_response: ImpulseResponse | None = None  # that the clip was convolved with

    @property
    def correct(self) -> bool:
        return self.label == self.clip.label

    @property
    def confidence(self) -> float | None:
        if not (self.label and self.scores):
            return None
        return self.scores.get(self.label, 0.0) / sum(self.scores.values())


@dataclass(frozen=True)
class Evaluation(Tabular):
    """Every accuracy is a mean of class recalls, from 0 to 1."""

    accuracy: float
    log_loss: float | None  # None without probabilities
    calibration_error: float | None
    clips: int
    clips_by_class: dict[str, int]
    by_class: dict[str, float]
    by_device: dict[str, float]
    by_city: dict[str, float]
    seen_devices: float | None  # accuracy on the devices of the training clips
    unseen_devices: float | None
    classes: list[str]
    confusion: list[list[int]]  # true class by row, predicted class by column
    silent: int
    unfamiliar: int
    left_out: int = 0  # clips that shaped the model, or from their locations
    extra_rows: int = 0  # rows of a scored file that name no evaluated clip
    failed: list[str] = field(default_factory=list)  # why each unreadable clip is not counted
    notes: list[str] = field(default_factory=list)
    outcomes: Sequence[Outcome] = field(default=(), repr=False)
    manifest: Manifest | None = field(default=None, repr=False)  # that the clips were taken from
    fold: int | None = field(default=None, repr=False)

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.repr}

    def interval(self) -> tuple[float, float]:
        """A 95% interval of the accuracy, by bootstrap over locations."""
        truth, predicted = _numbered(self.outcomes, self.classes)
        return metrics.accuracy_interval(truth, predicted, _places(self.outcomes))

    def to_rows(self) -> list[Cells]:
        """One for each clip that was scored. `label` is the model's, as in a prediction."""
        return [
            {
                "file": o.clip.name,
                "start": o.clip.start,
                "end": o.clip.end,
                "true_label": o.clip.label,
                "label": o.label,
                "correct": o.correct,
                "confidence": o.confidence,
                "status": o.status,
                "identifier": o.clip.identifier,
                "device": o.clip.device,
                "city": o.clip.city,
                **({"impulse_response": o.impulse_response.name} if o.impulse_response else {}),
                **prefixed("score", o.scores),
            }
            for o in self.outcomes
        ]

    def _repr_html_(self) -> str:
        low, high = self.interval()
        rows: list[Cells] = [
            {"class": name, "clips": self.clips_by_class[name], "recall": self.by_class[name]}
            | {f"as {said}": count or None for said, count in zip(self.classes, row, strict=True)}
            for name, row in zip(self.classes, self.confusion, strict=True)
            if name in self.by_class
        ]
        return html_table(
            rows,
            f"Accuracy {self.accuracy:.1%}, the mean of the classes' recalls "
            f"(95% interval {low:.1%} to {high:.1%}), on {self.clips} clips",
        )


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
        clips_by_class=dict(sorted(Counter(o.clip.label for o in outcomes).items())),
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


def paired_difference(
    runs: Sequence[Evaluation], others: Sequence[Evaluation]
) -> tuple[float | None, tuple[float, float] | None]:
    """The accuracy of `runs` less that of `others`, and its 95% interval over locations.

    Each run is paired with the other of its position, on the clips that both scored. There is no
    difference without such clips, and no interval if they are all of one location.
    """
    pairs = []
    for run, other in zip(runs, others, strict=True):
        theirs = {outcome.clip: outcome for outcome in other.outcomes}
        pairs += [(o, theirs[o.clip]) for o in run.outcomes if o.clip in theirs]
    if not pairs:
        return None, None
    first, second = zip(*pairs, strict=True)
    classes = sorted({name for each in (*runs, *others) for name in each.classes})
    (truth, ours), (_, rival) = _numbered(first, classes), _numbered(second, classes)
    difference = metrics.accuracy(truth, ours) - metrics.accuracy(truth, rival)
    places = _places(first)
    if not places.any():
        return difference, None
    return difference, metrics.difference_interval(truth, ours, rival, places)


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


def _places(outcomes: Sequence[Outcome]) -> metrics.Ints:
    numbers: dict[tuple[str, str], int] = {}
    return np.array([numbers.setdefault(o.clip.place, len(numbers)) for o in outcomes])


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
    pairs = [(o.confidence, o.correct) for o in outcomes if o.confidence is not None]
    if not pairs:
        return None
    confidence, right = zip(*pairs, strict=True)
    return metrics.calibration_error(np.array(confidence), np.array(right))
