"""Choose the likeliest row of scenes, where every change of scene has a cost (Viterbi)."""

import math

import numpy as np

from soundscene.errors import UsageError
from soundscene.scores import Scorer

SCENE_SECONDS = 60.0
HOP_SHARE, SHORTEST_HOP_SECONDS = 0.5, 0.05
# A passing lorry can make a model sure of the wrong scene, so no one window rules a scene out.
OUTLIER_SHARE = 0.05


def checked_settings(
    model: Scorer, hop: float | None, scene_seconds: float | None
) -> tuple[float, float]:
    """The two settings, or their defaults."""
    scene_seconds = SCENE_SECONDS if scene_seconds is None else scene_seconds
    hop = HOP_SHARE * model.window_seconds if hop is None else hop
    if not SHORTEST_HOP_SECONDS <= hop <= model.window_seconds:
        raise UsageError(
            f"The hop must be from {SHORTEST_HOP_SECONDS} s to this model's window, "
            f"{model.window_seconds:g} s, not {hop:g}."
        )
    if not 0 <= scene_seconds < math.inf:
        raise UsageError(f"A scene must last 0 s or more, not {scene_seconds:g}.")
    return float(hop), float(scene_seconds)


def change_cost(states: int, window_seconds: float, scene_seconds: float) -> float:
    """The log odds, in a window's time, of staying against moving to one given other state."""
    return math.log1p((states - 1) * scene_seconds / window_seconds)


def evidence(scores: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """Log likelihoods from (..., states) probabilities.

    A weight is the share of its window that is new: overlap must not count the same sound twice.
    """
    doubted = (1 - OUTLIER_SHARE) * scores + OUTLIER_SHARE / scores.shape[-1]
    return np.log(doubted) * np.asarray(weights, scores.dtype)[..., None]


def advance(totals: np.ndarray, heard: np.ndarray, cost: float) -> np.ndarray:
    """The log likelihood of the best path into each state, one window on."""
    return np.maximum(totals - totals.max(), -cost) + heard


def best_path(heard: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The state at each window, from (windows, states) evidence and the cost of changing there."""
    totals = heard.copy()
    for at in range(1, len(totals)):
        totals[at] = advance(totals[at - 1], heard[at], costs[at])
    path = totals.argmax(axis=1)
    for at in range(len(path) - 1, 0, -1):
        before = totals[at - 1]
        if before[path[at]] >= before[path[at - 1]] - costs[at]:
            path[at - 1] = path[at]
    return path


def runs(values: np.ndarray) -> list[tuple[int, int]]:
    """The first index, and the one past the last, of each stretch of equal values."""
    cuts = (np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()
    return list(zip([0, *cuts], [*cuts, len(values)], strict=True))
