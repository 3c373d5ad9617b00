"""Set the temperature and the limit of the familiar from held-out windows."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from soundscene.model.familiarity import UNFAMILIAR_SHARE
from soundscene.model.fusion import Floats, log_softmax

TEMPERATURE_RANGE = (0.1, 20.0)
WINDOWS_FOR_A_QUANTILE = 200


def fit_temperature(log_probabilities: Floats, labels: NDArray[np.int64]) -> float:
    """The temperature with the least log loss on (windows, classes).

    Each label is doubted by one part in windows + 2, as in Platt scaling: a small set that
    happens to hold no mistake must not make the model certain of everything.
    """
    windows, classes = log_probabilities.shape
    doubt = 1 / (windows + 2)
    targets = np.full((windows, classes), doubt / (classes - 1))
    targets[np.arange(windows), labels] = 1 - doubt
    best = minimize_scalar(
        lambda log_t: -(targets * log_softmax(log_probabilities / np.exp(log_t))).sum(),
        bounds=np.log(TEMPERATURE_RANGE),
    )
    return float(np.exp(best.x))


def fit_novelty_limit(novelty: Floats, training_tail: float) -> float:
    """The novelty that about 5% of further windows of the known scenes will pass.

    A few dozen windows cannot show a tail, but they do show how much more novel held-out windows
    are. So the tail of the training windows is moved up by that much.
    """
    if len(novelty) >= WINDOWS_FOR_A_QUANTILE:
        return float(np.quantile(novelty, 1 - UNFAMILIAR_SHARE))
    return float(novelty.mean() + training_tail)
