"""From the members' logits to one calibrated set of probabilities."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soundscene.systems import Fusion

Floats = NDArray[np.float64]


def log_softmax(logits: ArrayLike) -> Floats:
    values = np.asarray(logits, dtype=np.float64)
    values = values - values.max(axis=-1, keepdims=True)
    return values - np.log(np.exp(values).sum(axis=-1, keepdims=True))


def fuse(logits: ArrayLike, weights: ArrayLike, rule: Fusion) -> Floats:
    """Log probabilities (..., classes) from logits (..., members, classes).

    `mean` is the weighted mean of the members' probabilities (CAU-ET 2020), `geometric` their
    weighted geometric mean, scaled to sum to one (Mars 2019).
    """
    shares = (np.asarray(weights, dtype=np.float64) / np.sum(weights))[:, None]
    members = log_softmax(logits)
    if rule == "geometric":
        return log_softmax((shares * members).sum(axis=-2))
    return np.logaddexp.reduce(np.log(shares) + members, axis=-2)


def soften(log_probabilities: Floats, temperature: float | Floats) -> Floats:
    """Probabilities at a temperature: above 1 they are less sure, and their order stays."""
    return np.exp(log_softmax(log_probabilities / temperature))
