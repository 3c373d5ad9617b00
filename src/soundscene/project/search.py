"""Find windows by how alike they sound."""

from collections import Counter

import numpy as np

from soundscene.examples import evenly
from soundscene.project.corpus import Corpus

FROM_ONE_RECORDING = 3  # while others have some too: its own next minutes would fill the list
LABELS_COMPARED = 256
CHUNK = 64
LOOKED_AT = 40  # for each that is wanted


def most_like(corpus: Corpus, window: int, allowed: np.ndarray, count: int) -> list[int]:
    similarity = corpus.similarity(np.array([window]))[:, 0]
    candidates = np.flatnonzero(allowed & (np.arange(len(corpus)) != window))
    nearest = candidates[np.argsort(-similarity[candidates])][: LOOKED_AT * count].tolist()
    taken: Counter[str] = Counter()
    rounds = {}
    for each in nearest:
        rounds[each] = taken[corpus.digest(each)] // FROM_ONE_RECORDING
        taken[corpus.digest(each)] += 1
    # Variety must not bring in what is not alike.
    least = 0.5 * similarity[nearest[:count]].min(initial=1)
    chosen = sorted(nearest, key=lambda each: (similarity[each] < least, rounds[each]))[:count]
    return sorted(chosen, key=lambda each: -similarity[each])


def least_like(corpus: Corpus, known: np.ndarray, allowed: np.ndarray, count: int) -> list[int]:
    """Each is the furthest from the `known` windows, and from those found before it."""
    nearest = np.where(allowed, -1, np.inf)
    compared = np.array(evenly(known.tolist(), LABELS_COMPARED), int)
    for first in range(0, len(compared), CHUNK):
        nearest = np.maximum(
            nearest, corpus.similarity(compared[first : first + CHUNK]).max(axis=1)
        )
    found: list[int] = []
    while len(found) < count and np.isfinite(nearest.min()):
        found.append(window := int(nearest.argmin()))
        nearest = np.maximum(nearest, corpus.similarity(np.array([window]))[:, 0])
        nearest[window] = np.inf
    return found
