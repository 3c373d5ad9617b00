"""How far a window's embedding lies from those of the training windows."""

import json
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

DIRECTIONS = 16


@dataclass(frozen=True)
class Familiarity:
    """A Gaussian of the training embeddings: a few main directions, and a ball around them."""

    centre: NDArray[np.float32]  # (dimensions,)
    scale: NDArray[np.float32]  # (dimensions,)
    directions: NDArray[np.float32]  # (dimensions, DIRECTIONS)

    @classmethod
    def fit(cls, embeddings: NDArray[np.float32], labels: NDArray[np.int64]) -> Self:
        centre, deviation = embeddings.mean(axis=0), embeddings.std(axis=0)
        scale = 1 / (deviation + 0.1 * deviation.mean() + 1e-6)
        _, singular, axes = np.linalg.svd((embeddings - centre) * scale, full_matrices=False)
        variance = singular**2 / len(embeddings)
        rest = variance[DIRECTIONS:].sum() / len(centre) + 0.05
        kept = variance[:DIRECTIONS]
        directions = axes[:DIRECTIONS].T * np.sqrt(kept / (kept + rest))
        return cls(centre, scale / np.float32(np.sqrt(rest * len(centre))), directions)

    def novelty(self, embedding: NDArray[np.float32]) -> float:
        """The log of the squared Mahalanobis distance."""
        offset = (embedding - self.centre) * self.scale
        along = offset @ self.directions
        return float(np.log(max(offset @ offset - along @ along, 0) + 1e-6))

    def to_bytes(self) -> bytes:
        return json.dumps({f.name: getattr(self, f.name).tolist() for f in fields(self)}).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**{k: np.array(v, dtype=np.float32) for k, v in json.loads(content).items()})
