"""How far a window's embedding lies from those of the training windows."""

import json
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
        logs = uncentred.novelty(embeddings)
        tail = np.quantile(logs, 1 - UNFAMILIAR_SHARE) - logs.mean()
        return replace(uncentred, usual=np.array(logs.mean()), tail=np.array(tail))

    def novelty(self, embeddings: Array) -> Array:
        """For each row, the log of the mean square distance to the nearest prototype.

        0 is usual in training.
        """
        scaled, prototypes = (embeddings * self.scale).astype(float), self.prototypes.astype(float)
        squares = np.vecdot(prototypes, prototypes) - 2 * scaled @ prototypes.T
        distance = (squares.min(axis=1) + np.vecdot(scaled, scaled)) / scaled.shape[1]
        return (np.log(distance + SMALLEST_DISTANCE) - self.usual).astype(np.float32)

    def with_prototypes_of(self, other: "Familiarity") -> Self:
        added = other.prototypes / other.scale * self.scale
        return replace(self, prototypes=np.concatenate([self.prototypes, added]))

    def to_bytes(self) -> bytes:
        return json.dumps({f.name: getattr(self, f.name).tolist() for f in fields(self)}).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**{k: np.array(v, dtype=np.float32) for k, v in json.loads(content).items()})


def _k_means(points: Array, count: int) -> Array:
    """In float32 matrix products: SciPy's takes as long as all the rest of fitting a head."""
    middle = points.mean(axis=0)
    points = points - middle
    centres = np.random.default_rng(0).choice(points, count, replace=False)
    for _ in range(ROUNDS):
        nearest = (np.vecdot(centres, centres) - 2 * (points @ centres.T)).argmin(axis=1)
        members = np.eye(count, dtype=np.float32)[nearest].T
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes, members @ points / np.maximum(sizes, 1), centres)
    return centres + middle
