"""How far a window's embedding lies from those of the training windows."""

import json
import warnings
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

UNFAMILIAR_SHARE = 0.05
MOST_PROTOTYPES = 16
WINDOWS_FOR_A_PROTOTYPE = 8
ROUNDS = 15
SMALLEST_DISTANCE = 0.01


@dataclass(frozen=True)
class Familiarity:
    """A few prototypes of the training embeddings, in units of their deviation."""

    scale: Array  # (dimensions,)
    prototypes: Array  # (prototypes, dimensions), already scaled
    usual: Array  # () the mean log distance of the training windows
    tail: Array  # () how far above that the 95th percentile lies

    @classmethod
    def fit(cls, embeddings: Array, augmented: Array) -> Self:
        """The prototypes also cover `augmented`: the same windows through other microphones."""
        everything = np.concatenate([embeddings, augmented])
        deviation = everything.std(axis=0)
        scale = 1 / (deviation + 0.05 * deviation.mean() + 1e-6)
        count = min(MOST_PROTOTYPES, max(1, len(embeddings) // WINDOWS_FOR_A_PROTOTYPE))
        zero = np.zeros((), np.float32)
        uncentred = cls(scale, _k_means(everything * scale, count), usual=zero, tail=zero)
        logs = np.array([uncentred.novelty(embedding) for embedding in embeddings], np.float32)
        tail = np.quantile(logs, 1 - UNFAMILIAR_SHARE) - logs.mean()
        return replace(uncentred, usual=np.array(logs.mean()), tail=np.array(tail))

    def novelty(self, embedding: Array) -> float:
        """The log of the mean square distance to the nearest prototype; 0 is usual in training."""
        distance = np.square(embedding * self.scale - self.prototypes).mean(axis=1).min()
        return float(np.log(distance + SMALLEST_DISTANCE) - self.usual)

    def to_bytes(self) -> bytes:
        return json.dumps({f.name: getattr(self, f.name).tolist() for f in fields(self)}).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**{k: np.array(v, dtype=np.float32) for k, v in json.loads(content).items()})


def _k_means(points: Array, count: int) -> Array:
    from scipy.cluster.vq import kmeans2  # Only training needs it, and it is slow to import.

    with warnings.catch_warnings(action="ignore"):  # An empty cluster just keeps its place.
        centres, _ = kmeans2(points.astype(np.float64), count, ROUNDS, minit="points", seed=0)
    return centres.astype(np.float32)
