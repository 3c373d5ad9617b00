"""Set the temperature and the limit of the familiar from held-out windows."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from soundscene.model.familiarity import UNFAMILIAR_SHARE
from soundscene.model.fusion import Floats, log_softmax

TEMPERATURE_RANGE = (0.1, 20.0)
PRIOR_DEVIATION = 0.5  # of the temperature's logarithm
WINDOWS_FOR_A_QUANTILE = 200


def fit_temperature(log_probabilities: Floats, labels: NDArray[np.int64]) -> float:
    """The temperature with the least log loss on (windows, classes).

    A weak prior draws it towards 1: a small set that happens to hold no mistake must not make the
    model certain of everything.
    """
    rows = np.arange(len(labels))

    def cost(log_temperature: float) -> float:
        of_truth = log_softmax(log_probabilities / np.exp(log_temperature))[rows, labels]
        return -of_truth.sum() + (log_temperature / PRIOR_DEVIATION) ** 2 / 2

    best = minimize_scalar(cost, bounds=np.log(TEMPERATURE_RANGE))
    return float(np.exp(best.x))


def fit_novelty_limit(novelty: Floats, training_tail: float) -> float:
    """The novelty that about 5% of further windows of the known scenes will pass.

    A few dozen windows cannot show a tail, but they do show how much more novel held-out windows
    are. So the tail of the training windows is moved up by that much.
    """
    if len(novelty) >= WINDOWS_FOR_A_QUANTILE:
        return float(np.quantile(novelty, 1 - UNFAMILIAR_SHARE))
    return float(novelty.mean() + training_tail)
