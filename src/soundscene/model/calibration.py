"""From fused scores and novelty to probabilities that keep their word, and how that is fitted."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soundscene.model.familiarity import UNFAMILIAR_SHARE
from soundscene.model.fusion import Floats, log_softmax, soften
from soundscene.model.spec import Calibration

PRIOR_DEVIATION = 0.5  # of the temperature's logarithm
WINDOWS_FOR_A_QUANTILE = 200
SHORTEST_TAIL = 0.5  # A handful of training windows lie closer together than further ones will.
NEWTON_STEPS = 40


def calibrated(
    fused: Floats, novelty: ArrayLike, calibration: Calibration | None, shortness: float = 1.0
) -> Floats:
    """Probabilities (..., classes). The temperature rises as a window leaves the familiar.

    It also rises with `shortness`: how many times the audio would fit into the model's window.
    """
    if calibration is None:
        return soften(fused, 1.0)
    beyond = np.maximum(np.asarray(novelty) - calibration.usual_novelty, 0)[..., None]
    doubt = (1 + calibration.doubt * beyond) * max(shortness, 1) ** calibration.shortness_power
    return soften(fused, calibration.temperature * doubt)


def fit_temperature(
    log_probabilities: Floats, labels: NDArray[np.int64], places: int | None = None
) -> float:
    """The temperature with the least log loss on (windows, classes), from so many `places`.

    A small set that happens to hold no mistake must not make the model certain of everything. So
    a weak prior draws it towards 1, and one further place is taken to be of the best wrong class.
    """
    rows = np.arange(len(labels))
    counts = np.full(len(labels), (places or len(labels)) / len(labels))
    if places:
        wrong = log_probabilities.copy()
        wrong[rows, labels] = -np.inf
        log_probabilities = np.concatenate([log_probabilities] * 2)
        labels, counts = np.append(labels, wrong.argmax(axis=1)), np.append(counts, counts / places)
    [factor] = fit_factors(log_probabilities[None], labels, counts, np.ones(1), PRIOR_DEVIATION)
    return float(1 / factor)


def fit_factors(
    scores: Floats, labels: NDArray[np.int64], weights: Floats, prior: Floats, deviation: float
) -> Floats:
    """The positive factors whose sum of `scores` (kinds, windows, classes) makes the best logits.

    Their logarithms have a normal prior about those of `prior`.
    """
    of_truth, kinds = scores[:, np.arange(len(labels)), labels] @ weights, len(scores)
    logs = np.log(prior)
    for _ in range(NEWTON_STEPS):
        factors = np.exp(logs)
        probabilities = np.exp(log_softmax(np.tensordot(factors, scores, 1)))
        means = (scores * probabilities).sum(axis=2)
        spread = (scores - means[..., None]) * np.sqrt(probabilities * weights[:, None])
        spread = factors[:, None] * spread.reshape(kinds, -1)
        slope = factors * (means @ weights - of_truth)
        curvature = spread @ spread.T + np.diag(np.maximum(slope, 0) + deviation**-2)
        step = np.linalg.solve(curvature, slope + (logs - np.log(prior)) / deviation**2)
        logs = logs - step / max(1, abs(step).max())
        if abs(step).max() < 1e-3:
            break
    return np.exp(logs)


def fit_novelty_limit(novelty: Floats, training_tail: float) -> float:
    """The novelty that about 5% of further windows of the known scenes will pass.

    A few dozen windows cannot show a tail, but they do show how much more novel held-out windows
    are. So the tail of the training windows is moved up by that much.
    """
    if len(novelty) >= WINDOWS_FOR_A_QUANTILE:
        return float(np.quantile(novelty, 1 - UNFAMILIAR_SHARE))
    return float(novelty.mean() + max(training_tail, SHORTEST_TAIL))
