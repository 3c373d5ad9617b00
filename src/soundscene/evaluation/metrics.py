"""Metrics as plain functions of arrays. Classes are numbers; -1 predicts no class."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

SMALLEST_PROBABILITY = 1e-15
CALIBRATION_BINS = 10
RESAMPLES = 2000


def class_recalls(truth: Ints, predicted: Ints) -> dict[int, float]:
    """The share of each class's clips that is labelled right, for the classes that occur."""
    counts = np.bincount(truth)
    hits = np.bincount(truth, weights=truth == predicted)
    return {int(label): float(hits[label] / counts[label]) for label in np.flatnonzero(counts)}


def accuracy(truth: Ints, predicted: Ints) -> float:
    """The challenge's accuracy: the mean of the classes' recalls."""
    return float(np.mean(list(class_recalls(truth, predicted).values())))


def log_loss(truth: Ints, probabilities: Floats) -> float:
    """The mean over clips, in nats. Each row is first scaled to sum to one."""
    of_truth = probabilities[np.arange(len(truth)), truth] / probabilities.sum(axis=1)
    return surprise(of_truth)


def surprise(of_truth: Floats) -> float:
    """The log loss, from the probability that each clip's true class was given."""
    return float(-np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)).mean())


def confusion_matrix(truth: Ints, predicted: Ints, classes: int) -> Ints:
    """Counts, true class by row and predicted class by column."""
    labelled = predicted >= 0
    cells = truth[labelled] * classes + predicted[labelled]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def reliability(confidence: Floats, right: NDArray[np.bool_]) -> list[tuple[float, float, int]]:
    """(mean confidence, share right, clips) for each tenth of the confidence scale in use."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [(float(confidence[m].mean()), float(right[m].mean()), int(m.sum())) for m in members]


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """Expected calibration error: the mean gap between confidence and the share that is right."""
    gaps = (abs(sure - share) * clips for sure, share, clips in reliability(confidence, right))
    return sum(gaps) / len(confidence)


def accuracy_interval(truth: Ints, predicted: Ints, locations: Ints) -> tuple[float, float]:
    """A 95% bootstrap interval. It draws locations, since clips of one place are alike."""
    low, high = _bootstrap(truth, (truth == predicted).astype(float), locations)
    return (low, high) if high - low > 1e-9 else _wilson(low, int(locations.max()) + 1)


def difference_interval(
    truth: Ints, predicted: Ints, other: Ints, locations: Ints
) -> tuple[float, float]:
    """Of the accuracy of `predicted` less that of `other`. Each draw of locations serves both."""
    return _bootstrap(truth, (truth == predicted).astype(float) - (truth == other), locations)


def _bootstrap(truth: Ints, values: Floats, locations: Ints) -> tuple[float, float]:
    """The 95% interval of the mean over classes of each class's mean value."""
    places, classes = locations.max() + 1, truth.max() + 1
    cells = locations * classes + truth
    counts = np.bincount(cells, minlength=places * classes).reshape(places, classes)
    sums = np.bincount(cells, values, places * classes).reshape(places, classes)
    rng = np.random.default_rng(0)
    means = []
    for _ in range(RESAMPLES):
        draws = np.bincount(rng.integers(places, size=places), minlength=places)
        drawn = draws @ counts
        means.append(((draws @ sums)[drawn > 0] / drawn[drawn > 0]).mean())
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def _wilson(share: float, trials: int) -> tuple[float, float]:
    """Where every draw gives the same, as with no mistake at all, the bootstrap shows no doubt."""
    pull = 1.96**2 / trials
    middle, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max(0.0, (middle - reach) / (1 + pull)), min(1.0, (middle + reach) / (1 + pull))
